from dataclasses import replace

import numpy as np

from app.ranking.events import Events, ItemFeatures, Snapshot
from app.ranking.options import Options
from app.ranking.recipes import candidates, fit
from app.ranking.validation.exam import Exam
from app.ranking.validation.search import BlendSearch, model_of
from app.ranking.validation.split import split
from app.times import SECOND

TASTES, PER_TASTE, USERS, EVENTS = 100, 600, 15_000, 300_000


def test_a_blend_that_suits_only_its_sample_of_a_wide_catalogue_is_not_used():
    rng = np.random.default_rng(0)
    users = rng.integers(USERS, size=EVENTS)
    items = (PER_TASTE * rng.random(EVENTS) ** 3).astype(int) * TASTES + users % TASTES
    times = rng.integers(1_670_000_000, 1_700_000_000, EVENTS) * SECOND
    snapshot = Snapshot(Events.of(users, items, times), USERS, TASTES * PER_TASTE, ItemFeatures.none())
    parts, options = split(snapshot, rng), Options(epochs=0)
    plan = candidates(snapshot, options)[0]
    default = model_of(fit(parts.fit, plan, options, lambda _: None).factors, plan, parts.fit, blended=True)
    searched = replace(default, blend=BlendSearch(parts, default, rng).tuned())

    exam = Exam(parts.report.only(parts.report.questions[::3]), 10)
    before, after = (exam.of_model(model).marks["ndcg"].mean() for model in (default, searched))
    assert after > 0.9 * before > 0.03
