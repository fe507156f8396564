"""One list in the making: its question, its strategies, and what the rules leave to them."""

from collections.abc import Mapping

import numpy as np

from app.domain import times
from app.lists.options import ListOptions
from app.lists.plan import Plan
from app.lists.shelf import Shelf, both
from app.lists.strategies import STRATEGIES
from app.lists.strategies.strategy import Question, Strategy
from app.lists.user_context import UserContext
from app.ranking.data.baskets import Baskets
from app.ranking.data.events import NO_ROWS, Mask, Rows
from app.ranking.kernels.rows import mask_of, resized
from app.ranking.reranking.distinctness import Quota
from app.ranking.reranking.diversity import POOL
from app.ranking.scoring.top_k import Query
from app.replica.catalogue import Catalogue


class Draft:
    """Making one reads no live state, so it may be done on a thread. From `begin` on, nothing may change under it."""

    shelf: Shelf
    pins: dict[int, int]
    """The position of each pinned row, in rising order."""
    pinned: Rows
    quota: Quota | None

    def __init__(
        self,
        user: UserContext,
        plan: Plan,
        asked: ListOptions,
        catalogue: Catalogue,
        baskets: Mapping[str, Baskets],
        candidates: list[str] | None = None,
    ) -> None:
        self.options = options = plan.options if candidates is None else plan.options.among(len(candidates))
        self.catalogue, self.scorer, self.end = catalogue, user.loaded_model.scorer, options.offset + options.k
        about, excluded = user.visit, plan.excluded
        if asked.item_id is not None:
            about = catalogue.rows([asked.item_id])
            excluded = np.concatenate([excluded, about])
        if asked.exclude:
            excluded = np.concatenate([excluded, catalogue.rows(asked.exclude)])
        only = None if candidates is None else catalogue.rows(candidates)
        self.question = question = Question(user, plan, options, asked.item_id, about, excluded, only, baskets)
        self._strategy = STRATEGIES[options.strategy](question)
        self.fallback = STRATEGIES[options.fallback](question) if options.fallback else None

    def begin(self, taken: Rows = NO_ROWS) -> None:
        """`taken` are the pins of the lists above it on a page."""
        question, count = self.question, len(self.catalogue)
        self._allowed, self._boost = self._eligible(count), question.plan.boost
        if self._boost is not None and len(self._boost) < count:
            self._boost = resized(self._boost, count)
        self.shelf, self.excluded = self.shelf_of(self._strategy), NO_ROWS
        self.pins = self._place_pins(taken) if question.plan.pins else {}
        self.pinned = np.array(list(self.pins), np.int32) if self.pins else NO_ROWS
        self.exclude(question.excluded)
        self.exclude(self.pinned)
        self.quota = self.new_quota(self.pinned)

    def exclude(self, rows: Rows) -> None:
        if len(rows):
            self.excluded = np.concatenate([self.excluded, rows]) if len(self.excluded) else rows
            self.shelf.exclude(rows)

    def query(self) -> Query:
        return self.shelf.query(self.depth(self.end), self.quota, self.pinned)

    def depth(self, count: int) -> int:
        return count + POOL if self.options.diversity else count

    def shelf_of(self, strategy: Strategy) -> Shelf:
        scoring = strategy.scoring(self.scorer, self.catalogue)
        return Shelf(scoring, self.scorer, self._allowed, self._boost, self.options.novelty)

    def new_quota(self, listed: Rows) -> Quota | None:
        name = self.options.distinct_by
        return None if name is None else Quota(self.question.plan.groups[name], self.options.distinct_max, listed)

    def _eligible(self, count: int) -> Mask | None:
        question, plan, options = self.question, self.question.plan, self.options
        allowed = plan.allowed
        if plan.item_count < count:  # Items that have come since the plan was made are left to the next one.
            allowed = resized(np.ones(plan.item_count, np.bool_) if allowed is None else allowed, count)
        if options.max_age is not None:
            allowed = both(allowed, self.catalogue.published_since(times.now() - round(options.max_age * times.SECOND)))
        if question.candidates is not None:
            allowed = both(allowed, mask_of(question.candidates, count))
        if len(question.about):
            for name in options.same:
                allowed = both(allowed, plan.groups[name].sharing(question.about, count))
            for name in options.different:
                allowed = both(allowed, ~plan.groups[name].sharing(question.about, count))
        return allowed

    def _place_pins(self, taken: Rows) -> dict[int, int]:
        """Of two pins on one item or position, the first has it."""
        question, wanted = self.question, dict[int, int]()
        barred = question.excluded, taken, question.about, question.user.profile.summary.disliked
        for row, position in question.plan.pins:
            if (self._allowed is None or self._allowed[row]) and not any(row in rows for rows in barred if len(rows)):
                wanted.setdefault(row, position)
        positions, last = {}, 0
        for row in sorted(wanted, key=wanted.__getitem__):
            positions[row] = last = max(wanted[row], last + 1)
        return positions
