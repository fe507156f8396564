"""Shelves that rank alike for everyone."""

import numpy as np

from app.domain import times
from app.lists.strategies.strategy import Question, Scoring, Strategy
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

    def scoring(self, scorer: Scorer, catalogue: Catalogue) -> Scoring:
        counts = resized(self._buyers, len(catalogue))
        # Items that nobody bought in the window follow in order of popularity, between -1 and 0.
        sales = np.where(counts, np.log1p(counts, dtype=np.float32), -1 / (1 + scorer.popularity()))
        return Scoring(
            "bestsellers", self._barred, parts={"sales": sales}, reason=Reason("popular", "Ranked by its buyers")
        )


class Newest(Strategy):
    def __init__(self, question: Question) -> None:
        self._barred = question.barred()

    def scoring(self, scorer: Scorer, catalogue: Catalogue) -> Scoring:
        reason = Reason("new", "Ranked by when it was published")
        return Scoring("newest", self._barred, parts={"newness": catalogue.newness()}, reason=reason)
