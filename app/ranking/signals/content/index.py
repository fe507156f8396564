"""An inverted index of the items' tokens that takes edits one at a time, and cosines of TF-IDF vectors from it."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from app.ranking.data.events import Floats, Rows
from app.ranking.data.history import RECENT_ITEMS
from app.ranking.data.tokens import MOST_TOKENS, Tokens
from app.ranking.kernels.jit import kernel
from app.ranking.kernels.tally import find, largest_places, new_tally, number_of

Table = NDArray[np.int32]

# An item's cosine with the history's latest items, and with its recent ones, fading fast and slowly.
INPUTS = "like_latest", "like_recent", "like_history"
HALF_LIVES = np.array([0.05, 2, 20], np.float32)  # Of an item's weight in each, in later timestamps.

# An entry is a token of an item, linked to the entry before it in the same bucket. Entry 0 is no entry.
_TOKEN, _ROW, _PREVIOUS = range(3)
# An item owns a run of entries. An edit appends a new run, which leaves the old one void.
_START, _STOP = range(2)
# A bucket holds its latest entry, and how many items have a token in it: the document frequency.
_HEAD, _ITEMS = range(2)
_BUCKETS = 1 << 18
_ENTRY_COUNT, _DESCRIBED = range(2)
_FEWEST_SWEPT = 10_000  # Void entries.

# These bound the work for one list: the history's weightiest tokens, each one's items, and the items kept.
_SEARCHED_TOKENS, _POSTINGS, _KEPT = 24, 160, 64


class TokenIndex(NamedTuple):
    entries: Table
    runs: Table
    buckets: Table
    sizes: NDArray[np.int64]

    @classmethod
    def empty(cls) -> Self:
        entries, runs, buckets = (np.zeros(shape, np.int32) for shape in ((1, 3), (0, 2), (_BUCKETS, 2)))
        return cls(entries, runs, buckets, np.array([1, 0]))

    @classmethod
    def of(cls, tokens: Tokens) -> Self:
        return cls.empty().with_items(tokens.rows[np.diff(tokens.rows, prepend=-1) != 0], tokens)

    @property
    def is_empty(self) -> bool:
        return not self.sizes[_DESCRIBED]

    def describes(self, rows: Rows) -> NDArray[np.bool_]:
        runs = _with_room(self.runs, int(rows.max(initial=-1)) + 1)[rows]
        return np.asarray(runs[:, _STOP] > runs[:, _START])

    def with_items(self, rows: Rows, tokens: Tokens) -> Self:
        """Give these items these tokens, and no others. The arrays are shared unless they have to grow."""
        needed = self.sizes[_ENTRY_COUNT] + len(tokens.rows)
        if needed > len(self.entries) and self._void_entries() > max(needed // 2, _FEWEST_SWEPT):
            return self.of(self.tokens()).with_items(rows, tokens)
        entries = _with_room(self.entries, needed)
        index = self._replace(entries=entries, runs=_with_room(self.runs, int(rows.max(initial=-1)) + 1))
        _describe(
            index.entries, index.runs, index.buckets, index.sizes, rows, tokens.rows, tokens.hashes.view(np.int32)
        )
        return index

    def tokens(self) -> Tokens:
        """All that is not void, in the order that it was added."""
        places = np.arange(1, self.sizes[_ENTRY_COUNT])
        runs = self.runs[self.entries[places, _ROW]]
        entries = self.entries[places[(runs[:, _START] <= places) & (places < runs[:, _STOP])]]
        return Tokens(entries[:, _ROW].copy(), entries[:, _TOKEN].astype(np.uint32))

    def nearest(self, recent: Rows, lags: Rows, seen: Rows) -> tuple[Rows, Floats]:
        """The unseen items most like `recent`, with their `INPUTS`."""
        return _nearest(self.entries, self.runs, self.buckets, self.sizes[_DESCRIBED], recent, lags, seen)

    def _void_entries(self) -> int:
        return int(self.sizes[_ENTRY_COUNT] - 1 - self.buckets[:, _ITEMS].sum())


def _with_room(table: Table, rows: int) -> Table:
    return table if rows <= len(table) else np.pad(table, ((0, max(rows - len(table), len(table) // 4)), (0, 0)))


@kernel
def _describe(
    entries: Table, runs: Table, buckets: Table, sizes: NDArray[np.int64], rows: Rows, owners: Rows, tokens: Rows
) -> None:
    """The runs of `owners` come in the order of `rows`, some of which may have none."""
    stop = 0
    for row in rows:
        start = stop
        while stop < len(owners) and owners[stop] == row:
            stop += 1
        old_start, old_stop = runs[row, _START], runs[row, _STOP]
        is_same = stop - start == old_stop - old_start
        for n in range(stop - start if is_same else 0):
            is_same &= tokens[start + n] == entries[old_start + n, _TOKEN]
        if is_same:
            continue
        for entry in range(old_start, old_stop):
            _unlink(entries, buckets[entries[entry, _TOKEN] % _BUCKETS], entry)
        sizes[_DESCRIBED] += int(stop > start) - int(old_stop > old_start)
        runs[row, _START] = entry = sizes[_ENTRY_COUNT]
        for token in tokens[start:stop]:
            bucket = buckets[token % _BUCKETS]
            entries[entry, _TOKEN], entries[entry, _ROW], entries[entry, _PREVIOUS] = token, row, bucket[_HEAD]
            bucket[_HEAD], bucket[_ITEMS], entry = entry, bucket[_ITEMS] + 1, entry + 1
        runs[row, _STOP] = sizes[_ENTRY_COUNT] = entry


@kernel
def _unlink(entries: Table, bucket: Rows, entry: int) -> None:
    """Only as deep as a search goes: further down, a void entry hides nothing."""
    bucket[_ITEMS] -= 1
    later = bucket[_HEAD]
    if later == entry:
        bucket[_HEAD] = entries[entry, _PREVIOUS]
    for _ in range(_POSTINGS):
        if later <= entry:
            break
        if entries[later, _PREVIOUS] == entry:
            entries[later, _PREVIOUS] = entries[entry, _PREVIOUS]
        later = entries[later, _PREVIOUS]


@kernel
def _idf(buckets: Table, described: int, token: int) -> np.float32:
    """Inverse document frequency. A token that every item has weighs next to nothing."""
    return np.float32(np.log(np.float32(described + 1) / np.float32(buckets[token % _BUCKETS, _ITEMS])))


@kernel
def _nearest(
    entries: Table, runs: Table, buckets: Table, described: int, recent: Rows, lags: Rows, seen: Rows
) -> tuple[Rows, Floats]:
    # The history's three vectors, each a weighted mean of unit vectors.
    (token_slots, tokens), masses = new_tally(), np.full(len(INPUTS), 1e-9, np.float32)
    queries, idfs = (
        np.zeros((RECENT_ITEMS * MOST_TOKENS + 1, len(INPUTS)), np.float32),
        np.empty(MOST_TOKENS, np.float32),
    )
    for n, item in enumerate(recent):
        start, stop = (runs[item, _START], runs[item, _STOP]) if item < len(runs) else (np.int32(0), np.int32(0))
        square = np.float32(1e-9)
        for entry in range(start, stop):
            idfs[entry - start] = _idf(buckets, described, entries[entry, _TOKEN])
            square += idfs[entry - start] ** 2
        for column in range(len(INPUTS)):
            weight = np.exp2(-np.float32(lags[n]) / HALF_LIVES[column])
            masses[column] += weight
            for entry in range(start, stop):
                number = number_of(token_slots, tokens, entries[entry, _TOKEN])
                queries[number, column] += weight * idfs[entry - start] / np.sqrt(square)

    # Candidates, from the latest items under each of the weightiest tokens that other items have too.
    weights = np.zeros(tokens[0] + 1, np.float32)
    for number in range(1, len(weights)):
        if buckets[tokens[number] % _BUCKETS, _ITEMS] > 1:
            for column in range(len(INPUTS)):
                weights[number] += queries[number, column] / masses[column] * _idf(buckets, described, tokens[number])
    (slots, items), overlaps = new_tally(), np.zeros(_SEARCHED_TOKENS * _POSTINGS + 1, np.float32)
    for number in largest_places(weights, _SEARCHED_TOKENS):
        entry = buckets[tokens[number] % _BUCKETS, _HEAD]
        for _ in range(_POSTINGS):
            if not entry:
                break
            row = entries[entry, _ROW]
            if entries[entry, _TOKEN] == tokens[number] and runs[row, _START] <= entry < runs[row, _STOP]:
                overlaps[number_of(slots, items, row)] += weights[number]
            entry = entries[entry, _PREVIOUS]

    kept = largest_places(overlaps[: items[0] + 1], _KEPT + RECENT_ITEMS)
    rows, cosines, count = np.empty(len(kept), np.int32), np.zeros((len(kept), len(INPUTS)), np.float32), 0
    for number in kept:
        if len(seen) and seen[np.searchsorted(seen[:-1], items[number])] == items[number]:
            continue
        rows[count], square = items[number], np.float32(1e-9)
        for entry in range(runs[rows[count], _START], runs[rows[count], _STOP]):
            idf, shared = (
                _idf(buckets, described, entries[entry, _TOKEN]),
                find(token_slots, tokens, entries[entry, _TOKEN]),
            )
            square += idf**2
            for column in range(len(INPUTS)):
                cosines[count, column] += idf * queries[shared, column]
        for column in range(len(INPUTS)):
            cosines[count, column] /= masses[column] * np.sqrt(square)
        count += 1
    return rows[:count], cosines[:count]
