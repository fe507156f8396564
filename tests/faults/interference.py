"""Ways to hold a request, a write or a process still, so that a test need not race it."""

import json
import socket
import threading
from contextlib import closing, contextmanager, suppress
from http.client import HTTPResponse

import psutil

from app.store.sql.database import Database
from tests.harness import PATIENCE, eventually


class HeldPost:
    """A POST that the service has begun to handle, and whose body it is waiting for."""

    def __init__(self, api, path, body):
        self._body = json.dumps(body).encode()
        self.socket = socket.create_connection((api.base_url.host, api.base_url.port), PATIENCE)
        self.socket.sendall(
            f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(self._body)}\r\nExpect: 100-continue\r\n\r\n".encode()
        )
        assert self.socket.recv(1024).startswith(b"HTTP/1.1 100")

    def release(self):
        self.socket.sendall(self._body)

    def reply(self):
        """The status and the body."""
        with self.socket, HTTPResponse(self.socket) as response:
            response.begin()
            return response.status, json.load(response)


@contextmanager
def writes_blocked(rather):
    """Hold the lock that every write takes."""
    held, finished = threading.Event(), threading.Event()

    def hold(_):
        held.set()
        finished.wait(PATIENCE)

    with closing(Database(rather.settings["database_url"])) as database:
        holder = threading.Thread(target=database.write, args=[hold])
        holder.start()
        try:
            assert held.wait(PATIENCE)
            yield
        finally:
            finished.set()
            holder.join()


@contextmanager
def paused(rather, process):
    """Stop a process between two of its writes. Stopped within one, it would hold up all the others."""
    target = psutil.Process(process.pid)
    with writes_blocked(rather):
        target.suspend()
        eventually(lambda: target.status() == psutil.STATUS_STOPPED)
    try:
        yield
    finally:
        target.resume()


def descendants(process):
    return psutil.Process(process.pid).children(recursive=True)


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE or not process.is_running()
    return True
