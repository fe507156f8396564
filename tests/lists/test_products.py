"""Products with variants, as a shop with sizes meets them."""

import csv
import random

import pytest

from tests.harness import Deployment, eventually, ids, two_clusters

SIZES = "S", "M", "L"
DAY, START = 86400, 1_700_000_000
STRATEGIES = "personalized", "popular", "bestsellers", "newest", "again", "recent", "similar", "together"


def in_sizes(*names, **fields):
    return [
        {"item_id": f"{name}-{size}", "title": f"Plain {name} - {size}", **fields}
        | {"attributes": {"family": name, "size": size, "price": price}}
        for name in names
        for price, size in enumerate(SIZES, 10)
    ]


def products(reply):
    return [item.get("family", item["item_id"]) for item in reply["items"]]


def listed(api, **body):
    return ids(api.call("POST", "/recommendations", body))


@pytest.fixture
def shop(rather_on_sqlite):
    """Tees sell best, then caps, and most of all in M."""
    api = rather_on_sqlite.open()
    api.call("POST", "/items", [*in_sizes("tee", "cap", "sock"), {"item_id": "mug", "title": "Mug"}])
    for n, size in enumerate("MMSL"):
        api.like(f"buyer{n}", f"tee-{size}", *[f"cap-{size}"][: n < 3], type="purchase", timestamp=START + n * DAY)
    api.like("other", "sock-M", type="purchase", timestamp=START)
    return api


def test_a_list_holds_each_product_once_as_its_best_eligible_variant(shop):
    reply = shop.list_for("stranger")
    assert ids(reply) == ["tee-M", "cap-M", "sock-M", "mug"]
    assert [item.get("family") for item in reply["items"]] == ["tee", "cap", "sock", None]

    shop.call("PATCH", "/items/tee-M", {"available": False})
    assert shop.ids_for("stranger", k=1) == ["tee-S"]
    assert shop.ids_for("stranger", filter="price>=12") == ["tee-L", "cap-L", "sock-L"]
    assert shop.ids_for("stranger", filter=["price>=12", "size=S"]) == []
    assert listed(shop, boost=[{"filter": ["size=L"], "factor": 2}], k=1) == ["tee-L"]


def test_the_variant_is_in_the_size_that_the_user_keeps(shop):
    shop.like("ana", *["sock-S"] * 5, type="view")
    assert shop.ids_for("ana", k=2) == ["tee-S", "cap-S"]

    shop.like("ana", "sock-L", type="purchase")
    shop.call("PATCH", "/items/cap-L", {"available": False})
    assert shop.ids_for("ana", k=2) == ["tee-L", "cap-S"]

    shop.like("ana", "sock-L", type="return")
    assert shop.ids_for("ana", k=1) == ["tee-S"]
    assert listed(shop, history=["sock-L"], k=1) == ["tee-L"]
    assert listed(shop, history=["sock"], k=1) == ["tee-M"]


@pytest.mark.parametrize("name", ["tee-S", "tee"])
def test_seen_disliked_excluded_and_asked_about_apply_to_the_product(shop, name):
    others = {"cap", "sock", "mug"}
    shop.like("ana", name, type="view")
    shop.like("bo", name, type="dislike")
    shop.like("cy", name, type="impression")
    for body in (
        {"user_id": "ana"},
        {"user_id": "ana", "seen_types": ["view"]},
        {"user_id": "bo", "include_seen": True, "pin": [{"item_id": "tee-M", "position": 1}]},
        {"user_id": "cy", "exclude_shown_within": 60},
        {"history": [name]},
        {"exclude": [name]},
        {"item_id": name, "strategy": "similar"},
        {"item_id": name, "strategy": "together", "fallback": "bestsellers"},
    ):
        reply = shop.call("POST", "/recommendations", body)
        assert (sorted(products(reply)), reply["unknown_items"]) == (sorted(others), []), body

    page = shop.call("POST", "/pages", {"lists": [{"k": 1, "filter": ["size=S"]}, {"filter": ["size=L"]}]})
    assert [ids(one) for one in page["lists"]] == [["tee-S"], ["cap-L", "sock-L"]]


