"""What rules and pages cost, on Gowalla's items with generated attributes. See docs/shelves.md."""

import json
import time
from statistics import median

import numpy as np
from harness import BATCH, dataset, deployment
from load import HERE, ROUNDS, wrk

USERS, ITEMS, PAGES = 29_858, 40_981, 500
RULES = {
    "filter": ["price<=80"],
    "boost": [{"filter": ["sale=true"], "factor": 3}, {"category": ["aisle-7"], "factor": 0.3}],
    "pin": [{"item_id": "0", "position": 2}],
    "distinct_by": "brand",
}
PAGE = [{"placement": "rules"}, {"strategy": "bestsellers"}, {"strategy": "similar"}, {"strategy": "together"}]


def describe_items(client, count):
    """Neighbouring ids are places near each other, so a brand's items compete for one list."""
    random = np.random.default_rng(0)
    items = [
        {"item_id": str(n), "attributes": {"price": n % 100, "sale": bool(random.random() < 0.1), "brand": n // 8}}
        | {"categories": [f"aisle-{n % 20}"]}
        for n in range(count)
    ]
    for start in range(0, count, BATCH):
        client.call("POST", "/items", items[start : start + BATCH])


def throughput(client):
    script = ["-s", HERE / "load.lua", f"http://127.0.0.1:{client.port}", "--", 0, 1]
    wrk(32, *script, seconds=20)
    rounds = [(wrk(32, *script)[0], wrk(32, *script, "placement=rules")[0]) for _ in range(2 * ROUNDS)]
    return {"plain": median(plain for plain, _ in rounds), "share": round(median(b / a for a, b in rounds), 2)}


def page_milliseconds(client):
    random, waits = np.random.default_rng(0), {"page": [], "four_requests": []}
    for _ in range(PAGES):
        for name in waits:
            about = {"user_id": str(random.integers(USERS)), "item_id": str(random.integers(ITEMS))}
            started = time.perf_counter()
            if name == "page":
                client.call("POST", "/pages", about | {"lists": PAGE})
            else:
                for options in PAGE:
                    client.call("POST", "/recommendations", about | options)
            waits[name].append(time.perf_counter() - started)
    return {name: round(1000 * median(seconds), 2) for name, seconds in waits.items()}


def main():
    with deployment() as rather:
        rather.run("import", dataset("gowalla") / "train.csv.gz")
        rather.run("train")
        with rather.serve() as client:
            describe_items(client, ITEMS)
            client.call("PUT", "/placements/rules", {"options": RULES})
            print(json.dumps(throughput(client) | page_milliseconds(client)))


if __name__ == "__main__":
    main()
