"""Some weeks of synthetic visitors to the demo shop, who see its lists, click and buy, during an experiment."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from random import Random

from app.cli.demo.goods import PLACEMENTS
from app.domain import recommendation_ids, times
from app.domain.events import Entry, Event
from app.domain.recommendation_ids import NO_EXPERIMENT, Origin, ServedList
from app.ingest.apply import apply_now
from app.ingest.changes import Change
from app.lists import experiments
from app.lists.experiments import Variant
from app.lists.options import PlacementOptions
from app.results.bookkeeping import catch_up_now
from app.settings import Settings
from app.store.books import flushes
from app.store.books.flushes import Flush
from app.store.books.participants import Exposure
from app.store.items import catalogue
from app.store.shelves import experiments as stored_experiments
from app.store.sql.database import Database
from app.store.sql.head import read_head

DAYS, VISITORS_A_DAY = 21, 180
EXPERIMENT, TESTED = "synthetic-home-test", "home"
VARIANTS = [
    Variant(name="best-sellers", share=0.5, options=PlacementOptions(strategy="bestsellers")),
    Variant(name="personal", share=0.5),
]
CLICK_RATES = 0.12, 0.2
# For each of the other placements: the share of visitors who see it, and of those who click.
OTHER_SHELVES = {"bestsellers": (1, 0.04), "goes-with": (0.5, 0.12), "alternatives": (0.5, 0.08), "cart": (0.15, 0.2)}
BUYING_AFTER_A_CLICK, BUYING_UNPROMPTED = 0.35, 0.04


def simulate(database: Database, settings: Settings) -> None:
    """A day at a time, through the same bookkeeping as real traffic, so that the experiment has a history."""
    start = times.now() - DAYS * times.DAY
    database.write(experiments.start, EXPERIMENT, TESTED, VARIANTS, start)
    shop = _Shop(database)
    for day in range(1, DAYS + 1):
        end = start + day * times.DAY
        moments = sorted(shop.random.randrange(end - times.DAY, end - times.HOUR) for _ in range(VISITORS_A_DAY))
        entries = [entry for n, moment in enumerate(moments) for entry in shop.visit(f"synthetic-{day}-{n}", moment)]
        apply_now(database, Change(events=entries))
        database.write(flushes.record, Flush("demo", day, shop.lists, shop.exposures), end)
        shop.lists, shop.exposures = Counter(), []
        catch_up_now(database, settings, partial(int, end))


class _Shop:
    def __init__(self, database: Database) -> None:
        self.random, self.lists, self.exposures = Random(0), Counter[Origin](), list[Exposure]()
        self._signing_key = database.read(read_head).signing_key
        self._experiment = database.read(stored_experiments.read, EXPERIMENT).key
        self._departments: dict[str, list[tuple[str, float]]] = {}
        for item in database.read(catalogue.sample):
            goods = self._departments.setdefault(item.listing.categories[0], [])
            goods.append((item.id, item.listing.attributes["price"]))

    def visit(self, user_id: str, moment: int) -> Iterator[Entry]:
        random, variant = self.random, experiments.draw(EXPERIMENT, user_id, [one.share for one in VARIANTS])
        goods = self._departments[random.choice(sorted(self._departments))]
        self.exposures.append(Exposure(user_id, self._experiment, variant, 0, moment))
        event = partial(Event, user_id=user_id, attributes={"synthetic": True})
        for placement, (reach, click_rate) in {TESTED: (1, CLICK_RATES[variant]), **OTHER_SHELVES}.items():
            list_id = self._serve(placement, variant, moment) if random.random() < reach else None
            if list_id and random.random() < click_rate:
                (item_id, price), moment = random.choice(goods), moment + 60 * times.SECOND
                yield event(item_id=item_id, type="view", recommendation_id=list_id).entry(moment)
                if random.random() < BUYING_AFTER_A_CLICK:
                    yield event(item_id=item_id, type="purchase", value=price).entry(moment + 1)
        if random.random() < BUYING_UNPROMPTED:
            item_id, price = random.choice(goods)
            yield event(item_id=item_id, type="purchase", value=price).entry(moment + 1)

    def _serve(self, placement: str, variant: int, moment: int) -> str:
        own, is_tested = PlacementOptions.model_validate(PLACEMENTS[placement][1]), placement == TESTED
        origin = Origin(1, moment // times.DAY, placement, (VARIANTS[variant].over(own) if is_tested else own).strategy)
        self.lists[origin] += 1
        served = ServedList(origin, self.random.getrandbits(63), self._experiment if is_tested else NO_EXPERIMENT)
        return recommendation_ids.issue(served, self._signing_key)
