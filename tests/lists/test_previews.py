import pytest

from app.domain import times
from tests.harness import ids

DAY = 86_400


def days_ahead(days):
    return times.now() // times.SECOND + days * DAY


@pytest.fixture
def shop(rather_on_sqlite):
    """`1` to `6` are in the kitchen, and the higher are newer and dearer. The tee is older still, in three sizes."""
    api = rather_on_sqlite.open(catalogued_only=True)
    goods = [
        {"item_id": n, "title": f"Pot {n}", "categories": ["kitchen"], "published_at": days_ahead(n - 10)}
        | {"attributes": {"price": n, "brand": "ab"[n % 2]}}
        for n in range(1, 7)
    ]
    tees = [
        {"item_id": f"tee-{size}", "categories": ["clothes"], "published_at": days_ahead(-20), "available": size != "S"}
        | {"attributes": {"family": "tee", "size": size, "price": 9}}
        for size in "SML"
    ]
    absent = [
        {"item_id": "sold", "available": False},
        {"item_id": "banned", "title": "Banned", "blocked": True},
        {"item_id": "soon", "published_at": days_ahead(3)},
        {"item_id": "gone", "expires_at": days_ahead(-1)},
    ]
    api.call("POST", "/items", goods + tees + absent)
    api.like("ana", "6", "stray")
    api.like("ana", "5", type="dislike")
    api.like("ana", "4", type="impression")
    return api


def preview(api, **body):
    return api.call("POST", "/previews", body)


def test_a_preview_is_the_list_that_is_served_and_counts_nowhere(shop):
    options = {"k": 3, "category": ["kitchen", "clothes"], "pin": [{"item_id": "tee", "position": 2}]}
    shop.call("PUT", "/placements/home", {"options": options})
    variants = [{"strategy": "newest", "category": ["kitchen"]}, {"strategy": "similar"}]
    named = [{"name": name, "share": 0.5, "options": own} for name, own in zip("ab", variants, strict=True)]
    shop.call("PUT", "/experiments/test", {"placement": "home", "variants": named})
    seen = {}
    for user in None, "ana", *"uvwxyz":
        asked = {"placement": "home", "user_id": user, "item_id": "1", "history": ["2"]}
        found = preview(shop, **asked)
        served = shop.call("POST", "/recommendations", asked | {"details": True, "explain": True, "track": False})
        assert [one | {"score": 0, "parts": 0} for one in found["items"]] == [
            one | {"score": 0, "parts": 0} for one in served["items"]
        ]
        assert (found["experiment"], found["variant"]) == ("test", served.get("variant"))
        assert found["user_known"] == (user and user == "ana")
        seen[found["variant"]] = any(one.startswith("tee") for one in ids(found))
    assert seen == {None: True, "a": False, "b": True}, "a variant's categories narrow the placement's"
    assert shop.read("/reports")["rows"] == []
    assert [one["users"] for one in shop.read("/experiments/test")["variants"]] == [0, 0]
    assert shop.post("/previews", json={"placement": "hom"}).status_code == 404


def test_a_preview_is_of_any_date_and_changes_no_list_of_today(shop):
    pin = {"item_id": "3", "position": 1, "starts_at": days_ahead(2), "ends_at": days_ahead(4)}
    options = {"strategy": "newest", "pin": [pin], "max_age": 7.5 * DAY}
    shop.call("PUT", "/placements/home", {"options": options})
    found = [ids(preview(shop, placement="home", at=days_ahead(days))) for days in (-5, 0, 2, 3)]
    assert found == [["gone", "5", "4", "3", "2", "1"], ["6", "5", "4", "3"], ["6", "5"], ["soon", "6"]]
    assert ids(preview(shop, options=options | {"max_age": None, "k": 2}, at=days_ahead(3))) == ["3", "soon"]
    assert shop.ids_for("ben", placement="home") == found[1]


