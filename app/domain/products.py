"""Products: items that share the attribute `family` are the variants of one. Any other item is a product by itself.

An item whose id is the family's name is its parent. It describes the product, and is no variant.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from app.domain.items import Listing
from app.domain.values import parse_id

FAMILY, SIZE = "family", "size"


def family_of(attributes: Mapping[str, Any]) -> str | None:
    """A family's name stands wherever an id does, so only a value that could be an id names one."""
    try:
        return parse_id(_plain(attributes[FAMILY])) if FAMILY in attributes else None
    except ValueError:
        return None


def size_of(attributes: Mapping[str, Any]) -> str | None:
    value = next((_plain(value) for name, value in attributes.items() if name.lower() == SIZE), None)
    return str(value).strip().casefold() if isinstance(value, str | int | float) else None


def with_inherited(variant: Listing, parent: Listing) -> Listing:
    """A variant is in its parent's categories too, and has whatever else it does not state itself."""
    return replace(
        variant,
        title=variant.title or parent.title,
        categories=list(dict.fromkeys([*variant.categories, *parent.categories])),
        attributes=parent.attributes | variant.attributes,
    )


def describe(parent: Listing, first: Listing, last: Listing) -> Listing:
    """The product as a whole: what its parent says, and beyond that what its first and last variants share."""
    shared = {name: value for name, value in first.attributes.items() if last.attributes.get(name) == value}
    return replace(
        parent,
        title=parent.title or _shared_words(first.title, last.title),
        categories=list(dict.fromkeys([*parent.categories, *first.categories, *last.categories])),
        attributes=shared | parent.attributes,
        vector=parent.vector or first.vector or last.vector,
    )


def _plain(value: object) -> object:
    """Exports give a lone value as a list of one, and a whole number as 42.0."""
    value = value[0] if isinstance(value, list) and len(value) == 1 else value
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _shared_words(title: str | None, other: str | None) -> str | None:
    """Of "Linen shirt - S" and "Linen shirt - XL", that is "Linen shirt"."""
    if not title or not other or title == other:
        return title or other
    words = set(other.split())
    return " ".join(word for word in title.split() if word in words).strip(" -/,|:") or title
