"""What a list's filters, boosts and groups come to for every item. This part of a plan may be made on a thread."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from app.domain.conditions import Condition
from app.lists.options import PlacementOptions
from app.lists.warnings import MAX_WARNINGS, comma_hint
from app.ranking.data.events import Floats, Mask
from app.ranking.reranking.distinctness import Groups
from app.replica.attribute_index import AttributeIndex
from app.replica.inheritance import InheritingIndex

_LONGEST_NAME = 256
# Testing this many items against a condition takes a few milliseconds. Looking up a name is like testing 300.
_QUICK_WORK, _WORK_PER_NAME = 100_000, 300


class Selection(NamedTuple):
    """`boost` is None if none is in force."""

    passing: Mask
    boost: Floats | None
    groups: dict[str, Groups]
    warnings: list[str]


def is_quick(options: PlacementOptions, item_count: int) -> bool:
    names = [options.category, options.exclude_category, *(boost.category for boost in options.boost)]
    conditions = len(options.filter) + sum(len(boost.filter) for boost in options.boost)
    checks = sum(len(_named_values(own)) for own in _conditions(options).values())
    passes = conditions + checks + len(_groupings(options)) + sum(map(bool, names))
    return passes * item_count + (passes + sum(map(len, names))) * _WORK_PER_NAME <= _QUICK_WORK


def select(
    options: PlacementOptions, index: InheritingIndex, groups_by: Callable[[str], Groups], item_count: int, now: int
) -> Selection:
    def matching(conditions: Sequence[Condition], categories: Sequence[str]) -> Mask:
        mask = index.in_any_category(categories, item_count) if categories else np.ones(item_count, np.bool_)
        return reduce(np.logical_and, (index.meeting(one, item_count) for one in conditions), mask)

    passing = matching(options.filter, options.category)
    if options.exclude_category:
        passing &= ~matching((), options.exclude_category)
    boosts = [boost for boost in options.boost if boost.is_on(now)]
    logs = [matching(boost.filter, boost.category) * np.float32(math.log(boost.factor)) for boost in boosts]
    groups = {name: groups_by(name) for _, name in _groupings(options)}
    warnings = list(
        islice(
            chain(_unknown_names(options, index.own, groups), _unknown_values(options, index.own, item_count)),
            MAX_WARNINGS,
        )
    )
    return Selection(passing, reduce(np.add, logs) if logs else None, groups, warnings)


def _groupings(options: PlacementOptions) -> list[tuple[str, str]]:
    """Pairs of an option and an attribute that it groups items by."""
    named = ("same", options.same), ("different", options.different), ("distinct_by", [options.distinct_by])
    return list(dict.fromkeys((option, name) for option, names in named for name in names if name))


def _conditions(options: PlacementOptions) -> dict[str, list[Condition]]:
    return {"filter": options.filter, "boost": [one for boost in options.boost for one in boost.filter]}


def _named_values(conditions: Iterable[Condition]) -> list[Condition]:
    """Checking each is a pass over the items, so of thousands of values only the first are checked."""
    return list(dict.fromkeys(islice((one for condition in conditions for one in condition.equalities), MAX_WARNINGS)))


def _unknown_values(options: PlacementOptions, index: AttributeIndex, item_count: int) -> Iterator[str]:
    for option, conditions in _conditions(options).items():
        for one in _named_values(condition for condition in conditions if index.has_attribute(condition.name)):
            if not index.meeting(one, item_count).any():
                hint = " To name several values, use `in` or `not in`." if "|" in one.value else ""
                yield f"{option}: no item's {one.name[:_LONGEST_NAME]!r} is {one.value[:_LONGEST_NAME]!r}.{hint}"


def _unknown_names(options: PlacementOptions, index: AttributeIndex, groups: dict[str, Groups]) -> Iterator[str]:
    boosts = options.boost
    for option, conditions in _conditions(options).items():
        for name in dict.fromkeys(condition.name for condition in conditions):
            if not index.has_attribute(name):
                yield f"{option}: no item has an attribute named {name[:_LONGEST_NAME]!r}."
    categories = {"category": options.category, "exclude_category": options.exclude_category}
    for option, names in (categories | {"boost": [name for boost in boosts for name in boost.category]}).items():
        for name in dict.fromkeys(names):
            if not index.has_category(name):
                spellings = filter(index.has_category, (name.lower(), name.title(), name.capitalize(), name.upper()))
                hint = next((f" Did you mean {one!r}?" for one in spellings), comma_hint(option, name))
                yield f"{option}: no item is in a category named {name!r}.{hint}"
    for option, name in _groupings(options):
        if not groups[name].size:
            yield f"{option}: no item has a value for {name!r}."
