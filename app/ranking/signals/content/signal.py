"""Content-based filtering: TF-IDF cosines of item descriptions. It needs no training, so a new item counts at once."""

import itertools
import math
from typing import ClassVar

import numpy as np

from app.ranking.data.descriptions import TITLE, Descriptions
from app.ranking.data.events import Floats, ItemFeatures, Rows
from app.ranking.data.snapshot import Snapshot
from app.ranking.signals.content import search
from app.ranking.signals.content.index import TokenIndex
from app.ranking.signals.item_to_item import CONTEXT_INPUTS, ItemToItem
from app.ranking.signals.popularity import ALL_TIME, Popularity
from app.ranking.signals.profile import USER_INPUTS, Profile
from app.ranking.signals.signal import Arrays, Reason

# An item's mean cosine with the history's items: with the latest, with the recent ones fading fast and slowly, and
# with all alike. Then its cosine with the one that it is most like, of all and of the recent ones.
_COSINES = "like_latest", "like_recent", "like_history", "like_all", "like_one", "like_one_lately"
# `like_recent` as a share of the best match's, as far as the recent items are new. No behaviour says yet what goes with
# them, so the words must do it all. Most logs have too few such moments to learn from, so its default matters.
_EVIDENCE = *_COSINES, "like_new"
_RECENT, _MAINSTREAM = _COSINES.index("like_recent"), USER_INPUTS.index("mainstream")
_WEAKEST_MATCH = 0.2  # A best match below this cosine counts only in part.
_NEW_UP_TO = 2.0  # Of `mainstream`, which is about two users. Past it, newness falls in proportion to the users.
# Of an item's weight in each of those means, in later timestamps.
_HALF_LIVES = np.array([0.05, 2, 20, np.inf], np.float32)
_SLOWLY = 2
_KEPT = 160
_RARITY = 1.0  # What a user goes on to choose shares rare words with their history, such as a collection's name.
_versions = itertools.count()


class Content(ItemToItem):
    name = "content"
    inputs = (*_EVIDENCE, *CONTEXT_INPUTS)
    constants: ClassVar = {"half_lives": [round(half_life, 6) for half_life in _HALF_LIVES[:-1].tolist()]}
    monotone: ClassVar = dict.fromkeys(_EVIDENCE, 1)
    default_evidence: ClassVar = {"like_latest": 1, "like_recent": 2, "like_history": 2, "like_one": 0.5, "like_new": 6}
    counts_events = False
    reason = Reason("history", "Like what was chosen before")

    def __init__(self, popularity: Popularity) -> None:
        super().__init__(popularity)
        self.index, self._version = TokenIndex.empty(), next(_versions)

    def count(self, snapshot: Snapshot) -> None:
        """The most popular items go in last, since a very common token is searched only for its latest items."""
        tokens = snapshot.features.tokens
        self._start_from(tokens.take(np.lexsort((tokens.rows, self.popularity.counts[tokens.rows, ALL_TIME]))))

    def place(self, features: ItemFeatures) -> None:
        before = self.index.sizes.tolist()
        self.index = self.index.with_items(features.rows, features.tokens)
        if self.index.sizes.tolist() != before:  # Most edits change only a price or the stock.
            self._version = next(_versions)

    def to_arrays(self) -> Arrays:
        return dict(zip(("rows", "tokens", "weights"), self.index.tokens(), strict=True))

    def restore(self, arrays: Arrays) -> None:
        weights = arrays.get("weights", np.full(len(arrays["rows"]), TITLE, np.uint8))
        self._start_from(Descriptions(arrays["rows"], arrays["tokens"], weights))

    def evidence(self, profile: Profile) -> tuple[Rows, Floats]:
        if profile.alike is None or profile.alike[0] != self._version:
            history = profile.summary
            fading = np.exp2(-history.liked_lags.astype(np.float32)[:, None] / _HALF_LIVES)
            shares = fading / (fading.sum(0) + np.float32(1e-9))
            rows, table = search.nearest(self.index, history.liked, shares.sum(1), history.seen, _KEPT, _RARITY)
            closest = table.max(1, initial=0), (table * fading[:, _SLOWLY]).max(1, initial=0)
            profile.alike = self._version, rows, np.column_stack([table @ shares, *closest])
        _, rows, cosines = profile.alike
        newness = math.exp(min(_NEW_UP_TO - profile.inputs(self.popularity)[0, _MAINSTREAM], 0))
        recent = cosines[:, _RECENT, None]
        return rows, np.concatenate([cosines, recent * (newness / recent.max(initial=_WEAKEST_MATCH))], axis=1)

    def sources(self, profile: Profile, rows: Rows) -> Floats:
        return search.cosines(self.index, profile.summary.liked, rows, _RARITY)

    def applies_to(self, profile: Profile) -> bool:
        return not self.index.is_empty and super().applies_to(profile)

    def _start_from(self, descriptions: Descriptions) -> None:
        self.index, self._version = TokenIndex.of(descriptions), next(_versions)
