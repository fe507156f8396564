"""Market basket analysis: what sells best, and what is bought with what."""

from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import rel_entr

from app.domain.times import DAY, UNTIMED
from app.ranking.data.events import NO_ROWS, Events, Floats, Mask, Rows
from app.ranking.data.history import VISIT_GAP
from app.ranking.kernels.jit import inner_kernel, kernel
from app.ranking.kernels.rows import distinct

_LARGE = 50_000  # Lines.
_FEWEST_USERS = 2  # So that no one user makes a pair.
# These bound the work for one item: its latest baskets, and the lines on either side of it in each.
_MOST_BASKETS, _REACH = 1000, 200
_SHARE_WITH_PAIRS = 0.1
# An item in this share of other baskets is common. It may be on the page of one item in so many by luck.
_COMMON, _PAGES_PER_FLUKE, _LEAST_LIFT = 0.1, 100, 1.5
_OVER_CONTROLS = 1.25  # The least lift over the same users' other baskets, which is a stricter measure than chance.
_HALF_LIFE = 60 * DAY
_OVER_THE_SEASON = 2  # The least lift over an item's share of the other baskets, when all fade alike with age.
_NO_TIES = np.empty(0, np.float32)


class Lines(NamedTuple):
    """Events, sorted by user, time and item."""

    users: Rows
    items: Rows
    times: NDArray[np.int64]

    @classmethod
    def of(cls, events: Events) -> Self:
        return cls(events.users, events.items, events.times).take(
            np.lexsort((events.items, events.times, events.users))
        )

    @property
    def size(self) -> int:
        return len(self.items)

    def take(self, index: NDArray[Any]) -> Self:
        return type(self)(self.users[index], self.items[index], self.times[index])

    def without(self, users: Rows) -> Self:
        is_theirs = np.isin(self.users, users, kind="table")
        return self.take(~is_theirs) if is_theirs.any() else self

    def merged(self, other: Self) -> Self:
        return type(self)(*_merge(*self, *other)) if self.size and other.size else self if self.size else other

    def newest(self, count: int) -> Self:
        """Of those at the earliest time that is kept, the last ones stay."""
        if self.size <= count:
            return self
        earliest = np.partition(self.times, -count)[-count]
        is_kept = self.times > earliest
        is_kept[np.flatnonzero(self.times == earliest)[np.count_nonzero(is_kept) - count :]] = True
        return self.take(is_kept)


NO_LINES = Lines.of(Events.of())


