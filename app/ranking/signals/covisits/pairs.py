"""Item-to-item co-occurrence over the whole log: each item's nearest neighbours.

A user who repeats a pair on further days adds ever less to it: a half on the second, a third on the third. So staples
show, and yet a hundred days of one user count for no more than five users.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from app.domain.times import DAY, UNTIMED
from app.ranking.data.events import Events, Floats, Kind, Rows
from app.ranking.data.history import VISIT_GAP
from app.ranking.data.snapshot import Snapshot
from app.ranking.kernels.jit import inner_kernel, kernel
from app.ranking.kernels.tally import Keys, Slots, largest_places, number_of
from app.ranking.signals.pair_memory import scramble

Times = NDArray[np.int64]
Weights = NDArray[np.uint8]

# What is kept for a pair: how often the neighbour was chosen in the same visit, afterwards, and before.
_TOGETHER, _AFTER, _BEFORE, _COLUMNS = range(4)
# Those three summed over a history, for its latest timestamp alone, with older items fading fast, and slowly.
_SUMS = "together_latest", "next_latest", "together_recent", "next_recent", "previous_recent", "paired"
_TOGETHER_LATEST, _NEXT_LATEST, _TOGETHER_RECENT, _NEXT_RECENT, _PREVIOUS_RECENT, _PAIRED = range(len(_SUMS))
# How many items of the history lead here, and the closest tie among them: one close tie says more than many loose ones.
INPUTS = (*_SUMS, "sources", "closest")
_SOURCES, _CLOSEST = range(len(_SUMS), len(INPUTS))
_FAST_HALF_LIFE, _SLOW_HALF_LIFE = 3, 20  # In later timestamps.

NEIGHBOURS = 64
_CARRIED = 2 * NEIGHBOURS  # From one part of a spilled log to the next.
FEWEST_USERS = 2  # So that no one user makes a pair, or can be read from one.
_WINDOW = 40  # Events on either side, in a user's history.
_MOST_VISITS = 5000  # Of one item. Past this, evenly spaced ones stand for the rest.
_HALVINGS = 4  # A visit's weight halves so often between the newest positive and the oldest.
_TIME_SAMPLE = 1024
# A pair's count is divided by its first item's count to this power, and that of its second item when pruning.
_SOURCE_DAMPING, _TARGET_DAMPING, _SHRINKAGE = 0.75, 0.25, 2.0
_BASKET_DAMPING = 0.25  # A pair in a visit of n events counts as n to minus this power.
_STRONGEST = 15  # Of the event on an item of the history.
CONSTANTS = {
    "pair_half_lives": [_FAST_HALF_LIFE, _SLOW_HALF_LIFE],
    "pair_dampings": [_SOURCE_DAMPING, _BASKET_DAMPING],
    "pair_halvings": _HALVINGS,
}
# Of a pair: its users, the latest of them, and for that one the last day and the number of days on which it counted,
# first within a visit and then in order.
_USERS, _LAST_USER, _TOGETHER_DAY, _TOGETHER_DAYS, _ORDERED_DAY, _ORDERED_DAYS, _TALLIES = range(7)
_LARGEST_CODE = 255
_POSITIVE = int(Kind.POSITIVE)


class Neighbours(NamedTuple):
    """Item n owns the entries from `starts[n]` to `starts[n + 1]`. A weight is its code squared, times `scales[n]`."""

    starts: NDArray[np.int64]
    items: Rows
    codes: Weights
    scales: Floats

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        """Each part of the log is counted on top of the strongest pairs of those before it."""
        table, item_count = cls.none(), snapshot.item_count
        sizes, masses = np.zeros(item_count, np.int64), np.zeros(item_count)
        for number, part in enumerate(snapshot.parts(), 1):
            positives = _, _, items, times = _by_user(part, snapshot.user_count)
            quantiles, visits = np.sort(times[:: len(times) // _TIME_SAMPLE + 1]), _group(items, item_count)
            sizes += np.diff(visits[0])
            is_last = number == snapshot.spill.stride
            table = cls(*_neighbours(*positives, *visits, quantiles, table, sizes, masses, is_last))
        return table

    @classmethod
    def none(cls) -> Self:
        return cls(
            np.zeros(1, np.int64), np.empty(0, np.int32), np.empty((0, _COLUMNS), np.uint8), np.empty(0, np.float32)
        )


@kernel
def _group(keys: Rows, count: int) -> tuple[NDArray[np.int64], Rows]:
    """Counting sort of the keys that are not negative: where each one's run starts, and their places in order."""
    starts = np.zeros(count + 2, np.int64)
    for key in keys:
        starts[key + 2] += key >= 0
    for key in range(count):
        starts[key + 2] += starts[key + 1]
    order = np.empty(starts[-1], np.int32)
    for place, key in enumerate(keys):
        if key >= 0:
            order[starts[key + 1]] = place
            starts[key + 1] += 1
    return starts[:-1], order


