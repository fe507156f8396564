"""What a merchandiser expects of substitutes, complements and reasons. No model is needed for most of it."""

import math
import random

import pytest

from tests.harness import ids, two_clusters

DAY, START = 86_400, 1_700_000_000


@pytest.fixture
def api(rather_on_sqlite):
    return rather_on_sqlite.open()


def stock(api, titles, **attributes):
    api.call("POST", "/items", [{"item_id": title, "title": title, "attributes": attributes} for title in titles])


def orders(baskets, type="purchase"):
    return [
        {"user_id": f"buyer{n}", "item_id": item_id, "type": type, "timestamp": START + n * 60}
        for n, basket in enumerate(baskets)
        for item_id in basket
    ]


@pytest.mark.parametrize(
    ("asked", "same_kind", "same_colour"),
    [("Grey mug", "Floral mugs", "Grey scarf"), ("Taza roja", "Taza floral", "Bufanda roja")],
)
def test_the_kind_of_thing_counts_for_more_than_a_colour(api, asked, same_kind, same_colour):
    stock(api, [asked, same_kind, same_colour, "Lamp", "Hose"])
    assert ids(api.read(f"/items/{asked}/similar", k=2)) == [same_kind, same_colour]


def test_a_new_item_is_placed_by_a_short_description_from_the_next_request(api):
    stock(api, ["Grey hot water bottle", "Tea caddy", "Hook for coats", "Lamp"])
    stock(api, ["Earl Grey infuser"], description="For loose tea")
    assert ids(api.read("/items/Earl Grey infuser/similar", k=1)) == ["Tea caddy"]


def test_what_is_in_a_fifth_of_all_orders_is_no_complement(api):
    rng = random.Random(0)
    baskets = [[f"torch{n % 100}", f"battery{n % 100}", *["gift wrap"] * (rng.random() < 0.2)] for n in range(600)]
    api.send(orders(baskets))

    pages = [ids(api.read(f"/items/torch{n}/together")) for n in range(100)]

    assert pages == [[f"battery{n}"] for n in range(100)]


def test_what_goes_with_the_customer_is_no_complement_and_one_user_cannot_make_it_seem_so(api):
    """Few customers are abroad, but they alone buy clogs, and they pay postage on every order."""
    api.send(orders([[f"thing{n}", f"other{n}"] for n in range(200)]))
    for n in range(8):
        for day, basket in enumerate([[f"thing{n}", f"other{n}"], ["clogs", "socks"]]):
            extra = ["socks"] * (n == 0)
            api.like(f"abroad{n}", *basket, *extra, "postage", type="purchase", timestamp=START + day * DAY)

    assert ids(api.read("/items/clogs/together")) == ["socks"]


def test_the_hit_of_the_month_is_no_complement_of_what_is_merely_bought_in_that_month(api):
    long_ago = [event | {"timestamp": START - 200 * DAY} for event in orders([["a", "b"]] * 300)]
    lately = [[f"torch{n % 8}", f"battery{n % 8}", "hit"] for n in range(48)]
    api.send(long_ago + [event | {"user_id": f"new {event['user_id']}"} for event in orders(lately)])

    assert ids(api.read("/items/torch0/together")) == ["battery0"]


@pytest.mark.parametrize("strategy", ["together", "similar"])
def test_a_carts_shelf_names_only_the_item_of_the_cart_that_is_behind_each(api, strategy):
    stock(api, ["Tent", "Tent pegs", "Coffee", "Coffee filters", "Lamp"])
    api.send(orders([["Tent", "Tent pegs"], ["Coffee", "Coffee filters"], ["Lamp"]] * 4))

    reply = api.call("POST", "/recommendations", {"strategy": strategy, "history": ["Tent", "Coffee"], "explain": True})

    reasons = {item["item_id"]: item["reason"].get("item_ids", item["reason"]["kind"]) for item in reply["items"]}
    filler = {"Lamp": "eligible"} if strategy == "similar" else {}
    assert reasons == {"Tent pegs": ["Tent"], "Coffee filters": ["Coffee"]} | filler


@pytest.mark.parametrize("strategy", ["together", "similar"])
def test_only_a_purchase_keeps_an_item_off_a_product_page(api, strategy):
    stock(api, ["Rose teacup", "Rose stand", "Lamp"])
    api.send(orders([["Rose teacup", "Rose stand"], ["Lamp"]] * 3))

    def page(**options):
        return ids(api.read(f"/items/Rose stand/{strategy}", user_id="ana", **options))

    api.like("ana", "Rose teacup", "Rose stand", type="view")
    assert (page()[0], "Rose teacup" in page(seen_types="view")) == ("Rose teacup", False)
    api.like("ana", "Rose teacup", type="purchase")
    assert "Rose teacup" not in page()


