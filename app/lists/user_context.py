"""The person whom a list or a margin is for, as the scorer sees them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from app.domain import times
from app.domain.events import IMPRESSION
from app.lists.options import ListOptions
from app.ranking.algorithms.negatives import draw_triples
from app.ranking.algorithms.options import Sampler
from app.ranking.data.event_types import EventTypes
from app.ranking.data.events import NO_ROWS, Events, Kind, Rows
from app.ranking.data.returns import cancel_returned
from app.ranking.data.tokens import user_tokens
from app.ranking.signals.profile import NO_TOKENS, Profile
from app.ranking.signals.taste import Taste
from app.replica.histories import History
from app.replica.loaded_model import LoadedModel
from app.store.events.log import Records


@dataclass(slots=True)
class UserContext:
    """Nothing that it reads changes under it, so the work on a long history can go to another thread."""

    loaded_model: LoadedModel
    types: EventTypes
    records: Records
    key: int | None
    has_factors: bool
    """False once events that the factors were learned from have been taken back."""
    visit: Rows
    """Items that count as the newest events, and are stored nowhere."""
    attributes: dict[str, Any]
    known_profile: Profile | None

    @classmethod
    def of(
        cls,
        history: History,
        loaded_model: LoadedModel,
        types: EventTypes,
        visit: Rows = NO_ROWS,
        attributes: dict[str, Any] | None = None,
    ) -> Self:
        has_factors = bool(loaded_model.stored and history.reset_at <= loaded_model.stored.position)
        return cls(
            loaded_model,
            types,
            history.records,
            history.key,
            has_factors,
            visit,
            history.attributes | (attributes or {}),
            None if len(visit) or attributes is not None else history.profile,
        )

    @property
    def events(self) -> Events:
        logged = self.types.events(self.records)
        if not len(self.visit):
            return logged
        latest = max(times.now(), logged.times.max(initial=0))
        return logged + Events.of(items=self.visit, times=latest + 1 + np.arange(len(self.visit)))

    @property
    def profile(self) -> Profile:
        if self.known_profile is None:
            tokens = np.array(user_tokens(self.attributes), np.uint32) if self.attributes else NO_TOKENS
            scorer, is_anonymous = self.loaded_model.scorer, not len(self.records)
            self.known_profile = scorer.profile(self.key, self.events, tokens, self.has_factors, is_anonymous)
        return self.known_profile

    @property
    def seen(self) -> Rows:
        """An item that was returned is no longer liked, but is no news to its user either."""
        summary = self.profile.summary
        return np.concatenate([summary.seen, summary.returned]) if len(summary.returned) else summary.seen

    def triples(self, n: int, sampler: Sampler, rng: np.random.Generator) -> tuple[Rows, Rows]:
        scorer, profile = self.loaded_model.scorer, self.profile
        factors, vector = scorer.model.factors if scorer.model else None, profile.encoded[Taste.name]
        if vector is None:
            factors, vector = None, np.zeros(1, np.float32)
        return draw_triples(factors, vector, profile.history, scorer.popularity(), scorer.item_count, n, sampler, rng)

    def ruled_out(self, options: ListOptions, include_seen: bool) -> Rows:
        """The items that this history bars from a list."""
        barred = [self.profile.summary.disliked]
        if not include_seen:
            barred += [self._met(options.seen_types), self.visit] if options.seen_types else [self.seen]
        if options.exclude_shown_within is not None:
            since = times.now() - round(options.exclude_shown_within * times.SECOND)
            barred.append(self._met([IMPRESSION], since))
        return np.concatenate(barred)

    def counted(self, type_names: Sequence[str]) -> Events:
        """The events of the types that a shelf counts, less those that a return has cancelled."""
        events = cancel_returned(self.types.events(self.records))
        return events[self.types.counted(type_names)[self.records["type"]] & (events.kinds != Kind.CANCELLED)]

    def _met(self, type_names: Sequence[str], since: int = times.UNTIMED) -> Rows:
        chosen = self.types.acting_like(type_names)[self.records["type"]] & (self.records["time"] >= since)
        return np.unique(self.records["item"][chosen])
