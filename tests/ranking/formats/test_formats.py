"""Today's formats. Those that releases wrote are opened in tests/releases."""

import gzip
from dataclasses import replace

import numpy as np
import pytest

from app.ranking.data.events import NO_ROWS
from app.ranking.formats.checkpoints import read_checkpoint, write_checkpoint
from app.ranking.formats.checks import IncompatibleError
from app.ranking.formats.models import read_model, write_model
from app.ranking.formats.tensors import view_tensors
from app.ranking.signals.state import LiveState
from tests.ranking.simulated import news, run, serve, snapshot_of

NEWS = news(2500)


@pytest.fixture(scope="module")
def model():
    return run(NEWS, model="sequential", epochs=2).model


def scores(model):
    scorer = serve(model, NEWS)
    return scorer.rank(scorer.profile(3, NEWS[NEWS.users == 3]), scorer.item_count, NO_ROWS)[1]


def test_a_stored_model_ranks_exactly_as_it_did(model):
    stored = read_model(bytearray(write_model(model)))
    assert stored.search == model.search
    assert np.array_equal(scores(stored), scores(model))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b'"format": 2', b'"format": 9', "format 9"),
        (b'"half_lives": [10.0', b'"half_lives": [15.0', "other half_lives"),
        (b'"after_scale": 4', b'"after_scale": 5', "other after_scale for `covisits`"),
        (b'"decays": [0.001', b'"decays": [0.002', "other decays"),
        (b'"count_60m"', b'"count_61m"', "unknown input 'count_61m'"),
        (b'"count_60m", ', b" " * 13, "do not fit"),
    ],
)
def test_a_model_that_would_score_wrongly_is_refused_with_the_cause(model, old, new, cause):
    with pytest.raises(IncompatibleError, match=cause):
        read_model(write_model(model).replace(old, new))


def test_a_learned_blend_keeps_its_floors(model):
    blend = read_model(write_model(model)).blend
    assert blend["covisits"].value.hidden.any()
    assert (blend["covisits"].floor, blend["trend"].floor) == (0, None)


def test_factors_of_different_widths_are_refused(model):
    narrow = replace(model.factors, contexts=model.factors.contexts[:, :-1])
    with pytest.raises(IncompatibleError, match="do not fit"):
        read_model(write_model(replace(model, factors=narrow)))


def test_a_network_refuses_inputs_of_another_width(model):
    network = model.blend["trend"].value
    with pytest.raises(ValueError, match="was given"):
        network(np.zeros((1, len(network.inputs) - 1), np.float32))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [(b'"format": 3', b'"format": 9', "format 9"), (b'"half_lives": [10.0', b'"half_lives": [15.0', "half_lives")],
)
def test_a_checkpoint_of_another_kind_is_refused_with_the_cause(old, new, cause):
    plain = gzip.decompress(write_checkpoint(LiveState.of(snapshot_of(NEWS))))
    with pytest.raises(IncompatibleError, match=cause):
        read_checkpoint(gzip.compress(plain.replace(old, new), 1))


def test_the_stored_names_of_the_factors_are_those_that_exports_document(model):
    names = {name.removeprefix("factors.") for name in view_tensors(write_model(model)) if name.startswith("factors.")}
    assert names >= {"users", "items", "known", "contexts", "gains"}
