"""A small copy of the item matrix, from which a score is bounded without reading most of it.

Rows are turned onto their principal axes, so that the first few carry most of any dot product, and are rounded to
8 bits. The axes are read a stage at a time. By Cauchy-Schwarz, those that are left can add at most the product of
what is left of the two lengths.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from app.ranking.data.events import Floats, Rows
from app.ranking.kernels.block_bounds import LANES, STAGE, ZERO_CODE
from app.ranking.kernels.jit import inner_kernel, kernel

# The largest code, and the greatest length of one stage's codes before rounding, which adds at most 2.83 to it.
# Then two products fit 16 bits, as 2 * 255 * 63 does, and so does a dot product, as 202.83 * 160.83 does.
_ROW_LIMITS, _QUERY_LIMITS = (127, 200), (63, 158)
_FLOAT_ERROR = 1e-4  # Covers float32's own rounding, as a share of a row's length.
REST_PARTS = np.float32(255)  # A rest is counted in parts of the length of its block's longest row.
_SAMPLE = 20_000
_BLOCKS_AT_ONCE = 64
_TINY = 1e-30  # Keeps a divisor above zero.


class Sketch(NamedTuple):
    """Rows lie in blocks of `LANES`."""

    axes: Floats  # As columns, with zeros to fill the last stage.
    order: Rows  # The row in each place.
    codes: NDArray[np.uint8]  # By stage, block, pair of axes, lane, and place in the pair.
    rests: NDArray[np.uint8]  # By stage, block and lane: a row's length on the later stages' axes, rounded up.
    steps: Floats  # By stage and block: what a code of 1 stands for.
    slacks: Floats  # By block: the most that rounding has moved a row, and the length of the longest.

    @classmethod
    def of(cls, matrix: Floats, order: Rows) -> Self:
        sample = np.nan_to_num(matrix[:: len(matrix) // _SAMPLE + 1]).astype(np.float64)
        axes = np.linalg.eigh(sample.T @ sample)[1][:, ::-1]
        stages, blocks = -(-len(axes) // STAGE), -(-len(matrix) // LANES)
        sketch = cls(
            np.pad(axes.astype(np.float32), ((0, 0), (0, stages * STAGE - len(axes)))),
            order,
            np.full((stages, blocks, STAGE // 2, LANES, 2), ZERO_CODE, np.uint8),
            np.zeros((stages, blocks, LANES), np.uint8),
            np.zeros((stages, blocks), np.float32),
            np.zeros((blocks, 2), np.float32),
        )
        for first in range(0, blocks, _BLOCKS_AT_ONCE):
            rows = order[first * LANES : (first + _BLOCKS_AT_ONCE) * LANES]
            _round_rows(matrix[rows] @ sketch.axes, first, *sketch[2:])
        return sketch


@kernel
def round_queries(turned: Floats) -> tuple[NDArray[np.int8], Floats, Floats, Floats]:
    """Takes queries on the axes. Gives each one's codes, rests and steps, its length, and how far rounding moved it."""
    count, stages = len(turned), turned.shape[1] // STAGE
    codes, rests = np.zeros((count, stages, STAGE), np.int8), np.zeros((count, stages), np.float32)
    steps, slacks = np.empty((count, stages), np.float32), np.empty((count, 2), np.float32)
    for n in range(count):
        lost, square = 0.0, 0.0
        for stage in range(stages - 1, -1, -1):
            rests[n, stage], steps[n, stage] = np.sqrt(square), _step(turned, n, stage, _QUERY_LIMITS)
            for axis in range(STAGE):
                value = turned[n, stage * STAGE + axis]
                code = codes[n, stage, axis] = np.rint(value / steps[n, stage])
                lost += (value - np.float64(code) * steps[n, stage]) ** 2
                square += np.float64(value) ** 2
        slacks[n, 0], slacks[n, 1] = np.sqrt(square), np.sqrt(lost)
    return codes, rests, steps, slacks


@kernel
def _round_rows(
    turned: Floats, first: int, codes: NDArray[np.uint8], rests: NDArray[np.uint8], steps: Floats, slacks: Floats
) -> None:
    """Fill the sketch from block `first` on."""
    for row in range(len(turned)):
        block = first + row // LANES
        for stage in range(len(codes)):
            steps[stage, block] = max(steps[stage, block], _step(turned, row, stage, _ROW_LIMITS))
    lengths = np.empty((len(turned), len(codes)))
    for row in range(len(turned)):
        block, lane, lost, square = first + row // LANES, row % LANES, 0.0, 0.0
        for stage in range(len(codes) - 1, -1, -1):
            lengths[row, stage], step = np.sqrt(square), steps[stage, block]
            for axis in range(STAGE):
                value = turned[row, stage * STAGE + axis]
                code = np.rint(value / step)
                codes[stage, block, axis // 2, lane, axis % 2] = code + ZERO_CODE
                lost += (value - np.float64(code) * step) ** 2
                square += np.float64(value) ** 2
        slacks[block, 0] = max(slacks[block, 0], np.sqrt(lost) + _FLOAT_ERROR * np.sqrt(square))
        slacks[block, 1] = max(slacks[block, 1], np.sqrt(lost) + np.sqrt(square))
    for row in range(len(turned)):
        block = first + row // LANES
        for stage in range(len(codes)):
            parts = np.ceil(REST_PARTS * lengths[row, stage] / max(slacks[block, 1], _TINY))
            rests[stage, block, row % LANES] = parts if parts < REST_PARTS else REST_PARTS


@inner_kernel
def _step(turned: Floats, row: int, stage: int, limits: tuple[int, int]) -> float:
    largest, square = _TINY, 0.0
    for axis in range(STAGE):
        value = np.float64(turned[row, stage * STAGE + axis])
        largest, square = max(largest, abs(value)), square + value * value
    return float(max(largest / limits[0], np.sqrt(square) / limits[1]))
