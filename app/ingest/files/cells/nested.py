"""Lists and objects, written in a cell of text."""

from typing import Any

from pydantic_core import from_json


def json_or_text(cell: str) -> Any:
    """Text that is not JSON is returned as it is, so that the field's own validation reports it."""
    try:
        return from_json(cell)
    except ValueError:
        return cell


def split(cell: str, separator: str = "|") -> list[Any]:
    """A JSON array, or values with the separator between them."""
    if cell.startswith("[") and isinstance(values := json_or_text(cell), list):
        return values
    return list(filter(None, map(str.strip, cell.split(separator))))