def test_a_familys_name_works_where_an_id_does_before_any_event_has_named_it(shop):
    together = shop.read("/items/tee/together", explain=True)
    assert (ids(together), together["items"][0]["reason"]["item_ids"]) == (["cap-M"], ["tee"])
    assert set(products(shop.read("/items/tee/similar"))) == {"cap", "sock", "mug"}
    assert listed(shop, candidates=["sock", "tee-L", "tee-S", "mug"]) == ["tee-S", "sock-M", "mug"]
    assert listed(shop, k=1, history=["tee-L"], pin=[{"item_id": "sock", "position": 1}]) == ["sock-L"]

    by_name = shop.read("/users/other/margin", positive="tee", negative="cap")
    by_id = shop.read("/users/other/margin", positive="tee-S", negative="cap-L")
    assert (by_name["positive"]["item_id"], by_name["margin"]) == ("tee", by_id["margin"])
    drawn = shop.read("/users/other/margins")["margins"]
    assert {one[side]["item_id"] for one in drawn for side in ("positive", "negative")} == {"sock-M", "tee", "cap"}

    tee = shop.read("/items/tee")
    assert (tee["title"], tee["attributes"]) == ("Plain tee", {"family": "tee"})
    assert ids(shop.read("/items", family="tee")) == ["tee-S", "tee-M", "tee-L"]


def test_again_and_recent_give_the_variant_that_was_chosen(shop):
    for day, item_id in enumerate(["tee-S", "tee-S", "cap-L", "tee-L", "sock"]):
        shop.like("ana", item_id, type="purchase", timestamp=START + day * DAY)

    assert shop.ids_for("ana", strategy="recent") == ["sock-L", "tee-L", "cap-L"]
    assert shop.ids_for("ana", strategy="again", exclude="sock") == ["tee-S", "cap-L"]
    assert shop.ids_for("ana", strategy="recent", variants=True, exclude="sock") == ["tee-L", "cap-L", "tee-S"]

    shop.call("POST", "/items", [{"item_id": item_id, "available": False} for item_id in ("tee-S", "cap-L")])
    shop.like("ana", "sock", type="return")
    assert shop.ids_for("ana", strategy="again") == ["tee-L"]
    shop.like("ana", "tee", type="return")
    assert shop.ids_for("ana", strategy="again") == []


def test_with_variants_each_competes_by_itself(shop):
    assert shop.ids_for("stranger", strategy="bestsellers", variants=True, k=3) == ["tee-M", "cap-M", "tee-S"]
    assert shop.ids_for("stranger", variants=True, k=2) == ["tee-M", "cap-M"]
    assert set(shop.ids_for("other", variants=True, filter="family=sock")) == {"sock-S", "sock-L"}
    assert set(ids(shop.read("/items/tee-S/similar", variants=True, same="family"))) == {"tee-M", "tee-L"}
    assert "tee" not in products(shop.read("/items/tee/similar", variants=True))


def test_a_new_size_does_not_make_a_product_new(shop):
    shop.call("PUT", "/items/tee-XL", {"attributes": {"family": "tee", "size": "XL"}})
    assert products(shop.list_for("stranger", strategy="newest")) == ["mug", "sock", "cap", "tee"]
    assert shop.ids_for("stranger", strategy="newest", variants=True, k=1) == ["tee-XL"]


