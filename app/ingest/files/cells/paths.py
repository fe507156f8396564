"""Paths into nested cells, such as `properties.products.sku`. A list on a path gives a row for each member."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from app.errors import InvalidError
from app.ingest.files.readers.columns import MAX_COLUMNS, Column, Shape, limit_width
from app.ingest.files.readers.scratch import Scratch, json_pointer, literal


class Paths:
    def __init__(self, scratch: Scratch, shape: Shape) -> None:
        self._scratch = scratch
        self.columns = list(shape.columns)
        """The file's columns. One that holds lists is replaced by their members once a path has led through it."""
        self.rows = "cells"
        """SQL for the rows, with a column for the members of each list."""
        self.lists: list[str] = []
        """SQL for each list that was passed, the outermost first."""
        self._members: dict[str, str] = {}
        self._roots = [_parsed(column) for column in shape.columns]

    def follow(self, n: int, steps: Sequence[str]) -> Column:
        """The value at these steps within column `n`."""
        name, cell = self.columns[n].name, self._roots[n]
        for depth, step in enumerate(steps):
            member = self._spread(cell, name)
            if not depth and member != cell:
                self.columns[n] = replace(self.columns[n], cell=member, typed=True)
            name, cell = f"{name}.{step}", _within(member, step)
        return Column(name, cell, True, repr(name[:80]))

    def each(self, column: Column) -> Column:
        """A column that may hold lists itself, as their members."""
        return replace(column, cell=self._spread(column.cell, column.name)) if column.typed else column

    def gather(self, n: int, steps: Sequence[str]) -> Column:
        """Like `follow`, but all that a row's lists hold stays together, as one list."""
        found = f"members({self._roots[n]})"
        for step in steps:
            found = f"flatten(list_transform({found}, lambda outer_: members({_within('outer_', step)})))"
        found = f"list_filter({found}, lambda member: member != 'null')"
        name = ".".join([self.columns[n].name, *steps])
        cell = f"CASE len({found}) WHEN 0 THEN NULL WHEN 1 THEN {found}[1] ELSE to_json({found}) END"
        return Column(name, cell, True, repr(name[:80]))

    def peek(self, n: int, steps: Sequence[str]) -> Column:
        """Like `follow`, but only through the lists that give the rows already."""
        cell = self._roots[n]
        for step in steps:
            cell = _within(self._members.get(cell, cell), step)
        return Column(".".join([self.columns[n].name, *steps]), cell, True)

    def is_in_member(self, column: Column) -> bool:
        """Whether it is a member of the innermost list, or lies within one."""
        return self._members[self.lists[-1]] in column.cell

    def add_members_fields(self, taken: Collection[int]) -> None:
        """Make a column of each field of the innermost members. It wins over a namesake that is not `taken`."""
        member = self._members[self.lists[-1]]
        keys = f"SELECT DISTINCT unnest(json_keys({member})) FROM {self.rows} ORDER BY 1 LIMIT {MAX_COLUMNS + 1}"
        places = {column.name: n for n, column in enumerate(self.columns) if n not in taken}
        for (key,) in self._scratch.run(keys):
            cell = _within(member, key)
            if key in places:
                outer = self.columns[places[key]]
                fallback = outer.cell if outer.typed else f"to_json({outer.cell})"
                self.columns[places[key]] = replace(outer, cell=f"coalesce({cell}, {fallback})", typed=True)
            else:
                self.columns.append(Column(key, cell, True))
                self._roots.append(cell)
        limit_width([column.name for column in self.columns])

    def has_values(self, column: Column, rows: str | None = None) -> bool:
        return bool(self._scratch.run(f"SELECT 1 FROM {rows or self.rows} WHERE {column.text} NOT NULL LIMIT 1"))

    def _spread(self, cell: str, name: str) -> str:
        if cell not in self._members:
            self._members[cell] = cell
            if self._scratch.run(f"SELECT 1 FROM {self.rows} WHERE starts_with({cell}, '[') LIMIT 1"):
                if self.lists and f"({self._members[self.lists[-1]]}," not in cell:
                    raise InvalidError(f"{name!r} is a second list, and only one can give the rows. Choose another.")
                self._members[cell] = member = f"member{len(self.lists)}"
                self.rows = f"(SELECT *, unnest(members({cell})) AS {member} FROM {self.rows})"
                self.lists.append(cell)
        return self._members[cell]


def _parsed(column: Column) -> str:
    """Warehouses write nested values as JSON within text."""
    from_text = f"json(try_cast({column.text} AS JSON))"
    if column.typed:
        return f"CASE WHEN starts_with({column.cell}, '\"') THEN {from_text} ELSE {column.cell} END"
    return from_text


def _within(cell: str, step: str) -> str:
    return f"json_extract({cell}, {literal(json_pointer(step))})"
