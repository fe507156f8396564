"""Rewrites the times in a file into the forms that the HTTP API accepts."""

from contextlib import suppress
from datetime import datetime, tzinfo
from zoneinfo import ZoneInfo

import duckdb

from app.domain.values import parse_number
from app.errors import InvalidError
from app.ingest.files.readers.scratch import Scratch, first_line, literal

_CLOCKS = (" %H:%M", " %H:%M:%S", "", " %I:%M %p", " %I:%M:%S %p", " %H:%M:%S.%f")
_PLAIN = ("%Y/%m/%d", "%Y-%m-%d", "%Y.%m.%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d %Y", "%B %d %Y")
_DAY_FIRST = ("%d/%m/%Y", "%d-%m-%Y", "%d.%m.%Y")
_MONTH_FIRST = ("%m/%d/%Y", "%m-%d-%Y", "%m.%d.%Y")
_STANDARD = r"[-+]?[\d.]*\d([eE][-+]?\d+)?|\d{4}-\d\d-\d\d([T ]\d\d:[\d:.]+(Z|[-+][\d:]+)?)?"
_DOTTED = r"\d+\.\d+\.\d+"
_SERIAL = r"[34]\d{4}([.,]\d+)?"
# A Unix time that a spreadsheet cut to six digits or fewer, which is no more exact than a quarter of an hour.
_ROUNDED = r"\d(\.\d{1,5})?E\+(09|1\d)"
_COMPACT = r"(19|20)\d{6}(\d{4}|\d{6})?"
# As milliseconds, numbers of these lengths would lie past the year 9999.
_MICRO_OR_NANOSECONDS = r"[1-9]\d{15}(\d{3})?"
# Shopify writes a space before the offset, and Go also the zone's name after it.
_SPACED_OFFSET = r"(\d{4}-\d\d-\d\d[T ][\d:.]+) ([-+]\d\d:?\d\d)( \S+){0,2}"


def standardise(scratch: Scratch, cell: str, time_format: str | None, unit: str) -> tuple[str, str]:
    """SQL that rewrites a column of `kept` in RFC 3339 where it can, and a description of how it reads them."""
    if time_format:
        parsed = f"try_strptime({cell}, {literal(time_format)})"
        try:
            scratch.run(f"SELECT {parsed} FROM kept LIMIT 0")
        except duckdb.Error as error:
            raise InvalidError(f"--time-format: {first_line(error)}") from None
        # %Y would read the year 24 as the first century. Count it as a mismatch with the format instead.
        rewritten = f"CASE WHEN year({parsed}) >= 1000 THEN {parsed}::VARCHAR END"
        return f"coalesce({rewritten}, '?' || {cell})", f"as {time_format}"

    # Numbers such as 20240313 are dates. Read as Unix times they would fall in the 1970s, or centuries ahead.
    compact = f"try_strptime(rpad({cell}, 14, '0'), '%Y%m%d%H%M%S')"
    is_compact = f"CASE WHEN regexp_full_match({cell}, '{_COMPACT}') THEN {compact} NOT NULL ELSE false END"
    other = f"(NOT regexp_full_match({cell}, '{_STANDARD}') OR regexp_full_match({cell}, '{_DOTTED}'))"
    is_serial = f"regexp_full_match({cell}, '{_SERIAL}')"
    [(all_compact, any_compact, all_serial, serial, rounded, any_date, any_other, any_near)] = scratch.run(
        f"""SELECT bool_and({is_compact}), bool_or({is_compact}), bool_and({is_serial}), min(line) FILTER ({is_serial}),
            min(line) FILTER (regexp_full_match({cell}, '{_ROUNDED}')),
            bool_or(try_cast({cell} AS DOUBLE) IS NULL), bool_or({other}),
            bool_or(regexp_full_match({cell}, '{_MICRO_OR_NANOSECONDS}|{_SPACED_OFFSET}'))
        FROM kept WHERE {cell} NOT NULL"""
    )
    if any_near:
        return standardise(scratch, _nearly_standard(cell), None, unit)
    if all_serial or (serial and any_date):
        raise InvalidError(
            f"{unit} {serial} has a spreadsheet's day number for a time. Format them as dates, and save it again."
        )
    if rounded:
        raise InvalidError(
            f"{unit} {rounded}: the time has been rounded by a spreadsheet. Export it again with that column as text."
        )
    if all_compact:
        return f"{compact}::VARCHAR", "as year, month and day"
    if not (any_other or (any_compact and any_date)):
        return cell, "as RFC 3339 or Unix time"
    order, words = _order_of_day_and_month(scratch, cell, unit)
    in_utc = rf"regexp_replace({cell}, ' (UTC|GMT)$', 'Z')"
    parsed = _parse(cell, order + _PLAIN)
    rewritten = f"WHEN {is_compact} THEN {compact}::VARCHAR WHEN {other} THEN coalesce({parsed}::VARCHAR, {in_utc})"
    return f"CASE {rewritten} ELSE {cell} END", words


