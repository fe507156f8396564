import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from app.store.sql.database import Database
from app.store.sql.settling import settle
from tests.harness import eventually, ids, two_clusters
from tests.reports import edit_report

QUICK = {"model": "bpr", "blend": False}


def test_a_requested_run_is_queued_once_and_then_reports_its_model(rather, api):
    api.send(two_clusters())
    reply = api.post("/trainings")
    assert (reply.status_code, reply.json()["state"]) == (202, "queued")
    assert api.call("POST", "/trainings")["id"] == reply.json()["id"]
    rather.train(factors=16)
    (run,) = api.read("/trainings")["trainings"]
    assert run == api.read("/trainings/1")
    assert (run["state"], run["progress"], run["model_version"]) == ("published", 1, 1)
    (model,) = api.read("/models")["models"]
    assert model == api.read("/models/1")
    assert (model["active"], model["pinned"], model["settings"]["factors"]) == (True, False, 16)
    assert model["data"] == {"interactions": 1200, "users": 120, "items": 60}


def test_each_model_says_which_version_its_metrics_were_measured_on(rather_on_sqlite):
    api = rather_on_sqlite.open()
    events = two_clusters(users=1000)

    def retrain(new_events):
        api.send(new_events)
        model = api.read(f"/models/{rather_on_sqlite.train(epochs=5, **QUICK).model_version}")
        return model["metrics"]["protocol"], model["measured_on_version"]

    def forget_origin(report):
        del report["measured_on_version"]

    assert retrain(events[:8_000]) == ("hold-out", 1)
    assert retrain(events[8_000:8_001]) == ("hold-out", 1)
    assert retrain(events[8_001:-1]) == ("since-last-model", 2)
    assert retrain(events[-1:]) == ("since-last-model", 2)

    # As the first release stored them: what cannot be traced is not guessed.
    for version in 1, 2, 3, 4:
        edit_report(rather_on_sqlite, version, forget_origin)
    with closing(Database(rather_on_sqlite.settings["database_url"])) as database, database.migration() as connection:
        settle(connection)
    assert [model["measured_on_version"] for model in api.read("/models")["models"]] == [None, None, 1, 1]


def test_a_diverged_run_leaves_the_old_model_serving(rather, trained):
    before = trained.list_for("a0")
    run = rather.train(learning_rate=1e6)
    assert (run.state, bool(run.reason)) == ("rejected", True)
    assert (trained.list_for("a0")["model_version"], trained.ids_for("a0")) == (1, ids(before))


def test_a_pinned_model_serves_and_is_kept_beside_the_last_five(rather, trained):
    first = trained.ids_for("a0")
    rather.train(**QUICK)
    assert trained.list_for("a0")["model_version"] == 2
    assert trained.call("POST", "/models/1/activate")["pinned"]
    for _ in range(5):
        rather.train(**QUICK)
    assert [model["version"] for model in trained.read("/models")["models"]] == [7, 6, 5, 4, 3, 1]
    assert (trained.list_for("a0")["model_version"], trained.ids_for("a0")) == (1, first)
    trained.call("DELETE", "/models/pin")
    assert trained.list_for("a0")["model_version"] == 7


def test_the_same_data_and_seed_give_the_same_lists_on_one_thread(rather_on_sqlite, postgres_url):
    lists = []
    for url in (rather_on_sqlite.settings["database_url"], postgres_url):
        api = rather_on_sqlite.open(database_url=url)
        api.send(two_clusters(timestamp=1_700_000_000))
        rather_on_sqlite.train(database_url=url)
        lists.append([api.list_for(user) for user in ("a0", "b7", "stranger")])
    assert lists[0] == lists[1]


def test_the_factor_count_can_change_under_reads_and_writes(rather, api):
    api.send(two_clusters())
    rather.train(factors=16, **QUICK)
    finished, scores = threading.Event(), {}

    def read():
        while not finished.is_set():
            reply = api.list_for("a0")
            assert scores.setdefault(reply["model_version"], reply["items"]) == reply["items"]

    def write():
        while not finished.is_set():
            api.like("b0", "b-1")

    with ThreadPoolExecutor() as pool:
        tasks = [pool.submit(task) for task in (read, read, write)]
        try:
            eventually(lambda: 1 in scores)
            rather.train(factors=32, **QUICK)
            eventually(lambda: 2 in scores or any(task.done() for task in tasks))
        finally:
            finished.set()
    assert [task.exception() for task in tasks] == [None] * 3
    assert scores[1] != scores[2]
