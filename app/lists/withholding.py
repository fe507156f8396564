"""A preview for someone who may try a user's shelves, but not read that user's history."""

from app.lists.arrange import PINNED, Arranged
from app.lists.shapes import ListedItem
from app.ranking.signals.repeats import Repeats
from app.ranking.signals.taste import Taste

_OF_THE_HISTORY = "again", "recent"


def without_history(items: list[ListedItem], arranged: Arranged) -> list[ListedItem]:
    """Leave out what is listed for having been chosen before, and every item that a reason takes from the history."""
    places = zip(items, arranged.places.shelves.tolist(), arranged.places.sources.tolist(), strict=True)
    return [
        _discreet(item)
        for item, shelf, source in places
        if source == PINNED or not (arranged.shelves[shelf].strategy in _OF_THE_HISTORY or _is_repeat(item))
    ]


def _is_repeat(item: ListedItem) -> bool:
    return item["reason"]["kind"] == "again"


def _discreet(item: ListedItem) -> ListedItem:
    """Only an item of the history has the part `repeat`, so that joins `taste`, and the parts still add up."""
    item["because"], parts = [], item["parts"]
    item.pop("lowered_by", None)
    item["reason"].pop("item_ids", None)
    if Repeats.name in parts:
        parts[Taste.name] = parts.get(Taste.name, 0) + parts.pop(Repeats.name)
    return item
