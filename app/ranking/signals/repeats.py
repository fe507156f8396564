"""Repeat consumption: how often and how lately this user chose an item that they have already seen."""

from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from app.ranking.data.events import Floats, Kind, Rows
from app.ranking.data.history import log_wait
from app.ranking.kernels.jit import kernel
from app.ranking.model.blend import Weights
from app.ranking.model.network import Network
from app.ranking.signals.profile import Profile, Profiles
from app.ranking.signals.signal import (
    OPEN_GATE,
    Prior,
    Reason,
    ScoreTerms,
    Sparse,
    SparseSignal,
    SparseTerm,
    joined,
    lookup,
)

# All are logs. The strengths tell an item that is waiting in a cart from one that was bought.
INPUTS = "events", "recent_events", "lag", "time_since", "timestamps", "items", "strength", "latest_strength"
_EVENTS, _RECENT_EVENTS, _LAG, _TIME_SINCE, _TIMESTAMPS, _ITEMS, _STRENGTH, _LATEST_STRENGTH = range(len(INPUTS))
_HALF_LIFE = 4  # Of `recent_events`, in lags.
# By default an item's odds grow as this power of its events, enough to outweigh the co-visits of unseen items.
_DEFAULT_POWER = 2
_POSITIVE = int(Kind.POSITIVE)


class Repeats(SparseSignal):
    """Its part is never negative: whether seen items are listed at all is the caller's choice."""

    name = "repeat"
    inputs = INPUTS
    constants: ClassVar = {"half_life": _HALF_LIFE}
    scores_seen_items = True
    reason = Reason("again", "Chosen before")

    @classmethod
    def default_weights(cls, prior: Prior) -> Weights:
        return Weights(OPEN_GATE, Network.linear_in(INPUTS, _DEFAULT_POWER * np.eye(len(INPUTS))[_EVENTS]))

    def candidates(self, profile: Profile) -> tuple[Rows, Floats]:
        history, seen = profile.history, profile.summary.seen
        return seen, _inputs(
            seen, history.items, history.times, history.strengths, history.kinds, history.times.argsort()
        )

    def encode(self, profile: Profile) -> Sparse:
        """The part itself, since it depends on the history alone."""
        seen, inputs = self.candidates(profile)
        lifts = self.weights.value(inputs)[0]
        return seen[lifted := lifts > 0], lifts[lifted]

    def applies_to(self, profile: Profile) -> bool:
        return len(profile.summary.seen) > 0

    def add_to(self, terms: ScoreTerms, profiles: Profiles) -> None:
        terms.sparse.append(SparseTerm(*joined([profile.encoded[self.name] for profile in profiles.each])))

    def part(self, profile: Profile, rows: Rows) -> Floats:
        part, (lifted, lifts) = np.zeros(len(rows), np.float32), profile.encoded[self.name]
        present, places = lookup(lifted, rows)
        part[present] = lifts[places]
        return part


@kernel
def _inputs(
    seen: Rows,
    items: Rows,
    times: NDArray[np.int64],
    strengths: Floats,
    kinds: NDArray[np.int8],
    by_time: NDArray[np.intp],
) -> Floats:
    inputs = np.zeros((len(seen), len(INPUTS)), np.float32)
    lag, last_time, moment = -1, 0, 0
    for event in by_time[::-1]:
        if kinds[event] == _POSITIVE:
            if lag < 0:
                last_time = times[event]
            if lag < 0 or times[event] != moment:
                lag, moment = lag + 1, times[event]
            row = inputs[np.searchsorted(seen, items[event])]
            if not row[_EVENTS]:
                row[_LAG], row[_TIME_SINCE] = np.log1p(lag), log_wait(last_time - moment)
                row[_LATEST_STRENGTH] = np.log1p(strengths[event])
            row[_STRENGTH] = max(row[_STRENGTH], np.log1p(strengths[event]))
            row[_EVENTS] += 1
            row[_RECENT_EVENTS] += np.exp2(-lag / _HALF_LIFE)
    for row in inputs:
        row[_EVENTS], row[_RECENT_EVENTS] = np.log(row[_EVENTS]), np.log1p(row[_RECENT_EVENTS])
        row[_TIMESTAMPS], row[_ITEMS] = np.log1p(lag), np.log(len(seen))
    return inputs
