"""The pairwise loss against many negatives at once: log(1 + sum of exp(-margin)), which is BPR's for one.

A batch shares its negatives, so nearly all the work is three matrix products.
"""

import numpy as np
from numpy.typing import NDArray

from app.ranking.events import Floats, Rows
from app.ranking.jit import kernel
from app.ranking.recipes.timeline import Timeline


def contrast(
    timeline: Timeline, weights: Floats, questions: Floats, items: Floats, negatives: Rows, counts: Floats
) -> tuple[float, Floats, Floats]:
    """The loss, and its gradients for `questions` and for `items`.

    `weights` has an entry for each positive. `counts[user, n]` is how many items `negatives[n]`, which
    are distinct, stands for in the eyes of that user: zero for one of their own positives.
    """
    against = items[negatives]
    odds = questions @ against.T
    np.exp(odds, out=odds)
    for_questions, for_items = np.zeros_like(questions), np.zeros_like(items)
    owned = timeline.moments[timeline.users]
    loss = _weigh(
        owned, timeline.pieces, timeline.items, weights, questions, items, counts, odds, for_questions, for_items
    )
    for_questions += odds @ against
    for_items[negatives] += odds.T @ questions
    return loss, for_questions, for_items


@kernel
def _weigh(
    owned: NDArray[np.intp],
    pieces: NDArray[np.intp],
    positives: Rows,
    weights: Floats,
    questions: Floats,
    items: Floats,
    counts: Floats,
    odds: Floats,
    for_questions: Floats,
    for_items: Floats,
) -> float:
    """Add the positives' share of both gradients, and turn `odds` into the gradient for the negatives' scores."""
    loss = 0.0
    for user in range(len(owned) - 1):
        for piece in range(owned[user], owned[user + 1]):
            rivals, blame = np.float32(1e-20), np.float32(0)
            for n in range(odds.shape[1]):
                rivals += odds[piece, n] * counts[user, n]
            for n in range(pieces[piece], pieces[piece + 1]):
                item, score = positives[n], np.float32(0)
                for f in range(items.shape[1]):
                    score += questions[piece, f] * items[item, f]
                total = rivals + np.exp(score)
                loss += weights[n] * (np.log(total) - score)
                blame += weights[n] / total
                error = weights[n] * rivals / total
                for f in range(items.shape[1]):
                    for_questions[piece, f] -= error * items[item, f]
                    for_items[item, f] -= error * questions[piece, f]
            for n in range(odds.shape[1]):
                odds[piece, n] *= blame * counts[user, n]
    return loss
