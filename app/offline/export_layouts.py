"""The names that each version of an export stores, and how its values are spelt.

These names are stored in users' backups, so a released layout never changes. Each layout reads the exports of its
own version, and whatever the database has gained since then is left at its default.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from pydantic_core import from_json, to_json

from app.domain import times
from app.domain.items import VECTOR_DTYPE
from app.domain.values import parse_time
from app.store.archive import Row


class _Spelling(NamedTuple):
    """How a value of the database is written for other programs to read, and how it is read back."""

    write: Callable[[Any], object]
    read: Callable[[Any], object]


def _nullable(write: Callable[[Any], object], read: Callable[[Any], object]) -> _Spelling:
    return _Spelling(
        lambda value: None if value is None else write(value), lambda value: None if value is None else read(value)
    )


_TIME = _nullable(times.to_datetime, parse_time)
_EVENT_TIME = _Spelling(times.to_optional_datetime, lambda text: times.UNTIMED if text is None else parse_time(text))
_JSON = _nullable(from_json, lambda value: to_json(value).decode())
_MILLIONTHS = _Spelling(int, lambda number: str(round(number)))
_VECTOR = _nullable(
    lambda data: np.frombuffer(data, VECTOR_DTYPE).tolist(),
    lambda numbers: np.array(numbers, VECTOR_DTYPE).tobytes(),
)
_EMBEDDING = _nullable(
    lambda data: np.frombuffer(data, np.int8).tolist(), lambda numbers: np.array(numbers, np.int8).tobytes()
)

# A column with no spelling is written as it is.
Columns = dict[str, _Spelling | None]


@dataclass(frozen=True)
class Layout:
    head: tuple[str, ...]
    tables: Mapping[str, Columns]

    def extended(self, head: tuple[str, ...], tables: Mapping[str, Columns]) -> "Layout":
        """This layout with more fields of the head, more columns and more tables."""
        names = {**self.tables, **tables}
        return Layout(self.head + head, {name: {**self.tables.get(name, {}), **tables.get(name, {})} for name in names})

    def without(self, table: str) -> "Layout":
        return Layout(self.head, {name: columns for name, columns in self.tables.items() if name != table})

    def encode(self, table: str, rows: list[Row]) -> bytes:
        for column, spelling in self._spelt(table):
            for row in rows:
                row[column] = spelling.write(row[column])
        return b"".join(to_json(row) + b"\n" for row in rows)

    def decode(self, table: str, lines: list[bytes]) -> list[Row]:
        rows = [from_json(line) for line in lines]
        for column, spelling in self._spelt(table):
            for row in rows:
                row[column] = spelling.read(row[column])
        return rows

    def _spelt(self, table: str) -> list[tuple[str, _Spelling]]:
        return [(column, spelling) for column, spelling in self.tables[table].items() if spelling]


def _columns(*plain: str, **spelt: _Spelling) -> Columns:
    return {**dict.fromkeys(plain), **spelt}


_FORMAT_1 = Layout(
    head=(
        *("position", "users_position", "items_position", "user_keys", "item_keys", "type_keys"),
        *("event_changes", "feature_changes", "vector_length"),
        *("model_version", "pinned", "trend_blob", "trend_position"),
    ),
    tables={
        "users": _columns("key", "id", "rewritten_at", "reset_at"),
        "items": _columns("key", "id", "position", "title", "search_text", "available")
        | _columns(first_heard_at=_TIME, published_at=_TIME, expires_at=_TIME)
        | _columns(categories=_JSON, attributes=_JSON, vector=_VECTOR),
        "event_types": _columns("key", "id"),
        "events": _columns("position", "weight", "user_key", "item_key", "type_key", "fingerprint", "event_id")
        | _columns(time=_EVENT_TIME, arrived_at=_TIME, attributes=_JSON),
        "daily_counts": _columns("day", "type_key", "events"),
        "models": _columns("version", "blob", "position", "event_changes", "report", created_at=_TIME),
        "runs": _columns("id", "state", "reason", "progress", "attempts", "model_version", "data_changes")
        | _columns(created_at=_TIME, started_at=_TIME, finished_at=_TIME),
    },
)
_FORMAT_2 = _FORMAT_1.extended(
    head=("attributes_position", "placements_position"),
    tables={
        "users": _columns(attributes=_JSON),
        "items": _columns("catalogued"),
        "placements": _columns("name", "description", options=_JSON),
    },
)
_FORMAT_3 = _FORMAT_2.extended(
    head=("signing_key", "booked_position", "booked_rules", "bookings"),
    tables={
        "users": _columns(variants=_JSON),
        "items": _columns("row_digest"),
        "logins": _columns("visitor_digest", "user_key"),
        "ignored_events": _columns("name", "count", "reason"),
        "events": _columns("value", "recommendation_id"),
        "results": _columns("model_version", "day", "placement", "strategy", "lists", "clicked_lists", "clicks")
        | _columns("conversions", "unknown_ids", revenue=_MILLIONTHS),
        "list_clicks": _columns("serial", "clicks"),
        "credits": _columns("user_key", "position", "rules", lines=_JSON),
        "experiments": _columns("key", "name", "placement", "adopted")
        | _columns(variants=_JSON, started_at=_TIME, stopped_at=_TIME),
        "participants": _columns("user_id", "experiment", "variant", "crossed", "is_due")
        | _columns(joined_at=_TIME, outcome=_JSON),
        "looks": _columns("experiment", "hour", moments=_JSON),
    },
)

# It may also have several rows of credits for one user.
_FORMAT_4 = _FORMAT_3.without("logins").extended(
    head=("has_links", "has_ties", "currency"),
    tables={
        "runs": _columns("scope", "scope_reason"),
        "items": _columns("blocked", "retired_by", "family", embedding=_EMBEDDING),
        "encoder": _columns("id", "model", "checksum", "problem"),
        "users": _columns("is_account", trait_times=_JSON, preferences=_JSON),
        "events": _columns("order_id", "currency", "is_personal", "via"),
        "results": _columns("foreign_orders", "foreign_refunds"),
        "orders": _columns("id", "number", "user_key", "time", "position", "via", changed_at=_TIME, state=_JSON),
        "links": _columns("digest", "time", "is_login", "user_key", "erased_at", "is_repeat", "order_digest"),
        "ties": _columns("digest", "other", "user_key"),
        "other_buyers": _columns("order_id", "digest"),
        "open_users": _columns("user_key", until=_TIME),
        "placements": _columns("public"),
        "experiments": _columns(bases=_JSON),
        "participants": _columns("tier"),
        "looks": _columns(tiers=_JSON),
    },
)

LAYOUTS = {1: _FORMAT_1, 2: _FORMAT_2, 3: _FORMAT_3, 4: _FORMAT_4}
NEWEST_FORMAT = max(LAYOUTS)
