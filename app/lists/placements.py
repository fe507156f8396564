"""Placements: list options that are stored under a name."""

from collections.abc import Mapping
from functools import lru_cache
from typing import TypeVar

from app.errors import NotFoundError
from app.lists.experiments import Variant
from app.lists.options import ListOptions, PlacementOptions
from app.store.shelves.placements import MAX_PLACEMENTS

Options = TypeVar("Options", bound=ListOptions)
_parse = lru_cache(MAX_PLACEMENTS)(PlacementOptions.model_validate_json)


def with_placement(options: Options, placements: Mapping[str, str], variant: Variant | None = None) -> Options:
    """`placements` holds each one's options as JSON."""
    if options.placement is None:
        return options
    if options.placement not in placements:
        raise NotFoundError(f"placement: none is named {options.placement!r}. PUT /placements/{{name}} saves one.")
    own = _parse(placements[options.placement])
    return options.over(variant.over(own) if variant else own)
