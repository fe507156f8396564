import json
from dataclasses import replace

import numpy as np
import pytest

from app.domain.times import DAY, UNTIMED
from app.ranking.algorithms.options import Options
from app.ranking.data.events import Events, Kind
from app.ranking.formats.models import write_model
from app.ranking.model.blend import Weights
from app.ranking.model.network import Network
from app.ranking.signals.signal import OPEN_GATE
from app.ranking.tuning.learning import learn
from tests.ranking.simulated import HOUR, START, clusters, news, run, serve, snapshot_of, top

NEWS = news()
QUICK = {"model": "sequential", "epochs": 2}


@pytest.fixture(scope="module")
def first():
    return run(NEWS[:4500], **QUICK)


def ndcg(outcome, name):
    return outcome.metrics["lists"][name]["all"]["ndcg"]["mean"]


@pytest.mark.parametrize("events", [Events.of(), Events.of(0, [0]), Events.of(0, [0, 1], kinds=Kind.IMPRESSION)])
def test_a_log_with_nothing_to_compare_is_skipped_with_the_reason(events):
    outcome = run(events)
    assert (outcome.state, outcome.model) == ("skipped", None)
    assert "two items" in outcome.reason


@pytest.mark.parametrize("model", ["auto", "bpr"])
@pytest.mark.parametrize(
    "events",
    [Events.of(0, [0, 1]), Events.of([0, 1], [0, 1], [START, START + DAY]), Events.of(0, range(20), START)],
    ids=["one user", "one event each", "everything seen"],
)
def test_a_log_with_no_contrast_is_never_blamed_on_the_settings(events, model):
    outcome = run(events, model=model)
    assert outcome.state == "published" or (outcome.state == "skipped" and "tells items apart" in outcome.reason)


@pytest.mark.parametrize("model", ["auto", "bpr"])
def test_a_small_log_gets_safe_defaults_and_says_so(model):
    outcome = run(Events.of([0, 0, 1, 1], [0, 1, 1, 2]), model=model)
    assert (outcome.state, outcome.metrics) == ("published", None)
    assert "safe defaults" in outcome.notes[0]


