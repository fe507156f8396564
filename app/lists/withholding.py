"""A preview for someone who may try a user's shelves, but not read that user's history."""

import numpy as np

from app.lists.arrange import PINNED, Arranged
from app.lists.draft import Draft
from app.lists.shapes import ListedItem
from app.ranking.data.events import Mask, Rows
from app.ranking.signals.repeats import Repeats
from app.ranking.signals.taste import Taste

OWN_SHELVES = "again", "recent"


def is_withheld(arranged: Arranged, draft: Draft) -> Mask:
    """For each place. A pin is shown, since whoever asks has put it there."""
    is_by_rank: Mask = arranged.places.sources != PINNED
    return _is_scored_by_history(arranged, draft) & is_by_rank


def without_history(items: list[ListedItem], arranged: Arranged, draft: Draft) -> tuple[list[ListedItem], list[int]]:
    """Also gives the places that were left out, from 1."""
    is_left_out, places = is_withheld(arranged, draft), arranged.places
    is_telling = _is_scored_by_history(arranged, draft) | _is_seen(places.rows, draft)
    for place in np.flatnonzero(is_telling & (places.sources == PINNED)):
        items[place] |= {"score": 0, "parts": {}}
    kept = [_discreet(items[place]) for place in np.flatnonzero(~is_left_out)]
    return kept, (np.flatnonzero(is_left_out) + 1).tolist()


def _is_scored_by_history(arranged: Arranged, draft: Draft) -> Mask:
    places = arranged.places
    by_shelf = [_ranks_by_history(shelf.strategy, places.rows, draft) for shelf in arranged.shelves]
    chosen: Mask = np.choose(places.shelves, by_shelf)
    return chosen


def _ranks_by_history(strategy: str, rows: Rows, draft: Draft) -> Mask:
    # Where seen items are let in, the blend lifts one for having been chosen.
    if strategy in ("personalized", "together") and (draft.options.include_seen or draft.options.seen_types):
        return _is_seen(rows, draft)
    return np.full(len(rows), strategy in OWN_SHELVES)


def _is_seen(rows: Rows, draft: Draft) -> Mask:
    user = draft.question.user
    return np.isin(user.products.of(rows), user.seen)


def _discreet(item: ListedItem) -> ListedItem:
    """Only an item of the history has the part `repeat`, so that joins `taste`, and the parts still add up."""
    item["because"], parts = [], item["parts"]
    item.pop("lowered_by", None)
    item["reason"].pop("item_ids", None)
    if Repeats.name in parts:
        parts[Taste.name] = parts.get(Taste.name, 0) + parts.pop(Repeats.name)
    return item
