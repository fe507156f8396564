import gzip
import hashlib
import json
import shutil

import numpy as np
import pytest
from sqlalchemy import delete

from app.domain import times
from app.domain.events import Event
from app.domain.items import ItemPatch
from app.domain.users import UserPatch
from app.ingest.apply import apply_now
from app.ingest.changes import Change
from app.offline.export_layouts import LAYOUTS, NEWEST_FORMAT
from app.ranking.formats.checkpoints import read_checkpoint
from app.ranking.formats.models import read_model
from app.ranking.signals.covisits.signal import Covisits
from app.store import archive, rewrites
from app.store.events import log
from app.store.items import catalogue
from app.store.shelves import placements
from app.store.sql import tables
from app.store.sql.head import read_head
from app.store.training import blobs, models
from app.store.users import open_users
from tests.releases import samples

FORMULA = '=HYPERLINK("x")'
AWKWARD = {"user_id": "007", "item_id": FORMULA, "type": "用户", "weight": 0.1, "event_id": "order-17"}
AWKWARD |= {"timestamp": "0001-01-01T00:00:00.000001Z", "attributes": {"n": 2**70, "text": "a\0\n\u2028", "none": None}}
MUG = {"item_id": "mug", "title": "Mug", "categories": ["a", "b"], "available": False, "expires_at": 1.5}
MUG |= {"attributes": {"price": 9.5}, "vector": [0.1, -1e-40, 3]}
# Leases and stamps belong to one database and its running processes. The head and the chunks travel in other forms.
STAYING = {"leases", "commits", "head", "chunks", "flushes", "departures", "pulls"}
TRAVELLING = tables.metadata.tables.keys() - STAYING


@pytest.fixture
def log_file(file):
    rng = np.random.default_rng(0)
    pairs = [(user, item) for user in range(40) for item in user % 2 * 15 + rng.choice(15, 8, replace=False)]
    return file("user_id,item_id\n" + "".join(f"shopper-{user}-,{item}\n" for user, item in pairs))


@pytest.fixture
def fill(log_file, monkeypatch):
    for name, value in {"MODEL": "bpr", "BLEND": "false", "THREADS": "1"}.items():
        monkeypatch.setenv(f"RATHER_{name}", value)

    def fill(source, trained=False):
        source.run("import", log_file)
        with source.open() as database:
            database.write(log.append, [Event(**AWKWARD).entry(0)])
            database.write(catalogue.edit, [ItemPatch(**MUG)])
            apply_now(
                database, Change(users=[UserPatch(user_id="007", attributes=AWKWARD["attributes"], mute=['é="x'])])
            )
            database.write(open_users.save, "007", until=2**52, now=0)
            database.write(placements.save, placements.StoredPlacement("home", FORMULA, '{"k":3}'))
            if trained:
                source.run("train")
                database.write(models.pin, 1)

    return fill


def contents(side):
    """Every table, with the bytes of each blob in place of its name."""
    found = {table: side.rows(table) for table in TRAVELLING}
    with side.open() as database:
        head = database.read(read_head)
        found["models"] = [row | {"blob": database.read(blobs.load, row["blob"])} for row in found["models"]]
        trend = head.trend_blob and database.read(blobs.load, head.trend_blob)
        return found, vars(head) | {"trend_blob": trend, "stamp": None}


def test_the_newest_layout_leaves_out_nothing_that_the_schema_holds():
    layout = LAYOUTS[NEWEST_FORMAT]
    assert {table: set(columns) for table, columns in layout.tables.items()} == {
        table: set(tables.metadata.tables[table].c.keys()) for table in TRAVELLING
    }
    assert set(layout.head) == set(tables.head.c.keys()) - {"id", "stamp"}


def test_everything_moves_between_the_databases_whole(move, fill, log_file, tmp_path):
    source, target = move
    fill(source, trained=True)
    assert "321 events, 41 users, 32 items, 1 models, 1 runs" in source.run("export", tmp_path / "out").stdout
    target.run("train")  # A worker may have looked at the empty database.
    target.run("restore", tmp_path / "out")
    assert contents(target) == contents(source)
    assert "0 new, 320 known" in target.run("import", log_file).stdout
    with target.open() as database:
        retry, fresh = Event(**AWKWARD), Event(user_id="new", item_id="new")
        assert database.write(log.append, [retry.entry(0), fresh.entry(0)]) == [False, True]


def test_other_programs_can_read_an_export_and_none_takes_it_for_a_spreadsheet(cli, fill, tmp_path):
    fill(cli)
    cli.run("export", tmp_path / "out")
    assert {path.name.partition(".")[2] for path in (tmp_path / "out").iterdir()} == {"json", "jsonl.gz"}
    with gzip.open(tmp_path / "out/events.jsonl.gz") as lines:
        first, *_, last = map(json.loads, lines)
    assert first["time"] is None
    assert last | {"timestamp": last["time"]} == last | AWKWARD


