"""Take-back, merge and erasure."""

from collections import Counter
from contextlib import closing
from itertools import islice, zip_longest
from random import Random

import pytest

from app.domain.events import Event
from app.ranking.formats.models import read_model
from app.store import rewrites
from app.store.events import keys, log
from app.store.merges import merge_users
from app.store.sql.database import Database
from app.store.sql.head import read_head
from app.store.sql.tables import users
from app.store.training import blobs, models
from tests.harness import two_clusters


def test_an_erased_user_is_a_stranger_everywhere_also_under_an_older_model(rather, trained):
    other = rather.open()
    assert other.list_for("a0")["strategy"] == "personalized"
    trained.call("DELETE", "/users/a0")
    trained.call("DELETE", "/users/a0")
    rather.train()
    for version in (2, 1):
        trained.call("POST", f"/models/{version}/activate")
        assert other.list_for("a0") == other.list_for("stranger") | {"user_id": "a0", "model_version": version}
    assert other.history("a0") == []
    assert [other.read("/status")[name] for name in ("users", "interactions")] == [119, 1190]


@pytest.mark.parametrize("forget", ["erase", "take back"])
def test_factors_learned_from_removed_events_never_serve(trained, forget):
    paths = [f"/users/a0/interactions/{event['item_id']}" for event in trained.history("a0")]
    for path in ["/users/a0"] if forget == "erase" else paths:
        trained.call("DELETE", path)
    trained.send([{"user_id": user, "item_id": "b-1"} for user in ("a0", "twin")])
    assert trained.list_for("a0")["items"] == trained.list_for("twin")["items"]


def test_a_user_erased_during_a_run_is_not_in_its_model(rather, api):
    api.send(two_clusters())
    with closing(Database(rather.settings["database_url"])) as database:
        erased, kept = map(database.read(keys.find, users, ["a0", "a1"]).get, ["a0", "a1"])
        rather.train(show=lambda _: api.call("DELETE", "/users/a0"), model="bpr")
        factors = read_model(database.read(blobs.load, database.read(models.read, 1).blob)).factors
    assert (factors.users[erased].any(), factors.users[kept].any()) == (False, True)


def test_a_merge_moves_the_history_counts_shared_events_once_and_leaves_no_alias(rather, trained):
    other = rather.open()
    trained.like("visitor", "b-1", "b-2", "b-3", event_id="visit")
    trained.like("account", "b-1", event_id="visit")
    assert "b-2" in other.ids_for("account", k=100)
    for _ in range(2):
        trained.call("POST", "/users/account/merge", {"from_user_id": "visitor"})
    trained.call("POST", "/users/account/merge", {"from_user_id": "account"})
    assert "b-2" not in other.ids_for("account", k=100)
    assert other.list_for("visitor")["strategy"] == "popular"
    trained.like("visitor", "a-1")
    assert sorted(event["item_id"] for event in other.history("account")) == ["b-1", "b-2", "b-3"]


def test_long_histories_are_rewritten_in_steps_to_the_end(api, monkeypatch):
    monkeypatch.setattr(rewrites, "CHUNK", 4)
    api.like("visitor", *["mug"] * 9, *["jug"] * 8)
    api.call("POST", "/users/account/merge", {"from_user_id": "visitor"})
    assert (len(api.history("account")), api.history("visitor")) == (17, [])
    api.call("DELETE", "/users/account/interactions/mug")
    assert (len(api.history("account")), api.ids_for("account")) == (8, ["mug"])
    api.call("DELETE", "/users/account")
    assert [api.read("/status")[name] for name in ("users", "interactions", "event_types")] == [0, 0, {}]


def append(database, user_id, count):
    database.write(log.append, [Event(user_id=user_id, item_id="mug").entry(0)] * count)


def test_opposite_merges_end_with_every_event_under_one_user(api, database, monkeypatch):
    monkeypatch.setattr(rewrites, "CHUNK", 4)
    append(database, "ana", 20)
    append(database, "bo", 20)
    in_turn = zip_longest(merge_users(database, [("ana", "bo")]), merge_users(database, [("bo", "ana")]))
    assert len(list(islice(in_turn, 50))) < 50
    assert sorted(len(api.history(user, limit=100)) for user in ("ana", "bo")) == [0, 40]


@pytest.mark.parametrize(
    ("job", "arguments"),
    [
        (rewrites.take_back, ("ana", "mug")),
        (rewrites.erase_user, ("ana",)),
        (merge_users, ([("ana", "bo")],)),
        (rewrites.purge_item, ("mug",)),
    ],
)
def test_a_job_ends_though_events_arrive_faster_than_it_works(database, monkeypatch, job, arguments):
    monkeypatch.setattr(rewrites, "CHUNK", 4)
    append(database, "ana", 10)
    old = database.read(read_head).position
    for step, _ in enumerate(job(database, *arguments)):
        assert step < 10
        append(database, "ana", 5)
    assert len(database.read(log.read_of_users, [0], old)) == 0


@pytest.mark.parametrize("seed", range(3))
def test_many_merges_at_once_end_as_they_would_one_by_one(api, database, monkeypatch, seed):
    monkeypatch.setattr(rewrites, "CHUNK", 4)
    draw = Random(seed)
    pairs = [(draw.randrange(12), draw.randrange(12)) for _ in range(14)]
    events = [(draw.randrange(10), draw.randrange(3), draw.choice([None, 1, 2])) for _ in range(40)]
    for world in "ab":
        api.send([{"user_id": f"{world}{user}", "item_id": item, "event_id": id_} for user, item, id_ in events])
        for user in range(0, 12, 2):
            api.call("PUT", f"/users/{world}{user}", {"attributes": {"last": user, f"own{user}": 1}})

    list(merge_users(database, [(f"a{source}", f"a{target}") for source, target in pairs]))
    for source, target in pairs:
        list(merge_users(database, [(f"b{source}", f"b{target}")]))

    def held(user_id):
        history = Counter((one["item_id"], one["event_id"]) for one in api.history(user_id, limit=100))
        return history, api.get(f"/users/{user_id}").json().get("attributes")

    assert [held(f"a{user}") for user in range(12)] == [held(f"b{user}") for user in range(12)]


def test_a_thousand_logins_in_one_batch_share_their_transactions(api, database):
    api.send([{"user_id": f"visitor{n}", "item_id": "mug"} for n in range(1000)])
    logins = [{"type": "identify", "anonymousId": f"visitor{n}", "userId": f"user{n // 2}"} for n in range(1000)]
    before = database.read(read_head).position

    api.call("POST", "/v1/batch", logins)

    assert database.read(read_head).position - before < 5
    assert (len(api.history("user7")), api.history("visitor7"), api.read("/status")["users"]) == (2, [], 500)
