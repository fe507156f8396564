"""The person whom a list or a margin is for, as the scorer sees them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from app import times
from app.feedback import IMPRESSION
from app.ranking.event_types import EventTypes
from app.ranking.events import Events, Rows
from app.ranking.scorer import Profile
from app.serving.edition import Edition
from app.serving.follower import Follower
from app.serving.histories import History
from app.serving.options import ListOptions
from app.store.log import Records

Result = TypeVar("Result")

NO_VISIT = np.empty(0, np.int32)


@dataclass(slots=True)
class Viewer:
    """Nothing that it reads changes under it, so the work on a long history can go to another thread."""

    edition: Edition
    types: EventTypes
    records: Records
    factor_row: int | None
    visit: Rows
    """Items that count as the newest events, and are stored nowhere."""
    known_profile: Profile | None

    @classmethod
    def of(cls, history: History, edition: Edition, types: EventTypes, visit: Rows = NO_VISIT) -> Self:
        # Factors learned from events that have since been taken back are not used.
        factor_row = history.key if edition.stored and history.reset_at <= edition.stored.position else None
        return cls(edition, types, history.records, factor_row, visit, None if len(visit) else history.profile)

    @property
    def events(self) -> Events:
        logged = self.types.events(self.records)
        if not len(self.visit):
            return logged
        latest = max(times.now(), logged.times.max(initial=0))
        return logged + Events.of(items=self.visit, times=latest + 1 + np.arange(len(self.visit)))

    @property
    def profile(self) -> Profile:
        if self.known_profile is None:
            self.known_profile = self.edition.scorer.profile(self.factor_row, self.events)
        return self.known_profile

    def ruled_out(self, options: ListOptions, keep_seen: bool) -> Rows:
        """The items that this history bars from a list."""
        barred = [self.profile.disliked]
        if not (keep_seen or options.include_seen):
            barred += [self._met(options.seen_types), self.visit] if options.seen_types else [self.profile.seen]
        if options.exclude_shown_within is not None:
            since = times.now() - round(options.exclude_shown_within * times.SECOND)
            barred.append(self._met([IMPRESSION], since))
        return np.concatenate(barred)

    def _met(self, type_names: Sequence[str], since: int = times.UNTIMED) -> Rows:
        named = set(type_names)
        is_named = np.array([name in named for name in self.types.names], np.bool_)
        chosen = is_named[self.records["type"]] & (self.records["time"] >= since)
        return np.unique(self.records["item"][chosen])


async def study(
    follower: Follower, history: History, work: Callable[[Viewer], Result], visit: Rows = NO_VISIT
) -> tuple[Viewer, Result]:
    """Do the `work` whose cost grows with a history: at once for a short one, off the event loop for a long one."""
    if history.loading:
        await history.loading
    while True:
        viewer, length = Viewer.of(history, follower.edition, follower.types, visit), len(history)
        result = await follower.long_lane.run(work, viewer) if history.is_long else work(viewer)
        if viewer.edition is follower.edition:
            break
    if not len(visit) and length == len(history) and history.profile is None:
        history.profile = viewer.known_profile
        follower.histories.charge(history)
    return viewer, result
