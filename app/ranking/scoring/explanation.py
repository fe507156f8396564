"""Why an item is in a list: which signal made the difference, and which items of the history are behind that."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from app.ranking.data.events import NO_ROWS, Floats, Mask, Rows
from app.ranking.model.factors import Terms
from app.ranking.scoring.scorer import Scorer
from app.ranking.signals.profile import Profile
from app.ranking.signals.signal import Reason
from app.ranking.signals.trend import Trend

_MOST_TERMS = 2000
_MOST_CONTRIBUTIONS, _MOST_SOURCES = 5, 3
# An item of the history is named only if it does this much of what the strongest does.
_SOURCE_SHARE = 0.5
# These parts have no natural zero: only their differences between items mean anything.
_RELATIVE = {"trend", "novelty"}
_BY_DEFAULT = Reason("eligible", "Nothing better is left to list")


class Explanation(NamedTuple):
    reason: Reason
    sources: Rows  # The items of the history behind the reason, strongest first.
    contributions: list[tuple[int, float]]  # The items of the history that add most to the taste, and how much.
    lowered_by: Rows  # The disliked items that take most from it.


def history_terms(scorer: Scorer, profile: Profile) -> Terms | None:
    """The weightiest items of the history. Like `Scorer.profile`, it is safe to call at any time."""
    if not profile.personal or not (terms := scorer.taste.terms(profile)):
        return None
    kept = np.sort(np.argsort(-np.vecdot(terms.vectors, terms.vectors))[:_MOST_TERMS])
    return Terms(terms.own, terms.items[kept], terms.vectors[kept])


def explain(
    scorer: Scorer,
    profile: Profile,
    terms: Terms | None,
    rows: Rows,
    lifts: Mapping[str, Floats],
    other_reasons: Mapping[str, Reason],
) -> list[Explanation]:
    """`lifts` is what `lifts_above` gives. `other_reasons` has one for each part that is no signal's."""
    signals, names = {signal.name: signal for signal in scorer.state.signals}, list(lifts)
    table = np.array(list(lifts.values()))
    causes = [names[best] if table[best, n] > 0 else None for n, best in enumerate(table.argmax(0))]
    sources = {name: signals[name].sources(profile, rows) for name in signals if name in causes}

    items = terms.items if terms and profile.personal else rows[:0]
    is_disliked, explanations = np.isin(items, profile.summary.disliked), []
    for n, vector in enumerate(scorer.taste.vectors[rows] * scorer.taste.weight(profile)):
        shares, cause = terms.vectors @ vector if terms and len(items) else vector[:0], causes[n]
        if cause == scorer.taste.name:
            behind = _strongest(items, np.where(is_disliked, 0, shares))
        else:
            behind = (
                rows[:0] if (own := sources.get(cause or "")) is None else _strongest(profile.summary.liked, own[n])
            )
        reason = (
            signals[cause].reason_for(int(rows[n])) if cause in signals else other_reasons.get(cause or "", _BY_DEFAULT)
        )
        largest = np.flatnonzero(shares)[np.argsort(-shares[shares != 0], kind="stable")[:_MOST_CONTRIBUTIONS]]
        contributions = list(zip(items[largest].tolist(), shares[largest].tolist(), strict=True))
        explanations.append(
            Explanation(reason, behind, contributions, _strongest(items, np.where(is_disliked, -shares, 0)))
        )
    return explanations


def explain_alike(reason: Reason, count: int) -> list[Explanation]:
    """For a shelf that has one reason for all its items."""
    return [Explanation(reason, NO_ROWS, [], NO_ROWS)] * count


def explain_by_anchors(reason: Reason, anchors: Rows, ties: Floats) -> list[Explanation]:
    """`ties` has a row for each listed item, with its tie to each anchor. One with none only fills the shelf."""
    behind = (_strongest(anchors, own) for own in ties)
    return [Explanation(reason if len(own) else _BY_DEFAULT, own, [], NO_ROWS) for own in behind]


def lifts_above(parts: Mapping[str, Floats], typical: Mapping[str, Floats]) -> dict[str, Floats]:
    """By how much each part stands above its mean over a sample of the eligible items.

    A part that is not positive lifts nothing, even where other items' is lower still, unless it is `_RELATIVE`.
    """
    lifts = {name: part - typical[name].mean() for name, part in parts.items()}
    return {name: lift * (parts[name] > 0) if name not in _RELATIVE else lift for name, lift in lifts.items()}


def in_contrast(lifts: Mapping[str, Floats], is_for_anyone: Mask) -> dict[str, Floats]:
    """A trend is the same for everyone, so it cannot be why a user got an item that a stranger would not get.

    It stays the reason where nothing else lifts the item, as when the user has seen all that is more popular.
    """
    has_other_cause = np.any([lift > 0 for name, lift in lifts.items() if name != Trend.name], axis=0)
    is_personal = has_other_cause & ~is_for_anyone
    return {name: lift * ~is_personal if name == Trend.name else lift for name, lift in lifts.items()}


def _strongest(items: Rows, strengths: Floats) -> Rows:
    places = np.argsort(-strengths, kind="stable")[:_MOST_SOURCES]
    strongest: Rows = items[places[strengths[places] > _SOURCE_SHARE * strengths.max(initial=0)]]
    return strongest
