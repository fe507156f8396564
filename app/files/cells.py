"""Lists and objects, written in a cell of text."""

from typing import Any

from pydantic_core import from_json


def json_or_text(cell: str) -> Any:
    """What is not JSON stays text, for its field to refuse in the usual words."""
    try:
        return from_json(cell)
    except ValueError:
        return cell


def split(cell: str) -> list[Any]:
    """A JSON array, or values with | between them."""
    if cell.startswith("[") and isinstance(values := json_or_text(cell), list):
        return values
    return [value.strip() for value in cell.split("|") if value.strip()]
