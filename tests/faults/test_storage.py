"""A disk that fills up, and stored bytes that are damaged.

A limit on the size of files stands in for the full disk: it needs no special rights, and the kernel refuses
the same writes.
"""

import random
import resource

import psutil
import pytest
from sqlalchemy import func, update

from app.store.sql import tables
from app.store.training import models
from tests.conftest import require
from tests.harness import eventually, two_clusters

MIB = 2**20


def bulky(number):
    """A megabyte that no database can compress."""
    draw = random.Random(number)
    event = {"user_id": f"bulky-{number}", "event_id": "once"}
    return [
        event | {"item_id": f"a-{line}", "attributes": {"noise": draw.randbytes(25_000).hex()}} for line in range(20)
    ]


def fill_then_recover(api, make_room):
    api.send(two_clusters())
    api.list_for("a0")
    for stored in range(100):
        if not (reply := api.post("/interactions", json=bulky(stored))).is_success:
            break
    assert stored > 0
    assert reply.status_code == 503, reply.text
    assert len(api.ids_for("a0")) == 10

    make_room()

    eventually(lambda: api.get("/status").is_success and "stale" not in api.list_for("a0"))
    assert api.read("/status")["interactions"] == len(two_clusters()) + 20 * stored
    for number in range(stored):
        sent = [event["attributes"] for event in bulky(number)]
        assert [event["attributes"] for event in reversed(api.history(f"bulky-{number}", limit=20))] == sent
    assert api.send(bulky(stored)) == {"accepted": 20, "duplicates": 0}


def test_a_full_disk_under_sqlite_refuses_the_write_and_loses_nothing_earlier(rather_on_sqlite):
    require(hasattr(psutil.Process, "rlimit"), "Linux, to limit a running process")
    api = rather_on_sqlite.serve("--no-trainer")
    process = psutil.Process(api.process.pid)
    unlimited = process.rlimit(resource.RLIMIT_FSIZE)
    process.rlimit(resource.RLIMIT_FSIZE, (4 * MIB, unlimited[1]))

    fill_then_recover(api, lambda: process.rlimit(resource.RLIMIT_FSIZE, unlimited))


def test_a_full_disk_under_postgres_refuses_the_write_and_loses_nothing_earlier(exposed, own_postgres):
    def restart(before=None):
        own_postgres.stop()
        own_postgres.start(before)

    # No lower, since each file of the write-ahead log is this large.
    restart(lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (16 * MIB, 16 * MIB)))

    fill_then_recover(exposed.open(), restart)


def truncate(transaction, blob):
    chunks = tables.chunks
    transaction.connection.execute(update(chunks).filter_by(blob=blob).values(data=func.substr(chunks.c.data, 1, 100)))


def test_the_model_before_a_truncated_one_serves_and_status_says_so(rather, trained, database):
    before = trained.ids_for("a0")

    def train_and_truncate():
        rather.train()
        database.write(truncate, database.read(models.read, 2).blob)

    trained.portal.call(train_and_truncate)  # Holds its event loop, or it might load the sound model and share it.

    api = rather.open()

    status = api.read("/status")
    assert (status["model_version"], api.ids_for("a0")) == (1, before)
    assert any("Model 2 is damaged" in warning for warning in status["warnings"])
    assert "rather_model_version 1.0" in api.get("/metrics").text
    assert rather.train().model_version == 3
    eventually(lambda: api.list_for("a0")["model_version"] == 3)
    assert not any("damaged" in warning for warning in api.read("/status")["warnings"])


def test_a_truncated_trend_checkpoint_is_counted_anew_and_no_event_counts_twice(rather, trained, database):
    api = rather.open()

    def trends(user):
        return {item["item_id"]: item["parts"]["trend"] for item in api.list_for(user, k=1000, explain=True)["items"]}

    def warns():
        return any("trend checkpoint is damaged" in warning for warning in api.read("/status")["warnings"])

    before = trends("a0"), trends("stranger")

    def damage_the_checkpoint(transaction):
        transaction.head.trend_blob += "-lost"

    database.write(damage_the_checkpoint)

    eventually(warns)
    assert (trends("a0"), trends("stranger")) == tuple(pytest.approx(was, 1e-3) for was in before)
    rather.train()
    eventually(lambda: not warns())
