"""What everyone else made of an item: one that many users dislike, return, or ignore when shown, sinks for all."""

import numpy as np
from numpy.typing import NDArray

from app.ranking.data.events import Events, Floats, Kind, Rows
from app.ranking.kernels.jit import kernel
from app.ranking.kernels.rows import resized
from app.ranking.model.blend import Weights
from app.ranking.model.model import Model
from app.ranking.model.network import Network
from app.ranking.signals.pair_memory import FIRST_FREE_COLUMN, Pairs, forget_users, look_up, new_pairs, recall
from app.ranking.signals.popularity import ALL_TIME, Popularity
from app.ranking.signals.profile import Profile, Profiles
from app.ranking.signals.signal import OPEN_GATE, Arrays, Features, Prior, ScoreTerms, Signal

# Distinct users who were shown an item, who chose it after that, who disliked it and who returned it. Then those
# whose purchase a run found returned, and so left out of the item's popularity.
_SHOWN, _CLICKED, _DISLIKED, _RETURNED, _UNCOUNTED, _COLUMNS = range(6)
_POSITIVE, _NEUTRAL = int(Kind.POSITIVE), int(Kind.NEUTRAL)
_BY_KIND = {Kind.IMPRESSION: _SHOWN, Kind.DISLIKE: _DISLIKED, Kind.RETURN: _RETURNED, Kind.CANCELLED: _UNCOUNTED}
_COLUMN_OF = np.array([_BY_KIND.get(kind, _CLICKED) for kind in Kind])
# The usual click rate is taken for this until about so many impressions say otherwise.
_PRIOR_RATE, _PRIOR_IMPRESSIONS = 0.03, 20_000
# The usual rate is rounded to these steps, so that it seldom changes every item's score at once.
_RATE_STEPS_PER_DOUBLING = 4
# An item's clicks, and those expected of it, both start from this many.
_PRIOR_CLICKS = 3
# An item's odds are quartered by about one dislike for every four users who like it.
_TOLERATED_SHARE, _TOLERATED_DISLIKES, _DISLIKE_POWER = 0.25, 5, 2
# An item's odds go with this power of the share of buyers who keep it, as if so many more had kept it.
_KEPT_POWER, _PRIOR_KEPT = 1.5, 5


class Reception(Signal):
    """Its weights are fixed, like fatigue's: what is shown often is chosen often, so a log would mislead."""

    name = "reception"
    inputs = ("ignored", "disliked", "returned")
    value_units = None
    needs_blend = False

    @classmethod
    def default_weights(cls, prior: Prior) -> Weights:
        return Weights(OPEN_GATE, Network.linear_in(cls.inputs, [-1, -_DISLIKE_POWER, -_KEPT_POWER]))

    def __init__(self, popularity: Popularity) -> None:
        super().__init__(popularity)
        self._pairs: Pairs | None = None  # Until there is an impression, a dislike or a return.
        self._users = np.zeros((0, _COLUMNS), np.float32)
        self._totals = np.zeros(_COLUMNS, np.int64)
        # Every item's part, and the usual click rate that it was worked out with.
        self._scores: tuple[Floats, float] = np.zeros(0, np.float32), 0

    def use(self, model: Model | None, weights: Weights) -> None:
        super().use(model, self.default_weights(Prior()))

    def observe(self, events: Events, minutes: Rows) -> None:
        if self._pairs is None:
            if not (_COLUMN_OF[events.kinds] != _CLICKED).any():
                return
            self._pairs = new_pairs(1)
        self._keep_up_with_items()
        _count(events.users, events.items, events.kinds, self._pairs, self._users, self._totals)
        scores, rate = self._scores
        if rate == self._usual_rate() and len(scores) == len(self._users):
            scores[events.items] = self.weights.value(self._inputs(events.items))[0]
        else:
            self._scores = scores, 0

    def forget(self, users: Rows) -> None:
        if self._pairs is not None:
            forget_users(self._pairs, users)

    def to_arrays(self) -> Arrays:
        if self._pairs is None:
            return {}
        return {"pairs": self._pairs, "users": resized(self._users, self.popularity.item_count)}

    def restore(self, arrays: Arrays) -> None:
        self._pairs, users = arrays["pairs"], arrays["users"]
        self._users = np.pad(users, ((0, 0), (0, _COLUMNS - users.shape[1])))
        self._totals = self._users.sum(0, dtype=np.int64)

    def applies_to(self, profile: Profile) -> bool:
        return self._pairs is not None

    def features(self, profile: Profile, rows: Rows) -> Features:
        self._keep_up_with_items()
        inputs = self._inputs(rows)
        present = inputs.sum(axis=1) > 0
        return Features(present, inputs[present])

    def add_to(self, terms: ScoreTerms, profiles: Profiles) -> None:
        self._keep_up_with_items()
        if not self._scores[1] or len(self._scores[0]) != len(self._users):
            everything = np.arange(len(self._users), dtype=np.int32)
            self._scores = self.weights.value(self._inputs(everything))[0], self._usual_rate()
        terms.shared.append(self._scores[0])

    def _usual_rate(self) -> float:
        rate = (self._totals[_CLICKED] + _PRIOR_RATE * _PRIOR_IMPRESSIONS) / (self._totals[_SHOWN] + _PRIOR_IMPRESSIONS)
        return float(2 ** (round(_RATE_STEPS_PER_DOUBLING * np.log2(rate)) / _RATE_STEPS_PER_DOUBLING))

    def _inputs(self, rows: Rows) -> Floats:
        """The first user to ignore, dislike or return an item is not counted, so that nobody can lower it alone."""
        shown, clicked, disliked, returned, uncounted = self._users[rows].T
        shortfall = np.maximum(((shown - 1) * self._usual_rate() + _PRIOR_CLICKS) / (clicked + _PRIOR_CLICKS), 1)
        tolerated = _TOLERATED_SHARE * self.popularity.counts[rows, ALL_TIME] + _TOLERATED_DISLIKES
        kept = np.maximum(self.popularity.buyers(rows) + uncounted - returned, 0) + _PRIOR_KEPT
        against = np.maximum(disliked - 1, 0) / tolerated, np.maximum(returned - 1, 0) / kept
        return np.stack([np.log(shortfall), *np.log1p(against)], axis=1)

    def _keep_up_with_items(self) -> None:
        """A row for each of popularity's. Any rows beyond those are spare, and empty."""
        if len(self._users) != len(self.popularity.counts):
            self._users = resized(self._users, len(self.popularity.counts))


@kernel
def _count(
    users: Rows, items: Rows, kinds: NDArray[np.int8], pairs: Pairs, counts: Floats, totals: NDArray[np.int64]
) -> None:
    """Each pair keeps a bit for each column that it has been counted in."""
    for n in range(len(items)):
        if kinds[n] == _POSITIVE:
            column, (slot, known) = _CLICKED, look_up(pairs, users[n], items[n])
            if not known or not pairs[slot, FIRST_FREE_COLUMN] & 1 << _SHOWN:
                continue
        elif kinds[n] != _NEUTRAL:
            column, slot = _COLUMN_OF[kinds[n]], recall(pairs, users[n], items[n])[0]
        else:
            continue
        if not pairs[slot, FIRST_FREE_COLUMN] & 1 << column:
            pairs[slot, FIRST_FREE_COLUMN] |= 1 << column
            counts[items[n], column] += 1
            totals[column] += 1
