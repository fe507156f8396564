"""One person may have many ids. A link leads from an id to the user whose activity it is, or to their erasure."""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from typing import Any, NamedTuple

FOREVER = 2**62
# An id with this many links, such as that of a kiosk, is nobody's own. It gets no more, and erases nobody else.
MOST_LINKS = 100
# What trackers send where they have no id, in lower case.
PLACEHOLDERS = frozenset(
    {"undefined", "null", "none", "nil", "nan", "n/a", "na", "false", "true", "unknown", "anonymous", "guest", "0"}
    | {"-1", "-", "", "(not set)", "not set", "[object object]", "00000000-0000-0000-0000-000000000000"}
)


class Login(NamedTuple):
    """A visitor, or a platform's number for a customer, is this user from now on. It never merges an account away."""

    visitor_id: str
    user_id: str
    time: int
    is_alias: bool = False
    """The sender does not say that the id is a visitor's, so it may be another account's."""


class Traits(NamedTuple):
    """Attributes as of some time. Of two values for one attribute, the later one counts."""

    user_id: str
    time: int
    attributes: dict[str, Any]


class Link(NamedTuple):
    """A merge covers what the id did up to `time`. A login also covers what it does from then on."""

    time: int
    is_login: bool
    user_id: str | None
    erased_at: int | None = None


def digests(id_fingerprints: Iterable[bytes], signing_key: int) -> Iterator[int]:
    """What is stored in place of ids, so it can never change."""
    keyed = blake2b(key=signing_key.to_bytes(8), digest_size=8)
    for one in id_fingerprints:
        own = keyed.copy()
        own.update(one)
        yield int.from_bytes(own.digest(), signed=True)


def is_placeholder(id_: str) -> bool:
    return id_.strip().lower() in PLACEHOLDERS


def is_crowded(links: Sequence[Link]) -> bool:
    return len(links) >= MOST_LINKS


def linked_users(links: Sequence[Link]) -> list[str]:
    """Those whom an id stands for, the latest first."""
    return [] if is_crowded(links) else [link.user_id for link in reversed(links) if link.user_id]


def link_at(links: Sequence[Link], time: int) -> Link | None:
    """The one that covers what an id did at this time, among its links in order. An erased one ends at its erasure."""
    is_past_last = is_crowded(links) and all(link.time < time or link.time == FOREVER for link in links)
    links = [link for link in links if link.erased_at is None or time <= link.erased_at]
    later = [link for link in links if link.time >= time]
    erasures = [link for link in later if link.erased_at is not None and not link.is_login]
    logins = [link for link in reversed(links) if link.is_login and link.time <= time and not is_past_last]
    return next(iter(erasures or logins or later), None)
