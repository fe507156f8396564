"""Applying changes: all that a shop sends is stored here, whichever way it came."""

import time
from collections.abc import Generator, Mapping, Sequence
from itertools import chain, islice

from app.domain.users import UserPatch
from app.domain.vocabulary import Vocabulary
from app.errors import InvalidError
from app.ingest.changes import Change, Receipt
from app.store import merges, rewrites
from app.store.events import ignored, keys, log, refunds
from app.store.items import catalogue
from app.store.sql import commits
from app.store.sql.commits import Commit
from app.store.sql.database import Database, Transaction
from app.store.sql.head import Head
from app.store.users import logins, user_attributes

# The keys of this many items take about 60 MB. Past that, each piece of an import looks its items up again.
_MOST_KEYS = 500_000


def apply(
    database: Database, changes: Sequence[Change], vocabulary: Vocabulary
) -> Generator[float, None, list[Receipt]]:
    """A job, each of whose steps gives the seconds to pause before the next.

    All that the changes add is stored in one transaction, or none of it. What they rewrite then follows in steps.
    """
    receipts, accounts, logged_in = [Receipt() for _ in changes], dict[str, str](), list[tuple[str, str]]()

    def add(transaction: Transaction) -> Head:
        if visitors := {visitor for change in changes for visitor in change.visitors}:
            accounts.update(logins.accounts(transaction.connection, visitors))
        for change, receipt in zip(changes, receipts, strict=True):
            _add_items(transaction, change, receipt)
        _add_events(transaction, changes, receipts, accounts)
        for change, receipt in zip(changes, receipts, strict=True):
            if change.users:
                receipt.new_users = _add_users(transaction, change, accounts)
            if change.logins:
                logged_in.extend(logins.add(transaction, change.logins))
        return transaction.head

    if any(
        one.first_heard or one.items or one.retired or one.events or one.users or one.logins or one.visitors
        for one in changes
    ):
        commit = Commit.of(database.write(add))
        for receipt in receipts:
            receipt.commit = commit
    if pairs := [*logged_in, *chain.from_iterable(change.merges for change in changes)]:
        yield from merges.merge_users(database, pairs)
    for change, receipt in zip(changes, receipts, strict=True):
        if change.refunds:  # After the merges, since the order may have been placed before the login.
            receipt.new_events += _add_refunds(database, change, accounts, vocabulary)
        for take_back in change.take_backs:
            yield from rewrites.take_back(database, *take_back)
        for item_id in change.purged:
            yield from rewrites.purge_item(database, item_id)
        for user_id in change.erased:
            yield from rewrites.erase_user(database, user_id)
        if change.ignored and change.ignored.counts:
            database.write(ignored.add, change.ignored.counts, change.ignored.reasons)
    return receipts


def apply_now(database: Database, change: Change) -> Receipt:
    """For a command, which has nothing else to do meanwhile, and sends no refund that names an order."""
    job = apply(database, [change], Vocabulary())
    while True:
        try:
            time.sleep(next(job))
        except StopIteration as end:
            receipt: Receipt = end.value[0]
            return receipt


def _add_items(transaction: Transaction, change: Change, receipt: Receipt) -> None:
    if change.follows:
        commits.require(transaction.connection, change.follows.commit, transaction.head)
        receipt.item_keys = change.follows.item_keys
    if change.first_heard:
        found = keys.of_items(transaction, change.first_heard)
        receipt.item_keys |= found if len(receipt.item_keys) < _MOST_KEYS else {}
    if change.items:
        receipt.new_items, receipt.changed_items = catalogue.edit(
            transaction, change.items, change.replaces, change.row_digests
        )
    if change.retired:
        catalogue.retire(transaction, change.retired, change.retired_by)


def _add_events(
    transaction: Transaction, changes: Sequence[Change], receipts: Sequence[Receipt], accounts: Mapping[str, str]
) -> None:
    """Those of all the changes go in together, which is what makes many single events cheap."""
    entries = list(chain.from_iterable(change.events for change in changes))
    if accounts:
        entries = [
            entry._replace(user_id=_account(entry.user_id, change, accounts))
            for change in changes
            for entry in change.events
        ]
    is_new = iter(log.append(transaction, entries, receipts[0].item_keys))
    for change, receipt in zip(changes, receipts, strict=True):
        receipt.new_events = sum(islice(is_new, len(change.events)))


def _add_users(transaction: Transaction, change: Change, accounts: Mapping[str, str]) -> int:
    def refuse(error: InvalidError) -> None:
        if change.ignored is None:
            raise error
        change.ignored.add("identify", "Its traits would make the user's attributes too large.")

    patches: Sequence[UserPatch] = change.users
    if accounts:
        patches = [one.model_copy(update={"user_id": _account(one.user_id, change, accounts)}) for one in patches]
    return user_attributes.edit(transaction, patches, change.replaces, refuse)


def _add_refunds(database: Database, change: Change, accounts: Mapping[str, str], vocabulary: Vocabulary) -> int:
    logged_in_as = dict(change.logins)
    for refund in change.refunds:
        user_id = _account(refund.event.user_id, change, accounts)
        refund.event.user_id = logged_in_as.get(user_id, user_id)
    new, unknown = database.write(refunds.record, change.refunds, vocabulary)
    if change.ignored:
        for refund in unknown:
            change.ignored.add(refund.name, "It has no products, and this user has no order with its order_id.")
    return new


def _account(user_id: str, change: Change, accounts: Mapping[str, str]) -> str:
    return accounts.get(user_id, user_id) if user_id in change.visitors else user_id
