"""One user, as the signals see them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from app.domain.times import UNTIMED
from app.ranking.data.events import Events, Floats, Rows
from app.ranking.data.history import VISIT_GAP, HistorySummary, log_wait
from app.ranking.data.tokens import Hashes
from app.ranking.kernels.jit import kernel
from app.ranking.signals.popularity import AGE, ALL_TIME, MOMENTUM, Popularity

USER_INPUTS = (
    # Logs of: the number of items, the time since the last event, the distinct times, the latest visit's events.
    "history_size",
    "wait",
    "timestamps",
    "visit_size",
    # Exactly one of these is 1: no history, a history, or a visit that is under way.
    "is_stranger",
    "is_returning",
    "is_active",
    "is_anonymous",  # The history came with the request alone.
    # Means over the recent items of their log popularity, log age and momentum: does this user follow hits, or news?
    "mainstream",
    "vintage",
    "momentum",
    "last_strength",
)
NO_TOKENS = np.empty(0, np.uint32)
# A recent item's weight in those means halves over this many later timestamps.
USER_HALF_LIFE = 4


@dataclass(slots=True)
class Profile:
    """All that ranking needs of one user. It holds until their history, their attributes or the model change."""

    user: int | None
    history: Events
    tokens: Hashes = field(default_factory=lambda: NO_TOKENS)
    has_factors: bool = True  # Whether what training learned for this user may be used.
    is_anonymous: bool = False
    summary: HistorySummary = field(init=False)
    personal: bool = False
    encoded: dict[str, Any] = field(default_factory=dict)  # By signal: see `Signal.encode`.
    alike: tuple[int, Rows, Floats] | None = None
    """The items whose descriptions are most like the history's, and by how much, as of a version of the catalogue."""
    # The `USER_INPUTS` as of a version of the popularity counts, which several signals ask for in one request.
    _inputs: tuple[int, Floats] | None = None

    def __post_init__(self) -> None:
        self.summary = HistorySummary.of(self.history)

    @property
    def nbytes(self) -> int:
        """An estimate, with the arrays' own headers. The history is the caller's."""
        alike = self.alike[1].nbytes + self.alike[2].nbytes if self.alike else 0
        return 3000 + 20 * len(self.summary.seen) + self.summary.disliked.nbytes + alike

    def inputs(self, popularity: Popularity) -> Floats:
        """One row of `USER_INPUTS`."""
        if self._inputs is None or self._inputs[0] != popularity.version:
            seen, *_, recent, lags, strengths, last_time, timestamps, visit_size = self.summary
            wait = -UNTIMED if last_time == UNTIMED else popularity.latest - last_time
            sizes, flags = (len(seen), timestamps, visit_size), (self.personal and len(seen) > 0, self.is_anonymous)
            self._inputs = popularity.version, _inputs(*sizes, wait, *flags, popularity.inputs(recent), lags, strengths)
        return self._inputs[1]


class Profiles(NamedTuple):
    """Users who are ranked for together, and a row of `USER_INPUTS` for each."""

    each: Sequence[Profile]
    inputs: Floats

    @classmethod
    def of(cls, each: Sequence[Profile], popularity: Popularity) -> Self:
        return cls(each, np.concatenate([profile.inputs(popularity) for profile in each]))


@kernel
def _inputs(
    seen: int,
    timestamps: int,
    visit_size: int,
    wait: int,
    is_known: bool,
    is_anonymous: bool,
    recent_inputs: Floats,
    lags: Rows,
    strengths: Floats,
) -> Floats:
    total, mainstream, vintage, momentum, is_active = 1e-9, 0.0, 0.0, 0.0, is_known and wait < VISIT_GAP
    for n, lag in enumerate(lags):
        weight = np.exp2(-lag / USER_HALF_LIFE)
        total += weight
        mainstream += weight * recent_inputs[n, ALL_TIME]
        vintage += weight * recent_inputs[n, AGE]
        momentum += weight * recent_inputs[n, MOMENTUM + 1]
    values = (
        np.log1p(seen),
        log_wait(wait),
        np.log1p(timestamps),
        np.log1p(visit_size),
        1.0 * (not is_known),
        1.0 * (is_known and not is_active),
        1.0 * is_active,
        1.0 * (is_known and is_anonymous),
        mainstream / total,
        vintage / total,
        momentum / total,
        np.log1p(np.float64(strengths[0])) if len(lags) else 0.0,
    )
    inputs = np.empty((1, len(USER_INPUTS)), np.float32)
    for column, value in enumerate(values):
        inputs[0, column] = value
    return inputs
