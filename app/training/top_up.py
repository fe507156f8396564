"""A routine run on a large log, which reads and refits only the users who have new events.

It carries on the last model and checkpoint. What only the whole log can give, such as each item's neighbours or the
effect of a removal, stays as it was until enough has changed for a run to read everything again.
"""

from contextlib import suppress

import numpy as np

from app.domain import times
from app.errors import DamagedError
from app.ranking.algorithms.options import Options, Progress
from app.ranking.formats.checkpoints import read_checkpoint
from app.ranking.model.model import Model
from app.ranking.signals.popularity import ALL_TIME, SHOWN
from app.ranking.signals.state import LiveState
from app.ranking.tuning.learning import learn_changes
from app.settings import Settings
from app.store import rewrites
from app.store.events import counts
from app.store.sql.database import Connection, Database
from app.store.sql.head import Head, read_head
from app.store.training import blobs
from app.store.training.models import StoredModel
from app.training.publication import Product, WholeRead
from app.training.snapshot import read_changes

# Below this, the users with new events hold much of the log, and reading it all takes seconds.
FEWEST_EVENTS = 500_000
# Since the log was last read whole, as shares of its size: all changes, and events removed or moved to another user.
_MOST_CHANGE, _MOST_REWRITTEN = 1 / 8, 1 / 1000
_LONGEST_RUN_OF_TOP_UPS = times.DAY


def top_up(
    database: Database, settings: Settings, options: Options, previous: Model, stored: StoredModel, progress: Progress
) -> Product | None:
    """None if this run must read the whole log."""
    with database.snapshot() as connection:
        head, size = read_head(connection), sum(counts.by_type(connection).values())
        if size < FEWEST_EVENTS or len(previous.factors.users) or not (state := _checkpoint(connection, head, stored)):
            return None
        whole_read = WholeRead(**stored.report["whole_read"])
        if head.data_changes == stored.report["data_changes"] or _is_outdated(whole_read, head, size):
            return None
        if not (part := read_changes(connection, head, settings.vocabulary, stored.position)):
            return None
    rewritten = head.event_changes - stored.event_changes - part.fresh
    whole_read = whole_read._replace(rewritten_since=whole_read.rewritten_since + rewritten)
    # A quiet log may never bring the run that would make up for a removal.
    if whole_read.rewritten_since > (_MOST_REWRITTEN * size if part.fresh else 0):
        return None

    items_before = _items_met(state)
    if not (outcome := learn_changes(part, state, options, previous, progress)):
        return None
    earlier, later = np.split(part.events.users, [len(part.events) - part.fresh])
    data = {
        "interactions": size,
        "users": stored.report["data"]["users"] + len(np.setdiff1d(later, earlier)),
        "items": stored.report["data"]["items"] + _items_met(state) - items_before,
    }
    return Product(outcome, state, data, head, whole_read)


def _checkpoint(connection: Connection, head: Head, stored: StoredModel) -> LiveState | None:
    """Only the one that was stored with this model will do, and not if it still counts a user who has been erased.

    A restore, which may have hidden an erasure, gives the checkpoint another name.
    """
    name = head.trend_blob
    if name and name == stored.report.get("checkpoint") and not rewrites.erased_since(connection, stored.position):
        with suppress(DamagedError):
            return read_checkpoint(blobs.load(connection, name))
    return None


def _is_outdated(whole_read: WholeRead, head: Head, size: int) -> bool:
    has_changed = head.data_changes - whole_read.data_changes > _MOST_CHANGE * size
    return has_changed or times.now() - whole_read.time > _LONGEST_RUN_OF_TOP_UPS


def _items_met(state: LiveState) -> int:
    return int(np.count_nonzero(state.popularity.counts[:, [ALL_TIME, SHOWN]].any(axis=1)))
