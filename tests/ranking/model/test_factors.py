from dataclasses import replace

import numpy as np
import pytest

from app.domain.items import Listing
from app.ranking.data.events import Events, ItemFeatures, Kind
from app.ranking.model.factors import DISLIKE_PUSH
from app.ranking.model.projection import Encoder
from tests.ranking.algorithms.planted import fitted
from tests.ranking.simulated import START, clusters


@pytest.fixture(scope="module")
def factors():
    learned = fitted(clusters(), "bpr", epochs=2).factors
    return replace(learned, contexts=np.ones_like(learned.contexts), gains=np.ones_like(learned.gains))


def lengths(terms):
    return np.linalg.norm(terms.vectors, axis=1)


@pytest.mark.parametrize("user", [0, None, 10_000])
def test_what_a_user_likes_sums_to_unit_length(factors, user):
    terms = factors.terms(user, Events.of(0, [1, 2, 2, 30]))
    assert np.linalg.norm(terms.own + terms.vectors.sum(0)) == pytest.approx(1, rel=1e-5)
    assert terms.own.any() == (user == 0)


def test_newer_items_count_more_and_equal_times_count_equally(factors):
    newest, tied, also_tied, oldest = lengths(
        factors.terms(None, Events.of(0, range(4), START + np.array([9, 5, 5, 0])))
    )
    assert newest > tied == also_tied > oldest


def test_impressions_and_items_newer_than_the_model_say_nothing(factors):
    terms = factors.terms(None, Events.of(0, [1, 10_000], kinds=[Kind.IMPRESSION, Kind.POSITIVE]))
    assert (len(terms.items), terms.own.any()) == (0, False)


@pytest.mark.parametrize("kinds", [[Kind.POSITIVE, Kind.DISLIKE], [Kind.DISLIKE, Kind.POSITIVE]])
def test_a_dislike_overrules_a_like_in_either_order(factors, kinds):
    away = -DISLIKE_PUSH * factors.items[7] / np.linalg.norm(factors.items[7])
    np.testing.assert_allclose(factors.terms(None, Events.of(0, [7, 7], kinds=kinds)).vectors, [away], rtol=1e-5)


def test_features_are_encoded_alike_at_any_scale_and_what_is_unknown_says_nothing():
    vectors = np.random.default_rng(0).standard_normal((9, 4), np.float32)
    features = ItemFeatures(np.arange(9), [["a", "b"]] * 9, vectors)
    encoder = Encoder.of(features)
    huge = replace(features, vectors=1e30 * vectors)
    np.testing.assert_allclose(encoder.encode_vectors(huge), encoder.encode_vectors(features), atol=1e-5)
    for blank in np.zeros((1, 4), np.float32), np.ones((1, 5), np.float32):
        stranger = ItemFeatures(np.arange(1), [["c"]], blank)
        assert (encoder.encode_vectors(stranger).any(), encoder.encode_categories(stranger).nnz) == (False, 0)


def test_long_vectors_keep_their_main_directions():
    rng = np.random.default_rng(0)
    vectors = (rng.standard_normal((300, 12)) @ rng.standard_normal((12, 4096))).astype("f")
    features = ItemFeatures(np.arange(300), [[]] * 300, vectors)
    encoded, centred = Encoder.of(features).encode_vectors(features), vectors / np.linalg.norm(vectors, axis=1)[:, None]
    centred -= centred.mean(0)
    np.testing.assert_allclose(encoded @ encoded.T, centred @ centred.T / (centred**2).sum(1).mean(), atol=1e-3)


def test_items_without_a_vector_take_no_room_for_one_and_the_others_keep_their_places():
    vectors = np.random.default_rng(0).standard_normal((3, 8192), np.float32)
    listings = dict.fromkeys(range(3000), Listing("Mug"))
    listings |= {row: Listing(vector=vector.tobytes()) for row, vector in zip((5, 70, 2999), vectors, strict=True)}
    features, alone = ItemFeatures.of(listings.items(), 8192), ItemFeatures(np.arange(3), [[]] * 3, vectors)

    encoded = Encoder.of(features).encode_vectors(features)

    assert features.vectors.nbytes == vectors.nbytes
    assert np.flatnonzero(encoded.any(axis=1)).tolist() == [5, 70, 2999]
    np.testing.assert_allclose(encoded[[5, 70, 2999]], Encoder.of(alone).encode_vectors(alone), atol=1e-6)
