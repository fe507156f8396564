"""Which cells of text are numbers, also when they are written as `$9.50`, `1,234.25` or `1.234,25`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from app.ingest.files.readers.columns import Column, Shape
from app.ingest.files.readers.scratch import Scratch, literal

# Digits with leading zeros, or more than a float holds, are a code: reading them as a number would change them.
_CODE = r"[-+]?(0\d+|\d{16,})"
_JSON_NUMBER = r"-?(0|[1-9]\d{0,14})(\.\d+([eE][-+]\d\d?)?)?"
# Spelt out, because any three capitals would also take in `500 PCS` and `ABC 123`.
_CURRENCY_CODES = (
    "AED|ARS|AUD|BDT|BGN|BHD|BRL|BYN|CAD|CHF|CLP|CNY|COP|CRC|CZK|DKK|DOP|DZD|EGP|ETB|EUR|GBP|GEL|GHS|GTQ|HKD|HUF|IDR|ILS"
    "|INR|ISK|JOD|JPY|KES|KHR|KRW|KWD|KZT|LBP|LKR|MAD|MGA|MMK|MUR|MXN|MYR|MZN|NGN|NIO|NOK|NPR|NZD|OMR|PAB|PEN|PHP|PKR"
    "|PLN|PYG|QAR|RON|RSD|RUB|SAR|SEK|SGD|THB|TND|TRY|TWD|TZS|UAH|UGX|USD|UYU|UZS|VES|VND|XAF|XOF|ZAR|ZMW"
)
_CURRENCY_SIGNS = r"[A-Z]{0,2}\p{Sc}|kr\.?|zł|Kč|Ft|lei"
_CURRENCY = rf"\p{{Z}}?(?:{_CURRENCY_CODES}|{_CURRENCY_SIGNS})\p{{Z}}?"
_AMOUNT = rf"-?({_CURRENCY})?-?\d([\d.,'\x{{2019}}\p{{Z}}]*\d)?({_CURRENCY})?"
# By decimal mark. The last way to group digits with commas is India's.
_SPELLINGS = {
    ".": r"-?(\d+|[1-9]\d{0,2}([,'\x{2019}\p{Z}]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d+)?",
    ",": r"-?(\d+|[1-9]\d{0,2}([.'\x{2019}\p{Z}]\d{3})+)(,\d+)?",
}
_MONEY = "price|cost|amount|total|revenue|preis|prix|precio|prezzo"
_SOUNDS_LIKE_MONEY = re.compile(rf"(?i){_MONEY}")
# `sale_price` is money, but `price_valid_until` need not be.
_IS_MONEY = re.compile(rf"(?i)({_MONEY})$")
_THOUSANDS_OR_DECIMALS = r"-?[1-9]\d{0,2}\.\d{3}"
# Spreadsheets group thousands with these. People type a plain space, also in phone numbers.
_NO_BREAK_SPACE = r"[\x{A0}\x{202F}]"
_EITHER_WAY = rf"-?({_CURRENCY})?-?[1-9]\d{{0,2}}[.,]\d{{3}}({_CURRENCY})?"
_SHOWS_MARK = rf"^(?:{_CURRENCY})?-?\d+(?:[.,]\d{{3}})*([.,])\d\d?(?:{_CURRENCY})?$"


class Reading(NamedTuple):
    sql: str
    """The column as text, with plain numbers in place of those that leave no doubt."""
    doubt: str | None = None
    """Why they were left as they are, and the flag that settles it."""


@dataclass(frozen=True)
class Numbers:
    scratch: Scratch
    shape: Shape
    decimal: str | None
    """The decimal mark that the user named, for columns that do not show their own."""

    def read(self, column: Column, rows: str = "cells", expected: bool = False) -> Reading:
        """Unless numbers are `expected`, the column must show that `38,40` is no list and `555 123 456` no code."""
        # A JSON number means what it says, so only strings are looked at.
        text = f"CASE WHEN starts_with({column.cell}, '\"') THEN {column.text} END" if column.typed else column.text
        decimal = self.decimal or self._mark_from_other_columns(text, rows)
        plain = r"-?\d+" if decimal == "," else r"-?\d+(\.\d+)?"
        dressed = f"{_matches(text, _AMOUNT)} AND NOT {_matches(text, plain)}"
        if not self.scratch.run(f"SELECT 1 FROM {rows} WHERE {dressed} LIMIT 1"):
            return Reading(column.text)

        bare = f"regexp_replace({text}, {literal(_CURRENCY)}, '', 'g')"
        [
            (
                mostly,
                points,
                commas,
                has_currency,
                currencies,
                has_both,
                has_comma,
                has_point,
                is_grouped,
                line,
                example,
            )
        ] = self.scratch.run(
            f"""SELECT count_if(by_point OR by_comma OR text IS NULL) * 2 > count(*),
                    bool_or(by_point AND NOT by_comma), bool_or(by_comma AND NOT by_point), bool_or(bare != text),
                    greatest({_count_kinds(_CURRENCY_CODES)}, {_count_kinds(_CURRENCY_SIGNS)}),
                    bool_or(',' IN bare AND '.' IN bare), bool_or(',' IN bare), bool_or('.' IN bare),
                    bool_or(regexp_matches(bare, {literal(_NO_BREAK_SPACE)})),
                    min(line) FILTER (dressed), arg_min(text, line) FILTER (dressed)
                FROM (SELECT line, {text} AS text, {dressed} AS dressed,
                        CASE WHEN {_matches(text, _AMOUNT)} THEN {bare} END AS bare,
                        {_matches("bare", _SPELLINGS["."])} AS by_point, {_matches("bare", _SPELLINGS[","])} AS by_comma
                    FROM {rows} WHERE {column.text} NOT NULL)"""
        )
        is_money = expected or has_currency or _SOUNDS_LIKE_MONEY.search(column.name)
        seems_numeric = mostly and (is_money or is_grouped or has_comma or (has_point and decimal))
        if not (expected or seems_numeric or _IS_MONEY.search(column.name)):
            return Reading(column.text)
        mark = {(True, False): ".", (False, True): ","}.get((points, commas)) if has_comma or has_point else "."
        is_plainly_numbers = is_money or is_grouped or has_both or (commas and self.shape.delimiter != ",")
        place = f"{self.shape.unit} {line}: {column.name[:80]} {example[:80]!r}"
        if not decimal and not (mark and is_plainly_numbers):
            cure = "Pass --decimal . if a point marks decimals, or --decimal , if a comma does."
            return Reading(column.text, f"{place} is in a column that can be read in more than one way. {cure}")
        if not self.decimal and currencies > 1 and not expected:
            cure = f"Pass --decimal {mark} to read them as numbers all the same."
            return Reading(column.text, f"{place} is in a column with several currencies. {cure}")
        mark = mark or decimal or "."
        number = rf"replace(regexp_replace({bare}, '[^-\d{mark}]', '', 'g'), ',', '.')"
        is_number = f"{_matches(text, _AMOUNT)} AND {_matches(bare, _SPELLINGS[mark])}"
        return Reading(f"CASE WHEN {is_number} THEN {number} ELSE {column.text} END")

    def point_out_thousands(self, column: Column, warn: Callable[[str], object]) -> None:
        """Money seldom has three decimals, so in a column with no other points `1.200` may well be 1200."""
        if self.decimal or column.typed or self._mark_from_other_columns(column.text, "cells"):
            return
        text = column.text
        [(are_alike, line, example)] = self.scratch.run(
            f"""SELECT bool_and({_matches(text, _THOUSANDS_OR_DECIMALS)}), min(line), arg_min({text}, line)
            FROM kept WHERE regexp_matches({text}, '[.,]')"""
        )
        if are_alike:
            warn(
                f"{self.shape.unit} {line}: {column.name[:80]} {example!r} is read as {float(example):g}."
                " If the point marks thousands, pass --decimal ,"
            )

    def comparable(self, column: Column, cell: str) -> str:
        """`cell` as a number if the column holds nothing else, and otherwise the column's text."""
        is_text = f"try_cast({cell} AS DOUBLE) IS NULL OR {_matches(cell, _CODE)}"
        if self.scratch.run(f"SELECT 1 FROM cells WHERE fault IS NULL AND {cell} NOT NULL AND ({is_text}) LIMIT 1"):
            return column.text
        return f"try_cast({cell} AS DOUBLE)"

    def as_json(self, column: Column, warn: Callable[[str], object]) -> str:
        """Cells as JSON. Numbers stay text if some are codes such as 007. Warns of those that stay text otherwise."""
        text = column.text
        original = column.cell if column.typed else f"to_json({text})::VARCHAR"
        [(has_codes, is_boolean, plain, dressed, filled, has_digits, may_be_grouped)] = self.scratch.run(
            f"""SELECT bool_or({_matches(text, _CODE)}), bool_and(lower({text}) IN ('true', 'false')),
                count_if({_matches(text, _JSON_NUMBER)}), count_if({_matches(text, _AMOUNT + " ?%?")}), count({text}),
                bool_or(regexp_matches({text}, '[0-9]')), bool_or({_matches(text, _THOUSANDS_OR_DECIMALS)})
            FROM cells"""
        )
        is_money = has_digits and _IS_MONEY.search(column.name)
        if not filled or (has_codes and not is_money):
            return original
        if is_boolean:
            return original if column.typed else f"lower({text})"
        if is_money:
            self.point_out_thousands(column, warn)
        is_suspect = plain < filled and (is_money or dressed > filled / 2)
        cell, doubt = self.read(column) if is_suspect or may_be_grouped or self.decimal else Reading(text)
        if doubt:
            warn(f"{doubt} Until then, such cells are text, which a filter cannot compare.")
        if column.typed and cell == text:
            return original
        is_number = _matches(cell, _JSON_NUMBER)
        if is_suspect and not doubt:
            [(texts, line, example)] = self.scratch.run(
                f"SELECT count(*), min(line), arg_min({text}, line) FROM kept WHERE NOT {is_number}"
            )
            if texts:
                warn(
                    f"{column.name!r} is text, not a number, in {texts:,} of its cells, such as {example[:80]!r}"
                    f" ({self.shape.unit} {line}). A filter compares only plain numbers, such as 1234.5."
                )
        return f"CASE WHEN {is_number} THEN {cell} ELSE {original}::VARCHAR END"

    def _mark_from_other_columns(self, text: str, rows: str) -> str | None:
        """For a column that shows none: beside prices such as `19,90`, a stock of `1.500` is 1500."""
        if self.shape.typed:
            return None
        [(is_open,)] = self.scratch.run(
            f"SELECT bool_and({_matches(text, _EITHER_WAY)}) FROM {rows} WHERE regexp_matches({text}, '[.,]')"
        )
        return self._mark_of_the_file if is_open else None

    @cached_property
    def _mark_of_the_file(self) -> str | None:
        """The one decimal mark that cells show, if money shows it or it is a comma that cannot part a list."""
        columns = self.shape.columns
        shown = (f"list(DISTINCT regexp_extract({column.cell}, {literal(_SHOWS_MARK)}, 1))" for column in columns)
        [found] = self.scratch.run(f"SELECT {', '.join(shown)} FROM cells")
        marks = {mark for marks in found for mark in marks if mark}
        is_proof = marks == {","} and self.shape.delimiter != ","
        is_proof |= any(
            any(marks) and _SOUNDS_LIKE_MONEY.search(one.name) for one, marks in zip(columns, found, strict=True)
        )
        return marks.pop() if len(marks) == 1 and is_proof else None


def _matches(cell: str, pattern: str) -> str:
    return f"regexp_full_match({cell}, {literal(pattern)})"


def _count_kinds(pattern: str) -> str:
    return f"count(DISTINCT nullif(regexp_extract(text, {literal(pattern)}), '')) FILTER (bare NOT NULL)"
