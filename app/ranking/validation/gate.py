"""Checks on a fit that need no held-out data."""

import numpy as np

from app.ranking.events import Kind, Snapshot
from app.ranking.factors import Factors
from app.ranking.validation.questions import histories

_SAMPLED_USERS, _SAMPLED_ITEMS = 200, 2000
_FLAT = 1e-6
_CURE = "Lower RATHER_LEARNING_RATE or RATHER_REGULARIZATION, or leave them unset."


def _is_finite(factors: Factors) -> bool:
    # Squares must be finite too, or a score could overflow.
    return all(
        np.abs([array.min(initial=0), array.max(initial=0)]).max() < 1e9
        for array in factors.to_arrays().values()
        if array.dtype.kind == "f"
    )


def fault(factors: Factors, snapshot: Snapshot) -> str | None:
    """Why these factors must not serve, if there is a reason."""
    if not _is_finite(factors):
        return f"Training diverged: the factors are not finite. {_CURE}"
    if taste_spread(factors, snapshot) < _FLAT:
        return f"The factors have collapsed: every item gets the same score. {_CURE}"
    return None


def taste_spread(factors: Factors, snapshot: Snapshot) -> float:
    """The standard deviation of q.v over the items, for a typical user."""
    rng, events = np.random.default_rng(0), snapshot.events
    active = np.zeros(snapshot.user_count, np.bool_)
    active[events.users[events.kinds == Kind.POSITIVE]] = True
    users = rng.permutation(np.flatnonzero(active))[:_SAMPLED_USERS]
    items = factors.items[rng.permutation(np.flatnonzero(factors.known))[:_SAMPLED_ITEMS]]
    terms = (factors.terms(user, history) for user, history in histories(events, users, snapshot.user_count))
    spreads = [(items @ (own + vectors.sum(0))).std() for own, _, vectors in terms if len(items)]
    return float(np.mean(spreads)) if spreads else 0.0
