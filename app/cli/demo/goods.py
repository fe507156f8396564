"""A synthetic shop: invented shoppers, each fond of a department or two, with orders, a sale and placements."""

import json
from itertools import product

import numpy as np

from app.domain import times
from app.domain.events import Event
from app.domain.items import ItemPatch
from app.ingest.apply import apply_now
from app.ingest.changes import Change
from app.store.shelves import placements
from app.store.shelves.placements import StoredPlacement
from app.store.sql.database import Database

SHOPPERS = 400
DAYS = 60
COLOURS = ["red", "blue", "green", "black"]
# Each department's kits: the products that tend to go into one order, in one colour.
DEPARTMENTS = {
    "kitchen": ["kettle teapot mug", "saucepan whisk apron", "bowl plate napkin", "grater peeler colander"],
    "camping": ["tent lantern hammock", "rucksack flask compass", "stove skillet spork", "tarp rope mallet"],
    "office": ["notebook pen folder", "keyboard lamp stapler", "diary pencil ruler", "chair cushion footrest"],
    "garden": ["planter trowel hose", "rake wheelbarrow birdhouse", "shears gloves twine", "bench parasol brazier"],
    "cycling": ["helmet bell jersey", "saddle pump pannier", "lock basket mudguard", "tyre tube lever"],
}
KIT_SHARE, SALE_SHARE = 0.6, 0.15
BROWSING_SHARES = {"view": 0.85, "add_to_cart": 0.15}
PLACEMENTS = {
    "home": ("Home, first row", {"k": 8, "boost": [{"filter": ["sale=true"], "factor": 3}]}),
    "bestsellers": ("Home, second row", {"k": 4, "strategy": "bestsellers"}),
    "buy-again": ("Home, for customers", {"k": 4, "strategy": "again"}),
    "goes-with": ("Product page", {"k": 3, "strategy": "together", "same": ["colour"]}),
    "alternatives": ("Product page", {"k": 4, "strategy": "similar", "same": ["category"]}),
    "cart": ("Cart", {"k": 4, "strategy": "together", "fallback": "personalized"}),
}


def stock(database: Database) -> None:
    random = np.random.default_rng(0)
    goods = [
        (department, colour, thing)
        for department, kits in DEPARTMENTS.items()
        for thing, colour in product(" ".join(kits).split(), COLOURS)
    ]
    departments, colours, _ = np.array(goods).T
    appeal = random.lognormal(0, 0.6, len(goods))
    entries = []
    for shopper in range(1, SHOPPERS + 1):
        first, second = random.choice(list(DEPARTMENTS), 2, replace=False)
        taste = appeal * (1 + 40 * (departments == first) + 6 * (departments == second))
        taste *= 1 + 3 * (colours == random.choice(COLOURS))
        chosen = random.choice(len(goods), random.integers(6, 18), p=taste / taste.sum())
        for n, (_, colour, thing) in enumerate(goods[row] for row in chosen):
            is_order, moment = n % 4 == 0, times.now() - int(random.integers(DAYS * times.DAY))
            kind = "purchase" if is_order else random.choice(list(BROWSING_SHARES), p=list(BROWSING_SHARES.values()))
            for line in _order(thing, random) if is_order else [thing]:
                event = Event(user_id=f"shopper-{shopper}", item_id=f"{colour}-{line}", type=str(kind))
                entries.append(event.entry(moment))
    apply_now(database, Change(events=sorted(entries, key=lambda entry: entry.time)))
    apply_now(database, Change(items=[_item(*good, random) for good in goods]))
    for name, (description, options) in PLACEMENTS.items():
        database.write(placements.save, StoredPlacement(name, description, json.dumps(options)))


def _order(thing: str, random: np.random.Generator) -> list[str]:
    [kit] = (kit.split() for kits in DEPARTMENTS.values() for kit in kits if thing in kit.split())
    return [other for other in kit if other == thing or random.random() < KIT_SHARE]


def _item(department: str, colour: str, thing: str, random: np.random.Generator) -> ItemPatch:
    price, sale = int(random.integers(5, 60)) - 0.5, bool(random.random() < SALE_SHARE)
    attributes = {"price": price, "colour": colour, "family": thing, "sale": sale, "synthetic": True}
    return ItemPatch(
        item_id=f"{colour}-{thing}", title=f"{colour.title()} {thing}", categories=[department], attributes=attributes
    )
