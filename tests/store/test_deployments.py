"""The databases that people already have: pooled, shared with an application, old, or in another encoding."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from sqlalchemy.dialects.sqlite.pysqlite import SQLiteDialect_pysqlite

from app.errors import ConflictError, InvalidError, UnavailableError
from app.store.sql import schema
from app.store.sql.database import Database
from app.store.sql.head import read_head
from tests.conftest import require
from tests.harness import PATIENCE, Deployment, eventually, two_clusters
from tests.postgres import find_pgbouncer, free_port

LATIN1 = "ENCODING LATIN1 LOCALE 'C' TEMPLATE template0"


def migrate(url):
    with closing(Database(url)) as database:
        schema.migrate(database)
        return database.read(read_head)


def test_everything_works_behind_pgbouncer_in_transaction_mode(postgres, postgres_url, tmp_path):
    require(find_pgbouncer(), "PgBouncer")
    with postgres.pooled(postgres_url) as url, Deployment(url, tmp_path) as rather:
        api = rather.open()
        api.send(two_clusters())

        def shop(user):
            for item in range(10):
                api.like(f"new-{user}", f"a-{item}")
                reply = api.list_for(f"new-{user}", k=60, details=True)
                assert (reply.get("stale"), len(reply["items"])) == (None, 59 - item)

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(shop, range(4)))
        assert rather.train(model="bpr", blend=False, epochs=5).state == "published"
        api.call("DELETE", "/users/a0")
        assert eventually(lambda: api.list_for("a1")["model_version"]) == 1


def test_a_table_of_someone_else_is_named_and_left_alone(database_url):
    with closing(Database(database_url)) as database:
        with database.migration() as connection:
            connection.exec_driver_sql("CREATE TABLE users (name text)")
        with pytest.raises(ConflictError, match=r"users\. Give Rather a database of its own"):
            schema.migrate(database)


def test_a_schema_of_its_own_lets_rather_share_a_database(postgres_url):
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute("CREATE TABLE users (name text)")
        with pytest.raises(ConflictError) as refusal:
            migrate(postgres_url)
        connection.execute("CREATE SCHEMA rather")
    advised_ending = str(refusal.value).split()[-1].removesuffix(".")
    assert migrate(postgres_url + advised_ending).position == 0


def test_a_new_database_in_latin1_is_refused_with_the_cure(postgres):
    with pytest.raises(ConflictError, match=r"LATIN1.*--encoding=UTF8"):
        migrate(postgres.create_database(LATIN1))


def test_a_database_in_latin1_that_is_already_in_use_refuses_only_what_it_cannot_hold(postgres, tmp_path, monkeypatch):
    url = postgres.create_database(LATIN1)
    with monkeypatch.context() as as_released:
        as_released.setattr(schema, "_check_new_database", lambda _: None)
        migrate(url)
    with Deployment(url, tmp_path) as rather:
        api = rather.open()
        refusal = api.post("/interactions", json={"user_id": "用户", "item_id": "mug"})
        assert (refusal.status_code, "--encoding=UTF8" in refusal.text) == (422, True)
        assert api.like("zoë", "mug")["accepted"] == 1


def test_a_url_with_two_hosts_reaches_the_one_that_answers(postgres_url):
    assert migrate(postgres_url.replace("@", f":a,b@127.0.0.1:{free_port()},")).position == 0


def test_an_sqlite_that_is_too_old_is_refused_by_name(sqlite_url, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 26, 0))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.26.0")
    with pytest.raises(InvalidError, match=r"SQLite 3\.26\.0.*3\.32"):
        Database(sqlite_url)


def test_no_write_to_sqlite_begins_while_another_commit_may_be_checkpointing(sqlite_url, monkeypatch):
    """By then SQLite has given up its own lock, and before 3.51.3 such a write can corrupt the file."""
    migrate(sqlite_url)
    committed, checkpointed = threading.Event(), threading.Event()

    def commit_with_a_long_checkpoint(_, connection):
        connection.commit()
        if not committed.is_set():
            committed.set()
            checkpointed.wait(PATIENCE)

    def advance(transaction):
        return transaction.head.take_positions(1)[0]

    monkeypatch.setattr(SQLiteDialect_pysqlite, "do_commit", commit_with_a_long_checkpoint)
    monkeypatch.setattr("app.store.sql.engines.LOCK_SECONDS", 0.1)
    with closing(Database(sqlite_url)) as one, closing(Database(sqlite_url)) as other, ThreadPoolExecutor() as pool:
        first = pool.submit(one.write, advance)
        assert committed.wait(PATIENCE)
        try:
            with pytest.raises(UnavailableError, match="locked"):
                other.write(advance)
            assert other.read(read_head).position == 1
        finally:
            checkpointed.set()
        assert (first.result(), other.write(advance)) == (1, 2)
