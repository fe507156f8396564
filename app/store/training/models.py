"""Published models, and which of them serves."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select

from app.domain import times
from app.errors import NotFoundError
from app.store.sql.database import Transaction
from app.store.sql.head import Head
from app.store.sql.tables import models

KEPT = 5


@dataclass(frozen=True)
class StoredModel:
    version: int
    created_at: int
    blob: str
    position: int
    event_changes: int
    report: dict[str, Any]


def publish(transaction: Transaction, blob: str, trained_at: Head, report: dict[str, Any]) -> int:
    """Point to a saved blob. The new model serves unless another is pinned."""
    connection, head = transaction.connection, transaction.head
    version = (_newest_version(connection) or 0) + 1
    origin = _origin_of_metrics(report, version, trained_at.model_version, newest_first(connection))
    report = report | {"measured_on_version": origin}
    model = StoredModel(version, times.now(), blob, trained_at.position, trained_at.event_changes, report)
    connection.execute(insert(models), vars(model))
    if not head.pinned:
        head.model_version = version
    connection.execute(delete(models).where(models.c.version <= version - KEPT, models.c.version != head.model_version))
    return version


def pin(transaction: Transaction, version: int) -> None:
    transaction.head.model_version = read(transaction.connection, version).version
    transaction.head.pinned = True


def unpin(transaction: Transaction) -> None:
    transaction.head.model_version = _newest_version(transaction.connection)
    transaction.head.pinned = False


def read(connection: Connection, version: int) -> StoredModel:
    row = connection.execute(select(models).where(models.c.version == version)).first()
    if row is None:
        raise NotFoundError(f"There is no model {version}. GET /models lists those that are kept.")
    return StoredModel(*row)


def newest_first(connection: Connection) -> list[StoredModel]:
    return [StoredModel(*row) for row in connection.execute(select(models).order_by(models.c.version.desc()))]


def _origin_of_metrics(
    report: dict[str, Any], version: int, started_from: int | None, kept: list[StoredModel]
) -> int | None:
    """A search measures the new model. A routine retrain measures the one it started from, or copies its metrics."""
    if report["metrics"] is None:
        return None
    if report["settings"]["searched"]:
        return version
    for previous in kept:
        if previous.version == started_from and previous.report["metrics"] == report["metrics"]:
            origin: int | None = previous.report["measured_on_version"]
            return origin
    return started_from


def _newest_version(connection: Connection) -> int | None:
    version: int | None = connection.scalar(select(func.max(models.c.version)))
    return version
