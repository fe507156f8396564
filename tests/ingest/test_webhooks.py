"""Shopify's and WooCommerce's webhooks: signed, counted once, and the same in any order of arrival."""

import json
import time
from itertools import permutations

import pytest
from pydantic import ValidationError

from app.settings import Settings
from app.store.items import pulls
from tests.harness import eventually
from tests.ingest.platforms import SECRETS, deliver, post, shopify_order, shopify_refund, stamp, woocommerce_order
from tests.ingest.test_orders import HEADER, revenue
from tests.ingest.test_people import items_of
from tests.ingest.test_segment import ignored_counts, lines

T = 1_700_000_000
ANA, HEX = "ana@shop.example", "ab" * 16
GUEST = f"visitor:{HEX}"
BASKET = [("jug", 2, 25, 10), ("mug", 1, 10, 0)]


@pytest.fixture
def api(rather_on_sqlite):
    """The seeded history repeats all that touches SQL on Postgres."""
    return rather_on_sqlite.open(**SECRETS)


def refunded(api, order_id):
    return {line["item_id"]: line["refunded"] for line in api.read(f"/orders/{order_id}")["lines"]}


def from_cart(number, at, visitor=HEX, **fields):
    return shopify_order(number, BASKET, at, note_attributes=[{"name": "_rather_visitor", "value": visitor}], **fields)


def test_only_what_is_signed_with_the_secret_is_taken(rather_on_sqlite, api):
    unset = rather_on_sqlite.open()
    for topic, order in ("orders/create", shopify_order(1, BASKET, T)), ("order.created", woocommerce_order(2, T)):
        assert (post(unset, topic, order).status_code, post(api, topic, order, b"guess").status_code) == (404, 401)
    assert sum("A webhook was refused" in one for one in unset.read("/status")["warnings"]) == 2
    for headers in {}, {"X-Shopify-Hmac-Sha256": "é".encode()}:
        assert api.post("/webhooks/shopify", json={}, headers=headers).status_code == 401
    pings = [one.post("/webhooks/woocommerce", data={"webhook_id": 7}).status_code for one in (api, unset)]
    assert (pings, api.read("/status")["interactions"], ignored_counts(api)) == ([200, 404], 0, {})


def test_an_address_with_a_final_slash_is_the_same_one(api):
    assert api.post("/webhooks/shopify/", json={}).status_code == 401
    assert api.post("/webhooks/woocommerce/", data={"webhook_id": 7}).json() == {"ignored": {}}


def test_status_warns_of_a_wrong_secret_until_a_delivery_is_taken(api):
    def warnings():
        return [one for one in api.read("/status")["warnings"] if "RATHER_SHOPIFY_SECRET" in one]

    api.post("/webhooks/shopify", json={})
    assert warnings() == []
    post(api, "orders/create", order := shopify_order(1, BASKET, T), b"guess")
    assert len(warnings()) == 1
    deliver(api, "orders/create", order)
    assert warnings() == []


def test_what_is_pasted_around_shopifys_key_is_no_part_of_it():
    assert Settings(shopify_secret="“shpss_0a1b” ").shopify_secret.get_secret_value() == "shpss_0a1b"


def test_the_guides_placeholder_is_no_secret():
    with pytest.raises(ValidationError, match="placeholder"):
        Settings(shopify_secret="YOUR-WEBHOOK-KEY")


def test_what_is_signed_but_of_no_use_is_noted_with_its_cause(api):
    order = shopify_order(1, BASKET, T)
    for topic, payload, cause in [
        ("orders/create", b"<order/>", "Choose JSON"),
        ("orders/paid", order | {"line_items": [{"price": "NaN"}]}, "line_items[0].price"),
        ("orders/updated", order | {"test": True}, "test order"),
        ("customers/delete", order, "not that of a deletion"),
        ("carts/create", {}, "not used"),
        ("order.created", {"code": "woocommerce_rest_cannot_view"}, "id: is required"),
    ]:
        assert cause in deliver(api, topic, payload)[topic]
    assert (len(ignored_counts(api)), api.read("/status")["interactions"]) == (6, 0)


