"""Every stage on a generated log, on SQLite and on a throw-away Postgres: seconds, and peak memory.

The log has a user for each 20 events and an item for each 100. The model is learned once, since that
stage never meets the database, and is published to both.
"""

import argparse
import json
import multiprocessing
import re
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import duckdb
import numpy as np
from harness import deployment

from app.ranking.learning import learn
from app.settings import Settings
from app.store import runs
from app.store.database import Database
from app.store.leases import TRAINER, Lease
from app.training.publication import publish
from app.training.run import options_from
from app.training.snapshot import take_snapshot

sys.path.append(str(Path(__file__).resolve().parent.parent))
from tests.postgres import Postgres

TASTES = 100
REQUESTS = 2000


def generate(count, path):
    """Long-tailed users and items. Four choices in five fall within the user's planted taste."""
    random = np.random.default_rng(0)
    user_count, per_taste = count // 20, count // 100 // TASTES
    users = (user_count * random.random(count) ** 1.5).astype(np.int32)
    tastes = np.where(random.random(count) < 0.8, users % TASTES, random.integers(TASTES, size=count))
    log = {
        "user_id": users,
        "item_id": (per_taste * random.random(count) ** 3).astype(np.int32) * TASTES + tastes,
        "timestamp": np.sort(random.integers(1_670_000_000, 1_700_000_000, count)),
    }
    duckdb.connect().register("log", log).table("log").write_csv(str(path))


def memory_mib(pid, *fields):
    status = Path(f"/proc/{pid}/status").read_text()
    return sum(int(re.search(rf"{field}:\s*(\d+)", status)[1]) for field in fields) // 1024


def timed(call, *arguments):
    started = time.perf_counter()
    return call(*arguments), round(time.perf_counter() - started, 1)


def train(urls):
    """The stages of one run, in a process of its own so that its peak memory is the trainer's."""
    settings, result, databases = Settings(), {name: {} for name in urls}, {}
    for name, url in urls.items():
        databases[name], snapshot = Database(url), None
        (snapshot, head), result[name]["snapshot"] = timed(take_snapshot, databases[name], settings.event_weights)
    outcome, seconds = timed(learn, snapshot, options_from(settings), None, lambda _: None)
    for name, database in databases.items():
        lease = Lease(database, TRAINER, 3600)
        database.write(lease.acquire)
        with lease.kept():
            run = database.write(runs.start)
            _, result[name]["publishing"] = timed(publish, database, lease, run, outcome, snapshot, head)
    factors_mib = sum(array.nbytes for array in outcome.model.factors.to_arrays().values()) // 2**20
    ndcg = {name: round(lists["all"]["ndcg"]["mean"], 4) for name, lists in outcome.metrics["lists"].items()}
    peak = memory_mib("self", "VmHWM")
    return result | {"training": {"seconds": seconds, "peak_mib": peak, "factors_mib": factors_mib, "ndcg": ndcg}}


def serve(rather, user_count):
    started = time.perf_counter()
    with rather.serve() as client:
        start = round(time.perf_counter() - started, 1)
        waits = []
        for user in np.random.default_rng(0).integers(user_count, size=REQUESTS):
            asked = time.perf_counter()
            client.recommend(str(user))
            waits.append(time.perf_counter() - asked)
        memory = {"api_peak_mib": ("VmHWM",), "api_unshared_mib": ("RssAnon",)}
        measured = {name: memory_mib(client.process.pid, *fields) for name, fields in memory.items()}
        return {"api_start": start, "request_ms": round(1000 * median(waits), 2)} | measured


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=2_000_000)
    count = parser.parse_args().events
    with ExitStack() as stack:
        postgres = Postgres()
        stack.callback(postgres.remove)
        postgres.start()
        deployments = {
            "sqlite": stack.enter_context(deployment()),
            "postgres": stack.enter_context(deployment(RATHER_DATABASE_URL=postgres.create_database())),
        }
        generate(count, log := deployments["sqlite"].folder / "log.csv")
        imports = {name: rather.run("import", log) for name, rather in deployments.items()}
        print(json.dumps({"import": imports}), file=sys.stderr)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as trainer:
            urls = {name: rather.env["RATHER_DATABASE_URL"] for name, rather in deployments.items()}
            result = trainer.submit(train, urls).result()
        for name, rather in deployments.items():
            result[name] |= {"import": imports[name]} | serve(rather, count // 20)
    print(json.dumps({"events": count} | result))


if __name__ == "__main__":
    main()
