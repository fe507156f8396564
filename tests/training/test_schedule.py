import pytest

from app.store.sql.leases import IMPORT, Lease
from app.store.training import runs
from app.training.schedule import why_not_due
from tests.harness import eventually, two_clusters


def test_the_first_run_is_due_at_once_and_later_ones_need_new_data_and_time(rather, api, database):
    assert "no events" in database.read(why_not_due, 600)
    api.send(two_clusters())
    assert database.read(why_not_due, 600) is None
    rather.train()
    assert "Nothing has changed" in database.read(why_not_due, 0)
    api.like("ana", "a-1")
    assert "next run starts in" in api.read("/status")["training"]
    assert database.read(why_not_due, 0) is None
    api.call("POST", "/trainings")
    assert database.read(why_not_due, 600) is None


def test_as_many_events_removed_as_added_is_still_new_data(trained, database):
    trained.like("ana", "a-1")
    trained.call("DELETE", f"/users/a0/interactions/{trained.history('a0')[0]['item_id']}")
    assert [trained.read("/status")[name] for name in ("interactions", "events_since_training")] == [1200, 2]
    assert database.read(why_not_due, 0) is None


@pytest.mark.parametrize("edit", [{"categories": ["kitchen"]}, {"title": "Mug"}, {"attributes": {"tags": ["red"]}}])
def test_new_features_are_new_data_but_a_stock_update_is_not(rather, api, database, edit):
    api.like("ana", "a-1")
    rather.train()
    api.call("PATCH", "/items/a-1", {"attributes": {"stock": 3, "sale": True}})
    assert "Nothing has changed" in database.read(why_not_due, 0)
    api.call("PATCH", "/items/a-1", edit)
    assert database.read(why_not_due, 0) is None


def test_a_scheduled_run_waits_for_an_import(api, database):
    api.send(two_clusters())
    with Lease(database, IMPORT, 60).kept():
        assert "import" in database.read(why_not_due, 0)
    assert database.read(why_not_due, 0) is None


def test_an_interrupted_run_goes_back_in_the_queue(rather, api):
    def interrupt(_):
        raise KeyboardInterrupt

    api.send(two_clusters())
    with pytest.raises(KeyboardInterrupt):
        rather.train(show=interrupt)
    assert api.read("/trainings/1")["state"] == "queued"
    assert rather.train().id == 1


def test_a_run_that_keeps_killing_its_trainer_is_given_up(database):
    states = [database.write(runs.start).state for _ in range(runs.MAX_ATTEMPTS + 1)]
    assert states == ["running"] * runs.MAX_ATTEMPTS + ["failed"]


def test_the_worker_retrains_on_schedule_and_drops_old_arrivals_but_not_dislikes(rather, api):
    assert not api.read("/status")["worker_alive"]
    worker = rather.start("worker", train_interval=1)
    api.send(two_clusters(timestamp="2016-01-01T00:00:00Z"))
    eventually(lambda: api.list_for("a0")["model_version"] == 1)
    assert api.read("/status")["worker_alive"]
    api.like("a0", "a-1", type="dislike")
    eventually(lambda: api.list_for("a0")["model_version"] == 2)
    worker.terminate()
    assert worker.wait() == 0
    assert not api.read("/status")["worker_alive"]

    rather.start("worker", retention_days=1 / 86400)
    eventually(lambda: api.read("/status")["interactions"] == 1)
    assert set(api.ids_for("a0", k=100)) == set(api.ids_for("stranger", k=100)) - {"a-1"}
