"""Bringing a database up to the current schema."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from app.errors import ConflictError
from app.store.database import Database

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries the migrations inside the package; a checkout has them beside it.
MIGRATIONS = _PACKAGE / "migrations" if (_PACKAGE / "migrations").is_dir() else _PACKAGE.parent / "migrations"


def migrate(database: Database) -> None:
    """Safe to call from many processes at once: one migrates, and the rest find it done."""
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    with database.migration() as connection:
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            raise ConflictError(f"This database was written by a newer Rather; upgrade this one. ({error})") from error
