"""Importing events: every file is checked first, then all are stored in short transactions."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from app.domain import times
from app.domain.events import Entry
from app.domain.vocabulary import RETURNS
from app.ingest.apply import apply_now
from app.ingest.changes import Change, Receipt
from app.ingest.files import vendors
from app.ingest.files.cells import dates
from app.ingest.files.event_rows import STAGED, EventRows
from app.ingest.files.headers import EVENT_FIELDS, Wanted
from app.ingest.files.options import Options, Reporter
from app.ingest.files.readers.scratch import Scratch
from app.ingest.files.table import Table, errors_named_after
from app.store.events import fingerprints, keys
from app.store.sql.database import Database, give_way

CHUNK = 10_000
_TYPES_SHOWN = 50


def _fingerprint(*parts: str) -> str:
    """`domain.events.fingerprint`, in SQL."""
    return f"unhex(md5(concat_ws(chr(9), {', '.join(parts)}))[:16])::BIT::BIGINT"


# Identical rows in one file are real repeats, so an ordinal tells them apart; identical rows in two files get the
# same fingerprint, and count once. Sorting makes the result independent of the order of the rows, and sorting by
# user first lets the events' index grow at its end, which is fastest.
_ENTRIES = f"""
    SELECT user_id, item_id, type, time, weight, event_id, attributes,
        CASE WHEN event_id NOT NULL THEN {_fingerprint("event_id", "item_id", "type")}
            ELSE {_fingerprint("user_id", "item_id", "type", "time", "ordinal")} END, value, recommendation_id {{}}
    FROM (SELECT *, row_number() OVER identical - 1 AS ordinal FROM staged WINDOW identical AS
        (PARTITION BY user_id, time, item_id, type, file, event_id ORDER BY weight, attributes, value))
    ORDER BY user_id, time, item_id, type, file, event_id, ordinal"""
# The user and the two fingerprints that a row may be stored under, if it was imported with no mapping.
_FORMER_TIME = "CASE WHEN split_part(former, chr(9), 4) = '' THEN time END"
_FORMER_ORDINAL = f"""row_number()
    OVER (PARTITION BY former, {_FORMER_TIME}, type, file ORDER BY time, event_id, ordinal) - 1"""
_FORMER = rf""", split_part(former, chr(9), 1), {_fingerprint("former", _FORMER_TIME, _FORMER_ORDINAL)},
    {_fingerprint("event_id", "split_part(former, chr(9), 2)", "split_part(former, chr(9), 3)")}"""


class EventImport:
    def __init__(self, scratch: Scratch, paths: Sequence[Path], options: Options, reporter: Reporter) -> None:
        """Check the files, and hold their events in the scratch table `staged`."""
        self._scratch, self._vocabulary, self._reporter = scratch, options.vocabulary, reporter
        dates.find_zone(options.timezone)  # Refuses an unknown zone before any file is read.
        self.skipped, self.outcome = 0, ""
        self.examples: list[str] = []
        scratch.run(STAGED)
        wanted = Wanted(EVENT_FIELDS, options.columns, vendors.known("events"))
        for number, path in enumerate(paths):
            with errors_named_after(path):
                table = Table(scratch, path, wanted, options, reporter)
                EventRows(scratch, table, options).stage(number)
            self.skipped += table.skipped
        [(self.size, self._has_former)] = scratch.run("SELECT count(*), count(former) > 0 FROM staged")

    def summary(self) -> str:
        [(users, items, first, last)] = self._scratch.run(
            """SELECT count(DISTINCT user_id), count(DISTINCT item_id), min(nullif(time, $1)),
            max(nullif(time, $1)) FROM staged""",
            times.UNTIMED,
        )
        types = self._scratch.run(
            f"""SELECT type, count(*), sum(value), count(*) OVER () FROM staged
            GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {_TYPES_SHOWN}"""
        )
        span = "untimed" if first is None else f"from {times.to_datetime(first)} to {times.to_datetime(last)}"
        lines = [f"{self.size:,} events of {users:,} users on {items:,} items, {span}"]
        lines += [self._describe_type(name, count, value) for name, count, value, _ in types]
        if types and (more := types[0][-1] - len(types)):
            lines.append(f"and {more:,} rarer types")
        return "\n  ".join(lines)

    def entries(self) -> Iterator[list[Entry]]:
        for page in self._scratch.pages(_ENTRIES.format(""), CHUNK):
            yield list(map(Entry._make, page))

    def store(self, database: Database) -> int:
        """Returns how many events were new. Running it again completes an interrupted run."""
        type_names = [name for (name,) in self._scratch.run("SELECT DISTINCT type FROM staged")]
        database.read(keys.refuse_too_many_types, type_names)
        new = done = 0
        receipt = Receipt()
        with self._reporter.progress("Storing") as advance:
            first_heard = f"""SELECT item_id, least(min(nullif(time, {times.UNTIMED})), {times.now()})
                FROM staged GROUP BY item_id ORDER BY item_id"""
            for page in self._scratch.pages(first_heard, CHUNK):
                receipt = apply_now(database, Change(first_heard=dict(page), follows=receipt))
                give_way()
            # No `give_way` is needed here: other writers get their turn while the next page is fetched.
            for entries in self._entries_not_held(database) if self._has_former else self.entries():
                if entries:
                    receipt = apply_now(database, Change(events=entries, follows=receipt))
                    new += receipt.new_events
                done += CHUNK
                advance(min(done / self.size, 1))
        return new

    def _entries_not_held(self, database: Database) -> Iterator[list[Entry]]:
        """Without the rows that an import with no mapping has stored, under another type or with no event id."""

        def former_marks(row: tuple[Any, ...]) -> set[tuple[str, int]]:
            *_, own, _, _, user_id, by_row, by_event_id = row
            return {(user_id, mark) for mark in (by_row, by_event_id) if user_id and mark != own}

        held_count = 0
        for page in self._scratch.pages(_ENTRIES.format(_FORMER), CHUNK):
            held = database.read(fingerprints.held, {mark for row in page for mark in former_marks(row)})
            entries = [Entry._make(row[:-3]) for row in page if not held or held.isdisjoint(former_marks(row))]
            held_count += len(page) - len(entries)
            yield entries
        if held_count:
            self.outcome = f" Of those, {held_count:,} were imported in another form, and stay as they are."

    def _describe_type(self, name: str, count: int, value: float | None) -> str:
        acts_as, weight = self._vocabulary.meaning(name)
        alias = f", acting as {acts_as!r}" if acts_as != name else ""
        worth = "" if value is None else f", {'giving back' if acts_as in RETURNS else 'worth'} {value:,.2f}"
        return f"{count:,} of type {name!r}{alias}, with weight {weight:g}{worth}"
