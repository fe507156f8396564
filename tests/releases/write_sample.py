"""Has a release write a sample of all that it stores, and records its answers and its interface beside it.

python -m tests.releases.write_sample NAME /path/to/that/release/bin/rather
"""

import gzip
import json
import random
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from urllib.parse import quote

from tests.harness import Deployment
from tests.postgres import Postgres, find_programs
from tests.releases import interface, samples, shop

PINNED = 4
ERASED, VISITOR, ACCOUNT, REGRETFUL, ODD = "user-1", "user-2", "user-3", "user-4", "Zoë/007 ?"
USERS = [ERASED, VISITOR, ACCOUNT, REGRETFUL, ODD, "untimed", "stranger", *(f"user-{n}" for n in range(10, 18))]
CARTS = [["sku-0"], ["sku-9"], ["sku-10", "sku-14"], ["sku-1", "sku-2", "sku-3", "unheard-of"], ["sku-121"], ["late"]]
SHELVES = ["bestsellers", "newest", "again", "recent", "similar", "together"]
SIMILAR_TO = ["sku-0", "sku-9", "sku-50", "sku-121", "late", "uncatalogued"]


def main(name, command):
    folder = samples.FOLDER / name
    folder.mkdir(parents=True)
    (folder / samples.SHOPIFY_PRODUCTS).write_text(shop.shopify_products())
    (folder / samples.SHOPIFY_ORDERS).write_text(shop.shopify_orders())
    with ExitStack() as stack:
        postgres = Postgres()
        stack.callback(postgres.remove)
        postgres.start()

        with deployed(command) as rather:
            trade(rather, folder)
            back_up(rather, folder / "rather.db.gz")
            succeed(rather.run("export", folder / "export"))
        with deployed(command, url := postgres.create_database()) as rather:
            trade(rather, folder)
            dump = [find_programs() / "pg_dump", "--format", "custom", "--file", folder / "rather.dump", url]
            subprocess.run(dump, check=True)

        for source in ("sqlite", "postgres", "export"):
            with deployed(command, postgres.create_database() if source == "postgres" else None) as rather:
                samples.put_back(name, source, rather)
                answers = record_answers(rather.serve("--no-trainer"))
                write_gzipped(samples.answers_path(name, source), json.dumps(answers).encode())
    record_interface(name, command)


@contextmanager
def deployed(command, url=None):
    with (
        tempfile.TemporaryDirectory() as folder,
        Deployment(url or f"sqlite:///{folder}/rather.db", Path(folder), command) as rather,
    ):
        yield rather


def trade(rather, folder):
    """Two months of the shop. Each model misses some events, and the rewrites come after the last checkpoint."""
    api, log, items = rather.serve("--no-trainer"), shop.events(), shop.catalogue()

    def train(**settings):
        succeed(rather.run("train", **{"factors": 16} | settings))

    train()  # Skipped, for want of events.
    api.call("POST", "/items", items)
    api.send(log[:300])
    train()  # Too small a log to learn a blend from.
    api.send(log[300:-400])
    (rather.folder / "untimed.csv").write_text("user_id,item_id\nuntimed,sku-8\nuntimed,uncatalogued\n")
    succeed(rather.run("import", "untimed.csv"))
    succeed(rather.run("import-items", folder / samples.SHOPIFY_PRODUCTS))
    succeed(rather.run("import", folder / samples.SHOPIFY_ORDERS))
    for number in range(shop.USERS):
        api.call("PUT", f"/users/user-{number}", {"attributes": {"club": shop.DEPARTMENTS[number % 4]}})
    train(blend=False)
    api.send(log[-400:-300])
    train(model="bpr")
    api.send(log[-300:-200])
    train(**samples.PINNED_SETTINGS)
    api.send(log[-200:-100])
    top_up(rather)
    api.call("POST", f"/models/{PINNED}/activate")

    api.send(log[-100:])
    api.call("PUT", "/items/late", items[0] | {"item_id": "late", "title": "Saved after every model"})
    api.call("PATCH", "/items/sku-9", {"title": "Edited", "attributes": {"colour": None}})
    odd = {"type": "用户", "timestamp": log[-1]["timestamp"], "attributes": {"n": 2**70, "text": "a\0\n"}}
    api.like(ODD, "late", "sku-9", **odd)
    merchandise(api)
    api.call("POST", "/v1/batch", shop.segment_messages())
    api.call("DELETE", f"/users/{REGRETFUL}/interactions/{api.history(REGRETFUL)[0]['item_id']}")
    api.call("POST", f"/users/{ACCOUNT}/merge", {"from_user_id": VISITOR})
    api.call("DELETE", f"/users/{ERASED}")
    api.read("/reports")
    api.process.terminate()
    api.process.wait()
    succeed(rather.run("report"))  # Leaves no bookkeeping to the next process.


