"""The stored samples, one folder for each release, and how to put each back as the manual says."""

import gzip
import json
import subprocess
from pathlib import Path

from tests.postgres import find_programs

FOLDER = Path(__file__).with_name("samples")
RELEASES = sorted(path.name for path in FOLDER.glob("*"))
SHOPIFY_PRODUCTS, SHOPIFY_ORDERS = "products_export.csv", "orders_export.csv"
# The settings of the pinned model, so that a run with them starts from that model.
PINNED_SETTINGS = {"model": "sequential", "factors": 16}


def put_back(release, source, deployment):
    """Fill the deployment's empty database from the sample's "sqlite", "postgres" or "export"."""
    url = deployment.settings["database_url"]
    if source == "sqlite":
        stored = (FOLDER / release / "rather.db.gz").read_bytes()
        Path(url.removeprefix("sqlite:///")).write_bytes(gzip.decompress(stored))
    elif source == "postgres":
        options = ["--no-owner", "--single-transaction", "--dbname", url]
        subprocess.run([find_programs() / "pg_restore", *options, FOLDER / release / "rather.dump"], check=True)
    else:
        result = deployment.run("restore", FOLDER / release / "export")
        assert result.returncode == 0, result.stderr


def answers_path(release, source):
    return FOLDER / release / f"answers-{source}.json.gz"


def recorded_answers(release, source):
    """`facts`, and `lists` for each model's version. Each entry is a `request` and the release's `reply`."""
    return json.loads(gzip.decompress(answers_path(release, source).read_bytes()))


def ask(api, request):
    return api.call(request["method"], request["path"], request.get("body"))
