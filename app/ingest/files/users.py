"""Importing users' attributes."""

from collections.abc import Sequence
from pathlib import Path

from app.domain import times
from app.domain.people import Tie, tie_of
from app.domain.users import UserPatch
from app.errors import InvalidError
from app.ingest.apply import apply_now
from app.ingest.changes import Change
from app.ingest.files import vendors
from app.ingest.files.headers import USER_FIELDS, Wanted
from app.ingest.files.options import Options, Reporter
from app.ingest.files.patches import PatchImport, Staged
from app.ingest.files.readers.scratch import Scratch
from app.ingest.files.table import Table, errors_named_after
from app.store.sql.database import Database, give_way


class UserRow(UserPatch):
    """A known export may say that a number and an e-mail address are one customer's."""

    customer_number: str | None = None
    customer_address: str | None = None

    def ties(self) -> list[Tie]:
        return tie_of(self.customer_number, self.customer_address, times.UNTIMED) if self.customer_number else []


class UserImport(PatchImport[UserRow]):
    patch_type = UserRow
    id_field = "user_id"

    def __init__(self, scratch: Scratch, path: Path, options: Options, reporter: Reporter) -> None:
        with errors_named_after(path):
            table = Table(
                scratch, path, Wanted(USER_FIELDS, options.columns, vendors.known("users")), options, reporter
            )
            if not table.selection.attributes() and "attributes" not in table.columns:
                raise InvalidError(
                    "has no named column besides user_id, so there are no attributes to import."
                    " Give it a header, or pass --delimiter if its columns were read as one."
                )
            super().__init__(scratch, table, reporter)

    def summary(self) -> str:
        return f"{self.size:,} users"

    def _store_chunk(self, database: Database, chunk: Sequence[Staged]) -> int:
        rows = self._patches(chunk)
        ties = [tie for row in rows for tie in row.ties()]
        receipt = apply_now(database, Change(users=rows, ties=ties, users_are_untimed=True))
        self.erased += receipt.erased
        give_way()
        return receipt.new_users
