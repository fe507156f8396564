"""Whose shelves the merchandiser's key may preview, and that it learns nothing of the others."""

import random

import pytest

from app.domain import times
from app.store.users import open_users
from tests.harness import ids, two_clusters

ADMIN, MERCHANDISER = "admin", "shelves"
STRATEGIES = "personalized", "popular", "bestsellers", "newest", "similar", "together", "again", "recent"


def open_shop(deployment):
    api = deployment.open(admin_key=ADMIN, merchandiser_key=MERCHANDISER)
    api.headers["Authorization"] = f"Bearer {ADMIN}"
    return api


@pytest.fixture
def api(rather_on_sqlite):
    return open_shop(rather_on_sqlite)


def preview(api, user_id="ana", key=MERCHANDISER, **body):
    reply = api.post("/previews", json={"user_id": user_id, **body}, headers={"Authorization": f"Bearer {key}"})
    assert reply.status_code == 200, reply.text
    return reply.json()


def is_open(api, user_id="ana"):
    return not preview(api, user_id)["withheld"]


def any_question(rng, item_ids):
    def options():
        choices = {
            "fallback": rng.choice(STRATEGIES[:4]),
            "include_seen": rng.random() < 0.5,
            "seen_types": ["purchase"],
            "exclude_shown_within": 600,
            "offset": 3,
            "pin": [{"item_id": rng.choice(item_ids), "position": 1}],
        }
        chosen = dict(rng.sample(sorted(choices.items()), 2))
        return {"strategy": rng.choice(STRATEGIES), "k": rng.choice([1, 5, 100]), **chosen}

    page = rng.choice([{}, {"item_id": rng.choice(item_ids)}, {"history": rng.sample(item_ids, 2)}])
    return {"options": options(), "other_variants": [{"options": options()}], "why": rng.choice(item_ids), **page}


def without_scores(reply):
    """They move with the clock."""
    return reply | {"items": [(item["item_id"], item["reason"]) for item in reply["items"]]}


def test_no_reply_for_a_closed_user_depends_on_what_they_did_or_on_whether_they_exist(api, rather_on_sqlite):
    events = two_clusters()
    api.send(events)
    item_ids = sorted({event["item_id"] for event in events})
    for start, kind in enumerate(["view", "purchase", "dislike", "impression"]):
        api.like("ana", *item_ids[start::6], type=kind)
    api.call("PATCH", "/items/a-5", {"categories": ["garden"]})
    api.call("PATCH", "/users/ana", {"mute": ["category=garden"]})
    api.call("PUT", "/open-users/" + events[0]["user_id"])
    rather_on_sqlite.train(model="bpr", epochs=5)

    rng, told_apart = random.Random(0), 0
    for asked in (any_question(rng, item_ids) for _ in range(60)):
        anas, nobodys = (without_scores(preview(api, user_id, **asked)) for user_id in ("ana", "nobody"))
        strangers = without_scores(preview(api, None, **asked))
        assert anas == nobodys
        assert anas | {"why": None} == strangers | {"why": None, "withheld": True}
        assert anas["why"] | {"text": ""} == strangers["why"] | {"text": ""}
        assert anas["why"]["text"].endswith(strangers["why"]["text"][1:])
        told_apart += without_scores(preview(api, key=ADMIN, **asked))["items"] != anas["items"]
    assert told_apart > 30


def test_why_for_a_closed_user_is_marked_as_a_strangers_unless_it_holds_for_everyone(api):
    api.call("POST", "/items", [{"item_id": "mug"}, {"item_id": "sold", "available": False}])
    api.like("ana", "mug")
    assert preview(api, why="mug")["why"]["text"] == "For a stranger, it is here, at place 1."
    assert preview(api, why="sold")["why"]["text"] == "It is out of stock, or no longer sold."


