"""When a run is due."""

import math

from app.domain import times
from app.store.sql import leases
from app.store.sql.database import Connection
from app.store.sql.head import read_head
from app.store.training import runs

# While runs are skipped for too few events, the next is due after this many seconds, and a second later every few runs.
FIRST_MODEL_INTERVAL = 3
_RUNS_PER_ADDED_SECOND = 4


def why_not_due(connection: Connection, interval: float) -> str | None:
    """In words, what a worker is waiting for. None means that it should train now."""
    head = read_head(connection)
    last = next(iter(runs.newest_first(connection, 1)), None)
    if leases.is_held(connection, leases.TRAINER):
        return "A run is under way."
    if last and last.state not in runs.OUTCOMES:
        return None
    if leases.is_held(connection, leases.IMPORT):
        return "An import is under way; training waits for it to end."
    if not head.event_changes:
        return "There are no events to learn from yet."
    if last is None or last.finished_at is None:
        return None
    if last.data_changes == head.data_changes:
        outcome = f" It was {last.state}: {last.reason}" if last.reason else ""
        return f"Nothing has changed since run {last.id}.{outcome}"
    if head.model_version is None and last.state == "skipped":
        interval = min(interval, FIRST_MODEL_INTERVAL + last.id // _RUNS_PER_ADDED_SECOND)
    wait = math.ceil(interval - (times.now() - last.finished_at) / times.SECOND)
    return f"There is new data; the next run starts in {wait} s." if wait > 0 else None
