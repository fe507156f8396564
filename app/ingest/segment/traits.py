"""Which of a tracker's traits are stored: those that many users share, so that none singles out a person."""

import re
from collections.abc import Collection
from typing import Any

from app.ingest.segment.fields import Message, member

_PLACES = frozenset({"country", "countrycode", "state", "province", "provincecode", "region", "city"})
_HARMLESS = _PLACES | {
    *("language", "locale", "currency", "timezone", "market"),
    *("plan", "planname", "tier", "loyaltytier", "membership", "segment", "customertype", "accounttype", "industry"),
    *("gender", "age", "agegroup", "agerange"),
}
_PUNCTUATION = re.compile(r"[\W_]")


class TraitList:
    def __init__(self, added: Collection[str] = ()) -> None:
        """Names match whatever their case and punctuation."""
        self._added = set(map(_plain, added))

    def kept(self, message: Message) -> dict[str, Any]:
        """An object under a harmless name may hold anything, so it is kept only if the shop has asked for it."""
        traits = all_traits(message)
        places = {name: value for name, value in member(traits, "address").items() if _plain(name) in _PLACES}
        return {
            name: value
            for name, value in (places | traits).items()
            if _plain(name) in self._added or (_plain(name) in _HARMLESS and not isinstance(value, dict | list))
        }


def all_traits(message: Message) -> Message:
    return member(member(message, "context"), "traits") | member(message, "traits")


def _plain(name: str) -> str:
    return _PUNCTUATION.sub("", name.lower())
