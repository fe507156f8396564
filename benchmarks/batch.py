"""`rather recommend --all` on Gowalla, beside implicit's batch `recommend` with as many factors and threads."""

import json
import time

import numpy as np
import pandas as pd
from harness import dataset, deployment, read_table
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix

from app.settings import Settings


def time_implicit(events, factors):
    """Its model and matrix are in memory already, and its lists stay there."""
    users, items = pd.factorize(events.user_id)[0], pd.factorize(events.item_id)[0]
    matrix = csr_matrix((np.ones(len(events), np.float32), (users, items)))
    model = AlternatingLeastSquares(factors, iterations=1, num_threads=Settings().threads)
    model.fit(matrix, show_progress=False)
    started = time.perf_counter()
    model.recommend(np.arange(matrix.shape[0]), matrix, N=10)
    return round(time.perf_counter() - started, 1)


def main():
    train = dataset("gowalla") / "train.csv.gz"
    with deployment() as rather:
        rather.run("import", train)
        factors = json.loads(rather.attempt("train", "--json").stdout)["model"]["settings"]["factors"]
        seconds = {
            "all_users": rather.run("recommend", "--all", "--output", "all.parquet"),
            "one_user": rather.run("recommend", "0", "--output", "one.parquet"),
            "implicit": time_implicit(read_table(train), factors),
        }
    print(json.dumps({"factors": factors, "seconds": seconds}))


if __name__ == "__main__":
    main()
