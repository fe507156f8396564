"""How much the merchandiser's key may ask about a user."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from app.domain import times
from app.store.sql.tables import allowances
from tests.harness import ids

ADMIN, MERCHANDISER = "admin", "shelves"
NEWEST_FIRST = [f"p{n}" for n in range(100)]


def open_shop(deployment, **settings):
    api = deployment.open(admin_key=ADMIN, merchandiser_key=MERCHANDISER, **{"preview_allowance": 20} | settings)
    api.headers["Authorization"] = f"Bearer {ADMIN}"
    return api


def stocked(api):
    api.call("POST", "/items", [{"item_id": one, "attributes": {"sku": one}} for one in reversed(NEWEST_FIRST)])
    api.like("ana", *NEWEST_FIRST[4::5], type="purchase")
    api.like("ben", "p99", type="purchase")
    return api


@pytest.fixture
def api(rather_on_sqlite):
    return stocked(open_shop(rather_on_sqlite))


def preview(api, user_id="ana", why=None, key=MERCHANDISER, asked=None, **options):
    body = {"user_id": user_id, "why": why, "options": {"strategy": "newest", "k": 1} | options} | (asked or {})
    reply = api.post("/previews", json=body, headers={"Authorization": f"Bearer {key}"})
    assert reply.status_code == 200, reply.text
    return reply.json()


def is_refused(reply):
    return not reply["items"] and "used up until" in (reply["withheld"] or "")


def looks_left(api, user_id="ana"):
    """Spends them. The list is empty, so each question costs one."""
    return next(n for n in range(100) if is_refused(preview(api, user_id, filter=[f"sku=none{n}"])))


def test_asking_about_each_product_ends_at_the_allowance_however_many_processes_are_asked_at_once(rather):
    replicas = stocked(open_shop(rather)), open_shop(rather)
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda n: preview(replicas[n % 2], why=NEWEST_FIRST[n]), range(60)))
    assert sum(not is_refused(one) for one in replies) == 19, "and one look for the product that is listed"
    assert {one["why"]["code"] for one in replies if is_refused(one)} == {"withheld"}

    api = replicas[0]
    assert ids(preview(api, "ben")) == ids(preview(api, None, k=1)) == ids(preview(api, key=ADMIN, k=1)) == ["p0"]


def test_a_product_or_a_question_is_paid_for_once(api):
    first = preview(api, k=10)
    assert ids(first) == api.ids_for("ana", strategy="newest")
    assert [first["looks_left"], *(preview(api, k=k)["looks_left"] for k in (10, 5, 11))] == [9, 9, 8, 6]
    assert looks_left(api) == 6
    assert is_refused(preview(api, k=10)), "else a question would go on telling of what the user does"


def test_a_refusal_is_the_same_whatever_the_user_has_met(api, monkeypatch):
    now = times.now()
    monkeypatch.setattr(times, "now", lambda: now)
    api.call("PATCH", "/items/p7", {"available": False})
    assert looks_left(api, "ana") == looks_left(api, "ben") == 20
    for why, code in ("p4", "withheld"), ("p99", "withheld"), ("p7", "out_of_stock"):
        anas, bens = (preview(api, user, why, k=10) for user in ("ana", "ben"))
        assert (anas, anas["why"]["code"]) == (bens, code)
        assert times.in_words(now + 30 * times.DAY) in anas["withheld"]

    monkeypatch.setattr(times, "now", lambda: now + 30 * times.DAY)
    assert looks_left(api) == 20


def test_places_beyond_the_list_run_out_first_and_lists_go_on(api):
    assert preview(api, why="p11")["why"]["place"] == 10
    assert ids(preview(api, offset=4)) == ["p5"]

    assert is_refused(preview(api, offset=9))
    pin = [{"item_id": "p12", "position": 500}]
    for options in {}, {"pin": pin}, {"distinct_by": "category"}:
        reply = preview(api, why="p12", **options)
        assert (ids(reply), reply["why"]["code"], reply["why"]["place"]) == (["p0"], "withheld", None)
        assert "because of its rank" in reply["why"]["text"]
    answers = [preview(api, why=one, k=5)["why"] for one in ("p5", "p9")] + [preview(api, why="p11")["why"]]
    assert [(one["code"], one["place"]) for one in answers] == [("listed", 5), ("seen", None), ("outranked", 10)]
    assert preview(api, why="p90", k=100)["why"]["code"] == "withheld"


def test_a_block_makes_a_question_new_since_it_would_tell_whether_the_user_has_met_that_product(api):
    places = []
    for item_id in "p1", "p4", "p2":
        api.call("PATCH", f"/items/{item_id}", {"blocked": True})
        places.append(preview(api, why="p11")["why"]["place"])
    assert places == [9, 9, None]


def test_each_variant_that_is_compared_costs_a_look_and_none_is_compared_beyond_the_places_shown(api):
    def is_same(options, **own):
        asked = {"variant": {"options": own}, "other_variants": [{"options": options}]}
        return any("same list" in said for said in preview(api, asked=asked)["warnings"])

    assert is_same({"exclude": ["p50"]})
    assert not is_same({"offset": 4}, pin=[{"item_id": "p5", "position": 1}])
    assert looks_left(api) == 20 - 2 * 3


def test_a_blank_place_costs_ten_looks(api):
    api.like("cy", "p1", type="view")
    api.like("cy", "p0", type="dislike")
    assert preview(api, "cy", include_seen=True)["items"] == [None]
    assert looks_left(api, "cy") == 20 - 1 - 10


def test_the_key_has_a_hundred_allowances_for_all_users_together(rather_on_sqlite):
    api = stocked(open_shop(rather_on_sqlite, preview_allowance=1))
    api.send([{"user_id": f"u{n}", "item_id": "p99"} for n in range(6)])
    replies = [preview(api, f"u{n}", k=24) for n in range(6)]
    assert [is_refused(one) for one in replies] == [False] * 4 + [True] * 2
    assert "all shoppers" in replies[-1]["withheld"]


def test_with_no_allowance_only_the_users_whom_the_admin_names_are_previewed_and_those_in_full(rather_on_sqlite):
    api = stocked(open_shop(rather_on_sqlite, preview_allowance=0, preview_users="ben, Staff@Shop.example"))
    assert (preview(api)["items"], "no shopper's" in preview(api)["withheld"]) == ([], True)
    assert "PREVIEW_USERS: no user has the id 'staff@shop.example'." in str(api.read("/status")["warnings"][-1])
    api.like("staff@shop.example", "p3", type="purchase")
    for user_id, bought in ("ben", "p99"), ("staff@shop.example", "p3"):
        limited, whole = (preview(api, user_id, key=key, strategy="again") for key in (MERCHANDISER, ADMIN))
        assert (ids(limited), limited["items"][0].keys()) == ([bought], whole["items"][0].keys())
    assert "PREVIEW_USERS" not in str(api.read("/status")["warnings"])


def test_erasure_removes_what_was_shown_for_the_user(rather, database):
    api = stocked(open_shop(rather))
    for user_id in "ana", "ben":
        preview(api, user_id)
    api.call("DELETE", "/users/ana")
    assert len(database.read(lambda connection: connection.execute(select(allowances)).all())) == 1
