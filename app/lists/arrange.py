"""Arranging a ranked top: distinctness and diversity choose, a fallback fills up, pins and exploration take places."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from app.domain import times
from app.lists.draft import Draft
from app.lists.shelf import Shelf
from app.ranking.data.events import NO_ROWS, Floats, Rows
from app.ranking.kernels.rows import distinct
from app.ranking.reranking.diversity import diversify
from app.ranking.reranking.exploration import explore
from app.ranking.scoring.top_k import Top
from app.ranking.signals.signal import lookup

SOURCES = "ranked", "fallback", "diversity", "pinned", "explore"
RANKED, FALLBACK, DIVERSITY, PINNED, EXPLORE = range(len(SOURCES))

_random = np.random.default_rng()


class Places(NamedTuple):
    rows: Rows
    scores: Floats
    origins: NDArray[np.int8]
    """For each place, its source, and the number of the shelf that scored it."""

    @classmethod
    def of(cls, rows: Rows, scores: Floats, source: int, shelf: int = 0) -> Self:
        origins = np.zeros((len(rows), 2), np.int8)
        if source != RANKED:
            origins[:] = source, shelf
        return cls(rows, scores, origins)

    @property
    def sources(self) -> NDArray[np.int8]:
        return self.origins[:, 0]

    @property
    def shelves(self) -> NDArray[np.int8]:
        return self.origins[:, 1]

    def take(self, index: slice | NDArray[Any]) -> Self:
        return type(self)(self.rows[index], self.scores[index], self.origins[index])

    def then(self, later: Self) -> Self:
        return type(self)(
            np.concatenate([self.rows, later.rows]),
            np.concatenate([self.scores, later.scores]),
            np.concatenate([self.origins, later.origins]),
        )


class Arranged(NamedTuple):
    places: Places
    shelves: list[Shelf]
    """The strategy's, and then the fallback's if that was needed."""
    strategy: str


def arrange(draft: Draft, first_scan: Top) -> Arranged:
    options, shelves = draft.options, [draft.shelf]
    places = _chosen(draft, draft.shelf, draft.end, first_scan, RANKED)
    if draft.fallback and (left := draft.end - len(places.rows)):
        shelves.append(shelf := draft.shelf_of(draft.fallback))
        cart = draft.about if options.strategy in ("similar", "together") else NO_ROWS
        shelf.exclude(np.concatenate([draft.excluded, cart, places.rows]))
        [scan] = draft.scorer.rank_all([shelf.query(draft.depth(left), draft.quota)])
        places = places.then(_chosen(draft, shelf, left, scan, FALLBACK))
    strategy = shelves[places.shelves[0] if len(shelves) > 1 and len(places.rows) else 0].strategy
    if draft.pins:
        order = list(range(len(places.rows)))
        for place, position in enumerate(draft.pins.values(), len(order)):
            order.insert(position - 1, place)
        pins = Places.of(draft.pinned, draft.shelf.pinned_scores(draft.pinned, first_scan), PINNED)
        places = places.then(pins).take(np.array(order[: draft.end]))
    shown = places.take(slice(options.offset, None)) if options.offset else places
    if options.explore:
        shown = _explored(draft, shown, shelves, above=places.rows[: options.offset])
    return Arranged(shown, shelves, strategy)


def _chosen(draft: Draft, shelf: Shelf, count: int, first_scan: Top, source: int) -> Places:
    rows, scores = shelf.top(draft.depth(count), draft.quota, first_scan)
    places = Places.of(rows, scores, source, int(source == FALLBACK))
    if not (diversity := draft.options.diversity):
        return places
    order = diversify(scores, draft.scorer.taste.vectors[shelf.scored_rows(rows)], count, diversity)
    places = places.take(order)
    places.sources[np.arange(len(order)) < order] = DIVERSITY
    return places


def _explored(draft: Draft, shown: Places, shelves: list[Shelf], above: Rows) -> Places:
    """Only the shown places of the last shelf take part, and nothing from the pages above comes again."""
    shelf, number = shelves[-1], len(shelves) - 1
    is_free = (shown.shelves == number) & (shown.sources != PINNED)
    free, staying = shown.take(is_free), np.append(above, shown.rows[~is_free])
    eligible = shelf.drawable(free.rows, staying)
    exposure = draft.scorer.exposure()[shelf.scored_rows(np.arange(len(eligible), dtype=np.int32))]
    days_old = draft.catalogue.days_old(times.now())
    rows, is_drawn = explore(free.rows, draft.options.explore, exposure, days_old, eligible, _random)
    drawn = Places.of(rows[is_drawn], shelf.scores(rows[is_drawn]), EXPLORE, number)
    known = drawn.then(free.take(~np.isin(free.rows, drawn.rows)))
    if quota := draft.new_quota(distinct(draft.pinned, staying)):
        rows = np.append(rows, free.rows[~np.isin(free.rows, rows)])  # They come back if drawn ones do not fit.
        rows = rows[quota.admit(rows, len(free.rows))]
    if len(rows) < len(free.rows):
        return shown
    order = np.arange(len(is_free))
    order[is_free] = len(is_free) + lookup(known.rows, rows)[1]
    return shown.then(known).take(order)
