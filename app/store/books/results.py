"""Lists, clicks, conversions and revenue, kept as sums by origin so that no report scans the log."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, func, select, tuple_, update

from app.domain.recommendation_ids import Origin
from app.store.sql import bulk
from app.store.sql.database import Transaction
from app.store.sql.tables import list_clicks, results

MEASURES = (
    "lists",
    "clicked_lists",
    "clicks",
    "conversions",
    "unknown_ids",
    "foreign_orders",
    "foreign_refunds",
    "revenue",
)
UNCREDITED = ""
"""The strategy of whatever belongs to no list."""
_ALL_MODELS = -1
_ORIGIN, _COUNTS = results.c[Origin._fields], results.c[MEASURES[:-1]]
_OF_ORIGINS = select(results).where(tuple_(*_ORIGIN).in_(bulk.given_rows(_ORIGIN)))


class Line(NamedTuple):
    """What an amount is counted under."""

    origin: Origin
    measure: str
    serial: int = 0
    """For `clicks`, that of their list."""


class Sums(NamedTuple):
    lists: int = 0
    clicked_lists: int = 0
    clicks: int = 0
    conversions: int = 0
    unknown_ids: int = 0
    foreign_orders: int = 0
    """Those in another currency than the shop's, which add nothing to `revenue`."""
    foreign_refunds: int = 0
    """Those in another currency than their purchase, which take nothing off it."""
    revenue: int = 0


def add(transaction: Transaction, amounts: Mapping[Line, int]) -> None:
    """An amount may be negative. `clicked_lists` follows from the clicks."""
    connection, sums = transaction.connection, defaultdict[Origin, Counter[str]](Counter)
    clicks = {line: amount for line, amount in amounts.items() if line.serial and amount}
    for (origin, measure, _), amount in [*amounts.items(), *_newly_clicked(connection, clicks).items()]:
        if amount:
            sums[origin][measure] += amount
    for origin, own in list(sums.items()):
        sums[origin._replace(model_version=_ALL_MODELS)].update(own)
    if sums:
        for row in connection.execute(_OF_ORIGINS, bulk.rows_parameter(sums)):
            sums[Origin(*row[: len(_ORIGIN)])].update({name: int(row._mapping[name]) for name in MEASURES})
        rows = (origin._asdict() | {name: str(own[name]) for name in MEASURES} for origin, own in sums.items())
        bulk.put(connection, results, [[row[column.name] for column in results.c] for row in rows])


def read(
    connection: Connection, by: Sequence[str], first_day: int | None = None, last_day: int | None = None
) -> dict[tuple[Any, ...], Sums]:
    """The sums for each group. Its last member says whether they are credited to a list."""
    is_credited = (results.c.strategy != UNCREDITED).label("is_credited")
    groups, version = [*(results.c[name] for name in by), is_credited], results.c.model_version
    query = select(*groups, *map(func.sum, _COUNTS), func.aggregate_strings(results.c.revenue, " ")).group_by(*groups)
    query = query.where(version > _ALL_MODELS if "model_version" in by else version == _ALL_MODELS)
    if first_day is not None:
        query = query.where(results.c.day >= first_day)
    if last_day is not None:
        query = query.where(results.c.day <= last_day)
    return {
        row[: len(groups)]: Sums._make([*map(int, row[len(groups) : -1]), sum(map(int, row[-1].split()))])
        for row in connection.execute(query).all()
    }


def forget_lists(transaction: Transaction, before_day: int) -> None:
    """Only once their last click has expired, so that no click is left without its lists."""
    is_old = results.c.day < before_day
    are_spent = results.c.lists != 0, results.c.clicked_lists == 0
    transaction.connection.execute(update(results).where(is_old, *are_spent).values(lists=0))
    are_empty = *(count == 0 for count in _COUNTS), results.c.revenue == "0"
    transaction.connection.execute(delete(results).where(is_old, *are_empty))


def _newly_clicked(connection: Connection, clicks: Mapping[Line, int]) -> Counter[Line]:
    """Count each list's clicks, and return how many lists gained their first or lost their last."""
    gained = Counter[Line]()
    if not clicks:
        return gained
    serials, are_given = bulk.values_parameter(line.serial for line in clicks), bulk.one_of(list_clicks.c.serial)
    before = dict(
        connection.execute(select(list_clicks.c.serial, list_clicks.c.clicks).where(are_given), serials).all()
    )
    after = {line.serial: before.get(line.serial, 0) + amount for line, amount in clicks.items()}
    for origin, _, serial in clicks:
        gained[Line(origin, "clicked_lists")] += (after[serial] > 0) - (serial in before)
    connection.execute(delete(list_clicks).where(are_given), serials)
    bulk.put(connection, list_clicks, [row for row in after.items() if row[1] > 0])
    return gained
