import gzip
import json

import pytest
from pydantic import ValidationError

from app.settings import Settings
from tests.harness import ids
from tests.storefront.shop import GOODS, ORIGIN, SETTINGS, VISITOR, signed, stock

USER = f"visitor:{VISITOR}"


def post(api, route, **body):
    """As a browser does, with no key."""
    headers = {"Origin": ORIGIN, "Content-Type": "text/plain;charset=UTF-8", "Authorization": ""}
    return api.post(f"/storefront/{route}", content=json.dumps(body), headers=headers)


def lists(api, *placements, **body):
    reply = post(api, "lists", placements=placements, **body)
    assert reply.is_success, reply.text
    return reply.json()["lists"]


def view(api, *item_ids, **who):
    return post(api, "events", events=[{"item_id": item_id} for item_id in item_ids], **who).json()


def history(api, user_id):
    return [event["item_id"] for event in api.history(user_id)]


@pytest.fixture
def shop(rather_on_sqlite):
    return stock(rather_on_sqlite.open(**SETTINGS))


def test_the_storefront_is_off_until_origins_are_set_and_then_needs_keys(rather_on_sqlite, cli):
    api = rather_on_sqlite.open()
    for reply in api.get("/storefront/rather.js"), post(api, "lists", placements=["home"]), post(api, "events"):
        assert reply.status_code == 404
        assert "RATHER_STOREFRONT_ORIGINS" in reply.text
    with pytest.raises(Exception, match="RATHER_ADMIN_KEY"):
        cli.run("serve", RATHER_STOREFRONT_ORIGINS=ORIGIN, RATHER_ALLOW_NO_KEY="true")


def test_origins_are_read_as_people_write_them():
    written = "HTTPS://Shop.example/, https://www.shop.example:443 http://localhost:3000,https://bücher.example"
    assert Settings(storefront_origins=written).storefront_origins == {
        *("https://shop.example", "https://www.shop.example", "http://localhost:3000", "https://xn--bcher-kva.example")
    }
    for wrong in "shop.example", "*", "https://*.shop.example", "https://shop.example/store":
        with pytest.raises(ValidationError, match="must be origins"):
            Settings(storefront_origins=wrong)


def test_a_list_is_that_of_a_page_with_only_public_fields(shop, rather_on_sqlite):
    shop.call("PUT", "/placements/home", {"options": {"k": 4, "details": True, "explain": True}, "public": True})
    page = shop.call("POST", "/pages", {"item_id": "item-1", "lists": [{"placement": "home"}, {"placement": "more"}]})

    home, more = lists(shop, "home", "more", item_id="item-1")

    assert [ids(home), ids(more)] == [ids(one) for one in page["lists"]]
    assert home.keys() == {"placement", "recommendation_id", "strategy", "items"}
    card = {"item_id": "item-0", "title": "Item-0", "price": 9.5, "url": "/item-0", "image_url": None}
    assert home["items"][0] == card
    with_brands = rather_on_sqlite.open(**SETTINGS, public_attributes="brand, item_id")
    assert lists(with_brands, "home")[0]["items"][0] == card | {"brand": "B"}
    assert ids(lists(shop, "home", exclude=["item-0"], history=["item-1"])[0]) == GOODS[2:6]


def test_the_next_list_has_an_edit_and_a_variant_has_what_its_parent_says(shop):
    lists(shop, "home")
    shop.call("PATCH", "/items/item-0", {"attributes": {"price": 5, "family": "tee"}})
    shop.call("PUT", "/items/tee", {"attributes": {"image_url": "/tee.png"}})

    card = lists(shop, "home")[0]["items"][0]

    assert (card["family"], card["price"], card["image_url"]) == ("tee", 5, "/tee.png")
    assert view(shop, "tee", visitor=VISITOR) == view(shop, "tee", visitor=VISITOR) == {"accepted": 1, "ignored": 0}


def test_a_wrong_placement_costs_only_its_own_list_from_the_very_next_request(shop):
    staff, home, missing = lists(shop, "staff", "home", "missing", item_id="unknown")
    assert (staff["items"], ids(home)) == ([], GOODS[:4])
    assert staff["error"] == missing["error"], "nothing tells which placements exist"

    shop.call("PUT", "/placements/home", {"options": {"k": 4}})
    assert [len(one["items"]) for one in lists(shop, "home", "more")] == [0, 8]
    shop.call("DELETE", "/placements/more")
    assert [len(one["items"]) for one in lists(shop, "more", "recent", history=["item-3"])] == [0, 1]


