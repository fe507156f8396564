"""A temporary folder with a DuckDB in it, so that files of any size are worked on in bounded memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from app.errors import RatherError

# A JSON list's members, or else the value itself. An empty list has one null member, so that its row is not lost.
_MEMBERS = """CREATE MACRO members(cell) AS
    CASE WHEN cell = '[]' THEN [NULL] WHEN starts_with(cell, '[') THEN json_extract(cell, '$[*]') ELSE [cell] END"""


@dataclass(frozen=True)
class Scratch:
    folder: Path
    duck: duckdb.DuckDBPyConnection

    def run(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        return self.duck.execute(sql, parameters).fetchall()

    def pages(self, sql: str, size: int) -> Iterator[list[tuple[Any, ...]]]:
        with self.duck.cursor() as cursor:
            cursor.execute(sql)
            while page := cursor.fetchmany(size):
                yield page


@contextmanager
def open_scratch() -> Iterator[Scratch]:
    with TemporaryDirectory(prefix="rather-") as folder:
        config: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "memory_limit": "384MB",
            "temp_directory": folder,
            # More threads would cost memory and gain nothing, since the checks in Python are the slow part.
            "threads": 2,
        }
        with duckdb.connect(config=config) as duck:
            duck.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
            duck.execute(_MEMBERS)
            try:
                yield Scratch(Path(folder), duck)
            except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
                # DuckDB also reports a full temporary folder as being out of memory.
                if isinstance(error, duckdb.OutOfMemoryException) and "max_temp_directory_size" not in str(error):
                    raise MemoryError(first_line(error)) from error
                cure = "Split the file, or set TMPDIR to a folder with more room."
                raise RatherError(f"Ran out of room ({first_line(error)}). {cure}") from error


def json_rows(path: Path) -> str:
    """SQL for a file with a JSON array on each line, the quickest way in from Python. Its cells are `json[1]` on."""
    options = "format = 'newline_delimited', records = false, columns = {json: 'VARCHAR[]'}"
    return f"read_json({literal(str(path))}, {options})"


def literal(text: str) -> str:
    return str(duckdb.ConstantExpression(text))


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def json_pointer(key: str) -> str:
    return "/" + key.replace("~", "~0").replace("/", "~1")


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
