"""Whether a run is a top-up or a whole run: one decision, with its reason.

A top-up reads and refits only the users who have new events, and carries on the last model and checkpoint. What only
the whole log can give, such as each item's neighbours or the effect of a removal, waits for the next whole run.
"""

from dataclasses import dataclass

import numpy as np

from app.domain import times
from app.domain.vocabulary import Vocabulary
from app.errors import DamagedError
from app.ranking.algorithms.options import Options, Progress
from app.ranking.data.events import Kind
from app.ranking.data.snapshot import Snapshot
from app.ranking.formats.checkpoints import read_checkpoint
from app.ranking.kernels.rows import resized
from app.ranking.model.model import Model, SearchResult
from app.ranking.signals.popularity import ALL_TIME, SHOWN
from app.ranking.signals.state import LiveState
from app.ranking.tuning.learning import has_fallen_behind, learn_changes, remeasured, why_search_again
from app.store import rewrites
from app.store.events import counts
from app.store.sql.database import Database
from app.store.sql.head import Head, read_head
from app.store.training import blobs
from app.store.training.models import StoredModel
from app.training.publication import Result, WholeRead
from app.training.snapshot import read_changes

# Below this, the users with new events hold much of the log, and reading it all takes seconds.
FEWEST_EVENTS = 500_000
# Since the log was last read whole, as shares of its size: all changes, and events removed or moved to another user.
_MOST_CHANGE, _MOST_REWRITTEN = 1 / 8, 1 / 1000
_MOST_ON_NEW_ITEMS = 1 / 4  # Of the choices that the model has learned from.
_LONGEST_RUN_OF_TOP_UPS = times.DAY


@dataclass(frozen=True)
class WholeRun:
    reason: str


@dataclass(frozen=True)
class TopUp:
    reason: str
    previous: Model
    stored: StoredModel
    search: SearchResult
    state: LiveState
    part: Snapshot
    head: Head
    whole_read: WholeRead

    def learn(self, options: Options, progress: Progress) -> Result:
        part, before, items_before = self.part, self.stored.report["data"], _items_met(self.state)
        outcome = learn_changes(part, self.state, options, self.previous, self.search, progress)
        earlier, later = np.split(part.events.users, [len(part.events) - part.fresh])
        data = {
            "interactions": part.size,
            "users": before["users"] + len(np.setdiff1d(later, earlier)),
            "items": before["items"] + _items_met(self.state) - items_before,
        }
        return Result(outcome, self.state, data, self.head, self.whole_read, part.products.digest(part.item_count))


def decide(
    database: Database, vocabulary: Vocabulary, options: Options, previous: Model | None, stored: StoredModel | None
) -> TopUp | WholeRun:
    """The cheapest questions come first."""
    if not (previous and previous.search and stored):
        return WholeRun("There is no model to carry on.")
    with database.snapshot() as connection:
        head, size = read_head(connection), sum(counts.by_type(connection).values())
        if size < FEWEST_EVENTS:
            return WholeRun(f"The log has under {FEWEST_EVENTS:,} events.")
        if previous.search.settings["recipe"] == "bpr":
            return WholeRun("The recipe `bpr` learns from the whole log.")
        # A restore, which may have hidden an erasure, gives the checkpoint another name.
        if not head.trend_blob or head.trend_blob != stored.report.get("checkpoint"):
            return WholeRun(
                "The last checkpoint is not this model's, as after a rollback, a restore or a rejected run."
            )
        if rewrites.erased_since(connection, stored.position):
            return WholeRun("A user has been erased.")
        if head.data_changes == stored.report["data_changes"]:
            return WholeRun("Nothing has changed since the last model, so it is fitted from scratch.")
        whole_read = WholeRead(**stored.report["whole_read"])
        if head.data_changes - whole_read.data_changes > _MOST_CHANGE * size:
            return WholeRun("An eighth of the log has changed since the last whole run.")
        if times.now() - whole_read.time > _LONGEST_RUN_OF_TOP_UPS:
            return WholeRun("The last whole run is a day old.")
        if not (part := read_changes(connection, head, vocabulary, stored.position)):
            return WholeRun("The users with new events have too many to hold.")
        if part.products.digest(len(previous.factors.items)) != stored.report.get("grouping", 0):
            return WholeRun("Items have changed their family since the last model.")
        try:
            state = read_checkpoint(blobs.load(connection, head.trend_blob))
        except DamagedError:
            return WholeRun("The last checkpoint is damaged.")
    rewritten = whole_read.rewritten_since + head.event_changes - stored.event_changes - part.fresh
    # A quiet log may never bring the run that would make up for a removal.
    if rewritten > (_MOST_REWRITTEN * size if part.fresh else 0):
        return WholeRun(f"Events have been removed or merged since the last whole run: {rewritten:,}.")
    if reason := why_search_again(part, options, previous.search):
        return WholeRun(reason)
    is_known, counted = (
        resized(previous.factors.known, part.item_count),
        resized(state.popularity.counts, part.item_count),
    )
    on_new_items = np.count_nonzero(~is_known[part.events.of_kind(Kind.POSITIVE).items])
    if on_new_items > _MOST_ON_NEW_ITEMS * counted[is_known, ALL_TIME].sum():
        return WholeRun("Many choices are of items that the model does not know.")
    if has_fallen_behind(
        search := remeasured(part, options, previous, previous.search, state), previous.search, options
    ):
        return WholeRun("The model has fallen behind a trending list.")
    reason = f"Little has changed since the last whole run, and {part.fresh:,} of {size:,} events are new."
    return TopUp(reason, previous, stored, search, state, part, head, whole_read._replace(rewritten_since=rewritten))


def _items_met(state: LiveState) -> int:
    return int(np.count_nonzero(state.popularity.counts[:, [ALL_TIME, SHOWN]].any(axis=1)))