def test_a_parent_describes_its_product_and_is_no_variant(shop):
    parent = {"title": "Tee", "categories": ["tops"], "attributes": {"size": list(SIZES), "price": 10, "brand": "Acme"}}
    shop.call("PUT", "/items/tee", parent)
    shop.call("POST", "/items", [{"item_id": "tee-S", "available": False}, {"item_id": "tee-M", "title": None}])
    shop.call("PATCH", "/items/cap", {"attributes": {"brand": "Acme"}})

    assert shop.ids_for("ana", filter="price<=10") == shop.ids_for("ana", filter="size=S") == ["cap-S", "sock-S"]
    assert shop.ids_for("ana", category="tops", variants=True) == ["tee-M", "tee-L"]
    assert shop.ids_for("ana", filter="brand!=Acme") == ["sock-M", "mug"]
    assert shop.ids_for("ana", distinct_by="brand") == ["tee-M", "sock-M", "mug"]
    assert ids(shop.read("/items/tee/together", same="brand")) == ["cap-M"]
    [item] = shop.list_for("ana", k=1, details=True)["items"]
    assert (item["title"], item["categories"]) == ("Tee", ["tops"])
    assert item["attributes"] == {"family": "tee", "size": "M", "price": 11, "brand": "Acme"}

    shop.call("DELETE", "/items/sock")
    shop.call("PATCH", "/items/tee", {"expires_at": 1})
    assert shop.ids_for("ana") == ["cap-M", "mug"]


def test_woocommerces_parent_matches_no_filter_for_a_size_that_is_sold_out(rather_on_sqlite, cli, shared_data):
    cli.run("import-items", shared_data / "exports/woocommerce_parent_price.csv")
    api = rather_on_sqlite.open()
    assert (api.ids_for("ana"), api.ids_for("ana", category="Tees")) == (["TEE-L"], ["TEE-L"])
    assert api.ids_for("ana", filter="price<=10") == api.ids_for("ana", filter="size=S") == []

    api.call("PUT", "/items/belt", {})
    for n in range(2):
        api.like(f"buyer{n}", "TEE-S", "belt", type="purchase")
    assert [ids(api.read(f"/items/{one}/together")) for one in ("TEE", "belt")] == [["belt"], ["TEE-L"]]


def test_a_familys_name_selects_the_events_of_all_its_variants(api):
    api.call("POST", "/items", in_sizes("tee", "cap"))
    api.like("ana", "tee-S", "tee-L", "cap-S", "cap", "mug")
    assert {event["item_id"] for event in api.history("ana", item_id="tee")} == {"tee-S", "tee-L"}

    api.call("DELETE", "/users/ana/interactions/tee")
    api.call("DELETE", "/items/cap", purge=True)
    assert [event["item_id"] for event in api.history("ana")] == ["mug"]
    assert products(api.list_for("ana")) == ["tee"]


def test_a_family_that_an_event_names_is_listed_with_its_title(api):
    api.call("POST", "/items", [{"item_id": size, "title": "Tee", "attributes": {"family": "tee"}} for size in "SM"])
    api.like("ana", "tee", "stray")
    titles = {item["item_id"]: item["title"] for item in api.read("/items")["items"]}
    assert titles == {"S": "Tee", "M": "Tee", "tee": "Tee", "stray": None}


