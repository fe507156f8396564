"""One strategy's ranking under a list's rules: its scores, its top items, and why each is there."""

from functools import reduce

import numpy as np

from app.lists.plan import Rules, both
from app.lists.strategies import Ranking
from app.ranking.data.events import NO_ROWS, Floats, Mask, Rows
from app.ranking.kernels.rows import mask_of
from app.ranking.reranking.distinctness import Quota
from app.ranking.reranking.novelty import novelty_boost
from app.ranking.scoring.explanation import Explanation, explain, lifts_above
from app.ranking.scoring.scorer import Scorer
from app.ranking.scoring.top_k import Query, query_of
from app.ranking.signals.signal import Reason, Sparse

# A reason compares an item with this many of the eligible ones, evenly spaced.
_TYPICAL_ITEMS = 256
# Under a quota, a scan fetches so many times the items that are wanted, and the next scan so many times more.
_OVERFETCH = 4
_MOST_SOURCES = 3
_REASONS = {"novelty": Reason("novel", "Less well known"), "boost": Reason("boosted", "Boosted")}


class Shelf:
    def __init__(self, ranking: Ranking, scorer: Scorer, rules: Rules, novelty: float) -> None:
        self.strategy, self._ranking, self._scorer = ranking.strategy, ranking, scorer
        self._excluded, self._allowed, self._parts = ranking.barred, rules.allowed, dict(ranking.parts)
        if ranking.only is not None:
            self._allowed = both(self._allowed, mask_of(ranking.only, scorer.item_count))
        if novelty:
            self._parts["novelty"] = novelty_boost(scorer.popularity(), novelty)
        if rules.boost is not None:
            self._parts["boost"] = rules.boost

    def exclude(self, rows: Rows) -> None:
        if len(rows):
            self._excluded = np.concatenate([self._excluded, rows])

    def eligible(self) -> Mask:
        return both(self._allowed, ~mask_of(self._excluded, self._scorer.item_count))

    def query(self, count: int, quota: Quota | None) -> Query:
        """The first scan for `top`."""
        return self._query(count * _OVERFETCH if quota else count, self._allowed)

    def top(self, count: int, quota: Quota | None, first_scan: Sparse) -> Sparse:
        """The best `count` items that fit the quota, which takes as many scans as it needs."""
        if quota is None:
            return first_scan
        (rows, scores), depth = first_scan, count * _OVERFETCH
        top_rows, top_scores = rows[:0], scores[:0]
        while True:
            places = quota.admit(rows, count - len(top_rows))
            top_rows, top_scores = np.append(top_rows, rows[places]), np.append(top_scores, scores[places])
            if len(top_rows) == count or len(rows) < depth:
                return top_rows, top_scores
            depth, item_count = depth * _OVERFETCH, self._scorer.item_count
            is_left = ~(quota.shut_out(item_count) | mask_of(top_rows, item_count))
            rows, scores = self._query(depth, both(self._allowed, is_left)).answer()

    def parts(self, rows: Rows) -> dict[str, Floats]:
        profile = self._ranking.profile
        blended = self._scorer.parts(profile, rows) if profile else {}
        return blended | {name: part[rows] for name, part in self._parts.items()}

    def scores(self, rows: Rows) -> Floats:
        return reduce(np.add, self.parts(rows).values())

    def explain(self, rows: Rows, parts: dict[str, Floats], is_ranked: Mask) -> list[Explanation]:
        """An item is there by its boost if, without that, it would fall below all that have their place by rank."""
        ranking, eligible = self._ranking, np.flatnonzero(self.eligible()).astype(np.int32)
        typical = eligible[:: len(eligible) // _TYPICAL_ITEMS + 1] if len(eligible) else rows
        if ranking.reason:
            sources = ranking.sources if len(ranking.sources) <= _MOST_SOURCES else NO_ROWS
            explanations = [Explanation(ranking.reason, sources, [], NO_ROWS)] * len(rows)
        else:
            assert ranking.profile
            lifts = lifts_above(parts, self.parts(typical))
            explanations = explain(self._scorer, ranking.profile, ranking.terms, rows, lifts, _REASONS)
        if "boost" in parts:
            scores, lift = reduce(np.add, parts.values()), parts["boost"] - max(self._parts["boost"][typical].min(), 0)
            for n in np.flatnonzero((lift > 0) & (scores - lift < scores.min(where=is_ranked, initial=np.inf))):
                explanations[n] = explanations[n]._replace(reason=_REASONS["boost"], sources=NO_ROWS)
        return explanations

    def _query(self, depth: int, allowed: Mask | None) -> Query:
        added = reduce(np.add, self._parts.values()) if self._parts else None
        if profile := self._ranking.profile:
            return self._scorer.query(profile, depth, self._excluded, allowed, added)
        assert added is not None
        return query_of(added, depth, self._excluded, allowed)
