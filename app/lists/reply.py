"""From an arranged list to the items of its reply."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from app.errors import OverloadedError, QueryError, UnavailableError
from app.lists.arrange import EXPLORE, PINNED, SOURCES, Arranged, Places
from app.lists.draft import Draft
from app.lists.shapes import ListedItem
from app.lists.shelf import Shelf
from app.ranking.data.events import NO_ROWS
from app.ranking.signals.signal import Reason
from app.store.async_database import AsyncDatabase
from app.store.items import details

_REASONS = {EXPLORE: Reason("explore", "New or seldom shown, and given a try"), PINNED: Reason("pinned", "Pinned")}


def items_of(arranged: Arranged, draft: Draft) -> list[ListedItem]:
    places, ids, families = arranged.places, draft.catalogue.ids, draft.catalogue.families.names
    pairs = zip(places.rows.tolist(), places.scores.tolist(), strict=True)
    items: list[ListedItem] = [
        {"item_id": ids[row], "family": families[row], "score": score}
        if row in families
        else {"item_id": ids[row], "score": score}
        for row, score in pairs
    ]
    for number, shelf in enumerate(arranged.shelves if draft.options.explain else ()):
        if len(own := np.flatnonzero(places.shelves == number)):
            _explain([items[place] for place in own], places.take(own), shelf, draft)
    return items


async def add_details(items: Sequence[ListedItem], database: AsyncDatabase | None) -> bool:
    """Titles stay in the database. While it is away this gives False, and lists go out without them."""
    with suppress(UnavailableError, QueryError, OverloadedError):
        if database:
            listings = await database.read(details.read, {item["item_id"]: item.get("family") for item in items})
            for item in (item for item in items if item["item_id"] in listings):
                listing = listings[item["item_id"]]
                item |= {"title": listing.title, "categories": listing.categories, "attributes": listing.attributes}
            return True
    return False


def _explain(items: list[ListedItem], places: Places, shelf: Shelf, draft: Draft) -> None:
    parts, sources = shelf.parts(places.rows), places.sources.tolist()
    explanations = shelf.explain(places.rows, parts, np.array([source not in _REASONS for source in sources]))
    named = [(*one.sources, *one.lowered_by, *(row for row, _ in one.contributions)) for one in explanations]
    products = np.array([row for rows in named for row in rows], np.int32)
    mentions = draft.question.user.mentions(products, draft.question.about)
    ids = {row: draft.catalogue.id_of(mention) for row, mention in mentions.items()}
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
