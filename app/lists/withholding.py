"""A preview for someone who may try a user's shelves, but not list that user's history."""

import numpy as np

from app.lists.arrange import PINNED, Arranged
from app.lists.draft import Draft
from app.lists.shapes import ListedItem
from app.ranking.signals.repeats import Repeats
from app.ranking.signals.taste import Taste


def without_history(items: list[ListedItem], arranged: Arranged, draft: Draft) -> tuple[list[ListedItem], list[int]]:
    """Also gives the places that were left out, from 1."""
    user, options, places = draft.question.user, draft.options, arranged.places
    strategies = np.array([shelf.strategy for shelf in arranged.shelves])[places.shelves]
    is_own = np.isin(strategies, ("again", "recent"))
    if options.include_seen or options.seen_types:  # The blend then lifts an item for having been chosen.
        is_own |= np.isin(strategies, ("personalized", "together")) & np.isin(user.products.of(places.rows), user.seen)
    is_withheld = is_own & (places.sources != PINNED)
    kept = [_discreet(item) for item, withheld in zip(items, is_withheld, strict=True) if not withheld]
    return kept, (np.flatnonzero(is_withheld) + 1).tolist()


def _discreet(item: ListedItem) -> ListedItem:
    """Only an item of the history has the part `repeat`, so that joins `taste`, and the parts still add up."""
    item["because"], parts = [], item["parts"]
    item.pop("lowered_by", None)
    item["reason"].pop("item_ids", None)
    if Repeats.name in parts:
        parts[Taste.name] = parts.get(Taste.name, 0) + parts.pop(Repeats.name)
    return item
