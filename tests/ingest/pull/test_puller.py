import threading
from contextlib import closing

from app.ingest.pull.puller import pulling
from app.settings import Settings
from app.store.items import pulls
from app.store.sql.database import Database
from tests.harness import eventually
from tests.mock_shop import SHOPIFY, Reply


def test_one_of_two_workers_pulls_and_status_tells_how_it_goes(rather, api, shop, monkeypatch, caplog):
    for name in "POLL_SECONDS", "FIRST_RETRY_SECONDS", "LEAST_REST_SECONDS", "RESTS_PER_PULL":
        monkeypatch.setattr(f"app.ingest.pull.puller.{name}", 0.02)
    address = f"{shop.url}{SHOPIFY}?token=hush-1234"
    settings = Settings(**rather.settings | {"lease_seconds": 60})
    database = rather.enter_context(closing(Database(rather.settings["database_url"])))

    def pull_when(**wanted):
        def matching():
            pull = api.read("/status")["catalogue_pull"]
            return pull and wanted.items() <= pull.items() and pull

        return eventually(matching)

    database.write(pulls.hasten)
    assert api.read("/status")["catalogue_pull"] is None
    with pulling(database, settings, address), pulling(database, settings, address):
        first = pull_when(state="ok", source="127.0.0.1", items=5, changed=5, retired=0, warnings=[])
        assert [request.query.get("page") for request in shop.requests] == [None, "1", "2", "3", "4"]

        shop.interfere = lambda _: Reply(status=404)
        database.write(pulls.hasten)
        assert "127.0.0.1 answered with status 404" in pull_when(state="failed", items=5)["error"]
        status = api.get("/status")
        assert status.json()["catalogue_pull"]["succeeded_at"] == first["succeeded_at"]
        assert "could not be pulled" in status.json()["warnings"][-1]
        assert "hush" not in status.text + caplog.text

        # A webhook that comes during a pull may tell of a page that has been read.
        held, released = threading.Event(), threading.Event()

        def hold_the_last_page(request):
            if request.query.get("page") == "4":
                held.set()
                released.wait()

        shop.interfere = hold_the_last_page
        eventually(held.is_set)
        pull_when(state="pulling")
        shop.products[0]["variants"][0]["available"] = False
        database.write(pulls.hasten)
        released.set()
        pull_when(state="ok", failures=0, error=None, changed=1)
        assert not api.read("/items/A")["available"]
    assert api.read("/status")["catalogue_pull"] is None
    status = rather.open(catalogue_url=address).read("/status")
    assert status["catalogue_pull"]["state"] == "waiting"
    assert "No worker is pulling" in status["warnings"][-1]


def test_a_feed_that_lags_behind_its_webhook_is_read_once_more(rather_on_sqlite, shop, monkeypatch):
    for name in "POLL_SECONDS", "LEAST_REST_SECONDS", "RESTS_PER_PULL", "SECOND_LOOK_SECONDS":
        monkeypatch.setattr(f"app.ingest.pull.puller.{name}", 0.02)
    api, settings = rather_on_sqlite.open(), Settings(**rather_on_sqlite.settings | {"lease_seconds": 60})
    database = rather_on_sqlite.enter_context(closing(Database(rather_on_sqlite.settings["database_url"])))

    def sell_out_once_the_pull_has_passed_it(request):
        if request.query.get("page") == "4":
            shop.products[0]["variants"][0]["available"] = False

    with pulling(database, settings, shop.url + SHOPIFY):
        eventually(lambda: (state := database.read(pulls.read)) and state.succeeded_at)
        shop.interfere = sell_out_once_the_pull_has_passed_it
        database.write(pulls.hasten)
        eventually(lambda: not api.read("/items/A")["available"])
    assert [request.query.get("page") for request in shop.requests].count("4") == 3
