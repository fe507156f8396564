"""An inverted index of the items' tokens, which takes edits one at a time."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from app.ranking.data.descriptions import Descriptions
from app.ranking.data.events import Rows
from app.ranking.kernels.jit import kernel

Table = NDArray[np.int32]

# An entry is a token of an item, linked to the entry before it in the same bucket. Entry 0 is no entry.
TOKEN, ROW, PREVIOUS, WEIGHT = range(4)
# An item owns a run of entries, and has the sum of their squared weights. An edit appends a new run, which leaves the
# old one void.
START, STOP, SQUARES = range(3)
# A bucket holds its latest entry, and how many items have a token in it: the document frequency.
HEAD, ITEMS = range(2)
BUCKETS = 1 << 18
_ENTRY_COUNT, DESCRIBED = range(2)
_FEWEST_SWEPT = 10_000  # Void entries.
_UNLINKED_DEPTH = 160


class TokenIndex(NamedTuple):
    entries: Table
    runs: Table
    buckets: Table
    sizes: NDArray[np.int64]

    @classmethod
    def empty(cls) -> Self:
        entries, runs, buckets = (np.zeros(shape, np.int32) for shape in ((1, 4), (0, 3), (BUCKETS, 2)))
        return cls(entries, runs, buckets, np.array([1, 0]))

    @classmethod
    def of(cls, tokens: Descriptions) -> Self:
        return cls.empty().with_items(tokens.rows[np.diff(tokens.rows, prepend=-1) != 0], tokens)

    @property
    def is_empty(self) -> bool:
        return not self.sizes[DESCRIBED]

    def describes(self, rows: Rows) -> NDArray[np.bool_]:
        runs = _with_room(self.runs, int(rows.max(initial=-1)) + 1)[rows]
        return np.asarray(runs[:, STOP] > runs[:, START])

    def with_items(self, rows: Rows, tokens: Descriptions) -> Self:
        """Give these items these tokens, and no others. The arrays are shared unless they have to grow."""
        needed = self.sizes[_ENTRY_COUNT] + len(tokens.rows)
        if needed > len(self.entries) and self._void_entries() > max(needed // 2, _FEWEST_SWEPT):
            return self.of(self.tokens()).with_items(rows, tokens)
        entries = _with_room(self.entries, needed)
        index = self._replace(entries=entries, runs=_with_room(self.runs, int(rows.max(initial=-1)) + 1))
        _describe(
            index.entries,
            index.runs,
            index.buckets,
            index.sizes,
            rows,
            tokens.rows,
            tokens.hashes.view(np.int32),
            tokens.weights,
        )
        return index

    def tokens(self) -> Descriptions:
        """All that is not void, in the order that it was added."""
        places = np.arange(1, self.sizes[_ENTRY_COUNT])
        runs = self.runs[self.entries[places, ROW]]
        entries = self.entries[places[(runs[:, START] <= places) & (places < runs[:, STOP])]]
        return Descriptions(
            entries[:, ROW].copy(), entries[:, TOKEN].astype(np.uint32), entries[:, WEIGHT].astype(np.uint8)
        )

    def _void_entries(self) -> int:
        return int(self.sizes[_ENTRY_COUNT] - 1 - self.buckets[:, ITEMS].sum())


def _with_room(table: Table, rows: int) -> Table:
    return table if rows <= len(table) else np.pad(table, ((0, max(rows - len(table), len(table) // 4)), (0, 0)))


@kernel
def _describe(
    entries: Table,
    runs: Table,
    buckets: Table,
    sizes: NDArray[np.int64],
    rows: Rows,
    owners: Rows,
    tokens: Rows,
    weights: NDArray[np.uint8],
) -> None:
    """The runs of `owners` come in the order of `rows`, some of which may have none."""
    stop = 0
    for row in rows:
        start = stop
        while stop < len(owners) and owners[stop] == row:
            stop += 1
        old_start, old_stop = runs[row, START], runs[row, STOP]
        is_same = stop - start == old_stop - old_start
        for n in range(stop - start if is_same else 0):
            is_same &= tokens[start + n] == entries[old_start + n, TOKEN]
            is_same &= weights[start + n] == entries[old_start + n, WEIGHT]
        if is_same:
            continue
        for entry in range(old_start, old_stop):
            _unlink(entries, buckets[entries[entry, TOKEN] % BUCKETS], entry)
        sizes[DESCRIBED] += int(stop > start) - int(old_stop > old_start)
        runs[row, START] = entry = sizes[_ENTRY_COUNT]
        runs[row, SQUARES] = 0
        for n in range(start, stop):
            token, bucket = tokens[n], buckets[tokens[n] % BUCKETS]
            entries[entry, WEIGHT] = weights[n]
            runs[row, SQUARES] += entries[entry, WEIGHT] ** 2
            entries[entry, TOKEN], entries[entry, ROW], entries[entry, PREVIOUS] = token, row, bucket[HEAD]
            bucket[HEAD], bucket[ITEMS], entry = entry, bucket[ITEMS] + 1, entry + 1
        runs[row, STOP] = sizes[_ENTRY_COUNT] = entry


@kernel
def _unlink(entries: Table, bucket: Rows, entry: int) -> None:
    """Only near the head, where an item that is edited often would pile up void entries. Searches skip the rest."""
    bucket[ITEMS] -= 1
    later = bucket[HEAD]
    if later == entry:
        bucket[HEAD] = entries[entry, PREVIOUS]
    for _ in range(_UNLINKED_DEPTH):
        if later <= entry:
            break
        if entries[later, PREVIOUS] == entry:
            entries[later, PREVIOUS] = entries[entry, PREVIOUS]
        later = entries[later, PREVIOUS]
