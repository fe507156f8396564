"""What each kind of feedback is worth, in a simulated shop where true tastes are known. Means over several seeds.

The shop's own display promotes some items whatever their worth, and some items are bait: they are opened often, and
liked seldom. Each figure is the share of listed items that their user truly likes, with and without one kind of
feedback. For `explore`, it is the share of explored places that go to new items, with and without the items' ages.
"""

import json
from collections import defaultdict
from dataclasses import replace

import numpy as np

from app.domain.times import DAY, SECOND
from app.ranking.algorithms.options import Options
from app.ranking.data.events import Events, ItemFeatures, Kind
from app.ranking.data.returns import cancel_returned
from app.ranking.data.snapshot import Snapshot
from app.ranking.data.tokens import Tokens
from app.ranking.evaluation.replay import ruled_out
from app.ranking.model.blend import Weights
from app.ranking.model.network import Network
from app.ranking.reranking.exploration import explore
from app.ranking.scoring.scorer import Scorer
from app.ranking.signals.state import LiveState
from app.ranking.tuning.learning import learn
from benchmarks.ranking.arrays import quietly

K, SEEDS = 10, range(3)
USERS, NEWCOMERS, ITEMS, TRAITS, SEGMENTS = 2000, 500, 400, 4, 6
DAYS, VISITS, SHOWN = 60, 4, 12
VIEW, PURCHASE = 1, 5
RETURNING_USERS, RETURN_VISITS = 300, 12
NEW_ITEMS = 2


class Shop:
    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.options = Options("sequential", seed=seed)
        self.segments = rng.integers(SEGMENTS, size=USERS + NEWCOMERS)
        traits = 0.7 * (
            rng.normal(size=(SEGMENTS, TRAITS))[self.segments] + rng.normal(size=(len(self.segments), TRAITS))
        )
        self.is_bait = rng.random(ITEMS) < 0.1
        appeal = traits @ rng.normal(size=(TRAITS, ITEMS)) + rng.normal(size=ITEMS) - 2 * self.is_bait
        self.likes = appeal + rng.logistic(size=appeal.shape) > 3
        self.log = self._visits(prominence=-np.log(rng.permutation(ITEMS) + 1))

    def _visits(self, prominence):
        users = np.arange(USERS).repeat(VISITS)
        items = (prominence + self.rng.gumbel(size=(len(users), ITEMS))).argsort()[:, -SHOWN:].ravel()
        times = self.rng.integers(DAYS * DAY, size=len(users)).repeat(SHOWN) + self.rng.integers(
            600 * SECOND, size=len(items)
        )
        users = users.repeat(SHOWN)

        def chance(probability):
            return self.rng.random(len(items)) < probability

        def events(where, seconds_later, **what):
            return Events.of(users[where], items[where], times[where] + seconds_later * SECOND, **what)

        liked = self.likes[users, items]
        opened = chance(np.where(liked, 0.8, np.where(self.is_bait[items], 0.5, 0.08)))
        bought = opened & chance(np.where(liked, 0.6, 0.3))
        return (
            events(chance(1), 0, kinds=Kind.IMPRESSION)
            + events(opened, 5, strengths=VIEW)
            + events(bought, 60, strengths=PURCHASE)
            + events(bought & ~liked & chance(0.8), 3600, kinds=Kind.RETURN)
            + events(opened & ~bought & ~liked & chance(0.3), 30, kinds=Kind.DISLIKE)
        )

    def trained(self, log, segments=()):
        tokens = Tokens.of((user, [segment]) for user, segment in enumerate(segments))
        snapshot = Snapshot(cancel_returned(log), USERS + NEWCOMERS, ITEMS, ItemFeatures.none(), user_tokens=tokens)
        return learn(snapshot, self.options, None, quietly).model, snapshot

    def liked_share(self, scorer, log, users, segments=()):
        lists = (top(scorer, user, log[log.users == user], segments[user : user + 1]) for user in users)
        return np.mean([self.likes[user, rows].mean() for user, rows in zip(users, lists, strict=True)])

    def liked_share_over_return_visits(self, scorer):
        """Users come back every few hours, are shown their list, and open what they like in it."""
        histories, liked = [self.log[self.log.users == user] for user in range(RETURNING_USERS)], []
        for time in DAYS * DAY + DAY // 4 * np.arange(1, RETURN_VISITS + 1):
            for user, history in enumerate(histories):
                rows = top(scorer, user, history)
                liked.append(likes := self.likes[user, rows])
                visit = Events.of(user, rows, time, kinds=Kind.IMPRESSION) + Events.of(user, rows[likes], time + SECOND)
                scorer.observe(visit)
                histories[user] += visit
        return np.mean(liked)

    def new_share_of_explored(self, scorer, knows_ages):
        """Two items are an hour old. Of the others, some were never shown either."""
        exposure = np.concatenate([scorer.exposure(), np.zeros(NEW_ITEMS + 100, np.float32)])
        is_new = np.arange(len(exposure)) >= len(exposure) - NEW_ITEMS
        days_old, rows = knows_ages * np.where(is_new, 1 / 24, DAYS), top(scorer, None, Events.of())
        lists = (explore(rows, 0.2, exposure, days_old, exposure >= 0, self.rng) for _ in range(200))
        return np.mean([is_new[listed[explored]].mean() for listed, explored in lists])


