"""For scale.py: the stages of one run, in a process that loads nothing else, so that its memory is a trainer's."""

import json
import re
import sys
import time
from pathlib import Path

from app.ranking.tuning.learning import learn
from app.settings import Settings
from app.store.sql.database import Database
from app.store.sql.leases import TRAINER, Lease
from app.store.training import runs
from app.training.publication import Result, publish
from app.training.run import options_from
from app.training.snapshot import take_snapshot


def memory_mib(pid, *fields):
    status = Path(f"/proc/{pid}/status").read_text()
    return sum(int(re.search(rf"{field}:\s*(\d+)", status)[1]) for field in fields) // 1024


def timed(call, *arguments):
    started = time.perf_counter()
    return call(*arguments), round(time.perf_counter() - started, 1)


def train(urls):
    settings, result, databases = Settings(), {name: {} for name in urls}, {}
    for name, url in urls.items():
        databases[name], snapshot = Database(url), None
        (snapshot, head), result[name]["snapshot"] = timed(take_snapshot, databases[name], settings.vocabulary)
    outcome, seconds = timed(learn, snapshot, options_from(settings), None, lambda _: None)
    product, counting = timed(Result.of, outcome, snapshot, head)
    for name, database in databases.items():
        lease = Lease(database, TRAINER, 3600)
        database.write(lease.acquire)
        with lease.kept():
            run = database.write(runs.start)
            _, result[name]["publishing"] = timed(publish, database, lease, run, product)
    factors_mib = sum(array.nbytes for array in outcome.model.factors.arrays) // 2**20
    ndcg = {name: round(lists["all"]["ndcg"]["mean"], 4) for name, lists in outcome.metrics["lists"].items()}
    training = {
        "seconds": seconds + counting,
        "peak_mib": memory_mib("self", "VmHWM"),
        "factors_mib": factors_mib,
        "ndcg": ndcg,
    }
    return result | {"training": training | {"learned_blend": bool(outcome.model.blend["trend"].value.output.any())}}


if __name__ == "__main__":
    print(json.dumps(train(json.loads(sys.argv[1]))))
