"""What a catalogue's rows change in the items that are stored."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from pydantic_core import from_json

from app.domain.events import fingerprint
from app.domain.items import ItemPatch, Listing, RetiredBy
from app.domain.products import FAMILY
from app.ingest.apply import apply_now
from app.ingest.changes import Change
from app.ingest.files.patches import Fields, Staged
from app.ingest.files.table import Table
from app.store.items import catalogue, syncing
from app.store.sql.database import Database, give_way

_CLEARED_IF_BLANK = ("title", "categories", "available", "published_at", "expires_at", "vector")


class Edit(NamedTuple):
    before: Listing | None
    """None for a new item."""
    patch: ItemPatch
    digest: int


class Sync:
    def __init__(self, table: Table, attribute_names: Collection[str], replaces: bool) -> None:
        """If the file `replaces`, a blank cell clears its field. What it has no column for stays in any case."""
        export, selection = table.export, table.selection
        self._covers, self._replaces = export.covers, replaces
        self._lacks_stock = bool(export.stock and not table.mapping.sources(export.stock))
        self._fields = [field for field in _CLEARED_IF_BLANK if replaces and field in table.columns]
        # Where such a column was once stored, it goes.
        self._attributes = set(selection.withheld())
        if replaces:
            self._attributes |= {*attribute_names, *selection.attributes(), *table.columns.keys() & {FAMILY}}
        self._rules = fingerprint(replaces, self._lacks_stock, self._fields, sorted(self._attributes))
        self.changed = 0
        self.unknown = 0
        """How many of a stock file's items are not in the catalogue."""

    def edits(self, database: Database, chunk: Sequence[Staged]) -> list[Edit]:
        """An item whose row is the one that was last applied to it is passed over."""
        states = database.read(syncing.states, [row.id for row in chunk])
        digests = {row.id: fingerprint(self._rules, row.json) for row in chunk}
        rows = {id_: from_json(json) for id_, json in chunk if id_ not in states or states[id_].digest != digests[id_]}
        stored = _listings(database, rows.keys() & states.keys())
        if self._covers == "variants":
            _add_surcharges(database, rows.values())
        edits = []
        for id_, fields in rows.items():
            before, retired_by = stored.get(id_), states[id_].retired_by if id_ in states else None
            if self._covers == "stock":
                fields = _stock_change(fields, before, retired_by)
            elif before:
                fields = self._change(fields, before, retired_by)
            if fields:
                edits.append(Edit(before, ItemPatch.model_validate(fields), digests[id_]))
        return edits

    def store(self, database: Database, chunk: Sequence[Staged]) -> int:
        """Returns how many items were new."""
        if self._covers == "stock":
            self.unknown += len(chunk) - len(database.read(catalogue.catalogued_among, [row.id for row in chunk]))
        if not (edits := self.edits(database, chunk)):
            return 0
        patches = [edit.patch for edit in edits]
        if self._covers == "stock":
            sold_out = [patch.item_id for patch in patches if not patch.available]
            change = Change(items=[one for one in patches if one.available], retired=sold_out, retired_by="stock")
        elif self._covers == "variants":  # Their prices follow their products', so the same row may change an item.
            change = Change(items=patches)
        else:
            change = Change(items=patches, row_digests={edit.patch.item_id: edit.digest for edit in edits})
        receipt = apply_now(database, change)
        self.changed += receipt.changed_items + len(change.retired)
        give_way()
        return receipt.new_items

    def _change(self, row: Fields, before: Listing, retired_by: RetiredBy | None) -> Fields:
        given = row.get("attributes") or {}
        fields: Fields = dict.fromkeys(self._fields) | row
        if self._replaces:
            given = {name: _in_place_of(before.attributes.get(name), value) for name, value in given.items()}
        if attributes := dict.fromkeys(self._attributes & before.attributes.keys()) | given:
            fields["attributes"] = attributes
        awaits_stock = retired_by == "stock" and self._lacks_stock and not given.get("always_in_stock")
        if retired_by == "hand" or (awaits_stock and fields.get("available")):
            fields.pop("available", None)
        elif retired_by == "sync" and self._replaces:
            fields.setdefault("available", True)
        return fields


def _stock_change(row: Fields, before: Listing | None, retired_by: RetiredBy | None) -> Fields:
    """A file of stock does not know drafts from goods on sale, so it brings back only what it has taken out."""
    if not before or not before.catalogued:
        return {}
    is_sold_out = row.get("available") is False and not before.attributes.get("always_in_stock")
    is_change = before.available if is_sold_out else retired_by == "stock" and row.get("available")
    return {"item_id": row["item_id"], "available": not is_sold_out} if is_change else {}


def _add_surcharges(database: Database, rows: Collection[Fields]) -> None:
    """A file of variants gives only how far each one's price is from its product's."""
    variants = [row["attributes"] for row in rows if FAMILY in row.get("attributes", {})]
    products = _listings(database, {variant[FAMILY] for variant in variants})
    for variant in variants:
        price, surcharge = products.get(variant[FAMILY], Listing()).attributes.get("price"), variant.get("surcharge")
        variant["price"] = round(price + surcharge, 6) if surcharge and isinstance(price, int | float) else None


def _in_place_of(old: object, new: Any) -> Any:
    """A merge patch that leaves nothing of the old value."""
    if isinstance(old, dict) and isinstance(new, dict):
        return dict.fromkeys(old) | {name: _in_place_of(old.get(name), value) for name, value in new.items()}
    return new


def _listings(database: Database, ids: Collection[str]) -> dict[str, Listing]:
    return {item.id: item.listing for item in database.read(catalogue.read, ids, False)} if ids else {}
