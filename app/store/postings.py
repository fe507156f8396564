"""Bringing the log in line with orders that have changed. Events that are still right stay where they are."""

from collections.abc import Collection, Sequence
from itertools import chain

from app.domain.events import Entry
from app.store.events import keys, log, stored
from app.store.orders.book import Revision
from app.store.rewrites import mark_users, remove_events
from app.store.sql.database import Transaction
from app.store.sql.tables import users


def post(transaction: Transaction, revisions: Sequence[Revision]) -> int:
    """Returns how many events the orders have gained."""
    postings = list(map(_Posting, revisions))
    found = stored.marked(transaction.connection, {mark for one in postings for mark in one.marks})
    by_mark = {(entry.user_id, entry.fingerprint): position for position, entry in found.items()}
    difference, gained = _Difference(), 0
    for one in postings:
        positions = sorted(by_mark[mark] for mark in one.marks if mark in by_mark)
        held = {position: found[position] for position in positions} | one.revision.adopted
        held = {
            position: entry for position, entry in held.items() if one.owns(entry) and position not in difference.seen
        }
        wanted = one.wanted(held.values())
        difference.add(held, wanted)
        gained += max(len(wanted) - len(held), 0)
    if difference.removed:
        remove_events(transaction, difference.removed)
    if corrected := difference.corrected:
        stored.correct(transaction, corrected)
        user_keys = keys.find(transaction.connection, users, {entry.user_id for entry in corrected.values()})
        mark_users(transaction, user_keys.values())
    log.append(transaction, difference.added)
    return gained


class _Posting:
    def __init__(self, revision: Revision) -> None:
        self.revision, self._new = revision, list(chain(*revision.order.entries()))
        before = [order.entries() for order in revision.was]
        self._old_purchases = [entry for purchases, _ in before for entry in purchases]
        self._old_refunds = [entry for _, refunds in before for entry in refunds]
        self._ids = {None, revision.order.id, *(order.id for order in revision.was)}
        entries = [*self._new, *self._old_purchases, *self._old_refunds]
        user_ids = revision.user_ids | {entry.user_id for entry in entries}
        self.marks = revision.replaces | {(id_, entry.fingerprint or 0) for id_ in user_ids for entry in entries}

    def owns(self, entry: Entry) -> bool:
        return entry.order_id in self._ids

    def wanted(self, held: Collection[Entry]) -> list[Entry]:
        """What was taken back, purged or has expired does not return."""
        present = {entry.fingerprint for entry in held}
        items_gone = {entry.item_id for entry in self._old_purchases if entry.fingerprint not in present}
        gone = {entry.fingerprint for entry in self._old_refunds} - present
        return [entry for entry in self._new if entry.item_id not in items_gone and entry.fingerprint not in gone]


class _Difference:
    def __init__(self) -> None:
        self.seen: set[int] = set()
        self.removed: list[int] = []
        self.corrected: dict[int, Entry] = {}
        self.added: list[Entry] = []

    def add(self, held: dict[int, Entry], wanted: Sequence[Entry]) -> None:
        """An event stays if ranking would read it the same: its user, item, type, time and weight."""
        self.seen.update(held)
        alike = {entry[:5]: position for position, entry in held.items()}
        same = {(entry[:5], entry.fingerprint): position for position, entry in held.items()}
        kept = {same[key]: entry for entry in wanted if (key := (entry[:5], entry.fingerprint)) in same}
        for entry in wanted:
            if (entry[:5], entry.fingerprint) not in same:
                if (position := alike.get(entry[:5])) is None or position in kept:
                    self.added.append(entry)
                else:
                    kept[position] = entry
        self.removed += held.keys() - kept.keys()
        self.corrected |= {position: entry for position, entry in kept.items() if entry != held[position]}