@pytest.mark.parametrize("users", [20, 300])
@pytest.mark.parametrize("times", ["untimed", "one second", "evenly spaced", "random"])
def test_a_newcomer_who_likes_three_items_gets_their_cluster(users, times):
    count, rng = users * 8, np.random.default_rng(0)
    spacings = {
        "untimed": UNTIMED,
        "one second": START + np.arange(count),
        "evenly spaced": START + np.arange(count) * HOUR,
        "random": START + rng.integers(30 * DAY, size=count),
    }
    events = clusters(users, tastes=2, times=spacings[times])
    scorer = serve(run(events).model, events)
    for taste in (0, 1):
        liked = Events.of(users + taste, 20 * taste + np.array([3, 7, 11]), events.times.max() + DAY)
        scorer.observe(liked)
        assert [row // 20 for row in top(scorer, liked, 5, users + taste)] == [taste] * 5


def test_niche_users_keep_niche_lists_beside_a_blockbuster():
    events = clusters(600, tastes=4) + Events.of(np.arange(540), [80] * 540)
    scorer = serve(run(events).model, events)
    for user in (0, 1, 2, 3, 596, 597, 598, 599):
        listed = top(scorer, events[events.users == user], 10, user)
        assert {row // 20 for row in listed if row != 80} == {user % 4}


def test_the_newest_event_is_in_the_published_model_though_it_was_held_out():
    events = NEWS[:2000] + Events.of(500, [900], NEWS.times[2000])
    outcome = run(events, **QUICK)
    assert outcome.metrics["protocol"] == "replay"
    assert outcome.model.factors.known[900]


@pytest.mark.parametrize("users", [20, 300])
@pytest.mark.parametrize(
    ("model", "setting"), [("auto", "learning_rate"), ("bpr", "learning_rate"), ("bpr", "regularization")]
)
def test_an_absurd_setting_is_rejected_with_the_cure(model, users, setting):
    outcome = run(clusters(users), model=model, **{setting: 1e6})
    assert (outcome.state, outcome.model) == ("rejected", None)
    assert f"RATHER_{setting.upper()}" in outcome.reason


def test_where_items_are_short_lived_the_blend_beats_trending(first):
    assert ndcg(first, "model") > 1.15 * ndcg(first, "trending") > 5 * ndcg(first, "popular")
    assert first.notes == []
    assert {"one_item", "cart", "visit", "returning", "stranger"} == set(first.metrics["kinds"])
    assert (
        first.metrics["kinds"]["returning"]["model"]["mean"] > first.metrics["kinds"]["returning"]["trending"]["mean"]
    )
    json.dumps([first.settings, first.metrics, first.losses], allow_nan=False)


def test_without_the_blend_losing_to_trending_is_only_a_warning(first):
    outcome = run(NEWS[:4500], first.model, blend=False, **QUICK)
    assert outcome.state == "published"
    assert "worse than a plain trending list" in outcome.notes[0]


def test_a_blended_model_that_loses_to_trending_is_published_only_if_it_is_the_first(first):
    # Articles live for hours only in the newest tenth, so nothing before it can teach the blend that.
    calm = clusters(500, times=NEWS.times[0] - np.random.default_rng(0).integers(99 * DAY, size=4000))
    events = calm + replace(NEWS[:440], items=NEWS.items[:440] + 60)
    assert "worse than a plain trending list" in run(events, **QUICK).notes[0]
    outcome = run(events, first.model, len(events), **QUICK)
    assert (outcome.state, outcome.model) == ("rejected", None)
    assert ndcg(outcome, "model") < ndcg(outcome, "trending")


def test_a_routine_retrain_keeps_the_choices_and_is_measured_on_the_fresh_events(first):
    outcome = run(NEWS, first.model, 500, **QUICK)
    assert first.settings["searched"]
    assert outcome.settings == first.settings | {"searched": False}
    assert outcome.model.blend is first.model.blend
    assert outcome.metrics["protocol"] == "since-last-model"
    assert outcome.model.factors.known[NEWS.items[-1]]


def test_a_few_fresh_events_leave_the_metrics_as_they_were(first):
    assert run(NEWS[:4510], first.model, 10, **QUICK).metrics == first.metrics


@pytest.mark.parametrize("change", ["grown", "shrunk", "options", "weights", "gone stale"])
def test_the_search_is_repeated_after_a_big_change(first, change, monkeypatch):
    monkeypatch.setattr("app.ranking.evaluation.queries.MOST_QUERIES", 150)  # What the search finds does not matter.
    backwards = {**first.model.blend, "trend": Weights(OPEN_GATE, Network.linear_in(["count_60m"], [-1]))}
    events, previous, fresh, options = {
        "grown": (news(6500), first.model, 2000, QUICK),
        "shrunk": (NEWS[2000:4500], first.model, 0, QUICK),
        "options": (NEWS[:4500], first.model, 0, QUICK | {"factors": 8}),
        "weights": (NEWS[:4500], first.model, 0, QUICK | {"event_weights": {"view": 0.5}}),
        "gone stale": (NEWS, replace(first.model, blend=backwards), 500, QUICK),
    }[change]
    outcome = run(events, previous, fresh, **options)
    assert outcome.state == "published"
    assert outcome.settings["searched"]


def test_the_same_data_and_seed_give_the_same_model_with_or_without_an_earlier_one(first):
    for previous in (None, first.model):
        assert write_model(run(NEWS[:4500], previous, **QUICK).model) == write_model(first.model)


def test_progress_only_rises_and_reaches_the_end():
    shares = []
    learn(snapshot_of(clusters()), Options(), None, shares.append)
    assert shares == sorted(shares)
    assert shares[-1] == pytest.approx(1, abs=0.05)


def test_a_few_accounts_with_very_long_histories_get_a_model():
    users = np.arange(4).repeat(20_500)
    assert run(Events.of(users, 10 * users + np.arange(len(users)) % 15), **QUICK).state == "published"
