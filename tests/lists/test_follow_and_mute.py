"""What users follow and mute, and the start that a follow or a boost gives a new item."""

import math
from contextlib import closing
from typing import get_args

import pytest

from app.domain import times
from app.domain.strategies import Strategy
from app.lists.options import ListOptions
from app.offline.audience import Audiences
from app.offline.batch import Batch
from app.settings import Settings
from app.store.sql.database import Database
from tests.harness import ids

HITS = [f"hit{n}" for n in range(12)]


def publish(api, *item_ids, categories=(), published_at=None, **attributes):
    fields = {"categories": categories, "published_at": published_at, "attributes": attributes}
    api.call("POST", "/items", [{"item_id": item_id, "title": "News", **fields} for item_id in item_ids])


@pytest.fixture
def feed(rather_on_sqlite):
    """Twelve hits with 400 readers each, and two old articles by a88, of which one has a reader."""
    api = rather_on_sqlite.open()
    publish(api, *HITS, author="star", categories=["city"], published_at=1)
    publish(api, "read", "unread", author="a88", categories=["garden"], published_at=1)
    api.send([{"user_id": f"u{n % 400}", "item_id": HITS[n // 400]} for n in range(4800)])
    api.like("u0", "read")
    return api


def test_each_list_is_replaced_whole_and_is_merged_exported_and_erased_with_its_user(api):
    both = {"follow": ["author=a88"], "mute": ["category=garden"]}
    ana = {"user_id": "ana", "attributes": {}}
    assert api.call("PUT", "/users/ana", both | {"follow": ["author=a88"] * 2}) == ana | both
    assert api.call("PATCH", "/users/ana", {"attributes": {}}) == ana | both
    assert api.call("PATCH", "/users/ana", {"follow": ["lang=pt"], "mute": None}) == ana | {"follow": ["lang=pt"]}

    api.call("PUT", "/users/guest", both)
    api.call("POST", "/users/ana/merge", {"from_user_id": "guest"})
    merged = both | {"follow": ["lang=pt", "author=a88"]}
    assert api.read("/users/ana") == ana | merged
    assert merged.items() <= api.read("/users/ana/export").items()

    assert api.call("PUT", "/users/ana", {"mute": ["x=1"]}) == ana | {"mute": ["x=1"]}
    api.call("DELETE", "/users/ana")
    assert api.call("PATCH", "/users/ana", {}) == ana


def test_a_bad_condition_is_refused_and_changes_nothing(rather_on_sqlite):
    api = rather_on_sqlite.open()
    api.call("PUT", "/users/ana", {"mute": ["author=a88"]})
    for wrong in ["a88"], ["price<cheap"], "author=a88", [7], ["a=\0"], [f"author={n}" for n in range(1001)]:
        reply = api.patch("/users/ana", json={"mute": wrong})
        assert (reply.status_code, reply.json()["detail"][:4]) == (422, "mute")
    assert api.read("/users/ana")["mute"] == ["author=a88"]


def test_muted_items_leave_every_list_on_every_replica_from_the_next_request(feed, rather_on_sqlite):
    replica = rather_on_sqlite.open()
    feed.send([{"user_id": user, "item_id": item} for user in ("ana", "bo") for item in ("read", "unread", "hit1")])
    rules = {"user_id": "ana", "k": 20, "include_seen": True, "history": ["unread"]}
    asked = [rules | {"strategy": name} for name in get_args(Strategy)]
    asked += [rules | {"pin": [{"item_id": "read", "position": 1}]}, rules | {"candidates": ["read"]}]

    def lists_with_it():
        return sum("read" in ids(replica.call("POST", "/recommendations", one)) for one in asked)

    before = lists_with_it()
    assert before >= len(asked) - 1
    for mute in ["category=garden"], ["author!=star"], [*(f"author=a{n}" for n in range(1000))]:
        feed.call("PATCH", "/users/ana", {"mute": mute, "follow": ["author=a88"]})
        assert lists_with_it() == 0
    publish(feed, "later", author="a88")
    assert set(replica.ids_for("ana", k=20, explore=1)) == set(HITS) - {"hit1"}
    feed.call("PATCH", "/users/ana", {"mute": []})
    assert lists_with_it() == before


def test_batch_lists_and_audiences_obey_mutes(feed, rather_on_sqlite):
    feed.call("PUT", "/users/u1", {"mute": ["author=a88"]})
    settings = Settings(**rather_on_sqlite.settings)
    with closing(Database(rather_on_sqlite.settings["database_url"])) as database:
        batch = Batch.now(database, settings, ListOptions())
        [histories] = batch.pages(database, ["u1", "u2"])
    audiences = Audiences(batch, ["read"], 5)
    audiences.consider(histories)
    assert {line[0] for line in batch.lines(histories)} == {"u2"}
    assert [line[2] for lines in audiences.lines() for line in lines] == ["u2"]


def test_variants_inherit_what_is_followed_and_only_the_muted_ones_go(feed):
    publish(feed, "tee", brand="acme")
    publish(feed, "tee-red", family="tee", colour="red")
    publish(feed, "tee-blue", family="tee", colour="blue")
    for muted, left in ("red", "tee-blue"), ("blue", "tee-red"):
        feed.call("PUT", "/users/ana", {"follow": ["brand=acme"], "mute": [f"colour={muted}"]})
        [first] = feed.list_for("ana", k=1, explain=True)["items"]
        assert (first["item_id"], first["reason"]["kind"]) == (left, "followed")
        assert sum(first["parts"].values()) == pytest.approx(first["score"], abs=1e-4)


def test_what_a_newcomer_follows_leads_their_list_and_says_so(feed):
    feed.call("PUT", "/users/ana", {"follow": ["category=garden"]})

    reply = feed.list_for("ana", k=3, explain=True)

    assert (reply["strategy"], ids(reply)[:2]) == ("personalized", ["read", "unread"])
    assert [item["reason"]["kind"] for item in reply["items"]] == ["followed", "followed", "popular"]
    margin = feed.read("/users/ana/margin", positive="read", negative=ids(reply)[2])["margin"]
    assert margin == pytest.approx(reply["items"][0]["score"] - reply["items"][2]["score"], abs=1e-4)
    assert feed.ids_for("ana", strategy="popular") == feed.ids_for("stranger")


def test_a_reader_with_a_history_gets_what_is_new_by_those_they_follow_but_not_what_is_old(feed):
    publish(feed, *(old := [f"old{n}" for n in range(30)]), published_at=1)
    feed.like("ana", *old)
    feed.call("PUT", "/users/ana", {"follow": ["author=a88"]})
    assert set(feed.ids_for("ana")) <= set(HITS)

    publish(feed, "new", author="a88")

    first, *others = feed.list_for("ana", explain=True)["items"]
    assert (first["item_id"], first["reason"]["kind"]) == ("new", "followed")
    assert math.exp(first["parts"]["follow"]) == pytest.approx(10, rel=0.01)
    assert set(ids({"items": others})) <= set(HITS)


def test_a_boost_brings_a_new_article_into_the_list_but_not_an_imported_archive(feed):
    def boosted(factor):
        asked = {"boost": [{"filter": ["author=a88"], "factor": factor}], "explain": True}
        return [item for item in feed.call("POST", "/recommendations", asked)["items"] if item["item_id"] not in HITS]

    publish(feed, *(f"archived{n}" for n in range(100)), author="a88")
    publish(feed, "last month's", author="a88", published_at=times.now() // times.SECOND - 30 * 86_400)
    publish(feed, "new", author="a88", published_at=times.now() // times.SECOND)

    [item] = boosted(100)
    assert (item["item_id"], item["reason"]["kind"]) == ("new", "boosted")
    assert sum(item["parts"].values()) == pytest.approx(item["score"], abs=1e-4)
    assert boosted(1.2) == []


def test_an_article_is_new_by_the_clock_of_an_old_log(rather_on_sqlite):
    api, then = rather_on_sqlite.open(), 1_500_000_000
    publish(api, *HITS, published_at=1)
    api.send([{"user_id": f"u{n % 400}", "item_id": HITS[n // 400], "timestamp": then} for n in range(4800)])
    publish(api, "new", author="a88", published_at=then)
    publish(api, "old", author="a88", published_at=then - 30 * 86_400)

    boosted = api.call("POST", "/recommendations", {"boost": [{"filter": ["author=a88"], "factor": 100}]})

    assert set(ids(boosted)) - set(HITS) == {"new"}


def test_follows_and_mutes_travel_in_an_export(rather_on_sqlite, cli, tmp_path):
    saved = rather_on_sqlite.open().call("PUT", "/users/ana", {"follow": ["author=a88"], "mute": ["lang=pt"]})
    cli.run("export", tmp_path / "out")
    cli.url = f"sqlite:///{tmp_path}/restored.db"
    cli.run("restore", tmp_path / "out")
    assert rather_on_sqlite.open(database_url=cli.url).read("/users/ana") == saved


@pytest.mark.parametrize("asked", [{"strategy": "again"}, {"strategy": "newest", "fallback": "recent"}])
def test_what_was_only_shown_cannot_be_listed_as_chosen(rather_on_sqlite, asked):
    api = rather_on_sqlite.open()
    for name in "impression", "shown":
        reply = api.get("/users/ana/recommendations", params=asked | {"types": ["view", name]})
        assert (reply.status_code, reply.json()["detail"][:6]) == (422, "types:")


def test_a_condition_that_no_item_meets_is_stored_and_pointed_out(feed):
    fields = {"follow": ["author=a88", "autor=a88"], "mute": ["category=garden", "category=Garden"]}

    reply = feed.call("PATCH", "/users/ana", fields)

    assert reply["mute"] == fields["mute"]
    assert reply["warnings"] == ["follow: no item meets 'autor=a88' yet.", "mute: no item meets 'category=Garden' yet."]
    assert "warnings" not in feed.call("PATCH", "/users/ana", {"mute": ["category=garden"]})
