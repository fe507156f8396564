"""Storing what a run produced: the blobs first, and then, in one transaction, the pointers to them."""

from typing import Any

import numpy as np

from app.ranking.events import Snapshot
from app.ranking.learning import Outcome
from app.ranking.trend import Trend
from app.store import blobs, models, rewrites, runs
from app.store.database import Database, Transaction
from app.store.head import Head
from app.store.leases import Lease
from app.store.runs import Run


def publish(database: Database, lease: Lease, run: Run, outcome: Outcome, snapshot: Snapshot, head: Head) -> Run:
    """Every run leaves a checkpoint of the trend, so that no process has a long tail of the log to replay."""
    trend_blob = blobs.save(lease, Trend.of(snapshot).to_bytes())
    model = outcome.model if outcome.state == "published" else None
    report = _report(outcome, snapshot)

    def point(transaction: Transaction, model_blob: str | None, departures_seen: int) -> Run | None:
        if model_blob and rewrites.erased_since(transaction.connection, departures_seen):
            return None
        transaction.head.trend_blob, transaction.head.trend_position = trend_blob, head.position
        version = models.publish(transaction, model_blob, head, report) if model_blob else None
        return runs.finish(transaction, run.id, outcome.state, outcome.reason, head.data_changes, version)

    finished = None
    # A user erased while the run was under way must not be in its model, however late the erasure came.
    while finished is None:
        departed, position = database.read(rewrites.departed_users)
        model_blob = blobs.save(lease, model.without_users(np.array(departed, np.int32)).to_bytes()) if model else None
        finished = lease.write(point, model_blob, position)
    blobs.sweep(lease)
    return finished


def _report(outcome: Outcome, snapshot: Snapshot) -> dict[str, Any]:
    events = snapshot.events
    data = {"interactions": len(events), "users": _distinct(events.users), "items": _distinct(events.items)}
    return {"data": data} | {name: getattr(outcome, name) for name in ("settings", "metrics", "losses", "notes")}


def _distinct(rows: np.ndarray) -> int:
    return int(np.count_nonzero(np.bincount(rows)))
