"""What the merchandiser's key learns of a user from previews."""

import pytest

from tests.harness import ids, two_clusters

ADMIN, MERCHANDISER = "admin", "shelves"
USUAL = [
    *({"strategy": name} for name in ("personalized", "popular", "bestsellers", "newest", "similar", "together")),
    {"strategy": "together", "fallback": "personalized"},
    {"strategy": "popular", "include_seen": True},
]
TELLING = [
    {"strategy": "recent"},
    {"strategy": "again", "k": 1000},
    {"strategy": "together", "fallback": "recent"},
    {"include_seen": True},
    {"strategy": "together", "include_seen": True},
    {"strategy": "newest", "fallback": "personalized", "include_seen": True},
    {"variants": True},
    {"strategy": "newest", "seen_types": ["purchase"]},
    {"strategy": "newest", "exclude_shown_within": 60},
]


@pytest.fixture
def api(rather_on_sqlite):
    api = rather_on_sqlite.open(admin_key=ADMIN, merchandiser_key=MERCHANDISER)
    api.headers["Authorization"] = f"Bearer {ADMIN}"
    api.call("POST", "/items", [{"item_id": f"tee-{size}", "attributes": {"family": "tee"}} for size in "SM"])
    return api


def preview(api, key, user_id="ana", **body):
    reply = api.post("/previews", json={"user_id": user_id, **body}, headers={"Authorization": f"Bearer {key}"})
    assert reply.status_code == 200, reply.text
    return reply.json()


def test_a_usual_shelf_is_the_one_that_is_served_with_no_score_or_item_of_the_history(api, rather_on_sqlite):
    api.send(two_clusters())
    rather_on_sqlite.train(model="bpr", epochs=5)
    own = ["a-1", "a-2", "a-3"]
    api.like("ana", *own * 5, "tee-S")
    api.like("ana", "b-1", type="dislike")

    assert any(one in str(preview(api, ADMIN)) for one in own), "the admin key gets the items behind a reason"
    for options in USUAL:
        asked = {"options": options | {"pin": [{"item_id": "tee", "position": 2}]}, "item_id": "a-4", "why": "b-9"}
        whole, limited = preview(api, ADMIN, **asked), preview(api, MERCHANDISER, **asked)
        served = api.call("POST", "/recommendations", asked["options"] | {"user_id": "ana", "item_id": "a-4"})
        assert ids(limited) == ids(served)
        assert limited | {"items": []} == whole | {"items": []}
        for item, full in zip(limited["items"], whole["items"], strict=True):
            shown = {
                name: full[name] for name in ("item_id", "family", "title", "categories", "attributes") if name in full
            }
            assert item == shown | {"reason": {name: full["reason"][name] for name in ("kind", "text")}}
    assert "score" in preview(api, MERCHANDISER, user_id=None)["items"][0]


def test_a_long_list_is_cut_short(api):
    api.call("POST", "/items", [{"item_id": n} for n in range(70)])
    api.like("ana", "1")
    whole, limited = (preview(api, key, options={"strategy": "newest", "k": 1000}) for key in (ADMIN, MERCHANDISER))
    assert (len(ids(whole)), whole["withheld"]) == (70, None)
    assert (ids(limited), "50 places" in limited["withheld"]) == (ids(whole)[:50], True)


def test_a_shelf_that_would_tell_the_history_has_one_reply_for_every_user(api):
    api.call("POST", "/items", [{"item_id": "mug"}, {"item_id": "jug"}, {"item_id": "sold", "available": False}])
    api.like("ana", "mug", "mug", "tee-S", "sold", type="purchase")
    api.like("ana", "jug", type="impression")
    api.like("ben", "jug", type="view")
    api.like("ben", "mug", type="dislike")
    pins = [{"item_id": "mug", "position": 1}, {"item_id": "jug", "position": 1, "starts_at": "2099-01-07"}]
    guess = {"options": {"strategy": "newest", "k": 1}}
    without_a_page = [
        {"options": {"strategy": "similar"}},
        {"options": {"strategy": "similar", "include_seen": True}, "history": ["unknown"]},
        {"options": {"strategy": "newest", "fallback": "together"}},
        {"options": {}, "variant": {"options": {"strategy": "together"}}},
    ]
    for asked in [*({"options": options, "item_id": "tee-M"} for options in TELLING), *without_a_page]:
        asked = asked | {"options": asked["options"] | {"pin": pins}, "other_variants": [guess]}
        for why, code in ("mug", "withheld"), ("jug", "pinned_later"), ("sold", "out_of_stock"):
            anas, bens = (preview(api, MERCHANDISER, user, **asked, why=why) for user in ("ana", "ben"))
            assert anas == bens, asked
            assert (anas["items"], "admin key" in anas["withheld"], anas["why"]["code"]) == ([], True, code), asked
        assert preview(api, ADMIN, **asked)["items"]

    for page in {"item_id": "jug"}, {"history": ["jug"]}:
        assert preview(api, MERCHANDISER, options={"strategy": "similar"}, **page)["withheld"] is None
    assert preview(api, MERCHANDISER, options={"strategy": "recent", "hidden": True})["withheld"] is None


def test_no_list_is_compared_with_one_that_would_tell_the_history(api):
    api.like("ana", "mug")
    asked = {
        "options": {"k": 1},
        "variant": {"options": {"pin": [{"item_id": "mug", "position": 1}]}},
        "other_variants": [{"options": {"strategy": "recent"}}],
    }
    said = [" ".join(preview(api, key, **asked)["warnings"]) for key in (ADMIN, MERCHANDISER)]
    assert ["same list" in one for one in said] == [True, False]


def test_a_running_experiments_variant_decides_what_is_withheld(api):
    api.call("PUT", "/placements/home", {})
    variants = [{"name": "a", "share": 0.5}, {"name": "b", "share": 0.5, "options": {"strategy": "recent"}}]
    api.call("PUT", "/experiments/test", {"placement": "home", "variants": variants})
    replies = [preview(api, MERCHANDISER, user, placement="home") for user in "stuvwxyz"]
    assert {(one["variant"], bool(one["withheld"])) for one in replies} == {("a", False), ("b", True)}


def test_why_is_alike_for_a_product_that_was_viewed_bought_disliked_or_muted(api):
    met = "viewed", "bought", "disliked", "muted"
    api.call("POST", "/items", [{"item_id": one, "categories": [one]} for one in (*met, "page", "first", "other")])
    api.like("ana", "viewed", type="view")
    api.like("ana", "bought", type="purchase")
    api.like("ana", "disliked", type="dislike")
    api.call("PATCH", "/users/ana", {"mute": ["category=muted"]})

    def why(key, item_id, options, pin=()):
        options = options | {"k": 1, "pin": [{"item_id": "first", "position": 1}, *pin]}
        answer = preview(api, key, options=options, item_id="page", why=item_id)["why"]
        return answer["code"], answer["place"], answer["text"]

    codes = []
    for options in USUAL:
        assert len({why(ADMIN, one, options) for one in met}) > 1
        [(code, place, _)] = {why(MERCHANDISER, one, options) for one in met}
        codes.append(code)
        assert place is None
        assert why(MERCHANDISER, "other", options) == why(ADMIN, "other", options)
    assert codes == ["seen", "seen", "withheld", "seen", "withheld", "withheld", "withheld", "withheld"]
    assert why(MERCHANDISER, "bought", {}, [{"item_id": "bought", "position": 2}])[0] == "pinned_below"
