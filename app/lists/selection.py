"""What a list's filters, boosts and groups come to for every item. It is worked out once, on any thread."""

import math
import threading
from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache, reduce
from itertools import islice
from typing import NamedTuple

import numpy as np

from app.ranking.data.events import Floats, Mask
from app.ranking.reranking.distinctness import Groups
from app.replica.attribute_index import AttributeIndex
from app.replica.conditions import Condition

MAX_WARNINGS = 20
_LONGEST_NAME = 256
# A selection takes up to 5 bytes an item. So many bytes of them are kept, but never fewer or more than these.
_KEPT_BYTES, _FEWEST_KEPT, _MOST_KEPT = 64 * 2**20, 32, 512
_GROUPINGS_KEPT = 32
# Testing this many items against a condition takes a few milliseconds. Looking up a name is like testing 300.
_QUICK_WORK, _WORK_PER_NAME = 100_000, 300


class Match(NamedTuple):
    """The items that meet every condition, and are in any of the categories if some are named."""

    conditions: tuple[Condition, ...] = ()
    categories: tuple[str, ...] = ()


class Criteria(NamedTuple):
    required: Match = Match()
    barred_categories: tuple[str, ...] = ()
    boosts: tuple[tuple[Match, float | None], ...] = ()
    """Each with its factor, or with None while it is not in force."""
    groupings: tuple[tuple[str, str], ...] = ()
    """Pairs of an option and the attribute that it groups items by."""


class Selection(NamedTuple):
    """`passing` is None if every item does, and `boost` if none is in force. Nobody may change the arrays."""

    passing: Mask | None
    boost: Floats | None
    groups: Mapping[str, Groups]
    warnings: list[str]


class Selections:
    """Those of the catalogue at one moment. An edit of the catalogue makes a new one."""

    def __init__(self, index: AttributeIndex, item_count: int) -> None:
        self.index, self.item_count = index, item_count
        self._kept, self._lock = OrderedDict[Criteria, Selection](), threading.Lock()
        self._room = min(max(_KEPT_BYTES // (5 * item_count + 1), _FEWEST_KEPT), _MOST_KEPT)
        self._groups = lru_cache(_GROUPINGS_KEPT)(index.groups)

    def __reduce__(self) -> tuple[type, tuple[AttributeIndex, int]]:
        """A cluster's worker gets the index alone."""
        return type(self), (self.index, self.item_count)

    def is_quick(self, criteria: Criteria) -> bool:
        if criteria in self._kept:
            return True
        matches = [criteria.required, Match((), criteria.barred_categories), *(one for one, _ in criteria.boosts)]
        passes = len(criteria.groupings) + sum(len(one.conditions) + bool(one.categories) for one in matches)
        names = passes + sum(len(one.categories) for one in matches)
        return passes * self.item_count + names * _WORK_PER_NAME <= _QUICK_WORK

    def select(self, criteria: Criteria) -> Selection:
        selection = self._kept.get(criteria) or self._derive(criteria)
        with self._lock:
            self._kept[criteria] = selection
            self._kept.move_to_end(criteria)
            if len(self._kept) > self._room:
                self._kept.popitem(last=False)
        return selection

    def _derive(self, criteria: Criteria) -> Selection:
        passing = self._matching(criteria.required) if any(criteria.required) else None
        if criteria.barred_categories:
            unbarred = ~self._matching(Match((), criteria.barred_categories))
            passing = unbarred if passing is None else passing & unbarred
        logs = [self._matching(match) * np.float32(math.log(factor)) for match, factor in criteria.boosts if factor]
        groups = {name: self._groups(name) for _, name in criteria.groupings}
        warnings = list(islice(self._unknown_names(criteria, groups), MAX_WARNINGS))
        return Selection(passing, reduce(np.add, logs) if logs else None, groups, warnings)

    def _matching(self, match: Match) -> Mask:
        index, count = self.index, self.item_count
        mask = index.in_any_category(match.categories, count) if match.categories else np.ones(count, np.bool_)
        return reduce(np.logical_and, (index.meeting(one, count) for one in match.conditions), mask)

    def _unknown_names(self, criteria: Criteria, groups: Mapping[str, Groups]) -> Iterator[str]:
        required, boosted = [criteria.required], [match for match, _ in criteria.boosts]
        for option, matches in ("filter", required), ("boost", boosted):
            for name in dict.fromkeys(condition.name for match in matches for condition in match.conditions):
                if not self.index.has_attribute(name):
                    yield f"{option}: no item has an attribute named {name[:_LONGEST_NAME]!r}."
        categories: dict[str, Sequence[str]] = {
            "category": criteria.required.categories,
            "exclude_category": criteria.barred_categories,
            "boost": [name for match in boosted for name in match.categories],
        }
        for option, names in categories.items():
            for name in dict.fromkeys(names):
                if not self.index.has_category(name):
                    yield f"{option}: no item is in a category named {name!r}.{comma_hint(option, name)}"
        for option, name in dict.fromkeys(criteria.groupings):
            if not groups[name].size:
                yield f"{option}: no item has a value for {name!r}."


def comma_hint(option: str, name: str) -> str:
    return f" To name several, give {option} once for each." if "," in name and option != "boost" else ""
