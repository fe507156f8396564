import time
from itertools import permutations

import pytest

from tests.harness import ids, two_clusters


def post(api, **body):
    return api.call("POST", "/recommendations", body)


def test_only_the_named_types_count_as_seen(api):
    api.like("ana", "viewed", type="view")
    api.like("ana", "bought", type="purchase")
    assert api.ids_for("ana") == []
    assert api.ids_for("ana", seen_types="Purchase") == ["viewed"]


def test_items_shown_lately_can_be_left_out(api):
    api.like("ana", "just-shown", type="impression")
    api.like("ana", "shown-yesterday", type="impression", timestamp=time.time() - 86400)
    assert api.ids_for("ana", exclude_shown_within=3600) == ["shown-yesterday"]


def test_a_disliked_item_is_never_listed_whatever_else_arrives_until_it_is_taken_back(trained):
    for n, order in enumerate(permutations(["view", "like", "dislike"])):
        for event_type in order:
            trained.like(f"user{n}", "a-1", type=event_type)
        assert "a-1" not in trained.ids_for(f"user{n}", k=100, include_seen=True, explore=0.5)
        assert ids(post(trained, user_id=f"user{n}", candidates=["a-1", "a-2"])) == ["a-2"]
    trained.call("DELETE", "/users/user0/interactions/a-1")
    assert "a-1" in trained.ids_for("user0", k=100)


def test_a_dislike_pushes_similar_items_down_at_once(trained):
    trained.like("torn", "a-1", "b-1")
    before = trained.read("/users/torn/margin", positive="a-5", negative="b-5")["margin"]
    trained.like("torn", "a-2", "a-3", type="dislike")
    assert trained.read("/users/torn/margin", positive="a-5", negative="b-5")["margin"] < before


def test_an_anonymous_visit_is_personalised_and_stored_nowhere(trained):
    before = trained.read("/status")["interactions"]
    reply = post(trained, history=["b-1", "b-2", "unheard-of", "b-3"])
    assert (reply["user_id"], reply["strategy"], reply["unknown_items"]) == (None, "personalized", ["unheard-of"])
    assert {item_id[0] for item_id in ids(reply)} == {"b"}
    assert not {"b-1", "b-2", "b-3"} & set(ids(reply))
    assert trained.read("/status")["interactions"] == before


def test_a_cart_leaves_no_trace_in_its_users_later_lists(trained):
    before = trained.list_for("a0")
    assert post(trained, user_id="a0", history=["b-1", "b-2"])["items"] != before["items"]
    assert trained.list_for("a0") == before


def test_candidates_are_all_ranked_seen_ones_too_and_unknown_ones_are_named(trained):
    seen = trained.history("a0")[0]["item_id"]
    reply = post(trained, user_id="a0", candidates=["b-1", "mystery", seen, "b-2", "b-3", "b-1"])
    assert (ids(reply)[0], len(ids(reply)), reply["unknown_items"]) == (seen, 4, ["mystery"])
    assert len(ids(post(trained, candidates=[f"a-{n}" for n in range(30)]))) == 30
    assert len(ids(post(trained, candidates=["a-1", "a-2"], k=1))) == 1
    assert ids(post(trained, candidates=[], diversity=0.5, explore=0.5, explain=True)) == []


def test_seen_candidates_go_when_the_request_says_what_counts_as_seen(api):
    api.like("ana", "mug", type="purchase")
    api.like("ana", "jug", type="view")
    api.like("bo", "pot")
    request = {"user_id": "ana", "candidates": ["mug", "jug", "pot"]}
    assert ids(post(api, **request, include_seen=False)) == ["pot"]
    assert set(ids(post(api, **request, seen_types=["purchase"]))) == {"jug", "pot"}
    assert len(ids(post(api, **request, seen_types=["purchase"], include_seen=True))) == 3


def test_similar_items_share_a_taste(trained):
    reply = trained.read("/items/b-4/similar", k=8, exclude="b-5")
    assert (reply["item_id"], reply["strategy"], len(reply["items"])) == ("b-4", "similar", 8)
    assert set(ids(reply)) <= {f"b-{n}" for n in range(30)} - {"b-4", "b-5"}


def test_an_item_with_nothing_known_about_it_has_popular_neighbours(trained):
    trained.call("PUT", "/items/blank", {})
    reply = trained.read("/items/blank/similar")
    assert (reply["strategy"], ids(reply)) == ("popular", trained.ids_for("stranger"))


