"""The exact top k of `matrix @ vector + bias`."""

import numpy as np

from app.ranking.events import Floats, Mask, Rows


class ItemIndex:
    def __init__(self, matrix: Floats) -> None:
        self._matrix = matrix

    def top(
        self,
        vector: Floats | None,
        bias: Floats,
        k: int,
        excluded: Rows,
        allowed: Mask | None = None,
        extra: tuple[Rows, Floats] | None = None,
    ) -> tuple[Rows, Floats]:
        """The best `k` rows and their scores, ties by row.

        `bias` has an entry for every item, also those newer than the matrix, and ranks alone when there
        is no vector. `extra` adds to some scores; it may name a row more than once.
        """
        scores = bias.copy()
        if vector is not None:
            scores[: len(self._matrix)] += self._matrix @ vector
        if extra is not None:
            np.add.at(scores, *extra)
        if allowed is not None:
            scores[~allowed] = -np.inf
        scores[excluded[excluded < len(scores)]] = -np.inf
        floor = np.partition(scores, -k)[-k] if k < len(scores) else -np.inf
        rows = np.flatnonzero((scores >= floor) & (scores > -np.inf))
        rows = rows[np.argsort(-scores[rows], kind="stable")[:k]]
        return rows.astype(np.int32), scores[rows]
