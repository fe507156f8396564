"""What one user follows and mutes, and which items that comes to."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from pydantic_core import from_json

from app.domain.conditions import Condition
from app.ranking.data.events import Mask
from app.replica.catalogue import Catalogue
from app.replica.inheritance import InheritingIndex

# Reading this much JSON takes a few milliseconds, and so does testing this many items against a condition.
_QUICK_CHARACTERS, _QUICK_TESTS = 2000, 100_000


class Preferences:
    """They never change, and are parsed on first use, which may be on a thread."""

    def __init__(self, json: str) -> None:
        self._json = json

    def are_slow(self, item_count: int) -> bool:
        """Whether finding their items would hold up other requests."""
        if len(self._json) > _QUICK_CHARACTERS:
            return True
        return item_count * sum(map(len, self._conditions.values())) > _QUICK_TESTS

    def items(self, catalogue: Catalogue) -> dict[str, Mask]:
        """Under `follow` and `mute`, the items that meet any of those conditions, if there are such."""
        # In this order, as the catalogue may grow meanwhile.
        index, count = InheritingIndex(catalogue.index, catalogue.products), len(catalogue)
        masks = {name: np.zeros(count, np.bool_) for name in self._conditions}
        for name, conditions in self._conditions.items():
            for condition in conditions:
                masks[name] |= _meeting(index, condition, count)
        return {name: mask for name, mask in masks.items() if mask.any()}

    @cached_property
    def _conditions(self) -> dict[str, list[Condition]]:
        return {name: Condition.joined(map(Condition.parse, texts)) for name, texts in from_json(self._json).items()}


def unmet(catalogue: Catalogue, texts: Iterable[str]) -> list[str]:
    """Those of the conditions that no item meets. It may be called on a thread."""
    index, count = InheritingIndex(catalogue.index, catalogue.products), len(catalogue)
    return [text for text in texts if not _meeting(index, Condition.parse(text), count).any()]


def _meeting(index: InheritingIndex, condition: Condition, count: int) -> Mask:
    """The name `category` stands for an item's categories, as well as for any attribute of that name."""
    mask = index.meeting(condition, count)
    if condition.name != "category":
        return mask
    inside = index.in_any_category(condition.texts, count)
    return mask & ~inside if condition.is_negated else mask | inside