@pytest.mark.parametrize("feature", ["categories", "vector"])
def test_an_item_added_after_training_is_placed_by_its_features_at_once(rather, api, feature):
    def item(item_id):
        value = [item_id[0]] if feature == "categories" else [1.0, 0.0] if item_id[0] == "a" else [0.0, 1.0]
        return {"item_id": item_id, feature: value}

    api.send(two_clusters())
    api.call("POST", "/items", [item(f"{letter}-{n}") for letter in "ab" for n in range(30)])
    rather.train()
    api.call("POST", "/items", [item("a-new"), item("b-new")])
    for replica in (api, rather.open()):
        assert ids(post(replica, user_id="b0", candidates=["a-new", "b-new"])) == ["b-new", "a-new"]
        reply = replica.read("/items/b-new/similar", k=5)
        assert (reply["strategy"], {item_id[0] for item_id in ids(reply)}) == ("similar", {"b"})


def test_explanations_are_the_real_terms_of_the_score(trained):
    trained.like("newcomer", "b-1", "b-2", "a-3")
    for item in trained.list_for("newcomer", explain=True, novelty=0.3, explore=0.3, diversity=0.3)["items"]:
        assert sum(item["parts"].values()) == pytest.approx(item["score"], abs=1e-4)
        assert {reason["item_id"] for reason in item["because"]} <= {"b-1", "b-2", "a-3"}
    best = trained.list_for("newcomer", explain=True)["items"][0]
    assert (best["source"], best["because"][0]["item_id"][0]) == ("ranked", "b")


def test_diversity_mixes_in_the_other_taste_and_keeps_the_best_first(trained):
    plain, mixed = trained.ids_for("a0"), trained.list_for("a0", diversity=0.9, explain=True)
    assert ids(mixed)[0] == plain[0]
    assert {item["source"] for item in mixed["items"] if item["item_id"][0] == "b"} == {"diversity"}


def test_pages_with_diversity_hold_no_item_twice(trained):
    trained.send([{"user_id": f"fan{n % 7}", "item_id": f"extra-{n}"} for n in range(400)])
    listed = [
        item for offset in range(0, 300, 20) for item in trained.ids_for("a0", diversity=0.7, k=20, offset=offset)
    ]
    assert len(set(listed)) == 300


def test_novelty_prefers_less_popular_items(trained):
    trained.send([{"user_id": f"fan{n}", "item_id": "a-0"} for n in range(500)])
    hit, novel_hit = (trained.list_for("stranger", k=60, novelty=share)["items"] for share in (0, 1))
    lead = [items[0]["score"] - items[-1]["score"] for items in (hit, novel_hit)]
    assert hit[0]["item_id"] == "a-0"
    assert lead[1] < lead[0]


def test_exploring_gives_its_share_of_slots_to_little_shown_items(trained):
    trained.call("POST", "/items", [{"item_id": f"unshown-{n}"} for n in range(50)])
    plain, explored = trained.ids_for("a0"), []
    for _ in range(10):
        items = trained.list_for("a0", explore=0.3, explain=True)["items"]
        assert [item["item_id"] for item in items if item["source"] == "ranked"] == plain[:7]
        assert len({item["item_id"] for item in items}) == 10
        explored += [item["item_id"] for item in items if item["source"] == "explore"]
    assert sum(item_id.startswith("unshown") for item_id in explored) >= 25
    assert len(set(explored)) > 10


def test_a_list_warns_of_each_name_that_nothing_has(rather_on_sqlite):
    api = rather_on_sqlite.open()
    api.call("PUT", "/items/mug", {"categories": ["kitchen"], "attributes": {"price": 9, "tags": []}})
    api.like("ana", "jug", type="purchase")
    known = {"filter": ["price>99", "price!=9", "tags>0"], "category": ["kitchen"], "exclude_category": ["kitchen"]}
    unknown = {"filter": ["prise<=20", "prise>1"], "category": ["kitchen", "kichen"], "exclude_category": ["bath"]}

    assert "warnings" not in api.list_for("ana", **known, seen_types="Purchase")
    warnings = api.list_for("ana", **unknown, seen_types="purchase,like")["warnings"]
    assert [warning.split("'")[1] for warning in warnings] == ["prise", "kichen", "bath", "purchase,like"]
    assert "once for each" in warnings[3]
    assert api.call("POST", "/recommendations", unknown)["warnings"] == warnings[:3]
    assert api.read("/items/mug/similar", **unknown)["warnings"] == warnings[:3]
    assert warnings[0] in rather_on_sqlite.run("recommend", "ana", "--filter", "prise<=20").stderr
