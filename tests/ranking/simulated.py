"""Seeded logs with a planted answer, and the shortest way from one to a list."""

import numpy as np

from app.domain.items import Listing
from app.domain.times import DAY, SECOND, UNTIMED
from app.ranking.algorithms.options import Options
from app.ranking.data.events import Events, ItemFeatures
from app.ranking.data.snapshot import Snapshot
from app.ranking.data.tokens import Tokens
from app.ranking.scoring.scorer import Scorer
from app.ranking.scoring.similar import similarities
from app.ranking.scoring.top_k import top_of
from app.ranking.signals.state import LiveState
from app.ranking.tuning.learning import learn

START = 1_460_000_000 * SECOND
HOUR = DAY // 24


def snapshot_of(events, fresh=0, features=None, item_count=0, user_tokens=()):
    users, items = (int(rows.max(initial=-1)) + 1 for rows in (events.users, events.items))
    return Snapshot(
        events, users, max(items, item_count), features or ItemFeatures.none(), fresh, Tokens.of(user_tokens)
    )


def titled(titles, first_row=0):
    return ItemFeatures.of(enumerate(map(Listing, titles), first_row), 0)


def clusters(users=300, tastes=3, size=20, each=8, times=UNTIMED, seed=0):
    """User u chooses among the `size` items of taste `u % tastes`, the first of them more often."""
    rng = np.random.default_rng(seed)
    odds = 1 / np.sqrt(np.arange(size) + 2)
    items = [u % tastes * size + rng.choice(size, each, replace=False, p=odds / odds.sum()) for u in range(users)]
    return Events.of(np.arange(users).repeat(each), np.concatenate(items), times)


def news(count=5000, users=150, seed=0):
    """An article appears every hour and is read for about six, mostly by users of the same parity."""
    rng = np.random.default_rng(seed)
    hours = np.sort(rng.uniform(24, 24 + count / 12, count))
    articles = np.maximum(hours - rng.exponential(6, count), 0).astype(int)
    readers = 2 * rng.integers(users // 2, size=count) + (articles + (rng.random(count) < 0.05)) % 2
    return Events.of(readers, articles, START + (hours * HOUR).astype(np.int64))


def run(events, previous=None, fresh=0, **options):
    return learn(snapshot_of(events, fresh), Options(**options), previous, lambda done: None)


def serve(model, events, **more):
    return Scorer(model, LiveState.of(snapshot_of(events, **more)))


def top(scorer, history, k=5, user=None):
    profile = scorer.profile(user, history)
    return scorer.rank(profile, k, profile.summary.seen)[0].tolist()


def most_similar(scorer, row, k):
    return top_of(similarities(scorer, row), k, np.array([row], np.int32))[0]
