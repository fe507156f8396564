"""What a catalogue's rows change in the items that are stored."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from pydantic_core import from_json

from app.domain.events import fingerprint
from app.domain.items import AWAITED, UNEXPLAINED, Causes, ItemPatch, Listing
from app.domain.products import FAMILY
from app.ingest.apply import apply_now
from app.ingest.changes import Change
from app.ingest.files.item_rows import CONDITIONS
from app.ingest.files.patches import Fields, Staged
from app.ingest.files.table import Table
from app.store.items import catalogue, syncing
from app.store.sql.database import Database, give_way

Conditions = dict[str, bool | None]

_CLEARED_IF_BLANK = ("title", "categories", "available", "published_at", "expires_at", "vector")


class Edit(NamedTuple):
    before: Listing | None
    """None for a new item."""
    patch: ItemPatch
    digest: int
    causes: Causes


class Sync:
    def __init__(self, table: Table, attribute_names: Collection[str], replaces: bool) -> None:
        """If the file `replaces`, a blank cell clears its field. What it has no column for stays in any case."""
        export, selection = table.export, table.selection
        self._covers, self._replaces = export.covers, replaces
        self._fields = [field for field in _CLEARED_IF_BLANK if replaces and field in table.columns]
        if replaces and "available" in selection.mapped:  # A shop's blank is no word that an item is back.
            self._fields.remove("available")
        # Where such a column was once stored, it goes.
        self._attributes = set(selection.withheld())
        if replaces:
            self._attributes |= {*attribute_names, *selection.attributes(), *table.columns.keys() & {FAMILY}}
        self._rules = fingerprint(replaces, self._fields, sorted(self._attributes))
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
            before, causes = stored.get(id_), states[id_].causes if id_ in states else Causes()
            conditions = fields.pop(CONDITIONS, {})
            if self._covers == "stock":
                fields, causes = _stock_change(id_, conditions, before, causes)
            else:
                fields = self._change(fields, before) if before else fields
                causes = self._settle_availability(fields, conditions, before or Listing(), causes)
            if fields:
                edits.append(Edit(before, ItemPatch.model_validate(fields), digests[id_], causes))
        return edits

    def store(self, database: Database, chunk: Sequence[Staged]) -> int:
        """Returns how many items were new."""
        if self._covers == "stock":
            self.unknown += len(chunk) - len(database.read(catalogue.catalogued_among, [row.id for row in chunk]))
        if not (edits := self.edits(database, chunk)):
            return 0
        change = Change(items=[edit.patch for edit in edits])
        change.causes = {edit.patch.item_id: edit.causes for edit in edits if edit.causes}
        # Stock is not an item's whole row, and a variant's price follows its product's although its row is the same.
        if self._covers not in ("stock", "variants"):
            change.row_digests = {edit.patch.item_id: edit.digest for edit in edits}
        receipt = apply_now(database, change)
        self.changed += receipt.changed_items
        give_way()
        catalogue.let_replicas_follow(database, receipt.new_items + receipt.changed_items)
        return receipt.new_items

    def _change(self, row: Fields, before: Listing) -> Fields:
        given = row.get("attributes") or {}
        fields: Fields = dict.fromkeys(self._fields) | row
        if self._replaces:
            given = {name: _in_place_of(before.attributes.get(name), value) for name, value in given.items()}
        if attributes := dict.fromkeys(self._attributes & before.attributes.keys()) | given:
            fields["attributes"] = attributes
        return fields

    def _settle_availability(self, fields: Fields, conditions: Conditions, before: Listing, causes: Causes) -> Causes:
        """Set `available` in the fields to what the file may make of it. Returns the causes to be noted."""
        if "hand" in causes:
            fields.pop("available", None)
        elif conditions or ("sync" in causes and self._replaces and "available" not in fields):
            attributes = before.attributes | (fields.get("attributes") or {})
            causes = _remaining(_explained(causes, conditions) - {"sync", AWAITED}, conditions, attributes)
            fields["available"] = not causes
            return causes
        return Causes()


def _stock_change(
    item_id: str, conditions: Conditions, before: Listing | None, causes: Causes
) -> tuple[Fields, Causes]:
    """A file of stock does not know drafts from goods on sale, so it leaves an item that is out for no known cause."""
    if not before or not before.catalogued:
        return {}, causes
    remaining = _remaining(causes, conditions, before.attributes)
    return {"item_id": item_id, "available": not remaining} if remaining != causes else {}, remaining


def _explained(causes: Causes, conditions: Conditions) -> Causes:
    """An item that is out for no known cause may be a draft or sold out. Files must rule out both, in that order."""
    statuses = {conditions[name] for name in ("status", "visibility") if name in conditions}
    if UNEXPLAINED not in causes or statuses == {None}:
        return causes
    return causes - {UNEXPLAINED} | ({"stock"} & conditions.keys())


def _remaining(causes: Causes, conditions: Conditions, attributes: Fields) -> Causes:
    """A cause lasts until a file says that its condition is met."""
    if attributes.get("always_in_stock"):
        conditions = conditions | {"stock": True}
    met = {name for name, is_met in conditions.items() if is_met}
    return causes - met | {name for name, is_met in conditions.items() if is_met is False}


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
