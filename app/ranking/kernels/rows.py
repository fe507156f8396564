"""Operations on the rows of an array: resizing, gathering, and L2 normalisation with its gradient."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from app.ranking.kernels.jit import kernel
from app.ranking.kernels.prefetch import ROWS_AHEAD, prefetch

Value = TypeVar("Value", bound=np.generic)

# Added to a squared length, so that a row of zeros is not divided by zero.
_EPSILON = 1e-12


def resized(array: NDArray[Value], rows: int) -> NDArray[Value]:
    """A copy, cut off or padded with zeros."""
    copy = np.zeros((rows, *array.shape[1:]), array.dtype)
    copy[: len(array)] = array[:rows]
    return copy


def mask_of(rows: NDArray[np.integer], count: int) -> NDArray[np.bool_]:
    mask = np.zeros(count, np.bool_)
    mask[rows] = True
    return mask


def distinct(*arrays: NDArray[Value]) -> NDArray[Value]:
    """Their values, sorted, once each. NumPy's `unique` hashes, which is ten times as slow for a batch."""
    values = np.sort(np.concatenate(arrays))
    is_first = np.ones(len(values), np.bool_)
    is_first[1:] = values[1:] != values[:-1]
    return values[is_first]


def ranges(starts: NDArray[np.integer], stops: NDArray[np.integer]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The numbers of all these ranges, one range after another, and for each the place of its range."""
    sizes = stops - starts
    owners = np.arange(len(sizes)).repeat(sizes)
    return np.arange(len(owners)) + (starts - (sizes.cumsum() - sizes))[owners], owners


@kernel
def gather(matrix: NDArray[np.float32], rows: NDArray[np.int32]) -> NDArray[np.float32]:
    """`matrix[rows]`, without waiting on memory for each row."""
    gathered = np.empty((len(rows), matrix.shape[1]), np.float32)
    for n in range(len(rows)):
        prefetch(matrix, rows[min(n + ROWS_AHEAD, len(rows) - 1)])
        row = np.uint32(rows[n])
        for f in range(matrix.shape[1]):
            gathered[n, f] = matrix[row, f]
    return gathered


@kernel
def normalize(matrix: NDArray[np.float32]) -> NDArray[np.float32]:
    """Scale each row to unit length in place, and return the scales. A row of zeros stays so."""
    scales = np.empty(len(matrix), np.float32)
    for row in range(len(matrix)):
        square = np.float32(_EPSILON)
        for f in range(matrix.shape[1]):
            square += matrix[row, f] * matrix[row, f]
        scale = scales[row] = np.float32(1) / np.sqrt(square)
        for f in range(matrix.shape[1]):
            matrix[row, f] *= scale
    return scales


@kernel
def normalize_backward(gradient: NDArray[np.float32], units: NDArray[np.float32], scales: NDArray[np.float32]) -> None:
    """Turn a gradient for the outputs of `normalize` into the gradient for its inputs, in place."""
    for row in range(len(units)):
        along, scale = np.float32(0), scales[row]
        for f in range(units.shape[1]):
            along += gradient[row, f] * units[row, f]
        for f in range(units.shape[1]):
            gradient[row, f] = scale * (gradient[row, f] - along * units[row, f])
