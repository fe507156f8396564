"""The exact top k of `matrix @ vector + bias`, found by reading a quarter of the bytes.

An 8-bit copy of the matrix bounds each score from above. Only a row whose bound beats the
k-th best so far is scored exactly, so rounding costs time and never changes the result.
"""

import heapq

import numpy as np
from numpy.typing import NDArray

from app.ranking.events import Floats, Mask, Rows
from app.ranking.jit import kernel

_CODE_LIMIT = 127
# With up to 1,024 factors, no sum of products overflows 32 bits.
_QUERY_LIMIT = 16_383
_NO_ROWS, _NO_SCORES, _NO_MASK = np.empty(0, np.int32), np.empty(0, np.float32), np.empty(0, np.bool_)


class ItemIndex:
    def __init__(self, matrix: Floats) -> None:
        # Always read-only, so that one compiled kernel serves a fresh matrix and a stored one.
        self._matrix = np.ascontiguousarray(matrix, np.float32).view()
        self._matrix.flags.writeable = False
        self._rounded = _round_rows(self._matrix)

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
        mask = _NO_MASK if allowed is None else allowed
        base = _base_scores(bias, excluded, mask, *(extra or (_NO_ROWS, _NO_SCORES)))
        return _scan(self._matrix, *self._rounded, _NO_SCORES if vector is None else vector, base, k)


@kernel
def _round_rows(matrix: Floats) -> tuple[NDArray[np.int8], Floats, Floats]:
    """Each row's codes, its step, and the most that rounding can hide from a query of length one."""
    count, factors = matrix.shape
    codes = np.zeros((count, factors), np.int8)
    steps, slacks = np.zeros(count, np.float32), np.zeros(count, np.float32)
    query_error = np.sqrt(factors) / _QUERY_LIMIT
    for row in range(count):
        step = np.float32(_largest(matrix[row]) / _CODE_LIMIT)
        lost = kept = 0.0
        for factor in range(factors):
            if step > 1e-30:
                codes[row, factor] = np.rint(matrix[row, factor] / step)
            rounded = np.float64(codes[row, factor]) * step
            lost += (matrix[row, factor] - rounded) ** 2
            kept += rounded**2
        steps[row], slacks[row] = step, np.sqrt(lost) + np.sqrt(kept) * query_error
    return codes, steps, slacks


@kernel
def _largest(values: Floats) -> float:
    largest = 0.0
    for value in values:
        largest = max(largest, abs(value))
    return largest


@kernel
def _base_scores(bias: Floats, excluded: Rows, allowed: Mask, extra_rows: Rows, extra: Floats) -> Floats:
    """All of each score but the product, and minus infinity for a row that is ruled out."""
    base = bias.copy()
    for n, row in enumerate(extra_rows):
        if row < len(base):
            base[row] += extra[n]
    for row in excluded:
        if row < len(base):
            base[row] = -np.inf
    for row in range(min(len(allowed), len(base))):
        base[row] = base[row] if allowed[row] else -np.inf
    return base


@kernel
def _scan(
    matrix: Floats,
    codes: NDArray[np.int8],
    steps: Floats,
    slacks: Floats,
    vector: Floats,
    base: Floats,
    k: int,
) -> tuple[Rows, Floats]:
    step = max(_largest(vector), 1e-30) / _QUERY_LIMIT
    query, length = np.empty(len(vector), np.int16), 0.0
    for factor, value in enumerate(vector):
        query[factor] = np.rint(value / step)
        length += np.float64(value) ** 2
    query_step, query_length = np.float32(step), np.float32(np.sqrt(length))
    modelled = min(len(matrix), len(base)) if len(vector) else 0

    # The worst of the best stands first: the lowest score, and among equals the highest row.
    best = [(np.float32(-np.inf), 0)] * max(1, min(k, len(base)))
    floor = best[0][0]
    for row in range(len(base)):
        score = base[row]
        if row < modelled:
            rough = np.float32(_integer_dot(codes[row], query)) * steps[row] * query_step
            if score + (rough + slacks[row] * query_length) < floor or score == -np.inf:
                continue
            score += _dot(matrix[row], vector)
        if score > floor:
            heapq.heapreplace(best, (score, -row))
            floor = best[0][0]

    rows, scores, count = np.empty(len(best), np.int32), np.empty(len(best), np.float32), 0
    for place in range(len(best) - 1, -1, -1):
        score, negated_row = heapq.heappop(best)
        rows[place], scores[place] = -negated_row, score
        count += int(score > -np.inf)
    return rows[: min(count, k)], scores[: min(count, k)]


@kernel
def _integer_dot(codes: NDArray[np.int8], query: NDArray[np.int16]) -> np.int32:
    # The casts keep Numba from widening to 64 bits, which would rule out the multiply-add instruction.
    total = np.int32(0)
    for factor in range(len(codes)):
        total = np.int32(total + np.int32(codes[factor]) * np.int32(query[factor]))
    return total


@kernel
def _dot(row: Floats, vector: Floats) -> np.float32:
    total = np.float32(0)
    for factor in range(len(row)):
        total += row[factor] * vector[factor]
    return total
