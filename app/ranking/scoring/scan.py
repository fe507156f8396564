"""Exact maximum inner product search: the top k of `matrix @ vector` plus other terms, reading a tenth of the bytes.

The few items that a user has a sparse term for are scored first, and set a high floor. For every other item, a sketch
of the matrix bounds the score from above, more tightly with each stage that is read. Only a row whose bound beats the
k-th best so far is scored exactly, so a loose bound costs time and never changes the result.

The sketch holds the rows in blocks of about equal trend, highest first. So one ceiling bounds a whole block's trend.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.ranking.data.events import Floats, Mask, Rows
from app.ranking.kernels.block_bounds import LANES, tighten
from app.ranking.kernels.jit import inner_kernel, kernel
from app.ranking.kernels.prefetch import ROWS_AHEAD, prefetch
from app.ranking.scoring.sketch import REST_PARTS, round_queries

Counts = NDArray[np.int64]
Bits = NDArray[np.uint8]

# Every query of a batch scans this many rows, which fit a core's own cache, before any goes on to the next.
_TILE = 10 * LANES
_NO_ROW = -1
_ROUNDING, _LEAST = np.float32(1e-6), np.float32(1e-30)  # A little more than float32 can be off by, in a short sum.
_wide: Any = np.int64  # Rows are passed on as one type, or each helper would be compiled twice.


@kernel
def scan(
    matrix: Floats,
    order: Rows,
    codes: NDArray[np.uint8],
    rests: NDArray[np.uint8],
    steps: Floats,
    slacks: Floats,
    vectors: Floats,
    turned: Floats,
    weights: Floats,
    columns: Floats,
    ceilings: Floats,
    shared: Floats,
    allowed: Mask,
    allowed_places: Mask,
    item_count: int,
    sizes: Counts,
    rows: Rows,
    parts: Floats,
    ks: Counts,
    start: int,
    stop: int,
) -> tuple[Rows, Floats, Rows, Floats]:
    """Gives each query from `start` to `stop` its best rows, their scores, how many those are, and its pins' scores.

    `sizes` has a row for each sparse term, then one for the pinned rows and one for the excluded. Each says how many
    of `rows` are each query's. `parts` has the sparse terms' values. An empty `shared` or `allowed` has no effect.
    `allowed_places` is `allowed` in the sketch's `order`.
    """
    vectors, weights, ks = vectors[start:stop], weights[start:stop], ks[start:stop]
    # Heaps with the worst of the best on top: the lowest score, and among equals the highest row.
    best_rows = np.full((len(ks), max(ks.max(), 1)), _NO_ROW, np.int32)
    best = np.full(best_rows.shape, -np.inf, np.float32)
    is_scored = np.zeros((len(ks), item_count // 8 + 1), np.uint8)
    pinned_scores = np.empty((len(ks), sizes[-2].max()), np.float32)
    totals, met, ends = np.empty(item_count, np.float32), np.empty(len(rows) + 1, np.int32), np.cumsum(sizes)
    for n in range(len(ks)):
        marks, vector, own_weights, count = is_scored[n], vectors[n], weights[n], 0
        for term in range(len(sizes)):
            size, end = sizes[term, start + n], ends[term * sizes.shape[1] + start + n]
            for place in range(end - size, end):
                row = _wide(rows[place])
                if row >= item_count:
                    continue
                if not _is_marked(marks, row):
                    marks[row >> 3] |= 1 << (row & 7)
                    totals[row], met[count], count = 0, row, count + 1
                if term < len(sizes) - 2:
                    totals[row] += parts[place]
                elif term == len(sizes) - 2:
                    score = _dense(own_weights, columns, shared, row) + totals[row] + _dot(matrix, row, vector)
                    pinned_scores[n, place - end + size] = score
                else:
                    totals[row] = -np.inf
        for place in range(count if ks[n] else 0):
            prefetch(matrix, met[min(place + ROWS_AHEAD, count - 1)])
            row = _wide(met[place])
            if totals[row] > -np.inf and (row >= len(allowed) or allowed[row]):
                score = _dense(own_weights, columns, shared, row) + totals[row] + _dot(matrix, row, vector)
                _offer(best[n], best_rows[n], ks[n], score, row)

    queries, query_rests, query_steps, query_slacks = round_queries(turned[start:stop])
    (stages, sketched), common, sums = steps.shape, np.empty(_TILE, np.float32), np.empty(LANES, np.float32)
    for tile in range(0, item_count, _TILE):
        size = min(item_count - tile, _TILE)
        _fill_common(common, order, tile, size, shared, allowed_places)
        for n in range(len(ks)):
            vector, own_weights, own_best, own_rows, marks = vectors[n], weights[n], best[n], best_rows[n], is_scored[n]
            for first in range(0, size if ks[n] else 0, LANES):
                block = (tile + first) // LANES
                floor = own_best[0] - _ceiling(own_weights, ceilings, block)
                if block < sketched or own_rows[0] > tile + first:  # An equal score might win by its row.
                    floor -= _ROUNDING * abs(own_best[0]) + _LEAST
                _copy(sums, common, first)
                if query_slacks[n, 0] > 0 and block < sketched:
                    floor -= slacks[block, 0] * query_slacks[n, 0] + slacks[block, 1] * query_slacks[n, 1]
                    is_open = _has_above(sums, floor - slacks[block, 1] * query_slacks[n, 0])
                    for stage in range(stages):
                        if not is_open:
                            break
                        step = steps[stage, block] * query_steps[n, stage]
                        rest = slacks[block, 1] * query_rests[n, stage] / REST_PARTS
                        place, query = stage * sketched + block, n * stages + stage
                        is_open = tighten(codes, rests, place, queries, query, sums, step, rest, floor)
                else:
                    is_open = _has_above(sums, floor)
                for lane in range(LANES if is_open else 0):
                    if not sums[lane] > floor:
                        continue
                    row = _row_at(order, tile + first + lane)
                    if not _is_marked(marks, row):
                        score = _dense(own_weights, columns, shared, row)
                        if query_slacks[n, 0] > 0:
                            score += _dot(matrix, row, vector)
                        _offer(own_best, own_rows, ks[n], score, row)
    return best_rows, best, _sort_heaps(best, best_rows, ks), pinned_scores


@inner_kernel
def _row_at(order: Rows, place: int) -> int:
    """Items that are newer than the matrix follow it, in the order of their rows."""
    return _wide(order[place]) if place < len(order) else place


@inner_kernel
def _is_marked(marks: Bits, row: int) -> bool:
    return bool(marks[row >> 3] >> (row & 7) & 1)


@inner_kernel
def _fill_common(common: Floats, order: Rows, tile: int, size: int, shared: Floats, allowed_places: Mask) -> None:
    """The terms of one tile that all queries share, and minus infinity for a row that is barred or does not exist."""
    for lane in range(len(common)):
        common[lane] = 0 if lane < size else -np.inf
    for lane in range(np.uint64(max(min(size, len(allowed_places) - tile), 0))):
        common[lane] = 0 if allowed_places[np.uint64(tile) + lane] else -np.inf
    for lane in range(size if len(shared) else 0):
        common[lane] += shared[np.uint64(_row_at(order, tile + lane))]


@inner_kernel
def _copy(sums: Floats, common: Floats, first: int) -> None:
    for lane in range(np.uint64(LANES)):
        sums[lane] = common[np.uint64(first) + lane]


@inner_kernel
def _ceiling(weights: Floats, ceilings: Floats, block: int) -> np.float32:
    total = np.float32(0)
    for n, weight in enumerate(weights):
        total += weight * ceilings[n, block] + _ROUNDING * abs(weight * ceilings[n, block])
    return total


@inner_kernel
def _has_above(sums: Floats, floor: np.float32) -> bool:
    above = np.int32(0)
    for lane in range(np.uint64(LANES)):
        above = np.int32(above + (sums[lane] > floor))
    return bool(above)


@inner_kernel
def _dense(weights: Floats, columns: Floats, shared: Floats, row: int) -> np.float32:
    total = np.float32(0)
    for n, weight in enumerate(weights):
        if weight:
            total += weight * columns[n, row]
    return np.float32(total + shared[row]) if len(shared) else total


@inner_kernel
def _dot(matrix: Floats, row: int, vector: Floats) -> np.float32:
    total = np.float32(0)
    for factor in range(len(vector) if row < len(matrix) else 0):
        total += matrix[row, factor] * vector[factor]
    return total


@inner_kernel
def _offer(scores: Floats, rows: Rows, size: int, score: np.float32, row: int) -> None:
    """Put a row in place of the heap's worst, if it is better."""
    if score > scores[0] or (score == scores[0] and row < rows[0]):
        _sift_down(scores, rows, size, score, row)


@inner_kernel
def _sift_down(scores: Floats, rows: Rows, size: int, score: np.float32, row: int) -> None:
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and (scores[child + 1], rows[child]) < (scores[child], rows[child + 1]):
            child += 1
        if (score, rows[child]) <= (scores[child], row):
            break
        scores[place], rows[place], place = scores[child], rows[child], child
    scores[place], rows[place] = score, row


@kernel
def _sort_heaps(scores: Floats, rows: Rows, sizes: Counts) -> Rows:
    """Heapsort, best first. Gives how many rows each heap really holds."""
    counts = np.zeros(len(sizes), np.int32)
    for n, size in enumerate(sizes):
        for last in range(size - 1, -1, -1):
            worst, worst_row = scores[n, 0], rows[n, 0]
            _sift_down(scores[n], rows[n], last, scores[n, last], _wide(rows[n, last]))
            scores[n, last], rows[n, last] = worst, worst_row
            counts[n] += worst_row != _NO_ROW
    return counts
