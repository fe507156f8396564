"""Margins between pairs of items, from the same terms as a list's scores."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from app.lists.arrange import ListBuilder
from app.lists.replies import Margin, Margins, ScoredItem
from app.lists.user_context import UserContext
from app.ranking.data.events import Rows


def margins_between(
    user_id: str,
    user: UserContext,
    ids: Sequence[str],
    positives: Rows,
    negatives: Rows,
    within: ListBuilder | None = None,
) -> list[Margin]:
    """`within` is a list whose strategy and rules apply."""
    rows = np.concatenate([positives, negatives])
    standing = within.standing(rows) if within else None
    found = standing.parts if standing else user.loaded_model.scorer.parts(user.profile, rows)
    parts = {name: values.astype(float) for name, values in found.items()}
    scores = np.sum(list(parts.values()), axis=0)
    seen = np.isin(rows, user.seen)

    def scored(n: int) -> ScoredItem:
        item: ScoredItem = {"item_id": ids[rows[n]], "score": float(scores[n]), "seen": bool(seen[n])}
        if standing:
            item["eligible"] = bool(standing.competes[n] or standing.pinned_at[n])
            if position := standing.pinned_at[n]:
                item["pinned_at"] = position
        return item

    def margin(above: int, below: int) -> Margin:
        difference = float(scores[above] - scores[below])
        return {
            "user_id": user_id,
            "model_version": user.loaded_model.version,
            "margin": difference,
            "probability": float(expit(difference)),
            "positive": scored(above),
            "negative": scored(below),
            "parts": {name: float(values[above] - values[below]) for name, values in parts.items()},
        }

    return [margin(n, n + len(positives)) for n in range(len(positives))]


def summarise(margins: list[Margin]) -> Margins:
    """A tie counts as half right."""
    signs = np.sign([entry["margin"] for entry in margins])
    auc = float(signs.mean() + 1) / 2 if margins else None
    return {"margins": sorted(margins, key=lambda entry: entry["margin"]), "auc": auc}
