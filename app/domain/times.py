"""Times are whole microseconds since 1970, UTC, everywhere between parsing and printing."""

import time
from datetime import UTC, date, datetime, timedelta

SECOND = 1_000_000
HOUR = 3600 * SECOND
DAY = 24 * HOUR
# Older than any real time, with room left to subtract it from one without overflow.
UNTIMED = -(2**61)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def now() -> int:
    return time.time_ns() // 1000


def latest_moment(stamp: int) -> int:
    """Shop platforms round times down, so a whole second stands for any moment within it."""
    return stamp if stamp % SECOND else stamp + SECOND - 1


def from_datetime(moment: datetime) -> int:
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // _MICROSECOND


def to_datetime(microseconds: int) -> datetime:
    return _EPOCH + microseconds * _MICROSECOND


def in_words(microseconds: int) -> str:
    moment = to_datetime(microseconds)
    return f"{moment.day} {moment:%B %Y, %H:%M} UTC"


def to_date(day: int) -> date | None:
    """Takes whole days since 1970. The day of untimed events is None."""
    return None if day == UNTIMED // DAY else to_datetime(day * DAY).date()


def to_optional_datetime(microseconds: int | None) -> datetime | None:
    return None if microseconds is None or microseconds == UNTIMED else to_datetime(microseconds)
