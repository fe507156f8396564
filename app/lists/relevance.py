"""A search engine's scores for the candidates that it found, as one more part of their scores."""

from typing import NamedTuple, Self

import numpy as np

from app.lists.options import Candidates
from app.ranking.data.events import Floats, Rows
from app.ranking.data.products import Products
from app.replica.catalogue import Catalogue


class Relevance(NamedTuple):
    variants: Rows
    products: Rows
    logs: Floats

    @classmethod
    def of(cls, candidates: Candidates, catalogue: Catalogue, products: Products) -> Self | None:
        if not candidates.relevance:
            return None
        known = [n for n, item_id in enumerate(candidates.ids) if item_id in catalogue]
        variants, owners = products.spread(catalogue.mentions(candidates.ids[n] for n in known))
        return cls(variants, products.of(variants), np.log(candidates.relevance)[known][owners].astype(np.float32))

    def part(self, item_count: int, is_by_variant: bool) -> Floats:
        """What is named several times, as a product is by its variants, has the highest of its scores."""
        part = np.full(item_count, self.logs.min(initial=0), np.float32)
        np.maximum.at(part, self.variants if is_by_variant else self.products, self.logs)
        return part
