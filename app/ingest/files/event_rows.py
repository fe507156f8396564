"""One file's rows as events: checked by the rules of HTTP, and added to the scratch table `staged`."""

import re
from collections.abc import Callable
from functools import partial
from types import GenericAlias
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json, to_json

from app.domain import times
from app.domain.events import (
    DEFAULT_TYPE,
    IMPRESSION,
    MAX_VALUE,
    Event,
    EventTime,
    EventType,
    Money,
    RecommendationId,
    Weight,
)
from app.domain.values import Attributes, Id
from app.errors import InvalidError
from app.ingest.files.cells import dates
from app.ingest.files.cells.nested import json_or_text, split
from app.ingest.files.conditions import is_mentioned
from app.ingest.files.names import listed
from app.ingest.files.options import Options
from app.ingest.files.readers.scratch import Scratch, json_rows, literal
from app.ingest.files.table import Table

_YEAR_1971 = 365 * times.DAY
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
}
# `former` is the user, item and type that the row has if no mapping is applied and its ids are taken as written.
# If it then has no time, UNTIMED follows as a fourth part.
STAGED = """CREATE TABLE staged (user_id VARCHAR, item_id VARCHAR, type VARCHAR, time BIGINT, weight DOUBLE,
    event_id VARCHAR, attributes VARCHAR, recommendation_id VARCHAR, former VARCHAR, file INTEGER, value DOUBLE)"""


class EventRows:
    def __init__(self, scratch: Scratch, table: Table, options: Options) -> None:
        self._scratch, self._table, self._options = scratch, table, options
        unused = table.selection.unread()
        if "value" in table.columns and not self._is_value_money():
            unused.append(column := table.columns.pop("value"))
            table.warn(f"{column.name!r} is not used. If it is each line's money, name it with --value-column.")
        self._selected = {field: self._select(field) for field in FIELD_TYPES if field in table.columns}
        if "impression" in table.columns:
            self._selected.setdefault("type", "NULL")
        self._selected |= self._bookkeeping()
        self._readers = [(n, read) for n, field in enumerate(self._selected) if (read := self._reader(field))]
        row_type: Any = GenericAlias(tuple, tuple(FIELD_TYPES.get(field, Any) for field in self._selected))
        self._validate = TypeAdapter(row_type).validator.validate_python
        self._shown = [self._select("impression")] if "impression" in table.columns else []
        table.explain_unused(unused)
        self._point_out([column.name for column in unused])

    def stage(self, file_number: int) -> None:
        table, checked = self._table, self._scratch.folder / "events.jsonl"
        check = self._with_impressions if self._shown else self._as_line if self._readers else self._checked
        with checked.open("wb") as out:
            for page in table.checked([*self._selected.values(), *self._shown], check):
                out.write(b"\n".join([*page, b""]))
        cells = dict.fromkeys([*FIELD_TYPES, "former"], "NULL::VARCHAR")
        cells |= {field: f"json[{n}]" for n, field in enumerate(self._selected, 1)}
        former, value, grouping = cells["former"], f"{cells['value']}::DOUBLE", ""
        selected = f"""{cells["user_id"]}, {cells["item_id"]}, coalesce({cells["type"]}, '{DEFAULT_TYPE}'),
            coalesce({cells["timestamp"]}::BIGINT, {times.UNTIMED}), coalesce({cells["weight"]}::DOUBLE, 1),
            {cells["event_id"]}, nullif({cells["attributes"]}, '{{}}'), {cells["recommendation_id"]}"""
        if "order" in cells:
            alone = f"CASE WHEN {cells['event_id']} IS NULL THEN place END"
            former, value = f"arg_min({former}, place)", f"round(sum({value}), 6)"
            grouping = f"GROUP BY {selected}, {cells['order']}, {alone}"
        self._scratch.run(
            f"""INSERT INTO staged SELECT {selected}, {former}, {file_number}, {value}
            FROM (SELECT json, row_number() OVER () AS place FROM {json_rows(checked)}) {grouping}"""
        )
        self._scratch.run("DROP TABLE cells")
        checked.unlink()
        self._review(file_number)

    def _is_value_money(self) -> bool:
        """A column named `value` may hold ratings or counts, unless it is filled only for purchases and refunds."""
        table, options = self._table, self._options
        if options.columns.get("value") or "value" in table.selection.mapped:
            return True
        if "type" not in table.columns:
            return False
        value = table.numbers.read(table.columns["value"], "kept", expected=True).sql
        names = sorted(options.vocabulary.money_names)
        is_money = f"lower({table.columns['type'].text}) IN ? AND try_cast({value} AS DOUBLE) BETWEEN 0 AND {MAX_VALUE}"
        return not self._scratch.run(
            f"SELECT 1 FROM kept WHERE {value} NOT NULL AND ({is_money}) IS NOT true LIMIT 1", names
        )

    def _select(self, field: str) -> str:
        table = self._table
        if field in ("user_id", "item_id", "event_id"):
            return table.ids(field)
        if field == "timestamp":
            return table.times(field)
        table.explain(field)
        column = table.columns[field]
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

    def _bookkeeping(self) -> dict[str, str]:
        """SQL for `former`, and for `order`: what the lines whose values add up have in common."""
        table, selection, extra = self._table, self._table.selection, {}
        is_retyped = bool(table.export.name and self._options.type)
        is_changed = any(
            field in selection.mapped or table.columns.get(field) != selection.columns.get(field)
            for field in ("user_id", "item_id", "type", "timestamp", "event_id")
        )
        if is_retyped or is_changed or table.export.family:
            extra["former"] = self._former(is_retyped)
        if "event_id" in table.columns and (table.paths.lists or table.export.lines_add_up):
            extra["order"] = "line" if table.paths.lists else literal("")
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
        shared |= dict.fromkeys(shared.keys() & {"weight", "attributes", "value", "former"})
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

    def _point_out(self, unused: list[str]) -> None:
        table = self._table
        if "timestamp" not in table.columns and any(map(_SOUNDS_LIKE_TIME.search, unused)):
            table.warn("no column was taken as the time, so events are untimed. Name one with --time-column.")
        statuses = list(filter(_SOUNDS_LIKE_STATUS.search, table.selection.unaccounted_for()))
        if statuses := [name for name in statuses if not is_mentioned(name, self._options.where)]:
            table.warn(f"{listed(statuses)} may hold a status, but every row counts. Choose rows with --where.")

    def _review(self, file_number: int) -> None:
        [(early, repeats)] = self._scratch.run(
            f"""SELECT count_if(time BETWEEN 0 AND {_YEAR_1971}), count(event_id)
                - count(DISTINCT CASE WHEN event_id NOT NULL THEN hash(user_id, event_id, item_id, type) END)
            FROM staged WHERE file = {file_number}"""
        )
        if early:
            self._table.warn(f"the time falls in 1970 for {early:,} of the events, as a number is read as Unix time.")
        if repeats:
            self._table.warn(f"{repeats:,} rows repeat the event_id, user, item and type of another, and count once.")