def top_up(rather):
    """By the release's own code, which is only told that this log is large enough."""
    script = "import app.training.scope as t; t.FEWEST_EVENTS = 0; from app.cli import main; main()"
    command = [Path(rather.command).with_name("python"), "-P", "-c", script, "train"]
    subprocess.run(command, cwd=rather.folder, env=rather.environment(**samples.PINNED_SETTINGS), check=True)


def merchandise(api):
    """Placements, an experiment that was adopted and one that runs, and the clicks and money that they bring."""
    draw = random.Random(2)
    for name, options in shop.PLACEMENTS.items():
        api.call("PUT", f"/placements/{name}", {"description": f"The shelf “{name}”", "options": options})
    for name, placement in ("ended", "deals"), ("running", "home"):
        api.call("PUT", f"/experiments/{name}", {"placement": placement, "variants": shop.VARIANTS})
        for user in (f"user-{number}" for number in range(100)):
            served = api.served(user, placement=placement)
            item = draw.choice(served["items"])["item_id"]
            if draw.random() < 0.7:
                api.like(user, item, type="click", recommendation_id=served["recommendation_id"])
            if draw.random() < 0.5:
                sale = {"event_id": f"{name}-{user}", "value": draw.randrange(100, 9000) / 100}
                for kind in ["purchase", "refund"][: 1 + (draw.random() < 0.1)]:
                    api.like(user, item, type=kind, **sale)
        if name == "ended":
            api.read("/reports")  # Stores who has met which variant.
            api.call("POST", "/experiments/ended/stop", {"adopt": "new"})
    api.like("user-11", "sku-1", type="click", recommendation_id="never issued")


def record_answers(api):
    def answered(requests):
        return [{"request": request, "reply": samples.ask(api, request)} for request in requests]

    everyone = dict.fromkeys([*USERS, *(f"user-{n}" for n in range(shop.USERS)), *shop.CUSTOMERS])
    everyone |= dict.fromkeys([*shop.LOGINS, *shop.LOGINS.values()])
    paths = ["/status", "/activity", "/models", "/trainings", "/items?limit=1000", "/placements", "/experiments"]
    paths += ["/experiments/running", "/reports", "/reports?by=placement&by=strategy&by=day&by=model_version"]
    paths += [path_of(user) for user in (ACCOUNT, "user-10", *shop.LOGINS.values())]
    paths += [f"{path_of(user)}/interactions?limit=1000" for user in everyone]
    answers = {"facts": answered(map(get, paths)), "lists": {}}
    for model in api.read("/models")["models"]:
        api.call("POST", f"/models/{model['version']}/activate")
        answers["lists"][model["version"]] = answered(list_requests())
    return answers


def list_requests():
    """None of them depends on the date or on chance."""
    for user in USERS:
        yield get(f"{path_of(user)}/recommendations?explain=true")
        yield get(f"{path_of(user)}/margin?positive=sku-8&negative=sku-9")
    for user in USERS[-3:]:
        for options in ("include_seen=true", "strategy=popular", "category=toys&filter=price<=25"):
            yield get(f"{path_of(user)}/recommendations?explain=true&{options}")
        for options in (*(f"strategy={name}" for name in SHELVES), *(f"placement={name}" for name in shop.PLACEMENTS)):
            yield get(f"{path_of(user)}/recommendations?explain=true&track=false&{options}")
    for cart in CARTS:
        yield {"method": "POST", "path": "/recommendations", "body": {"history": cart, "explain": True}}
    for item in SIMILAR_TO:
        yield get(f"/items/{item}/similar")


def record_interface(name, command):
    script = [Path(command).with_name("python"), interface.__file__]
    places = json.loads(subprocess.run(script, check=True, stdout=subprocess.PIPE).stdout)
    with deployed(command) as rather:
        samples.put_back(name, "sqlite", rather)
        places |= interface.of_service(rather.serve("--no-trainer", **interface.KEYS))
    lines = ",\n".join(f"{json.dumps(place)}: {json.dumps(names)}" for place, names in places.items())
    (samples.FOLDER / name / "interface.json").write_text(f"{{\n{lines}\n}}\n")


def get(path):
    return {"method": "GET", "path": path}


def path_of(user):
    return f"/users/{quote(user, safe='')}"


def succeed(result):
    assert result.returncode == 0, result.stderr


def back_up(rather, path):
    with closing(sqlite3.connect(rather.folder / "rather.db")) as connection:
        connection.execute("VACUUM INTO ?", [str(rather.folder / "backup.db")])
    write_gzipped(path, (rather.folder / "backup.db").read_bytes())


def write_gzipped(path, data):
    path.write_bytes(gzip.compress(data, mtime=0))


if __name__ == "__main__":
    main(*sys.argv[1:])