def test_a_closed_users_variant_is_not_told_and_no_rule_is_said_to_hold_for_it(api):
    api.call("POST", "/items", [{"item_id": "mug"}, {"item_id": "jug"}])
    api.call("PUT", "/placements/home", {"options": {"exclude": ["jug"]}})
    variants = [{"name": "a", "share": 0.5}, {"name": "b", "share": 0.5, "options": {"strategy": "newest"}}]
    api.call("PUT", "/experiments/test", {"placement": "home", "variants": variants})
    api.like("ana", "mug")
    reply = preview(api, placement="home", why="jug")
    assert (reply["variant"], reply["why"]["text"]) == (None, "For a stranger, this shelf excludes it by name.")
    api.call("PUT", "/open-users/ana")
    assert preview(api, placement="home")["variant"] == api.read("/users/ana/recommendations?placement=home")["variant"]


def test_an_open_user_is_previewed_as_served_by_every_replica_until_they_are_closed(rather):
    api, replica = open_shop(rather), open_shop(rather)
    api.like("ben", "mug", "jug", type="purchase")
    api.like("ana", "mug", type="purchase")
    assert api.call("PUT", "/open-users/ana", {"days": None}) == {"user_id": "ana", "until": None}
    assert (is_open(replica), is_open(replica, "ben")) == (True, False)
    for strategy, listed in ("personalized", "jug"), ("again", "mug"):
        served = api.read(f"/users/ana/recommendations?strategy={strategy}")
        assert ids(preview(replica, options={"strategy": strategy})) == ids(served) == [listed]
    assert preview(replica, why="mug")["why"]["code"] == "seen"
    api.call("DELETE", "/open-users/ana")
    assert (is_open(replica), api.read("/open-users")) == (False, {"users": []})


def test_an_opening_ends_after_a_week_unless_it_is_given_again(api, monkeypatch):
    api.send([{"user_id": user, "item_id": "mug"} for user in ("ana", "ben")])
    now = times.now()
    monkeypatch.setattr(times, "now", lambda: now)
    api.call("PUT", "/open-users/ben", {"days": None})
    opened = [api.call("PUT", "/open-users/ana"), api.call("PUT", "/open-users/ben", {"days": 8})]
    now += 7 * times.DAY - 1
    assert (is_open(api), api.read("/open-users")["users"]) == (True, opened)
    now += 1
    assert (is_open(api), api.read("/open-users")["users"]) == (False, opened[1:])
    now += times.DAY
    assert not is_open(api, "ben")


def test_an_opening_passes_neither_to_an_erased_users_id_nor_to_the_user_whom_one_is_merged_into(rather):
    api = open_shop(rather)
    api.send([{"user_id": user, "item_id": "mug"} for user in ("ana", "ben", "visitor")])
    for user in "ana", "visitor":
        api.call("PUT", f"/open-users/{user}")
    api.call("DELETE", "/users/ana")
    api.like("ana", "jug")
    api.call("POST", "/users/ben/merge", {"from_user_id": "visitor"})
    assert [is_open(api, user) for user in ("ana", "ben", "visitor")] == [False] * 3
    assert api.read("/open-users") == {"users": []}


def test_an_unknown_user_and_one_too_many_are_refused(api, monkeypatch):
    monkeypatch.setattr(open_users, "MOST_USERS", 1)
    api.send([{"user_id": user, "item_id": "mug"} for user in ("ana", "ben")])
    replies = [api.put(f"/open-users/{user}") for user in ("anna", "ana", "ana", "ben")]
    assert [reply.status_code for reply in replies] == [404, 200, 200, 409]
    assert (is_open(api), is_open(api, "ben")) == (True, False)


def test_a_made_up_shopper_gets_the_list_of_an_anonymous_visit(api, rather_on_sqlite):
    api.send(two_clusters())
    rather_on_sqlite.train(model="bpr", epochs=5)
    reply = preview(api, None, history=["a-1", "a-2", "typo"], why="a-1")
    served = api.call("POST", "/recommendations", {"history": ["a-1", "a-2", "typo"]})
    assert ids(reply) == ids(served) != ids(preview(api, None))
    assert (reply["why"]["code"], reply["warnings"]) == ("seen", ["No item has the id 'typo'."])
