"""Shelves that rank alike for everyone."""

import numpy as np

from app.domain import times
from app.lists.strategies.strategy import Question, Scoring, Strategy
from app.ranking.data.products import NO_FAMILIES
from app.ranking.kernels.rows import resized
from app.ranking.scoring.scorer import Scorer
from app.ranking.signals.signal import Reason
from app.replica.catalogue import Catalogue


class Popular(Strategy):
    def __init__(self, question: Question) -> None:
        self._barred = question.barred()

    def scoring(self, scorer: Scorer, catalogue: Catalogue) -> Scoring:
        return Scoring("popular", self._barred, scorer.stranger)


class Bestsellers(Strategy):
    def __init__(self, question: Question) -> None:
        options, latest = question.options, question.user.loaded_model.scorer.state.popularity.latest
        self._buyers = question.baskets["bestsellers"].buyers(latest - round(options.window * times.SECOND))
        self._barred = question.barred(None if "include_seen" in options.model_fields_set else not options.seen_types)
        self._is_by_variant = options.variants

    def scoring(self, scorer: Scorer, catalogue: Catalogue) -> Scoring:
        counts, popularity = resized(self._buyers, len(catalogue)), scorer.popularity()
        if self._is_by_variant:
            popularity = popularity[catalogue.products.members(len(catalogue)).products]
        # Items that nobody bought in the window follow in order of popularity, between -1 and 0.
        sales = np.where(counts, np.log1p(counts, dtype=np.float32), -1 / (1 + popularity))
        parts, reason = {"sales": sales}, Reason("popular", "Ranked by how many bought it")
        return Scoring("bestsellers", self._barred, parts=parts, reason=reason, is_by_variant=self._is_by_variant)


class Newest(Strategy):
    def __init__(self, question: Question) -> None:
        self._barred, self._is_by_variant = question.barred(), question.options.variants
        self._products = NO_FAMILIES if self._is_by_variant else question.user.products

    def scoring(self, scorer: Scorer, catalogue: Catalogue) -> Scoring:
        reason = Reason("new", "Ranked by when it was published")
        parts = {"newness": catalogue.newness(self._products)}
        return Scoring("newest", self._barred, parts=parts, reason=reason, is_by_variant=self._is_by_variant)
