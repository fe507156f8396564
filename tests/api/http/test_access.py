import re

import pytest

from app.api.http.routing import Route

KEYS = {"api_key": "shop-secret", "admin_key": "admin-secret", "merchandiser_key": "shelf-secret"}
# Spelt out, so that adding or opening a route means changing this test.
PUBLIC = {"GET /health/live", "GET /health/ready", "POST /storefront/lists", "POST /storefront/events"}
PUBLIC |= {"POST /webhooks/shopify", "POST /webhooks/woocommerce"}
DAILY_WORK = {
    "POST /interactions",
    "DELETE /users/1/interactions/1",
    "POST /users/1/merge",
    "PUT /orders/1",
    "PUT /users/1",
    "PATCH /users/1",
    "GET /users/1/recommendations",
    "POST /recommendations",
    "POST /pages",
    "GET /items/1/similar",
    "GET /items/1/together",
    "POST /items",
    *(f"POST /v1/{call}" for call in ("batch", "track", "identify", "alias", "delete", "page", "screen", "group")),
    *(f"{method} /items/1" for method in ("GET", "PUT", "PATCH", "DELETE")),
}
MERCHANDISING = {
    *(f"GET /{path}" for path in ("role", "attributes", "items", "items/1", "placements", "reports", "experiments")),
    *(f"{method} /{kind}/1" for method in ("GET", "PUT", "DELETE") for kind in ("placements", "experiments")),
    "POST /experiments/1/stop",
    "POST /previews",
    "GET /open-users",
    "PATCH /items/1",
}
ADMIN_ONLY = {
    *(f"GET /users/1{part}" for part in ("", "/margin", "/margins", "/interactions", "/export", "/orders")),
    *(f"GET /{path}" for path in ("users", "orders/1", "status", "activity", "metrics")),
    *(f"GET /{kind}{one}" for kind in ("trainings", "models") for one in ("", "/1")),
    "DELETE /users/1",
    "PUT /open-users/1",
    "DELETE /open-users/1",
    "POST /trainings",
    "POST /models/1/activate",
    "DELETE /models/pin",
}


def every_call(api):
    paths = api.client.app.openapi()["paths"]
    return {f"{method.upper()} {re.sub(r'{.*?}', '1', path)}" for path in paths for method in paths[path]}


def admitted(api, **headers):
    return {
        call for call in every_call(api) if api.request(*call.split(), headers=headers).status_code not in (401, 403)
    }


def test_every_route_is_closed_unless_the_key_opens_it(rather_on_sqlite):
    api = rather_on_sqlite.open(**KEYS)
    for wrong in ("", "Bearer", "Bearer shop-secre", "Basic admin-secret", "admin-secret", "Bearer é".encode()):
        assert admitted(api, Authorization=wrong) == PUBLIC
    assert admitted(api, Authorization="Bearer shop-secret") == PUBLIC | DAILY_WORK
    assert admitted(api, Authorization="Bearer shelf-secret") == PUBLIC | MERCHANDISING
    assert admitted(api, Authorization="bearer admin-secret") == every_call(api)
    assert every_call(api) - PUBLIC - DAILY_WORK - MERCHANDISING == ADMIN_ONLY
    assert api.get("/status").headers["WWW-Authenticate"] == "Bearer"
    assert api.delete("/items/1?purge=true", headers={"Authorization": "Bearer shop-secret"}).status_code == 403


def test_a_merchandiser_blocks_items_but_neither_edits_them_nor_has_lists_counted(rather_on_sqlite):
    api = rather_on_sqlite.open(**KEYS)
    shop, admin, own = ({"Authorization": f"Bearer {key}"} for key in KEYS.values())
    api.put("/items/mug", json={}, headers=shop)
    assert [api.get("/role", headers=one).json()["role"] for one in (admin, own)] == ["admin", "merchandiser"]
    assert api.patch("/items/mug", json={"blocked": True}, headers=own).json()["blocked"]
    for body in {}, {"title": "Jug"}, {"blocked": False, "available": False}:
        assert api.patch("/items/mug", json=body, headers=own).status_code == 403
    for query, status in {"track=false": 200, "track=true": 403, "track=false&user_id=ana": 403}.items():
        assert {api.get(f"/items/mug/{kind}?{query}", headers=own).status_code for kind in ("similar", "together")} == {
            status
        }
    assert api.post("/v1/track", json={"writeKey": "shelf-secret"}).status_code == 403


def test_only_static_pages_pass_by_the_check(rather_on_sqlite):
    api = rather_on_sqlite.open(**KEYS)
    unchecked = {route.path for route in api.client.app.routes if not isinstance(route, Route)}
    assert unchecked == {"/", "/dashboard", "/dashboard/access.json", "/docs", "/openapi.json", "/static-offline-docs"}


@pytest.mark.parametrize("name", KEYS)
def test_any_key_alone_closes_the_service(rather_on_sqlite, name):
    assert admitted(rather_on_sqlite.open(**{name: KEYS[name]}), Authorization="Bearer ") == PUBLIC


def test_without_keys_another_sites_page_can_neither_read_nor_write(rather_on_sqlite):
    api = rather_on_sqlite.open(allowed_hosts="Recs.Shop.example")
    for origin in ("https://other.example", "null", "http://localhost:3000"):
        assert admitted(api, Host="localhost:8000", Origin=origin) == PUBLIC
    for rebound in ("other.example:8000", "localhost.other.example", "127.0.0.1.other.example"):
        assert admitted(api, Host=rebound, Origin=f"http://{rebound}") == admitted(api, Host=rebound) == PUBLIC
    for host in ("localhost:8000", "127.0.0.1:8000", "[::1]:8000", "api:8000", "recs.shop.example"):
        assert admitted(api, Host=host, Origin=f"http://{host}") == every_call(api)


def test_serving_beyond_loopback_needs_a_key(rather_on_sqlite):
    result = rather_on_sqlite.run("serve", "--host", "0.0.0.0")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "RATHER_ALLOW_NO_KEY" in result.stderr
