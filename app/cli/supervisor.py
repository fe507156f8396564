"""Keeps a worker process running beside the API, and no longer."""

import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

STOP_SECONDS = 8

logger = logging.getLogger(__name__)

# -P keeps the current folder off the path, where a user's own app.py would shadow this package.
_COMMAND = [sys.executable, "-P", "-c", "from app.cli import main; main()", "worker", "--supervised"]


@contextmanager
def supervised_worker() -> Iterator[None]:
    stopping = threading.Event()

    def supervise() -> None:
        while not stopping.is_set():
            with subprocess.Popen(_COMMAND, stdin=subprocess.PIPE, start_new_session=True) as worker:
                while worker.poll() is None and not stopping.wait(0.2):
                    pass
            if not stopping.is_set():
                logger.warning("The worker ended with code %d, and is being restarted.", worker.returncode)
            stopping.wait(1)

    supervisor = threading.Thread(target=supervise, name="supervisor")
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join()


def exit_with_parent() -> None:
    """The parent holds our standard input open, so it closes however the parent ends, even by SIGKILL."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        signal.alarm(STOP_SECONDS)  # Unhandled, so it ends a process that is stuck on a frozen database.
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, name="parent watch", daemon=True).start()
