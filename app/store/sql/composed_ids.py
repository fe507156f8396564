"""Gives the ids that a release stored today's form: composed Unicode, and users' addresses in lower case.

Where it stored several forms of one id, they become one.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
from sqlalchemy import Connection, Row, text

from app.domain.events import fingerprint
from app.domain.outcomes import Outcome, moments_of
from app.domain.values import folded, normal


def compose_ids(connection: Connection) -> None:
    sql = _Sql(connection)
    _renew_fingerprints(sql)
    for key, _, new in sql.decomposed("users", "id", "key"):
        _compose_user(sql, key, new)
    for experiment, old, new in sql.decomposed("participants", "user_id", "experiment"):
        _compose_seat(sql, experiment, old, new)
    for _, old, new in sql.decomposed("items", "id", "key"):
        _compose_item(sql, old, new)
    for key, _, categories in sql.decomposed("items", "categories", "key"):
        sql.run("UPDATE items SET categories = :categories WHERE key = :key", key=key, categories=categories)
    for table, column in ("event_types", "id"), ("placements", "name"), ("experiments", "name"):
        for _, old, new in sql.decomposed(table, column, column):
            if not sql.run(f"SELECT 1 FROM {table} WHERE {column} = :new", new=new):
                sql.run(f"UPDATE {table} SET {column} = :new WHERE {column} = :old", old=old, new=new)
                if table == "placements":
                    sql.run("UPDATE experiments SET placement = :new WHERE placement = :old", old=old, new=new)


class _Sql:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def run(self, statement: str, **parameters: object) -> Sequence[Row[*tuple[Any, ...]]]:
        result = self._connection.execute(text(statement), parameters)
        return result.all() if result.returns_rows else []

    def is_not_ascii(self, column: str) -> str:
        return f"{column} GLOB '*[^ -~]*'" if self._connection.dialect.name == "sqlite" else f"{column} ~ '[^ -~]'"

    def decomposed(self, table: str, column: str, key: str) -> list[tuple[Any, str, str]]:
        """Each such row's key, its text, and the composed form."""
        is_user = table in ("users", "participants")
        suspect = self.is_not_ascii(column) + f" OR {column} LIKE '%@%'" * is_user
        query = text(f"SELECT {key}, {column} FROM {table} WHERE {suspect}")
        rows = self._connection.execute(query, execution_options={"yield_per": 1000})
        return [(key, old, new) for key, old in rows if (new := folded(normal(old)) if is_user else normal(old)) != old]


def _renew_fingerprints(sql: _Sql) -> None:
    """They are made of the ids, and must stay those that a retry or the same file will have."""
    columns = {"user_key": "users", "item_key": "items", "type_key": "event_types"}
    found = {column: sql.decomposed(table, "id", "key") for column, table in columns.items()}
    found["position"] = sql.decomposed("events", "event_id", "position")
    theirs = [f"{column} IN ({', '.join(str(row[0]) for row in rows)})" for column, rows in found.items() if rows]
    if not theirs:
        return
    repeats = defaultdict[tuple[str, str, str, int], list[Any]](list)
    for row in sql.run(
        f"""SELECT users.id, items.id, event_types.id, time, own.position, event_id, fingerprint, user_key
        FROM (SELECT * FROM events WHERE fingerprint IS NOT NULL AND ({" OR ".join(theirs)})) AS own
        JOIN users ON users.key = user_key JOIN items ON items.key = item_key
        JOIN event_types ON event_types.key = type_key"""
    ):
        repeats[row[:4]].append(row)
    given = set[int]()
    for (user_id, item_id, type_, time), rows in repeats.items():
        composed = folded(normal(user_id)), normal(item_id), normal(type_)
        free = _free_fingerprints(sql, composed, time, given)
        by_row = {fingerprint(user_id, item_id, type_, time, n) for n in range(len(rows))}
        by_row = by_row if composed != (user_id, item_id, type_) else set()
        for *_, position, event_id, old, user_key in rows:
            event_id = event_id and normal(event_id)
            sql.run(
                """UPDATE events SET event_id = :event_id, fingerprint = :new WHERE position = :position AND NOT EXISTS
                (SELECT 1 FROM events WHERE user_key = :user_key AND fingerprint = :new)""",
                event_id=event_id,
                new=fingerprint(event_id, *composed[1:]) if event_id else next(free) if old in by_row else old,
                position=position,
                user_key=user_key,
            )


def _free_fingerprints(sql: _Sql, ids: tuple[str, str, str], time: int, given: set[int]) -> Iterator[int]:
    """Rows that differed only in an id's form are now repeats, which a file numbers."""
    held = "SELECT 1 FROM events WHERE user_key = (SELECT key FROM users WHERE id = :id) AND fingerprint = :mark"
    for n in count():
        if (mark := fingerprint(*ids, time, n)) not in given and not sql.run(held, id=ids[0], mark=mark):
            given.add(mark)
            yield mark