def test_the_platforms_own_samples_are_understood(api, cli, shared_data):
    samples = {}
    for path in (shared_data / "webhooks").glob("*.json"):
        sample = json.loads(path.read_text())
        samples[next(value for name, value in sample["headers"].items() if name.endswith("-topic"))] = sample["body"]
    changes = [topic for topic in samples if topic.startswith(("product", "inventory"))]
    assert "RATHER_CATALOGUE_URL" in deliver(api, changes[0], samples[changes[0]])["(product changes)"]
    with cli.open() as database:
        for topic in changes:
            database.write(pulls.save, pulls.Pulls("shop.example", is_under_way=True))
            assert (deliver(api, topic, samples[topic]), database.read(pulls.is_hastened)) == ({}, True)

    real = samples["orders/create"] | {"test": False, "cancelled_at": None, "financial_status": "paid"}
    deliver(api, "orders/create", real)
    assert lines(api, "jon@example.com") == [("purchase", "IPOD2008PINK", 388)]
    ignored = {topic for topic, payload in samples.items() if deliver(api, topic, payload)}
    assert ignored == {f"orders/{event}" for event in ("create", "paid", "updated", "cancelled", "edited")}
    assert (len(changes), refunded(api, 9999)) == (4, {"IPOD2008PINK": 388})
    deliver(api, "customers/delete", samples["customers/delete"] | {"id": real["customer"]["id"]})
    assert api.get("/users/jon@example.com/export").status_code == 404


def test_a_file_and_the_webhooks_of_one_order_count_once_and_refunds_are_of_goods(api, cli, file):
    for number, arrival in enumerate(permutations(range(3)), 1001):
        order = shopify_order(number, BASKET, T)
        refund = shopify_refund(order, 1, [("jug", 1, 20)], T + 9)
        refund["transactions"] = [{"kind": "refund", "status": "success", "amount": "28.00", "currency": "EUR"}]
        rows = f"#{number},{ANA},partially_refunded,EUR,50,28,{stamp(T)},,{order['id']},2,25,jug\n"
        rows += f"#{number},,,,,,,,,1,10,mug"
        steps = [
            lambda rows=rows: cli.run("import", file(HEADER + rows)),
            lambda refund=refund: deliver(api, "refunds/create", refund),
            lambda order=order, refund=refund: deliver(
                api, "orders/updated", order | {"refunds": [refund], "updated_at": T + 9}
            ),
        ]
        for step in arrival:
            steps[step]()
        deliver(api, "orders/create", order)
    assert lines(api, ANA) == sorted([("purchase", "jug", 40), ("purchase", "mug", 10), ("refund", "jug", 20)] * 6)

    cli.run("import", file(HEADER + rows.replace(",28,", ",45,")))  # The webhook of a second refund was lost.
    assert sum(refunded(api, number).values()) == pytest.approx(45)


@pytest.mark.parametrize(
    ("items", "kept", "expected"),
    [([("mug", 1, 10)], 3, (0, 7)), ([], -5, (4, 1)), ([("mug", 1, 10)], -5, (5, 10)), ([], 0, (0, 0))],
)
def test_a_shopify_refund_gives_back_what_the_shops_books_say(api, items, kept, expected):
    order = shopify_order(1, BASKET, T)
    deliver(api, "refunds/create", shopify_refund(order, 1, items, T + 9, kept))
    deliver(api, "orders/create", order)
    assert tuple(refunded(api, 1).values()) == expected
    deliver(api, "orders/delete", {"id": order["id"]})
    deliver(api, "orders/create", order)
    assert api.history(ANA) == []


@pytest.mark.parametrize(
    ("fields", "currency", "expected"),
    [({}, "EUR", (4, 1)), ({}, "JPY", (0, 0)), ({"refund_shipping_lines": [{"id": 1}]}, "EUR", (0, 0))],
)
def test_a_shopify_refund_that_has_only_a_transaction_is_shared_among_the_lines(api, fields, currency, expected):
    order = shopify_order(1, BASKET, T)
    sent = {"kind": "refund", "status": "success", "amount": "5.00", "currency": currency}
    refund = shopify_refund(order, 1, [], T + 9) | {"order_adjustments": [], "transactions": [sent]} | fields
    deliver(api, "orders/create", order)
    deliver(api, "refunds/create", refund)
    deliver(api, "orders/updated", order | {"refunds": [refund], "updated_at": T + 9})
    assert tuple(refunded(api, 1).values()) == expected


def test_a_shopify_refund_counts_while_its_money_is_on_its_way(api):
    order = shopify_order(1, BASKET, T)
    deliver(api, "orders/create", order)
    refund = shopify_refund(order, 1, [("mug", 1, 10)], T + 9, kept=10)
    deliver(api, "refunds/create", refund | {"transactions": [{"kind": "refund", "status": "pending", "amount": 10}]})
    assert refunded(api, 1) == {"jug": 0, "mug": 10}


