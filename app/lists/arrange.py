"""Making a list: a strategy ranks under the rules, a fallback fills up, and then pins and exploration take places."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from app.domain import times
from app.lists.options import ListOptions
from app.lists.plan import Rules
from app.lists.replies import ListedItem
from app.lists.selection import Selection
from app.lists.shelf import Shelf
from app.lists.strategies import STRATEGIES, Prepared, Question
from app.lists.user_context import UserContext
from app.ranking.data.baskets import Baskets
from app.ranking.data.events import NO_ROWS, Floats, Mask, Rows
from app.ranking.kernels.rows import distinct
from app.ranking.reranking.distinctness import Quota
from app.ranking.reranking.diversity import POOL, diversify
from app.ranking.reranking.exploration import explore
from app.ranking.scoring.top_k import Query, answer_all
from app.ranking.signals.signal import Reason, Sparse
from app.replica.catalogue import Catalogue

_REASONS = {"explore": Reason("explore", "New or seldom shown, and given a try"), "pinned": Reason("pinned", "Pinned")}
_random = np.random.default_rng()

Made = tuple[list[ListedItem], str]
"""A list's items, and the strategy that made it."""


class ListSpec(NamedTuple):
    """One list to be made, with all the work done whose cost grows with the user's history or the log."""

    question: Question
    selection: Selection
    strategy: Prepared
    fallback: Prepared | None
    candidates: Rows | None

    @classmethod
    def of(
        cls,
        user: UserContext,
        options: ListOptions,
        selection: Selection,
        catalogue: Catalogue,
        baskets: Mapping[str, Baskets],
        candidates: Rows | None = None,
    ) -> Self:
        about = user.visit if options.item_id is None else catalogue.rows([options.item_id])
        question = Question(user, options, about, baskets)
        fallback = STRATEGIES[options.fallback](question) if options.fallback else None
        return cls(
            question,
            selection,
            STRATEGIES[options.strategy](question),
            fallback,
            NO_ROWS if options.hidden else candidates,
        )


class Standing(NamedTuple):
    """How some items stand in a list, whether they reach it or not."""

    parts: dict[str, Floats]
    competes: Mask
    pinned_at: list[int | None]


class _Slot(NamedTuple):
    row: int
    score: float
    source: str
    shelf: Shelf


def make_lists(specs: Sequence[ListSpec], catalogue: Catalogue) -> list[Made]:
    """Unrelated lists, from one pass over the items."""
    builders = [ListBuilder(spec, catalogue) for spec in specs]
    answers = answer_all([builder.query() for builder in builders])
    return [builder.finish(answer) for builder, answer in zip(builders, answers, strict=True)]


def make_page(specs: Sequence[ListSpec], catalogue: Catalogue) -> list[Made]:
    """Lists with no item in common. Pins choose first, and then each list in its turn."""
    builders, made, taken = [], [], NO_ROWS
    for spec in specs:
        builders.append(ListBuilder(spec, catalogue, taken))
        taken = np.concatenate([taken, builders[-1].pinned])
    for builder in builders:
        builder.exclude(taken)
        made.append(builder.finish(builder.query().answer()))
        taken = np.concatenate([taken, catalogue.rows(item["item_id"] for item in made[-1][0])])
    return made


