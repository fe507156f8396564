#!/usr/bin/env python3
"""Score the service on a published train and test split. See docs/benchmarks.md."""

from __future__ import annotations

import argparse
import json
from statistics import fmean

from harness import dataset, deployment, ndcg, read_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--no-items", action="store_true", help="leave out the item features")
    arguments = parser.parse_args()
    folder = dataset(arguments.dataset)
    items, vectors, live = (folder / name for name in ("items.csv.gz", "vectors.npy", "live.csv.gz"))
    held_out = read_table(folder / "test.csv.gz").groupby("user_id").item_id.agg(set)

    with deployment() as rather:
        rather.run("import", folder / "train.csv.gz")
        with_items = items.exists() and not arguments.no_items
        with_items = with_items and rather.attempt("import-items", "--help").returncode == 0
        if with_items:
            rather.run("import-items", items, *(["--vectors", vectors] if vectors.exists() else []))
        train_seconds = rather.run("train")
        with rather.serve() as client:
            if live.exists():
                client.post(read_table(live).to_dict("records"))
            lists = [(client.recommend(user, 20), chosen) for user, chosen in held_out.items()]

    result = {"dataset": folder.name, "with_items": with_items, "train_seconds": train_seconds}
    for k in (10, 20):
        recalls = (len(chosen.intersection(ranked[:k])) / len(chosen) for ranked, chosen in lists)
        result[f"recall@{k}"] = round(fmean(recalls), 4)
        result[f"ndcg@{k}"] = round(fmean(ndcg(ranked, chosen, k) for ranked, chosen in lists), 4)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
