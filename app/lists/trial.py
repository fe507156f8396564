"""The trial that a model must pass before it serves: one list by every strategy, for a made-up user."""

import math

import numpy as np

from app.domain.events import IMPRESSION
from app.domain.strategies import Strategy
from app.domain.vocabulary import PURCHASE, Vocabulary
from app.errors import UnfitError
from app.lists.draft import Draft
from app.lists.options import ListOptions
from app.lists.plan import Plans
from app.lists.rank import rank_lists
from app.lists.reply import items_of
from app.lists.strategies import STRATEGIES
from app.lists.user_context import UserContext
from app.ranking.data.baskets import Baskets, Lines
from app.ranking.data.event_types import EventTypes
from app.replica.catalogue import Catalogue
from app.replica.histories import History
from app.replica.loaded_model import LoadedModel
from app.replica.memory import Memory
from app.settings import Settings
from app.store.events.log import RECORD

_TYPES = EventTypes([PURCHASE, IMPRESSION], Vocabulary())
_NEVER_EMPTY: set[Strategy] = {"personalized", "popular", "bestsellers", "newest"}


def try_every_strategy(loaded_model: LoadedModel) -> None:
    """Raises `UnfitError`. The user has bought the most popular item and the newest, and was shown the first."""
    scorer = loaded_model.scorer
    if not (count := scorer.item_count):
        return
    records = np.zeros(3, RECORD)
    records["item"], records["type"] = [scorer.popularity().argmax(), count - 1, 0], [0, 0, 1]
    records["time"], records["weight"] = scorer.state.popularity.latest, 1
    events = loaded_model.families.products.events(_TYPES.events(records))
    memory, baskets = Memory(Settings.model_construct(threads=1), loaded_model), Baskets(Lines.of(events))
    memory.catalogue = catalogue = Catalogue.of_size(count)
    catalogue.use(loaded_model.families)
    user = UserContext.of(History(key=0, records=records), loaded_model, _TYPES)
    for strategy in STRATEGIES:
        options = ListOptions(strategy=strategy, k=3, include_seen=True, explain=True)
        try:
            draft = Draft(user, Plans(memory).compile(options), options, catalogue, {strategy: baskets})
            [arranged] = rank_lists([draft])
            items = items_of(arranged, draft)
        except MemoryError:
            raise
        except Exception as error:
            raise UnfitError(f"`{strategy}` fails with {type(error).__name__}: {error}") from error
        scores = [score for item in items for score in (item["score"], *item["parts"].values())]
        if not all(map(math.isfinite, scores)) or (not items and strategy in _NEVER_EMPTY):
            raise UnfitError(f"`{strategy}` gives scores that are not finite")
