"""No client is waited for without end, and none that makes progress is cut off."""

import time
from contextlib import ExitStack

import psutil

from app.api.http.connections import PROGRESS_BYTES
from app.settings import Settings
from tests.api.http.wire import Wire, event, head, post, stock_large_items
from tests.harness import eventually

SETTINGS = {"client_timeout_seconds": 2, "keep_alive_seconds": 6}
LIVE = head("GET /health/live")


def open_connections(api):
    return {each.raddr.port for each in psutil.Process(api.process.pid).net_connections() if each.raddr}


def test_a_stalled_request_gets_408_and_stores_nothing(served):
    request = post("/interactions", event("stalled"))
    with Wire(served, request[:20]) as in_head, Wire(served, request[:-1]) as in_body:
        for wire in (in_head, in_body):
            reply = wire.reply()
            assert (reply.status, reply.json()["status"], wire.rest()) == (408, 408, b"")
        in_body.send(request[-1:])
    assert served.history("stalled") == []
    assert 'route="/interactions",status="408"' in served.get("/metrics").text


def test_a_slow_upload_is_taken_but_a_trickle_is_not(served):
    request = post("/interactions", [event("slow") | {"attributes": {"a": "x" * 60_000}}] * 8)
    with Wire(served) as slow, Wire(served, request[:200]) as trickle:
        for start in range(0, len(request), PROGRESS_BYTES):
            slow.send(request[start : start + PROGRESS_BYTES])
            trickle.send(b"x")
            time.sleep(0.5)
        assert (slow.reply().status, trickle.reply().status) == (200, 408)


def test_an_idle_connection_outlasts_the_timeout_and_a_client_that_does_not_read_does_not(served):
    large = stock_large_items(served) * 2  # The sockets' buffers may just hold one reply, and never two.
    with ExitStack() as stack:
        unused, used, not_reading = (stack.enter_context(Wire(served, data)) for data in (b"", LIVE, large))
        assert used.reply().status == not_reading.reply(with_body=False).status == 200
        eventually(lambda: not_reading.socket.getsockname()[1] not in open_connections(served))
        used.send(LIVE)
        assert used.reply().status == 200
        assert unused.rest() == b""


def test_by_default_keep_alive_outlasts_a_load_balancers_minute():
    assert Settings().keep_alive_seconds > 60