class ListBuilder:
    """A list in the making, during which neither the scorer nor the catalogue changes."""

    def __init__(self, spec: ListSpec, catalogue: Catalogue, taken: Rows = NO_ROWS) -> None:
        user, options, about, _ = spec.question
        self._scorer, self._catalogue, self._options = user.loaded_model.scorer, catalogue, options
        self._scorer.grow(len(catalogue))  # It may have been replaced since the profile was made.
        self._rules, self._fallback = Rules(options, spec.selection, catalogue, about, spec.candidates), spec.fallback
        self._shelf, self._excluded, self._end = self._shelf_of(spec.strategy), NO_ROWS, options.offset + options.k
        self._cart = about if options.strategy in ("similar", "together") else NO_ROWS
        self._pins: dict[int, int] = {}
        if options.exclude or options.item_id is not None:
            self.exclude(catalogue.rows([*options.exclude, options.item_id or ""]))
        if options.pin:
            barred = np.concatenate([self._excluded, taken, about, user.profile.summary.disliked])
            self._pins = self._rules.pins(barred)
            self.exclude(self.pinned)
        self._quota = self._new_quota(NO_ROWS)

    def standing(self, rows: Rows) -> Standing:
        return Standing(self._shelf.parts(rows), self._shelf.eligible()[rows], [self._pins.get(row) for row in rows])

    @property
    def pinned(self) -> Rows:
        return _rows(self._pins)

    def exclude(self, rows: Rows) -> None:
        self._excluded = np.concatenate([self._excluded, rows])
        self._shelf.exclude(rows)

    def query(self) -> Query:
        """The first scan, which lists can share. `finish` takes its answer."""
        return self._shelf.query(self._depth(self._end), self._quota)

    def finish(self, first_scan: Sparse) -> Made:
        options, shelf = self._options, self._shelf
        slots = self._ranked(shelf, self._end, first_scan, "ranked")
        if self._fallback and (left := self._end - len(slots)):
            shelf = self._shelf_of(self._fallback)
            shelf.exclude(np.concatenate([self._excluded, self._cart, _rows([slot.row for slot in slots])]))
            slots += self._ranked(shelf, left, shelf.query(self._depth(left), self._quota).answer(), "fallback")
        strategy = (slots[0].shelf if slots else self._shelf).strategy
        if self._pins:
            for slot in _slots(self._shelf, self.pinned, "pinned"):
                slots.insert(self._pins[slot.row] - 1, slot)
        page = slots[options.offset : self._end]
        if options.explore:
            page = self._explored(page, shelf, above=_rows([slot.row for slot in slots[: options.offset]]))
        ids = self._catalogue.ids
        entries: list[ListedItem] = [{"item_id": ids[slot.row], "score": slot.score} for slot in page]
        if options.explain:
            for shelf in dict.fromkeys(slot.shelf for slot in page):
                self._explain(shelf, [pair for pair in zip(page, entries, strict=True) if pair[0].shelf is shelf])
        return entries, strategy

    def _shelf_of(self, strategy: Prepared) -> Shelf:
        return Shelf(strategy(self._scorer, self._catalogue), self._scorer, self._rules, self._options.novelty)

    def _new_quota(self, listed: Rows) -> Quota | None:
        if (name := self._options.distinct_by) is None:
            return None
        return Quota(self._rules.groups[name], self._options.distinct_max, distinct(self.pinned, listed))

    def _depth(self, count: int) -> int:
        return count + POOL if self._options.diversity else count

    def _ranked(self, shelf: Shelf, count: int, first_scan: Sparse, source: str) -> list[_Slot]:
        rows, scores = shelf.top(self._depth(count), self._quota, first_scan)
        slots = [_Slot(*pair, source, shelf) for pair in zip(rows.tolist(), scores.tolist(), strict=True)]
        if not self._options.diversity:
            return slots
        places = diversify(scores, self._scorer.taste.vectors[rows], count, self._options.diversity).tolist()
        return [slots[old]._replace(source="diversity") if new < old else slots[old] for new, old in enumerate(places)]

    def _explored(self, page: list[_Slot], shelf: Shelf, above: Rows) -> list[_Slot]:
        """Only the shown places of the last shelf take part, and nothing from the pages above comes again."""
        free = {slot.row: slot for slot in page if slot.shelf is shelf and slot.source != "pinned"}
        staying = np.append(above, _rows([slot.row for slot in page if slot.row not in free]))
        eligible = shelf.eligible()
        eligible[staying] = False
        exposure, days_old = self._scorer.exposure(), self._catalogue.days_old(times.now())
        rows, is_drawn = explore(_rows(free), self._options.explore, exposure, days_old, eligible, _random)
        known = free | {slot.row: slot for slot in _slots(shelf, rows[is_drawn], "explore")}
        if quota := self._new_quota(staying):  # The items that made way come back if drawn ones do not fit.
            rows = _rows(dict.fromkeys([*rows.tolist(), *known]))
            rows = rows[quota.admit(rows, len(free))]
        if len(rows) < len(free):
            return page
        mixed = iter(rows.tolist())
        return [known[next(mixed)] if slot.row in free else slot for slot in page]

    def _explain(self, shelf: Shelf, listed: list[tuple[_Slot, ListedItem]]) -> None:
        rows, ids = _rows([slot.row for slot, _ in listed]), self._catalogue.ids
        parts, is_ranked = shelf.parts(rows), np.array([slot.source not in _REASONS for slot, _ in listed])
        for n, (reason, behind, contributions, lowered_by) in enumerate(shelf.explain(rows, parts, is_ranked)):
            slot, entry = listed[n]
            entry["parts"] = {name: float(values[n]) for name, values in parts.items()}
            entry["because"] = [{"item_id": ids[row], "contribution": share} for row, share in contributions]
            entry["source"] = slot.source
            if slot.source in _REASONS:
                reason, behind = _REASONS[slot.source], NO_ROWS
            entry["reason"] = {"kind": reason.kind, "text": reason.text}
            if len(behind):
                entry["reason"]["item_ids"] = [ids[row] for row in behind]
            if len(lowered_by):
                entry["lowered_by"] = [ids[row] for row in lowered_by]


def _slots(shelf: Shelf, rows: Rows, source: str) -> list[_Slot]:
    return [_Slot(*pair, source, shelf) for pair in zip(rows.tolist(), shelf.scores(rows).tolist(), strict=True)]


def _rows(rows: Collection[int]) -> Rows:
    return np.fromiter(rows, np.int32, len(rows))
