"""Every item's trend score, kept current without recomputing them all."""

import numpy as np
from numpy.typing import NDArray

from app.ranking.blend.weights import AGE, IDLE, SIGNALS, STATES, Blend
from app.ranking.events import Floats, Rows
from app.ranking.jit import kernel
from app.ranking.trend import ALL_TIME, FIRST, HALF_LIVES, LAST, Trend


class ItemBias:
    """A score is recomputed when its item is chosen, and when its idle time has grown by a sixteenth.

    So it depends on the trend alone, never on when it was last asked for.
    """

    def __init__(self, blend: Blend, trend: Trend) -> None:
        self._trend = trend
        self._network = blend.linear, blend.hidden, blend.offsets, blend.output
        self._scores = np.zeros((len(STATES), 0), np.float32)
        self._expiry = np.zeros(0, np.int64)
        self._minute = -1

    def touch(self, rows: Rows) -> None:
        self._fit_trend()
        self._update(rows)

    def scores(self, state: int) -> Floats:
        self._fit_trend()
        if self._minute != self._trend.minute:
            self._minute = self._trend.minute
            self._update(np.flatnonzero(self._expiry <= self._minute).astype(np.int32))
        scores: Floats = self._scores[state]
        return scores

    def _fit_trend(self) -> None:
        if extra := len(self._trend.counts) - len(self._expiry):
            self._scores = np.pad(self._scores, ((0, 0), (0, extra)))
            self._expiry = np.pad(self._expiry, (0, extra))
            self._minute = -1

    def _update(self, rows: Rows) -> None:
        trend = self._trend
        _score(rows, trend.counts, trend.minutes, trend.minute, *self._network, self._scores, self._expiry)


@kernel
def _read(counts: Floats, minutes: NDArray[np.int32], now: int, signals: Floats) -> int:
    """Fill in one item's signals, and return the minute at which they next change."""
    idle, step = now - minutes[LAST], 1
    while idle >= 32 * step:
        step *= 2
    idle -= idle % step
    for column, half_life in enumerate(HALF_LIVES):
        signals[column] = np.log1p(counts[column] * np.exp2(-idle / half_life))
    signals[ALL_TIME] = np.log1p(counts[ALL_TIME])
    signals[AGE] = np.log1p(minutes[LAST] - minutes[FIRST] + idle)
    signals[IDLE] = np.log1p(idle)
    return int(minutes[LAST] + idle + step)


@kernel
def _score(
    rows: Rows,
    counts: Floats,
    minutes: NDArray[np.int32],
    now: int,
    linear: Floats,
    hidden: Floats,
    offsets: Floats,
    output: Floats,
    scores: Floats,
    expiry: NDArray[np.int64],
) -> None:
    signals, units = np.empty(SIGNALS, np.float32), np.empty(len(offsets), np.float32)
    for row in rows:
        expiry[row] = _read(counts[row], minutes[row], now, signals)
        for unit in range(len(units)):
            units[unit] = max(_dot(hidden[unit], signals) + offsets[unit], 0)
        for state in range(len(scores)):
            scores[state, row] = _dot(linear[state], signals) + _dot(output[state], units)


@kernel
def _dot(left: Floats, right: Floats) -> np.float32:
    total = np.float32(0)
    for n in range(len(left)):
        total += left[n] * right[n]
    return total
