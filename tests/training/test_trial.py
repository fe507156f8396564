"""A model answers every strategy before it serves, and a process is ready only while it can make lists."""

import gzip
import tracemalloc
from pathlib import Path
from typing import get_args

import numpy as np
import pytest

from app.domain.strategies import Strategy
from app.lists.trial import try_every_strategy
from app.ranking.signals.reception import Reception
from app.ranking.signals.taste import Taste
from app.ranking.signals.trend import Trend
from app.replica import follower
from tests.harness import eventually, two_clusters
from tests.releases import samples

QUICK = {"model": "sequential", "epochs": 2, "factors": 16}


@pytest.fixture
def rather(rather_on_sqlite):
    return rather_on_sqlite


@pytest.fixture
def api(rather):
    api = rather.open()
    api.send(two_clusters())
    api.like("a0", "b-0", type="impression")
    rather.train(**QUICK)
    eventually(lambda: api.list_for("a0")["model_version"])
    return api


def versions(api, user="a0"):
    return {api.list_for(user, strategy=name)["model_version"] for name in get_args(Strategy)}


def break_wide_models(monkeypatch, fault):
    """Any with 32 factors."""
    add_to = Taste.add_to

    def faulty(taste, terms, profile):
        (fault if taste.vectors.trained.shape[1] == 32 else add_to)(taste, terms, profile)

    monkeypatch.setattr(Taste, "add_to", faulty)


def raises(*_):
    raise IndexError("out of bounds")


def gives_nan(taste, terms, _):
    terms.shared.append(np.full(taste.popularity.item_count, np.nan, np.float32))


def test_a_database_that_release_0_2_0_left_stuck_serves_and_tops_up_after_the_upgrade_alone(rather, monkeypatch):
    """That release topped it up after an event on a new item, and then gave 500 for four strategies."""
    monkeypatch.setattr("app.training.scope.FEWEST_EVENTS", 0)
    stored = gzip.decompress((samples.FOLDER / "0.2.0/stuck.db.gz").read_bytes())
    Path(rather.folder, "rather.db").write_bytes(stored)

    api = rather.open()

    assert (versions(api, "user-10"), api.read("/status")["warnings"]) == ({2}, [])
    assert "reception" in api.list_for("user-10", explain=True)["items"][0]["parts"]
    api.like("another", "newer-item")
    assert rather.train(**samples.PINNED_SETTINGS).state == "published"
    assert versions(rather.open(), "user-10") == {3}


def test_a_run_whose_stored_form_cannot_make_lists_is_rejected_and_says_why(rather, api, monkeypatch):
    before = api.list_for("a0")
    with monkeypatch.context() as patch:
        patch.setattr(Reception, "restore", lambda self, _: vars(self).update(add_to=raises, _pairs=[]))
        run = rather.train(**QUICK)

    assert (run.state, "`personalized` fails with IndexError: out of bounds" in run.reason) == ("rejected", True)
    assert api.list_for("a0") == rather.open().list_for("a0") == before
    assert "IndexError" in api.read("/status")["training"]


@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
@pytest.mark.parametrize("step", ["app.ranking.signals.state.LiveState.carry_on", "app.training.scope._items_met"])
def test_a_top_up_that_goes_wrong_gives_way_to_a_whole_run(rather, api, monkeypatch, step):
    def spoil(state, *_):
        state.popularity.counts[:] = np.nan
        return 0

    monkeypatch.setattr("app.training.scope.FEWEST_EVENTS", 0)
    monkeypatch.setattr(step, raises if "carry_on" in step else spoil)
    api.like("a1", "a-1")

    assert rather.train(**QUICK).state == "published"
    assert versions(rather.open()) == {2}


@pytest.mark.parametrize("fault", [raises, gives_nan])
def test_a_stored_model_that_cannot_make_lists_is_passed_over(rather, api, monkeypatch, fault):
    rather.train(**QUICK | {"factors": 32})
    break_wide_models(monkeypatch, fault)

    restarted = rather.open()

    assert versions(restarted) == {1}
    assert restarted.read("/status")["warnings"][0].startswith("Model 2 cannot make lists (`personalized`")


def test_a_process_is_not_ready_while_it_cannot_make_lists_and_mends_itself(api, monkeypatch):
    monkeypatch.setattr(follower, "_REST_AFTER_TRIAL", 0)
    with monkeypatch.context() as patch:
        patch.setattr(Trend, "add_to", raises)
        eventually(lambda: not api.is_ready())
        assert api.get("/health/live").is_success

    eventually(api.is_ready)
    assert versions(api) == {1}


def test_a_trial_builds_no_scorer_of_its_own(rather, api):
    rather.callback(tracemalloc.stop)
    tracemalloc.start()

    try_every_strategy(api.app.state.service.follower.loaded_model)

    assert tracemalloc.get_traced_memory()[1] < 4_000_000  # A blank one takes 18 MB.


def test_a_scorer_that_has_gone_wrong_in_memory_is_loaded_again(api, monkeypatch):
    monkeypatch.setattr(follower, "_REST_AFTER_TRIAL", 0)
    before, loaded = api.list_for("a0"), api.app.state.service.follower.loaded_model
    loaded.scorer.state[Trend].add_to = raises

    eventually(lambda: api.app.state.service.follower.loaded_model is not loaded and api.is_ready())

    assert api.list_for("a0") == before


def test_the_old_model_serves_until_the_new_one_can_be_loaded(rather, api, monkeypatch):
    monkeypatch.setattr(follower, "_RETRY_SECONDS", 0.1)
    with monkeypatch.context() as patch:
        patch.setattr(follower, "load_model", lambda *_: [0] * 2**62)
        rather.train(**QUICK)
        assert versions(api) == {1}
        assert "could not be loaded (MemoryError)" in api.read("/status")["warnings"][0]

    eventually(lambda: versions(api) == {2})
