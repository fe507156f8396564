from itertools import combinations

import pytest

from app.store.events import log
from tests.harness import eventually, ids

DAY, START = 86400, 1_700_000_000


def order(api, user_id, *item_ids, day=0, type="purchase"):
    api.like(user_id, *item_ids, type=type, timestamp=START + round(day * DAY))


def together(api, item_id, **options):
    return ids(api.read(f"/items/{item_id}/together", **options))


@pytest.fixture
def baskets(api):
    """Milk is in every basket, pegs are bought with tents, and filters with coffee."""
    for n in range(6):
        order(api, f"camper{n}", "tent", "pegs", "milk", day=n)
        order(api, f"barista{n}", "coffee", "filters", "milk", day=n)
        order(api, f"other{n}", f"thing{n}", "milk", day=n)
    order(api, "thirsty", "tent", day=1)
    return api


def test_together_lists_complements_and_is_not_padded_with_hits(baskets):
    reply = baskets.read("/items/tent/together", explain=True)

    assert (reply["item_id"], reply["strategy"], ids(reply)) == ("tent", "together", ["pegs"])
    assert reply["items"][0]["reason"] == {"kind": "together", "text": "Often chosen together", "item_ids": ["tent"]}
    assert together(baskets, "thing0") == []
    assert baskets.get("/items/unheard-of/together").status_code == 404


def test_together_serves_a_cart_and_leaves_out_what_its_user_has(baskets):
    cart = {"strategy": "together", "history": ["tent", "coffee"]}

    assert set(ids(baskets.call("POST", "/recommendations", cart))) == {"pegs", "filters"}
    assert ids(baskets.call("POST", "/recommendations", cart | {"user_id": "camper0"})) == ["filters"]


def test_together_is_live_takes_two_users_and_forgets_an_erased_one(baskets):
    for day in range(5):
        order(baskets, "keen", "tent", "mallet", day=day)
    assert together(baskets, "tent") == ["pegs"]

    order(baskets, "second", "tent", "mallet", day=6)
    assert set(together(baskets, "tent")) == {"pegs", "mallet"}

    baskets.call("DELETE", "/users/second")
    assert together(baskets, "tent") == ["pegs"]


def test_together_ignores_what_was_only_compared_when_the_log_has_baskets(baskets):
    for n in range(6):
        order(baskets, f"camper{n}", "tent", "other-tent", day=n, type="view")

    assert together(baskets, "tent") == ["pegs"]
    assert together(baskets, "tent", types="view") == ["other-tent"]


def test_together_works_from_visits_when_the_log_has_no_baskets(api):
    for n in range(6):
        for minute, item_id in enumerate(["tent", "pegs"] if n % 2 else ["coffee", "filters"]):
            order(api, f"user{n}", item_id, day=n + minute / 1440, type="view")
        order(api, f"user{n}", "next-day", day=n + 1, type="purchase")

    order(api, "rare", "one", "large", "order", day=9)

    assert together(api, "tent") == ["pegs"]


def test_fallback_fills_the_places_left_and_says_so(baskets):
    reply = baskets.read("/items/tent/together", fallback="bestsellers", k=3, explain=True)

    assert ids(reply)[:2] == ["pegs", "milk"]
    assert [item["source"] for item in reply["items"]] == ["ranked", "fallback", "fallback"]
    assert baskets.read("/items/thing0/together", fallback="newest")["strategy"] == "newest"


def test_a_carts_fallback_leaves_out_the_cart_and_explores_only_its_own_places(baskets):
    asked = {"strategy": "together", "history": ["tent", "milk"], "fallback": "bestsellers", "k": 1000}
    scores = {item["item_id"]: item["score"] for item in baskets.call("POST", "/recommendations", asked)["items"]}

    explored = baskets.call("POST", "/recommendations", asked | {"k": 4, "explore": 1})["items"]

    assert {"tent", "milk"}.isdisjoint(scores)
    assert (explored[0]["item_id"], len(explored)) == ("pegs", 4)
    assert [item["score"] for item in explored] == pytest.approx([scores[item["item_id"]] for item in explored])


def test_bestsellers_counts_distinct_buyers_within_the_window_and_keeps_seen_items(api):
    for n in range(5):
        order(api, f"user{n}", "old", day=0)
        order(api, f"user{n}", "looked-at", day=50, type="view")
        order(api, "hoarder", "hoarded", day=45 + n)
    for n in range(3):
        order(api, f"user{n}", "hit", *(["second"] if n else []), day=50, type="order completed")

    assert api.ids_for("user1", strategy="bestsellers", k=3) == ["hit", "second", "hoarded"]
    assert api.ids_for("user1", strategy="bestsellers", k=1, window=60 * DAY) == ["old"]
    assert api.ids_for("user1", strategy="bestsellers", k=1, types="view") == ["looked-at"]
    assert api.ids_for("user0", strategy="bestsellers", k=1, include_seen=False) == ["second"]


