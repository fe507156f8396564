"""Reading and editing placements."""

from typing import NamedTuple

from sqlalchemy import Connection, delete, func, insert, select

from app.errors import ConflictError, InvalidError, NotFoundError
from app.store.shelves import experiments
from app.store.sql.database import Transaction
from app.store.sql.tables import placements

# Every process holds all placements, and reads them again when one changes.
MAX_PLACEMENTS, MAX_OPTION_BYTES = 200, 32 * 1024


class StoredPlacement(NamedTuple):
    name: str
    description: str | None
    options: str
    """As JSON."""


_ALL = select(*placements.c[StoredPlacement._fields])


def read_all(connection: Connection) -> list[StoredPlacement]:
    """Sorted here, since the two databases order text differently."""
    return sorted(StoredPlacement(*row) for row in connection.execute(_ALL))


def read(connection: Connection, name: str, field: str = "name") -> StoredPlacement:
    if row := connection.execute(_ALL.where(placements.c.name == name)).first():
        return StoredPlacement(*row)
    raise NotFoundError(f"{field}: no placement is named {name!r}.")


def save(transaction: Transaction, placement: StoredPlacement) -> None:
    refuse_if_too_large(placement.options, "options")
    connection = transaction.connection
    connection.execute(delete(placements).where(placements.c.name == placement.name))
    if connection.execute(select(func.count()).select_from(placements)).scalar_one() >= MAX_PLACEMENTS:
        raise ConflictError(f"There are {MAX_PLACEMENTS} placements, which is the most. Delete one first.")
    connection.execute(insert(placements), placement._asdict())
    transaction.head.announce_placements()


def remove(transaction: Transaction, name: str) -> None:
    read(transaction.connection, name)
    experiments.refuse_if_running_on(transaction.connection, name)
    transaction.connection.execute(delete(placements).where(placements.c.name == name))
    transaction.head.announce_placements()


def refuse_if_too_large(options: str, field: str) -> None:
    if len(options.encode()) > MAX_OPTION_BYTES:
        raise InvalidError(f"{field}: must be at most {MAX_OPTION_BYTES // 1024} KiB as JSON.")
