"""The one scorer behind lists, margins, explanations and every offline figure."""

from dataclasses import dataclass

import numpy as np

from app.ranking.blend.bias import ItemBias
from app.ranking.blend.weights import RETURNING, STRANGER, Blend
from app.ranking.events import Events, Floats, ItemFeatures, Kind, Mask, Rows
from app.ranking.model import Model
from app.ranking.options import Sampler
from app.ranking.sampling import draw_triples
from app.ranking.scan import ItemIndex
from app.ranking.trend import ALL_TIME, SHOWN, Trend, item_count_of


@dataclass(frozen=True)
class Profile:
    user: int | None
    history: Events
    seen: Rows
    disliked: Rows
    vector: Floats
    personal: bool

    @property
    def nbytes(self) -> int:
        return self.seen.nbytes + self.disliked.nbytes + self.vector.nbytes + 21 * len(self.history)


class Scorer:
    def __init__(self, model: Model | None, trend: Trend) -> None:
        self._model = model
        self._trend = trend
        self._blend = model.blend if model and model.blend else Blend.default(personal_trend=0)
        self._bias = ItemBias(self._blend, trend)
        self._matrix = model.factors.items if model else np.zeros((0, 1), np.float32)
        self._index = ItemIndex(self._matrix)
        self._placed: dict[int, Floats] = {}
        self.item_count = 0
        self.grow(max(len(self._matrix), item_count_of(np.flatnonzero(trend.counts.any(1)).astype(np.int32))))

    def grow(self, item_count: int) -> None:
        self.item_count = max(self.item_count, item_count)
        self._trend.reserve(item_count)

    def observe(self, events: Events) -> None:
        self.grow(item_count_of(events.items))
        self._trend.observe(events)
        self._bias.touch(events.items)

    def place(self, features: ItemFeatures) -> None:
        if self._model and len(features.rows):
            self.grow(item_count_of(features.rows))
            known = self._model.factors.known
            for row, vector in zip(features.rows.tolist(), self._model.factors.embed(features), strict=True):
                if row >= len(known) or not known[row]:
                    self._placed[row] = vector

    def profile(self, user: int | None, history: Events) -> Profile:
        seen = np.unique(history.items[history.kinds == Kind.POSITIVE])
        disliked = np.unique(history.items[history.kinds == Kind.DISLIKE])
        if not self._model or not len(seen) + len(disliked):
            return Profile(user, history, seen, disliked, np.zeros(self._matrix.shape[1], np.float32), False)
        terms = self._model.factors.terms(user, history)
        vector = terms.own + terms.vectors.sum(0)
        personal = bool(vector.any() or (self._model.blend and len(seen)))
        return Profile(user, history, seen, disliked, vector, personal)

    def rank(
        self,
        profile: Profile,
        k: int,
        excluded: Rows,
        allowed: Mask | None = None,
        boost: Floats | None = None,
    ) -> tuple[Rows, Floats]:
        bias = self._trend_scores(profile) if boost is None else self._trend_scores(profile) + boost
        if not profile.personal:
            return self._index.top(None, bias, k, excluded, allowed)
        rows = np.fromiter(self._placed, np.int32)
        extra = (rows, (self.vectors(rows) - self._trained(rows)) @ profile.vector) if len(rows) else None
        return self._index.top(profile.vector, bias, k, excluded, allowed, extra)

    def parts(self, profile: Profile, rows: Rows) -> dict[str, Floats]:
        parts = {"taste": self.vectors(rows) @ profile.vector}
        if not profile.personal or (self._model and self._model.blend):
            parts["trend"] = self._trend_scores(profile)[rows]
        return parts

    def because(self, profile: Profile, rows: Rows, limit: int) -> list[list[tuple[int, float]]]:
        if not self._model or not profile.personal:
            return [[] for _ in rows]
        terms = self._model.factors.terms(profile.user, profile.history)
        return [
            [(int(terms.items[n]), float(shares[n])) for n in np.argsort(-shares, kind="stable")[:limit]]
            for shares in self.vectors(rows) @ terms.vectors.T
        ]

    def similar(
        self, row: int, k: int, excluded: Rows, allowed: Mask | None = None
    ) -> tuple[Rows, Floats] | None:
        vectors = self.vectors(np.arange(self.item_count, dtype=np.int32))
        if not vectors[row].any():
            return None
        lengths = np.linalg.norm(vectors, axis=1) + np.float32(1e-12)
        cosines = vectors @ vectors[row] / lengths / lengths[row]
        return self._index.top(None, cosines, k, np.append(excluded, np.int32(row)), allowed)

    def vectors(self, rows: Rows) -> Floats:
        vectors = self._trained(rows)
        for n, row in enumerate(rows.tolist() if self._placed else ()):
            vectors[n] = self._placed.get(row, vectors[n])
        return vectors

    def popularity(self) -> Floats:
        return self._trend.counts[: self.item_count, ALL_TIME]

    def exposure(self) -> Floats:
        return self.popularity() + self._trend.counts[: self.item_count, SHOWN]

    def triples(
        self, profile: Profile, history: Events, n: int, sampler: Sampler, rng: np.random.Generator
    ) -> tuple[Rows, Rows]:
        factors = self._model.factors if self._model else None
        return draw_triples(
            factors, profile.vector, history, self.popularity(), self.item_count, n, sampler, rng
        )

    def _trained(self, rows: Rows) -> Floats:
        vectors = np.zeros((len(rows), self._matrix.shape[1]), np.float32)
        inside = rows < len(self._matrix)
        vectors[inside] = self._matrix[rows[inside]]
        return vectors

    def _trend_scores(self, profile: Profile) -> Floats:
        return self._bias.scores(RETURNING if profile.personal else STRANGER)[: self.item_count]


def warm_up() -> None:
    """Compile every kernel that a request can reach."""
    scorer = Scorer(None, Trend())
    events = Events.of(items=[0, 1], times=0)
    scorer.observe(events)
    scorer.rank(scorer.profile(0, events), 1, events.items[:1])
