"""One file's rows as events: checked by the rules of HTTP, and added to the scratch table `staged`."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import GenericAlias
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json, to_json

from app.domain import times
from app.domain.events import (
    DEFAULT_TYPE,
    IMPRESSION,
    Event,
    EventTime,
    EventType,
    RecommendationId,
    Weight,
)
from app.domain.money import MAX_VALUE, Money
from app.domain.people import PLACEHOLDERS
from app.domain.values import Attributes, Id
from app.domain.vocabulary import PURCHASE
from app.errors import InvalidError
from app.ingest.files.calls import Calls
from app.ingest.files.cells import dates
from app.ingest.files.cells.nested import json_or_text, split
from app.ingest.files.conditions import is_mentioned
from app.ingest.files.names import listed
from app.ingest.files.options import Options
from app.ingest.files.readers.columns import Column
from app.ingest.files.readers.scratch import Scratch, json_rows, literal
from app.ingest.files.table import Table

_YEAR_1971 = 365 * times.DAY
_DATE, _CELLS_SAMPLED = r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})(\D|$)", 100
_SOUNDS_LIKE_TIME = re.compile(r"(?i)time|date|_at$")
_SOUNDS_LIKE_STATUS = re.compile(r"(?i)status|cancel|refund|returned")

# The fields of `Event`. A tuple of those that a file has is checked in less than half the time.
FIELD_TYPES: dict[str, Any] = {
    "user_id": Id,
    "item_id": Id,
    "type": EventType | None,
    "timestamp": EventTime | None,
    "weight": Weight | None,
    "event_id": Id | None,
    "attributes": Attributes | None,
    "value": Money | None,
    "recommendation_id": RecommendationId,
    "order_id": Id | None,
    "currency": Id | None,
}
# What only a known export supplies, beside `tracker_call`.
_EXPORTS_FIELDS = "written_user_id", "order_quantity", "order_details"
# An order may pass from a guest to an account, but no further.
_MOST_BUYERS = 2
# `former` is the user, item and type that the row has if no mapping is applied and its ids are taken as written.
# If it then has no time, UNTIMED follows as a fourth part.
STAGED = """CREATE TABLE staged (user_id VARCHAR, item_id VARCHAR, type VARCHAR, time BIGINT, weight DOUBLE,
    event_id VARCHAR, attributes VARCHAR, recommendation_id VARCHAR, order_id VARCHAR, currency VARCHAR,
    written_user_id VARCHAR, order_details VARCHAR, message VARCHAR, former VARCHAR, file INTEGER, value DOUBLE,
    order_quantity DOUBLE, place BIGINT)"""


class EventRows:
    def __init__(self, scratch: Scratch, table: Table, options: Options) -> None:
        self._scratch, self._table, self._options = scratch, table, options
        unused = table.selection.unread()
        if "value" in table.columns and not self._is_value_money():
            unused.append(column := table.columns.pop("value"))
            table.warn(f"{column.name!r} is not used. If it is each line's money, name it with --value-column.")
        if "type" not in table.columns or not scratch.run(f"SELECT 1 FROM kept WHERE {self._is_money} LIMIT 1"):
            unused += [table.columns.pop(field) for field in ("order_id",) if field in table.columns]
        if not {"value", "order_id"} & table.columns.keys():
            unused += [table.columns.pop(field) for field in ("currency",) if field in table.columns]
        if "user_id" not in table.selection.mapped:  # These speak of the export's own users.
            table.columns.pop("written_user_id", None)
            table.columns.pop("tracker_call", None)
        unused = [column for column in unused if column in table.paths.columns]
        self._selected = {field: self._select(field) for field in FIELD_TYPES if field in table.columns}
        if "impression" in table.columns:
            self._selected.setdefault("type", "NULL")
        self._selected |= self._bookkeeping()
        self._selected |= {field: table.columns[field].text for field in _EXPORTS_FIELDS if field in table.columns}
        self._readers = [(n, read) for n, field in enumerate(self._selected) if (read := self._reader(field))]
        row_type: Any = GenericAlias(tuple, tuple(FIELD_TYPES.get(field, Any) for field in self._selected))
        self._validate = TypeAdapter(row_type).validator.validate_python
        self._shown = [self._select("impression")] if "impression" in table.columns else []
        table.explain_unused(unused)
        self._point_out(unused)

    def stage(self, file_number: int, calls: Calls) -> None:
        table, checked = self._table, self._scratch.folder / "events.jsonl"
        check = self._with_impressions if self._shown else self._as_line if self._readers else self._checked
        with checked.open("wb") as out:
            for page in table.checked([*self._selected.values(), *self._shown], check):
                out.write(b"\n".join([*page, b""]))
        self._scratch.run(f"INSERT INTO staged {self._staged_rows(checked, file_number)}")
        if "tracker_call" in table.columns:
            time = self._selected.get("timestamp", "NULL::VARCHAR")
            calls.stage(table, time, self._reader("timestamp"), only_kept=bool(self._options.where))
        self._scratch.run("DROP TABLE cells")
        checked.unlink()
        self._review(file_number)

    def _staged_rows(self, checked: Path, file_number: int) -> str:
        """The lines of one message that name one item add up. An order adds up its own."""
        cells = dict.fromkeys([*FIELD_TYPES, *_EXPORTS_FIELDS, "former", "message"], "NULL::VARCHAR")
        cells |= {field: f"json[{n}]" for n, field in enumerate(self._selected, 1)}
        selected = f"""{cells["user_id"]}, {cells["item_id"]}, coalesce({cells["type"]}, '{DEFAULT_TYPE}'),
            coalesce({cells["timestamp"]}::BIGINT, {times.UNTIMED}), coalesce({cells["weight"]}::DOUBLE, 1),
            {cells["event_id"]}, nullif({cells["attributes"]}, '{{}}'), {cells["recommendation_id"]},
            {cells["order_id"]}, {cells["currency"]}, nfc_normalize({cells["written_user_id"]}),
            {cells["order_details"]}, {cells["message"]}"""
        own = f"nfc_normalize({cells['former']}) AS former, {cells['value']}::DOUBLE AS value"
        rows = f"""(SELECT json, row_number() OVER () AS place, {own}, {cells["order_quantity"]}::DOUBLE AS quantity
            FROM {json_rows(checked)})"""
        if "message" not in self._selected:
            return f"SELECT {selected}, former, {file_number}, value, quantity, place FROM {rows}"
        alone = f"CASE WHEN {cells['event_id']} IS NULL OR {cells['order_id']} NOT NULL THEN place END"
        value = f"CASE WHEN {cells['order_id']} IS NULL THEN round(sum(value), 6) ELSE sum(value) END"
        return f"""SELECT {selected}, arg_min(former, place), {file_number}, {value}, sum(quantity), min(place)
            FROM {rows} GROUP BY {selected}, {alone}"""

    def _is_value_money(self) -> bool:
        """A column named `value` may hold ratings or counts, unless it is filled only for purchases and refunds."""
        table, options = self._table, self._options
        if options.columns.get("value") or "value" in table.selection.mapped:
            return True
        if "type" not in table.columns:
            return False
        value = table.numbers.read(table.columns["value"], "kept", expected=True).sql
        is_money = f"{self._is_money} AND try_cast({value} AS DOUBLE) BETWEEN 0 AND {MAX_VALUE}"
        return not self._scratch.run(f"SELECT 1 FROM kept WHERE {value} NOT NULL AND ({is_money}) IS NOT true LIMIT 1")

    @property
    def _is_money(self) -> str:
        """SQL for whether a row is a purchase or a refund."""
        names = ", ".join(map(literal, sorted(self._options.vocabulary.money_names)))
        return f"lower({self._table.columns['type'].text}) IN ({names})"

    def _select(self, field: str) -> str:
        table = self._table
        if field in ("user_id", "item_id", "event_id"):
            return table.ids(field)
        if field == "order_id":
            return self._order_ids()
        if field == "timestamp":
            return table.times(field)
        table.explain(field)
        column = table.columns[field]
        if field == "currency":
            return f"nullif(upper(trim({column.text})), '')"
        if field not in ("weight", "value"):
            return column.value if field == "type" else column.text
        sql, doubt = table.numbers.read(column, "kept", expected=True)
        if doubt and not self._options.skip_bad_rows:
            raise InvalidError(doubt)
        if doubt:
            table.warn(doubt)
        if field == "value":
            table.numbers.point_out_thousands(column, table.warn)
        return sql

    def _order_ids(self) -> str:
        """Only purchases and refunds are parts of orders."""
        table = self._table
        table.ids("order_id")
        order_id, placeholders = table.columns["order_id"].text, ", ".join(map(literal, sorted(PLACEHOLDERS)))
        return f"CASE WHEN {self._is_money} AND lower(trim({order_id})) NOT IN ({placeholders}) THEN {order_id} END"

    def _bookkeeping(self) -> dict[str, str]:
        """SQL for `former`, and for `message`: what the lines whose values add up have in common."""
        table, selection, extra = self._table, self._table.selection, {}
        is_retyped = bool(table.export.name and self._options.type)
        is_changed = any(
            field in selection.mapped or table.columns.get(field) != selection.columns.get(field)
            for field in ("user_id", "item_id", "type", "timestamp", "event_id")
        )
        if is_retyped or is_changed or table.export.family:
            extra["former"] = self._former(is_retyped)
        if "event_id" in table.columns and (table.paths.lists or table.export.lines_add_up):
            extra["message"] = "line" if table.paths.lists else literal("")
        return extra

    def _former(self, is_retyped: bool) -> str:
        table, selection = self._table, self._table.selection

        def as_written(field: str) -> str:
            is_supplied = field in selection.mapped or (field == "type" and is_retyped)
            column = (selection.unmapped if is_supplied else selection.columns).get(field)
            return table.mapping.as_written(column).text if column else "NULL::VARCHAR"

        user, item = ((selection.columns | selection.unmapped)[field].text for field in ("user_id", "item_id"))
        type_ = f"coalesce(lower({as_written('type')}), '{DEFAULT_TYPE}')"
        no_time = f"CASE WHEN {as_written('timestamp')} IS NULL THEN chr(9) || {times.UNTIMED} ELSE '' END"
        return f"{user} || chr(9) || {item} || chr(9) || {type_} || {no_time}"

    def _reader(self, field: str) -> Callable[[str], object] | None:
        if field == "timestamp":
            zone = dates.find_zone(self._options.timezone)
            return partial(dates.localise, zone=zone) if zone else None
        if field in ("user_id", "item_id", "type", "event_id"):
            return from_json if field in self._table.columns and self._table.columns[field].typed else None
        return json_or_text if field == "attributes" else None

    def _as_line(self, cells: tuple[Any, ...]) -> bytes:
        return self._checked(self._read(cells))

    def _with_impressions(self, cells: tuple[Any, ...]) -> bytes:
        """A line for the row's event, and one for each item that was shown with it."""
        event = self._read(cells[:-1])
        shared = dict(zip(self._selected, event, strict=True))
        shared |= dict.fromkeys(shared.keys() & {"weight", "attributes", "value", "former", "order_id", "currency"})
        shown = ([*(shared | {"item_id": item, "type": IMPRESSION}).values()] for item in split(cells[-1] or ""))
        return b"\n".join(map(self._checked, [event, *shown]))

    def _read(self, cells: tuple[Any, ...]) -> list[Any]:
        event = list(cells)
        for n, read in self._readers:
            if event[n] is not None:
                event[n] = read(event[n])
        return event

    def _checked(self, event: Any) -> bytes:
        try:
            return to_json(self._validate(event))
        except ValidationError:
            # Validate again as an `Event`, whose error names the field as the HTTP API does.
            named = zip(self._selected, event, strict=True)
            Event.model_validate({name: cell for name, cell in named if cell is not None and name in FIELD_TYPES})
            raise

    def _point_out(self, unused: list[Column]) -> None:
        table = self._table
        if "timestamp" not in table.columns:
            if dated := [column.name for column in unused if self._holds_dates(column)]:
                table.warn(f"{listed(dated)} holds dates, but events are untimed. Name it with --time-column.")
            elif any(_SOUNDS_LIKE_TIME.search(column.name) for column in unused):
                table.warn("no column was taken as the time, so events are untimed. Name one with --time-column.")
        statuses = list(filter(_SOUNDS_LIKE_STATUS.search, table.selection.unaccounted_for()))
        if statuses := [name for name in statuses if not is_mentioned(name, self._options.where)]:
            table.warn(f"{listed(statuses)} may hold a status, but every row counts. Choose rows with --where.")

    def _holds_dates(self, column: Column) -> bool:
        first = f"SELECT {column.text} AS cell FROM kept LIMIT {_CELLS_SAMPLED}"
        return bool(self._scratch.run(f"SELECT bool_and(regexp_matches(cell, ?)) FROM ({first})", _DATE)[0][0])

    def _review(self, file_number: int) -> None:
        has_id = "event_id NOT NULL AND (order_id IS NULL OR message IS NULL)"
        [(early, repeats)] = self._scratch.run(
            f"""SELECT count_if(time BETWEEN 0 AND {_YEAR_1971}), count_if({has_id})
                - count(DISTINCT CASE WHEN {has_id} THEN hash(user_id, event_id, item_id, type) END)
            FROM staged WHERE file = {file_number}"""
        )
        if early:
            self._table.warn(f"the time falls in 1970 for {early:,} of the events, as a number is read as Unix time.")
        self._refuse_shared_order_ids(file_number)
        if repeats:
            self._table.warn(f"{repeats:,} rows repeat the event_id, user, item and type of another, and count once.")

    def _refuse_shared_order_ids(self, file_number: int) -> None:
        """Some shops number each customer's orders from 1."""
        for order_id, buyers in self._scratch.run(
            f"""SELECT order_id, count(DISTINCT user_id) AS buyers FROM staged
            WHERE file = {file_number} AND order_id NOT NULL AND order_details IS NULL AND type IN ?
            GROUP BY order_id HAVING buyers > {_MOST_BUYERS} ORDER BY min(place) LIMIT 1""",
            sorted(self._options.vocabulary.acting_as(PURCHASE)),
        ):
            raise InvalidError(
                f"the order {order_id!r} has {buyers:,} buyers, but an order's id must be unique in the shop."
                " Name another column with --order-id-column, or '' for none."
            )
