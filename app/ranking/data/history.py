"""What a history says without any model: what was seen, what was disliked, and what came last."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from app.domain.times import DAY, SECOND, UNTIMED
from app.ranking.data.events import Events, Floats, Kind, Rows
from app.ranking.kernels.jit import kernel

# Co-visits lead on from so many of the latest items, and descriptions are compared with so many.
RECENT_ITEMS, LIKED_ITEMS = 20, 200
MINUTE = 60 * SECOND
# Events closer together than this belong to one visit: web analytics' usual end of a session.
VISIT_GAP = 30 * MINUTE
_LONGEST_WAIT = 365 * DAY
_POSITIVE, _DISLIKE, _CANCELLED = int(Kind.POSITIVE), int(Kind.DISLIKE), int(Kind.CANCELLED)


class HistorySummary(NamedTuple):
    """A lag counts the distinct later times at which the user chose something."""

    seen: Rows  # Sorted, like the next two.
    disliked: Rows
    returned: Rows
    liked: Rows  # The latest items that are liked, newest first.
    liked_lags: Rows
    recent: Rows  # The first of those.
    lags: Rows
    strengths: Floats  # Of the strongest event on each of those.
    last_time: int
    timestamps: int  # At how many distinct times something was chosen.
    visit_size: int  # The positives of the latest visit.

    @classmethod
    def of(cls, history: Events) -> Self:
        by_item, by_time = history.items.argsort(), history.times.argsort()
        return cls(*_summarise(history.items, history.times, history.strengths, history.kinds, by_item, by_time))


@kernel
def log_wait(microseconds: int) -> float:
    """The log of a wait in minutes. All very long waits are alike."""
    return float(np.log1p(min(max(microseconds, 0), _LONGEST_WAIT) / MINUTE))


@kernel
def _summarise(
    items: Rows,
    times: NDArray[np.int64],
    strengths: Floats,
    kinds: NDArray[np.int8],
    by_item: NDArray[np.intp],
    by_time: NDArray[np.intp],
) -> tuple[Rows, Rows, Rows, Rows, Rows, Rows, Rows, Floats, int, int, int]:
    seen, places = _distinct(items, kinds, by_item, _POSITIVE)
    disliked, returned = _distinct(items, kinds, by_item, _DISLIKE)[0], _distinct(items, kinds, by_item, _CANCELLED)[0]
    lags, strongest = np.full(len(seen), -1, np.int32), np.zeros(len(seen), np.float32)
    lag, last_time, moment, visit_size, in_visit = -1, UNTIMED, UNTIMED, 0, True
    for event in by_time[::-1]:
        if kinds[event] == _POSITIVE:
            if lag < 0 or times[event] != moment:
                in_visit &= lag < 0 or moment - times[event] < VISIT_GAP
                lag, moment, last_time = lag + 1, times[event], max(last_time, times[event])
            place = places[event]
            if lags[place] < 0:
                lags[place] = lag
            strongest[place] = max(strongest[place], strengths[event])
            visit_size += in_visit
    latest = _latest(seen, lags, disliked)
    recent = latest[:RECENT_ITEMS]
    return (
        seen,
        disliked,
        returned,
        seen[latest],
        lags[latest],
        seen[recent],
        lags[recent],
        strongest[recent],
        last_time,
        lag + 1,
        visit_size,
    )


@kernel
def _distinct(items: Rows, kinds: NDArray[np.int8], by_item: NDArray[np.intp], kind: int) -> tuple[Rows, Rows]:
    """The items with an event of this kind, and the place among them of each such event's item."""
    found, places, count = np.empty_like(items), np.empty_like(items), 0
    for event in by_item:
        if kinds[event] == kind:
            if not count or found[count - 1] != items[event]:
                found[count] = items[event]
                count += 1
            places[event] = count - 1
    return found[:count].copy(), places


@kernel
def _latest(seen: Rows, lags: Rows, disliked: Rows) -> NDArray[np.intp]:
    """The places of the liked items with the smallest lags, by insertion into a short sorted list."""
    places, count, next_disliked = np.empty(LIKED_ITEMS + 1, np.intp), 0, 0
    for place in range(len(seen)):
        while next_disliked < len(disliked) and disliked[next_disliked] < seen[place]:
            next_disliked += 1
        if next_disliked == len(disliked) or disliked[next_disliked] != seen[place]:
            at = count
            while at and lags[places[at - 1]] > lags[place]:
                places[at], at = places[at - 1], at - 1
            places[at], count = place, min(count + 1, LIKED_ITEMS)
    return places[:count]
