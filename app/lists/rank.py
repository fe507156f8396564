"""From drafts to arranged lists. Requests, pages, previews, batch output and a model's trial all come through here."""

from collections.abc import Sequence
from concurrent.futures import Executor

import numpy as np

from app.lists.arrange import Arranged, arrange
from app.lists.draft import Draft
from app.ranking.data.events import NO_ROWS


def rank_lists(drafts: Sequence[Draft], helper: Executor | None = None) -> list[Arranged]:
    """Unrelated lists under one model, from one pass over the items."""
    for draft in drafts:
        draft.begin()
    tops = drafts[0].scorer.rank_all([draft.query() for draft in drafts], helper) if drafts else []
    return list(map(arrange, drafts, tops))


def rank_page(drafts: Sequence[Draft]) -> list[Arranged]:
    """Lists with no item in common. Pins choose first, and then each list in its turn."""
    lists, taken = [], NO_ROWS
    for draft in drafts:
        draft.begin(taken)
        taken = np.concatenate([taken, draft.pinned])
    for draft in drafts:
        draft.exclude(taken)
        lists.append(arrange(draft, draft.scorer.rank_all([draft.query()])[0]))
        taken = np.concatenate([taken, lists[-1].places.rows])
    return lists
