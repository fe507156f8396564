from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from app.domain.times import DAY
from app.ranking.data.events import Events
from app.ranking.model.network import Network
from app.ranking.scoring.top_k import ItemIndex, Query, top_of
from app.ranking.signals.item_scores import ItemScores
from app.ranking.signals.popularity import COUNT_INPUTS, Popularity
from app.ranking.signals.signal import Mixed, ScoreTerms, SparseTerm, joined

NOTHING = np.empty(0, "i4")


def search(index, vectors, bias, queries, sparse=(), helper=None):
    terms = ScoreTerms(None if vectors is None else np.array(vectors), shared=[bias])
    terms.sparse = [SparseTerm(*joined(sparse))] if sparse else []
    return index.search(queries, terms, len(bias), helper)


@pytest.mark.parametrize("seed", range(30))
def test_the_scan_finds_what_a_full_product_finds(seed):
    random = np.random.default_rng(seed)
    count, factors, k = random.integers(1, 3000), random.choice([1, 7, 64, 130, 1024]), random.choice([1, 10, 1000])
    # Near copies of a few rows, of very different lengths: the case in which rounding hides the order.
    originals = random.normal(size=(5, factors)) * 10 ** random.uniform(-2, 1, (5, 1))
    matrix = (originals[random.integers(5, size=count)] * random.normal(1, 0.003, (count, factors))).astype("f4")
    vector = random.normal(size=factors).astype("f4")
    bias = random.normal(0, 0.01, count + 20).astype("f4")
    allowed, excluded = random.random(len(bias)) < 0.8, random.integers(len(bias), size=9, dtype="i4")
    extra = random.integers(len(bias), size=50, dtype="i4"), random.normal(size=50).astype("f4")

    pinned = np.array([excluded[0], extra[0][0], len(bias) - 1], "i4")
    query = Query(None, k, excluded, allowed, pinned=pinned)
    [(rows, scores, pinned_scores)] = search(ItemIndex(matrix), [vector], bias, [query], [extra])

    exact = bias + np.pad(matrix.astype("f8") @ vector, (0, 20))
    np.add.at(exact, *extra)
    eligible = np.setdiff1d(np.flatnonzero(allowed), excluded)
    assert set(rows) <= set(eligible)
    assert len(set(rows)) == min(k, len(eligible))
    assert exact[rows] == pytest.approx(np.sort(exact[eligible])[::-1][:k], rel=1e-5, abs=1e-4)
    assert scores == pytest.approx(exact[rows], rel=1e-5, abs=1e-4)
    assert pinned_scores == pytest.approx(exact[pinned], rel=1e-5, abs=1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_blocks_that_are_sorted_by_trend_stay_exact_as_trends_items_and_filters_change(seed):
    random = np.random.default_rng(seed)
    matrix, popularity = random.normal(0, 0.05, (1000, 40)).astype("f4"), Popularity()
    popularity.grow(len(matrix))
    trend = ItemScores(Network.linear_in(COUNT_INPUTS, random.normal(size=(3, len(COUNT_INPUTS)))), popularity)

    def choose(count, among, day):
        events = Events.of(random.integers(500, size=count), random.zipf(1.3, count) * 7 % among, day * DAY)
        popularity.observe(events)
        trend.touch(events.items)

    choose(3000, 1000, 0)
    index, allowed = ItemIndex(matrix, trend.sort_blocks(len(matrix))), np.ones(900, np.bool_)
    for day in range(1, 12):
        choose(random.choice([5, 2000]), 1000 + 20 * day, day)
        allowed[:] = random.random(len(allowed)) < random.choice([0.02, 0.9])
        count, weights = popularity.item_count, random.random((1, 3), "f4")
        vector = random.normal(size=(1, 40)).astype("f4") * (day % 3)
        terms = ScoreTerms(vector, Mixed(weights, trend.scores(), trend.ceilings))

        [top] = index.search([Query(None, 10, NOTHING, allowed)], terms, count)

        exact = (weights @ trend.scores())[0, :count] + np.pad(matrix @ vector[0], (0, count - len(matrix)))
        exact[np.flatnonzero(~allowed)] = -np.inf
        assert exact[top.rows] == pytest.approx(np.sort(exact)[::-1][:10], abs=1e-5)


@pytest.mark.parametrize("width", [1, 2, 3, 6, 32])
def test_rows_and_queries_at_the_limits_of_their_codes_do_not_overflow(width):
    """Each row has one large factor that sets its axis, and the first row lies evenly along `width` of those axes."""
    even = np.pad(np.ones(width), (0, 32 - width)) / width**0.5
    matrix = np.array([even, -even, *np.diag(np.linspace(0.99, 0.7, 32)).repeat(200, axis=0)], "f4")
    for row in 0, 1:
        [top] = search(ItemIndex(matrix), [matrix[row]], np.zeros(len(matrix), "f4"), [Query(None, 1, NOTHING)])
        assert top.rows.tolist() == [row]


def test_ties_go_to_the_lower_row():
    index, zeros = ItemIndex(np.ones((500, 4), "f4"), np.arange(499, -1, -1, dtype="i4")), np.zeros(500, "f4")
    for vectors in [np.ones(4, "f4")], [np.zeros(4, "f4")], None:
        for sparse in [], [(np.arange(499, 2, -7, dtype="i4"), zeros[:71])]:
            assert search(index, vectors, zeros, [Query(None, 5, NOTHING)], sparse)[0].rows.tolist() == [0, 1, 2, 3, 4]
    assert top_of(np.ones(50, "f4"), 3, NOTHING)[0].tolist() == [0, 1, 2]


@pytest.mark.parametrize(("factors", "count"), [(8, 3000), (8, 3100), (16, 3100)])
def test_queries_asked_together_get_the_answers_that_they_get_alone(factors, count, monkeypatch):
    monkeypatch.setattr("app.ranking.scoring.top_k._WORTH_SHARING", 0)
    random = np.random.default_rng(0)
    index, bias = ItemIndex(random.normal(size=(3000, factors)).astype("f4")), random.random(count, "f4")
    queries = [Query(None, k, NOTHING) for k in (0, 3, 5000) * 2]
    vectors = [random.normal(size=factors).astype("f4") * (n < 3) for n in range(6)]
    sparse = [(random.permutation(count)[: 9 * n].astype("i4"), random.random(9 * n, "f4")) for n in range(6)]

    with ThreadPoolExecutor(1) as helper:
        answers = search(index, vectors, bias, queries, sparse, helper)

    assert len(answers) == len(queries)
    for n, together in enumerate(answers):
        [alone] = search(index, vectors[n : n + 1], bias, queries[n : n + 1], sparse[n : n + 1])
        assert len(together.rows) == min(queries[n].k, count)
        assert np.array_equal(together[:2], alone[:2])
