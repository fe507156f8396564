"""The strategies: for each kind of shelf, which items it may hold and how it scores them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from app.domain import times
from app.domain.strategies import Strategy
from app.lists.options import ListOptions
from app.lists.user_context import UserContext
from app.ranking.data.baskets import Baskets
from app.ranking.data.events import NO_ROWS, Events, Floats, Rows
from app.ranking.kernels.rows import distinct, resized
from app.ranking.model.factors import Terms
from app.ranking.scoring.explanation import history_terms
from app.ranking.scoring.scorer import Scorer
from app.ranking.scoring.similar import similarities
from app.ranking.signals.profile import Profile
from app.ranking.signals.signal import Reason
from app.ranking.signals.taste import Taste
from app.replica.catalogue import Catalogue
from app.replica.ledgers import Wanted

_MOST_ANCHORS = 10
_FAINTEST = 0.001  # The weight whose part is 0. It lies far below that of one recent event or basket.
_HABIT_POWER, _HABIT_HALF_LIFE = 2, 120 * times.DAY
_TASTE_WEIGHT = 0.2  # Of the cosine with the user's vector, beside a similarity of up to 1.
# A boost multiplies odds. Beside one, a similarity is stretched to about the range of a list's log odds.
_LOG_ODDS_PER_SIMILARITY = 10


class Question(NamedTuple):
    user: UserContext
    options: ListOptions
    about: Rows
    """The item asked about, or else the visit's items, oldest first."""
    baskets: Mapping[str, Baskets]
    """What `baskets_wanted` asks for, by strategy."""

    @property
    def anchors(self) -> Rows:
        """The items to find others for. A request that names none means the user's latest."""
        is_named = self.options.item_id is not None or len(self.about)
        return (self.about if is_named else self.user.profile.summary.recent[::-1])[-_MOST_ANCHORS:]

    def barred(self, include_seen: bool | None = None) -> Rows:
        return self.user.ruled_out(self.options, self.options.include_seen if include_seen is None else include_seen)


@dataclass(slots=True)
class Ranking:
    """An item's score is the blend's for `profile`, if there is one, plus its value in each of `parts`."""

    strategy: str
    barred: Rows
    profile: Profile | None = None
    parts: dict[str, Floats] = field(default_factory=dict)
    only: Rows | None = None
    reason: Reason | None = None
    """Why every item is there. With none, the blend explains each, from `terms`."""
    sources: Rows = field(default_factory=lambda: NO_ROWS)
    terms: Terms | None = None


def baskets_wanted(options: ListOptions) -> dict[str, Wanted]:
    return {
        name: Wanted(options.types, needs_pairs=name == "together")
        for name in (options.strategy, options.fallback)
        if name in ("bestsellers", "together")
    }


# A strategy works in two steps. The first grows with the history or the log, reads no live state, and may run on a
# thread. It returns the second, which reads the live state just before the scan.
Prepared = Callable[[Scorer, Catalogue], Ranking]


def _personalized(question: Question) -> Prepared:
    scorer, profile = question.user.loaded_model.scorer, question.user.profile
    terms = history_terms(scorer, profile) if question.options.explain else None
    ranking = Ranking("personalized" if profile.personal else "popular", question.barred(), profile, terms=terms)
    return lambda *_: ranking


def _popular(question: Question) -> Prepared:
    ranking = Ranking("popular", question.barred(), question.user.loaded_model.scorer.profile(None, Events.of()))
    return lambda *_: ranking


def _bestsellers(question: Question) -> Prepared:
    options, latest = question.options, question.user.loaded_model.scorer.state.popularity.latest
    buyers = question.baskets["bestsellers"].buyers(latest - round(options.window * times.SECOND))
    barred = question.barred(None if "include_seen" in options.model_fields_set else not options.seen_types)

    def rank(scorer: Scorer, catalogue: Catalogue) -> Ranking:
        counts = resized(buyers, len(catalogue))
        # Items that nobody bought in the window follow in order of popularity, between -1 and 0.
        sales = np.where(counts, np.log1p(counts, dtype=np.float32), -1 / (1 + scorer.popularity()))
        return Ranking("bestsellers", barred, parts={"sales": sales}, reason=Reason("popular", "Ranked by its buyers"))

    return rank


