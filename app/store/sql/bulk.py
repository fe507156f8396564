"""Many rows in or out as one value.

Row by row, the drivers take the GIL for each row, and stall the event loop. A single statement
leaves it free, has no limit on parameters, and makes no Python object for a row that is read.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import to_json
from sqlalchemy import ColumnElement, Connection, Insert, Select, Table, Text, bindparam, cast, func, literal, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.expression import literal_column
from sqlalchemy.sql.functions import FunctionElement

Query = Select[*tuple[Any, ...]]


def sql_function(**spellings: str) -> type[FunctionElement[Any]]:
    """A function that each database spells its own way. A spelling has `{}` for each argument."""

    class Function(FunctionElement[Any]):
        inherit_cache = True

    @compiles(Function)
    def spell(call: Function, compiler: SQLCompiler, **options: Any) -> str:
        return spellings[compiler.dialect.name].format(*(compiler.process(part, **options) for part in call.clauses))

    return Function


_Elements = sql_function(sqlite="json_each({})", postgresql="jsonb_array_elements(CAST({} AS jsonb))")
_Values = sql_function(sqlite="json_each({})", postgresql="jsonb_array_elements_text(CAST({} AS jsonb))")
_Cell = sql_function(sqlite="json_extract({}, '$[{}]')", postgresql="{} ->> {}")


def given_rows(columns: Iterable[ColumnElement[Any]]) -> Query:
    """Select the rows that `rows_parameter` supplies, typed like `columns`."""
    row = _Elements(bindparam("rows", type_=Text)).table_valued("value").c.value
    cells = (cast(_Cell(row, literal_column(str(n))), column.type) for n, column in enumerate(columns))
    # SQLite needs a WHERE to tell an upsert's ON from a join's.
    return select(*cells).where(literal_column("1") == literal_column("1"))


def rows_parameter(rows: Iterable[Sequence[object]]) -> dict[str, Any]:
    return {"rows": to_json(list(rows)).decode()}


def given_values(column: ColumnElement[Any], values: Iterable[object] | None = None) -> Query:
    """Like `given_rows` for one column, and quicker. `values_parameter` supplies them."""
    given = bindparam("rows", type_=Text) if values is None else literal(values_parameter(values)["rows"], Text)
    return select(cast(_Values(given).table_valued("value").c.value, column.type))


def one_of(column: ColumnElement[Any], values: Iterable[object] | None = None) -> ColumnElement[bool]:
    """`column` is among these values, or else among those that `values_parameter` supplies."""
    return column.in_(given_values(column, values))


def values_parameter(values: Iterable[object]) -> dict[str, Any]:
    return {"rows": to_json(list(values)).decode()}


def upsert(dialect: str, table: Table) -> postgresql.Insert | sqlite.Insert:
    return postgresql.insert(table) if dialect == "postgresql" else sqlite.insert(table)


def put(connection: Connection, table: Table, rows: Sequence[Sequence[object]]) -> None:
    """Insert whole rows, each in place of any that has its primary key."""
    if rows:
        connection.execute(_put(connection.dialect.name, table), rows_parameter(rows))


@cache
def _put(dialect: str, table: Table) -> Insert:
    statement = upsert(dialect, table).from_select(table.c.keys(), given_rows(table.c))
    others = {column.name: statement.excluded[column.name] for column in table.c if not column.primary_key}
    return statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=others)


def packed(*columns: ColumnElement[Any]) -> Query:
    """Select numeric columns, none of them null, as one row of texts for `unpack`."""
    return select(*(func.aggregate_strings(cast(column, Text), " ") for column in columns))


def unpack(
    connection: Connection, query: Query, parameters: dict[str, Any], dtype: np.dtype[np.void]
) -> NDArray[np.void]:
    """The rows of a `packed` query, in no particular order.

    The texts line up because both databases feed each row to all of a query's aggregates in one pass.
    """
    texts = connection.execute(query, parameters).one()
    if texts[0] is None:
        return np.empty(0, dtype)
    records = np.empty(texts[0].count(" ") + 1, dtype)
    for name, text in zip(dtype.names or (), texts, strict=True):
        records[name] = np.fromstring(text, dtype[name], sep=" ")
    return records
