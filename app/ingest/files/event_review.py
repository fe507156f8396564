"""What looks wrong in a file of events as a whole, though each row is valid."""

import re
from collections.abc import Sequence

from app.domain import times
from app.domain.vocabulary import PURCHASE
from app.errors import InvalidError
from app.ingest.files.conditions import is_mentioned
from app.ingest.files.names import listed
from app.ingest.files.options import Options
from app.ingest.files.readers.columns import Column
from app.ingest.files.readers.scratch import Scratch
from app.ingest.files.table import Table

_YEAR_1971 = 365 * times.DAY
_DATE, _CELLS_SAMPLED = r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})(\D|$)", 100
_SOUNDS_LIKE_TIME = re.compile(r"(?i)time|date|_at$")
_SOUNDS_LIKE_STATUS = re.compile(r"(?i)status|cancel|refund|returned")
# An order may pass from a guest to an account, but no further.
_MOST_BUYERS = 2


class Review:
    def __init__(self, scratch: Scratch, table: Table, options: Options) -> None:
        self._scratch, self._table, self._options = scratch, table, options

    def unused_columns(self, unused: Sequence[Column]) -> None:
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

    def staged_rows(self, file_number: int) -> None:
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
