"""The items that a whole catalogue's file lacks, and whether the file can be trusted to retire them."""

from pydantic_core import to_json

from app.errors import InvalidError
from app.ingest.apply import apply_now
from app.ingest.changes import Change
from app.ingest.files.names import listed
from app.ingest.files.readers.scratch import Scratch, json_rows
from app.ingest.files.table import Table
from app.store.items import catalogue
from app.store.sql.database import Database, give_way

_EXAMPLES = 3


class Retirement:
    def __init__(self, scratch: Scratch, table: Table, database: Database, force: bool) -> None:
        """Find the items, and hold them in the scratch table `lacking`. A skipped row still speaks for its item."""
        self._scratch, self._database = scratch, database
        path, available = scratch.folder / "available.jsonl", 0
        with path.open("wb") as out:
            after: str | None = ""
            while after is not None:
                ids = database.read(catalogue.available_ids, after)
                out.write(b"".join(to_json([id_]) + b"\n" for id_ in ids))
                available, after = available + len(ids), ids[-1] if ids else None
        scratch.run(
            f"""CREATE TABLE lacking AS
            SELECT json[1] AS id FROM {json_rows(path)} EXCEPT SELECT {table.columns["item_id"].text} FROM kept"""
        )
        [(self.size, broken)] = scratch.run(
            "SELECT count(*), (SELECT min(line) FROM kept WHERE fault NOT NULL) FROM lacking"
        )
        if self.size and broken:
            table.warn(f"nothing is retired, since {table.shape.unit} {broken} is broken and the file may be cut off.")
            scratch.run("DELETE FROM lacking")
            self.size = 0
        if self.size and not force:
            self._refuse_if_doubtful(table, available)

    def describe(self) -> str:
        examples = [id_ for (id_,) in self._scratch.run(f"FROM lacking ORDER BY id LIMIT {_EXAMPLES}")]
        return f"{self.size:,} items" + (f", such as {listed(examples)}" if examples else "")

    def carry_out(self) -> None:
        for page in self._scratch.pages("FROM lacking", catalogue.PAGE):
            apply_now(self._database, Change(retired=[id_ for (id_,) in page], retired_by="sync"))
            give_way()

    def _refuse_if_doubtful(self, table: Table, available: int) -> None:
        if 2 * self.size > available:
            raise InvalidError(
                f"would retire {self.describe()}, which is more than half of the {available:,} that are available."
                " Nothing was stored. If the file is the whole catalogue, add --force."
            )
        if table.shape.may_be_cut:
            raise InvalidError(
                f"has no line end after its last row, so it may be cut off, and would retire {self.describe()}."
                " Nothing was stored. If the file is whole, end it with a line break, or add --force."
            )
