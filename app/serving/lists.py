"""Making one list: filter, rank, apply the controls, and explain."""

from collections.abc import Sequence

import numpy as np

from app import times
from app.ranking import controls
from app.ranking.events import Events, Floats, Mask, Rows
from app.ranking.scorer import Profile, Scorer
from app.serving.catalogue import Catalogue
from app.serving.options import Filters, ListOptions
from app.serving.replies import ListedItem
from app.serving.viewer import Viewer

REASONS = 5

_random = np.random.default_rng()


def list_for(
    viewer: Viewer, catalogue: Catalogue, options: ListOptions, barred: Rows, candidates: list[str] | None = None
) -> tuple[list[ListedItem], str]:
    """The list, and its strategy."""
    scorer = viewer.edition.scorer
    profile = scorer.profile(None, Events.of()) if options.strategy == "popular" else viewer.profile
    lister = Lister(scorer, catalogue, options, barred)
    if candidates is not None:
        lister.restrict(catalogue.rows(candidates))
    return lister.recommend(profile, options), "personalized" if profile.personal else "popular"


class Lister:
    """Lives for one request, during which neither the scorer nor the catalogue changes."""

    def __init__(self, scorer: Scorer, catalogue: Catalogue, filters: Filters, barred: Rows) -> None:
        self._scorer, self._catalogue = scorer, catalogue
        self._allowed = catalogue.allowed(filters, times.now())
        self._excluded = np.concatenate([barred, catalogue.rows(filters.exclude)]) if filters.exclude else barred
        self._shown = slice(filters.offset, filters.offset + filters.k)

    def restrict(self, candidates: Rows) -> None:
        named = np.zeros(len(self._catalogue), np.bool_)
        named[candidates] = True
        self._allowed = named if self._allowed is None else named & self._allowed

    def similar(self, row: int) -> tuple[list[ListedItem], str]:
        """The list, and its strategy."""
        scorer, count = self._scorer, self._shown.stop
        if found := scorer.similar(row, count, self._excluded, self._allowed):
            return self._entries(*found)[self._shown], "similar"
        popular = scorer.rank(scorer.profile(None, Events.of()), count, self._excluded, self._allowed)
        return self._entries(*popular)[self._shown], "popular"

    def recommend(self, profile: Profile, options: ListOptions) -> list[ListedItem]:
        scorer, count = self._scorer, self._shown.stop
        boost = controls.novelty_boost(scorer.popularity(), options.novelty) if options.novelty else None
        depth = controls.pool_size(count) if options.diversity else count
        rows, scores = scorer.rank(profile, depth, self._excluded, self._allowed, boost)
        sources = ["ranked"] * len(rows)
        if options.diversity:
            places = controls.diversify(scores, scorer.vectors(rows), count, options.diversity)
            rows, scores = rows[places], scores[places]
            sources = ["diversity" if place < old else "ranked" for place, old in enumerate(places)]
        if options.explore:
            ranked = rows
            rows, explored = self._explore(ranked, options.explore)
            scores = _spread(scores, explored, sum(self._parts(profile, rows[explored], boost).values()))
            sources = _spread(np.array(sources, object), explored, "explore").tolist()
        rows, scores = rows[self._shown], scores[self._shown]
        entries = self._entries(rows, scores)
        if options.explain:
            self._explain(entries, profile, rows, boost, sources[self._shown])
        return entries

    def _explore(self, rows: Rows, share: float) -> tuple[Rows, Mask]:
        """Only the page that is shown takes part, and nothing from the pages above it comes again."""
        skipped = rows[: self._shown.start]
        eligible = np.ones(len(self._catalogue), np.bool_) if self._allowed is None else self._allowed.copy()
        eligible[self._excluded] = eligible[skipped] = False
        page, explored = controls.explore(rows[self._shown], share, self._scorer.exposure(), eligible, _random)
        return np.concatenate([skipped, page]), np.pad(explored, (len(skipped), 0))

    def _parts(self, profile: Profile, rows: Rows, boost: Floats | None) -> dict[str, Floats]:
        return self._scorer.parts(profile, rows) | ({} if boost is None else {"novelty": boost[rows]})

    def _entries(self, rows: Rows, scores: Floats) -> list[ListedItem]:
        ids = self._catalogue.ids
        return [
            {"item_id": ids[row], "score": score} for row, score in zip(rows.tolist(), scores.tolist(), strict=True)
        ]

    def _explain(
        self,
        entries: list[ListedItem],
        profile: Profile,
        rows: Rows,
        boost: Floats | None,
        sources: Sequence[str],
    ) -> None:
        parts, ids = self._parts(profile, rows, boost), self._catalogue.ids
        for n, reasons in enumerate(self._scorer.because(profile, rows, REASONS)):
            entries[n]["parts"] = {name: float(values[n]) for name, values in parts.items()}
            entries[n]["because"] = [{"item_id": ids[row], "contribution": share} for row, share in reasons]
            entries[n]["source"] = sources[n]


def _spread(kept: np.ndarray, taken: Mask, newcomers: object) -> np.ndarray:
    """Put `newcomers` in the `taken` places, and move the `kept` values down to make room."""
    spread = np.empty(len(taken), kept.dtype)
    spread[taken], spread[~taken] = newcomers, kept[: np.count_nonzero(~taken)]
    return spread
