import json
import re
import subprocess

import pytest

from app.offline.export_layouts import NEWEST_FORMAT
from app.ranking.formats import checkpoints, models
from tests.conftest import ROOT
from tests.harness import eventually, ids, two_clusters


def test_serve_trains_by_itself_as_soon_as_there_is_enough(unforked):
    api = unforked.serve()
    api.like("early", "a-1")
    eventually(lambda: [run["state"] for run in api.read("/trainings")["trainings"]] == ["skipped"])
    api.send(two_clusters())
    eventually(lambda: api.list_for("early")["strategy"] == "personalized")
    api.process.terminate()
    assert api.process.wait() == 0
    assert not unforked.open().read("/status")["worker_alive"]


def test_train_prints_its_result_and_fails_when_the_model_is_rejected(rather_on_sqlite):
    rather = rather_on_sqlite
    skipped = rather.run("train")
    assert (skipped.returncode, skipped.stdout.split()[0]) == (0, "Skipped:")
    rather.open().send(two_clusters())
    published = rather.run("train", "--json")
    result = json.loads(published.stdout)
    assert (result["state"], result["model"]["data"]["interactions"]) == ("published", 1200)
    assert "100%" in published.stderr
    rejected = rather.run("train", learning_rate=1e6)
    assert rejected.returncode == 1
    assert rejected.stderr.splitlines()[-1].startswith("rather: Run 3 rejected")


def test_the_demo_keeps_to_its_own_database_and_its_requests_work(unforked):
    api = unforked.serve(command="demo")
    printed = api.process.log.read_text()
    readme = (ROOT / "README.md").read_text().replace(":8000", f":{api.base_url.port}")
    commands = re.findall(r"^ *(curl .*)", (printed + readme).replace("\\\n", ""), re.MULTILINE)
    replies = [json.loads(subprocess.check_output(f"{command} --fail --silent", shell=True)) for command in commands]
    assert "synthetic" in printed
    assert [api.read(f"/items/{item_id}")["categories"] for item_id in ids(replies[2])] == [["camping"]] * 5
    assert set(ids(replies[3])) == {"green-lantern", "green-hammock"}
    assert replies[4]["margin"] > 0
    *_, newcomers_list, margin = replies
    assert [api.read(f"/items/{item_id}")["categories"] for item_id in ids(newcomers_list)] == [["camping"]] * 5
    assert min(margin["margin"], margin["parts"]["taste"]) > 0
    assert not (unforked.folder / "rather.db").exists()


@pytest.mark.parametrize(
    ("command", "settings", "words"),
    [
        ("migrate", {"factors": "many"}, "RATHER_FACTORS"),
        ("train", {"event_weights": "purchase=4"}, "RATHER_EVENT_WEIGHTS"),
        ("worker", {"event_weights": '{"view": -1}'}, "RATHER_EVENT_WEIGHTS"),
        ("serve", {"database_url": "sqlite:///no/such/folder/rather.db"}, "unable to open"),
    ],
)
def test_a_bad_setting_is_one_clear_line(rather_on_sqlite, command, settings, words):
    result = rather_on_sqlite.run(command, **settings)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert words in result.stderr


def test_version_is_the_changelogs_newest(rather_on_sqlite):
    newest = re.search(r"^## (.+)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[1]
    assert rather_on_sqlite.run("--version").stdout == f"{newest}\n"


def test_the_changelog_gives_the_formats_that_main_writes():
    schema = max(int(path.name[:4]) for path in ROOT.glob("migrations/versions/0*.py"))
    row = f"| main | {schema} | {NEWEST_FORMAT} | {models.FORMAT} and {checkpoints.FORMAT} |"
    assert row in (ROOT / "CHANGELOG.md").read_text()
