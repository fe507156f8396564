"""One process's copy of what the database holds, and how a page of the log changes it."""

from collections.abc import Sequence

import numpy as np

from app.ranking.data.event_types import EventTypes
from app.replica.attribute_index import AttributeIndex
from app.replica.catalogue import Catalogue
from app.replica.coverage import Coverage
from app.replica.described import Described
from app.replica.histories import Histories
from app.replica.ledgers import Ledgers
from app.replica.loaded_model import LoadedModel
from app.settings import Settings
from app.store import feed
from app.store.events import log
from app.store.items.catalogue import StoredItem
from app.store.shelves.experiments import StoredExperiment


class Memory:
    """Its parts agree on what each row means. After a restore they do not, so it is replaced as a whole.

    It changes only on the event loop, so a request sees one moment between two `await`s.
    """

    def __init__(self, settings: Settings, loaded_model: LoadedModel | None = None) -> None:
        self.loaded_model = loaded_model or LoadedModel.blank()
        self.catalogue = Catalogue()
        self.catalogue.use(self.loaded_model.families)
        self.coverage = Coverage(settings.catalogued_only)
        self.is_regrouped = False
        """Whether an item has changed its product since the scorer counted its events."""
        self.ledgers = Ledgers()
        self.placements: dict[str, str] = {}
        self.public_placements: frozenset[str] = frozenset()
        self.experiments: dict[str, StoredExperiment] = {}
        """Those that are running, by placement."""
        self.signing_key = 0
        self.currency: str | None = None
        """The first that the log has met."""
        self.histories = Histories(settings.history_cache_mb * 2**20)
        self.types = EventTypes([], settings.vocabulary)
        self.cursor = feed.Cursor()
        self._vocabulary, self._described = settings.vocabulary, Described()

    def edited(self, page: feed.Page) -> list[StoredItem]:
        """Those of its items whose description the loaded model has yet to hear of."""
        known = self.loaded_model.position
        return [item for item in page.items if item.position > known and not self._described.holds(item)]

    def apply(self, page: feed.Page, index: AttributeIndex, described: Sequence[StoredItem]) -> None:
        """`index` already holds the page's items, and `described` has the families that they touch."""
        scorer, known = self.loaded_model.scorer, self.loaded_model.position
        if page.items:
            items_before = len(self.catalogue)
            self.catalogue.follow(page.items, index)
            scorer.grow(len(self.catalogue))
            if edited := self.edited(page):
                if self.loaded_model.regroup(edited, self.catalogue.rows_by_id, items_before):
                    self.histories.forget_profiles()
                    self.is_regrouped = True
                self.loaded_model.place(edited, described, page.head.vector_length)
            self._described.note(page.items, known if page.head.vector_length else 0)
        if page.type_names:
            self.types = EventTypes(page.type_names, self._vocabulary, page.cursor.idle_types, page.daily_counts)
        if page.placements is not None:
            self.placements, self.experiments = page.placements, page.experiments
            self.public_placements = page.public_placements
        if len(page.rewritten):
            self.histories.forget(page.rewritten["user"].tolist())
            scorer.forget(feed.erased_among(page.rewritten))
        if len(page.records):
            unseen = page.records[page.records["position"].searchsorted(known, "right") :]
            scorer.observe(self.types.events(log.shared(unseen)), self.catalogue.products)
            self.histories.follow(page.records)
        self.histories.set_attributes(page.attributes)
        self.cursor, self.signing_key, self.currency = page.cursor, page.head.signing_key, page.head.currency
        if page.is_last:
            self.coverage.update(self.catalogue, scorer.state.popularity, page.cursor.events)

    def install(self, loaded_model: LoadedModel) -> None:
        """Moves the cursor back to what the new scorer has yet to see, or forward past a long stretch that it has."""
        old = self.loaded_model
        is_regrouped = not np.array_equal(old.families.products.rows, loaded_model.families.products.rows)
        if (
            is_regrouped
            or old.is_standin
            or (old.asked_for, old.stored) != (loaded_model.asked_for, loaded_model.stored)
        ):
            self.histories.forget_profiles()
        self.loaded_model, position = loaded_model, loaded_model.position
        loaded_model.scorer.grow(len(self.catalogue))
        self.catalogue.grow(loaded_model.scorer.item_count)
        self.catalogue.use(loaded_model.families)
        self.is_regrouped = False
        # The new scorer lacks later edits. If it has some that memory has yet to read, they may be of any item.
        self._described.forget_after(position if loaded_model.items_position <= self.cursor.items else 0)
        events = min(self.cursor.events, position)
        if not self.cursor.events or position > self.cursor.events + log.PAGE:
            self.histories.forget_all()  # The events in between are never read, so cached histories would lack them.
            events = position
        self.cursor = self.cursor._replace(events=events, items=min(self.cursor.items, position), types=0)