def test_a_log_whose_only_purchase_is_gone_is_a_log_of_views_again(rather, api):
    for user in "ana", "ben":
        order(api, user, "mug", "jug", type="view")
    order(api, "cleo", "pot", type="view")

    def shelves(replica):
        return [replica.list_for("ana", strategy=name, k=2)["items"] for name in ("recent", "again", "bestsellers")]

    before = shelves(api)
    for buyer in "first", "second":
        order(api, buyer, "pot")
        assert shelves(api)[:2] == [[], []]
        api.call("DELETE", f"/users/{buyer}")
        eventually(lambda: shelves(api) == before)
        assert shelves(rather.open()) == before
    assert all(before)


def test_any_number_of_sets_of_types_are_served_from_one_reading_of_each_type(baskets, monkeypatch):
    names, read = [f"type{n}" for n in range(5)], []
    for name in names:
        order(baskets, f"fan of {name}", name, type=name)
    monkeypatch.setattr(log, "read_of_types", counting(log.read_of_types, read))
    sets = [["purchase", *others] for size in (1, 2) for others in combinations(names, size)]

    baskets.call("POST", "/pages", {"lists": [{"strategy": "bestsellers", "types": one, "k": 1} for one in sets]})

    assert sum(read) == baskets.read("/status")["interactions"]
    readings = len(read)
    for one in sets:
        listed = baskets.list_for("ana", strategy="bestsellers", types=one, k=99)["items"]
        assert {item["item_id"] for item in listed if item["score"] > 0} & set(names) == set(one[1:])
    assert (together(baskets, "tent"), len(read)) == (["pegs"], readings)


def counting(read, sizes):
    return lambda *arguments: (sizes.append(len(records := read(*arguments))), records)[1]


def test_past_what_they_hold_shelves_count_the_newest_events_whenever_those_arrived(rather, api, monkeypatch):
    monkeypatch.setattr("app.replica.ledgers._MOST_LINES", 4)
    monkeypatch.setattr("app.replica.ledgers._SPARE_LINES", 1)
    monkeypatch.setattr(log, "PAGE", 3)

    def counted(replica):
        return {one["item_id"] for one in replica.list_for("x", strategy="bestsellers")["items"] if one["score"] > 0}

    for day in 9, 8, 7, 6, 5, 4, 3, 2:
        order(api, f"user{day}", str(day), day=day)
    assert counted(api) == set("9876")
    for day in 9, 8, 7:
        api.call("DELETE", f"/users/user{day}")
        assert counted(api) == counted(rather.open()) == {str(day - n) for n in range(1, 5)}


def test_newest_goes_by_publication(api):
    days = {"middle": 2, "last": 3, "first": 1, "coming": 10**5}
    api.call("POST", "/items", [{"item_id": name, "published_at": START + day * DAY} for name, day in days.items()])

    assert api.ids_for("ana", strategy="newest") == ["last", "middle", "first"]


def test_again_and_recent_hold_only_what_the_user_bought_and_kept(api):
    for day in range(4):
        order(api, "ana", "coffee", day=day)
    for day, item_id in enumerate(["mug", "hat", "scarf", "jug"], 5):
        order(api, "ana", item_id, day=day)
    order(api, "ana", "hat", day=10, type="return")
    order(api, "ana", "scarf", day=10, type="dislike")
    order(api, "ana", "sofa", day=11, type="view")
    order(api, "ben", "tent", day=11)

    again = api.ids_for("ana", strategy="again")
    assert (again[0], set(again)) == ("coffee", {"coffee", "mug", "jug"})
    assert api.ids_for("ana", strategy="recent") == ["jug", "mug", "coffee"]
    assert api.ids_for("ana", strategy="recent", types="view") == ["sofa"]
    assert api.ids_for("stranger", strategy="again") == api.ids_for("stranger", strategy="recent") == []


def test_similar_serves_a_cart_or_a_users_latest_items(trained):
    for_cart = trained.call("POST", "/recommendations", {"strategy": "similar", "history": ["b-1", "b-2"]})

    assert for_cart["strategy"] == "similar"
    assert {item_id[0] for item_id in ids(for_cart)} == {"b"}
    assert {"b-1", "b-2"}.isdisjoint(ids(for_cart))
    assert {item_id[0] for item_id in trained.ids_for("a0", strategy="similar")} == {"a"}
    owned = {event["item_id"] for event in trained.history("b0")}
    assert owned.isdisjoint(ids(trained.read("/items/b-1/similar", user_id="b0")))


def test_catalogued_leaves_out_items_known_only_from_events(rather, api):
    api.like("ben", "typo", "mug", "bare")
    api.call("POST", "/items", [{"item_id": "mug", "title": "Mug"}, {"item_id": "bare"}])
    strict = rather.open(catalogued_only=True)
    lenient = rather.open(catalogued_only=False)

    assert set(lenient.ids_for("ana", catalogued=True)) == set(strict.ids_for("ana")) == {"mug", "bare"}
    assert set(lenient.ids_for("ana")) == set(strict.ids_for("ana", catalogued=False)) == {"typo", "mug", "bare"}
