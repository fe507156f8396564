"""Pages of rows, bounded in bytes as well as in number."""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import add
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, func, literal_column

from app.store.sql.bulk import Query, sql_function

# Room for 1,000 items of 4 KB each, and small enough to read well within any deadline.
PAGE_BYTES = 4 * 2**20
_Bytes = sql_function(sqlite="length(CAST({} AS BLOB))", postgresql="octet_length({})")


def read(
    connection: Connection, query: Query, limit: int, large_columns: Iterable[ColumnElement[Any]]
) -> tuple[Sequence[Row[*tuple[Any, ...]]], bool]:
    """The first rows of an ordered query, and whether more follow.

    The page ends after `limit` rows, or with the row that brings `large_columns` to `PAGE_BYTES`.
    """
    size = reduce(add, (func.coalesce(_Bytes(column), literal_column("0")) for column in large_columns))
    total = 0
    with connection.scalars(query.with_only_columns(size, maintain_column_froms=True).limit(limit)) as sizes:
        for count, row_bytes in enumerate(sizes, 1):
            total += row_bytes
            if total >= PAGE_BYTES:
                limit = count
                break
    rows = connection.execute(query.limit(limit + 1)).all()
    return rows[:limit], len(rows) > limit
