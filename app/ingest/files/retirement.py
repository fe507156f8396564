"""The items that a whole catalogue's file lacks."""

from collections.abc import Iterator

from pydantic_core import to_json

from app.ingest.apply import apply_now
from app.ingest.changes import Change
from app.ingest.files.names import listed
from app.ingest.files.readers.scratch import Scratch, json_rows
from app.ingest.files.table import Table
from app.store.items import catalogue, syncing
from app.store.sql.database import Database

_EXAMPLES = 3


class Retirement:
    def __init__(self, scratch: Scratch, table: Table, database: Database, replaces: bool) -> None:
        """Find the items, and hold them in the scratch table `lacking`. A skipped row still speaks for its item."""
        self._scratch, self._database = scratch, database
        path, after = scratch.folder / "available.jsonl", ""
        with path.open("wb") as out:
            while replaces and (ids := database.read(syncing.available_ids, table.export.covers, after)):
                out.write(b"".join(to_json([id_]) + b"\n" for id_ in ids))
                after = ids[-1]
        scratch.run(
            f"""CREATE TABLE lacking AS SELECT json[1] AS id FROM {json_rows(path)}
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
        words = f"{self.size:,} items" + (f", such as {listed(examples)}" if examples else "")
        unsaved = sum(len(ids) - len(self._database.read(catalogue.catalogued_among, ids)) for ids in self.pages())
        share = "all" if unsaved == self.size else f"{unsaved:,}"
        return words + (f" ({share} known only from orders or other events)" if unsaved else "")

    def pages(self) -> Iterator[list[str]]:
        return ([id_ for (id_,) in page] for page in self._scratch.pages("FROM lacking", catalogue.SWEPT_AT_ONCE))

    def carry_out(self) -> None:
        for ids in self.pages():
            apply_now(self._database, Change(retired=ids, retired_by="sync"))
            catalogue.let_replicas_follow(self._database, len(ids))
