"""What the merchandiser's key learns of a user from previews."""

import pytest

from tests.harness import ids, two_clusters

ADMIN, MERCHANDISER = "admin", "shelves"
SEEN = "This shopper has seen it already, or does not want it."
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
    {"strategy": "newest", "fallback": "personalized", "include_seen": True},
    {"variants": True},
    {"strategy": "newest", "seen_types": ["purchase"]},
    {"strategy": "newest", "exclude_shown_within": 60},
]


@pytest.fixture
def api(rather_on_sqlite):
    api = rather_on_sqlite.open(admin_key=ADMIN, merchandiser_key=MERCHANDISER, preview_allowance=10_000)
    api.headers["Authorization"] = f"Bearer {ADMIN}"
    api.call("POST", "/items", [{"item_id": f"tee-{size}", "attributes": {"family": "tee"}} for size in "SM"])
    return api


def preview(api, key, user_id="ana", **body):
    reply = api.post("/previews", json={"user_id": user_id, **body}, headers={"Authorization": f"Bearer {key}"})
    assert reply.status_code == 200, reply.text
    return reply.json()


def test_a_usual_shelf_is_the_one_that_is_served_with_no_score_or_item_of_the_history(api, rather_on_sqlite):
    api.send(two_clusters())
    api.like("ben", "b-2", type="purchase")
    api.call("POST", "/items", [{"item_id": one, "title": "Tea pot"} for one in ("new", "newer")])
    rather_on_sqlite.train(model="bpr", epochs=5)
    own = [f"a-{n}" for n in range(10, 25)]
    api.like("ana", *own, "tee-S", type="view")
    api.like("ana", "b-1", type="dislike")

    assert any(one in str(preview(api, ADMIN)) for one in own), "the admin key gets the items behind a reason"
    blanked = set()
    for options, page in [*((one, "a-4") for one in USUAL), ({"strategy": "similar", "k": 20}, "new")]:
        asked = {"options": options | {"pin": [{"item_id": "tee", "position": 2}]}, "item_id": page, "why": "b-9"}
        whole, limited = preview(api, ADMIN, **asked), preview(api, MERCHANDISER, **asked)
        strangers = preview(api, MERCHANDISER, user_id=None, **asked)
        served = api.call("POST", "/recommendations", asked["options"] | {"user_id": "ana", "item_id": page})
        assert ids(whole) == ids(served)
        assert limited | {"items": [], "withheld": None, "looks_left": 0} == whole | {"items": [], "looks_left": 0}
        assert bool(limited["withheld"]) == (None in limited["items"])
        for item, full in zip(limited["items"], whole["items"], strict=True):
            if full["item_id"] in own and full["item_id"] not in ids(strangers):
                assert item is None
                blanked.add(options["strategy"])
                continue
            shown = {
                name: full[name] for name in full.keys() & {"item_id", "family", "title", "categories", "attributes"}
            }
            assert item == shown | {"reason": {name: full["reason"][name] for name in ("kind", "text")}}
    assert "similar" in blanked
    for user in None, "unknown":
        found = preview(api, MERCHANDISER, user, options={"strategy": "recent", "fallback": "popular"})
        assert ("score" in found["items"][0], found["withheld"]) == (True, None)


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
        asked = asked | {"options": {"k": 1, "pin": pins} | asked["options"], "other_variants": [guess]}
        for why, code in ("mug", "withheld"), ("jug", "pinned_later"), ("sold", "out_of_stock"):
            anas, bens = (preview(api, MERCHANDISER, user, **asked, why=why) for user in ("ana", "ben"))
            assert anas == bens, asked
            assert (anas["items"], "admin key" in anas["withheld"], anas["why"]["code"]) == ([], True, code), asked
        assert preview(api, ADMIN, **asked)["items"]

    for page in {"item_id": "jug"}, {"history": ["jug"]}:
        assert preview(api, MERCHANDISER, options={"strategy": "similar"}, **page)["withheld"] is None
    hidden = preview(api, MERCHANDISER, options={"strategy": "recent", "fallback": "again", "hidden": True})
    assert (hidden["items"], hidden["withheld"]) == ([], None)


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
    api.send([{"user_id": user, "item_id": "mug"} for user in "stuvwxyz"])
    replies = [preview(api, MERCHANDISER, user, placement="home") for user in "stuvwxyz"]
    assert {(one["variant"], bool(one["withheld"])) for one in replies} == {("a", False), ("b", True)}


def test_why_gives_the_true_cause_with_one_sentence_for_viewed_bought_disliked_and_muted(api):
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

    for options in USUAL:
        assert len({why(ADMIN, one, options) for one in met}) > 1
        for one in *met, "other":
            whole = why(ADMIN, one, options)
            is_left_out = whole[0] in ("seen", "disliked", "muted")
            assert why(MERCHANDISER, one, options) == (("seen", None, SEEN) if is_left_out else whole)
    assert {why(MERCHANDISER, one, {}) for one in met} == {("seen", None, SEEN)}
    assert why(MERCHANDISER, "bought", {"strategy": "bestsellers"})[:2] == ("outranked", 2)
    later = [{"item_id": one, "position": 1, "starts_at": "2099-01-07"} for one in met]
    assert why(MERCHANDISER, "viewed", {}, later) == why(MERCHANDISER, "bought", {}, later)
    pin = [{"item_id": "bought", "position": 2}]
    assert why(MERCHANDISER, "bought", {}, pin)[0] == "pinned_below"
    sold_most = preview(api, MERCHANDISER, options={"strategy": "bestsellers", "k": 20}, why="disliked")
    assert sold_most["why"]["code"] == "seen"
