"""A deployment's whole life, at random. After each step every strategy answers, and a new replica agrees with an old.

Every size at which Rather changes its ways is lowered, so that a small shop grows past them all.
"""

import time
from contextlib import closing, nullcontext
from random import Random
from typing import get_args

import pytest

from app.domain.strategies import Strategy
from app.ingest.files.options import Reporter
from app.offline import archive
from app.store.sql.database import Database
from app.store.sql.schema import migrate
from tests.harness import Deployment

LOWERED = {
    "app.training.scope.FEWEST_EVENTS": 500,
    "app.training.scope._MOST_REWRITTEN": 1 / 50,
    "app.training.snapshot._USERS_AT_ONCE": 7,
    "app.ranking.algorithms.hyperparameters._LARGE": 700,
    "app.ranking.signals.state._CHUNK": 256,
    "app.ranking.data.baskets._LARGE": 100,
    "app.results.recount._LONG_HISTORY": 20,
    "app.replica.attribute_index._SHORTEST_SEGMENT": 8,
    "app.replica.follower._REST_AFTER_RECOUNT": 0,
    "app.replica.histories.LONG_HISTORY": 40,
    "app.replica.ledgers._LINES_KEPT": 600,
    "app.replica.ledgers._MOST_LINES": 150,
    "app.replica.ledgers._SPARE_LINES": 5,
    "app.replica.ledgers._MOST_REWRITTEN": 2,
    "app.replica.ledgers._PAGES_AT_ONCE": 2,
    "app.lists.selection._QUICK_WORK": 350,
    "app.store.training.blobs.CHUNK_BYTES": 30_000,
    "app.store.items.catalogue.PAGE": 16,
    "app.store.sql.commits.POSITIONS_KEPT": 600,
    "app.store.feed.LONG_HISTORY": 40,
    "app.store.events.log.PAGE": 97,
    "app.store.events.log._BLOCK": 50,
    "app.store.rewrites.CHUNK": 8,
}
TYPES = {"view": 10, "purchase": 6, "add_to_cart": 2, "impression": 5, "dislike": 1, "refund": 1, "remove_from_cart": 1}
STEPS = {"trade": 5, "stock": 2, "retire": 1, "train": 8, "restart": 1, "roll_back": 1, "unpin": 2, "merge": 2}
STEPS |= {"take_back": 1, "erase": 1, "purge": 1, "move": 1, "order": 2}
START, TASTES, PATIENCE = 1_700_000_000, 3, 20


