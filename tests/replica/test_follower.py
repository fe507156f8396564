"""What the follower tells the scorer."""

from dataclasses import replace
from threading import Event
from types import SimpleNamespace

import pytest

from app.ranking.data.events import ItemFeatures
from app.ranking.scoring.scorer import Scorer
from app.replica import follower
from app.store.items import catalogue
from tests.harness import PATIENCE, eventually, two_clusters

QUICK = {"model": "bpr", "blend": False, "epochs": 5, "factors": 8}


@pytest.fixture
def forgotten(monkeypatch):
    """The rows that each scorer was told to forget."""
    told, forget = {}, Scorer.forget

    def record(scorer, rows):
        told.setdefault(scorer, set()).update(rows.tolist())
        forget(scorer, rows)

    monkeypatch.setattr(Scorer, "forget", record)
    return lambda api: api.list_for("anyone") and told.get(api.app.state.service.follower.loaded_model.scorer)


def test_every_scorer_forgets_users_erased_since_its_checkpoint_but_not_merged_ones(rather, api, forgotten):
    api.send(two_clusters())
    api.call("DELETE", "/users/a0")
    assert forgotten(api) == {0}
    rather.train(**QUICK)
    api.call("DELETE", "/users/b0")
    api.call("DELETE", f"/users/a1/interactions/{api.history('a1')[0]['item_id']}")
    api.call("POST", "/users/b1/merge", {"from_user_id": "a1"})
    eventually(lambda: api.list_for("a2")["model_version"])
    assert forgotten(api) == forgotten(rather.open()) == {1}


def test_the_scorer_is_given_the_items_edited_since_its_checkpoint_though_there_is_no_model(rather, api, monkeypatch):
    api.call("PUT", "/items/mug", {"title": "Mug"})
    assert rather.train().state == "skipped"
    api.call("PUT", "/items/jug", {"title": "Jug", "attributes": {"colour": "blue"}})
    api.list_for("ana")
    given, features_of = [], ItemFeatures.of
    monkeypatch.setattr(ItemFeatures, "of", lambda pairs, length: given.extend(pairs) or features_of(pairs, length))
    rather.open()
    stored = [(row, item.title, item.attributes) for row, item in given if item.title in ("Mug", "Jug")]
    assert stored == [(1, "Jug", {"colour": "blue"})]


def test_no_request_reads_again_what_was_written_while_a_scorer_loaded(rather, api, monkeypatch):
    def shirts(numbers, word, **fields):
        items = [
            {"item_id": f"s{n}", "title": f"{word} w{n % 5}", "attributes": {"family": f"f{n // 2}"}} for n in numbers
        ]
        api.call("POST", "/items", [item | fields for item in items])

    def lists(one):
        return [one.list_for("ana"), *(one.read(f"/items/s{n}/similar")["items"] for n in (0, 9, 20))]

    def load_slowly(*arguments):
        loaded = load_model(*arguments)
        has_loaded.set()
        assert may_end.wait(PATIENCE)
        return loaded

    has_loaded, may_end, load_model = Event(), Event(), follower.load_model
    api.like("bo", "s0", "s1", "s8", "s9")
    api.list_for("ana")
    memory = api.app.state.service.follower.memory
    old, read, apply = memory.loaded_model, [], memory.apply
    monkeypatch.setattr(memory, "apply", lambda page, *rest: read.extend(page.items) or apply(page, *rest))
    for name, value in {
        "load_model": load_slowly,
        "_MANY_ITEMS": 10,
        "_REST_AFTER_RECOUNT": 0,
        "_LULL_SECONDS": 0,
    }.items():
        monkeypatch.setattr(follower, name, value)

    shirts(range(2), "linen")
    assert has_loaded.wait(PATIENCE)
    shirts(range(2, 30), "wool")
    shirts([1], "silk", attributes={"family": "f10"})
    api.like("ana", "s20")
    assert len(api.ids_for("cy", k=99)) == 15
    read.clear()
    may_end.set()
    eventually(lambda: api.list_for("ana") and memory.loaded_model is not old)

    assert read == []
    fresh = rather.open()
    eventually(lambda: lists(api) == lists(fresh))


def test_the_scorer_is_told_of_an_edit_only_if_its_description_is_news_to_it(api, monkeypatch):
    def told_after(**fields):
        given.clear()
        api.call("POST", "/items", [{"item_id": "jug"} | fields])
        api.list_for("ana")
        return [listing.title for _, listing in given]

    given, features_of, following = [], ItemFeatures.of, api.app.state.service.follower
    monkeypatch.setattr(ItemFeatures, "of", lambda pairs, length: features_of(given.extend(pairs) or given, length))
    assert told_after(title="Jug") == ["Jug"]
    assert (told_after(available=False), api.ids_for("ana")) == ([], [])
    earlier = replace(following.loaded_model, position=following.position, items_position=following.position)
    assert told_after(title="Pitcher") == ["Pitcher"]
    given.clear()
    api.client.portal.call(following.memory.install, earlier)
    api.list_for("ana")
    assert [listing.title for _, listing in given] == ["Pitcher"]
    assert told_after(vector=[1, 2]) == told_after(vector=None) == ["Pitcher"]


def test_a_large_shops_lists_do_not_wait_for_a_new_model(rather, api, monkeypatch):
    may_load, load_model = Event(), follower.load_model
    api.send(two_clusters())
    monkeypatch.setattr(follower, "load_model", lambda *given: may_load.wait(PATIENCE) and load_model(*given))
    monkeypatch.setattr(follower, "_SMALL_SHOP", 100)
    monkeypatch.setattr(follower, "SWAP_SECONDS", 2 * PATIENCE)
    rather.train(**QUICK)

    api.call("PUT", "/items/a-0", {"available": False})
    listed = api.list_for("anyone", k=99)
    may_load.set()

    assert (listed["model_version"], len(listed["items"])) == (None, 59)
    eventually(lambda: api.list_for("anyone")["model_version"])


def test_a_sync_stores_and_retires_items_no_faster_than_replicas_follow(rather_on_sqlite, cli, tmp_path, monkeypatch):
    api = rather_on_sqlite.open()
    api.call("POST", "/items", [{"item_id": f"i{n}"} for n in range(6)])
    (path := tmp_path / "items.csv").write_text("item_id,title\ni0,Jug\n")
    seen = []
    monkeypatch.setattr(catalogue, "SWEPT_AT_ONCE", 2)
    monkeypatch.setattr(
        catalogue, "let_replicas_follow", lambda _, count: seen.append((count, len(api.ids_for("ana"))))
    )

    cli.run("import-items", path, "--replace", "--force")

    assert seen == [(1, 6), (2, 4), (2, 2), (1, 1)]


def test_an_import_rests_only_while_an_api_is_running(rather_on_sqlite, cli, file, monkeypatch):
    def rests_for(first):
        rests = []
        monkeypatch.setattr(catalogue, "time", SimpleNamespace(sleep=rests.append))
        cli.run("import-items", file("item_id,title\n" + "".join(f"i{first + n},Jug\n" for n in range(100))))
        return sum(rests)

    assert rests_for(0) == 0
    rather_on_sqlite.open().read("/reports")
    assert (rests_for(0), rests_for(100)) == (0, pytest.approx(0.03))
