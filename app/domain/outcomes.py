"""What an experiment measures of each user, and the sums from which all its statistics follow."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Outcome(NamedTuple):
    """Stored in this order."""

    click: int = 0
    conversion: int = 0
    paid: int = 0
    """Whether `revenue` is other than 0."""
    revenue: int = 0
    earlier_activity: int = 0
    earlier_conversions: int = 0
    earlier_revenue: int = 0


Moments = NDArray[np.object_]
"""The sum over users of each product of two `TERMS`, as Python's integers, which neither round nor overflow."""

TERMS = {name: n for n, name in enumerate(("one", "crossed", *Outcome._fields))}


def moments_of(users: Mapping[tuple[bool, Outcome], int]) -> Moments:
    """Takes how many users there are who have crossed or not, with each outcome. A negative number takes them away."""
    terms = np.array([(1, int(crossed), *outcome) for crossed, outcome in users], object).reshape(-1, len(TERMS))
    moments: Moments = (terms.T * np.array(list(users.values()), object)) @ terms
    return moments


def total(moments: Moments, term: str = "one") -> int:
    """By default, the number of users."""
    return int(moments[0, TERMS[term]])
