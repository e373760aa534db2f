"""A sparse ordering must behave as the dense one of the same pairs does."""

import pickle

import numpy as np
import pytest

import bitscale as bs
from bitscale.data import Ordering, sparse
from bitscale.data.condensed import pair_ends, pair_positions
from made_up import ari

CODINGS = ["simplicity", "rank", "links"]


@pytest.fixture
def always_sparse(monkeypatch):
    monkeypatch.setattr(sparse, "_ALWAYS_DENSE", 0)
    monkeypatch.setattr(sparse, "_SPARSE_SHARE", 2)


@pytest.mark.parametrize("far", [True, False])
def test_the_strongest_links_are_those_of_a_threshold(always_sparse, far):
    rng = np.random.default_rng(0)
    for _ in range(100):
        own, dense = both(rng, far)
        share, ranks = rng.random(), dense.condensed()
        last = share * (dense.n_pairs - dense.n_farthest) + 0.5
        wanted = Ordering.of(np.where(ranks > last, np.inf, ranks)).ranks
        assert np.array_equal(own.strongest(share).ranks, wanted)
        assert np.array_equal(dense.strongest(share).ranks, wanted)


def both(rng, far):
    n = rng.integers(3, 25)
    values = rng.integers(0, rng.choice([1, 3, 1000]), n * (n - 1) // 2).astype(float)
    present = rng.random(len(values)) < rng.choice([0.1, 0.5, 1])
    present[0] = True
    own = sparse.ordering_of_pairs(n, np.flatnonzero(present), values[present], absent_is_far=far)
    return own, Ordering.of(np.where(present, values, np.inf if far else np.nan))


@pytest.mark.parametrize("far", [False, True])
@pytest.mark.parametrize("seed", range(25))
def test_it_scores_as_the_dense_ordering_does(always_sparse, seed, far):
    rng = np.random.default_rng(seed)
    own, dense = both(rng, far)
    batch, chosen = rng.integers(0, 3, (7, own.n_items)), rng.permutation(own.n_items)[1:]
    for coding in CODINGS:
        found, expected = (bs.score(bs.Data(each), batch, coding) for each in (own, dense))
        assert found.total_bits == pytest.approx(expected.total_bits, abs=1e-8)
    for name in ("n_pairs", "n_missing", "n_closest", "n_farthest", "all_tied", "scale"):
        assert getattr(own, name) == getattr(dense, name)
    assert "ranks" not in vars(own)
    np.testing.assert_array_equal(own.links(), dense.links())
    np.testing.assert_array_equal(own.take(chosen).ranks, dense.take(chosen).ranks)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(own)).ranks, dense.ranks)


@pytest.mark.parametrize("far", [False, True])
@pytest.mark.parametrize("coding", CODINGS)
def test_any_allowed_number_of_groups_is_found(always_sparse, coding, far):
    rng = np.random.default_rng(0)
    for _ in range(25):
        data = bs.Data(both(rng, far)[0])
        for k in {1, 2, data.n_items // 2, data.n_items}:
            assert bs.cluster(data, coding, "local", n_clusters=k).n_clusters == k


def graph(rng, n, k, degree, mixing, hubs=False):
    weights = np.minimum(rng.pareto(2, n) + 1, 20) if hubs else np.ones(n)
    first, anywhere = rng.choice(n, (2, n * degree // 2), p=weights / weights.sum())
    second = np.where(rng.random(len(first)) < mixing, anywhere, anywhere // k * k + first % k)
    positions = np.unique(pair_positions(n, first, second)[first != second])
    return bs.Data(sparse.ordering_of_pairs(n, positions, 0.0 * positions, absent_is_far=True))


@pytest.mark.parametrize(("k", "mixing"), [(2, 0.3), (20, 0.45), (200, 0.3)])
def test_planted_groups_are_found_from_the_pairs_alone(k, mixing):
    data = graph(np.random.default_rng(0), 4000, k, 20, mixing)
    found, truth = bs.cluster(data), np.arange(4000) % k
    assert (found.coding, found.evidence, found.n_clusters) == ("links", "groups", k)
    assert ari(found, truth) > 0.97
    assert found.score.gain_bits >= 0.999 * bs.score(data, truth, "links").gain_bits
    assert found.labels[found.exemplars].tolist() == list(range(k))
    assert "ranks" not in vars(data.message)


@pytest.mark.parametrize(("degree", "hubs"), [(3, False), (20, False), (20, True)])
def test_a_random_graph_has_no_groups(degree, hubs):
    rng = np.random.default_rng(0)
    assert not any(bs.cluster(graph(rng, 3000, 1, degree, 1, hubs)).significant for _ in range(5))


def test_sparse_ratings_of_many_items():
    rng, truth = np.random.default_rng(0), np.arange(5000) % 4
    positions = np.unique(rng.integers(0, 5000 * 4999 // 2, 50_000))
    first, second = pair_ends(5000, positions)
    values = rng.normal(size=len(first)) - 4 * (truth[first] == truth[second])
    data = bs.Data(sparse.ordering_of_pairs(5000, positions, values, absent_is_far=False))
    assert ari(bs.cluster(data), truth) > 0.95
    assert "ranks" not in vars(data.message)


def test_one_answer_on_any_threads_and_in_any_order():
    data = graph(np.random.default_rng(1), 2500, 10, 8, 0.45)
    order = np.random.default_rng(0).permutation(2500)
    first, second = bs.cluster(data, threads=1), bs.cluster(data.take(order), threads=3)
    assert first.n_clusters > 1 and ari(first, np.arange(2500) % 10) < 1
    assert ari(first.labels[order], second.labels) == 1


def test_more_items_than_a_dense_ordering_can_have():
    found = bs.cluster(graph(np.random.default_rng(0), 120_000, 3000, 8, 0.1))
    assert ari(found, np.arange(120_000) % 3000) > 0.95
    assert bs.score(found.data, found, "simplicity").constraints > 2**53
    assert (
        bs.score(found.data, found, "rank").errors
        == bs.score(found.data, found, "simplicity").errors
    )
