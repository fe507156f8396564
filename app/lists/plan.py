"""The merchandiser's rules: what a list's options say about each item, whichever strategy ranks them."""

from numpy.typing import NDArray

from app.domain import times
from app.lists.options import PlacementOptions
from app.lists.selection import Criteria, Match, Selection
from app.ranking.data.events import Mask, Rows
from app.ranking.kernels.rows import Value, mask_of, resized
from app.replica.catalogue import Catalogue


def criteria_of(options: PlacementOptions) -> Criteria:
    now, distinct_by = times.now(), [options.distinct_by] if options.distinct_by else []
    groupings = ("same", options.same), ("different", options.different), ("distinct_by", distinct_by)
    return Criteria(
        Match(tuple(options.filter), tuple(options.category)),
        tuple(options.exclude_category),
        tuple(
            (Match(tuple(one.filter), tuple(one.category)), one.factor if one.is_on(now) else None)
            for one in options.boost
        ),
        tuple((option, name) for option, names in groupings for name in names),
    )


class Rules:
    """As they stand now. `allowed` is None if every item is, and `boost` if none is in force."""

    def __init__(
        self,
        options: PlacementOptions,
        selection: Selection,
        catalogue: Catalogue,
        about: Rows,
        candidates: Rows | None,
    ) -> None:
        self._options, self._catalogue, self._now, count = options, catalogue, times.now(), len(catalogue)
        self.allowed, self.groups = catalogue.allowed(options.max_age, options.catalogued, self._now), selection.groups
        if selection.passing is not None:
            self.allowed = both(self.allowed, _for_all(selection.passing, count))
        if candidates is not None:
            self.allowed = both(self.allowed, mask_of(candidates, count))
        if len(about):
            for name in options.same:
                self.allowed = both(self.allowed, self.groups[name].sharing(about, count))
            for name in options.different:
                self.allowed = both(self.allowed, ~self.groups[name].sharing(about, count))
        self.boost = None if selection.boost is None else _for_all(selection.boost, count)

    def pins(self, barred: Rows) -> dict[int, int]:
        """The position of each pinned row, in rising order. Of two pins on one item or position, the first has it."""
        wanted: dict[int, int] = {}
        for pin in self._options.pin:
            for row in self._catalogue.rows([pin.item_id]).tolist():
                if pin.is_on(self._now) and row not in barred and (self.allowed is None or self.allowed[row]):
                    wanted.setdefault(row, pin.position)
        positions, last = {}, 0
        for row in sorted(wanted, key=wanted.__getitem__):
            positions[row] = last = max(wanted[row], last + 1)
        return positions


def both(mask: Mask | None, other: Mask) -> Mask:
    return other if mask is None else mask & other


def _for_all(values: NDArray[Value], item_count: int) -> NDArray[Value]:
    """Items that have come since the selection was made neither pass nor are boosted."""
    return values if len(values) == item_count else resized(values, item_count)
