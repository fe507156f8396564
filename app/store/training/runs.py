"""Training runs: the queue, and the record of what became of each."""

from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, func, insert, select, update

from app.domain import times
from app.errors import NotFoundError
from app.store.sql.database import Transaction
from app.store.sql.tables import runs

State = Literal["queued", "running", "published", "rejected", "skipped", "failed"]
Scope = Literal["top-up", "whole"]
OUTCOMES: tuple[State, ...] = ("published", "rejected", "skipped", "failed")
MAX_ATTEMPTS = 3


@dataclass(frozen=True)
class Run:
    id: int
    state: State
    reason: str | None
    progress: float
    attempts: int
    model_version: int | None
    data_changes: int | None
    created_at: int
    started_at: int | None
    finished_at: int | None
    scope: Scope | None
    scope_reason: str | None


def request(transaction: Transaction) -> Run:
    """Queue a run. One that is already waiting will see the same data, so it is shared."""
    connection = transaction.connection
    if waiting := _newest(connection, runs.c.state == "queued"):
        return waiting[0]
    run_id = (connection.scalar(select(func.max(runs.c.id))) or 0) + 1
    connection.execute(insert(runs).values(id=run_id, state="queued", progress=0, attempts=0, created_at=times.now()))
    return read(connection, run_id)


def start(transaction: Transaction) -> Run:
    """For a new holder of the trainer's lease: take up an abandoned run, a queued one, or a new one."""
    waiting = unfinished(transaction.connection)
    run = waiting[-1] if waiting else request(transaction)
    if run.attempts >= MAX_ATTEMPTS:
        reason = f"The trainer died in each of {MAX_ATTEMPTS} attempts. Check that it has enough memory."
        return finish(transaction, run.id, "failed", reason)
    started = {"state": "running", "progress": 0, "started_at": times.now(), "finished_at": None}
    return _update(transaction, run.id, attempts=run.attempts + 1, **started)


def set_progress(transaction: Transaction, run_id: int, progress: float) -> None:
    _update(transaction, run_id, progress=progress)


def set_scope(transaction: Transaction, run_id: int, scope: Scope, reason: str) -> None:
    _update(transaction, run_id, scope=scope, scope_reason=reason)


def put_back(transaction: Transaction, run_id: int) -> None:
    """Queue an interrupted run again, unless it had already finished."""
    if read(transaction.connection, run_id).state == "running":
        _update(transaction, run_id, state="queued", progress=0, attempts=0, started_at=None)


def finish(
    transaction: Transaction,
    run_id: int,
    state: State,
    reason: str | None,
    data_changes: int | None = None,
    model_version: int | None = None,
) -> Run:
    outcome = {"state": state, "reason": reason, "data_changes": data_changes, "model_version": model_version}
    return _update(transaction, run_id, progress=1, finished_at=times.now(), **outcome)


def read(connection: Connection, run_id: int) -> Run:
    if found := _newest(connection, runs.c.id == run_id):
        return found[0]
    raise NotFoundError(f"There is no training run {run_id}. GET /trainings lists them.")


def newest_first(connection: Connection, limit: int) -> list[Run]:
    return _newest(connection, limit=limit)


def unfinished(connection: Connection) -> list[Run]:
    return _newest(connection, runs.c.state.in_(["queued", "running"]))


def count_outcomes(connection: Connection) -> dict[State, int]:
    counted = dict(connection.execute(select(runs.c.state, func.count()).group_by("state")).all())
    return {state: counted.get(state, 0) for state in OUTCOMES}


def _newest(connection: Connection, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Run]:
    query = select(runs).where(*conditions).order_by(runs.c.id.desc()).limit(limit)
    return [Run(*row) for row in connection.execute(query)]


def _update(transaction: Transaction, run_id: int, **values: Any) -> Run:
    transaction.connection.execute(update(runs).where(runs.c.id == run_id).values(values))
    return read(transaction.connection, run_id)
