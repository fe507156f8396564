"""From variants to products: a product is eligible if one variant is, and competes with its best."""

from typing import NamedTuple, Self

import numpy as np

from app.ranking.data.events import Floats, Mask
from app.ranking.data.products import Products
from app.ranking.kernels.rows import mask_of


class Offer(NamedTuple):
    """The eligible items with their own parts of the score, and what those come to for each product."""

    products: Products
    eligible: Mask
    own: Floats | None
    allowed: Mask
    """The products with an eligible variant."""
    added: Floats | None
    """The highest of `own` among those."""

    @classmethod
    def of(cls, products: Products, eligible: Mask | None, own: Floats | None, item_count: int) -> Self:
        eligible = np.ones(item_count, np.bool_) if eligible is None else eligible
        owners = products.members(item_count).products[eligible]
        allowed, added = mask_of(owners, item_count), None
        if own is not None:
            added = np.where(allowed, np.float32(-np.inf), np.float32(0))
            np.maximum.at(added, owners, own[eligible])
        return cls(products, eligible, own, allowed, added)
