"""The cosines of TF-IDF vectors between a few given items and the items that are most like them."""

from typing import NamedTuple

import numpy as np

from app.ranking.data.descriptions import MOST_TOKENS
from app.ranking.data.events import Floats, Rows
from app.ranking.kernels.jit import inner_kernel, kernel
from app.ranking.kernels.tally import MOST_KEYS, Keys, Slots, find, largest_places, new_tally, number_of
from app.ranking.signals.content.index import (
    BUCKETS,
    DESCRIBED,
    HEAD,
    ITEMS,
    PREVIOUS,
    ROW,
    SQUARES,
    START,
    STOP,
    TOKEN,
    WEIGHT,
    Table,
    TokenIndex,
)

# These bound the search for candidates: the weightiest tokens, and the items that are read under them all.
# The cosines of the candidates are exact.
_SEARCHED_TOKENS, _POSTINGS = 128, 8000
_STEPS_PER_POSTING = 4  # Void entries, and other tokens of the bucket, lie in between.


class _Vectors(NamedTuple):
    """The given items' unit vectors, by token: `heads` has each token's last link, and `previous` leads to the rest."""

    slots: Slots
    tokens: Keys
    heads: Rows
    previous: Rows
    owners: Rows
    values: Floats


@kernel
def nearest(
    index: TokenIndex, given: Rows, shares: Floats, excluded: Rows, count: int, rarity: float
) -> tuple[Rows, Floats]:
    """About the `count` items most like a mix of the given ones, and for each a row of its cosines with those.

    `excluded` is sorted. `rarity` is the power of the inverse document frequency.
    """
    vectors = _vectors_of(index, given, rarity)
    rows = _candidates(index, vectors, shares, excluded, count, rarity)
    return rows, _cosines(index, vectors, len(given), rows, rarity)


@kernel
def cosines(index: TokenIndex, given: Rows, rows: Rows, rarity: float) -> Floats:
    """For each of `rows`, a row of its cosines with the given items."""
    return _cosines(index, _vectors_of(index, given, rarity), len(given), rows, rarity)


@inner_kernel
def _idf(buckets: Table, described: int, token: int, rarity: float) -> np.float32:
    """A token that every item has weighs next to nothing."""
    idf = np.float32(np.log(np.float32(described + 1) / np.float32(buckets[token % BUCKETS, ITEMS])))
    return idf if rarity == 1 else np.float32(idf ** np.float32(rarity))


@inner_kernel
def _fill_vector(
    vector: Floats, entries: Table, runs: Table, buckets: Table, described: int, row: int, rarity: float
) -> tuple[int, int]:
    """Write an item's unit vector to the start of `vector`. Gives its first entry, and how many it has."""
    if row >= len(runs):
        return 0, 0
    start, size, square = int(runs[row, START]), int(runs[row, STOP] - runs[row, START]), np.float32(1e-9)
    for n in range(size):
        vector[n] = entries[start + n, WEIGHT] * _idf(buckets, described, entries[start + n, TOKEN], rarity)
        square += vector[n] ** 2
    for n in range(size):
        vector[n] /= np.sqrt(square)
    return start, size


@kernel
def _vectors_of(index: TokenIndex, given: Rows, rarity: float) -> _Vectors:
    entries, runs, buckets, sizes = index
    (slots, tokens), most, link = new_tally(), len(given) * MOST_TOKENS + 1, 0
    heads, previous, owners = np.zeros(MOST_KEYS + 1, np.int32), np.empty(most, np.int32), np.empty(most, np.int32)
    values, vector = np.empty(most, np.float32), np.empty(MOST_TOKENS, np.float32)
    for owner, row in enumerate(given):
        start, size = _fill_vector(vector, entries, runs, buckets, sizes[DESCRIBED], row, rarity)
        for n in range(size):
            token = entries[start + n, TOKEN]
            number = number_of(slots, tokens, token) if tokens[0] < MOST_KEYS else find(slots, tokens, token)
            if number:
                link += 1
                previous[link], owners[link], values[link], heads[number] = heads[number], owner, vector[n], link
    return _Vectors(slots, tokens, heads, previous, owners, values)


@kernel
def _candidates(
    index: TokenIndex, vectors: _Vectors, shares: Floats, excluded: Rows, count: int, rarity: float
) -> Rows:
    entries, runs, buckets, sizes = index
    _, tokens, heads, previous, owners, values = vectors
    weights, frequencies = np.zeros(tokens[0] + 1, np.float32), np.zeros(tokens[0] + 1, np.int32)
    for number in range(1, len(weights)):
        frequencies[number] = buckets[tokens[number] % BUCKETS, ITEMS]
        link = heads[number] if frequencies[number] > 1 else 0
        while link:
            weights[number] += shares[owners[link]] * values[link]
            link = previous[link]
        weights[number] *= _idf(buckets, sizes[DESCRIBED], tokens[number], rarity)
    searched = largest_places(weights, _SEARCHED_TOKENS)
    depth = _depth(frequencies, searched)

    (slots, items), overlaps = new_tally(), np.zeros(MOST_KEYS + 1, np.float32)
    for number in searched:
        token, left = tokens[number], depth
        entry = buckets[token % BUCKETS, HEAD]
        for _ in range(_STEPS_PER_POSTING * depth):
            if not entry or not left:
                break
            row = entries[entry, ROW]
            if entries[entry, TOKEN] == token and runs[row, START] <= entry < runs[row, STOP]:
                place = number_of(slots, items, row) if items[0] < MOST_KEYS else find(slots, items, row)
                overlaps[place] += weights[number] * entries[entry, WEIGHT]
                left -= 1
            entry = entries[entry, PREVIOUS]
    overlaps[0] = 0
    for place in range(1, items[0] + 1):
        overlaps[place] /= np.sqrt(np.float32(runs[items[place], SQUARES]))
    if len(excluded) < items[0]:
        for row in excluded:
            overlaps[find(slots, items, row)] = 0
    else:  # The work on a long history is bounded too.
        for place in range(1, items[0] + 1):
            overlaps[place] *= excluded[np.searchsorted(excluded[:-1], items[place])] != items[place]
    kept: Rows = items[largest_places(overlaps[: items[0] + 1], count)]
    return kept


@inner_kernel
def _depth(frequencies: Rows, searched: Rows) -> int:
    """How many items to read under each token. What the rare ones leave over goes to the common ones."""
    depth = 0
    for _ in range(4):
        spent, unfinished = 0, 0
        for number in searched:
            spent, unfinished = spent + min(int(frequencies[number]), depth), unfinished + (frequencies[number] > depth)
        depth += (_POSTINGS - spent) // max(unfinished, 1)
    return depth


@kernel
def _cosines(index: TokenIndex, vectors: _Vectors, given_count: int, rows: Rows, rarity: float) -> Floats:
    entries, runs, buckets, sizes = index
    slots, tokens, heads, previous, owners, values = vectors
    table, vector = np.zeros((len(rows), given_count), np.float32), np.empty(MOST_TOKENS, np.float32)
    for place, row in enumerate(rows):
        start, size = _fill_vector(vector, entries, runs, buckets, sizes[DESCRIBED], row, rarity)
        for n in range(size):
            link = heads[find(slots, tokens, entries[start + n, TOKEN])]
            while link:
                table[place, owners[link]] += vector[n] * values[link]
                link = previous[link]
    return table
