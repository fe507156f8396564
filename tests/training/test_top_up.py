"""Routine runs on a log that counts as large."""

import threading

import pytest

from app.store.events import log
from tests.harness import two_clusters

QUICK = {"model": "sequential", "epochs": 8}


def first_model(rather):
    rather.open().send(two_clusters(users=240))
    rather.train(**QUICK)


@pytest.fixture
def api(rather, start_from):
    start_from(first_model)
    return rather.open()


@pytest.fixture
def events_read(rather, api, monkeypatch):
    """Trains, and gives how many events that run read. The first model is there already."""
    monkeypatch.setattr("app.training.scope.FEWEST_EVENTS", 1000)
    sizes = []

    def counted(read):
        return lambda *arguments: (note(len(records := read(*arguments))), records)[1]

    def note(size):
        if threading.current_thread() is threading.main_thread():  # On its own threads, the API reads too.
            sizes.append(size)

    def train(**settings):
        sizes.clear()
        with monkeypatch.context() as patch:
            for name in "read_between", "read_of_users":
                patch.setattr(log, name, counted(getattr(log, name)))
            assert rather.train(**QUICK | settings).state == "published"
        return sum(sizes)

    return train


def test_only_users_with_new_events_are_read_and_a_new_item_finds_its_place(rather, api, events_read):
    before = api.ids_for("b0", k=20)
    for n in range(12):
        api.like(f"a{n}", "new")

    assert events_read() == 12 * 11

    restarted = rather.open()
    assert restarted.read("/models/2")["data"] == {"interactions": 2412, "users": 240, "items": 61}
    assert set(restarted.ids_for("b0", k=20)) == set(before)
    tastes = [
        restarted.read(f"/users/{user}/margin", positive="new", negative="b-0")["parts"] for user in ("a20", "b20")
    ]
    assert tastes[0]["taste"] > 0 > tastes[1]["taste"]
    assert restarted.list_for("a20", explain=True) == api.list_for("a20", explain=True)


def test_a_run_with_no_new_positive_keeps_the_lists(api, events_read):
    api.call("PUT", "/items/b-1", {"title": "Jug"})
    events_read()
    before = api.ids_for("a0")
    api.like("passer-by", "b-1", type="impression")
    assert events_read() == 1
    api.call("PUT", "/items/b-1", {"title": "Mug"})
    assert events_read() == 0
    assert api.ids_for("a0") == before


def test_the_size_of_the_data_counts_only_users_and_items_with_events(api, events_read):
    api.call("PUT", "/users/idle", {"attributes": {}})
    api.call("PUT", "/items/unsold", {})
    api.like("newcomer", "new")
    assert events_read() == 1
    assert api.read("/models/2")["data"] == {"interactions": 2401, "users": 241, "items": 61}


def test_a_few_take_backs_wait_for_a_whole_read_until_they_add_up(api, events_read):
    sizes = []
    for n, event in enumerate(api.history("a0")[:3]):
        api.call("DELETE", f"/users/a0/interactions/{event['item_id']}")
        api.like(f"late{n}", "a-1")
        sizes.append(events_read())
    assert sizes == [1, 1, 1 + 2400]


CAUSES = {
    "an erasure": lambda api, _: api.call("DELETE", "/users/late0"),
    "a purge": lambda api, _: api.call("DELETE", "/items/a-1", purge=True),
    "changes that add up": lambda api, _: api.send([{"user_id": f"later{n}", "item_id": "a-2"} for n in range(200)]),
    "a pin": lambda api, _: api.call("POST", "/models/1/activate"),
    "a day": lambda _, patch: patch.setattr("app.training.scope._LONGEST_RUN_OF_TOP_UPS", 0),
    "too much to hold": lambda _, patch: patch.setattr("app.training.snapshot.MOST_CHANGED_EVENTS", 5),
    "a setting": lambda *_: None,
}
REASONS = dict(zip(CAUSES, ["erased", "eighth", "eighth", "rollback", "a day old", "too many", "setting"], strict=True))


@pytest.mark.parametrize("cause", CAUSES)
def test_the_whole_log_is_read_again_after(api, events_read, cause, monkeypatch):
    api.send([{"user_id": f"late{n}", "item_id": "a-1"} for n in range(200)])
    assert events_read() == 200
    api.like("b0", "a-3")
    CAUSES[cause](api, monkeypatch)

    assert events_read(seed=int(cause == "a setting")) >= api.read("/status")["interactions"]
    whole, top_up, first = api.read("/trainings")["trainings"]
    assert [run["scope"] for run in (first, top_up, whole)] == ["whole", "top-up", "whole"]
    assert "200 of 2,600 events are new" in top_up["scope_reason"]
    assert REASONS[cause] in whole["scope_reason"]


def test_new_sizes_are_topped_up_by_product_and_a_change_of_family_has_the_whole_log_read(rather, api, events_read):
    def put(item_id, family):
        api.call("PUT", f"/items/{item_id}", {"attributes": {"family": family}})

    put("a-1", "tee")
    events_read()
    put("tee-XL", "tee")
    api.send([{"user_id": f"tall{n}", "item_id": "tee-XL"} for n in range(100)])
    assert events_read() == 100
    assert api.read("/models/3")["data"]["items"] == 60
    assert rather.open().ids_for("stranger", k=1) == ["tee-XL"]

    put("a-2", "tee")
    assert events_read() == 2500
    assert "changed their family" in api.read("/trainings")["trainings"][0]["scope_reason"]


def test_a_run_with_nothing_new_reads_the_whole_log(events_read):
    assert events_read() == 2400
