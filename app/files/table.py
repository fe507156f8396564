"""One file as rows to be checked: its columns found, its rows filtered, and each fault given its place."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import duckdb
from pydantic import ValidationError

from app.errors import InvalidError
from app.files import dates, formats
from app.files.headers import Wanted
from app.files.options import Options, Reporter
from app.files.scratch import Scratch, first_line, identifier
from app.values import describe, parse_number

Checked = TypeVar("Checked")

# With leading zeros, or more digits than a float holds: an id, which arithmetic would spoil.
CODE = r"[-+]?(0\d+|\d{16,})"
_ROUNDED = r"-?\d(\.\d+)?[eE]\+\d\d"
_SUSPECT = r"(?i)\d+\.0|null|none|nan|n/?a|undefined|\\N"
_PAGE = 1000


@contextmanager
def errors_named_after(path: Path) -> Iterator[None]:
    try:
        yield
    except InvalidError as error:
        raise InvalidError(f"{path}: {error}") from None


class Table:
    """The view `kept` has the rows that pass `--where`. A scratch holds one table at a time."""

    def __init__(self, scratch: Scratch, path: Path, wanted: Wanted, options: Options, reporter: Reporter):
        self._scratch, self._path, self._options, self._reporter = scratch, path, options, reporter
        self.shape = formats.load(scratch, path, options, wanted)
        self.columns = wanted.locate(self.shape.names)
        self.others = {
            name: n for n, name in enumerate(self.shape.names) if name and n not in self.columns.values()
        }
        self.skipped = 0
        self._check_header(wanted)
        [(self.size,)] = scratch.run("SELECT count(*) FROM cells")
        self.kept = self._filter()
        left_out = f", of which --where keeps {self.kept:,}" if options.where else ""
        reporter.explain(f"{path}: {self.shape.description}; {self.size:,} rows{left_out}")

    def text(self, n: int) -> str:
        """SQL for a column as text, null where it is blank."""
        return f"nullif(c{n} ->> '$', '')" if self.shape.typed else f"c{n}"

    def times(self, field: str) -> str:
        """SQL for a column of times, to be finished by `dates.localise`."""
        cell = self.text(self.columns[field])
        sql, words = dates.standardise(self._scratch, cell, self._options.time_format, self.shape.unit)
        self.explain(field, f", read {words}")
        return sql

    def numbers(self, n: int) -> str:
        """SQL for a column as text, with decimal commas made points where the file shows that they are."""
        cell = self.text(n)
        if self.shape.delimiter == ",":
            return cell
        [(commas,)] = self._scratch.run(
            rf"""SELECT bool_or(regexp_full_match({cell}, '-?(\d+,(\d\d?|\d{{4,}})|0,\d+)'))
            AND NOT bool_or(regexp_full_match({cell}, '-?[\d,]+\.\d+')) FROM cells"""
        )
        return rf"regexp_replace({cell}, '^(-?\d+),(\d+)$', '\1.\2')" if commas else cell

    def ids(self, field: str) -> str:
        """SQL for a column of ids, once it has been searched for the marks that other programs leave."""
        cell, unit = self.text(self.columns[field]), self.shape.unit
        search = (
            f"SELECT count(*), min(line), arg_min({cell}, line) FROM kept WHERE regexp_full_match({cell}, ?)"
        )
        [(count, line, example)] = self._scratch.run(search, _ROUNDED)
        if count:
            raise InvalidError(
                f"{unit} {line}: {field} {example!r} has been rounded by a spreadsheet, so that different"
                " ids may look the same. Export the file again with that column as text."
            )
        [(count, line, example)] = self._scratch.run(search, _SUSPECT)
        if count:
            most = "most of" if count > self.kept / 2 else f"on {count:,} rows,"
            self.warn(
                f"{most} {field} is a value such as {example!r} ({unit} {line}), which is kept as an id, just"
                " as written. If it is not one, choose another column, or leave these rows out with --where."
            )
        self.explain(field)
        return f"c{self.columns[field]}"

    def explain(self, field: str, how: str = "") -> None:
        n = self.columns[field]
        name = f" ({self.shape.names[n][:80]!r})" if self.shape.names[n] else ""
        self._reporter.explain(f"  {field}: column {n + 1}{name}{how}")

    def warn(self, message: str) -> None:
        self._reporter.warn(f"{self._path}: {message}")

    def checked(
        self, selected: Sequence[str], check: Callable[[Sequence[Any]], Checked]
    ) -> Iterator[list[Checked]]:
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

    def _refuse(self, line: int, error: ValueError) -> None:
        reason = describe(error, "the row") if isinstance(error, ValidationError) else f"{error}."
        reason = re.sub(r"must be RFC 3339.*?milliseconds", r"\g<0>, or match --time-format", reason)
        problem = f"{self.shape.unit} {line}: {reason}"
        if not self._options.skip_bad_rows:
            raise InvalidError(f"{problem} Nothing was stored. Correct it, or pass --skip-bad-rows.")
        self.skipped += 1
        self.warn(f"skipped {problem}")

    def _check_header(self, wanted: Wanted) -> None:
        """With columns chosen by position, a mistake about the header would cost or add a row unnoticed."""
        if self.shape.typed:
            return
        if not self._options.header:
            first = self._scratch.run("SELECT * EXCLUDE (line, fault) FROM cells ORDER BY line LIMIT 1")
            if first and Wanted(wanted.fields, {}).is_header([cell or "" for cell in first[0]]):
                raise InvalidError("begins with a header. Leave out --no-header.")
            return
        for field, n in self.columns.items():
            name = self.shape.names[n]
            if (wanted.chosen.get(field) or "").isdecimal() and (
                parse_number(name) is not None
                or self._scratch.run(f"FROM cells WHERE c{n} = ? LIMIT 1", name)
            ):
                raise InvalidError(f"begins with {name!r}, which looks like data. Pass --no-header.")

    def _filter(self) -> int:
        self._scratch.run("CREATE OR REPLACE VIEW kept AS FROM cells")
        if not self._options.where:
            return int(self.size)
        named = (
            f"{self._comparable(n)} AS {identifier(name or f'column{n + 1}')}"
            for n, name in enumerate(self.shape.names)
        )
        rows = self._scratch.duck.sql(
            f'SELECT line AS " line", {", ".join(named)} FROM cells WHERE fault IS NULL'
        )
        try:
            self._scratch.run("DROP TABLE IF EXISTS passed")
            rows.filter(self._options.where).select('" line" AS line').create("passed")
        except duckdb.Error as error:
            raise InvalidError(
                f"--where: {first_line(error)}. It takes an SQL condition on the file's columns, such as"
                " \"try_cast(rating AS DOUBLE) >= 4 AND country = 'DE'\"."
            ) from None
        self._scratch.run(
            "CREATE OR REPLACE VIEW kept AS FROM cells WHERE fault NOT NULL OR line IN (FROM passed)"
        )
        return int(self._scratch.run("SELECT count(*) FROM kept")[0][0])

    def _comparable(self, n: int) -> str:
        """A column of nothing but numbers compares as numbers."""
        cell = self.numbers(n)
        [(numeric,)] = self._scratch.run(
            f"""SELECT bool_and(try_cast({cell} AS DOUBLE) NOT NULL AND NOT regexp_full_match({cell}, '{CODE}'))
            FROM cells WHERE fault IS NULL AND {cell} NOT NULL"""
        )
        return self.text(n) if numeric is False else f"try_cast({cell} AS DOUBLE)"
