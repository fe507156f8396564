"""A preview for someone who may try a user's shelves, but not list that user's history."""

import numpy as np

from app.lists.arrange import PINNED, Arranged
from app.lists.shapes import ListedItem
from app.lists.user_context import UserContext
from app.ranking.signals.repeats import Repeats
from app.ranking.signals.taste import Taste


def without_history(
    items: list[ListedItem], arranged: Arranged, user: UserContext
) -> tuple[list[ListedItem], list[int]]:
    """Also gives the places that were left out, from 1. Other shelves hold a user's items only as they do anyone's."""
    places, strategies = arranged.places, np.array([shelf.strategy for shelf in arranged.shelves])
    is_seen, strategies = np.isin(user.products.of(places.rows), user.seen), strategies[places.shelves]
    is_own = np.isin(strategies, ("again", "recent")) | (is_seen & (strategies == "personalized"))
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
