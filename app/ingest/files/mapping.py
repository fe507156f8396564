"""Runs a known export's SQL on a file. Any other file goes the same way, with a mapping that says nothing."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from app.domain.people import PLACEHOLDERS
from app.domain.vocabulary import PURCHASE
from app.errors import InvalidError
from app.ingest.files import vendors
from app.ingest.files.cells.numbers import Numbers
from app.ingest.files.cells.paths import Paths
from app.ingest.files.names import listed, plain
from app.ingest.files.options import Options
from app.ingest.files.readers.columns import Column
from app.ingest.files.readers.scratch import literal
from app.ingest.files.vendors import Export, matches

_ANY_FILE = Export(name="", kind="events", signs=[])
_REFERENCE = re.compile(r"\{([A-Za-z/][^{}:']*)(?::(number|parent|exists))?\}")
_SAMPLE_ROWS = 100


class Mapping:
    def __init__(
        self,
        candidates: Sequence[Export],
        path: Path,
        paths: Paths,
        numbers: Numbers,
        options: Options,
        warn: Callable[[str], object],
    ) -> None:
        """Recognise the file, and fill in what its rows leave to their parents."""
        self._paths, self._numbers, self._warn = paths, numbers, warn
        self._scratch, self._shape = numbers.scratch, numbers.shape
        self._file_name = plain(path.name)
        self._as_numbers: dict[Column, str] = {}
        self._filled: list[Column] = []
        self.used: set[int] = set()
        """The columns that its SQL has read."""
        export = next(filter(self._fits, candidates), _ANY_FILE)
        if not options.available_where:
            self._refuse_unknown_language(export if export.name else next(filter(self._fits_cells, candidates), export))
        self._take_for(export)
        if export.name:
            self._define_macros(options)
            self._fill_from_parents()

    def sources(self, template: str) -> list[str]:
        """The names of the file's columns that stand in this SQL."""
        found = (n for names, _ in _REFERENCE.findall(template) for n, _ in self._find(names))
        return [self._shape.names[n] for n in dict.fromkeys(found)]

    def as_written(self, column: Column) -> Column:
        """Without what it took from a parent."""
        return replace(column, cell=f"own_{column.cell}") if column in self._filled else column

    def sql(self, template: str) -> str:
        return _REFERENCE.sub(lambda match: self._resolve(*match.groups()), template)

    def narrowed(self, template: str, name: str) -> str:
        """The same SQL, as if the file had only this one of its columns."""
        return _REFERENCE.sub(lambda match: match[0] if name in self.sources(match[0]) else "NULL::VARCHAR", template)

    def fault(self) -> str:
        """SQL for why a row is bad."""
        faults = ["fault"]
        for names, values in self.export.expects.items():
            for column in self._columns(names):
                complaint = literal(f"{column.name}: must be one of {values.replace('|', ', ')}, but is ")
                is_bad = f"lower({column.text}) NOT IN split({literal(values)}, '|')"
                faults.append(f"CASE WHEN {is_bad} THEN {complaint} || left({column.text}, 80) END")
        return f"coalesce({', '.join(faults)})"

    def _define_macros(self, options: Options) -> None:
        vocabulary = options.vocabulary

        def is_one_of(names: set[str]) -> str:
            return f"lower(name) IN ({', '.join(map(literal, sorted(names)))})"

        # Whoever names the type or its column wants all the types that there are.
        wants_all = options.type or options.columns.get("type") is not None
        separator = literal(options.category_separator) if options.category_separator else "usual"
        self._scratch.run(
            f"""CREATE OR REPLACE MACRO file_name() AS {literal(self._file_name)};
            CREATE OR REPLACE MACRO category_separator(usual) AS {separator};
            CREATE OR REPLACE MACRO is_known(name) AS {"true" if wants_all else is_one_of(vocabulary.known_names)};
            CREATE OR REPLACE MACRO is_purchase(name) AS {is_one_of(vocabulary.acting_as(PURCHASE))};
            CREATE OR REPLACE MACRO is_money(name) AS {is_one_of(vocabulary.money_names)};
            CREATE OR REPLACE MACRO is_placeholder(name) AS {is_one_of(set(PLACEHOLDERS))};
            {vendors.macros()}"""
        )

    def _fits(self, export: Export) -> bool:
        if not export.fits([*self._shape.names, f"file{self._file_name}"]):
            return False
        self._take_for(export)
        return not export.only_if or self._holds(export.only_if)

    def _fits_cells(self, export: Export) -> bool:
        if not export.cell_signs or any(matches(export.unless, name) for name in self._shape.names):
            return False
        cells = ", ".join(column.text for column in self._shape.columns)
        rows = self._scratch.run(f"SELECT {cells} FROM cells WHERE coalesce({cells}) NOT NULL LIMIT {_SAMPLE_ROWS}")
        columns = [values for column in zip(*rows, strict=True) if (values := set(column) - {None})]
        return all(any(all(map(re.compile(sign).fullmatch, one)) for one in columns) for sign in export.cell_signs)

    def _refuse_unknown_language(self, export: Export) -> None:
        """A state under a name that is not known would go unread, and drafts would be listed."""
        self._take_for(export)
        names = self._shape.names
        if export.fits(names) and all(export.in_english(name) == name for name in names):
            return
        unknown = [name for name in names if name and not export.knows(name)]
        lacking = [name for name, when in export.needs.items() if not any(self._find(name)) and self._holds(when)]
        if unknown and lacking:
            raise InvalidError(
                f"looks like {export.name}, but has no column that is known to mean {listed(lacking)}."
                f" These names are not known: {listed(unknown)}. Rename the columns, export the file in English,"
                " or say which items are listed with --available-where."
            )

    def _take_for(self, export: Export) -> None:
        self.export, names = export, map(export.in_english, self._shape.names)
        self._places = {plain(name): n for n, name in reversed(list(enumerate(names)))}

    def _holds(self, aggregate: str) -> bool:
        return any(holds for (holds,) in self._scratch.run(f"SELECT {self.sql(aggregate)} FROM cells LIMIT 1"))

    def _fill_from_parents(self) -> None:
        """Each such column, say `c1`, gets two twins: `parent_c1` with the parent's cell, and `own_c1` with its own.

        `parent_line` is the parent's line, or the row's own if it has none.
        """
        family = self.export.family
        if not family:
            return
        columns = [self._shape.columns[n] for names in family.columns for n, _ in self._find(names)]
        filled = " + ".join(["0", *(f"({column.text} NOT NULL)::INTEGER" for column in columns)])
        keys = f"""SELECT key::VARCHAR AS key, arg_max(line, (filled, -line)) AS parent_line
            FROM (SELECT line, {self.sql(family.key)} AS key, {filled} AS filled FROM cells) GROUP BY 1"""
        links = f"""SELECT line, parent_line
            FROM (SELECT line, ({self.sql(family.parent)})::VARCHAR AS key FROM cells) JOIN ({keys}) USING (key)"""
        parents = ["line AS parent_line", *(f"{column.cell} AS parent_{column.cell}" for column in columns)]
        inherited = [f"coalesce({column.value}, parent_{column.cell}) AS {column.cell}" for column in columns]
        inherited.append("coalesce(parent_line, line) AS parent_line")
        own = (f"cells.{column.cell} AS own_{column.cell}" for column in columns)
        self._filled = columns
        self._scratch.run(
            f"""CREATE OR REPLACE TABLE cells AS SELECT * REPLACE ({", ".join(inherited)}), {", ".join(own)}
            FROM cells LEFT JOIN ({links}) USING (line)
            LEFT JOIN (SELECT {", ".join(parents)} FROM cells WHERE line IN (SELECT parent_line FROM ({keys})))
                USING (parent_line)"""
        )

    def _resolve(self, names: str, form: str | None) -> str:
        columns = self._columns(names)
        match form:
            case "exists":
                return str(bool(columns))
            case "number":
                return f"coalesce({', '.join([*map(self._as_number, columns), 'NULL::DOUBLE'])})"
            case "parent":
                columns = [Column(column.name, f"parent_{column.cell}", column.typed) for column in columns]
        if names.startswith("/"):
            return f"[{', '.join(column.text for column in columns)}]::VARCHAR[]"
        return f"coalesce({', '.join([*(column.text for column in columns), 'NULL::VARCHAR'])})"

    def _find(self, names: str) -> Iterator[tuple[int, list[str]]]:
        """The column and the path within it, for each of these names that the file has."""
        if names.startswith("/"):
            found = [(name, n) for name, n in self._places.items() if name and re.fullmatch(names[1:-1], name)]
            yield from ((n, []) for _, n in sorted(found, key=lambda pair: (len(pair[0]), pair[0])))
            return
        for name in names.split("|"):
            root, *steps = name.split(".")
            if plain(name) in self._places:
                yield self._places[plain(name)], []
            elif plain(root) in self._places:
                yield self._places[plain(root)], steps

    def _columns(self, names: str) -> list[Column]:
        found = list(self._find(names))
        self.used.update(n for n, _ in found)
        return [self._paths.follow(n, steps) if steps else self._shape.columns[n] for n, steps in found]

    def _as_number(self, column: Column) -> str:
        if column not in self._as_numbers:
            text, doubt = self._numbers.read(column, self._paths.rows, expected=True)
            if doubt:
                raise InvalidError(doubt)
            cast = f"try_cast({text} AS DOUBLE)"
            self._as_numbers[column] = number = f"CASE WHEN isfinite({cast}) THEN {cast} END"
            [(count, line, example)] = self._scratch.run(
                f"""SELECT count(*), min(line), arg_min({text}, line) FROM {self._paths.rows}
                WHERE fault IS NULL AND {text} NOT NULL AND {number} IS NULL"""
            )
            if count:
                self._warn(
                    f"{column.name!r} is not a number in {count:,} of its cells, such as {example[:80]!r}"
                    f" ({self._shape.unit} {line}). They are read as blank."
                )
        return self._as_numbers[column]
