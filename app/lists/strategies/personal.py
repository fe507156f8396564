"""Shelves that follow from the user's own history."""

import numpy as np

from app.domain import times
from app.lists.strategies.strategy import FAINTEST, Question, Scoring, Strategy
from app.ranking.scoring.explanation import history_terms
from app.ranking.scoring.scorer import Scorer
from app.ranking.signals.signal import Reason
from app.replica.catalogue import Catalogue

_HABIT_POWER, _HABIT_HALF_LIFE = 2, 120 * times.DAY


class Personalized(Strategy):
    def __init__(self, question: Question) -> None:
        scorer, profile = question.user.loaded_model.scorer, question.user.profile
        terms = history_terms(scorer, profile) if question.options.explain else None
        self._scoring = Scoring(
            "personalized" if profile.personal else "popular", question.barred(), profile, terms=terms
        )

    def scoring(self, scorer: Scorer, catalogue: Catalogue) -> Scoring:
        return self._scoring


class Again(Strategy):
    """The blend weighs all items against each other. Among a user's own, how often they chose each says more."""

    def __init__(self, question: Question) -> None:
        self._profile, self._barred = question.user.profile, question.barred(not question.options.seen_types)
        chosen = question.user.counted(question.options.types)
        weights = np.exp2((chosen.times - chosen.times.max(initial=times.UNTIMED)) / _HABIT_HALF_LIFE)
        self._rows, places = np.unique(chosen.items, return_inverse=True)
        self._habits = _HABIT_POWER * np.log(np.bincount(places, np.maximum(weights, FAINTEST)) / FAINTEST)

    def scoring(self, scorer: Scorer, catalogue: Catalogue) -> Scoring:
        habit = np.zeros(len(catalogue), np.float32)
        habit[self._rows] = self._habits
        return Scoring(
            "again", self._barred, self._profile, {"habit": habit}, self._rows, Reason("again", "Chosen before")
        )


class Recent(Strategy):
    def __init__(self, question: Question) -> None:
        chosen = question.user.counted(question.options.types)
        latest_first = np.concatenate([chosen.items[chosen.times.argsort(kind="stable")], question.user.visit])[::-1]
        self._rows = latest_first[np.sort(np.unique(latest_first, return_index=True)[1])]
        self._barred = question.barred(not question.options.seen_types)

    def scoring(self, scorer: Scorer, catalogue: Catalogue) -> Scoring:
        recency = np.full(len(catalogue), -np.log1p(len(self._rows)), np.float32)
        recency[self._rows] = -np.log1p(np.arange(len(self._rows)))
        return Scoring("recent", self._barred, None, {"recency": recency}, self._rows, Reason("again", "Chosen lately"))
