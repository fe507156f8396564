"""Matrix factorisation: the dot product of the user's vector and the item's."""

from typing import ClassVar

import numpy as np

from app.ranking.data.events import Floats, ItemFeatures, Rows
from app.ranking.model.blend import Weights
from app.ranking.model.factors import DECAYS, Terms
from app.ranking.model.model import Model
from app.ranking.model.network import Network
from app.ranking.signals.item_vectors import ItemVectors
from app.ranking.signals.profile import USER_INPUTS, Profile, Profiles
from app.ranking.signals.signal import Features, Prior, Reason, ScoreTerms, Signal, SparseTerm, joined


class Taste(Signal):
    """Only its gate is learned, so that the part stays a dot product, which the scan can bound."""

    name = "taste"
    inputs = ("dot_product",)
    constants: ClassVar = {"decays": [round(decay, 6) for decay in DECAYS.tolist()]}
    gate_units, value_units = 8, None
    needs_blend = False
    reason = Reason("history", "Suits the taste shown so far")

    @classmethod
    def default_weights(cls, prior: Prior) -> Weights:
        gate = Network.linear_in(USER_INPUTS, np.zeros(len(USER_INPUTS)), constant=np.log(prior.taste))
        return Weights(gate, Network.linear_in(cls.inputs, [1]))

    def use(self, model: Model | None, weights: Weights) -> None:
        super().use(model, weights)
        self._factors = model.factors if model else None
        self._scale = model.taste_scale if model and model.blend else 1.0
        self.vectors = ItemVectors(self._factors)

    def place(self, features: ItemFeatures) -> None:
        self.vectors.place(features)

    def terms(self, profile: Profile) -> Terms | None:
        if not self._factors or not len(profile.summary.seen) + len(profile.summary.disliked):
            return None
        return self._factors.terms(profile.user if profile.has_factors else None, profile.history)

    def encode(self, profile: Profile) -> Floats | None:
        """The user's vector, or None if nothing in the history has factors."""
        terms = self.terms(profile)
        return vector if terms and (vector := terms.own + terms.vectors.sum(0)).any() else None

    def weight(self, profile: Profile) -> float:
        return self._scale * float(self.gains(profile.inputs(self.popularity))[0, 0])

    def features(self, profile: Profile, rows: Rows) -> Features:
        vector = profile.encoded[self.name]
        products = np.zeros(len(rows), np.float32) if vector is None else self.vectors[rows] @ vector * self._scale
        return Features(np.ones(len(rows), np.bool_), products[:, None])

    def add_to(self, terms: ScoreTerms, profiles: Profiles) -> None:
        blank = self.vectors.blank
        vectors = np.array([blank if (own := one.encoded[self.name]) is None else own for one in profiles.each])
        terms.vectors = vectors * (self._scale * self.gains(profiles.inputs)[0, :, None])
        if corrections := self.vectors.corrections(terms.vectors):
            terms.sparse.append(SparseTerm(*joined(corrections)))