@pytest.mark.parametrize("strategy", ["popular", "bestsellers"])
def test_a_best_seller_falls_when_most_buyers_return_it_but_not_for_one(api, strategy):
    api.send(orders([["flimsy"]] * 40 + [["sturdy"]] * 20))
    returns = [event | {"timestamp": START + DAY} for event in orders([["flimsy"]] * 32, "return")]

    api.send(returns[:1])
    assert api.ids_for("stranger", strategy=strategy) == ["flimsy", "sturdy"]
    api.send(returns[1:])
    assert api.ids_for("stranger", strategy=strategy) == ["sturdy", "flimsy"]


def test_a_return_undoes_one_sale_of_its_own_user_and_no_view(api):
    def buyers(**options):
        [item] = api.list_for("stranger", strategy="bestsellers", window=10**9, explain=True, **options)["items"]
        return round(math.expm1(item["parts"]["sales"]))

    api.send(orders([["mug"]] * 3) + orders([["mug"]] * 3, "view"))
    api.like("buyer0", "mug", type="purchase", timestamp=START + DAY)
    for user in "buyer0", "buyer1", "never bought":
        api.like(user, "mug", type="refund", timestamp=START + 2 * DAY)
    api.call("PUT", "/orders/1", {"user_id": "ana", "lines": [{"item_id": "mug", "value": 20, "refunded": 5}]})

    # buyer0 has kept one of two, buyer2 theirs, and ana got only part of the price back.
    assert (buyers(), buyers(types="purchase")) == (3, 3)
    assert (buyers(types="view"), buyers(types=["view", "purchase"])) == (3, 4)


def test_muting_an_article_sinks_it(api):
    api.send(orders([["loud"]] * 6 + [["calm"]] * 5, "view"))
    api.send([{"user_id": f"reader{n}", "item_id": "loud", "type": "mute"} for n in range(5)])
    assert api.ids_for("stranger") == ["calm", "loud"]


def test_only_what_a_stranger_gets_too_is_explained_as_popular(rather_on_sqlite, api):
    api.send(two_clusters() + orders([[f"a-{n}" for n in range(12)]] * 60, "view"))
    rather_on_sqlite.train()
    api.like("ana", "b-1")
    for_anyone = api.ids_for("stranger")

    personal = [item for item in api.list_for("ana", explain=True)["items"] if item["item_id"] not in for_anyone]

    assert personal
    for item in personal:
        assert item["reason"]["item_ids"] == ["b-1"]
        assert sum(item["parts"].values()) == pytest.approx(item["score"], abs=1e-4)

    asked = {"candidates": [personal[0]["item_id"], *for_anyone[:3]], "user_id": "ana", "explain": True}
    first, *_ = api.call("POST", "/recommendations", asked)["items"]
    assert (first["item_id"], first["reason"]["item_ids"]) == (personal[0]["item_id"], ["b-1"])


def test_not_in_leaves_out_each_value_and_a_value_that_no_item_has_is_pointed_out(api):
    for author in "a88", "a2", "a5":
        stock(api, [f"by {author}"], author=author, sale=True)
    stock(api, ["unsigned"])

    reply = api.list_for("ana", filter="author not in a88|a2")

    assert (set(ids(reply)), reply.get("warnings")) == ({"by a5", "unsigned"}, None)
    assert api.list_for("ana", filter=["author!=a88|a2", "sale=True", "author in a2|a3"])["warnings"] == [
        "filter: no item's 'author' is 'a88|a2'. To name several values, use `in` or `not in`.",
        "filter: no item's 'sale' is 'True'.",
        "filter: no item's 'author' is 'a3'.",
    ]


def test_newest_says_when_its_items_have_no_dates(api):
    stock(api, [f"thing{n}" for n in range(12)])
    assert "no published_at" in api.list_for("ana", strategy="newest")["warnings"][0]
    api.call("POST", "/items", [{"item_id": f"thing{n}", "published_at": START + n} for n in range(12)])
    assert "warnings" not in api.list_for("ana", strategy="newest")


@pytest.mark.parametrize("strategy", ["personalized", "bestsellers"])
def test_relevance_multiplies_the_odds_of_each_candidate(api, strategy):
    stock(api, ["mug", "jug"])
    stock(api, ["tee-S", "tee-M"], family="tee")
    api.send(orders([["mug"]] * 4 + [["jug"], ["tee-M"]] * 2))
    asked = {"candidates": ["unheard-of", "mug", "jug", "tee-S", "tee-M"], "strategy": strategy, "explain": True}

    items = api.call("POST", "/recommendations", asked | {"relevance": [7, 0.5, 100, 20, 2]})["items"]

    assert ids({"items": items}) == ["jug", "tee-M", "mug"]
    assert [math.exp(item["parts"]["relevance"]) for item in items] == pytest.approx([100, 20, 0.5], rel=1e-5)
    for wrong in [1], [1, 1, 1, 1, 0]:
        assert api.post("/recommendations", json=asked | {"relevance": wrong}).status_code == 422
