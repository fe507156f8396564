import json
import shutil
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from app.cli.demo.goods import DEPARTMENTS
from tests.conftest import require
from tests.guides.reader import Reader
from tests.harness import Deployment, ids

CLIENTS = [("shop.py", "ben", "kitchen"), ("shop.mjs", "cleo", "garden")]


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    require(shutil.which("node"), "Node.js")
    with Deployment(None, tmp_path_factory.mktemp("shop")) as deployment:
        reader = Reader(deployment)
        reader.follow("shop.md")
        reader.api.headers["Authorization"] = "Bearer admin-key"
        yield reader


@pytest.fixture
def lossy_port(reader):
    """A proxy that passes every request on, but answers the first with 503."""
    statuses = iter([503])

    class Proxy(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = reader.api.post(self.path, json=body)
            self.send_response(next(statuses, reply.status_code))
            self.end_headers()
            self.wfile.write(reply.content)

    with HTTPServer(("127.0.0.1", 0), Proxy) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server.server_port
        server.shutdown()


def run_for(reader, script, user, customer, port):
    """The guide's script, for another customer than its own."""
    (reader.folder / f"other-{script}").write_text((reader.folder / script).read_text().replace(user, customer))
    return reader.run(reader.command(script).replace(str(reader.port), str(port)).replace(script, f"other-{script}"))


def test_order_sent_twice_counts_once(reader):
    assert json.loads(reader.output("order-17")) == {"accepted": 2, "duplicates": 0}
    assert json.loads(reader.run(reader.command("order-17"))) == {"accepted": 0, "duplicates": 2}


def test_visitors_history_moves_to_their_account(reader):
    assert reader.api.history("visitor-9") == []
    assert "blue-kettle" in {event["item_id"] for event in reader.api.history("ana")}


def test_anonymous_visit_gets_a_list_of_its_own(reader):
    reply = json.loads(reader.output("red-helmet"))
    assert reply["unknown_items"] == []
    assert [item["categories"] for item in reply["items"]] == [["cycling"]] * 4


def test_three_pages_have_the_rows_that_the_guide_promises(reader):
    def things(words):
        return [[item.split("-")[1] for item in ids(row)] for row in json.loads(reader.output(words))["lists"]]

    again, personal, bestsellers = things('"buy-again"')
    assert (set(again), len(set(personal)), len(set(bestsellers))) == ({"tent", "lantern"}, 8, 4)
    goes_with, alternatives = things("goes-with")
    assert set(goes_with) == {"teapot", "mug"}
    assert len(set(alternatives) & set(" ".join(DEPARTMENTS["kitchen"]).split()) - {"kettle"}) == 4
    [cart] = things("blue-saddle")
    assert (set(cart[:2]), len(cart)) == ({"pump", "pannier"}, 4)


def test_item_just_shown_stays_off_the_shelf(reader):
    whole_shelf = reader.command("exclude_shown_within").replace("k=4", "k=1000")
    left_out = set(reader.api.ids_for("ana", k=1000)) - set(ids(json.loads(reader.run(whole_shelf))))
    assert [item_id.split("-")[1] for item_id in left_out] == ["flask"]


def test_sale_is_credited_to_the_row_that_was_clicked(reader):
    rows = {row["placement"]: row for row in json.loads(reader.output("/reports"))["rows"]}
    assert (rows["buy-again"]["clicks"], rows["buy-again"]["revenue"]) == (1, 19.9)


def test_both_clients_take_part_in_the_experiment_and_report_their_clicks(reader):
    personal = reader.api.read("/experiments/personal-or-not")["variants"][1]
    assert (personal["users"] >= 2, personal["metrics"]["click"]["mean"]) == (True, 1)


@pytest.mark.parametrize(("script", "user", "department"), CLIENTS)
def test_client_shows_a_personal_shelf_and_reports_it(reader, script, user, department):
    shown = reader.output(script).split()
    assert [reader.api.read(f"/items/{item}")["categories"] for item in shown] == [[department]] * 4
    assert {event["item_id"] for event in reader.api.history(user) if event["type"] == "impression"} == set(shown)


@pytest.mark.parametrize(("script", "user"), [client[:2] for client in CLIENTS])
def test_client_retries_a_lost_reply_and_counts_the_order_once(reader, lossy_port, script, user):
    run_for(reader, script, user, f"new-{user}", lossy_port)
    assert Counter(event["type"] for event in reader.api.history(f"new-{user}")) == {
        "purchase": 2,
        "impression": 4,
        "view": 1,
    }
