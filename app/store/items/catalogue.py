"""Reading and editing items."""

import dataclasses
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from pydantic_core import from_json, to_json
from sqlalchemy import ColumnElement, Connection, bindparam, case, func, null, or_, select, update

from app.domain import times
from app.domain.folding import fold
from app.domain.items import VECTOR_DTYPE, ItemPatch, Listing, RetiredBy
from app.domain.products import family_of
from app.domain.texts import text_of
from app.errors import InvalidError
from app.store.events import keys
from app.store.sql import bulk, leases, pages
from app.store.sql.database import Database, Transaction
from app.store.sql.head import read_head
from app.store.sql.tables import items

PAGE = 2_000
# A small patch may name a large item, so the size of a request does not bound what it reads.
_EDITED_AT_ONCE = 250
# Storing an item, retiring it or clearing its embedding is quicker than following that. This allows for a busy replica.
SWEPT_AT_ONCE, _SECONDS_TO_FOLLOW = 500, 0.0003
LARGE_COLUMNS = tuple(items.c["title", "categories", "attributes", "vector"])
_IS_DESCRIBED = or_(*(column.is_not(None) for column in LARGE_COLUMNS))
IS_NO_VARIANT = func.coalesce(items.c.family, items.c.id) == items.c.id
_NOTHING = null().label("embedding")
_UPDATE = update(items).where(items.c.key == bindparam("item_key"))
_CLEAR_EMBEDDINGS = update(items).where(bulk.one_of(items.c.id), items.c.embedding.is_not(None)).values(embedding=None)
_END_RETIREMENT = update(items).where(bulk.one_of(items.c.id), items.c.retired_by.is_not(None)).values(retired_by=None)


@dataclass(frozen=True)
class StoredItem:
    key: int
    id: str
    position: int
    first_heard_at: int
    listing: Listing
    family: str | None
    embedding: bytes | None = None
    """Only `changed_since` reads it."""

    @property
    def published_at(self) -> int:
        return self.first_heard_at if self.listing.published_at is None else self.listing.published_at


def edit(
    transaction: Transaction,
    patches: Sequence[ItemPatch],
    replace: bool = False,
    digests: Mapping[str, int] | None = None,
) -> tuple[int, int]:
    """Create, merge or replace items, in order. Returns how many were new, and how many others changed.

    A file's rows have `digests`. A block outlasts a replacement, and whatever such a row says.
    """
    items_before, changed = transaction.head.item_keys, 0
    for start in range(0, len(patches), _EDITED_AT_ONCE):
        changed += _apply(transaction, patches[start : start + _EDITED_AT_ONCE], replace, digests or {})
    _check_vectors(transaction, patches)
    if decided := [patch.item_id for patch in patches if replace or "available" in patch.model_fields_set]:
        transaction.connection.execute(_END_RETIREMENT, bulk.values_parameter(decided))
    new = transaction.head.item_keys - items_before
    return new, changed - new


def catalogued_among(connection: Connection, ids: Collection[str]) -> set[str]:
    query = select(items.c.id).where(bulk.one_of(items.c.id), items.c.catalogued)
    return set(connection.scalars(query, bulk.values_parameter(ids)))


def retire(transaction: Transaction, ids: Collection[str], by: RetiredBy) -> None:
    """Unlike an edit, this does not make an item that is known only from events a catalogued one."""
    head = transaction.head
    rows = [{"item": id_, "position": n} for id_, n in zip(ids, head.take_positions(len(ids)), strict=True)]
    statement = update(items).where(items.c.id == bindparam("item"))
    transaction.connection.execute(statement.values(available=False, retired_by=by, row_digest=None), rows)
    head.items_position = head.position


def let_replicas_follow(database: Database, count: int) -> None:
    """Pause after changing so many items, if an API is up. Lists wait for every write, so none may run ahead."""
    if database.read(leases.is_held, leases.BOOKS):
        time.sleep(count * _SECONDS_TO_FOLLOW)


def read(connection: Connection, ids: Collection[str], with_vectors: bool = True) -> list[StoredItem]:
    query = _select(items.c.vector if with_vectors else null()).where(bulk.one_of(items.c.id))
    return _fetch(connection, query, bulk.values_parameter(ids))


def by_key(connection: Connection, item_keys: Collection[int]) -> dict[int, StoredItem]:
    query = _select(items.c.vector).where(bulk.one_of(items.c.key))
    return {item.key: item for item in _fetch(connection, query, bulk.values_parameter(item_keys))}


def sample(connection: Connection) -> list[StoredItem]:
    """The described items among a page of keys, drawn at random if there are more."""
    count = read_head(connection).item_keys
    drawn = bulk.values_parameter(Random(0).sample(range(count), min(count, PAGE)))
    return _page(connection, _select(null()).where(bulk.one_of(items.c.key), _IS_DESCRIBED).params(drawn))[0]


def changed_since(connection: Connection, position: int, vectors_after: int) -> tuple[list[StoredItem], bool]:
    """The next page of edits, and whether more follow. Only items edited past `vectors_after` have their vector."""
    query = _select(case((items.c.position > vectors_after, items.c.vector)), items.c.embedding)
    return _page(connection, query.where(items.c.position > position).order_by(items.c.position))


