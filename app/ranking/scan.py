"""The exact top k of `matrix @ vector + bias`, found by reading a quarter of the bytes.

An 8-bit copy of the matrix bounds each score from above. Only a row whose bound beats the
k-th best so far is scored exactly, so rounding costs time and never changes the result.
"""

import heapq

import numpy as np
from numpy.typing import NDArray

from app.ranking.events import Floats, Mask, Rows
from app.ranking.integer_dots import LANES, block_dots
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
    """By block and lane: each row's codes, its step, and the most that rounding can hide from a unit query."""
    count, factors = matrix.shape
    blocks = -(-count // LANES)
    codes = np.zeros((blocks, -(-factors // 2), LANES, 2), np.int8)
    steps, slacks = np.zeros((blocks, LANES), np.float32), np.zeros((blocks, LANES), np.float32)
    for row in range(count):
        block, lane = divmod(row, LANES)
        step = np.float32(_largest(matrix[row]) / _CODE_LIMIT)
        lost = kept = 0.0
        for factor in range(factors):
            code = np.rint(matrix[row, factor] / step)
            codes[block, factor // 2, lane, factor % 2] = code
            rounded = np.float64(code) * step
            lost += (matrix[row, factor] - rounded) ** 2
            kept += rounded**2
        steps[block, lane], slacks[block, lane] = step, np.sqrt(lost) + np.sqrt(kept * factors) / _QUERY_LIMIT
    return codes, steps, slacks


@kernel
def _largest(values: Floats) -> float:
    largest = 1e-30  # Above zero, since it becomes a divisor.
    for value in values:
        largest = max(largest, abs(value))
    return largest


@kernel
def _base_scores(bias: Floats, excluded: Rows, allowed: Mask, extra_rows: Rows, extra: Floats) -> Floats:
    """By block and lane: all of each score but the product, and minus infinity for a row that is ruled out."""
    base = np.empty(-(-len(bias) // LANES) * LANES, np.float32)
    for row in range(len(bias)):
        base[row] = bias[row]
    base[len(bias) :] = -np.inf
    for n, row in enumerate(extra_rows):
        if row < len(base):
            base[row] += extra[n]
    for row in excluded:
        if row < len(base):
            base[row] = -np.inf
    for row in range(min(len(allowed), len(base))):
        base[row] = base[row] if allowed[row] else -np.inf
    return base.reshape(len(base) // LANES, LANES)


@kernel
def _scan(
    matrix: Floats, codes: NDArray[np.int8], steps: Floats, slacks: Floats, vector: Floats, base: Floats, k: int
) -> tuple[Rows, Floats]:
    query, step, length = _round_query(vector)
    dots, bounds = np.empty(LANES, np.int32), np.empty(LANES, np.float32)
    modelled = len(matrix) if len(vector) else 0
    # A heap with the worst of the best on top: the lowest score, and among equals the highest row.
    best = [(np.float32(-np.inf), 0)] * max(1, min(k, base.size))
    floor = best[0][0]
    for block in range(len(base)):
        if block * LANES < modelled:
            block_dots(codes, block, query, dots)
            for lane in range(LANES):
                product = np.float32(dots[lane]) * steps[block, lane] * step + slacks[block, lane] * length
                bounds[lane] = base[block, lane] + product
        else:
            for lane in range(LANES):
                bounds[lane] = base[block, lane]
        if not _any_above(bounds, floor):
            continue
        for lane in range(LANES):
            if bounds[lane] > floor:
                row, score = block * LANES + lane, base[block, lane]
                if row < modelled:
                    score += _dot(matrix, row, vector)
                if score > floor:
                    heapq.heapreplace(best, (score, -row))
                    floor = best[0][0]
    return _best_first(best, k)


@kernel
def _round_query(vector: Floats) -> tuple[NDArray[np.int16], np.float32, np.float32]:
    """Its codes, in whole pairs, its step and its length."""
    step, squares = _largest(vector) / _QUERY_LIMIT, 0.0
    query = np.zeros(len(vector) + len(vector) % 2, np.int16)
    for factor, value in enumerate(vector):
        query[factor] = np.rint(value / step)
        squares += np.float64(value) ** 2
    return query, np.float32(step), np.float32(np.sqrt(squares))


@kernel
def _any_above(values: Floats, floor: np.float32) -> bool:
    above = False
    for n in range(len(values)):  # No early exit, so that the loop is vectorised.
        above |= values[n] > floor
    return above


@kernel
def _dot(matrix: Floats, row: int, vector: Floats) -> np.float32:
    total = np.float32(0)
    for factor in range(len(vector)):
        total += matrix[row, factor] * vector[factor]
    return total


@kernel
def _best_first(heap: list[tuple[np.float32, int]], k: int) -> tuple[Rows, Floats]:
    rows, scores, count = np.empty(len(heap), np.int32), np.empty(len(heap), np.float32), 0
    for place in range(len(heap) - 1, -1, -1):
        score, negated_row = heapq.heappop(heap)
        rows[place], scores[place] = -negated_row, score
        count += int(score > -np.inf)
    return rows[: min(count, k)], scores[: min(count, k)]
