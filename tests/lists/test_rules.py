"""Random rules on every strategy, against a slow reading of the docs."""

import math
import random
import time
from collections import Counter

import pytest

from tests.harness import Deployment, ids, two_clusters

STRATEGIES = ["personalized", "popular", "bestsellers", "newest", "again", "recent", "similar", "together"]
CONDITIONS = {
    "price<=40": lambda item: item["attributes"]["price"] <= 40,
    "sale=true": lambda item: item["attributes"]["sale"],
    "colour in red|green": lambda item: bool(values(item, "colour") & {"red", "green"}),
    "brand!=3": lambda item: 3 not in values(item, "brand"),
}
GROUPINGS = ["brand", "colour", "category"]
CHOICES = Counter(event["item_id"] for event in two_clusters())
LONG_AGO, FAR_AHEAD = 1_000_000_000, 4_000_000_000


def values(item, name):
    value = item["categories"] if name == "category" else item["attributes"].get(name, [])
    return set(value) if isinstance(value, list) else {value}


def random_item(item_id, draw):
    attributes = {
        "price": draw.randrange(60),
        "sale": draw.random() < 0.3,
        "colour": draw.sample(["red", "green", 7], 2),
    }
    return {
        "item_id": item_id,
        "categories": draw.sample("wxyz", draw.randrange(3)),
        "available": draw.random() < 0.9,
        "published_at": LONG_AGO + draw.randrange(10**8),
        "attributes": attributes | ({"brand": draw.randrange(8)} if draw.random() < 0.8 else {}),
    }


def product_of(item):
    return item["attributes"].get("family", item["item_id"])


@pytest.fixture(scope="module", params=["lone items", "families"])
def shop(request, tmp_path_factory):
    draw, folder = random.Random(0), tmp_path_factory.mktemp("rules")
    items = {f"{letter}-{n}": random_item(f"{letter}-{n}", draw) for letter in "ab" for n in range(30)}
    for item_id in draw.sample(list(items), 45 if request.param == "families" else 0):
        items[item_id]["attributes"]["family"] = f"{item_id[0]}{draw.randrange(6)}"
    with Deployment(f"sqlite:///{folder}/rather.db", folder) as deployment:
        api = deployment.open()
        api.call("POST", "/items", list(items.values()))
        api.send(two_clusters())
        api.like("a0", "a-5", "b-5", type="dislike")
        assert deployment.train().state == "published"
        yield api, items


def random_options(draw, items):
    def some(population, most):
        return draw.sample(list(population), draw.randint(0, most))

    def period():
        return draw.choice([{}, {}, {"starts_at": LONG_AGO}, {"starts_at": FAR_AHEAD}, {"ends_at": LONG_AGO}])

    options = {
        "filter": some(CONDITIONS, 2),
        "exclude_category": some("wx", 1),
        "exclude": some(items, 6),
        "same": some(GROUPINGS, 1),
        "different": some(["brand", "category"], 1),
        "distinct_by": draw.choice(GROUPINGS),
        "distinct_max": draw.randint(1, 4),
        "fallback": draw.choice(["newest", "bestsellers", "personalized"]),
        "offset": draw.randrange(8),
        "boost": [
            {"filter": some(CONDITIONS, 2), "category": some("wxyz", 2), "factor": 100 ** draw.uniform(-1, 1)}
            | period()
            for _ in range(draw.randint(1, 3))
        ],
        "pin": [{"item_id": item_id, "position": draw.randint(1, 12)} | period() for item_id in some(items, 5)],
    }
    chosen = {name: value for name, value in options.items() if draw.random() < 0.5}
    return chosen | {"k": draw.randint(1, 20), "strategy": draw.choice(STRATEGIES), "variants": draw.random() < 0.25}


def in_force(rules):
    return [rule for rule in rules if rule.get("starts_at", 0) <= time.time() < rule.get("ends_at", math.inf)]


def matches(item, rule):
    in_category = not rule.get("category") or set(rule["category"]) & set(item["categories"])
    return in_category and all(CONDITIONS[text](item) for text in rule.get("filter", []))


def passes(item, options, about):
    return (
        item["available"]
        and matches(item, options)
        and not set(options.get("exclude_category", [])) & set(item["categories"])
        and all(values(item, name) & values(about, name) for name in options.get("same", []))
        and not any(values(item, name) & values(about, name) for name in options.get("different", []))
    )


