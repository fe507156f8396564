"""One strategy's ranking under a list's rules: its scores, its top items, and why each is there."""

from functools import reduce

import numpy as np

from app.lists.strategies.strategy import Scoring
from app.ranking.data.events import NO_ROWS, Floats, Mask, Rows
from app.ranking.kernels.rows import mask_of
from app.ranking.reranking.distinctness import Quota
from app.ranking.reranking.novelty import novelty_boost
from app.ranking.scoring.explanation import (
    Explanation,
    explain,
    explain_alike,
    explain_by_anchors,
    in_contrast,
    lifts_above,
)
from app.ranking.scoring.scorer import Scorer
from app.ranking.scoring.top_k import Query, Top
from app.ranking.signals.signal import Reason, Sparse, lookup

# A reason compares an item with this many of the eligible ones, evenly spaced.
_TYPICAL_ITEMS = 256
# Under a quota, the first scan fetches so many times the items that are wanted, and each next one so many times more.
FIRST_OVERFETCH, NEXT_OVERFETCH = 2, 4
_STRANGERS_SHARE = 0.1  # Of the eligible items. No more than these count as what a stranger gets too.
_REASONS = {
    "novelty": Reason("novel", "Less well known"),
    "boost": Reason("boosted", "Boosted"),
    "follow": Reason("followed", "Among what the user follows"),
    "relevance": Reason("relevant", "Matches the search"),
}


class Shelf:
    def __init__(
        self, scoring: Scoring, scorer: Scorer, allowed: Mask | None, boost: Floats | None, novelty: float
    ) -> None:
        self.strategy, self._scoring, self._scorer = scoring.strategy, scoring, scorer
        self._boost = boost
        self._excluded, self._allowed, self._parts = scoring.barred, allowed, scoring.parts | scoring.own_parts
        if scoring.only is not None:
            self._allowed = both(allowed, mask_of(scoring.only, scorer.item_count))
        if novelty:
            self._parts["novelty"] = novelty_boost(scorer.popularity(), novelty)
        if boost is not None:
            self._parts["boost"] = boost
        self._added = reduce(np.add, self._parts.values()) if self._parts else None

    def scored_rows(self, rows: Rows) -> Rows:
        """The rows under which the scorer knows these items."""
        return rows

    def exclude(self, rows: Rows) -> None:
        if len(rows):
            self._excluded = np.concatenate([self._excluded, rows])

    def eligible(self) -> Mask:
        return both(self._allowed, ~mask_of(self._excluded, self._scorer.item_count))

    def drawable(self, shown: Rows, staying: Rows) -> Mask:
        """What exploration may put in the places of `shown`, those included."""
        return self.eligible() & ~mask_of(staying, self._scorer.item_count)

    def query(self, count: int, quota: Quota | None, pinned: Rows = NO_ROWS) -> Query:
        """The first scan for `top`."""
        depth = count * FIRST_OVERFETCH if quota else count
        return Query(self._scoring.profile, depth, self._excluded, self._allowed, self._added, pinned)

    def pinned_scores(self, pinned: Rows, first_scan: Top) -> Floats:
        return first_scan.pinned_scores

    def top(self, count: int, quota: Quota | None, first_scan: Top) -> Sparse:
        """The best `count` items that fit the quota, which takes as many scans as it needs."""
        rows, scores, _ = first_scan
        if quota is None:
            return rows, scores
        places, depth, item_count = quota.admit(rows, count), count * FIRST_OVERFETCH, self._scorer.item_count
        top_rows, top_scores = rows[places], scores[places]
        while len(top_rows) < count and len(rows) == depth:
            depth *= NEXT_OVERFETCH
            allowed = both(self._allowed, ~(quota.shut_out(item_count) | mask_of(top_rows, item_count)))
            [(rows, scores, _)] = self._scorer.rank_all([self.query(depth, None)._replace(allowed=allowed)])
            places = quota.admit(rows, count - len(top_rows))
            top_rows, top_scores = np.append(top_rows, rows[places]), np.append(top_scores, scores[places])
        return top_rows, top_scores

    def parts(self, rows: Rows) -> dict[str, Floats]:
        profile = self._scoring.profile
        blended = self._scorer.parts(profile, rows) if profile else {}
        return blended | {name: part[rows] for name, part in self._parts.items()}

    def scores(self, rows: Rows) -> Floats:
        return reduce(np.add, self.parts(rows).values())

    def explain(self, rows: Rows, parts: dict[str, Floats], is_ranked: Mask) -> list[Explanation]:
        """An item is there by its boost if, without that, it would fall below all that have their place by rank."""
        scoring, eligible = self._scoring, np.flatnonzero(self.eligible()).astype(np.int32)
        # A copy, since kernels would be compiled again, within a request, for a strided view.
        typical = eligible[:: len(eligible) // _TYPICAL_ITEMS + 1].copy() if len(eligible) else rows
        if scoring.reason and (ties := scoring.ties):
            explanations = explain_by_anchors(scoring.reason, ties.anchors, ties.of(self.scored_rows(rows)))
        elif scoring.reason:
            explanations = explain_alike(scoring.reason, len(rows))
        else:
            assert scoring.profile
            lifts = lifts_above(parts, self.parts(typical))
            lifts.pop("fresh", None)  # It only comes with a boost or a follow, which is the reason.
            if scoring.profile is not self._scorer.stranger:
                is_for_anyone = self._is_for_a_stranger(rows, len(eligible))
                lifts = in_contrast(lifts, is_for_anyone & (parts.get("follow", 0) == 0))
            explanations = explain(
                self._scorer, scoring.profile, scoring.terms, self.scored_rows(rows), lifts, _REASONS
            )
        if self._boost is not None:
            scores, lift = reduce(np.add, parts.values()), parts["boost"] - max(self._boost[typical].min(), 0)
            lift = lift + (lift > 0) * parts.get("fresh", 0)
            for n in np.flatnonzero((lift > 0) & (scores - lift < scores.min(where=is_ranked, initial=np.inf))):
                explanations[n] = explanations[n]._replace(reason=_REASONS["boost"], sources=NO_ROWS)
        return explanations

    def _is_for_a_stranger(self, rows: Rows, eligible_count: int) -> Mask:
        """Under the same rules. Of a few candidates everyone gets all, so then the item must stand as high, too."""
        [top] = self._scorer.rank_all([self.query(len(rows), None)._replace(profile=self._scorer.stranger)])
        is_listed, places = lookup(top.rows, self.scored_rows(rows))
        is_listed[is_listed] = places <= np.maximum(np.flatnonzero(is_listed), _STRANGERS_SHARE * eligible_count)
        return is_listed


def both(mask: Mask | None, other: Mask) -> Mask:
    return other if mask is None else mask & other