def test_a_woocommerce_shop_whose_pages_log_in_by_number_has_its_accounts_orders_there(api):
    marked = [{"key": "_rather_login", "value": "number"}]
    for number, (customer, meta_data) in enumerate([(7, marked), (0, marked), (8, [])], 1):
        deliver(api, "order.created", woocommerce_order(number, T, customer_id=customer, meta_data=meta_data))
    assert [api.read(f"/orders/{number}")["user_id"] for number in (1, 2, 3)] == ["woocommerce:7", ANA, ANA]
    api.call("DELETE", f"/users/{ANA}")
    assert api.history("woocommerce:7") == []


def test_a_woocommerce_order_ends_the_same_in_any_order_of_arrival(api):
    for number, arrival in enumerate(permutations(range(3)), 1):
        paid = [woocommerce_order(number, T, "pending"), woocommerce_order(number, T)]
        paid.append(woocommerce_order(number, T, "completed", [12], T + 9))
        unpaid = [
            woocommerce_order(number + 10, T, status, (), T + n)
            for n, status in enumerate(["pending", "on-hold", "failed"])
        ]
        for step in arrival:
            deliver(api, "order.updated", paid[step])
            deliver(api, "order.updated", unpaid[step])
    assert lines(api, ANA) == sorted([("purchase", "jug", 40), ("purchase", "mug", 10), ("refund", "mug", 10)] * 6)


def test_a_woocommerce_order_follows_its_refunds_and_the_bin(api):
    for n, (status, refunds, expected) in enumerate(
        [
            ("completed", [6], (4, 1)),
            ("completed", [12, 24], (20, 10)),
            ("refunded", [65], (40, 10)),
            ("completed", [], (0, 0)),
        ]
    ):
        deliver(api, "order.updated", order := woocommerce_order(1, T, status, refunds, T + n))
        assert tuple(refunded(api, 1).values()) == expected
    deliver(api, "order.deleted", {"id": 1})
    assert api.history(ANA) == []
    for topic in "order.restored", "order.updated":
        deliver(api, topic, order)
        assert items_of(api, ANA) == ["jug", "mug"]


def test_items_and_buyers_with_no_sku_or_address_get_the_exports_ids(api):
    api.call("PUT", "/items/31", {"attributes": {"family": "tee"}})
    items = [
        {"product_id": 30, "variation_id": 31, "sku": "tee", "total": "10"},
        {"product_id": 30, "variation_id": 32, "sku": "tee-l", "total": "10"},
        {"product_id": 40, "variation_id": 0, "sku": "", "total": "20"},
    ]
    fields = {"line_items": items, "billing": {"email": ""}, "fee_lines": [{"total": "-4"}, {"total": "3"}]}
    deliver(api, "order.created", woocommerce_order(1, T, **fields))
    assert lines(api, "order:1") == [("purchase", "31", 9), ("purchase", "40", 18), ("purchase", "tee-l", 9)]
    items = [{"sku": None, "name": "Tee - L", "price": "5"}, {"sku": " cap ", "price": "5"}]
    deliver(api, "orders/create", shopify_order(2, [], T, email="", customer={"id": 7}, line_items=items))
    assert items_of(api, "#2") == ["Tee - L", "cap"]
    deliver(api, "customers/delete", {"id": 7})
    assert api.get("/users/%232/export").status_code == 404


@pytest.mark.parametrize("step", [1, -1])
def test_a_deleted_customer_is_erased_whichever_comes_first(api, step):
    api.send([{"user_id": id_, "item_id": "pot", "timestamp": T} for id_ in (ANA, GUEST, "bo@shop.example", "7")])
    hooks = [
        ("orders/create", from_cart(1, T, customer={"id": 700})),
        ("customer.created", {"id": 7, "email": "Bo@shop.example", "date_modified_gmt": T}),
        ("customers/delete", {"id": 700}),
        ("customer.deleted", {"id": 7}),
    ]
    for hook in hooks[::step]:
        deliver(api, *hook)
    assert [items_of(api, id_) for id_ in (ANA, GUEST, "bo@shop.example", "7")] == [[], [], [], ["pot"]]

    api.like(ANA, "new")
    api.like(GUEST, "new")
    for hook in hooks:
        deliver(api, *hook)
    assert (items_of(api, ANA), items_of(api, GUEST), api.get("/orders/1").status_code) == (["new"], ["new"], 404)
    deliver(api, "customers/redact", {"customer": {"id": 701, "email": ANA}})
    assert items_of(api, ANA) == []