def reference(unruled, options, items, about):
    """`unruled(strategy, variants)` is that strategy's whole list."""

    def entry_of(item_id):
        return item_id if options["variants"] else product_of(items[item_id])

    def boost_of(item_id):
        boosts = [boost for boost in in_force(options.get("boost", [])) if matches(items[item_id], boost)]
        return sum(math.log(boost["factor"]) for boost in boosts)

    def eligible_siblings(item_id):
        siblings = [one for one in items if entry_of(one) == entry_of(item_id) and passes(items[one], options, about)]
        return sorted(siblings, key=lambda one: (-boost_of(one), -CHOICES[one]))

    def ranked(strategy):
        if options["variants"] or strategy == "recent":
            scores = {one["item_id"]: one["score"] for one in unruled(strategy, True)}
        else:
            scores = {
                sibling: one["score"]
                for one in unruled(strategy, False)
                for sibling in eligible_siblings(one["item_id"])
            }
        return sorted(scores, key=lambda item_id: -scores[item_id] - boost_of(item_id))

    pins, taken = {}, set(map(entry_of, [about["item_id"], *options.get("exclude", [])]))
    disliked = set(map(entry_of, ["a-5", "b-5"]))
    for pin in in_force(options.get("pin", [])):
        siblings = eligible_siblings(pin["item_id"])
        if siblings and entry_of(pin["item_id"]) not in taken | disliked:
            pins[pin["item_id"] if pin["item_id"] in siblings else siblings[0]] = pin["position"]
            taken.add(entry_of(pin["item_id"]))
    taken |= disliked

    def groups(item_id):
        return values(items[item_id], options["distinct_by"]) if "distinct_by" in options else set()

    listed, used = [], Counter(group for item_id in pins for group in groups(item_id))
    for strategy in filter(None, [options["strategy"], options.get("fallback")]):
        for item_id in ranked(strategy):
            has_room = all(used[group] < options.get("distinct_max", 1) for group in groups(item_id))
            if has_room and passes(items[item_id], options, about) and entry_of(item_id) not in taken:
                taken.add(entry_of(item_id))
                listed.append(item_id)
                used.update(groups(item_id))
    place = 0
    for item_id in sorted(pins, key=pins.get):
        place = max(pins[item_id], place + 1)
        listed.insert(place - 1, item_id)
    return listed[options.get("offset", 0) :][: options["k"]]


@pytest.mark.parametrize("seed", range(4))
def test_lists_are_those_of_the_reference_and_their_parts_sum_to_the_score(shop, seed):
    (api, items), draw = shop, random.Random(seed)
    for _ in range(50):
        options, about = random_options(draw, items), items[f"a-{draw.randrange(30)}"]
        if options["strategy"] == "again":  # By product it pools the variants' habits, which `unruled` cannot show.
            options["variants"] |= any("family" in item["attributes"] for item in items.values())
        subject = {"user_id": "a0", "item_id": about["item_id"]}
        # A boost that does nothing, since `similar` rescales its scores beside any.
        idle = {"boost": [{"factor": 1}]} if in_force(options.get("boost", [])) else {}

        def unruled(strategy, variants, asked=subject | idle | {"k": 1000}):
            return api.call("POST", "/recommendations", asked | {"strategy": strategy, "variants": variants})["items"]

        reply = api.call("POST", "/recommendations", subject | options | {"explain": True})
        assert ids(reply) == reference(unruled, options, items, about), options
        for item in reply["items"]:
            assert sum(item["parts"].values()) == pytest.approx(item["score"], abs=1e-4)
            assert (item["source"] == "pinned") == (item["reason"]["kind"] == "pinned")


@pytest.mark.parametrize("control", [{}, {"diversity": 0.5}, {"explore": 0.5}], ids=str)
def test_a_list_keeps_its_length_quota_and_pins_under_every_control(shop, control):
    api, items = shop
    pinned = next(item_id for item_id in items if item_id[0] == "b" and items[item_id]["available"])
    k = 8 if any("family" in item["attributes"] for item in items.values()) else 12  # All that the quota can fill.
    asked = {"user_id": "a1", "k": k, "distinct_by": "brand", "pin": [{"item_id": pinned, "position": 3}]} | control
    for _ in range(20):
        listed = ids(api.call("POST", "/recommendations", asked))
        brands = [brand for item_id in listed for brand in values(items[item_id], "brand")]
        products = {product_of(items[item_id]) for item_id in listed}
        assert (len(products), listed[2], len(set(brands))) == (k, pinned, len(brands))


def test_pages_do_not_repeat(shop):
    api, _ = shop
    asked = {"user_id": "a1", "distinct_by": "brand", "distinct_max": 3, "pin": [{"item_id": "b-1", "position": 7}]}
    pages = [ids(api.call("POST", "/recommendations", asked | {"k": 5, "offset": 5 * n})) for n in range(4)]

    assert [item_id for page in pages for item_id in page] == ids(
        api.call("POST", "/recommendations", asked | {"k": 20})
    )


def test_a_boost_lifts_an_item_from_rank_5000_and_is_named_as_the_reason(api):
    api.call("POST", "/items", [{"item_id": n, "attributes": {"sale": n == 0}} for n in range(5000)])
    asked = {"strategy": "newest", "k": 60, "explain": True}

    reply = api.call("POST", "/recommendations", asked | {"boost": [{"filter": ["sale=true"], "factor": 100}]})

    boosted = [item for item in reply["items"] if item["reason"]["kind"] == "boosted"]
    assert [(item["item_id"], item["parts"]["boost"]) for item in boosted] == [("0", pytest.approx(math.log(100)))]
    assert api.ids_for("ana", strategy="newest", offset=4999) == ["0"]


def test_a_condition_with_a_sign_is_never_read_as_in(api):
    items = {"sign": {"made in uk": "a|b"}, "any": {"made": "uk"}, "twice": {"made in": "uk"}}
    api.call("POST", "/items", [{"item_id": name, "attributes": attributes} for name, attributes in items.items()])

    assert api.ids_for("ana", filter="made in uk=a|b") == ["sign"]
    assert api.ids_for("ana", filter="made IN fr | uk") == ["any"]
    assert api.ids_for("ana", filter="made in in fr|uk") == ["twice"]
