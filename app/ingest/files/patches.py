"""Importing items or users: the whole file is checked first, then its rows are merged in short transactions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import BaseModel
from pydantic_core import from_json, to_json

from app.ingest.files.cells.nested import json_or_text
from app.ingest.files.names import listed
from app.ingest.files.options import Reporter
from app.ingest.files.readers.scratch import Scratch, literal
from app.ingest.files.table import Table
from app.store.sql.database import Database

Patch = TypeVar("Patch", bound=BaseModel)
Fields = dict[str, Any]

_CHUNK_BYTES = 2**20
_CHUNK_ROWS = 1000
_EXAMPLES = 3


class Staged(NamedTuple):
    id: str
    json: str


class PatchImport(ABC, Generic[Patch]):
    """Each row is read as the body of a PATCH. Columns that are not fields become attributes."""

    patch_type: type[Patch]
    id_field: str

    def __init__(self, scratch: Scratch, table: Table, reporter: Reporter, replaces: bool = False) -> None:
        """Check the table, and hold its patches in the scratch folder. If a row `replaces`, an id's last one counts."""
        self._scratch, self._table, self._reporter, self._replaces = scratch, table, reporter, replaces
        self._staged = scratch.folder / "patches.txt"
        self.examples: list[str] = []
        self.outcome = ""
        selected = [self._select(field) for field in table.columns]
        self._readers = [(field, column.typed, self._interpreter(field)) for field, column in table.columns.items()]
        attributes = table.selection.attributes()
        selected.append(_as_object({name: table.numbers.as_json(one, table.warn) for name, one in attributes.items()}))
        if attributes:
            reporter.explain(f"  attributes: {listed(list(attributes))}")
        table.explain_unused([column for column in table.selection.unread() if column not in attributes.values()])
        self._stage(selected)
        self.skipped = table.skipped
        [(self.size, self._repeats)] = scratch.run("SELECT count(DISTINCT id), count(*) > count(DISTINCT id) FROM ids")
        if self._repeats:
            self._point_out_repeats()

    def store(self, database: Database) -> int:
        """Returns how many ids were new. Running it again completes an interrupted run."""
        new = done = 0
        with self._reporter.progress("Storing") as advance:
            for chunk in self._chunks():
                new += self._store_chunk(database, chunk)
                done += len(chunk)
                advance(min(done / self.size, 1))
        return new

    @abstractmethod
    def summary(self) -> str: ...

    @abstractmethod
    def _store_chunk(self, database: Database, chunk: Sequence[Staged]) -> int: ...

    def _patches(self, chunk: Sequence[Staged]) -> list[Patch]:
        return [self.patch_type.model_validate(from_json(row.json)) for row in chunk]

    def _select(self, field: str) -> str:
        """SQL for a field's column."""
        if field == self.id_field:
            return self._table.ids(field)
        self._table.explain(field)
        return self._table.columns[field].cell

    def _interpreter(self, field: str) -> Callable[[str], object] | None:
        """What makes the field's value of a text, unless that is the text itself."""
        return json_or_text if field == "attributes" else None

    def _fields(self, line: int, cells: Sequence[str | None]) -> Fields:
        """A blank cell is an omitted field. The last cell holds the attributes."""
        fields: Fields = {}
        for (name, is_typed, interpret), cell in zip(self._readers, cells, strict=False):
            if cell is not None:
                value = from_json(cell) if is_typed else cell
                fields[name] = interpret(value) if interpret and isinstance(value, str) else value
        if attributes := from_json(cells[-1] or "{}"):
            given = fields.get("attributes") or {}
            fields["attributes"] = given | attributes if isinstance(given, dict) else given
        return fields

    def _validate(self, fields: Fields) -> Patch:
        return self.patch_type.model_validate(fields)

    def _check(self, row: tuple[Any, ...]) -> tuple[int, bytes, bytes]:
        line = row[0]
        fields = self._fields(line, row[1:])
        id_: str = getattr(self._validate(fields), self.id_field)
        if len(self.examples) < _EXAMPLES:
            self.examples.append(repr({name: value for name, value in fields.items() if name != "vector"}))
        return line, id_.encode(), to_json(fields)

    def _stage(self, selected: Sequence[str]) -> None:
        """The table `ids` gets a row for each patch. Tabs can part the cells, since no id holds one."""
        ids_path = self._scratch.folder / "ids.txt"
        with self._staged.open("wb") as patches, ids_path.open("wb") as ids:
            for page in self._table.checked(["line", *selected], self._check):
                patches.writelines(b"%s\t%s\n" % row[1:] for row in page)
                ids.writelines(b"%d\t%s\n" % row[:2] for row in page)
        self._scratch.run(
            f"""CREATE TABLE ids AS SELECT row_number() OVER () - 1 AS place, * FROM read_csv({literal(str(ids_path))},
            columns = {{line: 'BIGINT', id: 'VARCHAR'}}, delim = '\t', quote = '', escape = '', auto_detect = false)"""
        )

    def _point_out_repeats(self) -> None:
        [(count, example, first, last)] = self._scratch.run(
            """SELECT count(*) OVER (), id, min(line), max(line) FROM ids
            GROUP BY id HAVING count(*) > 1 ORDER BY 3 LIMIT 1"""
        )
        rule = "Only the last row of each counts" if self._replaces else "Later rows are merged over earlier ones"
        unit = self._table.shape.unit
        self._table.warn(f"{count:,} ids are repeated, such as {example!r} ({unit} {first} and {unit} {last}). {rule}.")

    def _chunks(self) -> Iterator[list[Staged]]:
        chunk, size = [], 0
        with self._staged.open(encoding="utf-8", newline="\n") as file:
            for line in compress(file, self._is_last_of_its_id()) if self._replaces and self._repeats else file:
                chunk.append(Staged(*line.split("\t", 1)))
                size += len(line)
                if size >= _CHUNK_BYTES or len(chunk) == _CHUNK_ROWS:
                    yield chunk
                    chunk, size = [], 0
        if chunk:
            yield chunk

    def _is_last_of_its_id(self) -> Iterator[bool]:
        query = "SELECT place = max(place) OVER (PARTITION BY id) FROM ids ORDER BY place"
        return (is_last for page in self._scratch.pages(query, _CHUNK_ROWS) for (is_last,) in page)


def _as_object(cells: dict[str, str]) -> str:
    """SQL that joins cells of JSON into an object, without those that are null."""
    members = (f"{literal(to_json(name).decode() + ':')} || ({cell})::VARCHAR" for name, cell in cells.items())
    return f"'{{' || concat_ws(',', NULL, {', '.join(members)}) || '}}'" if cells else "NULL"
