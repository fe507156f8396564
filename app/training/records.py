"""Runs and models as the API and the command line show them."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from typing_extensions import TypedDict

from app.domain import times
from app.store.sql import leases
from app.store.sql.database import Connection
from app.store.sql.head import Head, read_head
from app.store.training import models, runs
from app.store.training.models import StoredModel
from app.store.training.runs import Run


class RunRecord(TypedDict):
    id: int
    state: str
    abandoned: bool
    """The run is `running`, but its trainer has died. The next trainer starts it again."""
    reason: str | None
    scope: str | None
    """`top-up` or `whole`, once the run has decided how much of the log to read."""
    scope_reason: str | None
    progress: float
    model_version: int | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class ModelRecord(TypedDict):
    version: int
    active: bool
    pinned: bool
    created_at: datetime
    settings: dict[str, Any]
    data: dict[str, int]
    metrics: dict[str, Any] | None
    measured_on_version: int | None
    """The version that `metrics` describe: after a routine retrain, an earlier one. Null if that is not known."""
    losses: list[float]
    notes: list[str]


def describe_run(run: Run, trainer_alive: bool = True) -> RunRecord:
    return {
        "id": run.id,
        "state": run.state,
        "abandoned": run.state == "running" and not trainer_alive,
        "reason": run.reason,
        "scope": run.scope,
        "scope_reason": run.scope_reason,
        "progress": run.progress,
        "model_version": run.model_version,
        "created_at": times.to_datetime(run.created_at),
        "started_at": times.to_optional_datetime(run.started_at),
        "finished_at": times.to_optional_datetime(run.finished_at),
    }


def read_run(connection: Connection, run_id: int) -> RunRecord:
    return _describe_runs(connection, lambda: [runs.read(connection, run_id)])[0]


def read_runs(connection: Connection, limit: int) -> list[RunRecord]:
    return _describe_runs(connection, lambda: runs.newest_first(connection, limit))


def describe_model(connection: Connection, version: int) -> ModelRecord:
    return _describe_model(models.read(connection, version), read_head(connection))


def describe_models(connection: Connection) -> list[ModelRecord]:
    head = read_head(connection)
    return [_describe_model(model, head) for model in models.newest_first(connection)]


def _describe_runs(connection: Connection, read: Callable[[], list[Run]]) -> list[RunRecord]:
    # The lease is checked on both sides of the read, or a run that starts or ends just then would look abandoned.
    held_before = leases.is_held(connection, leases.TRAINER)
    found = read()
    trainer_alive = held_before or leases.is_held(connection, leases.TRAINER)
    return [describe_run(run, trainer_alive) for run in found]


def _describe_model(model: StoredModel, head: Head) -> ModelRecord:
    active = model.version == head.model_version
    return {
        "version": model.version,
        "active": active,
        "pinned": active and head.pinned,
        "created_at": times.to_datetime(model.created_at),
        "settings": model.report["settings"],
        "data": model.report["data"],
        "metrics": model.report["metrics"],
        "measured_on_version": model.report["measured_on_version"],
        "losses": model.report["losses"],
        "notes": model.report["notes"],
    }
