"""Importing events: every file is checked first, then all are stored in short transactions."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json

from app import times
from app.feedback import IMPRESSION, Entry, Event, fingerprint
from app.files import dates
from app.files.cells import json_or_text, split
from app.files.headers import EVENT_FIELDS, Wanted, listed
from app.files.options import Options, Reporter
from app.files.scratch import Scratch
from app.files.table import Table, errors_named_after
from app.store import keys, log
from app.store.database import Database, give_way

CHUNK = 5000
_IDS = ("user_id", "item_id", "event_id")
_STAGED = """user_id VARCHAR, item_id VARCHAR, type VARCHAR, time BIGINT, weight DOUBLE, event_id VARCHAR,
    attributes VARCHAR, fingerprint BIGINT"""
_YEAR_1971 = 365 * times.DAY


class EventImport:
    def __init__(self, scratch: Scratch, paths: Sequence[Path], options: Options, reporter: Reporter) -> None:
        """Check the files, and hold their events in the scratch table `staged`."""
        self._scratch, self._options, self._reporter = scratch, options, reporter
        self._zone = dates.find_zone(options.timezone)
        self.skipped = 0
        scratch.run(f"CREATE TABLE staged ({_STAGED}, file INTEGER)")
        for number, path in enumerate(paths):
            with errors_named_after(path):
                self._stage(path, number)
        scratch.run("DROP TABLE cells")
        [(self.size,)] = scratch.run("SELECT count(*) FROM staged")

    def summary(self) -> str:
        [(users, items, first, last)] = self._scratch.run(
            """SELECT count(DISTINCT user_id), count(DISTINCT item_id), min(nullif(time, $1)),
            max(nullif(time, $1)) FROM staged""",
            times.UNTIMED,
        )
        types = self._scratch.run(
            "SELECT type, count(*) FROM staged GROUP BY ALL ORDER BY 2 DESC, 1 LIMIT 20"
        )
        span = "untimed" if first is None else f"from {times.to_datetime(first)} to {times.to_datetime(last)}"
        counted = "".join(f"\n  {count:,} of type {name!r}" for name, count in types)
        return f"{self.size:,} events of {users:,} users on {items:,} items, {span}{counted}"

    def store(self, database: Database) -> int:
        """Returns how many events were new. Running it again completes an interrupted run."""
        new = done = 0
        with self._reporter.progress("Storing") as advance:
            first_heard = f"""SELECT item_id, least(min(nullif(time, {times.UNTIMED})), {times.now()})
                FROM staged GROUP BY item_id ORDER BY item_id"""
            for page in self._scratch.pages(first_heard, CHUNK):
                database.write(keys.of_items, dict(page))
                give_way()
            for entries in self._in_order():
                new += sum(database.write(log.append, entries))
                give_way()
                done += len(entries)
                advance(done / self.size)
        return new

    def _in_order(self) -> Iterator[list[Entry]]:
        """In an order that owes nothing to the files', and by user, so that the index grows at its end."""
        query = """SELECT * FROM staged
            ORDER BY user_id, time, item_id, type, file, weight, event_id, attributes"""
        previous, ordinal = None, 0
        for page in self._scratch.pages(query, CHUNK):
            entries = []
            for user, item, type_, time, weight, event_id, attributes, mark, file in page:
                if mark is None:
                    # Identical rows of one file are true repeats; in two files, they are an overlap.
                    row = user, item, type_, time, file
                    previous, ordinal = row, ordinal + 1 if row == previous else 0
                    mark = fingerprint(user, item, type_, time, ordinal)
                entries.append(Entry(user, item, type_, time, weight, event_id, attributes, mark))
            yield entries

    def _stage(self, path: Path, number: int) -> None:
        wanted = Wanted(EVENT_FIELDS, self._options.columns)
        table = Table(self._scratch, path, wanted, self._options, self._reporter)
        selected = [_select(table, field) for field in table.columns]
        if table.others:
            self._reporter.explain(f"  not used: {listed(list(table.others))}")
        pages = self._scratch.folder / "entries.jsonl"
        with pages.open("wb") as out:
            for page in table.checked(selected, lambda cells: self._entries(table, cells)):
                out.writelines(to_json(entry) + b"\n" for entries in page for entry in entries)
        cells = ", ".join(f"json[{n + 1}]" for n in range(len(Entry._fields)))
        self._scratch.run(
            f"""INSERT INTO staged SELECT {cells}, {number}
            FROM read_json(?, format = 'newline_delimited', records = false, columns = {{'json': 'VARCHAR[]'}})""",
            str(pages),
        )
        pages.unlink()
        self.skipped += table.skipped
        early = "SELECT bool_and(time BETWEEN 0 AND ?) FROM staged WHERE file = ? AND time != ?"
        if self._scratch.run(early, _YEAR_1971, number, times.UNTIMED)[0][0]:
            table.warn(
                "every time falls in 1970, since a number is read as Unix time. Is that the right column?"
            )

    def _entries(self, table: Table, cells: Sequence[Any]) -> list[Entry]:
        """A row's event, and an impression for each item that was shown with it."""
        fields = {name: cell for name, cell in zip(table.columns, cells, strict=True) if cell is not None}
        if table.shape.typed:
            fields |= {name: from_json(fields[name]) for name in _IDS if name in fields}
        if "timestamp" in fields:
            fields["timestamp"] = dates.localise(fields["timestamp"], self._zone)
        if "attributes" in fields:
            fields["attributes"] = json_or_text(fields["attributes"])
        shown = fields.pop("impression", None)
        entries = [Event.model_validate(fields).entry(times.UNTIMED)]
        if shown:
            shared = {name: fields.get(name) for name in ("user_id", "timestamp", "event_id")}
            for item_id in split(shown):
                impression = Event.model_validate(shared | {"item_id": item_id, "type": IMPRESSION})
                entries.append(impression.entry(times.UNTIMED))
        return entries


def _select(table: Table, field: str) -> str:
    if field in _IDS:
        return table.ids(field)
    if field == "timestamp":
        return table.times(field)
    table.explain(field)
    return table.numbers(table.columns[field]) if field == "weight" else table.text(table.columns[field])
