"""What tracking costs a read, and how the wait for results grows with the log. See docs/results.md."""

import json
import time
from collections import Counter
from contextlib import closing
from random import Random
from statistics import median

from harness import dataset, deployment, timed
from load import HERE, ROUNDS, wrk

from app.domain import recommendation_ids, times
from app.domain.events import Entry
from app.domain.recommendation_ids import Origin, ServedList
from app.lists.experiments import draw
from app.results.bookkeeping import catch_up_now
from app.settings import Settings
from app.store.books import flushes
from app.store.books.flushes import Flush
from app.store.books.participants import Exposure
from app.store.events import log
from app.store.shelves import experiments
from app.store.sql.database import Database
from app.store.sql.head import read_head

SIZES, DAYS, EVENTS_A_USER, MODELS_A_DAY = (200_000, 2_000_000), 30, 20, 144
VARIANTS = [{"name": "old", "share": 0.5, "options": {"k": 9}}, {"name": "new", "share": 0.5}]
ROUTES = "/reports", "/reports?by=day&by=placement", "/reports?by=model_version", "/experiments/test"


def start_experiment(client, name):
    client.call("PUT", "/placements/home", {})
    client.call("PUT", f"/experiments/{name}", {"placement": "home", "variants": VARIANTS})


def tracking_share(client):
    """Each round has an experiment of its own, and too few requests for many users to come twice."""
    script, shares = ["-s", HERE / "load.lua", f"http://127.0.0.1:{client.port}", "--", 0, 1], []
    wrk(32, *script, seconds=20)
    for number in range(2 * ROUNDS):
        start_experiment(client, number)
        untracked, tracked = (wrk(32, *script, f"placement=home&track={track}")[0] for track in ("false", "true"))
        shares.append(tracked / untracked)
        client.call("POST", f"/experiments/{number}/stop")
    return {"untracked_per_second": untracked, "share": round(median(shares), 2), "lowest": round(min(shares), 2)}


def fill(database, size):
    """Past days are written straight to the store. One event in ten is a click, and one in twenty buys."""
    random, start, booking = Random(0), times.now() - DAYS * times.DAY, 0
    signing_key, experiment = database.read(read_head).signing_key, database.read(experiments.read, "test").key
    for day in range(DAYS):
        entries, lists, exposures = [], Counter(), []
        for user in (f"{day}-{n}" for n in range(size // DAYS // EVENTS_A_USER + 1)):
            moment, model = start + day * times.DAY, day * MODELS_A_DAY + random.randint(1, MODELS_A_DAY)
            exposures.append(Exposure(user, experiment, draw("test", user, [0.5, 0.5]), 0, moment))
            for n in range(EVENTS_A_USER):
                origin, list_id = (
                    Origin(model, moment // times.DAY, f"shelf-{random.randrange(6)}", "personalized"),
                    None,
                )
                lists[origin] += 1
                if random.random() < 0.1:
                    list_id = recommendation_ids.issue(
                        ServedList(origin, random.getrandbits(63), experiment), signing_key
                    )
                kind, value = ("purchase", random.lognormvariate(3, 1)) if random.random() < 0.05 else ("view", None)
                entries.append(
                    Entry(user, str(random.randrange(5)), kind, moment + n, 1, None, None, None, value, list_id)
                )
        database.write(log.append, entries)
        database.write(flushes.record, Flush("benchmark", day + 1, lists, exposures), moment)
        booking += timed(catch_up_now, database, Settings(), lambda moment=moment: moment)[1]
    return round(size / booking)


def milliseconds(client, route):
    def once():
        started = time.perf_counter()
        assert "stale" not in client.call("GET", route)
        return 1000 * (time.perf_counter() - started)

    return round(median(once() for _ in range(15)), 1)


def main():
    result = {}
    for size in SIZES:
        with deployment() as rather:
            with rather.serve() as client:
                start_experiment(client, "test")
            with closing(Database(rather.env["RATHER_DATABASE_URL"])) as database:
                result[size] = {"events_booked_a_second": fill(database, size)}
            with rather.serve() as client:
                result[size] |= {route: milliseconds(client, route) for route in ROUTES}
    with deployment(RATHER_EPOCHS="1") as rather:
        rather.run("import", dataset("gowalla") / "train.csv.gz")
        rather.run("train")
        with rather.serve() as client:
            result["tracking"] = tracking_share(client)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
