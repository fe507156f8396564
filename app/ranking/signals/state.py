"""All that the signals count from the log. A run stores it as a checkpoint, and each process carries it on."""

from copy import deepcopy
from dataclasses import replace
from typing import Self, TypeVar

from app.ranking.data.events import Events, Rows
from app.ranking.data.snapshot import Snapshot
from app.ranking.signals.pair_memory import in_time_order
from app.ranking.signals.popularity import Popularity
from app.ranking.signals.registry import SIGNALS
from app.ranking.signals.signal import Signal

Wanted = TypeVar("Wanted", bound=Signal)
_CHUNK = 1 << 20


class LiveState:
    def __init__(self) -> None:
        self.popularity = Popularity()
        self.signals = [signal(self.popularity) for signal in SIGNALS]

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        state = cls()
        state._take(snapshot, snapshot, state.signals)
        return state

    def carry_on(self, part: Snapshot) -> None:
        """Take the fresh events and the catalogue. What was counted from the whole log stays as it is."""
        fresh = replace(part, events=part.events[len(part.events) - part.fresh :])
        self._take(fresh, part, [signal for signal in self.signals if not signal.counts_events])

    def _take(self, unseen: Snapshot, snapshot: Snapshot, counting: list[Signal]) -> None:
        self.popularity.grow(snapshot.item_count)
        self.popularity.choices[: len(snapshot.choices)] += snapshot.choices
        for events in unseen.chronological(_CHUNK):
            self.observe(in_time_order(events))
        for signal in counting:
            signal.count(snapshot)

    def __getitem__(self, kind: type[Wanted]) -> Wanted:
        return next(signal for signal in self.signals if isinstance(signal, kind))

    def observe(self, events: Events) -> None:
        minutes = self.popularity.observe(events)
        for signal in self.signals:
            signal.observe(events, minutes)

    def forget(self, users: Rows) -> None:
        if len(users):
            self.popularity.forget(users)
            for signal in self.signals:
                signal.forget(users)

    def without_users(self, users: Rows) -> Self:
        copy = deepcopy(self) if len(users) else self
        copy.forget(users)
        return copy
