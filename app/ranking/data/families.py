"""Which items are in which family, kept current edit by edit."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Protocol, Self

import numpy as np

from app.ranking.data.events import NO_ROWS, Floats, Rows
from app.ranking.data.products import NO_FAMILIES, NO_PARENT, Products
from app.ranking.kernels.rows import resized

_NO_EVIDENCE = np.empty(0, np.float32)


class Member(Protocol):
    @property
    def key(self) -> int: ...
    @property
    def id(self) -> str: ...
    @property
    def family(self) -> str | None: ...


class Families:
    """A product takes the row of the item with most evidence, or else its first.

    So in training it is the first, and in serving it is the one that the model knows, though families have changed.
    """

    def __init__(self) -> None:
        self.products = NO_FAMILIES
        self.names: dict[int, str] = {}
        """For each item that has a family."""
        self._rows: dict[str, list[int]] = {}  # Of each family's variants and parent.

    @classmethod
    def of(cls, members: Iterable[Member], evidence: Floats = _NO_EVIDENCE) -> Self:
        """From every item that has a family or is named like one."""
        families, members = cls(), list(members)
        families.follow(members, {one.id: one.key for one in members if one.family in (None, one.id)}, evidence)
        return families

    def __contains__(self, name: str | None) -> bool:
        return name in self._rows

    def mention(self, name: str) -> int | None:
        """Of the whole family, if there is one of this name."""
        return ~rows[0] if (rows := self._rows.get(name)) else None

    def row(self, name: str) -> int:
        return self.products.of_row(self._rows[name][0])

    def names_and_rows(self) -> tuple[list[str], Rows]:
        return list(self._rows), self.products.of(np.array([rows[0] for rows in self._rows.values()], np.int32))

    def touched_by(self, items: Sequence[Member]) -> set[str]:
        """The families that these edited items are in, have left, or are the parents of."""
        names = {name for item in items for name in (item.family, self.names.get(item.key)) if name is not None}
        return names | {item.id for item in items if item.id in self._rows}

    def follow(self, items: Sequence[Member], rows_by_id: Mapping[str, int], evidence: Floats) -> Rows:
        """Take edited items. Returns the rows that have changed their product."""
        joining = defaultdict[str, list[int]](list)
        for item in items:
            if (old := self.names.get(item.key)) != item.family:
                joining.update({name: [] for name in (old, item.id) if name in self._rows and name not in joining})
                if item.family is None:
                    del self.names[item.key]
                else:
                    self.names[item.key] = item.family
                    joining[item.family].append(item.key)
            elif old in (None, item.id) and item.id in self._rows and not self._is_parent(item.key):
                joining.setdefault(item.id, [])
        if not joining:
            return NO_ROWS
        released = [row for name in joining for row in self._rows.get(name, ())]
        parents = {name: self._regroup(name, rows, rows_by_id.get(name)) for name, rows in joining.items()}
        old_products = self.products
        self.products = self._products(released, {name: parents[name] for name in parents if name in self}, evidence)
        rows = np.arange(max(len(old_products.rows), len(self.products.rows)), dtype=np.int32)
        return rows.compress(old_products.of(rows) != self.products.of(rows))

    def _is_parent(self, row: int) -> bool:
        return row < len(parents := self.products.parents) and parents[row] == row

    def _regroup(self, name: str, joining: Collection[int], namesake: int | None) -> int:
        """Returns the family's parent. An item with the family's name as its id is none if it has another family."""
        rows = {row for row in (*self._rows.get(name, ()), *joining) if self.names.get(row) == name} - {namesake}
        parent = namesake if namesake is not None and self.names.get(namesake, name) == name else NO_PARENT
        if rows:
            self._rows[name] = sorted(rows if parent == NO_PARENT else rows | {parent})
        else:
            self._rows.pop(name, None)
        return parent

    def _products(self, released: list[int], parents: Mapping[str, int], evidence: Floats) -> Products:
        """The present ones, with these rows taken out of their families, and then these families put in."""
        if not self._rows:
            return NO_FAMILIES
        rows = np.array([row for name in parents for row in self._rows[name]], np.int32)
        sizes = np.array([len(self._rows[name]) for name in parents], np.intp)
        old = self.products
        count = max(len(old.rows), int(rows.max(initial=0)) + 1)
        table = old.of(np.arange(count, dtype=np.int32))
        all_parents = np.pad(old.parents, (0, count - len(old.parents)), constant_values=NO_PARENT)
        table[released], all_parents[released] = released, NO_PARENT
        best_first = np.lexsort((-resized(evidence, count)[rows], np.arange(len(sizes)).repeat(sizes)))
        table[rows] = rows[best_first[sizes.cumsum() - sizes]].repeat(sizes)
        all_parents[rows] = np.array(list(parents.values()), np.int32).repeat(sizes)
        return Products(table, all_parents)
