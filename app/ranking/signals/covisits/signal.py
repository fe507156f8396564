"""One part from two sources: pairs that the last run counted over the whole log, and the latest events, live."""

from typing import ClassVar

import numpy as np

from app.ranking.data.events import Events, Floats, Rows
from app.ranking.data.history import RECENT_ITEMS, HistorySummary
from app.ranking.data.snapshot import Snapshot
from app.ranking.kernels.jit import kernel
from app.ranking.kernels.tally import Keys, Slots, find, largest_places, new_tally
from app.ranking.signals.covisits import pairs, recent, regulars
from app.ranking.signals.covisits.pairs import Neighbours
from app.ranking.signals.covisits.ring import Ring
from app.ranking.signals.item_to_item import CONTEXT_INPUTS, ItemToItem
from app.ranking.signals.popularity import Popularity
from app.ranking.signals.profile import Profile
from app.ranking.signals.signal import Arrays, Reason, lookup

_EVIDENCE = (*recent.INPUTS, regulars.INPUT, *pairs.INPUTS)
_REGULARS, _SOURCES = _EVIDENCE.index(regulars.INPUT), _EVIDENCE.index("sources")
# An input is log(1 + its total times this), which bends at about one weak co-visit.
_SCALES = np.array([4, 4, 4, 4, 1, 4, 30, 30, 30, 30, 30, 30, 1, 5], np.float32)
# How much of each total decides which items are kept.
_WORTH = np.array([1, 1, 1, 1, 0, 1, 2, 4, 2, 4, 2, 1, 0, 0], np.float32)
_KEPT = 128
_NO_USER = -2


class Covisits(ItemToItem):
    name = "covisits"
    inputs = (*_EVIDENCE, *CONTEXT_INPUTS)
    constants: ClassVar = (
        recent.CONSTANTS
        | pairs.CONSTANTS
        | {f"{name}_scale": int(by) for name, by in zip(_EVIDENCE, _SCALES, strict=True)}
    )
    monotone: ClassVar = dict.fromkeys(_EVIDENCE, 1)
    default_evidence: ClassVar = {"after": 0.4, "after_latest": 0.4, "before": 0.4, "peers": 1.0, "paired": 0.2}
    reason = Reason("together", "Others chose it with what was chosen before")

    def __init__(self, popularity: Popularity) -> None:
        super().__init__(popularity)
        self._ring, self._neighbours = Ring.of(), Neighbours.none()

    def count(self, snapshot: Snapshot) -> None:
        self._neighbours = Neighbours.of(snapshot)

    def observe(self, events: Events, minutes: Rows) -> None:
        self._ring.extend(events.users, events.items, events.times, minutes)

    def forget(self, users: Rows) -> None:
        self._ring.forget(users)

    def to_arrays(self) -> Arrays:
        starts, items, codes, scales = self._neighbours
        table: Arrays = {"pair_starts": starts, "pair_items": items, "pair_codes": codes, "pair_scales": scales}
        return self._ring.to_arrays() | table

    def restore(self, arrays: Arrays) -> None:
        self._ring = Ring.of(arrays)
        if "pair_starts" in arrays:
            self._neighbours = Neighbours(*(arrays[f"pair_{name}"] for name in ("starts", "items", "codes", "scales")))

    def evidence(self, profile: Profile) -> tuple[Rows, Floats]:
        return self.around(profile.user, profile.summary, profile.is_anonymous)

    def sources(self, profile: Profile, rows: Rows) -> Floats:
        """The evidence that each recent item gives when it stands alone."""
        history = profile.summary
        sources = np.zeros((len(rows), len(history.recent)), np.float32)
        for n in range(len(history.recent)):
            one = slice(n, n + 1)
            alone = history._replace(
                recent=history.recent[one], lags=history.lags[one], strengths=history.strengths[one]
            )
            found, evidence = self.around(profile.user, alone, profile.is_anonymous)
            present, places = lookup(found, rows)
            sources[present, n] = evidence[places].sum(1)
        return sources

    def around(self, user: int | None, history: HistorySummary, is_cart: bool = False) -> tuple[Rows, Floats]:
        has_steps, asked = self._ring.end[0] > 0, (self._ring, _NO_USER if user is None else user, history.recent)
        slots, items, totals = _new_totals(len(history.recent), has_steps)
        if has_steps:
            recent.add_recent(*asked, history.lags, self.popularity.minute, slots, items, totals)
        pairs.add_pairs(*self._neighbours, history.recent, history.lags, history.strengths, slots, items, totals)
        if has_steps and is_cart:
            regulars.add_regulars(*asked, slots, items, totals[:, _REGULARS])
        return _strongest_unseen(slots, items, totals, history.seen)


@kernel
def _new_totals(sources: int, has_steps: bool) -> tuple[Slots, Keys, Floats]:
    slots, items = new_tally()
    most = min(sources, RECENT_ITEMS) * pairs.NEIGHBOURS + has_steps * recent.MOST_ITEMS
    return slots, items, np.zeros((most + 1, len(_EVIDENCE)), np.float32)


@kernel
def _strongest_unseen(slots: Slots, items: Keys, totals: Floats, seen: Rows) -> tuple[Rows, Floats]:
    worth = np.zeros(items[0] + 1, np.float32)
    for number in range(1, len(worth)):
        # Regulars only reorder what several users tie to the cart, so that nobody's purchases can be read from a list.
        totals[number, _REGULARS] *= totals[number, recent.PEERS] >= pairs.FEWEST_USERS or totals[number, _SOURCES] > 0
        total = np.float32(0)
        for column in range(len(_EVIDENCE)):
            total += _WORTH[column] * totals[number, column]
        worth[number] = total
    if len(seen) < len(worth):
        for item in seen:
            worth[find(slots, items, item)] = 0
    else:  # The work on a long history is bounded too.
        for number in range(1, len(worth)):
            worth[number] *= seen[np.searchsorted(seen[:-1], items[number])] != items[number]
    kept = largest_places(worth, _KEPT)
    rows, evidence = np.empty(len(kept), np.int32), np.zeros((len(kept), len(_EVIDENCE)), np.float32)
    for n, number in enumerate(kept):
        rows[n] = items[number]
        for column in range(len(_EVIDENCE)):
            if totals[number, column]:
                evidence[n, column] = np.log(np.float32(1) + _SCALES[column] * totals[number, column])
    return rows, evidence
