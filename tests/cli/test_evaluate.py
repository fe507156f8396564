import json

from tests.harness import two_clusters


def test_evaluate_scores_a_test_file_writes_a_page_and_stores_nothing(rather_on_sqlite):
    rather, events = rather_on_sqlite, two_clusters()
    api = rather.open()
    api.send([event for n, event in enumerate(events) if n % 10])
    lines = [f"{event['user_id']},{event['item_id']}" for event in events[::10]]
    (rather.folder / "test.csv").write_text("\n".join(["user_id,item_id", *lines, "stranger,unheard-of"]))
    before = api.read("/status")

    result = rather.run("evaluate", "--test", "test.csv", "--k", 20, "--json", "--html", "report.html")

    assert result.returncode == 0, result.stderr
    lists = json.loads(result.stdout)["lists"]
    assert {"model", "popular", "trending", "sequential", "wmf"} < set(lists)
    assert lists["model"]["all"]["recall"]["mean"] > 0.8 > lists["popular"]["all"]["recall"]["mean"]
    assert "<svg" in (rather.folder / "report.html").read_text()
    assert (api.read("/status"), api.read("/trainings")) == (before, {"trainings": []})


def test_evaluating_an_empty_log_says_what_is_missing(rather_on_sqlite):
    result = rather_on_sqlite.run("evaluate")
    assert result.returncode == 1
    assert "too few events" in result.stderr
