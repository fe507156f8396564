"""Clients generated from the OpenAPI document, as the guide makes them."""

import shutil

import pytest

from tests.conftest import require
from tests.guides.reader import Reader
from tests.harness import Deployment, ids

EDGES = """
from rather_client.api.catalogue import patch_item, read_item
from rather_client.models import ItemFields

candidates = ListRequest(candidates={candidates}, variants=True)
assert len(post_recommendations.sync(client=rather, body=candidates).items) == 43
assert "k:" in post_recommendations.sync(client=rather, body=ListRequest(k=0)).detail
assert "never/named" in read_item.sync("never/named", client=rather).detail
patch_item.sync("green-tent", client=rather, body=ItemFields.from_dict({{"attributes": {{"poles": 2}}}}))
tent = read_item.sync("green-tent", client=rather)
assert (tent.attributes["poles"], tent.categories) == (2, ["camping"])
"""


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    require(shutil.which("npm"), "npm")
    with Deployment(None, tmp_path_factory.mktemp("clients")) as deployment:
        reader = Reader(deployment)
        reader.follow("clients.md")
        reader.api.headers["Authorization"] = "Bearer admin-key"
        yield reader


def test_the_python_generator_leaves_nothing_out(reader):
    reader.run(reader.command("uvx").strip() + " --fail-on-warning --output-path checked")


@pytest.mark.parametrize(("script", "user"), [("shop.py", "ana"), ("shop.mts", "ben")])
def test_the_shop_guides_calls_work_through_a_generated_client(reader, script, user):
    events = {event["item_id"]: event["type"] for event in reader.api.history(user)}
    assert events == {
        "green-tent": "purchase",
        "red-lantern": "purchase",
        "blue-kettle": "view",
        "blue-tent": "impression",
    }
    lists = [line.split() for line in reader.output(script).splitlines()]
    assert [(strategy, len(items)) for strategy, *items in lists] == [("personalized", 4)] * 2 + [("popular", 4)]
    assert "blue-tent" not in lists[1]


def test_the_python_client_sends_only_what_it_is_given_and_reads_refusals(reader):
    edges = EDGES.format(candidates=ids(reader.api.read("/items", limit=43)))
    (reader.folder / "edges.py").write_text((reader.folder / "shop.py").read_text() + edges)
    reader.run(reader.command("shop.py").replace("shop.py", "edges.py"))
