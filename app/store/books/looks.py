"""An experiment's sums by variant: the current ones, and those at the end of each hour before."""

from collections.abc import Mapping
from math import ceil

import numpy as np
from pydantic_core import from_json, to_json
from sqlalchemy import Connection, select

from app.domain import times
from app.domain.outcomes import Moments
from app.store.shelves import experiments
from app.store.sql import bulk
from app.store.sql.database import Transaction
from app.store.sql.tables import looks

BLANK = "{}"


def add(transaction: Transaction, experiment: int, changes: Mapping[int, Moments], now: int) -> None:
    connection = transaction.connection
    if (stopped_at := experiments.stops(connection).get(experiment)) is None:
        return
    hour, text = latest(connection, experiment)
    look = parse(text)
    look |= {variant: look.get(variant, 0) + change for variant, change in changes.items()}
    text = to_json({variant: moments.tolist() for variant, moments in look.items()}).decode()
    bulk.put(connection, looks, [(experiment, max(hour, min(now, stopped_at) // times.HOUR), text)])


def latest(connection: Connection, experiment: int) -> tuple[int, str]:
    query = select(*looks.c["hour", "moments"]).filter_by(experiment=experiment).order_by(looks.c.hour.desc())
    row = connection.execute(query.limit(1)).first()
    return (row.hour, row.moments) if row else (0, BLANK)


def spread(connection: Connection, experiment: int, most: int) -> dict[int, str]:
    """Evenly spaced ones by their hour, oldest first, and ending with the latest."""
    hours = connection.scalars(
        select(looks.c.hour).filter_by(experiment=experiment).order_by(looks.c.hour.desc())
    ).all()
    chosen = looks.c.hour.in_(hours[:: ceil(len(hours) / most) or 1])
    query = select(*looks.c["hour", "moments"]).filter_by(experiment=experiment).where(chosen).order_by("hour")
    return {row.hour: row.moments for row in connection.execute(query)}


def parse(text: str) -> dict[int, Moments]:
    return {int(variant): np.array(moments, object) for variant, moments in from_json(text).items()}
