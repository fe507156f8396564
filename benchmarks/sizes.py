#!/usr/bin/env python3
"""Replay a log whose products come in several sizes, beside the same log without sizes. See docs/shelves.md."""

import argparse
import json
from statistics import fmean

import numpy as np
import pandas as pd
from harness import dataset, deployment, ndcg, read_table, read_timeline, time_at
from replay import K, Query, draw_queries, play

MOST_SIZES = 8


def score(events: pd.DataFrame, items: pd.DataFrame, cut: int, queries: list[Query]) -> dict[str, float]:
    """A list is judged by its products. A second size of one product is a wasted place."""
    gains, wasted = [], []
    with deployment() as rather:
        events[events.timestamp < cut].to_csv(rather.folder / "past.csv", index=False)
        items.to_csv(rather.folder / "items.csv", index=False)
        rather.run("import-items", "items.csv")
        rather.run("import", "past.csv")
        rather.run("train")
        with rather.serve() as client:
            for due, query in play(events[events.timestamp >= cut], queries):
                client.post(due.to_dict("records"))
                products = [item.partition("~")[0] for item in client.recommend(query.user_id, K)]
                firsts = [None if product in products[:n] else product for n, product in enumerate(products)]
                gains.append(ndcg(firsts, query.chosen, K))
                wasted.append(firsts.count(None) / K)
    return {"ndcg": round(fmean(gains), 4), "wasted": round(fmean(wasted), 4)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    folder, rng = dataset(parser.parse_args().dataset), np.random.default_rng(0)
    events = read_timeline(folder)
    items = read_table(folder / "items.csv.gz").drop_duplicates("item_id")
    items = items.merge(events[["item_id"]].drop_duplicates(), how="outer").fillna("")
    cut = time_at(events, tenths=9)
    queries = draw_queries(events, cut)

    sizes = pd.Series(rng.integers(1, MOST_SIZES + 1, len(items)), items.item_id)
    variants = items.loc[items.index.repeat(sizes)].assign(family=lambda rows: rows.item_id)
    variants["item_id"] = variants.family + "~" + variants.groupby("family").cumcount().astype(str)
    sized = events.assign(item_id=events.item_id + "~" + rng.integers(sizes[events.item_id].to_numpy()).astype(str))

    whole, split = score(events, items, cut, queries), score(sized, variants, cut, queries)
    share = round(split["ndcg"] / whole["ndcg"], 3)
    print(json.dumps({"dataset": folder.name, "whole": whole, "in_sizes": split, "share": share}))


if __name__ == "__main__":
    main()
