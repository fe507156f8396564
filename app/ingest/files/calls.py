"""The logins and traits in a tracker's file. They become Segment's messages, and follow the same rules."""

from collections.abc import Callable, Iterator
from itertools import islice

from pydantic_core import from_json, to_json

from app.domain.values import parse_time
from app.ingest.files.readers.scratch import Scratch
from app.ingest.files.table import Table
from app.ingest.segment.fields import Message

_AT_ONCE = 2000


class Calls:
    def __init__(self, scratch: Scratch) -> None:
        self._scratch, self._path = scratch, scratch.folder / "calls.jsonl"
        self._path.touch()

    def stage(self, table: Table, time: str, read_time: Callable[[str], object] | None, only_kept: bool) -> None:
        """Rows with no item count too. Of a run of equal calls from one device, the first says it all."""
        call = table.columns["tracker_call"].text
        device = "coalesce(call ->> 'anonymousId', call ->> 'userId')"
        query = f"""SELECT call, time FROM (SELECT {call} AS call, {time} AS time, line
            FROM {"kept" if only_kept else "cells"} WHERE fault IS NULL AND {call} NOT NULL)
            QUALIFY call IS DISTINCT FROM lag(call) OVER (PARTITION BY {device} ORDER BY time, line)
            ORDER BY time, line"""
        with self._path.open("ab") as out:
            for page in self._scratch.pages(query, _AT_ONCE):
                out.writelines(
                    to_json(from_json(call) | {"timestamp": _dated(time, read_time)}) + b"\n" for call, time in page
                )

    def batches(self) -> Iterator[list[Message]]:
        with self._path.open("rb") as file:
            while lines := list(islice(file, _AT_ONCE)):
                yield list(map(from_json, lines))


def _dated(time: str | None, read_time: Callable[[str], object] | None) -> object:
    """A call with no time that can be read is older than all others."""
    try:
        moment = read_time(time) if time and read_time else time
        parse_time(moment)
    except ValueError:
        return "1970-01-01"
    return moment
