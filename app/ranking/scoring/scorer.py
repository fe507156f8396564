"""The scoring rule: score(user, item) is the sum of every signal's part.

Lists, margins, explanations and every offline figure come from here.
"""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Executor

import numpy as np

from app.ranking.data.events import Events, Floats, ItemFeatures, Kind, Mask, Rows
from app.ranking.data.products import NO_FAMILIES, Products
from app.ranking.data.returns import cancel_returned
from app.ranking.data.tokens import Hashes
from app.ranking.model.model import Model
from app.ranking.scoring.top_k import ItemIndex, Query, Top
from app.ranking.signals.popularity import ALL_TIME, SHOWN, item_count_of
from app.ranking.signals.profile import NO_TOKENS, Profile, Profiles
from app.ranking.signals.segments import Segments
from app.ranking.signals.signal import Prior, ScoreTerms, Signal, Sparse
from app.ranking.signals.state import LiveState
from app.ranking.signals.taste import Taste
from app.ranking.signals.trend import Trend


class Scorer:
    """A model and the live state, which it takes over.

    Threads may share one while nothing is changing it; `profile` is always safe.
    """

    def __init__(self, model: Model | None, state: LiveState) -> None:
        self.model, self.state, self.taste = model, state, state[Taste]
        blend = (model and model.blend) or {}
        for signal in state.signals:
            signal.use(model, blend.get(signal.name) or signal.default_weights(Prior()))
        self._signals = [signal for signal in state.signals if signal.name in blend or not signal.needs_blend]
        trained = self.taste.vectors.trained
        self.grow(len(trained))
        self._index = ItemIndex(trained, state[Trend].sort_blocks(len(trained)))
        self.stranger = self.profile(None, Events.of())

    def rank_all(self, queries: Sequence[Query], helper: Executor | None = None) -> list[Top]:
        """Queries that are alike but for their user go through each signal, and the scan, together."""
        alike = defaultdict[tuple[int, int, tuple[Signal, ...]], list[int]](list)
        for place, query in enumerate(queries):
            signals = self.signals_for(query.profile) if query.profile else []
            alike[id(query.allowed), id(query.added), tuple(signals)].append(place)
        tops: dict[int, Top] = {}
        for (_, _, shared), places in alike.items():
            own, terms = [queries[place] for place in places], ScoreTerms()
            if shared:
                profiles = Profiles.of([query.profile for query in own if query.profile], self.state.popularity)
                for signal in shared:
                    signal.add_to(terms, profiles)
            tops.update(zip(places, self._index.search(own, terms, self.item_count, helper), strict=True))
        return [tops[place] for place in range(len(queries))]

    def rank(self, profile: Profile, k: int, excluded: Rows, allowed: Mask | None = None) -> Sparse:
        return self.rank_all([Query(profile, k, excluded, allowed)])[0][:2]

    def parts(self, profile: Profile, rows: Rows) -> dict[str, Floats]:
        """The score of a few items, term by term."""
        return {signal.name: signal.part(profile, rows) for signal in self.signals_for(profile)}

    def profile(
        self,
        user: int | None,
        history: Events,
        tokens: Hashes = NO_TOKENS,
        has_factors: bool = True,
        is_anonymous: bool = False,
    ) -> Profile:
        profile = Profile(user, cancel_returned(history), tokens, has_factors, is_anonymous or user is None)
        encoded = profile.encoded = {signal.name: signal.encode(profile) for signal in self._signals}
        is_known = len(profile.summary.seen) or encoded[Taste.name] is not None or encoded.get(Segments.name)
        profile.personal = bool(self.model and is_known)
        return profile

    def signals_for(self, profile: Profile) -> list[Signal]:
        if self.model and not self.model.blend and profile.encoded[Taste.name] is not None:
            return [self.taste]  # RATHER_BLEND=false.
        return [signal for signal in self._signals if signal.applies_to(profile)]

    # Following the log.

    @property
    def item_count(self) -> int:
        return self.state.popularity.item_count

    def grow(self, item_count: int) -> None:
        self.state.popularity.grow(item_count)

    def observe(self, events: Events, products: Products = NO_FAMILIES) -> None:
        self.state.observe(products.events(events))
        self.grow(item_count_of(events.items))
        np.add.at(self.state.popularity.choices, events.items[events.kinds == Kind.POSITIVE.value], 1)

    def regroup(self, products: Products, rows: Rows) -> None:
        """These items' popularity goes to their products. The other signals learn of it from the next run."""
        rows = rows[(products.of(rows) != rows) & (self.exposure()[rows] > 0)]
        if len(rows):
            self.state.popularity.pool(rows, products.of(rows))
            self.state.observe(Events.of(items=np.append(rows, products.of(rows)), kinds=Kind.NEUTRAL))

    def forget(self, users: Rows) -> None:
        self.state.forget(users)

    def place(self, features: ItemFeatures) -> None:
        self.grow(item_count_of(features.rows))
        for signal in self.state.signals:
            signal.place(features)

    def popularity(self) -> Floats:
        return self.state.popularity.counts[: self.item_count, ALL_TIME]

    def exposure(self) -> Floats:
        return self.popularity() + self.state.popularity.counts[: self.item_count, SHOWN]
