"""A client that sends exactly the bytes that a test gives it."""

import json
import socket
from http.client import parse_headers
from typing import NamedTuple

from tests.harness import PATIENCE

JSON = "Content-Type: application/json"


class Reply(NamedTuple):
    status: int
    headers: dict
    body: bytes

    def json(self):
        return json.loads(self.body)


def head(line, *headers):
    return "\r\n".join([f"{line} HTTP/1.1", "Host: localhost", *headers, "", ""]).encode()


def post(path, value, *headers):
    body = json.dumps(value).encode()
    return head(f"POST {path}", JSON, f"Content-Length: {len(body)}", *headers) + body


def event(user_id):
    return {"user_id": user_id, "item_id": "mug"}


class Wire:
    def __init__(self, api, data=b""):
        self.socket = socket.create_connection((api.base_url.host, api.base_url.port), PATIENCE)
        self._incoming = self.socket.makefile("rb")
        self.send(data)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._incoming.close()
        self.socket.close()

    def send(self, data):
        self.socket.sendall(data)

    def reply(self, with_body=True):
        status = int(self._incoming.readline().split()[1])
        headers = parse_headers(self._incoming)
        return Reply(status, headers, self._incoming.read(int(headers["Content-Length"] or 0) if with_body else 0))

    def rest(self):
        """Waits until the server ends the connection."""
        return self._incoming.read()


def stock_large_items(api):
    """Returns a request whose reply is a full page of 4 MB, about as much as the sockets' buffers take."""
    for batch in range(2):
        api.call("POST", "/items", [{"item_id": f"{batch}-{n}", "attributes": {"a": "x" * 60_000}} for n in range(100)])
    return head("GET /items?limit=1000")
