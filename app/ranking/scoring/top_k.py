"""The exact top k of several users' scores, from one pass over the items. The kernels are in `scan`."""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import cache, partial, reduce
from itertools import chain
from typing import NamedTuple

import numpy as np

from app.ranking.data.events import NO_ROWS, Floats, Mask, Rows
from app.ranking.scoring.scan import scan
from app.ranking.scoring.sketch import Sketch
from app.ranking.signals.profile import Profile
from app.ranking.signals.signal import ScoreTerms, Sparse

# Queries times items. Below this, a scan ends about as soon as another thread could have begun it.
_WORTH_SHARING = 300_000
_MASKS_KEPT = 32
_NO_MASK, _NO_SCORES, _NO_COLUMNS = np.empty(0, np.bool_), np.empty(0, np.float32), np.empty((0, 0), np.float32)


class Query(NamedTuple):
    """An item's score is the blend's for `profile`, if there is one, plus its value in `added`."""

    profile: Profile | None
    k: int
    excluded: Rows
    allowed: Mask | None = None
    added: Floats | None = None
    pinned: Rows = NO_ROWS
    """Items whose scores are wanted wherever they rank, and even if they are excluded."""


class Top(NamedTuple):
    """Best first, and ties by row."""

    rows: Rows
    scores: Floats
    pinned_scores: Floats


class ItemIndex:
    def __init__(self, matrix: Floats, order: Rows | None = None) -> None:
        """`order` is that of the blocks which a search's `ceilings` are for."""
        self._matrix = np.ascontiguousarray(matrix, np.float32)
        self._sketch = Sketch.of(self._matrix, np.arange(len(matrix), dtype=np.int32) if order is None else order)
        self._masks: dict[tuple[int, bytes], Mask] = {}

    def search(
        self, queries: Sequence[Query], terms: ScoreTerms, item_count: int, helper: Executor | None = None
    ) -> list[Top]:
        """The queries share their `allowed` and `added`. `item_count` includes items newer than the matrix.

        A `helper` scans for half of a large batch. It gets only the kernel: with Python to run, it would slow us.
        """
        count, (*_, allowed, added, _) = len(queries), queries[0]
        vectors = np.zeros((count, self._matrix.shape[1]), np.float32) if terms.vectors is None else terms.vectors
        weights, columns, ceilings = terms.mixed or (np.empty((count, 0), np.float32), _NO_COLUMNS, _NO_COLUMNS)
        shared = [scores[:item_count] for scores in (*terms.shared, added) if scores is not None]
        pinned, excluded = [query.pinned for query in queries], [query.excluded for query in queries]
        sizes = [*(term.sizes for term in terms.sparse), list(map(len, pinned)), list(map(len, excluded))]
        scan_for = partial(
            scan,
            self._matrix,
            *self._sketch[1:],
            vectors,
            vectors @ self._sketch.axes,
            weights,
            columns,
            ceilings,
            reduce(np.add, shared) if shared else _NO_SCORES,
            _NO_MASK if allowed is None else allowed,
            _NO_MASK if allowed is None else self._in_order(allowed),
            item_count,
            np.array(sizes),
            np.concatenate([*(term.rows for term in terms.sparse), *pinned, *excluded], dtype=np.int32),
            np.concatenate([_NO_SCORES, *(term.scores for term in terms.sparse)], dtype=np.float32),
            np.array([min(query.k, item_count) for query in queries]),
        )
        if helper and count > 1 and count * item_count >= _WORTH_SHARING:
            later = helper.submit(scan_for, count // 2, count)
            parts = [scan_for(0, count // 2), later.result()]
        else:
            parts = [scan_for(0, count)]
        found = chain.from_iterable(zip(*part, strict=True) for part in parts)
        return [
            Top(rows[:length], scores[:length], pinned_scores[: len(own)])
            for (rows, scores, length, pinned_scores), own in zip(found, pinned, strict=True)
        ]

    def _in_order(self, allowed: Mask) -> Mask:
        """Reordering a mask costs about as much as a scan, and few are in use at a time. So the latest are kept."""
        if not len(order := self._sketch.order):
            return allowed
        key = len(allowed), np.packbits(allowed).tobytes()
        if (ordered := self._masks.get(key)) is None:
            ordered = np.append(allowed, np.ones(max(len(order) - len(allowed), 0), np.bool_))
            ordered[: len(order)] = ordered.take(order)
            self._masks = dict([*self._masks.items(), (key, ordered)][-_MASKS_KEPT:])
        return ordered


def top_of(scores: Floats, k: int, excluded: Rows, allowed: Mask | None = None) -> Sparse:
    """For scores that are already known."""
    return _no_factors().search([Query(None, k, excluded, allowed, scores)], ScoreTerms(), len(scores))[0][:2]


@cache
def _no_factors() -> ItemIndex:
    return ItemIndex(np.zeros((0, 1), np.float32))
