"""The items that a whole catalogue's file lacks."""

from pydantic_core import to_json

from app.errors import InvalidError
from app.ingest.apply import apply_now
from app.ingest.changes import Change
from app.ingest.files.names import listed
from app.ingest.files.readers.scratch import Scratch, json_rows
from app.ingest.files.table import Table
from app.store.items import catalogue, syncing
from app.store.sql.database import Database, give_way

_EXAMPLES = 3
# The stored items that each kind of file should have. A parent is often made by hand, and goes with its variants.
_COVERED = {
    "all": "NOT is_parent",
    "products": "coalesce(family, id) = id",
    "variants": "family != id",
    "stock": "false",
}


class Retirement:
    """The scratch table `stored` has every item as a `syncing.Standing`, and `lacking` the ids of those to retire."""

    def __init__(self, scratch: Scratch, table: Table, database: Database, replaces: bool) -> None:
        self._scratch, self._database = scratch, database
        self._copy_stored()
        if table.export.covers == "stock" and not scratch.run(
            "FROM stored SEMI JOIN ids USING (id) WHERE catalogued LIMIT 1"
        ):
            raise InvalidError(
                "holds only stock, and none of its items is in the catalogue. Import the products first."
            )
        # A skipped row still speaks for its item.
        scratch.run(
            f"""CREATE OR REPLACE TABLE lacking AS
            SELECT id FROM stored WHERE {replaces} AND available AND {_COVERED[table.export.covers]}
            EXCEPT SELECT id FROM ids EXCEPT SELECT nfc_normalize({table.columns["item_id"].text}) FROM kept"""
        )
        [(self.size, broken)] = scratch.run(
            "SELECT count(*), (SELECT min(line) FROM kept WHERE fault NOT NULL) FROM lacking"
        )
        if self.size and broken:
            table.warn(f"nothing is retired, since {table.shape.unit} {broken} is broken and the file may be cut off.")
            scratch.run("DELETE FROM lacking")
            self.size = 0

    def describe(self) -> str:
        examples = [id_ for (id_,) in self._scratch.run(f"FROM lacking ORDER BY id LIMIT {_EXAMPLES}")]
        return f"{self.size:,} items" + (f", such as {listed(examples)}" if examples else "")

    def carry_out(self) -> None:
        for page in self._scratch.pages("FROM lacking", catalogue.PAGE):
            apply_now(self._database, Change(retired=[id_ for (id_,) in page], retired_by="sync"))
            give_way()

    def _copy_stored(self) -> None:
        path, after = self._scratch.folder / "stored.jsonl", -1
        with path.open("wb") as out:
            while page := self._database.read(syncing.standings, after):
                out.write(b"".join(to_json(standing) + b"\n" for standing in page))
                after = page[-1].key
        columns = (
            f"json[{n}]{'::BOOLEAN' if kind is bool else ''} AS {name}"
            for n, (name, kind) in enumerate(syncing.Standing.__annotations__.items(), 1)
        )
        self._scratch.run(f"CREATE OR REPLACE TABLE stored AS SELECT {', '.join(columns)} FROM {json_rows(path)}")
