import shutil
from contextlib import closing

import pytest
from playwright.sync_api import expect, sync_playwright

from app.cli import demo_shop
from app.store.database import Database
from tests.conftest import require
from tests.dashboard.site import AWKWARD_IDS, MARKUP, Site
from tests.harness import Deployment

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def tab():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    require(chromium, "Chromium on the PATH")
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=chromium, args=QUIET)) as browser,
    ):
        yield browser.new_page()


@pytest.fixture
def page(tab):
    """A blank tab. The test fails on any script error, breach of the page's policy, or request to another host."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error.stack),
        "console": lambda message: "Content Security Policy" in message.text and faults.append(message.text),
        "request": lambda sent: sent.url.startswith(("http://127.0.0.1:", "data:")) or faults.append(sent.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    tab.set_viewport_size({"width": 1280, "height": 800})
    yield tab
    tab.goto("about:blank")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []


@pytest.fixture(scope="package")
def shop(tmp_path_factory):
    """The demo shop, trained, with a user and an item for each awkward id. Tests only read it."""
    folder = tmp_path_factory.mktemp("shop")
    with Deployment(f"sqlite:///{folder}/rather.db", folder) as deployment:
        site = Site(deployment)
        with closing(Database(deployment.settings["database_url"])) as database:
            demo_shop.stock(database)
        for name in AWKWARD_IDS:
            site.like(name, name, "green-tent", type=name)
            item = {"title": f"The {name}", "categories": [MARKUP], "attributes": {MARKUP: name}}
            site.call("POST", "/items", {"item_id": name, **item})
        assert deployment.train().state == "published"
        yield site


@pytest.fixture
def empty(rather_on_sqlite):
    return Site(rather_on_sqlite)
