"""More work than a process can take, and work that must not pile up."""

import gc
import resource
import select
import tracemalloc
from contextlib import closing

from sqlalchemy import func
from sqlalchemy import select as query

from app.api.envelope import MAX_IN_FLIGHT
from app.serving.gateway import WAITING_EVENTS
from app.store import models, tables
from app.store.database import Database
from app.values import MAX_ENTRIES
from tests.faults.interference import HeldPost, writes_blocked
from tests.harness import PATIENCE, eventually, two_clusters


def test_requests_past_the_limit_are_shed_and_those_within_it_are_answered(rather_on_sqlite):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2 * MAX_IN_FLIGHT), hard))
    api = rather_on_sqlite.serve("--no-trainer")
    held = [HeldPost(api, "/interactions", {"user_id": user, "item_id": "mug"}) for user in range(MAX_IN_FLIGHT)]

    shed = api.post("/interactions", json={"user_id": "shed", "item_id": "mug"})

    assert (shed.status_code, shed.headers["retry-after"]) == (503, "1")
    assert api.is_ready(), "a busy replica is not taken for a dead one"
    for request in held:
        request.release()
    assert {request.reply()[0] for request in held} == {200}
    assert api.read("/status")["interactions"] == MAX_IN_FLIGHT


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


def test_others_are_answered_while_a_very_long_history_is_read(rather):
    writer = rather.open()
    writer.send(two_clusters())
    rather.train()
    for _ in range(20):
        writer.like("crawler", *[f"a-{item}" for item in range(20)] * (MAX_ENTRIES // 20))
    api = rather.serve("--no-trainer")
    api.list_for("a0")
    long = HeldPost(api, "/recommendations", {"user_id": "crawler"})

    long.release()
    others = [api.list_for(f"b{user}") for user in range(3)]
    answered_first, _, _ = select.select([long.socket], [], [], 0)

    assert not answered_first
    assert {reply["strategy"] for reply in others} == {"personalized"}
    status, reply = long.reply()
    assert (status, reply["strategy"]) == (200, "personalized")
    assert not {item["item_id"] for item in reply["items"]} & {f"a-{item}" for item in range(20)}


def test_memory_levels_off_over_many_users_and_models_and_so_does_storage(rather_on_sqlite, sqlite_url):
    rather, rounds, users = rather_on_sqlite, models.KEPT + 3, 120
    api = rather.open(history_cache_mb=0.1)
    api.send(two_clusters(users=2 * rounds * users))
    memory, storage = [], []
    database = rather.enter_context(closing(Database(sqlite_url)))
    count_chunks = query(func.count()).select_from(tables.chunks)

    rather.train(epochs=1, model="bpr")
    tracemalloc.start()
    rather.callback(tracemalloc.stop)
    for turn in range(rounds):
        version = rather.train(epochs=1, model="bpr").model_version
        eventually(lambda version=version: api.list_for("a0")["model_version"] == version)
        for user in range(turn * users, (turn + 1) * users):
            api.list_for(f"a{user}")
        gc.collect()
        memory.append(tracemalloc.get_traced_memory()[0])
        storage.append(database.read(lambda connection: connection.scalar(count_chunks)))

    print(memory, storage)
    # Kept, each round's histories would add 200 kB, and its model more.
    assert memory[-1] - memory[-4] < 150_000
    assert storage[-1] == storage[-4]
    assert len(api.read("/models")["models"]) == models.KEPT
