"""The one type of change. HTTP, files and Segment only translate into it, and `apply` has all the rules."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from app.domain.events import Entry, Refund
from app.domain.items import ItemPatch, RetiredBy
from app.domain.users import UserPatch
from app.store.sql.commits import Commit

_LONGEST_NAME = 100
_UNPRINTABLE = dict.fromkeys(range(32), " ")


@dataclass
class Ignored:
    """Messages that were of no use, by their event's name."""

    counts: Counter[str] = field(default_factory=Counter)
    reasons: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, reason: str) -> None:
        name = name[:_LONGEST_NAME].translate(_UNPRINTABLE)
        self.counts[name] += 1
        self.reasons[name] = reason


class TakeBack(NamedTuple):
    user_id: str
    item_id: str
    event_id: str | None


@dataclass(slots=True)
class Change:
    """Its parts are applied in this order."""

    first_heard: Mapping[str, int] | None = None
    """Items that a file's events will name, each with the time of its earliest."""
    items: Sequence[ItemPatch] = ()
    retired: Collection[str] = ()
    events: Sequence[Entry] = ()
    users: Sequence[UserPatch] = ()
    logins: Sequence[tuple[str, str]] = ()
    """Pairs of a visitor and a user. Unlike a merge, a login is remembered."""
    merges: Sequence[tuple[str, str]] = ()
    refunds: Sequence[Refund] = ()
    take_backs: Sequence[TakeBack] = ()
    purged: Collection[str] = ()
    erased: Collection[str] = ()

    replaces: bool = False
    """Whether `items` and `users` take the place of what is stored, and are not merged into it."""
    retired_by: RetiredBy = "hand"
    row_digests: Mapping[str, int] | None = None
    """For items from a file: the digest of each one's rows, by which the next sync passes them over."""
    visitors: Collection[str] = ()
    """Ids that stand for the user whom they have logged in as, if any."""
    ignored: Ignored | None = None
    """For a sender that cannot take a refusal: what is of no use is noted here, and the rest is stored."""
    follows: "Receipt | None" = None
    """For the pieces of an import: that of the piece before. A restore in between stops the import."""

    @property
    def has_only_events(self) -> bool:
        """Then it is one short transaction, which it can share with others."""
        is_edit = self.first_heard or self.items or self.retired or self.users or self.logins or self.refunds
        is_rewrite = self.merges or self.take_backs or self.purged or self.erased
        return bool(self.events) and not (is_edit or is_rewrite or (self.ignored and self.ignored.counts))


@dataclass(slots=True)
class Receipt:
    new_events: int = 0
    new_items: int = 0
    changed_items: int = 0
    new_users: int = 0
    commit: Commit = field(default=Commit(0, 0))
    item_keys: dict[str, int] = field(default_factory=dict)
    """Of an import's items so far, so that its later pieces need not look them up."""
