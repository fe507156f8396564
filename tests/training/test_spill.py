"""A log that is split by user, with its parts on disk, gives what the whole log gives."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

from app.domain.times import UNTIMED
from app.domain.vocabulary import Vocabulary
from app.ranking.algorithms.feedback import Feedback
from app.ranking.algorithms.fitting import fit
from app.ranking.algorithms.hyperparameters import candidates
from app.ranking.algorithms.options import Options
from app.ranking.algorithms.parallel import ParallelSgd
from app.ranking.data.events import NEVER, Events
from app.ranking.evaluation.split import fresh_test_set
from app.ranking.signals.covisits.pairs import Neighbours
from app.ranking.signals.state import LiveState
from app.ranking.tuning.learning import learn
from app.store.sql.database import Database
from app.store.sql.head import read_head
from app.training.snapshot import take_snapshot
from tests.ranking.simulated import news

TYPES = ["view"] * 6 + ["purchase", "refund", "impression", "dislike"]


@pytest.fixture
def both_ways(rather_on_sqlite, sqlite_url, monkeypatch):
    """Stores events, and gives their snapshot whole and in five parts. The last 600 are fresh."""
    monkeypatch.setattr("app.training.snapshot.PART_EVENTS_AN_ITEM", 0)
    monkeypatch.setattr("app.ranking.data.spill._INDEX_STRIDE", 16)

    def snapshots(events, types=("view",)):
        monkeypatch.setattr("app.training.snapshot.PART_EVENTS", -(-len(events) // 5))
        kinds, api = np.random.default_rng(0).choice(types, len(events)), rather_on_sqlite.open()
        api.send(
            [
                {"user_id": str(user), "item_id": str(item), "type": kind, "timestamp": int(time) / 1e6}
                for user, item, time, kind in zip(events.users, events.items, events.times, kinds, strict=True)
            ]
        )
        database = rather_on_sqlite.enter_context(closing(Database(sqlite_url)))
        fresh_after = database.read(read_head).position - 600
        return [take_snapshot(database, Vocabulary(), fresh_after, spills)[0] for spills in (False, True)]

    return snapshots


def as_set(events):
    return sorted(zip(*(column.tolist() for column in vars(events).values()), strict=True))


@pytest.mark.parametrize("grain", [1, 10**13], ids=["distinct times", "a few instants"])
def test_every_event_comes_once_and_in_order(both_ways, grain):
    log = news()
    whole, spilled = both_ways(Events.of(log.users, log.items, log.times // grain * grain), TYPES)
    middle = int(np.median(whole.events.times))

    stretches = list(spilled.chronological(500))

    assert (spilled.spill.stride, spilled.size, spilled.fresh + spilled.spill.fresh) == (5, whole.size, whole.fresh)
    assert as_set(Events.joined(stretches)) == as_set(Events.joined(spilled.parts())) == as_set(whole.events)
    assert max(map(len, stretches)) < whole.size / 3
    starts = [stretch.times.min() for stretch in stretches[:-4] if len(stretch)]
    assert starts == sorted(starts)
    for window in (UNTIMED, middle), (middle, middle + 1), (middle, NEVER):
        assert as_set(spilled.between(*window)) == as_set(whole.between(*window))


def test_counts_and_questions_are_those_of_the_whole_log(both_ways):
    snapshots = both_ways(news(), TYPES)
    middle = int(np.median(snapshots[0].events.times))

    whole, spilled = (Feedback.of(snapshot.before(middle), True) for snapshot in snapshots)
    np.testing.assert_array_equal(spilled.item_weights, whole.item_weights)
    for name in "liked", "passed":
        assert sum(getattr(part, name).sum() for part in spilled.parts()) == pytest.approx(getattr(whole, name).sum())
    np.testing.assert_allclose(*(LiveState.of(snapshot).popularity.counts for snapshot in snapshots), atol=1e-3)
    asked = [fresh_test_set(snapshot, np.random.default_rng(0)).queries for snapshot in snapshots]
    assert len(asked[0]) > 300
    assert [(query.user, len(query.history)) for query in asked[1]] == [(q.user, len(q.history)) for q in asked[0]]


def test_neighbours_are_nearly_those_of_the_whole_log(both_ways):
    def weights(snapshot):
        starts, items, codes, scales = Neighbours.of(snapshot)
        values = (codes.astype(float) ** 2).sum(1) * scales.repeat(np.diff(starts))
        return csr_array((values, items, starts), (snapshot.item_count,) * 2)

    whole, spilled = map(weights, both_ways(news()))

    assert abs(whole - spilled).sum() < 0.1 * whole.sum()


def test_a_search_and_then_a_routine_run_learn_as_much(both_ways):
    snapshots, options = both_ways(news()), Options("sequential", epochs=6)

    whole, spilled = (learn(snapshot, options, None, lambda _: None) for snapshot in snapshots)

    ndcg = [outcome.metrics["lists"]["model"]["all"]["ndcg"]["mean"] for outcome in (whole, spilled)]
    assert ndcg[1] == pytest.approx(ndcg[0], rel=0.1)
    routine = learn(snapshots[1], options, spilled.model, lambda _: None)
    assert (routine.state, routine.metrics["protocol"]) == ("published", "since-last-model")


def test_half_an_epoch_learns_from_every_part(both_ways, monkeypatch):
    spilled, options = both_ways(news())[1], Options("sequential")
    hyperparameters = replace(candidates(spilled, options)[0], epochs=2)
    start, parts, hogwild = fit(spilled, hyperparameters, options, lambda _: None).factors, [], ParallelSgd.hogwild
    monkeypatch.setattr(ParallelSgd, "hogwild", lambda sgd, tasks: (parts.append(len(tasks)), hogwild(sgd, tasks))[1])

    fit(spilled, hyperparameters, options, lambda _: None, start=start)

    assert len(parts) == spilled.spill.stride
    assert all(parts)
