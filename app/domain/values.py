"""Ids, times and attributes: the rules for each, shared by HTTP and by files."""

import math
import re
import unicodedata
from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, PlainValidator, ValidationError, WithJsonSchema
from pydantic_core import ErrorDetails, to_json

from app.domain import times
from app.errors import InvalidError

MAX_ENTRIES = 10_000
MAX_DEPTH = 16
MAX_ATTRIBUTE_BYTES = 64 * 1024
MILLISECONDS_FROM = 1e11

ADDRESS = re.compile(r"[^@ ]+@[^@ .]+\.[^@ ]+")
"""An e-mail address. Other ids with an @, such as `aB3@clients`, may differ by their case alone."""

_ID = re.compile(r"(?!\.\.?\Z)[^\x00-\x1f\x7f-\x9f\ud800-\udfff]{1,256}")
# No character comes apart into more than four.
_LONGEST_DECOMPOSED_ID = 4 * 256
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_EARLIEST, _LATEST = times.from_datetime(datetime.min), times.from_datetime(datetime.max)
_PROBLEMS_SHOWN = 3
_PROBLEMS_WORTH_LISTING = 1000


class Strict(BaseModel):
    """Input in which a misspelt name is an error, never ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


def normal(text: str) -> str:
    """Unicode writes "é" as one character or as two, and macOS favours two. Ids take the composed form, NFC."""
    return unicodedata.normalize("NFC", text)


def folded(user_id: str) -> str:
    """People type their e-mail address in any case. As a user's id, it takes lower case."""
    return normal(user_id.lower()) if "@" in user_id and ADDRESS.fullmatch(user_id) else user_id


def parse_id(value: object) -> str:
    if type(value) is int:
        value = str(value)
    if not isinstance(value, str):
        raise ValueError("must be text or a whole number")
    if value.isascii() and value.isprintable() and 2 < len(value) <= 256:  # Most are, and this is quicker.
        return value
    value = value if len(value) > _LONGEST_DECOMPOSED_ID else normal(value)
    if not _ID.fullmatch(value):
        raise ValueError("must be 1 to 256 characters, with no control characters, and not '.' or '..'")
    return value


def parse_user_id(value: object) -> str:
    id_ = parse_id(value)
    return parse_id(folded(id_)) if "@" in id_ else id_


def parse_number(text: str) -> float | None:
    return float(text) if _NUMBER.fullmatch(text) else None


def parse_time(value: object) -> int:
    try:
        if isinstance(value, str):
            number = parse_number(value)
            value = datetime.fromisoformat(value.upper()) if number is None else number
        if isinstance(value, datetime):
            time = times.from_datetime(value)
        elif isinstance(value, (int, float)) and not isinstance(value, bool):
            time = round(value * (1000 if value > MILLISECONDS_FROM else times.SECOND))
        else:
            raise ValueError
    except (ValueError, OverflowError):
        raise ValueError("must be RFC 3339 (2026-03-01T10:00:00Z), or Unix seconds or milliseconds") from None
    if not _EARLIEST <= time <= _LATEST:
        raise ValueError("is outside the years 1 to 9999; send Unix times in seconds or milliseconds")
    return time


def parse_attributes(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError("must be a JSON object")
    if len(to_json(value)) > MAX_ATTRIBUTE_BYTES:
        raise ValueError(f"must be at most {MAX_ATTRIBUTE_BYTES // 1024} KiB as JSON")
    _check_nested(value, depth=2)
    return value


def merge_attributes(attributes: dict[str, Any], patch: dict[str, Any], owner_id: str | None) -> dict[str, Any]:
    """Apply a JSON Merge Patch (RFC 7396). The result has the same limits as the patch."""
    try:
        return parse_attributes(_merge(attributes, patch))
    except ValueError as error:
        raise InvalidError(f"attributes: once merged into {owner_id!r}, {error}.") from None


def _merge(target: object, patch: object) -> object:
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for name, value in patch.items():
        if value is None:
            merged.pop(name, None)
        else:
            merged[name] = _merge(merged.get(name), value)
    return merged


def _check_nested(value: object, depth: int) -> None:
    if isinstance(value, (dict, list)):
        if depth > MAX_DEPTH:
            raise ValueError(f"is nested more than {MAX_DEPTH} deep; flatten it")
        for child in value.values() if isinstance(value, dict) else value:
            if type(child) is not str:  # Most are, and the call costs more than the check.
                _check_nested(child, depth + 1)
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError("must hold only finite numbers")


_ID_SCHEMA = WithJsonSchema({"type": ["string", "integer"], "minLength": 1, "maxLength": 256})
Id = Annotated[str, PlainValidator(parse_id), _ID_SCHEMA]
UserId = Annotated[str, PlainValidator(parse_user_id), _ID_SCHEMA]
Time = Annotated[
    int,
    PlainValidator(parse_time),
    WithJsonSchema({"anyOf": [{"type": "string", "format": "date-time"}, {"type": "number"}]}),
]
Attributes = Annotated[
    dict[str, Any], PlainValidator(parse_attributes), WithJsonSchema({"type": "object", "additionalProperties": True})
]


def describe(error: ValidationError, whole: str) -> str:
    """The first problems in words, each with its place, and without echoing any value."""
    count = error.error_count()
    if count > _PROBLEMS_WORTH_LISTING:
        return f"{whole}: has {count} problems; check its names against the documentation."
    problems = error.errors(include_url=False, include_input=False, include_context=False)
    shown = [f"{_place(problem) or whole}: {_complaint(problem)}" for problem in problems[:_PROBLEMS_SHOWN]]
    return "; ".join(shown) + (f"; and {count - len(shown)} more." if count > len(shown) else ".")


def _place(problem: ErrorDetails) -> str:
    steps = [step for step in problem["loc"] if step not in ("<one>", "<many>")]
    return "".join(f"[{n}]" if isinstance(n, int) else f".{n[:100]}" for n in steps).removeprefix(".")


def _complaint(problem: ErrorDetails) -> str:
    match problem["type"]:
        case "extra_forbidden":
            return "is not a known name; correct its spelling or remove it"
        case "missing":
            return "is required"
        case "model_type":
            return "must be a JSON object"
        case "too_long":
            return re.sub(r"^\w+ (should have at most \d+).*", r"\1 entries; send fewer at once", problem["msg"])
        case _:
            return problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
