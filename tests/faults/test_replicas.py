"""Several API processes on one database."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from subprocess import PIPE

from app.domain.values import MAX_ENTRIES
from app.store.events import log
from tests.faults.interference import paused
from tests.harness import eventually, two_clusters


def test_replicas_start_together_and_a_write_on_one_shows_in_the_next_read_on_the_other(rather):
    replicas = [rather.serve("--no-trainer", wait=False) for _ in range(2)]
    eventually(lambda: all(replica.is_ready() for replica in replicas))
    replicas[0].send(two_clusters())
    rather.train()

    def consume_the_top_item(user):
        consumed = set()
        for turn in range(20):
            reader, writer = replicas[turn % 2], replicas[turn // 2 % 2]
            reply = reader.list_for(f"new-{user}", k=60)
            listed = [item["item_id"] for item in reply["items"]]
            assert "stale" not in reply
            assert (len(listed), consumed.intersection(listed)) == (60 - turn, set())
            writer.like(f"new-{user}", listed[0])
            consumed.add(listed[0])

    with ThreadPoolExecutor(8) as pool:
        users = pool.map(consume_the_top_item, range(8))
        rather.train()
        list(users)

    for replica in replicas:
        assert replica.read("/status")["interactions"] == len(two_clusters()) + 8 * 20
        assert " WARNING " not in replica.process.log.read_text()


def test_processes_that_reach_an_empty_database_at_the_same_instant_migrate_it_once(rather):
    # Imports take each process a different time, so all wait at a gate after them.
    script = (
        "import sys; from app.store.sql.database import Database; from app.store.sql.schema import migrate;"
        "database = Database(sys.argv[1]); print(flush=True); sys.stdin.read(); migrate(database)"
    )
    command = [sys.executable, "-c", script, rather.settings["database_url"]]
    starters = [rather.enter_context(subprocess.Popen(command, stdin=PIPE, stdout=PIPE)) for _ in range(3)]
    for starter in starters:
        starter.stdout.readline()
    for starter in starters:
        starter.stdin.close()

    assert [starter.wait() for starter in starters] == [0, 0, 0]
    assert rather.open().like("ana", "mug")["accepted"] == 1


def test_a_replica_that_slept_through_a_flood_and_a_new_model_misses_no_event(rather_on_sqlite):
    rather = rather_on_sqlite
    sleeper, awake = rather.serve("--no-trainer"), rather.open()
    awake.send(two_clusters())
    favourite = sleeper.ids_for("a0")[0]

    with paused(rather, sleeper.process):
        # More than one page of the log, so that the model is noticed before the dislike is.
        for _ in range(log.PAGE // MAX_ENTRIES + 1):
            awake.like("b0", *["b-0"] * MAX_ENTRIES, type="impression")
        awake.like("a0", favourite, type="dislike")
        rather.train()

    eventually(lambda: sleeper.list_for("a1")["model_version"])
    assert favourite not in sleeper.ids_for("a0", k=60)
