"""Importing items or users: the whole file is checked first, then its rows are merged in short transactions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, groupby
from operator import itemgetter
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

    def __init__(self, scratch: Scratch, table: Table, reporter: Reporter) -> None:
        """Check the table, and hold its patches in the scratch folder."""
        self._scratch, self._table, self._reporter = scratch, table, reporter
        self._staged = scratch.folder / "patches.txt"
        self.examples: list[str] = []
        self.outcome, self.erased = "", 0
        selected = [self._select(field) for field in table.columns]
        self._readers = [(field, column.typed, self._interpreter(field)) for field, column in table.columns.items()]
        attributes = table.selection.attributes()
        selected.append(_as_object({name: table.numbers.as_json(one, table.warn) for name, one in attributes.items()}))
        if attributes:
            reporter.explain(f"  attributes: {listed(list(attributes))}")
        table.explain_unused([column for column in table.selection.unread() if column not in attributes.values()])
        self._stage(selected)
        self.skipped = table.skipped
        [(self.size, has_repeats)] = scratch.run("SELECT count(DISTINCT id), count(*) > count(DISTINCT id) FROM ids")
        if has_repeats:
            self._settle_repeats()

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
        """The table `ids` gets each patch's place in the file. Tabs can part the cells, since no id holds one."""
        ids_path, place = self._scratch.folder / "ids.txt", 0
        with self._staged.open("wb") as patches, ids_path.open("wb") as ids:
            for page in self._table.checked(["line", *selected], self._check):
                for line, id_, json in page:
                    ids.write(b"%d\t%d\t%s\n" % (place, line, id_))
                    place += patches.write(b"%s\t%s\n" % (id_, json))
        self._scratch.run(
            f"""CREATE TABLE ids AS FROM read_csv({literal(str(ids_path))}, delim = '\t', quote = '', escape = '',
            columns = {{place: 'BIGINT', line: 'BIGINT', id: 'VARCHAR'}}, auto_detect = false)"""
        )

    def _settle_repeats(self) -> None:
        self._point_out_repeats("Later rows are merged over earlier ones")

    def _point_out_repeats(self, rule: str) -> None:
        [(count, example, first, last)] = self._scratch.run(
            """SELECT count(*) OVER (), id, min(line), max(line) FROM ids
            GROUP BY id HAVING count(*) > 1 ORDER BY 3 LIMIT 1"""
        )
        unit = self._table.shape.unit
        self._table.warn(f"{count:,} ids are repeated, such as {example!r} ({unit} {first} and {unit} {last}). {rule}.")

    def _chunks(self) -> Iterator[list[Staged]]:
        chunk, size = [], 0
        with self._staged.open(encoding="utf-8", newline="\n") as file:
            for line in file:
                chunk.append(Staged(*line.split("\t", 1)))
                size += len(line)
                if size >= _CHUNK_BYTES or len(chunk) == _CHUNK_ROWS:
                    yield chunk
                    chunk, size = [], 0
        if chunk:
            yield chunk

    def _combine(self, combined: Callable[[Iterator[Fields]], Fields]) -> None:
        """Stage one patch in place of all those with its id."""
        query = "SELECT id, place FROM ids ORDER BY min(place) OVER (PARTITION BY id), place"
        places = chain.from_iterable(self._scratch.pages(query, _CHUNK_ROWS))
        apart = self._staged.rename(self._staged.with_name("apart.txt"))
        with apart.open("rb") as source, self._staged.open("wb") as out:

            def read(row: tuple[Any, ...]) -> Fields:
                source.seek(row[1])
                fields: Fields = from_json(source.readline().partition(b"\t")[2])
                return fields

            for id_, rows in groupby(places, itemgetter(0)):
                out.write(b"%s\t%s\n" % (id_.encode(), to_json(combined(map(read, rows)))))
        apart.unlink()


def _as_object(cells: dict[str, str]) -> str:
    """SQL that joins cells of JSON into an object, without those that are null."""
    members = (f"{literal(to_json(name).decode() + ':')} || ({cell})::VARCHAR" for name, cell in cells.items())
    return f"'{{' || concat_ws(',', NULL, {', '.join(members)}) || '}}'" if cells else "NULL"
