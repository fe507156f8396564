"""Applying changes from the event loop: every step has a deadline, and waiting events share one commit."""

from collections.abc import Awaitable

from app.domain.values import MAX_ENTRIES
from app.domain.vocabulary import Vocabulary
from app.ingest.apply import apply
from app.ingest.changes import Change, Receipt
from app.queues import Batcher, BoundedExecutor
from app.store.async_database import DEADLINE_SECONDS, AsyncDatabase
from app.store.sql.database import Database

WAITING_EVENTS = 10 * MAX_ENTRIES


class Writer:
    def __init__(self, database: Database, edits: AsyncDatabase, vocabulary: Vocabulary) -> None:
        self._database, self._edits, self._vocabulary = database, edits, vocabulary
        self._appends = BoundedExecutor("appends", DEADLINE_SECONDS)
        self._commits = Batcher(self._commit, trip_size=MAX_ENTRIES, capacity=WAITING_EVENTS)

    async def apply(self, change: Change) -> Receipt:
        """Returns once all of it is committed."""
        if change.has_only_events:
            return await self._commits.ask(change, len(change.events))
        return (await self._edits.rewrite(apply, [change], self._vocabulary))[0]

    def close(self) -> None:
        self._appends.close()

    def _commit(self, changes: list[Change]) -> Awaitable[list[Receipt]]:
        return self._appends.finish(apply(self._database, changes, self._vocabulary))
