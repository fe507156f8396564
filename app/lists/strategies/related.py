"""Shelves about some items: their substitutes, and their complements."""

from dataclasses import replace
from functools import reduce

import numpy as np

from app.lists.strategies.strategy import FAINTEST, Question, Scoring, Strategy, Ties
from app.ranking.data.events import NO_ROWS, Floats, Rows
from app.ranking.kernels.rows import distinct
from app.ranking.scoring.scorer import Scorer
from app.ranking.scoring.similar import similarities
from app.ranking.signals.signal import Reason, lookup
from app.ranking.signals.taste import Taste
from app.replica.catalogue import Catalogue

_TASTE_WEIGHT = 0.2  # Of the cosine with the user's vector, beside a similarity of up to 1.
# A boost multiplies odds. Beside one, a similarity is stretched to about the range of a list's log odds.
_LOG_ODDS_PER_SIMILARITY = 10


class Similar(Strategy):
    def __init__(self, question: Question) -> None:
        self._anchors, self._barred = _anchors_and_barred(question)
        self._taste = question.user.profile.encoded[Taste.name] if len(question.user.records) else None
        is_boosted = question.options.novelty or question.plan.boost is not None or question.relevance
        self._stretch = np.float32(_LOG_ODDS_PER_SIMILARITY if is_boosted else 1)

    def scoring(self, scorer: Scorer, catalogue: Catalogue) -> Scoring:
        meanings = catalogue.embeddings.meanings(catalogue.products, scorer.item_count)
        found = {row: similarities(scorer, row, meanings) for row in self._anchors.tolist()}
        known = {row: scores for row, scores in found.items() if scores is not None}
        if not known:
            return Scoring("popular", self._barred, scorer.stranger)
        parts = {"similarity": self._stretch * reduce(np.maximum, known.values())}
        if self._taste is not None:
            parts["taste"] = self._stretch * _TASTE_WEIGHT * scorer.taste.vectors.cosines(self._taste, len(catalogue))
        ties = Ties(
            np.array(list(known), np.int32), lambda rows: np.column_stack([own[rows] for own in known.values()])
        )
        reason = Reason("history", "Alike in its description, or in who chooses it")
        return Scoring("similar", self._barred, parts=parts, reason=reason, ties=ties)


class Together(Strategy):
    """The baskets say which items are complements, and the blend orders those as for a visit of the anchors."""

    def __init__(self, question: Question) -> None:
        user, (self._anchors, self._barred) = question.user, _anchors_and_barred(question)
        self._found = [question.baskets["together"].complements(row) for row in self._anchors.tolist()]
        if question.item_id is not None:
            user = replace(user, visit=np.concatenate([user.visit, self._anchors]), known_profile=None)
        # Most items of a large catalogue have no complements, and then the blend has nothing to order.
        self._profile = user.profile if any(len(rows) for rows, _ in self._found) else None

    def scoring(self, scorer: Scorer, catalogue: Catalogue) -> Scoring:
        totals = np.zeros(len(catalogue), np.float32)
        for rows, strengths in self._found:
            totals[rows] += strengths
        only = distinct(NO_ROWS, *(rows for rows, _ in self._found))
        totals[only] = np.log1p(totals[only] / FAINTEST)
        reason, ties = Reason("together", "Often chosen together"), Ties(self._anchors, self._ties_of)
        return Scoring("together", self._barred, self._profile, {"baskets": totals}, only, reason, ties)

    def _ties_of(self, rows: Rows) -> Floats:
        ties = np.zeros((len(rows), len(self._found)), np.float32)
        for anchor, (found, strengths) in enumerate(self._found):
            present, places = lookup(found, rows)
            ties[present, anchor] = strengths[places]
        return ties


def _anchors_and_barred(question: Question) -> tuple[Rows, Rows]:
    """What a shopper has only looked at may be just what goes with this item, or what they would rather have."""
    mentions, products = question.anchors, question.user.products
    anchors = products.of(mentions)
    if products.have_families:  # Two sizes of one product in a cart are one anchor.
        anchors = np.array(list(dict.fromkeys(anchors.tolist())), np.int32)
    return anchors, np.concatenate([question.barred(only_bought=True), question.entries(mentions)])
