"""Importing the catalogue."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.domain.events import fingerprint
from app.domain.items import ItemPatch
from app.errors import InvalidError
from app.ingest.apply import apply_now
from app.ingest.changes import Change
from app.ingest.files import vendors
from app.ingest.files.cells import dates
from app.ingest.files.cells.nested import json_or_text, split
from app.ingest.files.conditions import is_mentioned
from app.ingest.files.headers import ITEM_FIELDS, Wanted
from app.ingest.files.names import listed
from app.ingest.files.options import Options, Reporter
from app.ingest.files.patches import Fields, PatchImport, Staged
from app.ingest.files.readers.scratch import Scratch
from app.ingest.files.retirement import Retirement
from app.ingest.files.table import Table, errors_named_after
from app.store.items import catalogue
from app.store.sql.database import Database, give_way
from app.store.sql.head import read_head

_TIMES = ("published_at", "expires_at")
_SOUNDS_LIKE_STOCK = re.compile(
    r"(?i)stock(?!.?code)|inventory|qty|quantity|availab|status|^(is.?)?published$|\b(is_?)?(in)?active|enabled|disabled"
    r"|visib|hidden|deleted|discontinued|draft|archived|sold.?out"
)


class ItemImport(PatchImport[ItemPatch]):
    patch_type = ItemPatch
    id_field = "item_id"

    def __init__(
        self, scratch: Scratch, path: Path, vectors: Path | None, options: Options, reporter: Reporter
    ) -> None:
        self._path, self._options, self._zone = path, options, dates.find_zone(options.timezone)
        self._first_with_vector: ItemPatch | None = None
        self._changed = 0
        with errors_named_after(path):
            wanted = Wanted(ITEM_FIELDS, options.columns, vendors.known("items"))
            table = Table(scratch, path, wanted, options, reporter)
            self._vectors = _load_vectors(vectors, table) if vectors else None
            self._lines = scratch.duck.sql("SELECT DISTINCT line FROM cells ORDER BY line").fetchnumpy()["line"]
            super().__init__(scratch, table, reporter, options.replace)
            self._point_out_stock()
            self._point_out_joined_categories()
            if options.replace and not self.size:
                raise InvalidError("has no items, so it cannot be the whole catalogue. Nothing was stored or retired.")

    def retirement(self, database: Database) -> Retirement:
        with errors_named_after(self._path):
            return Retirement(self._scratch, self._table, database, self._options.force)

    def store(self, database: Database) -> int:
        retirement = self.retirement(database) if self._replaces else None
        new = 0
        if first := self._first_with_vector:
            new = self._store_vector_of(database, first)
        new += super().store(database)
        if retirement:
            retirement.carry_out()
            self.outcome = f" Changed: {self._changed:,}. Retired: {retirement.size:,}."
        return new

    def _store_vector_of(self, database: Database, patch: ItemPatch) -> int:
        """One vector of a new length goes first, so that nothing is stored if the catalogue refuses that length."""
        if len(patch.vector or ()) == database.read(read_head).vector_length:
            return 0
        return apply_now(database, Change(items=[patch])).new_items

    def _store_chunk(self, database: Database, chunk: Sequence[Staged]) -> int:
        """An item whose rows are the ones that were last applied to it is passed over, with no write."""
        digests: dict[str, int] = {}
        for id_, json in chunk:
            digests[id_] = fingerprint(digests.get(id_, self._replaces), json)
        stored = database.read(catalogue.row_digests, digests)
        patches = self._patches([row for row in chunk if stored.get(row.id) != digests[row.id]])
        if not patches:
            return 0
        receipt = apply_now(database, Change(items=patches, replaces=self._replaces, row_digests=digests))
        self._changed += receipt.changed_items
        give_way()
        return receipt.new_items

    def summary(self) -> str:
        first = self._first_with_vector
        headline = f"{self.size:,} items"
        if available := self._table.columns.get("available"):
            is_off = f"lower({available.text}) IN ('false', 'no', '0', 'f', 'n', 'off')"
            [(count,)] = self._scratch.run(f"SELECT count(*) FROM kept WHERE {is_off}")
            headline += f", of which {count:,} are unavailable"
        return headline + (f", with vectors of {len(first.vector or ())} numbers" if first else "")

    def _select(self, field: str) -> str:
        if field not in _TIMES:
            return super()._select(field)
        sql, column = self._table.times(field), self._table.columns[field]
        return f"CASE WHEN {column.cell} NOT NULL THEN coalesce(to_json({sql}), 'null') END" if column.typed else sql

    def _interpreter(self, field: str) -> Callable[[str], object] | None:
        if field in _TIMES:
            return partial(dates.localise, zone=self._zone) if self._zone else None
        if field == "categories":
            return partial(split, separator=self._options.category_separator or "|")
        return json_or_text if field == "vector" else super()._interpreter(field)

    def _point_out_stock(self) -> None:
        table, options = self._table, self._options
        conditions = f"{options.where or ''} {options.available_where or ''}"
        names = list(filter(_SOUNDS_LIKE_STOCK.search, table.selection.unaccounted_for()))
        if names := [name for name in names if not is_mentioned(name, conditions)]:
            table.warn(
                f"{listed(names)} may hold stock or status, but has no say in which items are listed."
                ' To give it one, pass a condition such as --available-where "stock > 0".'
            )

    def _point_out_joined_categories(self) -> None:
        table, options = self._table, self._options
        categories = table.columns.get("categories")
        if categories and not options.category_separator and "categories" not in table.selection.mapped:
            lists = f"regexp_matches({categories.text}, '^[^[|][^|]*[,;][^|]*$')"
            for example, line in self._scratch.run(f"SELECT {categories.text}, line FROM kept WHERE {lists} LIMIT 1"):
                table.warn(
                    f"{example[:80]!r} ({table.shape.unit} {line}) is taken as one category."
                    " If it is several, name what parts them with --category-separator."
                )

    def _fields(self, line: int, cells: Sequence[str | None]) -> Fields:
        fields = super()._fields(line, cells)
        if self._vectors is not None:
            fields["vector"] = self._vectors[self._lines.searchsorted(line)].tolist()
        elif self._replaces and "vector" in self._table.columns:
            fields.setdefault("vector", None)
        return fields

    def _validate(self, fields: Fields) -> ItemPatch:
        patch = super()._validate(fields)
        if patch.vector:
            self._first_with_vector = self._first_with_vector or patch
            if len(patch.vector) != (length := len(self._first_with_vector.vector or ())):
                raise ValueError(f"vector: has {len(patch.vector)} numbers, but earlier ones have {length}")
        return patch


def _load_vectors(path: Path, table: Table) -> NDArray[Any]:
    try:
        vectors = np.lib.format.open_memmap(path, mode="r")
    except ValueError:
        raise InvalidError(f"--vectors: {path} is not an array of numbers, as numpy.save writes it.") from None
    if vectors.ndim != 2 or vectors.dtype.kind not in "fiu" or len(vectors) != table.size:
        raise InvalidError(
            f"has {table.size:,} rows, but {path} has the shape {vectors.shape} and the type {vectors.dtype}."
            " --vectors takes one row of numbers for each row of the file."
        )
    if "vector" in table.columns:
        raise InvalidError("has a column of vectors already. Leave out either that or --vectors.")
    return np.asarray(vectors)
