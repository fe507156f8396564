"""What a strategy is asked, and what it answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from app.lists.options import ListOptions
from app.lists.plan import Plan
from app.lists.relevance import Relevance
from app.lists.user_context import UserContext
from app.ranking.data.baskets import Baskets
from app.ranking.data.events import Floats, Mask, Rows
from app.ranking.model.factors import Terms
from app.ranking.scoring.scorer import Scorer
from app.ranking.signals.profile import Profile
from app.ranking.signals.signal import Reason
from app.replica.catalogue import Catalogue

FAINTEST = 0.001  # The weight whose part is 0. It lies far below that of one recent event or basket.
_MOST_ANCHORS = 10


@dataclass(slots=True)
class Question:
    """A plan, and all that one request adds to it."""

    user: UserContext
    plan: Plan
    options: ListOptions
    item_id: str | None
    about: Rows
    """Mentions of the item asked about, or else of the visit's items, oldest first."""
    candidates: Rows | None
    baskets: Mapping[str, Baskets]
    relevance: Relevance | None
    followed: Mask | None
    muted: Mask | None
    """Both are of variants, and None if no item is. They end before any item that has come since."""
    _by_variant: UserContext | None = None

    @property
    def anchors(self) -> Rows:
        """Mentions of the items to find others for. A request that names none means the user's latest products."""
        is_named = self.item_id is not None or len(self.about)
        return (self.about if is_named else ~self.user.profile.summary.recent[::-1])[-_MOST_ANCHORS:]

    def barred(self, include_seen: bool | None = None, only_bought: bool = False) -> Rows:
        """What the history keeps out of the list, as `entries`."""
        include_seen = self.options.include_seen if include_seen is None else include_seen
        if self._has_variants:
            return self.entries(self._as_by_variant().ruled_out(self.options, include_seen, only_bought))
        return self.user.ruled_out(self.options, include_seen, only_bought)

    def disliked(self) -> Rows:
        if self._has_variants:
            return self.entries(self._as_by_variant().profile.summary.disliked)
        return self.user.profile.summary.disliked

    def entries(self, mentions: Rows) -> Rows:
        """What the list would hold these as: their products, or with `variants` their variants."""
        if not len(mentions):
            return mentions
        return self.user.products.variants(mentions) if self.options.variants else self.user.products.of(mentions)

    @property
    def _has_variants(self) -> bool:
        return self.options.variants and self.user.products.have_families

    def _as_by_variant(self) -> UserContext:
        self._by_variant = self._by_variant or self.user.by_variant()
        return self._by_variant


class Ties(NamedTuple):
    """Which of the items that a shelf is about are behind each of its products."""

    anchors: Rows
    of: Callable[[Rows], Floats]
    """A row for each product, with a column for each anchor."""


@dataclass(slots=True)
class Scoring:
    """A product's score is the blend's for `profile`, if there is one, plus its value in each of `parts`."""

    strategy: str
    barred: Rows
    profile: Profile | None = None
    parts: dict[str, Floats] = field(default_factory=dict)
    only: Rows | None = None
    reason: Reason | None = None
    """Why every item is there. With none, the blend explains each, from `terms`."""
    ties: Ties | None = None
    terms: Terms | None = None
    is_by_variant: bool = False
    """Whether `parts` and `only` are of variants, and not of products."""
    own_parts: dict[str, Floats] = field(default_factory=dict)
    """Further parts, which are of variants in any case."""


class Strategy(ABC):
    @abstractmethod
    def __init__(self, question: Question) -> None:
        """All work that grows with the history or the log. It reads no live state, so it may run on a thread."""

    @abstractmethod
    def scoring(self, scorer: Scorer, catalogue: Catalogue) -> Scoring:
        """From the live state, just before the scan."""