@pytest.mark.parametrize(
    ("route", "body", "status"),
    [
        *(("lists", {"placements": ["home"], name: 5}, 422) for name in ("k", "filter", "user_attributes")),
        ("lists", {"placements": ["home"], "visitor": "u29"}, 422),
        ("lists", {"placements": ["home"] * 21}, 422),
        ("lists", {"placements": ["recent"], "user_id": "u29"}, 403),
        ("lists", {"placements": ["recent"], **signed("u0"), "user_id": "u29"}, 403),
        ("lists", {"placements": ["recent"], "user_id": USER, "signature": "é"}, 403),
        ("lists", {"placements": ["home"], "history": ["x" * 70_000]}, 413),
        ("events", {"user_id": "u29", "signature": "", "events": [{"item_id": "item-0"}]}, 403),
        *(
            ("events", {"visitor": VISITOR, "events": [{"item_id": "item-0", name: value}]}, 422)
            for name, value in {"type": "purchase", "value": 5, "weight": 9, "timestamp": 1, "user_id": "u0"}.items()
        ),
    ],
)
def test_a_browser_is_refused_what_only_servers_may_do_and_can_read_why(guarded, route, body, status):
    before = guarded.read("/status")["interactions"]
    reply = post(guarded, route, **body)
    assert (reply.status_code, reply.headers["Access-Control-Allow-Origin"]) == (status, ORIGIN)
    assert guarded.read("/status")["interactions"] == before


def test_status_warns_of_a_wrongly_signed_login_until_one_is_right(guarded):
    def warns_after(**credentials):
        post(guarded, "lists", placements=["home"], **credentials)
        return any("RATHER_STOREFRONT_SECRET" in one for one in guarded.read("/status")["warnings"])

    assert [warns_after(user_id="u0", signature="00"), warns_after(), warns_after(**signed("u0"))] == [
        True,
        True,
        False,
    ]


def test_only_the_shops_pages_are_answered(guarded):
    for origin in "https://other.example", "https://shop.example.other.example", "http://shop.example", "null":
        reply = guarded.post("/storefront/lists", json={"placements": ["home"]}, headers={"Origin": origin})
        assert (reply.status_code, reply.headers.get("Access-Control-Allow-Origin")) == (403, None)
    for route in "lists", "events":
        preflight = guarded.options(f"/storefront/{route}", headers={"Origin": ORIGIN}).headers
        assert preflight["Access-Control-Allow-Origin"] == ORIGIN
        assert preflight["Access-Control-Allow-Headers"] == "Content-Type"
    assert guarded.post("/storefront/lists", json={"placements": ["home"]}).is_success


def test_the_script_is_small_and_takes_any_query(guarded):
    reply = guarded.get("/storefront/rather.js?ver=6.4")
    assert reply.headers["Content-Type"].startswith("text/javascript")
    assert reply.num_bytes_downloaded == len(gzip.compress(reply.content)) <= 6000


def test_without_a_visitor_nothing_is_stored(shop):
    before = shop.read("/status")
    lists(shop, "home", item_id="item-1")
    assert view(shop, "item-1") == {"accepted": 0, "ignored": 1}
    assert view(shop, "not-in-the-catalogue", visitor=VISITOR) == {"accepted": 0, "ignored": 1}

    after = shop.read("/status")
    assert all(after[name] == before[name] for name in ("interactions", "users", "items"))
    assert not any(row["lists"] for row in shop.read("/reports")["rows"])


def test_a_guests_history_follows_their_login_and_the_next_guest_is_somebody_else(rather):
    shop = stock(rather.open(**SETTINGS))
    view(shop, "item-7", visitor=VISITOR)
    assert ids(lists(shop, "recent", visitor=VISITOR.upper())[0]) == ["item-7"]

    assert ids(lists(shop, "recent", visitor=VISITOR, **signed("Ana@shop.example"))[0]) == ["item-7"]
    view(shop, "item-8", visitor=VISITOR, **signed("ana@shop.example"))
    assert ids(lists(shop, "recent", visitor=VISITOR)[0]) == []
    view(shop, "item-9", visitor=VISITOR, **signed("0"))

    assert history(shop, "ana@shop.example") == ["item-8", "item-7"]
    assert history(shop, USER) == ["item-9"]


def test_no_setting_lets_a_browser_buy(rather_on_sqlite):
    shop = stock(rather_on_sqlite.open(**SETTINGS, event_aliases={"like": "purchase"}))
    reply = post(shop, "events", visitor=VISITOR, events=[{"item_id": "item-0", "type": "like"}])
    assert reply.json() == {"accepted": 0, "ignored": 1}
