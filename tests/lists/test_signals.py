"""What each kind of event, title and attribute does to lists, as a shop sees it."""

import time

import pytest

from tests.harness import ids, two_clusters

DAY = 86_400


@pytest.fixture
def shop(rather_on_sqlite):
    """A small log, so it has the default blend. Half of its users live in A and choose `a-` items."""
    api = rather_on_sqlite.open(catalogued_only=False)  # Only some of its goods have a title.
    api.send(two_clusters(users=60))
    api.call("POST", "/items", [{"item_id": f"b-{n}", "title": f"Alarm clock {n}"} for n in range(3)])
    api.call("POST", "/items", [{"item_id": f"a-{n}", "title": f"Thing{n}"} for n in range(30)])
    for user in (f"{letter}{n}" for letter in "ab" for n in range(30)):
        api.call("PUT", f"/users/{user}", {"attributes": {"country": user[0].upper()}})
    assert rather_on_sqlite.train().state == "published"
    return api


def for_cart(api, *history, **options):
    return api.call("POST", "/recommendations", {"history": history, **options})


def scores(reply):
    return {item["item_id"]: item["score"] for item in reply["items"]}


def by_many(count, item_id, **fields):
    return [{"user_id": f"reader{n}", "item_id": item_id, **fields} for n in range(count)]


def test_a_new_item_gets_its_covisits_at_once(shop):
    for n in range(40):
        shop.like(f"reader{n}", "a-29")
        shop.like(f"reader{n}", "new")
    [first, *_] = for_cart(shop, "new", explain=True)["items"]
    assert (first["item_id"], first["reason"]["kind"], first["reason"]["item_ids"]) == ("a-29", "together", ["new"])
    assert ids(shop.read("/items/new/similar"))[0] == "a-29"
    assert ids(for_cart(shop, "a-29"))[0] == "new"


def test_new_items_are_matched_by_a_new_category_and_by_their_titles(rather_on_sqlite, shop):
    shop.call("POST", "/items", [{"item_id": name, "categories": ["kites"]} for name in ("kite", "string")])
    shop.call("PUT", "/items/blue", {"title": "ALARM CLOCK BAKELIKE BLUE"})
    for _ in ("at once", "after a retrain"):
        assert ids(shop.read("/items/kite/similar"))[0] == ids(for_cart(shop, "kite"))[0] == "string"
        assert set(ids(shop.read("/items/blue/similar", k=3))) == {"b-0", "b-1", "b-2"}
        assert ids(for_cart(shop, "blue"))[0] in {"b-0", "b-1", "b-2"}
        rather_on_sqlite.train()


@pytest.mark.parametrize("trains_between", [False, True])
def test_a_title_that_is_changed_back_leaves_no_words_behind(rather_on_sqlite, shop, trains_between):
    def alike(api):
        return ids(api.read("/items/a-5/similar", k=5))

    shop.call("PUT", "/items/a-5", {"title": "Alarm clock"})
    if trains_between:
        rather_on_sqlite.train()
    assert "b-0" in alike(shop)
    shop.call("PUT", "/items/a-5", {"title": "Thing5"})
    for api in shop, rather_on_sqlite.open(catalogued_only=False):
        assert {one[0] for one in alike(api)} == {"a"}
        assert "a-5" not in ids(api.read("/items/b-0/similar", k=5))


@pytest.mark.parametrize("undoing", ["return", "Order Refunded"])
def test_a_returned_purchase_is_no_liking(shop, undoing):
    shop.like("ana", "a-1")
    shop.like("ana", "b-1", type="view")
    shop.like("ana", "b-1", type="purchase")
    assert ids(shop.list_for("ana"))[0].startswith("b-")
    shop.like("ana", "b-1", type=undoing)
    reply = shop.list_for("ana", k=100)
    assert all(item_id.startswith("a-") for item_id in ids(reply)[:10])
    assert "b-1" not in ids(reply)


@pytest.mark.parametrize("quantities", [(1, 3), (3, 1)])
def test_a_return_leaves_an_earlier_purchase_of_any_weight_standing(shop, quantities):
    for days_ago, quantity in zip((2, 1), quantities, strict=True):
        shop.like("ana", "b-1", type="purchase", weight=quantity, timestamp=time.time() - days_ago * DAY)
    shop.like("ana", "b-1", type="return")
    assert shop.list_for("ana", explain=True)["items"][0]["because"][0]["item_id"] == "b-1"


def test_what_a_user_keeps_ignoring_sinks_for_them_alone_and_for_a_while(shop):
    top, others = shop.ids_for("a0", k=3), shop.ids_for("a1")
    shop.like("a0", *top * 2, type="impression")
    assert shop.ids_for("a0", k=3) == top
    shop.like("a0", *top * 28, type="impression")
    assert not set(top) & set(shop.ids_for("a0"))
    assert shop.ids_for("a1") == others

    top = shop.ids_for("b0", k=3)
    shop.like("b0", *top * 30, type="impression", timestamp=time.time() - 20 * DAY)
    assert shop.ids_for("b0", k=3) == top


def test_choosing_an_item_clears_its_impressions(shop):
    shop.like("a0", *["a-29"] * 30, type="impression")
    shop.like("a0", "a-29")
    assert "fatigue" not in shop.list_for("a0", explain=True)["items"][0]["parts"]