def find_zone(name: str) -> tzinfo | None:
    """None for UTC, since a time with no offset is read as UTC anyway."""
    try:
        return None if name == "UTC" else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise InvalidError(f"--timezone: {name!r} is not a name such as Europe/Berlin.") from None


def localise(text: str, zone: tzinfo) -> str:
    """Give an offset to a date that has none."""
    if parse_number(text) is None:
        with suppress(ValueError):
            moment = datetime.fromisoformat(text.upper())
            return moment.replace(tzinfo=moment.tzinfo or zone).isoformat()
    return text


def _nearly_standard(cell: str) -> str:
    return rf"""CASE WHEN regexp_full_match({cell}, '{_MICRO_OR_NANOSECONDS}')
        THEN make_timestamp({cell}[:16]::BIGINT)::VARCHAR || 'Z'
        ELSE regexp_replace({cell}, '^{_SPACED_OFFSET}$', '\1\2') END"""


def _order_of_day_and_month(scratch: Scratch, cell: str, unit: str) -> tuple[tuple[str, ...], str]:
    """Whether the day or the month comes first, as shown by a date that is valid in only one order."""
    [(day_first, month_first, doubtful, example)] = scratch.run(
        f"""SELECT min(line) FILTER (by_day NOT NULL AND by_month IS NULL),
            min(line) FILTER (by_day IS NULL AND by_month NOT NULL),
            min(line) FILTER (by_day != by_month), arg_min(text, line) FILTER (by_day != by_month)
        FROM (SELECT line, {cell} AS text, {_parse(cell, _DAY_FIRST)} AS by_day,
            {_parse(cell, _MONTH_FIRST)} AS by_month FROM kept)"""
    )
    if day_first and month_first:
        raise InvalidError(
            f"{unit} {day_first} has the day first, but {unit} {month_first} the month."
            " Correct one, or say which is right with --time-format."
        )
    if day_first:
        return _DAY_FIRST, f"day first, as {unit} {day_first} shows"
    if month_first:
        return _MONTH_FIRST, f"month first, as {unit} {month_first} shows"
    if doubtful:
        raise InvalidError(
            f"{unit} {doubtful}: {example!r} is ambiguous, and no other date shows whether the day or the"
            f" month comes first. Pass --time-format {_fitting(scratch, example, _DAY_FIRST)!r} for the day,"
            f" or {_fitting(scratch, example, _MONTH_FIRST)!r} for the month."
        )
    return _DAY_FIRST, "as dates"


def _formats(dates: tuple[str, ...]) -> list[str]:
    return [date + clock for date in dates for clock in _CLOCKS]


def _parse(cell: str, dates: tuple[str, ...]) -> str:
    parsed = f"try_strptime(replace({cell}, ',', ''), {_formats(dates)})"
    return rf"CASE WHEN regexp_matches({cell}, '^[^:]*\b\d{{4}}\b') THEN {parsed} END"


def _fitting(scratch: Scratch, example: str, dates: tuple[str, ...]) -> str:
    fits = "SELECT try_strptime(replace(?, ',', ''), ?) NOT NULL"
    return next(form for form in _formats(dates) if scratch.run(fits, example, form)[0][0])
