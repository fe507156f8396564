import math
import time

import pytest

from tests.harness import ids, two_clusters


def clusters(item_ids):
    return {item_id[0] for item_id in item_ids}


def test_an_empty_service_skips_training_and_gives_an_empty_list(rather, api):
    run = rather.train()
    assert (run.state, bool(run.reason)) == ("skipped", True)
    assert api.list_for("ana") == {"user_id": "ana", "model_version": None, "strategy": "popular", "items": []}
    assert api.read("/users/ana/margins") == {"margins": [], "auc": None}


def test_one_event_is_a_clean_skip(rather, api):
    api.like("ana", "mug")
    assert rather.train().state == "skipped"
    assert api.ids_for("bo") == ["mug"]


def test_a_known_user_gets_unseen_items_of_their_taste_best_first(trained):
    reply = trained.list_for("a0")
    scores = [item["score"] for item in reply["items"]]
    assert (reply["strategy"], reply["model_version"], clusters(ids(reply))) == ("personalized", 1, {"a"})
    assert len(set(ids(reply)) - {event["item_id"] for event in trained.history("a0")}) == 10
    assert scores == sorted(scores, reverse=True)


def test_a_new_user_is_served_their_own_cluster_before_any_retraining(trained):
    assert trained.list_for("newcomer")["strategy"] == "popular"
    trained.like("newcomer", "b-1", "b-2", "b-3")
    reply = trained.list_for("newcomer")
    assert (reply["strategy"], clusters(ids(reply))) == ("personalized", {"b"})


def test_one_event_changes_a_known_users_scores(trained):
    def lead_of_b():
        return trained.read("/users/a0/margin", positive="b-1", negative="a-1")["parts"]["taste"]

    before = lead_of_b()
    trained.like("a0", "b-2")
    assert lead_of_b() > before


@pytest.mark.parametrize("strategy", ["personalized", "popular"])
def test_a_posted_item_is_gone_from_the_next_list_of_another_replica(rather, trained, strategy):
    other = rather.open()
    top = other.ids_for("a0", strategy=strategy)[0]
    trained.like("a0", top)
    assert top not in other.ids_for("a0", strategy=strategy, k=100)
    assert top in other.ids_for("a0", strategy=strategy, k=100, include_seen=True)


def test_a_user_who_has_seen_everything_gets_nothing_and_harms_no_one(rather, api):
    api.send(two_clusters(items=10, each=4))
    api.like("glutton", *(f"{letter}-{n}" for letter in "ab" for n in range(10)))
    assert rather.train().state == "published"
    assert api.ids_for("glutton") == []
    assert api.read("/users/glutton/margins")["margins"] == []
    assert clusters(api.ids_for("a0", k=5)) == {"a"}


def test_a_user_who_has_consumed_their_top_hundred_still_gets_ten(rather, api):
    api.send(two_clusters(items=75, each=20))
    rather.train()
    consumed = api.ids_for("a0", k=100)
    api.like("a0", *consumed)
    assert len(set(api.ids_for("a0")) - set(consumed)) == 10


def test_a_list_is_short_only_when_too_few_are_eligible(api):
    api.like("bo", "mug", "jug", "pot")
    api.like("ana", "mug")
    assert api.ids_for("ana") == ["jug", "pot"]


def test_excluding_and_skipping_keep_the_length_and_the_order(trained):
    top = trained.ids_for("a0")
    assert trained.ids_for("a0", k=5, exclude=[*top[0:5:2], "unheard-of"]) == [top[1], top[3], *top[5:8]]
    assert trained.ids_for("a0", k=4, offset=3) == top[3:7]


def test_the_control_group_gets_a_strangers_list(trained):
    reply = trained.list_for("a0", strategy="popular", include_seen=True)
    assert (reply["strategy"], reply["items"]) == ("popular", trained.list_for("stranger")["items"])


def test_a_log_of_one_unlisted_type_trains(rather, api):
    api.send(two_clusters(type="contact"))
    assert rather.train().state == "published"
    assert clusters(api.ids_for("b0")) == {"b"}


def test_popular_means_popular_lately(api):
    day, now = 86400, time.time()
    log = [(f"u{n}", "faded", now - 200 * day) for n in range(12)] + [(f"u{n}", "hot", now - 60) for n in range(8)]
    log += [("regular", f"filler-{n}", now - n * day) for n in range(1, 200)]
    api.send([{"user_id": u, "item_id": i, "timestamp": t} for u, i, t in sorted(log, key=lambda event: event[2])])
    assert api.ids_for("stranger")[0] == "hot"


def test_one_event_today_does_not_wipe_out_an_old_logs_popularity(api):
    start = 1_460_000_000
    api.send(
        [{"user_id": u, "item_id": i, "timestamp": start + 600 * u} for u in range(100) for i in range(u // 5 + 1)]
    )
    before = api.ids_for("stranger")
    api.like("today", "brand-new")
    assert len(set(before) & set(api.ids_for("stranger"))) >= 9


def test_a_margin_is_the_difference_of_the_listed_scores(trained):
    first, *_, last = trained.list_for("a0")["items"]
    margin = trained.read("/users/a0/margin", positive=first["item_id"], negative=last["item_id"])
    swapped = trained.read("/users/a0/margin", positive=last["item_id"], negative=first["item_id"])
    assert margin["margin"] == pytest.approx(first["score"] - last["score"], abs=1e-4)
    assert margin["margin"] == pytest.approx(sum(margin["parts"].values())) == pytest.approx(-swapped["margin"])
    assert margin["probability"] == pytest.approx(1 / (1 + math.exp(-margin["margin"])))
    assert margin["positive"] == first | {"score": pytest.approx(first["score"], abs=1e-4), "seen": False}


def test_drawn_margins_pit_seen_against_unseen_and_hard_ones_are_closer(trained):
    means = {}
    for sampler in ("uniform", "popular", "hard"):
        reply = trained.read("/users/a0/margins", n=300, sampler=sampler)
        values = [entry["margin"] for entry in reply["margins"]]
        assert (len(values), values) == (300, sorted(values))
        assert all(entry["positive"]["seen"] and not entry["negative"]["seen"] for entry in reply["margins"])
        assert reply["auc"] == pytest.approx(sum(value > 0 for value in values) / 300, abs=0.02)
        means[sampler] = sum(values) / 300
    assert means["hard"] < means["uniform"]


def test_plain_bpr_scores_by_the_dot_product_alone(rather, api):
    api.send(two_clusters())
    rather.train(model="bpr", blend=False)
    assert list(api.read("/users/a0/margin", positive="a-1", negative="b-1")["parts"]) == ["taste"]


def test_an_item_first_seen_after_training_is_recommendable_at_once(trained):
    trained.send([{"user_id": f"fan{n}", "item_id": "newcomer"} for n in range(200)])
    assert trained.ids_for("stranger")[0] == "newcomer"
    assert "newcomer" in trained.ids_for("a0", k=100)
