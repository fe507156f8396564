"""Whether the catalogue is the shop's whole range, so that an id known only from events is no good to list."""

import math

import numpy as np

from app.domain import times
from app.ranking.data.events import Floats, Mask
from app.ranking.kernels.rows import mask_of
from app.ranking.signals.popularity import ALL_TIME, MINUTES_A_DAY, Popularity
from app.replica.catalogue import Catalogue

# One saved item is no catalogue, even if it is chosen more than all the others together.
_FEWEST_PRODUCTS = 2
_MOST_NAMED = 10


class Coverage:
    def __init__(self, setting: bool | None) -> None:
        self.setting = setting
        self.catalogued_only = bool(setting)
        """The default for lists."""
        self._basis: object = None
        self._holds_until = 0.0

    def update(self, catalogue: Catalogue, popularity: Popularity, position: int) -> None:
        """The positives are weighed again only once enough events have come to tip the balance."""
        basis = catalogue.edition, popularity, popularity.minute // MINUTES_A_DAY
        if self.setting is not None or (basis == self._basis and position <= self._holds_until):
            return
        self._basis, self.catalogued_only, self._holds_until = basis, False, math.inf
        if np.count_nonzero(catalogue.is_catalogued) < _FEWEST_PRODUCTS:
            return
        listed = catalogue.listed(times.now())[0]
        goods = catalogue.products.of(np.flatnonzero(listed & catalogue.is_catalogued).astype(np.int32))
        if np.count_nonzero(mask_of(goods, len(catalogue))) >= _FEWEST_PRODUCTS:
            covered, others = _weigh(catalogue, popularity.recent_users(), listed)
            self.catalogued_only = covered > others or not others
            self._holds_until = position + abs(covered - others) / 2  # Within a day, a count fades by less than that.


def share_covered(catalogue: Catalogue, popularity: Popularity) -> float | None:
    covered, others = _weigh(catalogue, popularity.recent_users(), catalogue.listed(times.now())[0])
    return covered / (covered + others) if covered + others else None


def commonest_uncatalogued(catalogue: Catalogue, popularity: Popularity) -> list[str]:
    """Of those that nothing else keeps out of lists."""
    rows = np.flatnonzero(catalogue.listed(times.now())[0] & ~catalogue.is_catalogued)
    order = np.lexsort((-popularity.counts[rows, ALL_TIME], -popularity.recent_users()[rows]))
    return [catalogue.ids[row] for row in rows[order[:_MOST_NAMED]]]


def _weigh(catalogue: Catalogue, users: Floats, listed: Mask) -> tuple[float, float]:
    """The recent users of catalogued products, and of the other items that could be listed."""
    catalogued = catalogue.products.of(np.flatnonzero(catalogue.is_catalogued).astype(np.int32))
    covered, others = mask_of(catalogued, len(catalogue)), listed & ~catalogue.is_catalogued
    return float(users[covered].sum(dtype=np.float64)), float(users[others].sum(dtype=np.float64))