def _compose_user(sql: _Sql, key: int, new: str) -> None:
    if not (twins := sql.run("SELECT key, attributes FROM users WHERE id = :new", new=new)):
        sql.run("UPDATE users SET id = :new WHERE key = :key", key=key, new=new)
        return
    [(twin, theirs)], [(own,)] = twins, sql.run("SELECT attributes FROM users WHERE key = :key", key=key)
    both = {"key": key, "twin": twin}
    sql.run(
        """UPDATE events SET fingerprint = NULL WHERE user_key = :key
        AND fingerprint IN (SELECT fingerprint FROM events WHERE user_key = :twin)""",
        **both,
    )
    for table in "events", "links":
        sql.run(f"UPDATE {table} SET user_key = :twin WHERE user_key = :key", **both)
    attributes = json.dumps(json.loads(own) | json.loads(theirs)) if own and theirs else own or theirs
    sql.run("UPDATE users SET attributes = :attributes WHERE key = :twin", twin=twin, attributes=attributes)
    sql.run("UPDATE users SET id = NULL, attributes = NULL, variants = NULL WHERE key = :key", key=key)
    sql.run("UPDATE users SET rewritten_at = (SELECT position FROM head) WHERE key IN (:key, :twin)", **both)
    sql.run("UPDATE head SET users_position = position, event_changes = event_changes + 1")


def _compose_seat(sql: _Sql, experiment: int, old: str, new: str) -> None:
    """A person stays in the variant of their first list, though their id now hashes to another."""
    names = {"experiment": experiment, "old": old, "new": new}
    theirs = "experiment = :experiment AND user_id IN (:old, :new)"
    seats = sql.run(f"SELECT * FROM participants WHERE {theirs} ORDER BY joined_at", **names)
    first, crossed = seats[0], any(seat.crossed or seat.variant != seats[0].variant for seat in seats)
    if sql.run("SELECT 1 FROM experiments WHERE key = :experiment AND stopped_at IS NULL", **names):
        _pin(sql, new, experiment, first.variant)
    sql.run(f"DELETE FROM participants WHERE {theirs} AND user_id != :kept", kept=first.user_id, **names)
    sql.run(
        f"""UPDATE participants SET user_id = :new, crossed = :crossed,
        is_due = EXISTS (SELECT 1 FROM users WHERE id = :new) WHERE {theirs}""",
        crossed=crossed,
        **names,
    )
    if len(seats) > 1:
        latest = "SELECT hour, moments FROM looks WHERE experiment = :experiment ORDER BY hour DESC LIMIT 1"
        [(hour, stored)] = sql.run(latest, **names)
        sums = json.loads(stored)
        for seat, is_crossed, sign in [*((seat, seat.crossed, -1) for seat in seats), (first, crossed, 1)]:
            change = moments_of({(is_crossed, Outcome(*json.loads(seat.outcome))): sign})
            sums[str(seat.variant)] = (change + np.array(sums[str(seat.variant)], object)).tolist()
        save = "UPDATE looks SET moments = :sums WHERE experiment = :experiment AND hour = :hour"
        sql.run(save, sums=json.dumps(sums), hour=hour, **names)


def _pin(sql: _Sql, user_id: str, experiment: int, variant: int) -> None:
    if not (found := sql.run("SELECT variants FROM users WHERE id = :id", id=user_id)):
        sql.run("INSERT INTO users (key, id) SELECT user_keys, :id FROM head", id=user_id)
        sql.run("UPDATE head SET user_keys = user_keys + 1")
    variants = json.loads((found and found[0].variants) or "{}") | {str(experiment): variant}
    sql.run("UPDATE users SET variants = :variants WHERE id = :id", variants=json.dumps(variants), id=user_id)


def _compose_item(sql: _Sql, old: str, new: str) -> None:
    """Of two, the one in the catalogue stays. The other is retired under the id that no request can name."""
    rename = "UPDATE items SET id = :id WHERE key = :key"
    found = sql.run("SELECT key FROM items WHERE id IN (:old, :new) ORDER BY catalogued, position", old=old, new=new)
    *others, kept = [row.key for row in found]
    for other in others:
        sql.run("UPDATE events SET item_key = :kept WHERE item_key = :other", kept=kept, other=other)
        sql.run("UPDATE items SET id = '', available = false, family = NULL WHERE key = :other", other=other)
        sql.run("UPDATE head SET event_changes = event_changes + 1")
    sql.run(rename, id=new, key=kept)
    for other in others:
        sql.run(rename, id=old, key=other)
