"""One file as rows to be checked: its columns found, its rows filtered, and each bad row reported by number."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from app.domain.values import describe, parse_number
from app.errors import InvalidError
from app.ingest.files import conditions
from app.ingest.files.cells import dates
from app.ingest.files.cells.numbers import Numbers
from app.ingest.files.cells.paths import Paths
from app.ingest.files.headers import Wanted
from app.ingest.files.mapping import Mapping
from app.ingest.files.options import Options, Reporter
from app.ingest.files.readers import formats
from app.ingest.files.readers.columns import Column
from app.ingest.files.readers.scratch import Scratch
from app.ingest.files.selection import Selection

Checked = TypeVar("Checked")

_ROUNDED = r"-?\d(\.\d+)?[eE]\+\d\d"
_FORMULA = r'="([^"]*)"'
_SUSPECT = r"(?i:\d+\.0|null|none|nan|n/?a|undefined|\\N)"
_REASONS_SHOWN = 20
_PAGE = 500


@contextmanager
def errors_named_after(path: Path) -> Iterator[None]:
    try:
        yield
    except InvalidError as error:
        raise InvalidError(f"{path}: {error}") from None


class Table:
    """The view `kept` has the rows of `cells` that are to be imported. A scratch holds one table at a time."""

    def __init__(self, scratch: Scratch, path: Path, wanted: Wanted, options: Options, reporter: Reporter):
        self._scratch, self._path, self._options, self._reporter = scratch, path, options, reporter
        self.shape = formats.load(scratch, path, options, wanted, self.warn)
        [(self.size,)] = scratch.run("SELECT count(*) FROM cells")
        self.numbers, self.paths = Numbers(scratch, self.shape, options.decimal), Paths(scratch, self.shape)
        self.mapping = Mapping(wanted.exports, path, self.paths, self.numbers, options, self.warn)
        self.export = self.mapping.export
        self.selection = Selection(scratch, wanted, self.mapping, self.paths, options)
        self.columns = dict(self.selection.columns)
        self.skipped = 0
        if not self.shape.typed:
            self._check_header(wanted)
        self._keep_rows()

    def times(self, field: str) -> str:
        """SQL for a column of times, as text that `parse_time` takes."""
        cell = self.columns[field].text
        sql, words = dates.standardise(self._scratch, cell, self._options.time_format, self.shape.unit)
        self.explain(field, f", read {words}")
        # Programs in Go, such as Gorse, write the year 1 for "no time".
        return f"CASE WHEN NOT starts_with({cell}, '0001-01-01') THEN {sql} END"

    def ids(self, field: str) -> str:
        """SQL for a column of ids, after a search for what spreadsheets do to them, and for stand-ins for a blank."""
        column, unit, how = self.columns[field], self.shape.unit, ""
        oddest = f"""SELECT id, count(*), min(line), CASE WHEN regexp_full_match(id, $1) THEN 'rounded'
                WHEN regexp_full_match(id, $2) THEN 'formula' ELSE 'suspect' END AS kind
            FROM (SELECT line, {column.text} AS id FROM kept) WHERE regexp_full_match(id, $3)
            GROUP BY id QUALIFY row_number() OVER (PARTITION BY kind ORDER BY count(*) DESC, min(line)) = 1"""
        for value, count, line, kind in self._scratch.run(
            oddest, _ROUNDED, _FORMULA, f"{_ROUNDED}|{_FORMULA}|{_SUSPECT}"
        ):
            if kind == "rounded":
                raise InvalidError(
                    f"{unit} {line}: {field} {value!r} has been rounded by a spreadsheet, so that different"
                    " ids may look the same. Export the file again with that column as text."
                )
            if kind == "formula":
                inner = rf"nullif(regexp_replace({column.text}, '^{_FORMULA}$', '\1'), '')"
                self.columns[field] = replace(column, cell=f"to_json({inner})" if column.typed else inner)
                how = ', without the spreadsheet formula ="…" around it'
            else:
                share = "most of {} is the one value" if count > self.kept / 2 else "{} has values such as"
                self.warn(
                    f"{share.format(field)} {value!r} ({unit} {line}), taken as an id just as it is written."
                    " If it is not one, choose another column, or leave such rows out with --where."
                )
        self.explain(field, how)
        return self.columns[field].value

    def explain(self, field: str, how: str = "") -> None:
        self._reporter.explain(f"  {field}: {self.columns[field].origin}{how}")

    def explain_unused(self, columns: Sequence[Column]) -> None:
        """One with no name is listed by its position, if it holds anything."""
        filled = [column for column in columns if column.name or self.paths.has_values(column, "cells")]
        if filled:
            names = (repr(column.name[:80]) if column.name else column.origin for column in filled)
            self._reporter.explain(f"  not used: {', '.join(names)}")

    def warn(self, message: str) -> None:
        self._reporter.warn(f"{self._path}: {message}")

    def checked(self, selected: Sequence[str], check: Callable[[tuple[Any, ...]], Checked]) -> Iterator[list[Checked]]:
        """Pages of what `check` makes of each row's `selected` cells. It raises ValueError for a bad row."""
        done = 0
        with self._reporter.progress(f"Checking {self._path.name}") as advance:
            query = f"SELECT line, fault, {', '.join(selected)} FROM kept ORDER BY line"
            for page in self._scratch.pages(query, _PAGE):
                good = []
                for row in page:
                    try:
                        if row[1]:
                            raise ValueError(row[1])
                        good.append(check(row[2:]))
                    except ValueError as error:
                        self._refuse(row[0], error)
                yield good
                done += len(page)
                advance(done / self.kept)
        if done and self.skipped == done:
            raise InvalidError(f"has no good row among its {done:,}. Nothing was stored.")

    def _refuse(self, line: int, error: ValueError) -> None:
        reason = describe(error, "the row") if isinstance(error, ValidationError) else f"{error}."
        reason = re.sub(r"must be RFC 3339.*?milliseconds", r"\g<0>, or match --time-format", reason)
        problem = f"{self.shape.unit} {line}: {reason}"
        if not self._options.skip_bad_rows:
            raise InvalidError(f"{problem} Nothing was stored. Correct it, or import with --skip-bad-rows.")
        self.skipped += 1
        self.warn(f"skipped {problem}")

    def _check_header(self, wanted: Wanted) -> None:
        """With columns chosen by position, a wrong --no-header would drop a row or import the header, unnoticed."""
        if not self._options.header:
            for first in self._scratch.run(r"SELECT COLUMNS('^c\d+$') FROM cells ORDER BY line LIMIT 1"):
                if Wanted(wanted.fields, {}).is_header([cell or "" for cell in first]):
                    raise InvalidError("begins with a header. Leave out --no-header.")
            return
        for field, column in self.columns.items():
            name, recurs = column.name, f"SELECT 1 FROM cells WHERE {column.cell} = ? LIMIT 1"
            by_position = (wanted.chosen.get(field) or "").isdecimal()
            if by_position and (parse_number(name) is not None or self._scratch.run(recurs, name)):
                raise InvalidError(f"begins with {name!r}, which looks like data. Pass --no-header.")

    def _keep_rows(self) -> None:
        options, explain, run = self._options, self._reporter.explain, self._scratch.run
        passes = is_available = "true"
        if options.where:
            meets = conditions.evaluate(self.numbers, self.paths, options.where, "--where")
            passes = f"(fault NOT NULL OR {meets})"
        if condition := options.available_where:
            is_available = conditions.evaluate(self.numbers, self.paths, condition, "--available-where")
            self.columns["available"] = Column("", "is_available::VARCHAR", origin=f"where {condition}")
        is_wanted = "left_out IS NULL" if self.selection.is_reshaped else "true"
        run(
            f"""CREATE OR REPLACE VIEW kept AS
            SELECT *, {is_available} AS is_available FROM cells WHERE {passes} AND {is_wanted}"""
        )
        [(self.kept,)] = run("SELECT count(*) FROM kept")
        taken_for = f", taken for {self.export.name}" if self.export.name else ""
        filtered = f", of which --where keeps {self.kept:,}" if options.where else ""
        explain(f"{self._path}: {self.shape.description}; {self.size:,} rows{filtered}{taken_for}")
        if self.selection.is_reshaped:
            for words in self._tally("left_out", f"cells WHERE {passes}"):
                explain(f"  left out: {words}")
            for words in self._tally("note", "kept"):
                self.warn(f"has {words}.")

    def _tally(self, reason: str, rows: str) -> list[str]:
        """The commonest reasons, each with its count and its first row."""
        found = self._scratch.run(
            f"""SELECT CASE WHEN place <= {_REASONS_SHOWN} THEN reason ELSE 'for other reasons' END,
                sum(count), min(line)
            FROM (SELECT reason, count(*) AS count, min(line) AS line, row_number() OVER (ORDER BY count DESC) AS place
                FROM (SELECT line, {reason} AS reason FROM {rows}) WHERE reason NOT NULL GROUP BY reason)
            GROUP BY 1 ORDER BY 2 DESC, 3"""
        )
        return [f"{count:,} rows (from {self.shape.unit} {line}) {words}" for words, count, line in found]
