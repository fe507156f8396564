"""Warnings about list options that name something unknown, which would otherwise fail in silence."""

from collections.abc import Iterator
from itertools import islice

from app.lists.options import PlacementOptions
from app.lists.selection import MAX_WARNINGS, Selection, comma_hint
from app.ranking.data.event_types import EventTypes
from app.replica.catalogue import Catalogue


def warnings_about(
    options: PlacementOptions,
    selection: Selection,
    catalogue: Catalogue,
    types: EventTypes,
    is_about_an_item: bool = True,
) -> list[str]:
    idle = [] if is_about_an_item else [name for name in ("same", "different") if getattr(options, name)]
    warnings = [f"{name}: has no effect, as neither item_id nor history names a known item." for name in idle]
    warnings += selection.warnings
    if options.pin or options.types or options.seen_types:
        warnings += islice(_unknown_names(options, catalogue, types), MAX_WARNINGS)
    return warnings[:MAX_WARNINGS]


def overridden(asked: PlacementOptions, variant: PlacementOptions) -> list[str]:
    """A request's single values win, which would quietly make an experiment's variants alike."""
    names = sorted(asked.model_fields_set & variant.model_fields_set)
    return [
        f"{name}: this request's value takes the place of the variant's, so the experiment does not test it."
        for name in names
        if not isinstance(value := getattr(variant, name), list) and value != getattr(asked, name)
    ]


def _unknown_names(options: PlacementOptions, catalogue: Catalogue, types: EventTypes) -> Iterator[str]:
    for item_id in dict.fromkeys(pin.item_id for pin in options.pin):
        if item_id not in catalogue:
            yield f"pin: no event or catalogue entry has named the item {item_id!r}."
    known_types = set(types.acts_as) if options.seen_types or options.types else set()
    for option, names in ("seen_types", options.seen_types), ("types", options.types):
        for name in dict.fromkeys(names):
            if types.vocabulary.acts_as(name) not in known_types:
                yield f"{option}: no event has had a type named {name!r}.{comma_hint(option, name)}"
