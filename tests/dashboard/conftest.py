from contextlib import closing

import pytest

from app.cli.demo import goods, traffic
from app.settings import Settings
from app.store.sql.database import Database
from app.store.sql.schema import migrate
from tests.conftest import new_browser
from tests.dashboard.shelves import stock
from tests.dashboard.site import AWKWARD_IDS, MARKUP, QUICK, Site, watched
from tests.harness import Deployment, two_clusters

browser = pytest.fixture(new_browser, scope="package", name="browser")


@pytest.fixture(scope="package")
def tab(browser):
    return browser.new_page()


@pytest.fixture
def page(tab):
    with watched(tab):
        yield tab


@pytest.fixture
def other_page(browser):
    """A tab of its own, which shares no key with `page`."""
    with closing(browser.new_page()) as own, watched(own):
        yield own


@pytest.fixture
def page_with_clock(other_page):
    """`page.clock` can skip ahead in it."""
    other_page.clock.install()
    return other_page


@pytest.fixture(scope="package")
def shop(tmp_path_factory):
    """The demo shop, trained, with a user and an item for each awkward id. Tests only read it."""
    folder = tmp_path_factory.mktemp("shop")
    with Deployment(f"sqlite:///{folder}/rather.db", folder) as deployment:
        with closing(Database(deployment.settings["database_url"])) as database:
            migrate(database)
            goods.stock(database)
            traffic.simulate(database, Settings())
        site = Site(deployment)  # Any earlier, its bookkeeping would date the simulated weeks today.
        for name in AWKWARD_IDS:
            site.like(name, name, "green-tent", type=name)
            item = {"title": f"The {name}", "categories": [MARKUP], "attributes": {MARKUP: name}}
            site.call("POST", "/items", {"item_id": name, **item})
        assert deployment.train().state == "published"
        yield site


@pytest.fixture
def empty(rather_on_sqlite):
    return Site(rather_on_sqlite)


@pytest.fixture
def small(empty):
    return stock(empty)


@pytest.fixture
def two_versions(empty, rather_on_sqlite):
    """Version 1 was measured. Version 2 is a routine retrain, after three more events."""
    for events in two_clusters(users=240), [{"user_id": "a0", "item_id": f"b-{n}"} for n in range(3)]:
        empty.send(events)
        assert rather_on_sqlite.train(**QUICK).state == "published"
    return empty
