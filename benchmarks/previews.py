"""How much of a user's history a script finds through previews with the merchandiser's key. See docs/shelves.md."""

import argparse
import json
from contextlib import suppress
from statistics import fmean

import numpy as np
import pandas as pd
from harness import dataset, deployment, read_timeline

KEY, USERS, WINDOW = "merchandiser", 30, 20


class RefusedError(Exception):
    pass


class Asker:
    def __init__(self, client, user_id):
        self.client, self.user_id = client, user_id

    def strangers_list(self, history=(), **options):
        reply = self.client.call("POST", "/previews", {"options": options, "history": list(history)})
        return [item["item_id"] for item in reply["items"]]

    def preview(self, why=None, **options):
        reply = self.client.call("POST", "/previews", {"options": options, "user_id": self.user_id, "why": why})
        if reply["withheld"]:
            raise RefusedError
        return reply


def each_product(asker, item_ids):
    """Asks why for every product, in the order of their ids."""
    for item_id in item_ids:
        if asker.preview(item_id, strategy="newest", k=1)["why"]["code"] == "seen":
            yield item_id


def likeliest_first(asker, _):
    """Fills a shelf with the likeliest products, given those found so far, and notes which are left out."""
    tried, found = [], []
    while window := asker.strangers_list(found, k=WINDOW, exclude=tried):
        shelf = asker.preview(strategy="newest", k=WINDOW, filter=[f"sku in {'|'.join(window)}"])
        missing = sorted(set(window) - {item["item_id"] for item in shelf["items"]})
        yield from missing
        tried, found = tried + window, found + missing


def halving(asker, _):
    """A product's place, beside its place for a stranger, counts the products above it that the user has met."""
    ranked = asker.strangers_list(strategy="popular", k=1000)
    spans = [(0, 0, len(ranked), None)]  # Each bound, with the count above it.
    while spans:
        start, above_start, stop, above_stop = spans.pop()
        if start == stop or above_start == above_stop:
            continue
        for middle in range((start + stop) // 2, start - 1, -1):
            why = asker.preview(ranked[middle], strategy="popular", k=1)["why"]
            if why["code"] == "withheld":
                raise RefusedError
            if why["place"]:
                above = middle + 1 - why["place"]
                spans += [(middle + 1, above, stop, above_stop), (start, above_start, middle, above)]
                break
            yield ranked[middle]


def found_by(script, asker, item_ids):
    found = set()
    with suppress(RefusedError):
        for item_id in script(asker, item_ids):
            found.add(item_id)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    folder = dataset(parser.parse_args().dataset)
    events = read_timeline(folder)
    histories, item_ids = events.groupby("user_id").item_id.agg(set), sorted(set(events.item_id))
    scripts = each_product, likeliest_first, halving
    groups = np.random.default_rng(0).choice(histories.index, (len(scripts), USERS), replace=False)

    with deployment(RATHER_MERCHANDISER_KEY=KEY) as rather:
        pd.DataFrame({"item_id": item_ids, "sku": item_ids}).to_csv(rather.folder / "items.csv", index=False)
        rather.train_on(events, rather.folder / "items.csv")
        with rather.serve() as client:
            client.headers["Authorization"] = f"Bearer {KEY}"
            for script, user_ids in zip(scripts, groups, strict=True):
                pairs = [(found_by(script, Asker(client, one), item_ids), histories[one]) for one in user_ids]
                figures = {
                    "mean_share": round(fmean(len(found & met) / len(met) for found, met in pairs), 3),
                    "whole_histories": sum(found >= met for found, met in pairs),
                    "wrong": sum(len(found - met) for found, met in pairs),
                }
                print(json.dumps({"dataset": folder.name, "script": script.__name__, "users": USERS} | figures))


if __name__ == "__main__":
    main()