def top(scorer, user, history, segments=()):
    profile = scorer.profile(user, history, np.array(segments, np.uint32))
    return scorer.rank(profile, K, ruled_out(profile))[0]


def serving(model, snapshot, without=None):
    scorer = Scorer(model, LiveState.of(snapshot))
    for signal in scorer.state.signals:
        if signal.name == without:
            gate, value, _ = signal.weights
            signal.weights = Weights(gate, Network.linear_in(value.inputs, 0 * value.linear))
    return scorer


def figures(shop):
    """Pairs of a figure with the feedback, and without."""
    log, known, newcomers = shop.log, range(USERS), range(USERS, USERS + NEWCOMERS)
    whole = shop.trained(log)
    scorer = serving(*whole)
    of_known, of_newcomers = (shop.liked_share(scorer, log, users) for users in (known, newcomers))

    is_positive = log.kinds == Kind.POSITIVE
    no_returns = log[log.kinds != Kind.RETURN]
    untyped = replace(no_returns, strengths=is_positive[log.kinds != Kind.RETURN].astype(np.float32))
    of_no_returns, of_untyped = (
        shop.liked_share(serving(*shop.trained(one)), one, known) for one in (no_returns, untyped)
    )
    yield "returns", of_known, of_no_returns
    yield "purchases told from views", of_no_returns, of_untyped
    yield "reception", of_newcomers, shop.liked_share(serving(*whole, "reception"), log, newcomers)
    yield "fatigue", *(shop.liked_share_over_return_visits(serving(*whole, without)) for without in (None, "fatigue"))
    yield "explore: share that is new", *(shop.new_share_of_explored(scorer, knows) for knows in (True, False))
    for name, segments in ("planted", shop.segments), ("noise", shop.rng.permutation(shop.segments)):
        segmented = serving(*shop.trained(log, segments))
        yield f"{name} attributes, newcomers", shop.liked_share(segmented, log, newcomers, segments), of_newcomers
        yield f"{name} attributes, known users", shop.liked_share(segmented, log, known, segments), of_known


def main():
    pairs = defaultdict(list)
    for seed in SEEDS:
        for name, *pair in figures(Shop(seed)):
            pairs[name].append(pair)
    for name, values in pairs.items():
        (used, unused), gains = np.mean(values, axis=0).round(3), -np.diff(values)[:, 0].round(3)
        print(json.dumps({"feedback": name, "with": used, "without": unused, "gain_by_seed": gains.tolist()}))


if __name__ == "__main__":
    main()
