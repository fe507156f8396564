"""Importing events: every file is checked first, then all are stored in short transactions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from app.domain import times
from app.domain.events import Entry
from app.domain.vocabulary import RETURNS
from app.ingest import segment
from app.ingest.apply import apply_now
from app.ingest.changes import Change, Receipt
from app.ingest.files import order_rows, vendors
from app.ingest.files.calls import Calls
from app.ingest.files.cells import dates
from app.ingest.files.event_rows import STAGED, EventRows
from app.ingest.files.headers import EVENT_FIELDS, Wanted
from app.ingest.files.options import Options, Reporter
from app.ingest.files.order_rows import WHOLE_ORDER, OrderRow
from app.ingest.files.readers.scratch import Scratch
from app.ingest.files.table import Table, errors_named_after
from app.store.events import keys, stored
from app.store.events.stored import Mark
from app.store.sql.database import Database, give_way

CHUNK = 10_000
_TYPES_SHOWN = 50


def _fingerprint(*parts: str) -> str:
    """`domain.events.fingerprint`, in SQL."""
    return f"unhex(md5(concat_ws(chr(9), {', '.join(parts)}))[:16])::BIT::BIGINT"


# Identical rows in one file are real repeats, so an ordinal tells them apart; identical rows in two files get the
# same fingerprint, and count once. Sorting makes the result independent of the order of the rows, and sorting by
# user first lets the events' index grow at its end, which is fastest.
_NUMBERED = """(SELECT *, row_number() OVER identical - 1 AS ordinal FROM staged WINDOW identical AS
    (PARTITION BY user_id, time, item_id, type, file, event_id ORDER BY weight, attributes, value))"""
_FINGERPRINT = f"""CASE WHEN event_id NOT NULL THEN {_fingerprint("event_id", "item_id", "type")}
    ELSE {_fingerprint("coalesce(written_user_id, user_id)", "item_id", "type", "time", "ordinal")} END"""
_ENTRY = f"""user_id, item_id, type, time, weight, event_id, attributes, {_FINGERPRINT}, value, recommendation_id,
    order_id, currency"""
_ENTRIES = f"""SELECT {_ENTRY} {{}} FROM {_NUMBERED} WHERE {{}}
    ORDER BY user_id, time, item_id, type, file, event_id, ordinal"""
# The user and the two fingerprints that a row may be stored under, if it was imported with no mapping.
_FORMER_TIME = "CASE WHEN split_part(former, chr(9), 4) = '' THEN time END"
_FORMER_ORDINAL = f"""row_number()
    OVER (PARTITION BY former, {_FORMER_TIME}, type, file ORDER BY time, event_id, ordinal) - 1"""
_FORMER = rf""", written_user_id, split_part(former, chr(9), 1),
    {_fingerprint("former", _FORMER_TIME, _FORMER_ORDINAL)},
    {_fingerprint("event_id", "split_part(former, chr(9), 2)", "split_part(former, chr(9), 3)")}"""
_IS_EXPORT = "(order_details ->> 'source') = 'export'"
_ORDER_ROWS = f"""SELECT {_ENTRY} {_FORMER},
    [file::VARCHAR, message, CASE WHEN {_IS_EXPORT} THEN '' ELSE time::VARCHAR END] AS part,
    message NOT NULL, order_quantity, order_details FROM {_NUMBERED} WHERE order_id NOT NULL
    ORDER BY user_id, order_id, part, type, item_id, time, event_id, ordinal"""
_STANDS = "(order_id IS NULL OR (order_details ->> 'is_cancelled') IS DISTINCT FROM 'true')"
_NAMES_AN_ITEM = f"item_id != '{WHOLE_ORDER}'"
# The events that the rows stand for. An order has one for each item and type.
_COUNTED = f"""CREATE VIEW counted AS
    SELECT user_id, item_id, type, currency, time, value, [file, place] AS place FROM staged WHERE order_id IS NULL
    UNION ALL SELECT min(user_id), item_id, type, currency, min(time), sum(value), min([file, place]) FROM staged
    WHERE order_id NOT NULL AND {_STANDS} GROUP BY order_id, item_id, type, currency"""
_WIDTH = len(Entry._fields)
_ORDERS_AT_ONCE = 1000


class EventImport:
    def __init__(self, scratch: Scratch, paths: Sequence[Path], options: Options, reporter: Reporter) -> None:
        """Check the files, and hold their events in the scratch table `staged`."""
        self._scratch, self._vocabulary, self._reporter = scratch, options.vocabulary, reporter
        dates.find_zone(options.timezone)  # Refuses an unknown zone before any file is read.
        self.skipped, self.erased, self.outcome = 0, 0, ""
        self._traits, self._calls = options.traits, Calls(scratch)
        self.examples: list[str] = []
        scratch.run(STAGED)
        wanted = Wanted(EVENT_FIELDS, options.columns, vendors.known("events"))
        for number, path in enumerate(paths):
            with errors_named_after(path):
                table = Table(scratch, path, wanted, options, reporter)
                EventRows(scratch, table, options).stage(number, self._calls)
            self.skipped += table.skipped
        scratch.run(_COUNTED)
        [(self.size,)] = scratch.run("SELECT count(*) FROM counted")
        [(self._rows, self._has_former)] = scratch.run("SELECT count(*), count(former) > 0 FROM staged")

    def summary(self) -> str:
        [(users, items, first, last)] = self._scratch.run(
            """SELECT count(DISTINCT user_id), count(DISTINCT item_id), min(nullif(time, $1)),
            max(nullif(time, $1)) FROM counted""",
            times.UNTIMED,
        )
        types = self._scratch.run(
            f"""SELECT type, currency, count(*), sum(value), count(*) OVER () FROM counted
            GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT {_TYPES_SHOWN}"""
        )
        span = "untimed" if first is None else f"from {times.to_datetime(first)} to {times.to_datetime(last)}"
        lines = [f"{self.size:,} events of {users:,} users on {items:,} items, {span}"]
        lines += [self._describe_type(*row[:-1]) for row in types]
        if types and (more := types[0][-1] - len(types)):
            lines.append(f"and {more:,} rarer types")
        [(orders, cancelled)] = self._scratch.run(
            f"SELECT count(DISTINCT order_id), count(DISTINCT order_id) FILTER (NOT {_STANDS}) FROM staged"
        )
        if orders:
            lines.append(f"{orders:,} orders" + (f", of which {cancelled:,} are cancelled" if cancelled else ""))
        return "\n  ".join(lines)

    def entries(self) -> Iterator[list[Entry]]:
        """Every row that counts, as a plain event."""
        return self._entries(f"{_STANDS} AND {_NAMES_AN_ITEM}")

    def store(self, database: Database) -> int:
        """Returns how many events were new. Running it again completes an interrupted run."""
        type_names = [name for (name,) in self._scratch.run("SELECT DISTINCT type FROM staged")]
        database.read(keys.refuse_too_many_types, type_names)
        new = done = changed = 0
        receipt = Receipt()
        with self._reporter.progress("Storing") as advance:
            for change in self._changes(database):
                receipt = apply_now(database, replace(change, follows=receipt), self._vocabulary)
                if size := len(change.events) + sum(update.size for update in change.orders):
                    new, changed, done = new + receipt.new_events, changed + receipt.changed_orders, done + size
                    self.erased += receipt.erased
                    advance(min(done / self._rows, 1))
                if not change.events:  # Other writers get their turn while the next page of events is fetched.
                    give_way()
            advance(1)
        if changed:
            self.outcome += f" Orders that have changed: {changed:,}."
        return new

    def _changes(self, database: Database) -> Iterator[Change]:
        run = self._scratch.run
        [(currency,)] = run("SELECT arg_min(currency, place) FROM counted WHERE value NOT NULL")
        first_heard = f"""SELECT item_id, least(min(nullif(time, {times.UNTIMED})), {times.now()})
            FROM counted WHERE {_NAMES_AN_ITEM} GROUP BY item_id ORDER BY item_id"""
        for page in self._scratch.pages(first_heard, CHUNK):
            yield Change(first_heard=dict(page), currency=currency)
        for messages in self._calls.batches():
            yield segment.translate(messages, self._vocabulary, (), self._traits)
        for entries in self._entries_not_held(database) if self._has_former else self._entries("order_id IS NULL"):
            if entries:
                yield Change(events=entries)
        if run("SELECT 1 FROM staged WHERE order_id NOT NULL LIMIT 1"):
            rows = chain.from_iterable(self._scratch.pages(_ORDER_ROWS, CHUNK))
            updates = order_rows.updates(map(_order_row, rows), self._vocabulary)
            while some := list(islice(updates, _ORDERS_AT_ONCE)):
                yield Change(orders=some)

    def _entries(self, condition: str) -> Iterator[list[Entry]]:
        for page in self._scratch.pages(_ENTRIES.format("", condition), CHUNK):
            yield list(map(Entry._make, page))

    def _entries_not_held(self, database: Database) -> Iterator[list[Entry]]:
        """Without the rows that an import with no mapping has stored, under another type or with no event id."""
        held_count = 0
        for page in self._scratch.pages(_ENTRIES.format(_FORMER, "order_id IS NULL"), CHUNK):
            held = database.read(stored.held, {mark for row in page for mark in _former_marks(row)})
            entries = [Entry._make(row[:_WIDTH]) for row in page if not held or held.isdisjoint(_former_marks(row))]
            held_count += len(page) - len(entries)
            yield entries
        if held_count:
            self.outcome = f" Of those, {held_count:,} were imported in another form, and stay as they are."

    def _describe_type(self, name: str, currency: str | None, count: int, value: float | None) -> str:
        acts_as, weight = self._vocabulary.meaning(name)
        alias = f", acting as {acts_as!r}" if acts_as != name else ""
        worth = "" if value is None else f", {'giving back' if acts_as in RETURNS else 'worth'} {value:,.2f}"
        worth += f" in {currency}" if currency else ""
        return f"{count:,} of type {name!r}{alias}, with weight {weight:g}{worth}"


def _former_marks(row: Sequence[Any]) -> set[Mark]:
    own, (written_user_id, user_id, by_row, by_event_id) = (row[0], row[7]), row[_WIDTH : _WIDTH + 4]
    marks = {(written_user_id, own[1]), (user_id, by_row), (user_id, by_event_id)}
    return {mark for mark in marks if mark[0] and mark != own}


def _order_row(row: Sequence[Any]) -> OrderRow:
    entry = Entry._make(row[:_WIDTH])
    return OrderRow(entry, {(entry.user_id, entry.fingerprint or 0), *_former_marks(row)}, *row[-4:])