def with_features(connection: Connection, item_keys: int) -> Iterator[StoredItem]:
    """Every item below `item_keys` that is no variant and is described in any way, in the order of the keys."""
    query = _select(items.c.vector).where(items.c.key < item_keys, _IS_DESCRIBED, IS_NO_VARIANT).order_by(items.c.key)
    last_key, has_more = -1, True
    while has_more:
        page, has_more = _page(connection, query.where(items.c.key > last_key))
        yield from page
        last_key = page[-1].key if page else last_key


def _apply(transaction: Transaction, patches: Sequence[ItemPatch], replace: bool, digests: Mapping[str, int]) -> int:
    connection, head = transaction.connection, transaction.head
    keys_before = head.item_keys
    item_keys = keys.of_items(transaction, dict.fromkeys((patch.item_id for patch in patches), times.now()))
    old = dict.fromkeys(item_keys, Listing())
    old |= {item.id: item.listing for item in read(connection, [id_ for id_ in old if item_keys[id_] < keys_before])}
    new = dict(old)
    for patch in patches:
        before = new[patch.item_id]
        new[patch.item_id] = patch.merged_into(Listing(catalogued=True, blocked=before.blocked) if replace else before)
    for item_id in new.keys() & digests.keys():
        if old[item_id].blocked:
            new[item_id] = dataclasses.replace(new[item_id], blocked=True)

    if changed := [item_id for item_id in new if new[item_id] != old[item_id]]:
        rows = [
            {"item_key": item_keys[item_id], "position": position, "row_digest": digests.get(item_id)}
            | _to_columns(item_id, new[item_id])
            for item_id, position in zip(changed, head.take_positions(len(changed)), strict=True)
        ]
        connection.execute(_UPDATE, rows)
        if reworded := [id_ for id_ in changed if old[id_].catalogued and text_of(new[id_]) != text_of(old[id_])]:
            connection.execute(_CLEAR_EMBEDDINGS, bulk.values_parameter(reworded))
        head.items_position = head.position
        head.feature_changes += sum(_features(new[item_id]) != _features(old[item_id]) for item_id in changed)
    if same := [item_id for item_id in new.keys() - changed if item_id in digests]:
        # These take no position, so replicas never hear of it.
        connection.execute(_UPDATE, [{"item_key": item_keys[id_], "row_digest": digests[id_]} for id_ in same])
    return len(changed)


def _check_vectors(transaction: Transaction, patches: Sequence[ItemPatch]) -> None:
    """The length may change only when no vector of the old length remains."""
    head = transaction.head
    lengths = [(n, len(patch.vector)) for n, patch in enumerate(patches) if patch.vector]
    if all(length == head.vector_length for _, length in lengths):
        return
    of_old_length = func.length(items.c.vector) == head.vector_length * VECTOR_DTYPE.itemsize
    if transaction.connection.scalar(select(items.c.key).where(of_old_length).limit(1)) is None:
        head.vector_length = lengths[0][1]
    for n, length in lengths:
        if length != head.vector_length:
            place = f"[{n}].vector" if len(patches) > 1 else "vector"
            raise InvalidError(
                f"{place}: has {length} numbers, but the catalogue's vectors have {head.vector_length}."
                " To change the length, first set every vector to null."
            )


def _features(listing: Listing) -> object:
    """What training reads. Numbers and booleans are left out, so that a new price or stock level starts no run."""
    texts = {name: value for name, value in listing.attributes.items() if _holds_text(value)}
    return listing.title, listing.categories, texts, listing.vector, family_of(listing.attributes)


def _holds_text(value: object) -> bool:
    return isinstance(value, str) or (isinstance(value, list) and str in map(type, value))


def _select(vector: ColumnElement[Any], embedding: ColumnElement[Any] = _NOTHING) -> bulk.Query:
    listing = items.c["title", "categories", "available", "published_at", "expires_at", "attributes"]
    flags = items.c["catalogued", "blocked"]
    return select(*items.c["key", "id", "position", "first_heard_at", "family"], *listing, vector, *flags, embedding)


def _fetch(connection: Connection, query: bulk.Query, parameters: dict[str, Any] | None = None) -> list[StoredItem]:
    return [_to_item(*row) for row in connection.execute(query, parameters).all()]


def _page(connection: Connection, query: bulk.Query) -> tuple[list[StoredItem], bool]:
    rows, has_more = pages.read(connection, query, PAGE, LARGE_COLUMNS)
    return [_to_item(*row) for row in rows], has_more


def _to_item(key: int, id_: str, position: int, first_heard_at: int, family: str | None, *columns: Any) -> StoredItem:
    *listing, embedding = columns
    return StoredItem(key, id_, position, first_heard_at, _to_listing(*listing), family, embedding)


def _to_listing(*columns: Any) -> Listing:
    title, categories, available, published_at, expires_at, attributes, *others = columns
    categories, attributes = from_json(categories or "[]"), from_json(attributes or "{}")
    return Listing(title, categories, available, published_at, expires_at, attributes, *others)


def _to_columns(item_id: str, listing: Listing) -> dict[str, object]:
    return vars(listing) | {
        "search_text": fold(f"{item_id} {listing.title or ''}"),
        "family": family_of(listing.attributes),
        "categories": to_json(listing.categories).decode() if listing.categories else None,
        "attributes": to_json(listing.attributes).decode() if listing.attributes else None,
    }
