"""Fixtures for commands that read and write files."""

from contextlib import closing

import pytest
from sqlalchemy import select
from typer.testing import CliRunner

from app.cli import cli as application
from app.domain import times
from app.errors import RatherError
from app.store import archive
from app.store.items import catalogue
from app.store.sql import tables
from app.store.sql.database import Database
from app.store.sql.schema import migrate
from app.store.sql.tables import metadata


class CommandLine:
    """Commands run within this process on one database, and what that database then holds."""

    def __init__(self, url):
        self.url = url

    def run(self, *arguments, **environment):
        environment["RATHER_DATABASE_URL"] = self.url
        result = CliRunner().invoke(application, list(map(str, arguments)), env=environment, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    def refusal(self, *arguments):
        with pytest.raises(RatherError) as raised:
            self.run(*arguments)
        assert "\n" not in str(raised.value)
        return str(raised.value)

    def open(self):
        database = Database(self.url)
        migrate(database)
        return closing(database)

    def rows(self, table):
        columns = metadata.tables[table].c.keys()
        with self.open() as database, database.snapshot() as connection:
            return [row for page in archive.read(connection, table, columns, 1000) for row in page]

    def events(self, *columns):
        """In the order of the log, with times as text."""
        rows = self.rows("events")
        for row in rows:
            row["time"] = None if row["time"] == times.UNTIMED else f"{times.to_datetime(row['time']):%F %T}"
        return [tuple(row[column] for column in columns or ("user_id", "item_id", "time")) for row in rows]

    def items(self):
        with self.open() as database:
            ids = database.read(lambda connection: connection.scalars(select(tables.items.c.id)).all())
            return {item.id: item.listing for item in database.read(catalogue.read, ids)}

    def available(self):
        return {id_ for id_, item in self.items().items() if item.available}

    def attribute(self, name):
        return {id_: item.attributes.get(name) for id_, item in self.items().items()}


@pytest.fixture
def cli(sqlite_url):
    """For what does not depend on the kind of database."""
    return CommandLine(sqlite_url)


@pytest.fixture
def either(database_url):
    return CommandLine(database_url)


@pytest.fixture(params=["sqlite to postgres", "postgres to sqlite"])
def move(request, sqlite_url, postgres_url):
    pair = [CommandLine(sqlite_url), CommandLine(postgres_url)]
    return pair if request.param.startswith("sqlite") else pair[::-1]


@pytest.fixture
def file(tmp_path):
    def write(content, name="log.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