def _by_user(events: Events, user_count: int) -> tuple[NDArray[np.int64], Rows, Rows, Times]:
    """The positives by user and then by time, with equal times scrambled."""
    users, items, times = events.users, events.items, events.times
    starts, order = _group(np.where(events.kinds == _POSITIVE, users, np.int32(-1)), user_count)
    _sort_runs(starts, order, users, items, times)
    return starts, users[order], items[order], times[order]


@kernel
def _sort_runs(starts: NDArray[np.int64], order: Rows, users: Rows, items: Rows, times: Times) -> None:
    for user in range(len(starts) - 1):
        run = order[starts[user] : starts[user + 1]]
        keys = np.empty(len(run), np.int64)
        for pass_ in range(2):  # A stable sort by the scramble, and then by time.
            for n, event in enumerate(run):
                keys[n] = times[event] if pass_ else np.int64(scramble(users[event], items[event]) >> np.uint64(1))
            for n, event in enumerate(run[np.argsort(keys, kind="mergesort")]):
                run[n] = event


@kernel
def _neighbours(
    user_starts: NDArray[np.int64],
    users: Rows,
    items: Rows,
    times: Times,
    item_starts: NDArray[np.int64],
    visits: Rows,
    quantiles: Times,
    so_far: Neighbours,
    sizes: NDArray[np.int64],
    masses: NDArray[np.float64],
    is_last: bool,
) -> tuple[NDArray[np.int64], Rows, Weights, Floats]:
    """Takes a part's positives by user and time, each item's `visits` among them, and the table so far.

    Until the last part, a neighbour with too few users is kept too, as the complement of its row.
    """
    old_starts, old_neighbours, old_codes, old_scales = so_far
    item_count, width = len(item_starts) - 1, NEIGHBOURS if is_last else _CARRIED
    starts, scales = np.zeros(item_count + 1, np.int64), np.zeros(item_count, np.float32)
    most = min(item_count * width, len(old_neighbours) + len(items) * 2 * _WINDOW)
    neighbours, codes = np.empty(most, np.int32), np.empty((most, _COLUMNS), np.uint8)
    # Items are numbered from 1 as they are met, so that their totals lie close together.
    numbers, met = np.zeros(item_count, np.int32), np.zeros(item_count + 1, np.int32)
    totals = np.zeros((item_count + 1, _COLUMNS), np.float32)
    supporters = np.zeros((item_count + 1, _TALLIES), np.int32)
    for item in range(item_count):
        if item < len(old_scales):
            unit = old_scales[item] * (masses[item] + _SHRINKAGE) ** _SOURCE_DAMPING
            for entry in range(old_starts[item], old_starts[item + 1]):
                found, number = max(old_neighbours[entry], ~old_neighbours[entry]), met[0] + 1
                met[0], met[number], numbers[found] = number, found, number
                supporters[number, _USERS] = FEWEST_USERS - (old_neighbours[entry] < 0)
                supporters[number, _LAST_USER] = -1
                for column in range(_COLUMNS):
                    totals[number, column] = unit * np.float32(old_codes[entry, column]) ** 2
        own = visits[item_starts[item] : item_starts[item + 1]]
        masses[item] += _count_pairs(own, user_starts, users, items, times, quantiles, numbers, met, totals, supporters)
        ranks, largest = np.zeros(met[0] + 1, np.float32), np.float32(1e-20)
        for number in range(1, len(ranks)):
            if supporters[number, _USERS] >= FEWEST_USERS or not is_last:
                damping = sizes[met[number]] ** _TARGET_DAMPING
                for column in range(_COLUMNS):
                    ranks[number] += totals[number, column] / damping
                    largest = max(largest, totals[number, column])
        kept = largest_places(ranks, width)
        for n in range(len(kept)):
            found = met[kept[n]]
            neighbours[starts[item] + n] = found if supporters[kept[n], _USERS] >= FEWEST_USERS else ~found
            for column in range(_COLUMNS):
                codes[starts[item] + n, column] = np.rint(_LARGEST_CODE * np.sqrt(totals[kept[n], column] / largest))
        starts[item + 1] = starts[item] + len(kept)
        scales[item] = largest / _LARGEST_CODE**2 / (masses[item] + _SHRINKAGE) ** _SOURCE_DAMPING
        for number in range(1, len(ranks)):
            numbers[met[number]] = supporters[number, _USERS] = 0
            for column in range(_COLUMNS):
                totals[number, column] = 0
        met[0] = 0
    return starts, neighbours[: starts[-1]].copy(), codes[: starts[-1]].copy(), scales


