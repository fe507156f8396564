"""Exact maximum inner product search: the top k of `matrix @ vector` plus other terms, reading a tenth of the bytes.

The few items that a user has a sparse term for are scored first, and set a high floor. For every other item, a sketch
of the matrix bounds the score from above, more tightly with each stage that is read. Only a row whose bound beats the
k-th best so far is scored exactly, so a loose bound costs time and never changes the result.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.ranking.data.events import Floats, Mask, Rows
from app.ranking.kernels.block_bounds import LANES, tighten
from app.ranking.kernels.jit import inner_kernel, kernel
from app.ranking.kernels.prefetch import ROWS_AHEAD, prefetch
from app.ranking.scoring.sketch import round_queries

Counts = NDArray[np.int64]
Bits = NDArray[np.uint8]

# Every query of a batch scans this many rows, which fit a core's own cache, before any goes on to the next.
_TILE = 10 * LANES
_NO_ROW = -1
_wide: Any = np.int64  # Rows are passed on as one type, or each helper would be compiled twice.


@kernel
def scan(
    matrix: Floats,
    codes: NDArray[np.uint8],
    rests: Floats,
    steps: Floats,
    slacks: Floats,
    vectors: Floats,
    turned: Floats,
    weights: Floats,
    columns: Floats,
    shared: Floats,
    allowed: Mask,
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
    """
    # Heaps with the worst of the best on top: the lowest score, and among equals the highest row.
    best_rows = np.full((len(ks), max(ks.max(), 1)), _NO_ROW, np.int32)
    best = np.full(best_rows.shape, -np.inf, np.float32)
    is_scored = np.zeros((len(ks), item_count // 8 + 1), np.uint8)
    pinned_scores = np.empty((len(ks), sizes[-2].max()), np.float32)
    totals, met, ends = np.empty(item_count, np.float32), np.empty(len(rows) + 1, np.int32), np.cumsum(sizes)
    for n in range(start, stop):
        marks, vector, own_weights, count = is_scored[n], vectors[n], weights[n], 0
        for term in range(len(sizes)):
            end = ends[term * len(ks) + n]
            for place in range(end - sizes[term, n], end):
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
                    pinned_scores[n, place - end + sizes[term, n]] = score
                else:
                    totals[row] = -np.inf
        for place in range(count if ks[n] else 0):
            prefetch(matrix, met[min(place + ROWS_AHEAD, count - 1)])
            row = _wide(met[place])
            if totals[row] > -np.inf and (row >= len(allowed) or allowed[row]):
                score = _dense(own_weights, columns, shared, row) + totals[row] + _dot(matrix, row, vector)
                _offer(best[n], best_rows[n], ks[n], score, row)

    queries, query_rests, query_steps, query_slacks = round_queries(turned)
    (stages, sketched), common, sums = steps.shape, np.empty(_TILE, np.float32), np.empty(_TILE, np.float32)
    for tile in range(0, item_count, _TILE):
        size = min(item_count - tile, _TILE)
        _fill_common(common, tile, size, shared, allowed)
        for n in range(start, stop):
            vector, own_weights, own_best, own_rows, marks = vectors[n], weights[n], best[n], best_rows[n], is_scored[n]
            _fill_dense(sums, common, tile, size, own_weights, columns)
            for first in range(0, size if ks[n] else 0, LANES):
                block, floor = (tile + first) // LANES, own_best[0]
                if own_rows[0] > tile + first:  # An equal score would win by its row.
                    floor = np.nextafter(floor, np.float32(-np.inf))
                if has_taste := query_slacks[n, 0] > 0 and block < sketched:
                    floor -= slacks[block, 0] * query_slacks[n, 0] + slacks[block, 1] * query_slacks[n, 1]
                    for stage in range(stages):
                        step, rest = steps[stage, block] * query_steps[n, stage], query_rests[n, stage]
                        place, query = stage * sketched + block, n * stages + stage
                        is_open = tighten(codes, rests, place, queries, query, sums, first, step, rest, floor)
                        if not is_open:
                            break
                else:
                    is_open = _has_above(sums, first, floor)
                for lane in range(first, first + LANES if is_open else first):
                    row, score = tile + lane, sums[lane]
                    if score > floor and not _is_marked(marks, row):
                        if has_taste:
                            score = _dense(own_weights, columns, shared, row) + _dot(matrix, row, vector)
                        _offer(own_best, own_rows, ks[n], score, row)
    counts = _sort_heaps(best, best_rows, ks)
    return best_rows[start:stop], best[start:stop], counts[start:stop], pinned_scores[start:stop]


@inner_kernel
def _is_marked(marks: Bits, row: int) -> bool:
    return bool(marks[row >> 3] >> (row & 7) & 1)


@inner_kernel
def _fill_common(common: Floats, tile: int, size: int, shared: Floats, allowed: Mask) -> None:
    """The terms of one tile that all queries share, and minus infinity for a row that is barred or does not exist."""
    start = np.uint64(tile)
    for lane in range(len(common)):
        common[lane] = 0 if lane < size else -np.inf
    for lane in range(np.uint64(max(min(size, len(allowed) - tile), 0))):
        common[lane] = 0 if allowed[start + np.uint64(lane)] else -np.inf
    for lane in range(np.uint64(size if len(shared) else 0)):
        common[lane] += shared[start + np.uint64(lane)]


@inner_kernel
def _fill_dense(sums: Floats, common: Floats, tile: int, size: int, weights: Floats, columns: Floats) -> None:
    start = np.uint64(tile)
    for lane in range(len(sums)):
        sums[lane] = common[lane]
    for n, weight in enumerate(weights):
        for lane in range(np.uint64(size if weight else 0)):
            sums[lane] += weight * columns[n, start + np.uint64(lane)]


@inner_kernel
def _has_above(sums: Floats, first: int, floor: np.float32) -> bool:
    above = np.int32(0)
    for lane in range(np.uint64(first), np.uint64(first + LANES)):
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
