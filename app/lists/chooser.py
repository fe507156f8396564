"""Choosing the variants of ranked products, for one user."""

import numpy as np

from app.lists.offer import Offer
from app.lists.user_context import UserContext
from app.ranking.data.events import NO_ROWS, Rows
from app.ranking.reranking.variant_choice import Variants, liked_sizes, variants_of
from app.replica.catalogue import Catalogue

_NO_SCORES = np.empty(0, np.float32)


class Chooser:
    """Making one reads no live state."""

    def __init__(self, user: UserContext, catalogue: Catalogue) -> None:
        self._catalogue, self._popularity = catalogue, user.loaded_model.scorer.state.popularity
        self._liked = liked_sizes(user.latest_events(), catalogue.sizes) if catalogue.has_sizes else NO_ROWS

    def variants(self, offer: Offer, products: Rows, best_only: bool = True) -> Variants:
        """The eligible variants of these products, or the best of each."""
        _, starts, members = offer.products.members(len(offer.eligible))
        own = _NO_SCORES if offer.own is None else offer.own
        items = offer.eligible, own, self._popularity.choices, self._catalogue.sizes
        return Variants(*variants_of(products, starts, members, *items, self._liked, best_only))