@kernel
def _count_pairs(
    visits: Rows,
    user_starts: NDArray[np.int64],
    users: Rows,
    items: Rows,
    times: Times,
    quantiles: Times,
    numbers: Rows,
    met: Rows,
    totals: Floats,
    supporters: Rows,
) -> float:
    """Total the items around one item's visits, each user's latest first. Gives the item's own total."""
    stride, mass, previous_user, previous_day, days = len(visits) // _MOST_VISITS + 1, 0.0, -1, 0, 0
    for n in range(len(visits) - 1, -1, -stride):
        visit = visits[n]
        user, time, day = users[visit], times[visit], times[visit] // DAY
        low, high = max(visit - _WINDOW, user_starts[user]), min(visit + _WINDOW + 1, user_starts[user + 1])
        weight = stride * np.exp2(_HALVINGS * (np.searchsorted(quantiles, time, "right") / len(quantiles) - 1))
        if user != previous_user or day != previous_day:
            days = days + 1 if user == previous_user else 1
            mass += weight / days
        previous_user, previous_day, visit_size = user, day, 0
        for other in range(low, high):
            visit_size += abs(times[other] - time) < VISIT_GAP
        in_visit = weight / visit_size**_BASKET_DAMPING
        for step in range(2, 2 * max(visit - low, high - 1 - visit) + 2):  # Nearest first, on alternate sides.
            other = visit - step // 2 if step % 2 else visit + step // 2
            if other < low or other >= high or items[other] == items[visit]:
                continue
            found = items[other]
            if not numbers[found]:
                met[0] += 1
                numbers[found], met[met[0]] = met[0], found
            number = numbers[found]
            if not supporters[number, _USERS] or supporters[number, _LAST_USER] != user:
                supporters[number, _USERS] += 1
                supporters[number, _LAST_USER] = user
                supporters[number, _TOGETHER_DAYS] = supporters[number, _ORDERED_DAYS] = 0
            if abs(times[other] - time) < VISIT_GAP:
                totals[number, _TOGETHER] += in_visit * _worth(supporters, number, _TOGETHER_DAY, day)
            if times[other] != time and min(time, times[other]) != UNTIMED:
                worth = _worth(supporters, number, _ORDERED_DAY, day)
                totals[number, _AFTER if other > visit else _BEFORE] += worth * weight / abs(other - visit)
    return mass


@inner_kernel
def _worth(supporters: Rows, number: int, column: int, day: int) -> float:
    """Count a pair for its latest user on this day, and give what that adds."""
    if supporters[number, column + 1] and supporters[number, column] == day:
        return 0.0
    supporters[number, column] = day
    supporters[number, column + 1] += 1
    return float(1 / supporters[number, column + 1])


@kernel
def add_pairs(
    starts: NDArray[np.int64],
    neighbours: Rows,
    codes: Weights,
    scales: Floats,
    recent: Rows,
    lags: Rows,
    strengths: Floats,
    slots: Slots,
    items: Keys,
    totals: Floats,
) -> None:
    """Add `INPUTS` to the last columns of `totals`, for the neighbours of `recent`."""
    first = max(totals.shape[1] - len(INPUTS), 0)
    for n, item in enumerate(recent):
        if item >= len(scales):
            continue
        scale = scales[item] * np.float32(np.sqrt(np.log2(1 + min(strengths[n], _STRONGEST))))
        latest = np.float32(lags[n] == 0)
        fast, slow = np.float32(np.exp2(-lags[n] / _FAST_HALF_LIFE)), np.float32(np.exp2(-lags[n] / _SLOW_HALF_LIFE))
        for entry in range(np.uint64(starts[item]), np.uint64(starts[item + 1])):
            number = np.uint64(number_of(slots, items, neighbours[entry]))
            together = scale * np.float32(codes[entry, _TOGETHER]) ** 2
            after = scale * np.float32(codes[entry, _AFTER]) ** 2
            before = scale * np.float32(codes[entry, _BEFORE]) ** 2
            totals[number, first + _TOGETHER_LATEST] += latest * together
            totals[number, first + _NEXT_LATEST] += latest * after
            totals[number, first + _TOGETHER_RECENT] += fast * together
            totals[number, first + _NEXT_RECENT] += fast * after
            totals[number, first + _PREVIOUS_RECENT] += fast * before
            totals[number, first + _PAIRED] += slow * (together + after + before)
            totals[number, first + _SOURCES] += slow
            totals[number, first + _CLOSEST] = max(totals[number, first + _CLOSEST], slow * together)