def test_each_cause_of_an_absence_is_named(shop):
    later = {"item_id": "1", "position": 1, "starts_at": "2099-01-07T00:00:00Z"}
    for item, options, code, place, words in [
        ("4", {}, "listed", 1, "place 1"),
        ("tee", {"category": ["clothes"]}, "listed", 1, ""),
        ("tee-L", {"pin": [{"item_id": "tee-M", "position": 2}]}, "other_variant", 2, ""),
        ("nothing", {}, "unknown", None, ""),
        ("4", {"hidden": True}, "hidden", None, ""),
        ("banned", {}, "blocked", None, ""),
        ("sold", {"pin": [{"item_id": "sold", "position": 1}]}, "out_of_stock", None, ""),
        ("tee-S", {}, "out_of_stock", None, ""),
        ("soon", {}, "unpublished", None, ""),
        ("gone", {}, "expired", None, ""),
        ("stray", {}, "uncatalogued", None, ""),
        ("4", {"filter": ["price>0", "price<4"]}, "filtered", None, "by the rule “price<4”."),
        ("tee", {"filter": ["size=S"]}, "filtered", None, "size=S"),
        ("tee", {"category": ["kitchen"]}, "filtered", None, "only kitchen"),
        ("4", {"exclude_category": ["kitchen"]}, "filtered", None, "never kitchen"),
        ("1", {"max_age": 8 * DAY}, "filtered", None, "age"),
        ("4", {"same": ["brand"]}, "filtered", None, "same brand"),
        ("1", {"different": ["brand"]}, "filtered", None, "another brand"),
        ("3", {}, "asked_about", None, ""),
        ("tee-M", {"exclude": ["tee"]}, "excluded", None, ""),
        ("5", {}, "disliked", None, ""),
        ("6", {}, "seen", None, ""),
        ("4", {"exclude_shown_within": DAY}, "shown_lately", None, ""),
        ("1", {"pin": [later]}, "pinned_later", 3, "7 January 2099"),
        ("1", {"pin": [{"item_id": "1", "position": 1, "ends_at": "2020-02-03"}]}, "outranked", 3, "3 February 2020"),
        ("4", {"pin": [{"item_id": "4", "position": 3}]}, "pinned_below", 3, ""),
        ("1", {"strategy": "together"}, "not_in_strategy", None, "bought with"),
        ("1", {"strategy": "recent"}, "not_in_strategy", None, "chosen before"),
        ("1", {"strategy": "together", "fallback": "newest"}, "outranked", 3, ""),
        ("2", {"distinct_by": "brand"}, "distinct", None, "1 of each brand"),
        ("2", {"distinct_by": "brand"}, "distinct", None, "Without that rule, its place would be 2."),
        ("4", {"offset": 1}, "skipped", 1, ""),
        ("tee", {}, "outranked", 4, "its place is 4, and the shelf ends at 2"),
        ("tee-L", {"variants": True, "filter": ["size in L"], "offset": 1}, "skipped", 1, ""),
    ]:
        asked = {"options": {"strategy": "newest", "k": 2} | options, "user_id": "ana", "item_id": "3"}
        why = preview(shop, **asked, why=item)["why"]
        assert (why["code"], why["place"], words in why["text"]) == (code, place, True), (item, options, why)

    shop.call("PATCH", "/users/ana", {"mute": ["brand=a"]})
    assert preview(shop, user_id="ana", why="4")["why"]["code"] == "muted"
    assert "none is given" in preview(shop, options={"strategy": "together"}, why="4")["why"]["text"]
    assert "and it was not" in preview(shop, options={"strategy": "again"}, why="4")["why"]["text"]
    for page, is_told in (None, True), ("3", False):
        found = preview(shop, options={"strategy": "similar"}, item_id=page, why="4")
        assert ["what is popular" in text for text in (found["why"]["text"], str(found["warnings"]))] == [is_told] * 2
    shop.like("ben", "4")
    for user, is_told in (None, True), ("ben", False):
        found = preview(shop, options={"strategy": "again", "fallback": "newest"}, user_id=user, why="4")
        assert ["other products fill" in text for text in (found["why"]["text"], str(found["warnings"]))] == [
            is_told
        ] * 2


def test_a_place_on_a_product_pages_shelf_says_if_it_is_for_no_page(shop):
    shop.like("ben", "3")
    for user in None, "ben":
        for options in {"strategy": "similar"}, {"strategy": "together", "fallback": "similar"}:
            on_no_page, on_a_page = (
                preview(shop, options=options, user_id=user, item_id=one, why="4") for one in (None, "3")
            )
            assert "No product's page is given" in on_no_page["why"]["text"]
            assert "No product's page" not in str(on_a_page)


