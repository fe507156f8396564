"""Importing users' attributes."""

from collections.abc import Sequence
from pathlib import Path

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


class UserImport(PatchImport[UserPatch]):
    patch_type = UserPatch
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
        receipt = apply_now(database, Change(users=self._patches(chunk), users_are_untimed=True))
        self.erased += receipt.erased
        give_way()
        return receipt.new_users
