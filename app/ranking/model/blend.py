"""The learned weights that turn each signal's inputs into its part of a score."""

from collections.abc import Mapping
from typing import NamedTuple

from app.ranking.model.network import Network


class Weights(NamedTuple):
    """part = exp(gate(user inputs)) . value(the signal's inputs). Both networks have as many outputs."""

    gate: Network
    value: Network
    floor: float | None = None  # The least part that a sparse signal gives an item that it has found.


# By the name of the signal.
Blend = Mapping[str, Weights]


def shrunk(blend: Blend, prior: Blend, share: float) -> Blend:
    """Between the prior, at a share of 0, and the blend that was learned from it, at 1."""
    return {
        name: Weights(gate.shrunk(prior[name].gate, share), value.shrunk(prior[name].value, share), floor)
        for name, (gate, value, floor) in blend.items()
    }