class Baskets:
    """A basket is a user's run of lines with no gap of half an hour. They never change."""

    def __init__(self, lines: Lines) -> None:
        self._lines, self.size = lines, lines.size
        self._item_count = int(lines.items.max(initial=-1)) + 1
        self._baskets, self._frequencies = _number(*lines, self._item_count)
        self._count = int(self._baskets[-1]) + 1 if lines.size else 0
        self._buyers: tuple[int, Rows] | None = None

    @property
    def is_large(self) -> bool:
        """Whether a question takes longer than handing it to a thread does."""
        return self.size > _LARGE

    @cached_property
    def has_pairs(self) -> bool:
        """Whether a fair share of the baskets hold more than one item."""
        is_another = (np.diff(self._baskets) == 0) & (np.diff(self._lines.items) != 0)
        return len(distinct(self._baskets[1:][is_another])) >= max(_FEWEST_USERS, _SHARE_WITH_PAIRS * self._count)

    def buyers(self, since: int) -> Rows:
        """For each item, its distinct users from that time on."""
        known, lines = self._buyers, self._lines
        if known is None or known[0] != since:
            known = self._buyers = since, _buyers(lines.users, lines.items, lines.times, since, self._item_count)
        return known[1]

    def complements(self, row: int) -> tuple[Rows, Floats]:
        """The items that share this one's baskets for no other cause that we can see, and the strength of each tie.

        Each user adds to a tie once, by their latest such basket, which counts for less the larger and older it is.
        The same users' neighbouring baskets are the controls, as in a case-crossover study. What is about as common
        there goes with the customer, like postage, and not with this item.
        """
        lines = self._lines
        own = np.flatnonzero(lines.items == row)
        if len(own) < _FEWEST_USERS:
            return NO_ROWS, _NO_TIES
        own = own[np.append(True, np.diff(self._baskets[own]) > 0)]
        own = np.sort(own[lines.times[own].argsort(kind="stable")[-_MOST_BASKETS:]])
        moments = lines.times[own]
        weights = np.exp2((moments - moments.max(initial=UNTIMED)) / _HALF_LIFE)
        rows, baskets, lifts, ties = _companions(
            own, weights, self._baskets, lines.users, lines.items, self._item_count
        )
        if len(rows) < 2:  # The item itself is one.
            return NO_ROWS, _NO_TIES
        is_kept = (rows != row) & (lifts >= _OVER_CONTROLS)
        is_kept &= self._beats_chance(rows, baskets, len(own)) & self._beats_the_season(rows, baskets, ties)
        return rows[is_kept], ties[is_kept]

    def _beats_chance(self, rows: Rows, baskets: Rows, draws: int) -> Mask:
        """Chance is a binomial draw at an item's overall frequency.

        The more items are tested, the more standard deviations one must stand above that. What is in every order has
        many chances to get in by luck, so it must also be far from its usual share.
        """
        frequencies = self._frequencies[rows]
        chances, shares = frequencies / self._count, baskets / draws
        expected = draws * chances
        deviations = np.sqrt(np.log(len(rows) - 1) * expected * (1 - chances))
        # By Chernoff's bound, the chance of such a share is at most exp(-surprise).
        surprise = draws * (rel_entr(shares, chances) + rel_entr(1 - shares, 1 - chances))
        pages = min(np.count_nonzero(self._frequencies), _PAGES_PER_FLUKE)
        is_unusual = (np.exp(-surprise) * pages <= 1) & (shares >= _LEAST_LIFT * chances)
        is_rare_elsewhere = frequencies - baskets <= _COMMON * (self._count - draws)
        beats: Mask = (baskets >= expected + deviations) & (is_unusual | is_rare_elsewhere)
        return beats

    def _beats_the_season(self, rows: Rows, baskets: Rows, ties: Floats) -> Mask:
        """The hit of the month is no complement of everything, so a tie must top its item's recent share elsewhere."""
        elsewhere = 1 - baskets / self._frequencies[rows]
        beats: Mask = ties >= _OVER_THE_SEASON * ties.sum() * self._season[rows] * elsewhere
        return beats

    @cached_property
    def _season(self) -> Floats:
        return _recent_shares(self._baskets, self._lines.items, self._lines.times, self._item_count)


@kernel
def _merge(
    users: Rows,
    items: Rows,
    times: NDArray[np.int64],
    more_users: Rows,
    more_items: Rows,
    more_times: NDArray[np.int64],
) -> tuple[Rows, Rows, NDArray[np.int64]]:
    size, a, b = len(items) + len(more_items), 0, 0
    all_users, all_items, all_times = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.int64)
    for n in range(size):
        if b == len(more_items) or (
            a < len(items) and (users[a], times[a], items[a]) <= (more_users[b], more_times[b], more_items[b])
        ):
            all_users[n], all_items[n], all_times[n], a = users[a], items[a], times[a], a + 1
        else:
            all_users[n], all_items[n], all_times[n], b = more_users[b], more_items[b], more_times[b], b + 1
    return all_users, all_items, all_times


@kernel
def _number(users: Rows, items: Rows, times: NDArray[np.int64], item_count: int) -> tuple[Rows, Rows]:
    """Each line's basket, and how many baskets hold each item."""
    baskets, basket = np.empty(len(items), np.int32), -1
    frequencies, last_basket = np.zeros(item_count, np.int32), np.full(item_count, -1, np.int32)
    for n, item in enumerate(items):
        basket += not n or users[n] != users[n - 1] or times[n] - times[n - 1] >= VISIT_GAP
        frequencies[item] += last_basket[item] != basket
        baskets[n] = last_basket[item] = basket
    return baskets, frequencies


