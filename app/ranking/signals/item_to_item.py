"""What the signals that lead from a user's recent items to other items have in common."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from app.ranking.data.events import Floats, Rows
from app.ranking.kernels.jit import kernel
from app.ranking.model.blend import Weights
from app.ranking.model.network import Network
from app.ranking.signals.popularity import ITEM_INPUTS
from app.ranking.signals.profile import USER_INPUTS, Profile, Profiles
from app.ranking.signals.signal import OPEN_GATE, Prior, SparseSignal, joined

# How much a piece of evidence is worth depends on how popular its item is anyway, and on who asks.
CONTEXT_INPUTS = (*ITEM_INPUTS, *(f"user_{name}" for name in USER_INPUTS))


class ItemToItem(SparseSignal):
    """Its inputs are its own evidence, followed by `CONTEXT_INPUTS`."""

    default_evidence: ClassVar[dict[str, float]]  # The weight of each piece until the blend is learned.

    @classmethod
    def default_weights(cls, prior: Prior) -> Weights:
        """An item with no evidence gets nothing, so one with a little must not get less."""
        value = Network.linear_in(cls.inputs, [cls.default_evidence.get(one, 0) for one in cls.inputs])
        return Weights(OPEN_GATE, value, floor=0)

    @abstractmethod
    def evidence(self, profile: Profile) -> tuple[Rows, Floats]:
        """Distinct unseen items, and a row of evidence for each, all of it zero or more."""

    def applies_to(self, profile: Profile) -> bool:
        return len(profile.summary.recent) > 0

    def candidates(self, profile: Profile) -> tuple[Rows, Floats]:
        return self.all_candidates(Profiles.of([profile], self.popularity))[1:]

    def all_candidates(self, profiles: Profiles) -> tuple[list[int], Rows, Floats]:
        sizes, rows, evidence = joined([self.evidence(profile) for profile in profiles.each])
        return sizes, rows, _side_by_side(evidence, self.popularity.inputs(rows), profiles.inputs, np.array(sizes))


@kernel
def _side_by_side(evidence: Floats, item_inputs: Floats, user_inputs: Floats, sizes: NDArray[np.int64]) -> Floats:
    own, start = evidence.shape[1], 0
    inputs = np.empty((len(evidence), own + len(CONTEXT_INPUTS)), np.float32)
    for user, size in enumerate(sizes):
        for row in range(start, start + size):
            for column in range(own):
                inputs[row, column] = evidence[row, column]
            for column in range(len(ITEM_INPUTS)):
                inputs[row, own + column] = item_inputs[row, column]
            for column in range(len(USER_INPUTS)):
                inputs[row, own + len(ITEM_INPUTS) + column] = user_inputs[user, column]
        start += size
    return inputs
