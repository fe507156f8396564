"""What becomes of a run when something interferes with it."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import update

from app.errors import QueryError, UnavailableError
from app.ranking.formats.models import read_model
from app.settings import Settings
from app.store.events import keys
from app.store.sql import tables
from app.store.sql.leases import LeaseLostError
from app.store.training import blobs, models, runs
from app.training.schedule import why_not_due
from app.training.worker import work
from tests.harness import eventually, two_clusters

QUICK = {"model": "bpr", "blend": False, "epochs": 5, "factors": 8}


def raising(error):
    def fail(*_):
        raise error

    return fail


def execute(database, statement):
    database.write(lambda transaction: transaction.connection.exec_driver_sql(statement))


def test_a_run_that_is_stopped_after_publishing_stays_published(rather, api, database, monkeypatch):
    api.send(two_clusters())
    monkeypatch.setattr(blobs, "sweep", raising(SystemExit))
    with pytest.raises(SystemExit):
        rather.train(**QUICK)
    database.write(runs.put_back, 1)  # As when the signal arrives just after the commit.
    assert api.read("/trainings/1")["state"] == "published"
    assert api.call("POST", "/trainings")["id"] == 2


def test_an_outage_after_publishing_does_not_change_the_outcome(rather, api, monkeypatch):
    api.send(two_clusters())
    monkeypatch.setattr(blobs, "sweep", raising(UnavailableError("away")))
    assert rather.train(**QUICK).state == "published"


def test_a_run_that_an_earlier_release_left_both_queued_and_finished_is_taken_up(rather, api, database):
    api.send(two_clusters())
    rather.train(**QUICK)
    database.write(lambda transaction: transaction.connection.execute(update(tables.runs).values(state="queued")))
    assert database.read(why_not_due, 600) is None
    assert rather.train(**QUICK).id == 1


def test_a_refused_statement_fails_the_run_and_is_named(rather, api, database):
    api.send(two_clusters())
    execute(database, "ALTER TABLE chunks RENAME COLUMN data TO bytes")
    run = rather.train(**QUICK)
    assert (run.state, "data" in run.reason, "not available" in run.reason) == ("failed", True, False)


def test_a_refused_statement_outside_a_run_ends_the_worker(database):
    execute(database, "ALTER TABLE runs RENAME COLUMN reason TO excuse")
    with pytest.raises(QueryError, match="reason"):
        work(database, Settings())


def test_a_run_publishes_once_under_steady_erasures_and_holds_no_one_who_was_erased(rather, api, database, monkeypatch):
    api.send(two_clusters())
    user_keys = database.read(keys.find, tables.users, [f"a{n}" for n in range(60)])
    save, waiting, erased_first, erasures = blobs.save, iter(user_keys), [], []

    def erase(user_id):
        api.call("DELETE", f"/users/{user_id}")
        if not database.read(models.newest_first):
            erased_first.append(user_keys[user_id])

    def save_during_an_erasure(lease, data):
        user_id = next(waiting)
        erasures.append(pool.submit(erase, user_id))
        eventually(lambda: not api.history(user_id))
        return save(lease, data)

    erase(next(waiting))
    monkeypatch.setattr(blobs, "save", save_during_an_erasure)
    with ThreadPoolExecutor(2) as pool:
        assert rather.train(**QUICK).state == "published"

    assert [erasure.result() for erasure in erasures] == [None, None], "one model and one checkpoint were stored"
    factors = read_model(database.read(blobs.load, database.read(models.read, 1).blob)).factors
    assert erased_first
    assert not factors.users[erased_first].any()
    assert api.read("/status")["users"] == 117


def test_a_trainer_that_stalls_while_storing_does_not_publish_a_user_erased_meanwhile(
    rather, api, database, monkeypatch
):
    api.send(two_clusters())
    save = blobs.save

    def save_after_the_lease_lapsed(lease, data):
        execute(database, "UPDATE leases SET expires_at = 0 WHERE name = 'publishing'")
        api.call("DELETE", "/users/a0")
        return save(lease, data)

    monkeypatch.setattr(blobs, "save", save_after_the_lease_lapsed)
    with pytest.raises(LeaseLostError):
        rather.train(**QUICK, lease_seconds=600)
    assert api.read("/models")["models"] == []


def test_a_take_back_and_a_merge_while_storing_are_no_erasure(rather, api, monkeypatch):
    api.send(two_clusters())
    api.like("visitor", "a-1", "a-2")
    save = blobs.save

    def save_after_a_login(lease, data):
        api.call("DELETE", "/users/visitor/interactions/a-1")
        api.call("POST", "/users/a0/merge", {"from_user_id": "visitor"})
        monkeypatch.setattr(blobs, "save", save)
        return save(lease, data)

    monkeypatch.setattr(blobs, "save", save_after_a_login)
    assert rather.train(**QUICK).state == "published"


def test_a_run_that_lacks_memory_says_so(rather_on_sqlite):
    rather_on_sqlite.open().send(two_clusters())
    assert "Ran out of memory" in rather_on_sqlite.train(show=raising(MemoryError)).reason


def test_new_event_weights_repeat_the_search(rather_on_sqlite):
    api = rather_on_sqlite.open()
    api.send(two_clusters(users=600))  # Enough to hold some out, which a search needs.

    def is_searched(**settings):
        version = rather_on_sqlite.train(**QUICK, **settings).model_version
        return api.read(f"/models/{version}")["settings"]["searched"]

    assert [is_searched(), is_searched(), is_searched(event_weights={"interaction": 2})] == [True, False, True]