@kernel
def _buyers(users: Rows, items: Rows, times: NDArray[np.int64], since: int, item_count: int) -> Rows:
    buyers, last_user = np.zeros(item_count, np.int32), np.full(item_count, -1, np.int32)
    for n, item in enumerate(items):
        if times[n] >= since and last_user[item] != users[n]:
            buyers[item] += 1
            last_user[item] = users[n]
    return buyers


@kernel
def _recent_shares(baskets: Rows, items: Rows, times: NDArray[np.int64], item_count: int) -> Floats:
    """Each item's share of all baskets, each of which counts for less the older it is."""
    shares, latest, total, start = np.zeros(item_count, np.float32), times.max(), 0.0, 0
    for stop in range(1, len(items) + 1):
        if stop == len(items) or baskets[stop] != baskets[start]:
            weight = np.exp2((times[stop - 1] - latest) / _HALF_LIFE)
            for item in items[start:stop]:
                shares[item] += weight / (stop - start)
            total, start = total + weight, stop
    for item in range(item_count):
        shares[item] /= total
    return shares


@inner_kernel
def _span(baskets: Rows, line: int) -> tuple[int, int]:
    """The start and stop of a line's basket, within `_REACH` of it."""
    start, stop = line, line + 1
    while start > max(line - _REACH, 0) and baskets[start - 1] == baskets[line]:
        start -= 1
    while stop < min(line + 1 + _REACH, len(baskets)) and baskets[stop] == baskets[line]:
        stop += 1
    return start, stop


@inner_kernel
def _control(baskets: Rows, users: Rows, items: Rows, line: int, start: int, stop: int) -> tuple[int, int]:
    """The span of the user's basket before this one, or else after it, that lacks the line's item. It may be empty."""
    for other in start - 1, stop:
        if 0 <= other < len(users) and users[other] == users[line] and baskets[other] != baskets[line]:
            first, last = _span(baskets, other)
            holds_it = False
            for n in range(first, last):
                holds_it |= items[n] == items[line]
            if not holds_it:
                return first, last
    return 0, 0


@kernel
def _companions(
    own: NDArray[np.intp], weights: NDArray[np.float64], baskets: Rows, users: Rows, items: Rows, item_count: int
) -> tuple[Rows, Rows, Floats, Floats]:
    """The items that enough users have in these lines' baskets. For each: in how many, its lift, and its tie."""
    in_baskets, of_users, in_controls, last_user, last_control = np.zeros((5, item_count), np.int32)
    ties, last_line = np.zeros(item_count, np.float32), np.full(item_count, -1, np.int32)
    found, count, case_lines, control_lines = np.empty(item_count, np.int32), 0, 1, 1
    for n in range(len(own) - 1, -1, -1):
        line, user = own[n], users[own[n]] + 1
        start, stop = _span(baskets, line)
        for item in items[start:stop]:
            if last_line[item] != line:
                if last_user[item] != user:
                    of_users[item] += 1
                    ties[item] += weights[n] / (stop - start)
                    if of_users[item] == _FEWEST_USERS:
                        found[count], count = item, count + 1
                in_baskets[item] += 1
                last_line[item], last_user[item] = line, user
        first, last = _control(baskets, users, items, line, start, stop)
        for item in items[first:last]:
            in_controls[item] += last_control[item] != user
            last_control[item] = user
        case_lines, control_lines = case_lines + (last > first) * (stop - start - 1), control_lines + last - first
    lifts, kept_baskets, kept_ties = np.empty(count, np.float32), np.empty(count, np.int32), np.empty(count, np.float32)
    for n, item in enumerate(found[:count]):
        # Larger baskets hold more by chance. One user's controls are left out, so nobody can keep an item off a page.
        expected = max(in_controls[item] - 1, 0) * max(case_lines / control_lines, 1)
        lifts[n] = of_users[item] / expected if expected else np.inf
        kept_baskets[n], kept_ties[n] = in_baskets[item], ties[item]
    return found[:count].copy(), kept_baskets, lifts, kept_ties