def test_an_answer_names_the_visit_and_says_what_kind_of_place_it_gives(shop):
    def text(options, **body):
        return preview(shop, options={"k": 1} | options, why="1", **body)["why"]["text"]

    for strategy in "personalized", "similar", "together":
        for page in None, "3":
            said = text({"strategy": strategy}, history=["1"], item_id=page, user_id="ana")
            assert said == "It has just been viewed, or is in the cart."
    assert "chosen before this visit, and it was not" in text({"strategy": "again"}, history=["1"])
    assert text({"strategy": "newest"}) == "It is outranked: its place is 6, and the shelf ends at 1."
    assert "its place is 6 before the list is varied" in text({"strategy": "newest", "diversity": 0.1})
    assert "“recent” does not list it" in text({"strategy": "recent", "fallback": "newest"}, history=["2"])


@pytest.mark.parametrize("rules", [{}, {"distinct_by": "brand"}])
def test_a_fallback_that_could_list_a_product_hides_no_cause(shop, rules):
    for body in {"user_id": "ana", "why": "6"}, {"history": ["1"], "why": "1"}:
        alone, filled = (
            preview(shop, options={"strategy": "newest", "k": 1} | rules | own, **body)["why"]
            for own in ({}, {"fallback": "bestsellers"})
        )
        assert (alone["code"], filled["code"]) == ("seen", "seen")
        assert filled["text"].startswith(f"{alone['text']} So it could only fill a place that is left. ")


def test_a_pin_that_the_visit_cancels_is_named_wherever_its_product_ends_up(shop):
    for own, rest in [
        ({}, ""),
        ({"fallback": "bestsellers", "distinct_by": "brand"}, ""),
        ({"include_seen": True}, " Without that pin, it is outranked: its place is 6, and the shelf ends at 1."),
        ({"include_seen": True, "k": 6}, " Without that pin, it is here, at place 6."),
    ]:
        options = {"strategy": "newest", "k": 1, "pin": [{"item_id": "1", "position": 1}]} | own
        why = preview(shop, options=options, history=["1"], why="1")["why"]
        assert why["code"] == "pin_skipped"
        assert why["text"] == f"It has just been viewed, or is in the cart, so its pin is skipped.{rest}"
        assert preview(shop, options=options, history=["1"], item_id="3", why="1")["why"]["code"] == "listed"


def test_bought_together_on_no_page_says_that_it_goes_by_the_shoppers_products(shop):
    for body in {"user_id": "ana"}, {"history": ["2"]}:
        text = preview(shop, options={"strategy": "together"}, why="1", **body)["why"]["text"]
        assert text.startswith("This shelf shows only what is often bought with this shopper's latest products")


def test_what_would_go_wrong_is_warned_of(shop):
    def said(**body):
        return " ".join(preview(shop, **body)["warnings"])

    assert said(user_id="ana") == ""
    assert "'kitchn'" in said(options={"category": ["kitchn"]})
    assert "Did you mean 'kitchen'?" in said(options={"category": ["Kitchen"]})
    assert "empty: no available product" in said(options={"filter": ["price>4", "price<3"]})
    assert "empty: “together” needs" in said(options={"strategy": "together"})
    assert "a new shopper gets an empty list" in said(options={"strategy": "recent"}, user_id="ana")
    assert "'nothing'" in said(item_id="nothing")
    others = [{"name": "twin"}, {"name": "near", "options": {"max_age": 99 * DAY}}, {"name": "off", "hidden": True}]
    assert said(variant={"options": {"k": 10}}, other_variants=others) == (
        "It does not differ from “twin”. It gives the same list as “near” here. Try another shopper or product."
    )

    shop.call("PUT", "/placements/home", {"options": {"strategy": "newest"}})
    options = {"a": {}, "b": {"k": 10}, "c": {"strategy": "together"}, "d": {"hidden": True}}
    variants = [{"name": name, "share": 0.25, "options": own} for name, own in options.items()]
    alike, empty = shop.call("PUT", "/experiments/test", {"placement": "home", "variants": variants})["warnings"]
    assert (alike, empty.split(":")[0]) == ("“b” does not differ from “a”.", "“c” gives a new shopper an empty list")
    [warning] = shop.read("/items/1/together", placement="home")["warnings"]
    assert "'newest'" in warning
