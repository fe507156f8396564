"""Shelves that follow from the user's own history."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.domain import times
from app.lists.strategies.strategy import FAINTEST, Question, Scoring, Strategy
from app.ranking.data.events import Rows
from app.ranking.kernels.rows import resized
from app.ranking.scoring.explanation import history_terms
from app.ranking.scoring.scorer import Scorer
from app.ranking.signals.signal import Reason
from app.replica.catalogue import Catalogue

_HABIT_POWER, _HABIT_HALF_LIFE = 2, 120 * times.DAY
# A follow multiplies an item's odds by ten. A newcomer's gets a lead that is wider than the range of any trend, since
# nothing else is known of them. It halves with every two items of their history.
_FOLLOW, _NEWCOMERS_LEAD, _LEAD_HALF_LIFE = math.log(10), 20, 2


class Personalized(Strategy):
    def __init__(self, question: Question) -> None:
        scorer, profile = question.user.loaded_model.scorer, question.user.profile
        terms = history_terms(scorer, profile) if question.options.explain else None
        self._followed, self._has_relevance = question.followed, question.relevance is not None
        name = "personalized" if profile.personal or self._followed is not None else "popular"
        self._scoring, self._history_size = (
            Scoring(name, question.barred(), profile, terms=terms),
            len(profile.summary.seen),
        )

    def scoring(self, scorer: Scorer, catalogue: Catalogue) -> Scoring:
        if self._followed is not None:
            lead = 0 if self._has_relevance else _NEWCOMERS_LEAD * 0.5 ** (self._history_size / _LEAD_HALF_LIFE)
            self._scoring.own_parts = {"follow": resized(self._followed, len(catalogue)) * np.float32(_FOLLOW + lead)}
        return self._scoring


class Again(Strategy):
    """The blend weighs all items against each other. Among a user's own, how often they chose each says more."""

    def __init__(self, question: Question) -> None:
        self._profile, self._barred = question.user.profile, question.barred(not question.options.seen_types)
        chosen = question.user.counted(question.options.types)
        weights = np.exp2((chosen.times - chosen.times.max(initial=times.UNTIMED)) / _HABIT_HALF_LIFE)
        products = question.user.products
        mentions, places = np.unique(chosen.items, return_inverse=True)
        totals: NDArray[Any] = np.bincount(places, np.maximum(weights, FAINTEST))
        if products.have_families and not question.options.variants:
            totals = _pooled(totals, products.of(mentions))
        self._rows, places = products.spread(mentions)
        self._habits = _HABIT_POWER * np.log(totals[places] / FAINTEST).astype(np.float32)

    def scoring(self, scorer: Scorer, catalogue: Catalogue) -> Scoring:
        habit = np.zeros(len(catalogue), np.float32)
        np.maximum.at(habit, self._rows, self._habits)
        reason = Reason("again", "Chosen before")
        return Scoring("again", self._barred, self._profile, {"habit": habit}, self._rows, reason, is_by_variant=True)


class Recent(Strategy):
    def __init__(self, question: Question) -> None:
        chosen = question.user.counted(question.options.types)
        latest_first = np.concatenate([chosen.items[chosen.times.argsort(kind="stable")], question.user.visit])[::-1]
        mentions = latest_first[np.sort(np.unique(latest_first, return_index=True)[1])]
        self._rows, self._ranks = question.user.products.spread(mentions)
        self._barred = question.barred(not question.options.seen_types)

    def scoring(self, scorer: Scorer, catalogue: Catalogue) -> Scoring:
        recency = np.full(len(catalogue), -np.log1p(len(self._rows)), np.float32)
        np.maximum.at(recency, self._rows, -np.log1p(self._ranks).astype(np.float32))
        reason = Reason("again", "Chosen lately")
        return Scoring("recent", self._barred, None, {"recency": recency}, self._rows, reason, is_by_variant=True)


def _pooled(weights: NDArray[np.floating], products: Rows) -> NDArray[np.floating]:
    """Scaled so that the weightiest variant of each product has the weight of them all."""
    places = np.unique(products, return_inverse=True)[1]
    largest = np.zeros(len(weights))
    np.maximum.at(largest, places, weights)
    return np.asarray(weights / largest[places] * np.bincount(places, weights)[places])