def test_an_erased_user_is_nowhere_in_an_export(cli, fill, file, tmp_path):
    # Only timed events give co-visits.
    cli.run("import", file("user_id,item_id,timestamp\nfirst,lamp,2024-01-30\n", "first.csv"))
    cli.run("import", file("user_id,item_id,timestamp\nshopper-3-,lamp,2024-01-31\n", "second.csv"))
    fill(cli, trained=True)
    [key] = [row["key"] for row in cli.rows("users") if row["id"] == "shopper-3-"]
    cli.run("import-users", file("user_id,town\nshopper-3-,Ulm\nshopper-4-,Jena\n", "users.csv"))
    with cli.open() as database:
        list(rewrites.erase_user(database, "shopper-3-"))
    cli.run("export", tmp_path / "out")
    text = b"".join(gzip.decompress(path.read_bytes()) for path in (tmp_path / "out").glob("*.gz"))
    assert b"shopper-4-" in text
    assert b'{"town":"Jena"}' in text
    assert b"shopper-3-" not in text
    assert b'"Ulm"' not in text
    assert read_model(contents(cli)[0]["models"][0]["blob"]).factors.users[key].any()
    assert not read_model((tmp_path / "out/model-1.safetensors").read_bytes()).factors.users[key].any()
    stored, exported = contents(cli)[1]["trend_blob"], (tmp_path / "out/trend.safetensors.gz").read_bytes()
    assert key in read_checkpoint(stored)[Covisits].to_arrays()["users"]
    assert key not in read_checkpoint(exported)[Covisits].to_arrays()["users"]


def test_a_damaged_model_is_left_out_and_the_rest_is_carried(move, fill, tmp_path):
    source, target = move
    fill(source, trained=True)
    with source.open() as database:
        database.write(lambda transaction: transaction.connection.execute(delete(tables.chunks)))
    assert "Model 1 is left out" in source.run("export", tmp_path / "out").stderr
    target.run("restore", tmp_path / "out")
    found, head = contents(target)
    assert (len(found["events"]), head["model_version"], head["trend_blob"]) == (321, None, None)
    assert head["pinned"] is False


def test_an_export_shows_one_moment_while_writes_go_on(either, fill, tmp_path, monkeypatch):
    fill(either)
    read = archive.read

    def write_then_read(*arguments):
        with either.open() as database:
            database.write(log.append, [Event(user_id=times.now(), item_id=times.now()).entry(0)])
        return read(*arguments)

    monkeypatch.setattr(archive, "read", write_then_read)
    assert "321 events, 41 users, 32 items" in either.run("export", tmp_path / "out").stdout


def test_neither_command_overwrites_anything(either, fill, tmp_path):
    fill(either)
    before = contents(either)
    either.run("export", tmp_path / "out")
    assert "Export into a new folder" in either.refusal("export", tmp_path / "out")
    assert "This database is not empty" in either.refusal("restore", tmp_path / "out")
    assert contents(either) == before


def test_what_was_cut_short_never_passes_for_complete(move, fill, tmp_path, monkeypatch):
    source, target = move
    fill(source)
    source.run("export", tmp_path / "whole")
    empty = contents(target)

    def dying_at_the_last_table(function):
        def call(first, table, *rest):
            if table == "daily_counts":
                raise SystemError
            return function(first, table, *rest)

        return call

    with monkeypatch.context() as patch:
        for name in ("read", "add"):
            patch.setattr(archive, name, dying_at_the_last_table(getattr(archive, name)))
        with pytest.raises(SystemError):
            source.run("export", tmp_path / "part")
        with pytest.raises(SystemError):
            target.run("restore", tmp_path / "whole")
    assert "not a finished export" in target.refusal("restore", tmp_path / "part")
    assert contents(target) == empty
    target.run("restore", tmp_path / "whole")
    assert contents(target) == contents(source)


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("events.jsonl.gz", lambda data: data[:-20], "has changed since the export"),
        ("manifest.json", lambda data: data[:-20], "not a finished export"),
        ("manifest.json", lambda data: data.replace(b'"pinned"', b'"other"'), "has changed since the export"),
        ("manifest.json", lambda data: data.replace(b'"users.jsonl.gz"', b'"runs.jsonl.gz"'), "has changed since"),
        ("manifest.json", lambda _: b'{"format": 0}', "not a finished export"),
        ("manifest.json", lambda _: b'{"format": 99, "all else": "differs"}', "format 99, and this version"),
    ],
)
def test_a_changed_export_is_refused(cli, tmp_path, name, change, words):
    cli.run("export", tmp_path / "out")
    path = tmp_path / "out" / name
    path.write_bytes(change(path.read_bytes()))
    assert words in cli.refusal("restore", tmp_path / "out")


def test_revenue_that_had_drifted_in_a_releases_export_is_restored_exactly(cli, tmp_path):
    folder = shutil.copytree(samples.FOLDER / "0.2.0/export", tmp_path / "old")
    sums, manifest = folder / "results.jsonl.gz", json.loads((folder / "manifest.json").read_text())
    exact = list(map(json.loads, gzip.decompress(sums.read_bytes()).splitlines()))
    drifted = (json.dumps(row | {"revenue": row["revenue"] + 1.3e6}) + "\n" for row in exact)
    sums.write_bytes(gzip.compress("".join(drifted).encode()))
    manifest["sha256"][sums.name] = hashlib.sha256(sums.read_bytes()).hexdigest()
    (folder / "manifest.json").write_text(json.dumps(manifest))

    cli.run("restore", folder)

    assert sorted(int(row["revenue"]) for row in cli.rows("results")) == sorted(row["revenue"] for row in exact)
