"""From an arranged list to the items of its reply."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from app.errors import OverloadedError, QueryError, UnavailableError
from app.lists.arrange import EXPLORE, PINNED, SOURCES, Arranged, Places
from app.lists.shapes import ListedItem, Recommendations
from app.lists.shelf import Shelf
from app.ranking.data.events import NO_ROWS
from app.ranking.signals.signal import Reason
from app.store.async_database import AsyncDatabase
from app.store.items import catalogue

_REASONS = {EXPLORE: Reason("explore", "New or seldom shown, and given a try"), PINNED: Reason("pinned", "Pinned")}


def items_of(arranged: Arranged, ids: list[str], explain: bool) -> list[ListedItem]:
    places = arranged.places
    pairs = zip(places.rows.tolist(), places.scores.tolist(), strict=True)
    items: list[ListedItem] = [{"item_id": ids[row], "score": score} for row, score in pairs]
    for number, shelf in enumerate(arranged.shelves if explain else ()):
        if len(own := np.flatnonzero(places.shelves == number)):
            _explain([items[place] for place in own], places.take(own), shelf, ids)
    return items


async def add_details(replies: Sequence[Recommendations], database: AsyncDatabase | None) -> None:
    """Titles stay in the database. While it is away, lists go out without them, and are marked stale."""
    by_id = {item["item_id"]: item for reply in replies for item in reply["items"]}
    with suppress(UnavailableError, QueryError, OverloadedError):
        if database:
            for stored in await database.read(catalogue.read, by_id, with_vectors=False):
                item, listing = by_id[stored.id], stored.listing
                item |= {"title": listing.title, "categories": listing.categories, "attributes": listing.attributes}
            return
    for reply in replies:
        reply["stale"] = True


def _explain(items: list[ListedItem], places: Places, shelf: Shelf, ids: list[str]) -> None:
    parts, sources = shelf.parts(places.rows), places.sources.tolist()
    explanations = shelf.explain(places.rows, parts, np.array([source not in _REASONS for source in sources]))
    for n, (item, (reason, behind, contributions, lowered_by)) in enumerate(zip(items, explanations, strict=True)):
        item["parts"] = {name: float(values[n]) for name, values in parts.items()}
        item["because"] = [{"item_id": ids[row], "contribution": share} for row, share in contributions]
        item["source"] = SOURCES[sources[n]]
        if sources[n] in _REASONS:
            reason, behind = _REASONS[sources[n]], NO_ROWS
        item["reason"] = {"kind": reason.kind, "text": reason.text}
        if len(behind):
            item["reason"]["item_ids"] = [ids[row] for row in behind]
        if len(lowered_by):
            item["lowered_by"] = [ids[row] for row in lowered_by]
