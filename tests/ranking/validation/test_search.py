from dataclasses import replace

import numpy as np
import pytest

from app.ranking.events import ItemFeatures
from app.ranking.options import Options
from app.ranking.recipes import candidates, fit
from app.ranking.recipes.plan import softer
from app.ranking.validation import search
from app.ranking.validation.split import split
from tests.ranking.simulated import clusters, snapshot_of

OPTIONS = Options("sequential", epochs=2)


def quietly(done):
    pass


@pytest.mark.parametrize("sharpness", [2.5, 12.0])
def test_until_a_blend_is_learned_taste_weighs_as_it_did_in_training(sharpness):
    snapshot = snapshot_of(clusters())
    plan = replace(candidates(snapshot, OPTIONS)[0], sharpness=sharpness)
    model = search.model_of(fit(snapshot, plan, OPTIONS, quietly).factors, plan, snapshot, blended=True)
    assert model.taste_scale * np.exp(model.blend.taste.constant[0]) == pytest.approx(sharpness)


def test_only_a_soft_winner_is_tried_softer():
    sharp, soft = candidates(snapshot_of(clusters()), OPTIONS)
    assert softer(sharp) == sharp
    assert softer(soft).sharpness < soft.sharpness


def test_the_winner_is_tried_without_its_features(monkeypatch):
    noise = np.random.default_rng(0).normal(size=(60, 4)).astype(np.float32)
    snapshot = snapshot_of(clusters(), features=ItemFeatures(np.arange(60, dtype=np.int32), [[]] * 60, noise))
    tried = []
    monkeypatch.setattr(search, "fit", lambda data, plan, *rest: tried.append(plan) or fit(data, plan, *rest))
    winner = search.choose_plan(split(snapshot, np.random.default_rng(0)), OPTIONS, quietly).plan
    assert [plan.features for plan in tried] == [True] * (len(tried) - 1) + [False]
    assert tried[-1] == replace(winner, features=False)