def test_an_item_that_shares_its_id_with_another_family_stays_a_variant(api):
    api.call("POST", "/items", [{"item_id": n, "attributes": {"family": 1 + n // 2}} for n in range(2, 8)])
    api.call("PATCH", "/items/4", {"blocked": True})

    # 2 is the parent of 3, and 4 is a variant of the family 3, although 6 and 7 are of the family 4.
    assert sorted(api.ids_for("ana", variants=True)) == ["3", "5", "6", "7"]
    assert api.read("/items/4")["attributes"] == {"family": 3}


def test_a_block_lasts_until_it_is_set_to_false(rather, api):
    api.call("POST", "/items", in_sizes("tee", "cap"))
    assert api.call("PATCH", "/items/tee", {"blocked": True})["blocked"]
    api.call("PATCH", "/items/cap-S", {"blocked": True})

    api.call("PUT", "/items/tee", {"title": "Tee"})
    api.call("POST", "/items", [{"item_id": "cap-S", "available": True, "blocked": None}])
    api.call("PUT", "/items/tee-XL", {"attributes": {"family": "tee"}})
    assert listed(api, variants=True, pin=[{"item_id": "tee", "position": 1}]) == ["cap-M", "cap-L"]

    api.call("PATCH", "/items/tee", {"blocked": False})
    assert products(api.list_for("ana")) == ["tee", "cap"]


def test_no_file_lifts_a_block(shop, cli, file):
    shop.call("PATCH", "/items/tee", {"blocked": True})
    shop.call("PATCH", "/items/mug", {"blocked": True})
    rows = [f"{one['item_id']},true,false,{one['attributes']['family']}\n" for one in in_sizes("tee", "cap", "sock")]
    path = file("item_id,available,blocked,family\nmug,true,false,\n" + "".join(rows))
    cli.run("import-items", path, "--replace")
    assert products(shop.list_for("ana")) == ["cap", "sock"]

    shop.call("PATCH", "/items/tee", {"blocked": False})
    assert products(shop.list_for("ana")) == ["tee", "cap", "sock"]


def test_batch_lists_and_audiences_are_by_product(rather_on_sqlite, shop):
    def column(name, *arguments):
        return [row[name] for row in csv.DictReader(rather_on_sqlite.run(*arguments).stdout.splitlines())]

    assert column("item_id", "recommend", "buyer3") == shop.ids_for("buyer3") == ["cap-L", "sock-L", "mug"]
    assert column("item_id", "recommend", "buyer3", "--variants") == shop.ids_for("buyer3", variants=True)
    assert sorted(column("user_id", "audience", "cap", "cap-S")) == ["buyer3", "buyer3", "other", "other"]


def test_a_change_of_family_shows_in_the_next_list(rather_on_sqlite, shop):
    def move(item_id, family):
        shop.call("PATCH", f"/items/{item_id}", {"attributes": {"family": family}})

    assert products(shop.list_for("other")) == ["tee", "cap", "mug"]
    move("sock-M", "cap")
    assert products(shop.list_for("other")) == ["tee", "sock", "mug"]
    move("tee-S", None)
    move("mug", "tee")
    assert shop.ids_for("stranger", strategy="bestsellers") == ["cap-M", "tee-M", "tee-S", "sock-S"]

    started_since = rather_on_sqlite.open()
    eventually(lambda: shop.list_for("stranger") == started_since.list_for("stranger"))


def test_families_that_change_at_random_leave_lists_as_a_plain_reading_gives_them(rather_on_sqlite):
    api, draw, item_ids = rather_on_sqlite.open(catalogued_only=False), random.Random(0), list("abcdefg")
    families = dict.fromkeys(item_ids)
    api.send([{"user_id": f"fan of {item_id}", "item_id": item_id} for item_id in item_ids])
    for _ in range(60):
        families |= (moved := {one: draw.choice([None, *"abxy"]) for one in draw.sample(item_ids, draw.randint(1, 3))})
        api.call("POST", "/items", [{"item_id": one, "attributes": {"family": name}} for one, name in moved.items()])

        product = {one: name or one for one, name in families.items()}
        # An item with a family's name as its id belongs to that family only if it has no other.
        variants = {one for one in item_ids if product[one] != one or list(product.values()).count(one) == 1}
        seen = draw.choice(item_ids)
        assert sorted(products(api.list_for(f"fan of {seen}"))) == sorted(set(product.values()) - {product[seen]})
        assert set(api.ids_for("stranger", variants=True)) == variants


def test_sizes_change_no_score_of_any_strategy(tmp_path):
    draw = random.Random(0)
    log = [
        event | {"type": draw.choice(["view", "purchase", "purchase", "impression"]), "timestamp": START + 20 * n}
        for n, event in enumerate(two_clusters(users=80, items=8, each=4))
    ]
    names = sorted({event["item_id"] for event in log})
    whole = [{"item_id": name, "title": f"Plain {name}", "published_at": START + n} for n, name in enumerate(names)]
    sized = [variant for one in whole for variant in in_sizes(one["item_id"], published_at=one["published_at"])]
    sized_log = [event | {"item_id": f"{event['item_id']}-{draw.choice(SIZES)}"} for event in log]

    def scores(name, items, events):
        with Deployment(f"sqlite:///{tmp_path}/{name}.db", tmp_path) as rather:
            api = rather.open()
            api.call("POST", "/items", items)
            api.send(events)
            replies = {name: api.list_for("a1", strategy=name, k=20) for name in STRATEGIES}
        return {
            (strategy, product): item["score"]
            for strategy, reply in replies.items()
            for product, item in zip(products(reply), reply["items"], strict=True)
        }

    expected = scores("whole", whole, log)
    assert {strategy for strategy, _ in expected} == set(STRATEGIES)
    assert scores("sized", sized, sized_log) == pytest.approx(expected, abs=1e-5)


def test_a_model_learns_by_product_and_serves_on_when_families_come_after_it(rather_on_sqlite):
    rather, api = rather_on_sqlite, rather_on_sqlite.open()
    log = two_clusters(users=80, items=12, each=5)
    names = sorted({event["item_id"] for event in log})
    api.call("POST", "/items", [{"item_id": f"{name}-S"} for name in names])  # The first size, which nobody chose.
    api.send([event | {"item_id": f"{event['item_id']}-{SIZES[1 + n % 5 // 4]}"} for n, event in enumerate(log)])
    rather.train(epochs=8)
    api.call(
        "POST", "/items", [{"item_id": one["item_id"], "attributes": one["attributes"]} for one in in_sizes(*names)]
    )

    def assert_follows_taste():
        reply = api.call("POST", "/recommendations", {"history": ["a-1-S", "a-2"], "k": 5, "explain": True})
        assert {(item_id[0], item_id[-1]) for item_id in ids(reply)} == {("a", "S")}
        assert {one["item_id"] for item in reply["items"] for one in item["because"]} == {"a-1-S", "a-2"}
        assert {name[0] for name in products(api.read("/items/b-3-S/similar", k=5))} == {"b"}

    assert_follows_taste()
    assert api.read(f"/models/{rather.train(epochs=8).model_version}")["data"]["items"] == len(names)
    assert_follows_taste()
    assert api.ids_for("stranger", k=1)[0].endswith("-M")


def test_ids_known_only_from_events_leave_lists_once_the_catalogue_covers_most_recent_positives(rather_on_sqlite):
    api = rather_on_sqlite.open()
    for day in range(60):
        goods = ["discontinued"] if day < 35 else ["tee-M", "tee-L", "cap-S"][: 1 + day % 3] + ["POST"] * (day % 2)
        api.like(f"buyer{day}", *goods, type="purchase", timestamp=START + day * DAY)

    api.call("POST", "/items", in_sizes("tee"))
    assert set(products(api.list_for("ana"))) == {"tee", "cap-S", "POST", "discontinued"}
    status = api.read("/status")["catalogued"]
    assert (status["only"], status["left_out"], status["coverage"] > 0.5) == (False, [], True)

    api.call("POST", "/items", in_sizes("cap"))
    assert products(api.list_for("ana")) == ["tee", "cap"]
    assert len(api.ids_for("ana", catalogued=False)) == len(rather_on_sqlite.open(catalogued_only=False).ids_for("ana"))
    status = api.read("/status")["catalogued"]
    assert (status["only"], status["decided_by"], status["left_out"]) == (True, "coverage", ["POST", "discontinued"])

    api.call("PATCH", "/items/POST", {"blocked": True})
    api.call("PATCH", "/items/POST", {"blocked": False})
    assert products(api.list_for("ana")) == ["tee", "cap"]

    api.send([{"user_id": n, "item_id": "discontinued"} for n in range(30)])
    assert api.ids_for("ana", k=1) == ["discontinued"]
