"""`rather import` against the database's own bulk load, with live writes going on meanwhile.

    python benchmarks/import_speed.py [--events 2000000] [--postgres]

The bulk load is handed rows that are parsed and keyed already, and fills the same tables and indexes in one
transaction: once in the file's order, and once sorted by user, which is the best case for the index.
"""

import argparse
import json
import os
import re
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psycopg
from harness import COMMAND, deployment

sys.path.append(str(Path(__file__).resolve().parent.parent))
from tests.postgres import Postgres

TYPES = np.array(["view", "like", "purchase"])


def generate(count):
    """A long-tailed log of three years, oldest first."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "user_id": (count // 20 * rng.random(count) ** 2).astype(int),
            "item_id": (count // 100 * rng.random(count) ** 3).astype(int),
            "timestamp": np.sort(rng.integers(1_600_000_000, 1_700_000_000, count)),
            "type": rng.choice(len(TYPES), count, p=[0.8, 0.1, 0.1]),
        }
    )


def as_tables(log):
    users, items, micros = np.unique(log.user_id), np.unique(log.item_id), log.timestamp.to_numpy() * 10**6
    events = {"position": np.arange(len(log)), "time": micros, "arrived_at": micros, "weight": 1.0}
    events |= {"user_key": log.user_id.array, "item_key": log.item_id.array, "type_key": log.type.array}
    events["fingerprint"] = np.random.default_rng(1).integers(-(2**63), 2**63, len(log))
    listed = {"key": items, "id": items.astype(str), "position": items, "search_text": items.astype(str)}
    return {
        "users": pd.DataFrame({"key": users, "id": users.astype(str)}),
        "items": pd.DataFrame(listed | {"first_heard_at": 0, "available": True}),
        "events": pd.DataFrame(events),
    }


def executemany(url, tables):
    rows = {name: list(table.itertuples(index=False, name=None)) for name, table in tables.items()}
    with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as connection:
        connection.executescript("PRAGMA synchronous = FULL; PRAGMA cache_size = -65536")  # As Rather has it.
        started = time.perf_counter()
        for name, table in tables.items():
            marks = ", ".join("?" * table.shape[1])
            connection.executemany(f"INSERT INTO {name} ({', '.join(table)}) VALUES ({marks})", rows[name])
        connection.commit()
        return time.perf_counter() - started


def copy(url, tables):
    texts = {name: table.to_csv(index=False, header=False).encode() for name, table in tables.items()}
    with psycopg.connect(url) as connection:
        started = time.perf_counter()
        for name, table in tables.items():
            with connection.cursor().copy(f"COPY {name} ({', '.join(table)}) FROM STDIN (FORMAT csv)") as out:
                out.write(texts[name])
        connection.commit()
        return time.perf_counter() - started


def time_bulk_load(log, postgres):
    with new_deployment(postgres) as rather:
        rather.run("migrate")
        return (copy if postgres else executemany)(rather.env["RATHER_DATABASE_URL"], as_tables(log))


def time_import(log, postgres):
    with new_deployment(postgres) as rather, rather.serve() as client:
        log.assign(type=TYPES[log.type]).to_csv(rather.folder / "log.csv", index=False)
        waits, peak_kib, started = [], 0, time.perf_counter()
        process = subprocess.Popen([COMMAND, "import", "log.csv"], cwd=rather.folder, env=rather.env, stdout=sys.stderr)
        while process.poll() is None:
            if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
                peak_kib = int(peak[1])
            sent = time.perf_counter()
            client.post([{"user_id": "live", "item_id": "live"}])
            waits.append(time.perf_counter() - sent)
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.2)
        seconds = time.perf_counter() - started
        if client.call("GET", "/status")["interactions"] != len(log) + len(waits):
            sys.exit("Not every event was stored.")
        return seconds, peak_kib, waits


def new_deployment(postgres):
    return deployment(**({"RATHER_DATABASE_URL": postgres.create_database()} if postgres else {}))


def measure(count, postgres):
    log = generate(count)
    seconds, peak_kib, waits = time_import(log, postgres)
    in_order = time_bulk_load(log, postgres)
    by_user = time_bulk_load(log.sort_values("user_id", kind="stable"), postgres)
    return {
        "import_seconds": round(seconds, 1),
        "bulk_seconds": round(in_order, 1),
        "share_of_bulk_speed": round(in_order / seconds, 3),
        "sorted_bulk_seconds": round(by_user, 1),
        "share_of_sorted_bulk_speed": round(by_user / seconds, 3),
        "peak_mib": peak_kib // 1024,
        "live_writes": len(waits),
        "median_live_write_ms": round(1000 * np.median(waits)),
        "slowest_live_write_ms": round(1000 * max(waits)),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=2_000_000)
    parser.add_argument("--postgres", action="store_true", help="use a throw-away Postgres, not SQLite")
    arguments = parser.parse_args()
    # The bulk load writes behind Rather's back, so it must never be aimed at a database that is in use.
    os.environ.pop("RATHER_DATABASE_URL", None)
    postgres = Postgres() if arguments.postgres else None
    try:
        if postgres:
            postgres.start()
        print(json.dumps(measure(arguments.events, postgres), indent=2))
    finally:
        if postgres:
            postgres.remove()


if __name__ == "__main__":
    main()
