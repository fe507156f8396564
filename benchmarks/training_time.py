"""A first `rather train` on Gowalla, and a routine one, beside the default fit of implicit's BPR."""

import json
import time

import numpy as np
import pandas as pd
from harness import dataset, deployment, read_table
from implicit.cpu.bpr import BayesianPersonalizedRanking
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from app.settings import Settings

NEW_SHARE = 0.01


def time_implicit(events):
    users, items = pd.factorize(events.user_id)[0], pd.factorize(events.item_id)[0]
    matrix = csr_matrix((np.ones(len(events), np.float32), (users, items)))
    with threadpool_limits(1, "blas"):
        started = time.perf_counter()
        BayesianPersonalizedRanking(num_threads=Settings().threads).fit(matrix, show_progress=False)
    return round(time.perf_counter() - started, 1)


def main():
    events = read_table(dataset("gowalla") / "train.csv.gz")
    new = events.sample(frac=NEW_SHARE, random_state=0)
    with deployment() as rather:
        events.drop(new.index).to_csv(rather.folder / "first.csv", index=False)
        new.to_csv(rather.folder / "new.csv", index=False)
        rather.run("import", "first.csv")
        seconds = {"first": rather.run("train"), "implicit": time_implicit(events)}
        rather.run("import", "new.csv")
        seconds["routine"] = rather.run("train")
    ratios = {name: round(seconds[name] / seconds["implicit"], 2) for name in ("first", "routine")}
    print(json.dumps({"seconds": seconds, "times_implicit": ratios}))


if __name__ == "__main__":
    main()