@pytest.mark.parametrize("platform", ["shopify", "woocommerce"])
def test_a_guests_click_earns_their_order(rather, platform):
    api = rather.open(**SECRETS)
    api.like("bo", "jug")
    api.call("PUT", "/placements/home", {})
    variants = [{"name": name, "share": 0.5} for name in "ab"]
    api.call("PUT", "/experiments/test", {"placement": "home", "variants": variants})
    served = api.served(GUEST, placement="home")
    api.like(GUEST, "jug", type="click", recommendation_id=served["recommendation_id"])
    if platform == "shopify":
        deliver(api, "orders/create", from_cart(1, time.time()))
    else:
        deliver(
            api,
            "order.created",
            woocommerce_order(1, time.time(), meta_data=[{"key": "_rather_visitor", "value": HEX}]),
        )

    eventually(lambda: revenue(api) == 50)
    assert [row["revenue"] for row in api.read("/reports")["rows"] if row["placement"] == "home"] == [40]
    assert [one["variant"] for one in api.read(f"/users/{ANA}/export")["experiments"]] == [served["variant"]]
    assert api.history(GUEST) == []


def test_a_cart_takes_only_a_guests_past_and_opens_no_history(rather):
    api = rather.open(**SECRETS)
    api.like("bo", "own", timestamp=T)
    api.like(f"visitor:{'c' * 32}", "as guest", timestamp=T)
    api.call("POST", "/users/bo/merge", {"from_user_id": f"visitor:{'c' * 32}"})
    api.like(GUEST, "before", timestamp=T)
    api.like(GUEST, "after", timestamp=T + 9)

    for number, visitor in [*enumerate(["bo", "c" * 32, f"visitor:{HEX}", {"a": 1}, HEX], 1)] * 2:
        deliver(api, "orders/updated", from_cart(number, T + 5, visitor, line_items=[], updated_at=T + 99))
        api.like(GUEST, "next", event_id=1)

    assert [items_of(api, id_) for id_ in (ANA, "bo", GUEST)] == [["before"], ["as guest", "own"], ["after", "next"]]


def test_orders_from_one_browser_share_its_past_in_any_order_of_arrival(rather):
    api, placed = rather.open(**SECRETS), {"ana": 10, "bo": 11, "cy": 30}
    for n, arrival in enumerate(permutations(placed)):
        visitor = f"{n:032x}"
        for seconds in 5, 10.5, 11, 25, 35:
            api.like(f"visitor:{visitor}", f"at {seconds}", timestamp=T + seconds)
        for name in arrival * 2:
            order = from_cart(100 * n + placed[name], T + placed[name], visitor, email=f"{name}{n}@shop.example")
            deliver(api, "orders/create", order | {"line_items": []})

        held = [
            sorted(items_of(api, id_))
            for id_ in [*(f"{name}{n}@shop.example" for name in placed), f"visitor:{visitor}"]
        ]
        assert held == [["at 10.5", "at 5"], ["at 11"], ["at 25"], ["at 35"]], arrival


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    "other",
    [{"number": 2}, {"number": 1, "updated_at": T + 60}],
    ids=["another order in the same second", "a corrected address"],
)
def test_of_two_addresses_for_one_moment_the_same_gets_the_guests_past(api, other, step):
    api.like(GUEST, "seen", timestamp=T - 5)
    orders = [from_cart(1, T, email="bo@shop.example"), from_cart(at=T, email=ANA, **other)]
    for order in orders[::step] * 2:
        deliver(api, "orders/updated", order)

    assert ["seen" in items_of(api, id_) for id_ in (ANA, "bo@shop.example")] == [True, False]


def test_an_erased_buyers_late_order_erases_what_a_later_order_took_of_their_past(api):
    api.like(GUEST, "hers", timestamp=T)
    api.like(GUEST, "his", timestamp=T + 15)
    deliver(api, "orders/create", from_cart(2, T + 20, email="bo@shop.example", line_items=[]))
    api.call("DELETE", f"/users/{ANA}")
    deliver(api, "orders/create", from_cart(1, T + 10))

    assert [items_of(api, id_) for id_ in (ANA, "bo@shop.example", GUEST)] == [[], ["his"], []]
