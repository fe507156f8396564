"""The promises that every signal keeps. A new one is held to them as soon as it is in the list."""

from dataclasses import replace

import numpy as np
import pytest

from app.ranking.algorithms.options import Options
from app.ranking.data.events import Events, Kind
from app.ranking.formats.checkpoints import read_checkpoint, write_checkpoint
from app.ranking.scoring.scorer import Scorer
from app.ranking.signals.pair_memory import in_time_order
from app.ranking.signals.profile import Profiles
from app.ranking.signals.registry import SIGNALS
from app.ranking.signals.signal import Prior, ScoreTerms
from app.ranking.signals.state import LiveState
from app.ranking.tuning.learning import learn
from tests.ranking.simulated import news, snapshot_of, titled

USER, READ = 3, news(3000)
# Something for every signal: titles, two segments, and an article that is shown in vain and disliked.
SHOWN = Events.of(np.arange(300) % 10, [7] * 300, READ.times[2400::2], kinds=Kind.IMPRESSION)
EVENTS, TRAINED = in_time_order(READ + SHOWN + Events.of(range(5), [9] * 5, READ.times[0], kinds=Kind.DISLIKE)), 2900
TITLES = [f"story{n} topic{n % 7}" for n in range(READ.items.max() + 1)]
KNOWN = {
    "features": titled(TITLES),
    "item_count": READ.items.max() + 1,
    "user_tokens": [(user, [user % 2]) for user in range(150)],
}
TOKENS = np.array([USER % 2], np.uint32)
HISTORY = EVENTS[EVENTS.users == USER]
pytestmark = pytest.mark.parametrize("kind", SIGNALS, ids=lambda kind: kind.name)


@pytest.fixture(scope="module")
def model():
    return learn(snapshot_of(EVENTS[:TRAINED], **KNOWN), Options("sequential", epochs=2), None, lambda done: None).model


def checkpoint():
    return LiveState.of(snapshot_of(EVENTS[:TRAINED], **KNOWN))


def caught_up(model, state=None, step=1000):
    scorer = Scorer(model, state or checkpoint())
    for start in range(TRAINED, len(EVENTS), step):
        scorer.observe(EVENTS[start : start + step])
        scorer.rank(scorer.profile(None, Events.of()), 1, EVENTS.items[:0])
    return scorer


def part_of(scorer, kind, user=USER, history=HISTORY):
    rows = np.arange(scorer.item_count, dtype=np.int32)
    return scorer.parts(scorer.profile(user, history, TOKENS), rows).get(kind.name, np.zeros(len(rows)))


def added_by(scorer, kind, user=USER, history=HISTORY):
    terms, profile, added = ScoreTerms(), scorer.profile(user, history, TOKENS), np.zeros(scorer.item_count)
    if (signal := scorer.state[kind]) in scorer.signals_for(profile):
        others = [one for one in [scorer.profile(5, EVENTS[EVENTS.users == 5], TOKENS)] if signal.applies_to(one)]
        signal.add_to(terms, Profiles.of([profile, *others], scorer.state.popularity))
    if terms.vectors is not None:
        added[: len(scorer.model.factors.items)] += scorer.model.factors.items @ terms.vectors[0]
    for scores in terms.shared + ([terms.mixed[0][0] @ terms.mixed[1]] if terms.mixed else []):
        added += scores[: len(added)]
    for (size, *_), rows, scores in terms.sparse:
        added[rows[:size]] += scores[:size]
    return added


def test_it_has_a_name_of_its_own_and_names_each_input_once(kind):
    assert [signal.name for signal in SIGNALS].count(kind.name) == 1
    assert len(set(kind.inputs)) == len(kind.inputs)
    assert set(kind.default_weights(Prior()).value.inputs) <= set(kind.inputs)


def test_its_learned_part_moves_only_the_way_that_each_monotone_input_allows(kind, model):
    rng, weights = np.random.default_rng(0), model.blend[kind.name]
    for network in weights.gate, weights.value:
        inputs = rng.uniform(0, 8, (200, len(network.inputs))).astype("f")
        for column, name in enumerate(network.inputs):
            raised = inputs + np.eye(len(network.inputs), dtype="f")[column]
            assert (kind.monotone.get(name, 0) * (network(raised) - network(inputs))).min() > -1e-4


