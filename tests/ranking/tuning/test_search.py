from dataclasses import replace

import numpy as np
import pytest

from app.domain.times import DAY
from app.ranking.algorithms.fitting import fit
from app.ranking.algorithms.hyperparameters import candidates, softer
from app.ranking.algorithms.options import Options
from app.ranking.data.events import Events, ItemFeatures
from app.ranking.evaluation.evaluator import Evaluator
from app.ranking.evaluation.replay import Replay
from app.ranking.evaluation.split import split
from app.ranking.tuning import blend_search, examples, search
from app.ranking.tuning.blend_search import BlendSearch
from tests.ranking.simulated import clusters, snapshot_of

OPTIONS = Options("sequential", epochs=2)


def quietly(done):
    pass


@pytest.mark.parametrize("inverse_temperature", [2.5, 12.0])
def test_until_a_blend_is_learned_taste_weighs_as_it_did_in_training(inverse_temperature):
    snapshot = snapshot_of(clusters())
    hyperparameters = replace(candidates(snapshot, OPTIONS)[0], inverse_temperature=inverse_temperature)
    model = search.model_of(
        fit(snapshot, hyperparameters, OPTIONS, quietly).factors, hyperparameters, snapshot, blended=True
    )
    assert model.taste_scale * np.exp(model.blend["taste"].gate.constant[0]) == pytest.approx(inverse_temperature)


def test_only_a_soft_winner_is_tried_softer():
    sharp, soft = candidates(snapshot_of(clusters()), OPTIONS)
    assert softer(sharp) == sharp
    assert softer(soft).inverse_temperature < soft.inverse_temperature


def test_the_winner_is_tried_without_its_features(monkeypatch):
    noise = np.random.default_rng(0).normal(size=(60, 4)).astype(np.float32)
    snapshot = snapshot_of(clusters(), features=ItemFeatures(np.arange(60, dtype=np.int32), [[]] * 60, noise))
    tried = []
    monkeypatch.setattr(
        search,
        "fit",
        lambda data, hyperparameters, *rest: tried.append(hyperparameters) or fit(data, hyperparameters, *rest),
    )
    winner = search.choose_hyperparameters(split(snapshot, np.random.default_rng(0)), OPTIONS, quietly).hyperparameters
    assert [hyperparameters.features for hyperparameters in tried] == [True] * (len(tried) - 1) + [False]
    assert tried[-1] == replace(winner, features=False)


def test_a_wide_catalogue_gets_a_learned_blend_that_beats_the_default_on_whole_lists():
    rng, count, tastes, per_taste = np.random.default_rng(0), 100_000, 50, 400
    users = rng.integers(5000, size=count)
    times = rng.integers(20 * DAY, size=count)
    # Each day has its own hits, which the default weights are too slow for.
    items = (
        (per_taste * rng.random(count) ** 3).astype(int) + 37 * (times // DAY)
    ) % per_taste * tastes + users % tastes
    snapshot = snapshot_of(Events.of(users, items, times), item_count=tastes * per_taste)
    parts, options = split(snapshot, rng), Options(epochs=0)
    parts = replace(parts, tune=parts.tune.thinned(600))
    hyperparameters = candidates(snapshot, options)[0]
    default = search.model_of(
        fit(parts.fit, hyperparameters, options, quietly).factors, hyperparameters, parts.fit, blended=True
    )
    searched = replace(default, blend=BlendSearch(parts, default, rng, quietly).tuned())

    evaluator = Evaluator(parts.report.thinned(600), 10)
    before, after = (evaluator.of_model(model).scores["ndcg"].mean() for model in (default, searched))
    assert after > 1.5 * before > 0


def tuned_blend(events):
    """The model with its default blend, the one that the search settles on, and the reporting queries."""
    rng = np.random.default_rng(0)
    parts = split(snapshot := snapshot_of(events), rng)
    hyperparameters = candidates(snapshot, OPTIONS)[0]
    factors = fit(parts.fit, hyperparameters, OPTIONS, quietly).factors
    default = search.model_of(factors, hyperparameters, parts.fit, blended=True)
    return default, replace(default, blend=BlendSearch(parts, default, rng, quietly).tuned()), parts.report


def test_a_blend_that_leads_only_by_noise_is_not_kept(monkeypatch):
    def by_luck(test_set, model, k):
        """Every blend but the first, which is the default, wins one query more than it loses."""
        scores = np.full(len(test_set.queries), 0.5)
        if asked:
            scores[:21] += 0.1 * (-1) ** np.arange(21)
        asked.append(model)
        return scores

    asked = []
    monkeypatch.setattr(blend_search, "ndcg_of_model", by_luck)
    default, tuned, _ = tuned_blend(clusters())
    assert tuned.blend is default.blend


def test_best_sellers_take_less_of_a_one_item_list_than_the_log_alone_would_give_them(monkeypatch):
    def popularity_listed():
        _, model, report = tuned_blend(events)
        scorer = Replay(report, model).scorer
        profiles = (scorer.profile(None, Events.of(0, [item], events.times.max())) for item in range(20, 120))
        lists = [scorer.rank(profile, 10, profile.summary.seen)[0] for profile in profiles]
        return scorer.popularity()[np.concatenate(lists)].mean()

    # A basket has two items of one family, and two of the twenty best-sellers, which change every few days.
    rng, baskets = np.random.default_rng(0), 2000
    days = np.arange(baskets)[:, None] / 50
    related = 20 + 10 * rng.integers(10, size=(baskets, 1)) + rng.integers(10, size=(baskets, 2))
    hits = ((20 * rng.random((baskets, 2)) ** 2 + days // 4) % 20).astype(int)
    times = (days * DAY + rng.integers(DAY // 100, size=(baskets, 1))).astype(np.int64)
    events = Events.of(np.arange(baskets).repeat(4), np.hstack([related, hits]).ravel(), times.repeat(4))
    by_default = popularity_listed()
    monkeypatch.setattr(examples, "_ONE_ITEM_DISCOUNT", 0.6)
    steeply = popularity_listed()
    monkeypatch.setattr(examples, "_ONE_ITEM_DISCOUNT", 0)
    undiscounted = popularity_listed()
    assert by_default < 0.97 * undiscounted
    assert steeply < 0.9 * undiscounted
