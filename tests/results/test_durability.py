import gzip
from contextlib import closing, nullcontext

from app.domain import times
from app.domain.events import Event
from app.domain.recommendation_ids import Origin
from app.ingest.files.options import Reporter
from app.offline import archive
from app.results import retention
from app.results.bookkeeping import catch_up, catch_up_now
from app.results.reports import ReportQuery, read_report
from app.settings import Settings
from app.store import rewrites
from app.store.books import flushes
from app.store.books.flushes import Flush
from app.store.events import log
from app.store.sql.database import Database
from app.store.sql.schema import migrate
from tests.harness import Deployment, eventually
from tests.releases import samples

VARIANTS = [{"name": "old", "share": 0.5}, {"name": "new", "share": 0.5}]


def trade(api):
    """Two customers have a list under an experiment, and one buys from it. Returns the id of the other's."""
    api.call("PUT", "/placements/home", {})
    api.call("PUT", "/experiments/test", {"placement": "home", "variants": VARIANTS})
    first, second = (api.served(user, placement="home")["recommendation_id"] for user in ("ana", "ben"))
    api.like("ana", "jug", type="purchase", value=20, recommendation_id=first)
    return second


def results(api):
    return api.read("/reports")["rows"], api.read("/experiments/test")["variants"]


def test_a_flush_that_is_sent_again_counts_once(database):
    flush = Flush("process", 1, {Origin(1, 20_000, "home", "popular"): 5}, [])
    for one in flush, flush, flush._replace(number=2), flush._replace(process="another"):
        database.write(flushes.record, one, times.now())
    assert database.read(read_report, ReportQuery())["all_lists"]["lists"] == 15


def test_two_processes_that_book_in_turns_count_each_user_once(database, monkeypatch):
    monkeypatch.setattr("app.results.bookkeeping._USERS_AT_ONCE", 2)
    database.write(log.append, [Event(user_id=n, item_id="jug", value=1).entry(times.now()) for n in range(9)])

    list(zip(catch_up(database, Settings()), catch_up(database, Settings()), strict=False))
    catch_up_now(database, Settings())

    assert database.read(read_report, ReportQuery())["total_revenue"] == 9


def test_lists_are_served_while_the_database_is_away_and_counted_when_it_is_back(own_postgres, tmp_path):
    with Deployment(own_postgres.create_database(), tmp_path) as rather:
        api = rather.open()
        trade(api)
        own_postgres.stop()
        reply = api.served("cleo", placement="home")
        assert (reply["stale"], reply["experiment"]) == (True, "test")
        assert api.get("/reports").status_code == 503
        own_postgres.start()

        eventually(lambda: api.get("/reports").is_success and results(api)[0][0]["lists"] == 3)
        assert sum(variant["users"] for variant in results(api)[1]) == 3


def test_a_kill_loses_no_click_revenue_or_experiment(rather_on_sqlite):
    api = rather_on_sqlite.serve("--no-trainer")
    trade(api)
    api.process.kill()
    api.process.wait()

    api = rather_on_sqlite.open()

    [row] = api.read("/reports")["rows"]
    assert (row["clicks"], row["revenue"], row["click_rate"] <= 1) == (1, 20, True)
    assert api.read("/experiments/test")["state"] == "running"


def test_results_and_issued_ids_travel_in_an_export_and_an_erased_user_does_not(rather_on_sqlite, postgres_url):
    rather, folder = rather_on_sqlite, rather_on_sqlite.folder / "export"
    api = rather.open()
    unclicked = trade(api)
    api.served("forget-me", placement="home")
    api.read("/reports")
    api.call("DELETE", "/users/forget-me")
    before = results(api)

    assert rather.run("export", folder).returncode == 0
    assert rather.run("restore", folder, database_url=postgres_url).returncode == 0

    assert not any(b"forget-me" in gzip.decompress(path.read_bytes()) for path in folder.glob("*.jsonl.gz"))
    restored = rather.open(database_url=postgres_url)
    assert results(restored) == before
    restored.like("ben", "jug", type="purchase", value=5, recommendation_id=unclicked)
    restored.call("DELETE", "/users/ana")
    assert results(restored)[0][0]["revenue"] == 5


def test_an_export_taken_before_the_books_have_seen_an_erasure_still_leads_to_the_right_sum(database, tmp_path):
    database.write(log.append, [Event(user_id=n, item_id="jug", value=n).entry(times.now()) for n in (5, 20)])
    catch_up_now(database, Settings())
    list(rewrites.erase_user(database, "5"))
    quiet = Reporter(print, print, lambda _: nullcontext(lambda _: None))

    with closing(Database(f"sqlite:///{tmp_path}/new.db")) as restored:
        migrate(restored)
        archive.export(database, tmp_path / "export", quiet)
        archive.restore(restored, tmp_path / "export", quiet)
        catch_up_now(restored, Settings())

        assert restored.read(read_report, ReportQuery())["total_revenue"] == 20


def test_retention_takes_old_lists_with_their_clicks_and_leaves_a_stopped_experiments_results(rather, api, database):
    trade(api)
    stopped = api.call("POST", "/experiments/test/stop")["variants"]

    list(retention.expire(database, Settings(), times.now() + times.DAY))

    assert results(api) == ([], stopped)
    assert sum(variant["metrics"]["revenue"]["mean"] or 0 for variant in stopped) > 0


def test_the_upgrade_mends_a_sum_of_revenue_that_had_drifted(rather_on_sqlite, sqlite_url):
    samples.put_back("0.2.0", "sqlite", rather_on_sqlite)
    facts = samples.recorded_answers("0.2.0", "sqlite")["facts"]
    [recorded] = [one["reply"] for one in facts if one["request"]["path"] == "/reports"]
    with closing(Database(sqlite_url)) as database, database.migration() as connection:
        connection.exec_driver_sql("UPDATE results SET revenue = revenue + 1300000")

    report = rather_on_sqlite.open().read("/reports")

    assert (report["total_revenue"], report["rows"]) == (recorded["total_revenue"], recorded["rows"])
