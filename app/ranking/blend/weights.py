"""The blend's parameters."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.ranking.events import Floats
from app.ranking.trend import ALL_TIME, HALF_LIVES

# The users who get weights of their own: with no history, with one, and with an event minutes ago.
STRANGER, RETURNING, ACTIVE = STATES = range(3)
# What is known of an item whoever asks: its decayed and all-time counts, its age and its idle time.
AGE, IDLE = ALL_TIME + 1, ALL_TIME + 2
SIGNALS = IDLE + 1


@dataclass(frozen=True)
class Blend:
    """An item's trend score is `linear . x + output . relu(hidden . x + offsets)` of its signals `x`."""

    linear: Floats  # (states, signals)
    hidden: Floats  # (units, signals)
    offsets: Floats  # (units,)
    output: Floats  # (states, units)
    taste: Floats  # (states,)

    @classmethod
    def default(cls, personal_trend: float = 0.1) -> Self:
        """Popular lately for strangers; for everyone else taste, with trend to settle near ties."""
        lately = np.zeros(SIGNALS, np.float32)
        lately[: len(HALF_LIVES)][HALF_LIVES >= 10_080] = 0.3
        lately[ALL_TIME] = 0.1
        return cls(
            linear=np.outer([1, personal_trend, personal_trend], lately).astype(np.float32),
            hidden=np.zeros((0, SIGNALS), np.float32),
            offsets=np.zeros(0, np.float32),
            output=np.zeros((len(STATES), 0), np.float32),
            taste=np.array([0, 1, 1], np.float32),
        )
