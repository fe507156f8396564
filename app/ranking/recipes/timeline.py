"""Histories cut into questions: given what came before, and the rest of this moment, what was chosen?

A moment is all that a user chose at one time: one click, a basket, or a whole untimed history. It has no
order, so it is dealt at random into pieces, and each piece is the answer to one question.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from app.ranking.events import Events, Floats, Kind, Rows
from app.ranking.jit import kernel

PIECES = 2
# Only a user's newest positives are learned from, which bounds a batch and the say of a bot.
MAX_HISTORY = 2048
_POSITIVE = int(Kind.POSITIVE)


class Timeline(NamedTuple):
    """Nested runs: user n owns moments `users[n]` up to `users[n + 1]`, and so on down to positives."""

    users: NDArray[np.intp]
    moments: NDArray[np.intp]
    pieces: NDArray[np.intp]
    items: Rows
    confidences: Floats
    times: NDArray[np.int64]

    @classmethod
    def of(cls, liked: csr_array, times: NDArray[np.int64], users: Rows, rng: np.random.Generator) -> Self:
        """`times` has an entry for each of `liked`, in which each of `users` has at least one."""
        ends = liked.indptr[users + 1]
        degrees = ends - liked.indptr[users]
        owners = np.arange(len(users)).repeat(degrees)
        from_end = np.cumsum(degrees)[owners] - np.arange(len(owners))
        entries = ends[owners] - from_end
        entries = entries[np.lexsort((rng.random(len(entries), np.float32), times[entries], owners))]
        entries, owners = entries[from_end <= MAX_HISTORY], owners[from_end <= MAX_HISTORY]

        user_starts = _run_starts(owners)
        moment_starts = np.union1d(user_starts, _run_starts(times[entries]))
        sizes = np.diff(moment_starts)
        cuts = moment_starts[:-1] + np.arange(PIECES + 1)[:, None] * sizes // PIECES
        pieces = np.unique(cuts)
        return cls(
            moment_starts.searchsorted(user_starts),
            pieces.searchsorted(moment_starts),
            pieces,
            liked.indices[entries],
            liked.data[entries],
            times[entries],
        )


def first_times(liked: csr_array, events: Events) -> NDArray[np.int64]:
    """When each entry of `liked` first happened."""
    times = np.full(liked.nnz, np.iinfo(np.int64).max)
    _keep_earliest(times, liked.indptr, liked.indices, events.users, events.items, events.kinds, events.times)
    return times


def _run_starts(values: NDArray[np.int64]) -> NDArray[np.intp]:
    """Where each run of equal values starts, and then where the last one ends."""
    return np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1], [True]]))


@kernel
def _keep_earliest(
    earliest: NDArray[np.int64],
    starts: Rows,
    sorted_items: Rows,
    users: Rows,
    items: Rows,
    kinds: NDArray[np.int8],
    times: NDArray[np.int64],
) -> None:
    for event in range(len(users)):
        low, high = starts[users[event]], starts[users[event] + 1]
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if sorted_items[middle] <= items[event] else (low, middle)
        if kinds[event] == _POSITIVE and low < high and sorted_items[low] == items[event]:
            earliest[low] = min(earliest[low], times[event])