class Life:
    def __init__(self, rather, seed, new_database):
        self.rather, self.random, self.new_database = rather, Random(seed), new_database
        rather.settings |= {"model": "sequential", "factors": 16, "epochs": 2, "history_cache_mb": 0.02}
        self.users, self.items, self.now = ["regular"], [], START
        self.orders, self.runs, self.live = 0, [], rather.open()

    def trade(self, visits=6):
        """Some of the users are new, and one item is known only from events."""
        self.items.append(f"item{len(self.items)}")
        events = []
        for visit in range(visits):
            if self.random.random() < 0.4:
                self.users.append(f"user{len(self.users)}")
            user = self.random.choice(["regular", self.users[-1], *self.random.choices(self.users, k=3)])
            to_taste = self.items[self.users.index(user) % TASTES :: TASTES] or self.items
            self.now += self.random.choice([60, 3600, 86_400])
            for item in [*self.random.choices(to_taste, k=4), *self.items[-1:] * (visit < 2)]:
                [kind] = self.random.choices(list(TYPES), list(TYPES.values()))
                self.now += self.random.choice([0, 5])
                time_ = self.now - 86_400 * (self.random.random() < 0.05)
                events.append({"user_id": user, "item_id": item, "type": kind, "timestamp": time_, "value": 5})
        self.live.send(events)

    def stock(self, count=2):
        self.items += [f"item{len(self.items) + n}" for n in range(count)]
        described = [
            {"item_id": item, "title": f"Thing {self.random.randrange(9)}", "attributes": {"price": len(item)}}
            | {"categories": [f"aisle{self.items.index(item) % TASTES}"], "vector": [self.random.random(), 1]}
            for item in [*self.items[-count:], self.random.choice(self.items)]
        ]
        for one in described[::2]:
            one["attributes"] |= {"family": self.random.choice(["tee", "cap", "item3", None]), "size": count}
        self.live.call("POST", "/items", described)
        self.live.call("PUT", f"/users/{self.random.choice(self.users)}", {"attributes": {"club": count}})

    def order(self):
        """A new order, and a change to the one before: a line goes, one is refunded, and it may change hands."""
        self.orders += 1
        for number, size, refunded in (self.orders, 3, 0), (self.orders - 1, 2, 5):
            lines = [{"item_id": item, "value": 5} for item in self.items[number : number + size]]
            lines[0]["refunded"] = refunded
            order = {"user_id": self.random.choice(["regular", self.users[-1]]), "timestamp": self.now, "lines": lines}
            self.live.call("PUT", f"/orders/{number}", order)
            self.answers(self.live)

    def retire(self):
        self.live.call("DELETE", f"/items/{self.random.choice(self.items[:20])}")

    def purge(self):
        self.live.call("DELETE", f"/items/{self.random.choice(self.items[:20])}", purge=True)

    def train(self):
        self.trade()
        run = self.rather.train()
        assert run.state in ("published", "skipped") or "trending" in run.reason, run.reason
        self.runs.append(run.scope)

    def restart(self):
        self.live = self.rather.open()

    def roll_back(self):
        self.live.call("POST", f"/models/{self.random.choice(self.live.read('/models')['models'])['version']}/activate")

    def unpin(self):
        self.live.call("DELETE", "/models/pin")

    def merge(self):
        self.live.call("POST", f"/users/{self.random.choice(self.users)}/merge", {"from_user_id": self.users[-1]})

    def take_back(self):
        if history := self.live.history("regular"):
            self.live.call("DELETE", f"/users/regular/interactions/{history[0]['item_id']}")

    def erase(self):
        self.live.call("DELETE", f"/users/{self.random.choice(self.users[-3:])}")

    def move(self):
        """To a new database, by an export. The old replica is left behind, so the lists must be as it gave them."""
        folder, url = self.rather.folder / f"export{self.now}", self.new_database()
        quiet = Reporter(print, print, lambda _: nullcontext(lambda _: None))
        with closing(Database(self.rather.settings["database_url"])) as old, closing(Database(url)) as new:
            migrate(new)
            archive.export(old, folder, quiet)
            archive.restore(new, folder, quiet)
        self.rather.settings["database_url"] = url
        moved = self.rather.open()
        assert self.answers(moved).keys() == self.answers(self.live).keys()
        self.live = moved

    def answers(self, api):
        """Every score of every whole list. Each call fails unless it is answered."""
        scores = {}
        for user in "regular", self.users[-1], "stranger":
            lists = [{"strategy": name} for name in get_args(Strategy)]
            for number, options in enumerate([*lists, {"filter": ["price>5"], "distinct_by": "category"}]):
                reply = api.call("POST", "/recommendations", {"user_id": user, "k": 1000, "explain": True} | options)
                assert "stale" not in reply
                assert reply["items"] or number > 3 or user == "regular" or not self.items
                scores |= {
                    (user, number, reply["model_version"], one["item_id"]): one["score"] for one in reply["items"]
                }
        return scores

    def check(self):
        with Deployment(self.rather.settings["database_url"], self.rather.folder) as elsewhere:
            expected = pytest.approx(self.answers(elsewhere.open(**self.rather.settings)), abs=1e-4)
        deadline = time.monotonic() + PATIENCE  # A live replica counts a rewrite in the background.
        while (found := self.answers(self.live)) != expected and time.monotonic() < deadline:
            time.sleep(0.05)
        assert found == expected
        assert self.live.is_ready()
        assert [
            one for one in self.live.read("/status")["warnings"] if "model" in one.lower() or "checkpoint" in one
        ] == []


@pytest.mark.parametrize(("kind", "seed"), [("sqlite", 0), ("postgres", 1)])
def test_every_strategy_answers_and_replicas_agree_for_a_whole_life(kind, seed, request, tmp_path, monkeypatch):
    for name, value in LOWERED.items():
        monkeypatch.setattr(name, value)

    def new_database():
        if kind == "postgres":
            return request.getfixturevalue("postgres").create_database()
        return f"sqlite:///{tmp_path}/{time.monotonic_ns()}.db"

    with Deployment(new_database(), tmp_path) as rather:
        life = Life(rather, seed, new_database)
        youth = [lambda: None, lambda: life.stock(24), life.train, lambda: life.trade(160), life.train]
        later = [getattr(life, name) for name, count in STEPS.items() for _ in range(count)]
        for step in [*youth, *life.random.sample(later, len(later))]:
            print(step.__name__)
            step()
            life.check()

    assert {"whole", "top-up"} <= set(life.runs[2:])