def test_it_gives_a_finite_row_of_inputs_for_each_item_that_it_scores(kind, model):
    scorer = caught_up(model)
    rows = np.arange(scorer.item_count, dtype=np.int32)
    present, inputs = scorer.state[kind].features(scorer.profile(USER, HISTORY, TOKENS), rows)
    assert (inputs.shape, inputs.dtype) == ((present.sum(), len(kind.inputs)), np.float32)
    assert present.any()
    assert np.isfinite(inputs).all()


def test_what_it_adds_to_a_list_is_what_it_shows_as_its_part(kind, model):
    scorer = caught_up(model)
    added = added_by(scorer, kind)

    assert added.any()
    assert added == pytest.approx(part_of(scorer, kind), abs=1e-4)


def test_its_part_owes_nothing_to_how_events_were_batched(kind, model):
    assert np.array_equal(part_of(caught_up(model, step=7), kind), part_of(caught_up(model), kind))


def test_it_carries_on_exactly_from_a_checkpoint(kind, model):
    restored = read_checkpoint(write_checkpoint(checkpoint()))
    assert np.array_equal(part_of(caught_up(model, restored), kind), part_of(caught_up(model), kind))


@pytest.mark.parametrize("new_items", [0, 1, 500])
def test_saved_restored_and_topped_up_it_answers_as_the_live_one_does(kind, model, new_items):
    """One new item leaves the arrays with spare room, and many overrun it."""
    live, stored = Scorer(model, checkpoint()), write_checkpoint(checkpoint())
    titles, now = list(TITLES), EVENTS.times.max()
    for round_ in range(3):
        rows = np.arange(len(titles), len(titles) + new_items)
        titles += [f"story{row} topic{row % 7}" for row in rows]
        items = np.tile([7, 9, *rows[:1], *rows[-1:]], 24)
        kinds = np.resize([Kind.IMPRESSION, Kind.POSITIVE, Kind.POSITIVE, Kind.DISLIKE, Kind.RETURN], len(items))
        users, times = 1000 + 10 * round_ + np.arange(len(items)) // 10, now + 10**8 * np.arange(1, len(items) + 1)
        fresh, now = Events.of(users, items, times, kinds=kinds), times[-1]
        part = snapshot_of(fresh, **KNOWN | {"features": titled(titles), "item_count": len(titles)})

        topped_up = read_checkpoint(stored)
        topped_up.carry_on(replace(part, fresh=len(fresh)))
        stored = write_checkpoint(topped_up)
        restarted = Scorer(model, read_checkpoint(stored))
        live.place(part.features)
        live.observe(fresh)

        for user, history in (USER, HISTORY), (int(users[-1]), fresh[-10:]), (None, Events.of()):
            expected = part_of(live, kind, user, history)
            if kind.counts_events:  # Any other is counted anew, which may break its ties another way.
                assert part_of(restarted, kind, user, history) == pytest.approx(expected, abs=1e-5)
            else:
                expected = part_of(Scorer(model, topped_up), kind, user, history)
                assert np.array_equal(part_of(restarted, kind, user, history), expected)
            assert added_by(restarted, kind, user, history) == pytest.approx(expected, abs=1e-4)


def test_it_stores_nothing_that_names_a_forgotten_user(kind):
    row = 987_654
    events = Events.of(
        np.where(EVENTS.users == USER, row, EVENTS.users), EVENTS.items, EVENTS.times, kinds=EVENTS.kinds
    )
    state = LiveState.of(snapshot_of(events)).without_users(np.array([row], np.int32))
    arrays = state[kind].to_arrays() | state.popularity.to_arrays()
    assert not any((array == row).any() for array in arrays.values())


@pytest.mark.parametrize("history", [Events.of(), Events.of(0, [10_000])], ids=["no history", "an unknown item"])
def test_it_copes_with_an_empty_log(kind, model, history):
    scorer = Scorer(model, LiveState())
    scorer.grow(10_001)
    assert np.isfinite(part_of(scorer, kind, None, history)).all()