@pytest.mark.parametrize(("event_type", "users"), [("report", 5), ("hide", 5), ("dislike", 200), ("skip", 2000)])
def test_what_many_dislike_or_ignore_sinks_for_all(shop, event_type, users):
    best = shop.ids_for("stranger")[0]
    shop.send(by_many(users, best, type=event_type))
    assert best not in shop.ids_for("stranger")


@pytest.mark.parametrize("event_type", ["dislike", "impression"])
def test_one_user_cannot_bury_an_item(shop, event_type):
    before = scores(shop.list_for("stranger"))
    shop.like("bot", *[next(iter(before))] * 2000, type=event_type)
    assert scores(shop.list_for("stranger", k=100)).get(next(iter(before))) == pytest.approx(
        max(before.values()), abs=0.02
    )


def test_an_item_that_is_clicked_when_shown_does_not_sink(shop):
    shop.send(by_many(2000, "a-0", type="impression") + by_many(200, "a-0"))
    [first, *_] = shop.list_for("stranger", explain=True)["items"]
    assert (first["item_id"], first["parts"]["reception"]) == ("a-0", 0)


def test_a_stray_id_and_a_back_dated_bot_enter_no_list(rather_on_sqlite, shop):
    now = time.time()
    shop.like("typist", "TYPO")
    for week in range(1, 30):
        shop.like("bot", *(item for n in range(30) for item in (f"a-{n}", "spam")), timestamp=now - 7 * DAY * week)
    for _ in ("at once", "after a retrain"):
        lists = [shop.ids_for(f"a{n}") + ids(for_cart(shop, f"a-{n}")) for n in range(20)]
        assert not {"TYPO", "spam"} & {item_id for listed in lists for item_id in listed}
        rather_on_sqlite.train()


def test_old_events_that_arrive_late_hardly_change_a_list(shop):
    users, long_ago = [f"{letter}{n}" for letter in "ab" for n in range(20)], time.time() - 730 * DAY
    before = [set(shop.ids_for(user)) for user in users]
    for n in range(20):
        shop.send([event | {"timestamp": long_ago + n} for event in by_many(100, f"a-{29 - n % 10}")])
    kept = [len(listed & set(shop.ids_for(user))) for user, listed in zip(users, before, strict=True)]
    assert sum(kept) >= 9 * len(users)


def test_exploring_favours_what_is_new(shop):
    old = [{"item_id": f"old{n}", "published_at": time.time() - (20 + n % 200) * DAY} for n in range(2000)]
    shop.call("POST", "/items", [*old, {"item_id": "new1"}, {"item_id": "new2"}])
    listed = [item for _ in range(200) for item in shop.list_for("a0", explore=0.2, explain=True)["items"]]
    explored = [item for item in listed if item["source"] == "explore"]
    assert sum(item["item_id"].startswith("new") for item in explored) > 0.7 * len(explored) > 0
    assert {item["reason"]["kind"] for item in explored} == {"explore"}


def test_a_newcomer_gets_their_segments_list(shop):
    assert shop.list_for("ana")["strategy"] == "popular"
    for country in "AB":
        shop.call("PATCH", "/users/ana", {"attributes": {"country": country}})
        for reply in (
            shop.list_for("ana", explain=True),
            for_cart(shop, user_attributes={"country": country}, explain=True),
        ):
            assert {item_id[0] for item_id in ids(reply)} == {country.lower()}
            assert "segment" in {item["reason"]["kind"] for item in reply["items"]}
    assert {item_id[0] for item_id in ids(for_cart(shop, user_id="ana", user_attributes={"country": "A"}))} == {"a"}
    assert {item_id[0] for item_id in shop.ids_for("ana")} == {"b"}


def test_the_stated_reason_is_the_part_that_most_lifts_the_item(shop):
    parts_of = {"history": {"taste", "content"}, "together": {"covisits"}, "popular": {"trend"}, "again": {"repeat"}}
    shop.like("ana", *["a-1"] * 30, "a-2")
    shop.like("ana", "b-0", type="dislike")
    listed = shop.list_for("ana", k=100, include_seen=True, explain=True)["items"]
    means = {name: sum(item["parts"][name] for item in listed) / len(listed) for name in listed[0]["parts"]}
    for item in listed[:25]:
        assert max(means, key=lambda name: item["parts"][name] - means[name]) in parts_of[item["reason"]["kind"]]
        assert set(item["reason"].get("item_ids", [])) <= {"a-1", "a-2"}
    assert not any(item["reason"]["kind"] == "history" and item["parts"]["taste"] <= 0 for item in listed)
    assert ["b-0"] in [item.get("lowered_by") for item in listed]
    assert {item["reason"]["text"] for item in shop.list_for("stranger", explain=True)["items"]} <= {
        "Popular",
        "Popular now",
    }


def test_an_item_that_few_chose_is_not_called_popular(shop):
    shop.send(by_many(2, "rare"))
    [item] = for_cart(shop, candidates=["rare"], explain=True)["items"]
    assert item["reason"]["text"] != "Popular"


def test_a_users_own_events_give_no_covisits_after_a_take_back(shop):
    for user in ("ana", "bo"):
        shop.like(user, "x", "y", "z")
    shop.call("DELETE", "/users/ana/interactions/z")
    shop.call("DELETE", "/users/bo")
    assert shop.read("/users/ana/margin", positive="z", negative="b-0")["parts"]["covisits"] == 0
