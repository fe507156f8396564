"""A catalogue's first sync against its second, and plain imports, beside another install's if one is named.

    python benchmarks/sync_speed.py [--items 200000] [--events 1000000] [--postgres] [--against /path/to/bin/rather]

Every figure comes from one run of the command, start-up included, on a database that has only been migrated.
"""

import argparse
import json
import os
from contextlib import ExitStack

import numpy as np
import pandas as pd
from harness import COMMAND
from import_speed import TYPES, Postgres, generate, new_deployment


def catalogue(count):
    rng = np.random.default_rng(0)
    numbers = pd.Series(range(count)).astype(str)
    return pd.DataFrame(
        {
            "item_id": "sku-" + numbers,
            "title": "A thing with the number " + numbers,
            "categories": [f"shelf {n}|aisle {n % 20}" for n in rng.integers(500, size=count)],
            "available": rng.random(count) < 0.9,
            "price": rng.integers(100, 10_000, count) / 100,
            "colour": rng.choice(["red", "green", "blue"], count),
            "image_url": "https://example.com/" + numbers + ".jpg",
        }
    )


def costs(table, postgres, command, *arguments, runs=1):
    with new_deployment(postgres) as rather:
        table.to_csv(rather.folder / "file.csv", index=False)
        rather.cost("migrate", command=command)
        return [rather.cost(*arguments, "file.csv", command=command) for _ in range(runs)]


def compare(name, figures, against):
    ratios = {measure: round(figures[measure] / against[measure], 2) for measure in figures}
    print(json.dumps({name: figures, "against": against, "ratio": ratios}), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=200_000)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--postgres", action="store_true", help="use a throw-away Postgres, not SQLite")
    parser.add_argument("--against", metavar="COMMAND", help="also time plain imports, here and with this `rather`")
    arguments = parser.parse_args()
    os.environ.pop("RATHER_DATABASE_URL", None)
    with ExitStack() as stack:
        if postgres := Postgres() if arguments.postgres else None:
            stack.callback(postgres.remove)
            postgres.start()
        items = catalogue(arguments.items)
        first, second = costs(items, postgres, COMMAND, "import-items", "--replace", runs=2)
        compare("second sync", second, first)
        if arguments.against:
            log = generate(arguments.events)
            for verb, table in ("import-items", items), ("import", log.assign(type=TYPES[log.type])):
                compare(verb, *(costs(table, postgres, command, verb)[0] for command in (COMMAND, arguments.against)))


if __name__ == "__main__":
    main()
