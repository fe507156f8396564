"""What the follower tells the scorer."""

import pytest

from app.ranking.data.events import ItemFeatures
from app.ranking.scoring.scorer import Scorer
from tests.harness import eventually, two_clusters

QUICK = {"model": "bpr", "blend": False, "epochs": 5, "factors": 8}


@pytest.fixture
def forgotten(monkeypatch):
    """The rows that each scorer was told to forget."""
    told, forget = {}, Scorer.forget

    def record(scorer, rows):
        told.setdefault(scorer, set()).update(rows.tolist())
        forget(scorer, rows)

    monkeypatch.setattr(Scorer, "forget", record)
    return lambda api: api.list_for("anyone") and told.get(api.app.state.service.follower.loaded_model.scorer)


def test_every_scorer_forgets_users_erased_since_its_checkpoint_but_not_merged_ones(rather, api, forgotten):
    api.send(two_clusters())
    api.call("DELETE", "/users/a0")
    assert forgotten(api) == {0}
    rather.train(**QUICK)
    api.call("DELETE", "/users/b0")
    api.call("DELETE", f"/users/a1/interactions/{api.history('a1')[0]['item_id']}")
    api.call("POST", "/users/b1/merge", {"from_user_id": "a1"})
    eventually(lambda: api.list_for("a2")["model_version"])
    assert forgotten(api) == forgotten(rather.open()) == {1}


def test_the_scorer_is_given_the_items_edited_since_its_checkpoint_though_there_is_no_model(rather, api, monkeypatch):
    api.call("PUT", "/items/mug", {"title": "Mug"})
    assert rather.train().state == "skipped"
    api.call("PUT", "/items/jug", {"title": "Jug", "attributes": {"colour": "blue"}})
    api.list_for("ana")
    given, features_of = [], ItemFeatures.of
    monkeypatch.setattr(ItemFeatures, "of", lambda pairs, length: given.extend(pairs) or features_of(pairs, length))
    rather.open()
    stored = [(row, item.title, item.attributes) for row, item in given if item.title in ("Mug", "Jug")]
    assert stored == [(1, "Jug", {"colour": "blue"})]
