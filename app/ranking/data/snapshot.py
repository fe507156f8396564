"""All that one run learns from."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from app.domain.times import UNTIMED
from app.ranking.data.events import Events, ItemFeatures, Kind, Mask
from app.ranking.data.products import NO_FAMILIES, Products
from app.ranking.data.spill import Spill
from app.ranking.data.tokens import Tokens


@dataclass(frozen=True)
class Snapshot:
    """The log at one moment, or some users' part of it. User rows are below `user_count`, and likewise for items."""

    events: Events
    """Each on the row of its product. With a `spill`, those of a sample of the users."""
    user_count: int
    item_count: int
    features: ItemFeatures
    fresh: int = 0
    """How many of `events`, at the end, arrived after the previous model's snapshot."""
    user_tokens: Tokens = field(default_factory=Tokens.of)
    left_out: int = 0
    """How many events of the log are not among `events`."""
    popularity: NDArray[np.intp] | None = None
    """For a top-up: how many users like each item in the whole log."""
    spill: Spill = field(default_factory=Spill)
    products: Products = NO_FAMILIES
    choices: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    """The positives of each item itself: for a top-up, the fresh ones."""

    @property
    def size(self) -> int:
        return len(self.events) + self.left_out

    def parts(self) -> Iterator[Events]:
        """All of a user's events are in one."""
        yield self.events
        yield from self.spill.between()

    def between(self, start: int, end: int) -> Events:
        times = self.events.times
        return Events.joined([self.events[(times >= start) & (times < end)], *self.spill.between(start, end)])

    def chronological(self, size: int) -> Iterator[Events]:
        """Stretches of about `size` events, the oldest first."""
        order, step, start = np.argsort(self.events.times, kind="stable"), size // self.spill.stride + 1, UNTIMED
        for first in range(0, len(order), step):
            held = self.events[order[first : first + step]]
            if (end := int(held.times[-1])) > held.times[0]:
                yield Events.joined([held, *self.spill.between(start, end)])
            else:  # One instant may hold most of the log.
                yield held
                yield from self.spill.between(start, end := end + 1)
            start = end
        yield from self.spill.between(start)

    def without(self, hidden: Mask) -> Self:
        """Hide events by marking them neutral. That copies one byte of each, where removing them would copy all 21."""
        kinds = np.where(hidden, np.int8(Kind.NEUTRAL), self.events.kinds)
        return replace(self, events=replace(self.events, kinds=kinds))

    def before(self, time: int) -> Self:
        return replace(self.without(self.events.times >= time), spill=replace(self.spill, until=time))