def _newest(question: Question) -> Prepared:
    barred, reason = question.barred(), Reason("new", "Ranked by when it was published")
    return lambda _, catalogue: Ranking("newest", barred, parts={"newness": catalogue.newness()}, reason=reason)


def _again(question: Question) -> Prepared:
    """The blend weighs all items against each other. Among a user's own, how often they chose each says more."""
    user, barred = question.user, question.barred(not question.options.seen_types)
    chosen = user.counted(question.options.types)
    weights = np.exp2((chosen.times - chosen.times.max(initial=times.UNTIMED)) / _HABIT_HALF_LIFE)
    rows, places = np.unique(chosen.items, return_inverse=True)
    habits = _HABIT_POWER * np.log(np.bincount(places, np.maximum(weights, _FAINTEST)) / _FAINTEST)

    def rank(_: Scorer, catalogue: Catalogue) -> Ranking:
        habit = np.zeros(len(catalogue), np.float32)
        habit[rows] = habits
        return Ranking("again", barred, user.profile, {"habit": habit}, rows, Reason("again", "Chosen before"))

    return rank


def _recent(question: Question) -> Prepared:
    user, barred = question.user, question.barred(not question.options.seen_types)
    chosen = user.counted(question.options.types)
    latest_first = np.concatenate([chosen.items[chosen.times.argsort(kind="stable")], user.visit])[::-1]
    rows = latest_first[np.sort(np.unique(latest_first, return_index=True)[1])]

    def rank(_: Scorer, catalogue: Catalogue) -> Ranking:
        recency = np.full(len(catalogue), -np.log1p(len(rows)), np.float32)
        recency[rows] = -np.log1p(np.arange(len(rows)))
        return Ranking("recent", barred, parts={"recency": recency}, only=rows, reason=Reason("again", "Chosen lately"))

    return rank


def _similar(question: Question) -> Prepared:
    anchors, taste = question.anchors, question.user.profile.encoded[Taste.name]
    barred = np.concatenate([question.barred(), anchors])
    is_personal = taste is not None and len(question.user.records)
    is_boosted = question.options.novelty or any(boost.is_on(times.now()) for boost in question.options.boost)
    stretch = np.float32(_LOG_ODDS_PER_SIMILARITY if is_boosted else 1)

    def rank(scorer: Scorer, catalogue: Catalogue) -> Ranking:
        known = [scores for row in anchors.tolist() if (scores := similarities(scorer, row)) is not None]
        if not known:
            return Ranking("popular", barred, scorer.profile(None, Events.of()))
        parts = {"similarity": stretch * np.maximum.reduce(known)}
        if is_personal:
            parts["taste"] = stretch * _TASTE_WEIGHT * scorer.taste.vectors.cosines(taste, len(catalogue))
        return Ranking("similar", barred, parts=parts, reason=Reason("history", "Similar"), sources=anchors)

    return rank


def _together(question: Question) -> Prepared:
    """The baskets say which items are complements, and the blend orders those as for a visit of the anchors."""
    user, anchors = question.user, question.anchors
    found = [question.baskets["together"].complements(row) for row in anchors.tolist()]
    barred = np.concatenate([question.barred(), anchors])
    if question.options.item_id is not None:
        user = replace(user, visit=np.concatenate([user.visit, anchors]), known_profile=None)
    profile, only = user.profile, distinct(NO_ROWS, *(rows for rows, _ in found))

    def rank(_: Scorer, catalogue: Catalogue) -> Ranking:
        ties = np.zeros(len(catalogue), np.float32)
        for rows, strengths in found:
            ties[rows] += strengths
        parts = {"baskets": np.log1p(ties / _FAINTEST, dtype=np.float32)}
        return Ranking("together", barred, profile, parts, only, Reason("together", "Often chosen together"), anchors)

    return rank


STRATEGIES: dict[Strategy, Callable[[Question], Prepared]] = {
    "personalized": _personalized,
    "popular": _popular,
    "bestsellers": _bestsellers,
    "newest": _newest,
    "again": _again,
    "recent": _recent,
    "similar": _similar,
    "together": _together,
}
