"""More work than a process can take, and work that must not pile up."""

import gc
import re
import select
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import func
from sqlalchemy import select as query

from app.domain.values import MAX_ENTRIES
from app.ingest.writer import WAITING_EVENTS
from app.ranking.data.history import HistorySummary
from app.replica.attribute_index import AttributeIndex
from app.store.events import log
from app.store.feed import LONG_HISTORY
from app.store.sql import tables
from app.store.sql.database import Database
from app.store.training import models, runs
from app.training.schedule import FIRST_MODEL_INTERVAL, why_not_due
from tests.faults.interference import HeldPost, writes_blocked
from tests.harness import PATIENCE, eventually, ids, two_clusters


def test_events_past_what_may_wait_for_a_commit_are_shed_and_not_stored(rather_on_sqlite):
    api = rather_on_sqlite.serve("--no-trainer")
    batches = range(WAITING_EVENTS // MAX_ENTRIES + 3)
    held = [HeldPost(api, "/interactions", [{"user_id": user, "item_id": "mug"}] * MAX_ENTRIES) for user in batches]

    with writes_blocked(rather_on_sqlite):
        for request in held:
            request.release()
        select.select([request.socket for request in held], [], [], PATIENCE)
    replies = [request.reply() for request in held]

    assert any("Too many requests" in body.get("detail", "") for _, body in replies)
    assert {status for status, _ in replies} == {200, 503}
    for user, (status, body) in enumerate(replies):
        if status == 200 or "Too many requests" in body["detail"]:
            assert bool(api.history(str(user), limit=1)) == (status == 200)


def test_others_are_answered_while_a_list_with_many_rules_is_worked_out(rather_on_sqlite, monkeypatch):
    api = rather_on_sqlite.open()
    api.call("POST", "/items", [{"item_id": n, "attributes": {"price": n}} for n in range(2000)])
    reached, finish, meeting = threading.Event(), threading.Event(), AttributeIndex.meeting

    def stall(index, condition, count):
        if condition.value == "99":
            reached.set()
            assert finish.wait(PATIENCE)
        return meeting(index, condition, count)

    monkeypatch.setattr(AttributeIndex, "meeting", stall)
    heavy = {"filter": [f"price>{n}" for n in range(100)], "boost": [{"filter": ["price=150"], "factor": 9}], "k": 1000}
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(api.call, "POST", "/recommendations", heavy)
        assert reached.wait(PATIENCE)
        api.call("PUT", "/items/new", {"attributes": {"price": 1}})
        assert api.ids_for("ana", filter="price<2") == ["0", "1", "new"]
        assert not slow.done()
        finish.set()

    assert ids(slow.result())[:2] == ["150", "100"]


@pytest.mark.parametrize(("owner", "step"), [(log, "read_of_users"), (HistorySummary, "of")], ids=["read", "weighed"])
def test_others_are_answered_while_a_long_history_is(rather, trained, monkeypatch, owner, step):
    consumed = [f"a-{item}" for item in range(20)]
    trained.like("crawler", *consumed * (LONG_HISTORY // len(consumed) + 1))
    trained.list_for("a0")
    reached, finish, take_step = threading.Event(), threading.Event(), getattr(owner, step)

    def stall_if_long(*arguments):
        result = take_step(*arguments)
        if len(result if owner is log else arguments[0]) > LONG_HISTORY:
            reached.set()
            assert finish.wait(PATIENCE)
        return result

    monkeypatch.setattr(owner, step, stall_if_long)
    with ThreadPoolExecutor(1) as pool:
        long = pool.submit(trained.ids_for, "crawler")
        assert reached.wait(PATIENCE)
        trained.like("b0", "b-0")
        other = trained.list_for("b0")
        assert not long.done()
        finish.set()

    assert (other["strategy"], "stale" in other) == ("personalized", False)
    assert len(set(long.result()) - set(consumed)) == 10


def test_a_log_that_never_suffices_is_tried_ever_less_often(api, database):
    api.like("ana", "mug", type="impression")

    def skip_runs(transaction):
        for _ in range(100):
            runs.finish(transaction, runs.start(transaction).id, "skipped", "Too few events.")

    database.write(skip_runs)

    wait = re.search(r"starts in (\d+) s", database.read(why_not_due, 600))
    assert int(wait[1]) > FIRST_MODEL_INTERVAL


def memory_at_rest():
    """The least of several readings: upkeep in the background holds memory for a moment, and a leak for good."""
    readings = []
    for _ in range(5):
        time.sleep(0.1)
        gc.collect()
        readings.append(tracemalloc.get_traced_memory()[0])
    return min(readings)


def test_memory_levels_off_over_many_users_and_models_and_so_does_storage(rather_on_sqlite, sqlite_url):
    rather, rounds, users = rather_on_sqlite, models.KEPT + 3, 120
    api = rather.open(history_cache_mb=0.1)
    api.send(two_clusters(users=2 * rounds * users, each=5))
    memory, storage = [], []
    database = rather.enter_context(closing(Database(sqlite_url)))
    count_chunks = query(func.count()).select_from(tables.chunks)

    rather.callback(tracemalloc.stop)
    for turn in range(rounds):
        if turn == 2:  # Traced, loading the kernels would be very slow.
            tracemalloc.start()
        version = rather.train(epochs=1, model="bpr", blend=False).model_version
        eventually(lambda version=version: api.list_for("a0")["model_version"] == version)
        for user in range(turn * users, (turn + 1) * users):
            api.list_for(f"a{user}")
        memory.append(memory_at_rest())
        storage.append(database.read(lambda connection: connection.scalar(count_chunks)))

    # Kept, each round's histories would add 200 kB, and its model more.
    assert memory[-1] - memory[-4] < 150_000
    assert storage[-1] == storage[-4]
    assert len(api.read("/models")["models"]) == models.KEPT
