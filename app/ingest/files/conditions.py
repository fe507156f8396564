"""The user's SQL conditions. They see the columns by their names, quoted, so that a header is never SQL."""

import re

import duckdb

from app.errors import InvalidError
from app.ingest.files.cells.numbers import Numbers
from app.ingest.files.cells.paths import Paths
from app.ingest.files.readers.columns import Column
from app.ingest.files.readers.scratch import first_line, identifier, literal


def is_mentioned(name: str, condition: str | None) -> bool:
    return identifier(name)[1:-1].casefold() in (condition or "").casefold()


def evaluate(numbers: Numbers, paths: Paths, condition: str, flag: str) -> str:
    """SQL for whether a row of `cells` meets the condition."""
    passed = identifier(flag)
    try:
        try:
            _select(numbers, paths, condition, passed, reads_amounts=True)
        except (duckdb.BinderException, duckdb.ConversionException):
            # A condition may also treat amounts as the text that they are: price != '0.00 USD'.
            _select(numbers, paths, condition, passed, reads_amounts=False)
    except duckdb.OutOfMemoryException:
        raise  # No fault of the condition.
    except duckdb.Error as error:
        raise InvalidError(
            f"{flag}: {first_line(error).rstrip('.!')}. It takes an SQL condition on the file's columns,"
            " such as \"try_cast(rating AS DOUBLE) >= 4 AND country = 'DE'\"."
        ) from None
    return f"rowid IN (FROM {passed})"


def _select(numbers: Numbers, paths: Paths, condition: str, table: str, reads_amounts: bool) -> None:
    def comparable(column: Column) -> str:
        return numbers.comparable(column, numbers.read(column).sql if reads_amounts else column.text)

    def nested(n: int, steps: list[str], mentioned: list[list[str]]) -> str:
        """A struct with just the paths that are mentioned, which SQL then follows by its own dots."""
        further = {path[len(steps)] for path in mentioned if len(path) > len(steps) and path[: len(steps)] == steps}
        if further:
            return "{" + ", ".join(f"{literal(step)}: {nested(n, [*steps, step], mentioned)}" for step in further) + "}"
        if not paths.has_values(column := paths.peek(n, steps), "cells"):
            raise InvalidError(f"no row has anything at {column.name!r}, which a condition names. Check its spelling.")
        return comparable(column)

    named = []
    for n, column in enumerate(paths.columns):
        name, cell = column.name or f"column{n + 1}", column.text
        if mentioned := _paths_into(name, condition):
            cell = nested(n, [], mentioned)
        elif is_mentioned(name, condition):
            cell = comparable(column)
        named.append(f"{cell} AS {identifier(name)}")
    numbers.scratch.run(f"DROP TABLE IF EXISTS {table}")
    rows = numbers.scratch.duck.sql(f'SELECT rowid AS " row", {", ".join(named)} FROM cells WHERE fault IS NULL')
    rows.filter(duckdb.SQLExpression(condition)).select('" row"').create(table)


def _paths_into(name: str, condition: str) -> list[list[str]]:
    """The steps after each `name.`, but for those within a string, and for calls such as `name.lower()`."""
    pattern = rf'(?i)(?<![\w.])"?{re.escape(name)}"?((?:\.[^\W\d]\w*)+)\b(?!\s*\()'
    return [path.split(".")[1:] for path in re.findall(pattern, re.sub(r"'[^']*'", "''", condition))]
