"""A database that goes back in time under running processes, as after a restore or a failover."""

import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import func, select

from app.errors import RestoredError
from app.store.sql import commits, tables
from app.store.sql.leases import LeaseLostError
from app.training import run
from tests.harness import eventually, two_clusters
from tests.postgres import find_programs

QUICK = {"model": "bpr", "blend": False, "epochs": 5, "factors": 8}


class Backup:
    """Made and restored with each database's own tools."""

    def __init__(self, rather):
        self.url, self.path = rather.settings["database_url"], rather.folder / "backup"
        self.file = Path(self.url.removeprefix("sqlite:///")) if self.url.startswith("sqlite") else None
        if self.file:
            self._copy(self.file, self.path)
        else:
            self._run("pg_dump", "--format=custom", "--file", self.path)

    def restore(self, *options):
        if self.file:
            self._copy(self.path, self.file)
        else:
            self._run("pg_restore", *(options or ["--clean", "--single-transaction"]), self.path)

    def _copy(self, source, target):
        with closing(sqlite3.connect(source)) as reading, closing(sqlite3.connect(target)) as writing:
            reading.backup(writing)

    def _run(self, program, *arguments):
        subprocess.run([find_programs() / program, "--dbname", self.url, *arguments], check=True)


def listed(api, user_id):
    """The user's whole list, once it is fresh."""
    eventually(lambda: "stale" not in api.list_for(user_id))
    return sorted(api.ids_for(user_id, k=100))


def lose_some_writes(rather, api):
    api.like("bo", "mug", "jug", "cup")
    backup = Backup(rather)
    api.like("ana", "mug", "vase")
    api.call("DELETE", "/items/jug")
    assert listed(api, "ana") == ["cup"]
    return backup


def test_a_running_api_reloads_after_a_restore(rather, api):
    lose_some_writes(rather, api).restore()
    assert listed(api, "ana") == ["cup", "jug", "mug"]
    assert not api.read("/health/ready")["degraded"]


def test_a_restore_is_noticed_though_the_log_has_since_grown_past_where_it_was(rather, api):
    backup, other = lose_some_writes(rather, api), rather.open()

    def while_the_first_is_held_still():
        backup.restore()
        other.like("cy", *(f"new-{n}" for n in range(9)))
        other.like("cy", "mug", type="dislike")

    api.portal.call(while_the_first_is_held_still)  # On its event loop.
    assert listed(api, "cy") == ["cup", "jug"]
    assert listed(api, "ana") == sorted(["cup", "jug", "mug", *(f"new-{n}" for n in range(9))])


def test_the_api_and_the_worker_wait_for_a_half_restored_postgres_and_then_go_on(rather_on_postgres):
    worker, api = rather_on_postgres.start("worker", **QUICK), rather_on_postgres.open()
    eventually(lambda: api.read("/status")["worker_alive"])
    backup = lose_some_writes(rather_on_postgres, api)
    backup.restore("--clean", "--section=pre-data")
    assert api.list_for("ana")["stale"]
    eventually(lambda: "table is missing" in worker.log.read_text())
    backup.restore("--section=data")
    assert api.list_for("ana")["stale"]
    backup.restore("--section=post-data")
    assert listed(api, "ana") == ["cup", "jug", "mug"]

    api.send(two_clusters())
    run = api.call("POST", "/trainings")
    eventually(lambda: api.read(f"/trainings/{run['id']}")["finished_at"])
    assert worker.poll() is None


def test_a_file_moved_into_the_place_of_an_sqlite_database_is_the_one_used(rather_on_sqlite):
    api = rather_on_sqlite.open()
    backup = lose_some_writes(rather_on_sqlite, api)

    def replace():
        for ending in ("-wal", "-shm"):
            Path(f"{backup.file}{ending}").unlink()
        backup.path.replace(backup.file)

    api.portal.call(replace)
    api.like("ana", "cup")
    eventually(lambda: listed(api, "ana") == ["jug", "mug"])
    assert len(rather_on_sqlite.open().history("ana")) == 1


@pytest.mark.parametrize("is_lease_restored", [False, True])
def test_a_run_does_not_publish_what_it_learned_from_lost_writes(rather, api, monkeypatch, is_lease_restored):
    api.send(two_clusters())
    backups, take_snapshot = [Backup(rather)], run.take_snapshot

    def snapshot_and_then_lose_its_end(*arguments, **options):
        if is_lease_restored:
            backups.append(Backup(rather))
        api.like("lost", "vase")
        taken = take_snapshot(*arguments, **options)
        backups[-1].restore()
        api.like("kept", "mug", "jug")
        return taken

    monkeypatch.setattr(run, "take_snapshot", snapshot_and_then_lose_its_end)
    with pytest.raises(RestoredError if is_lease_restored else LeaseLostError):
        rather.train(**QUICK, lease_seconds=600)
    assert api.read("/models")["models"] == []


def test_a_run_sweeps_old_stamps_and_a_process_that_far_behind_reloads(rather, api, database, monkeypatch):
    monkeypatch.setattr(commits, "POSITIONS_KEPT", 0)
    api.like("ana", "mug")
    assert listed(api, "ana") == []
    other = rather.open()

    def while_the_first_is_held_still():
        other.like("bo", "jug")
        rather.train(**QUICK)

    api.portal.call(while_the_first_is_held_still)
    assert database.read(lambda connection: connection.scalar(select(func.count()).select_from(tables.commits))) == 1
    assert listed(api, "ana") == ["jug"]
