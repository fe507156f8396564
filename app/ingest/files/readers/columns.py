"""A file that is loaded into the table `cells`, and the SQL for each of its columns."""

from dataclasses import dataclass
from functools import cached_property

from app.errors import InvalidError

MAX_COLUMNS = 500


@dataclass(frozen=True)
class Column:
    name: str
    cell: str
    """SQL for the cell."""
    typed: bool = False
    """The cell holds JSON, not bare text."""
    origin: str = ""
    """Where it comes from, in words."""

    @property
    def text(self) -> str:
        """SQL for the cell as text, null where it is blank."""
        return f"nullif({self.cell} ->> '$', '')" if self.typed else self.cell

    @property
    def value(self) -> str:
        """Like `text`, but a typed cell stays JSON, so that the number 1.0 differs from the text "1.0"."""
        return f"CASE WHEN {self.text} NOT NULL THEN {self.cell} END" if self.typed else self.cell


@dataclass(frozen=True)
class Shape:
    description: str
    names: list[str]
    unit: str
    """What messages call the place of a row, such as "line"."""
    typed: bool = False
    delimiter: str = ","
    may_be_cut: bool = False
    """Nothing shows that the last cell is whole."""

    @cached_property
    def columns(self) -> list[Column]:
        return [
            Column(name, f"c{n}", self.typed, f"column {n + 1}" + (f" ({name[:80]!r})" if name else ""))
            for n, name in enumerate(self.names)
        ]


def limit_width(names: list[str]) -> None:
    if len(names) > MAX_COLUMNS:
        raise InvalidError(f"has over {MAX_COLUMNS} columns. Leave out those that are not needed.")
