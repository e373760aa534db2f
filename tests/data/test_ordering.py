import numpy as np
import pytest
from scipy.spatial.distance import squareform
from scipy.stats import rankdata

import bitscale as bs
from bitscale.arrays import all_partitions
from bitscale.data import Ordering
from bitscale.errors import TooLargeError
from literal import mixed_matrix


def doubled(values):
    return np.nan_to_num(2 * rankdata(values, nan_policy="omit"))


@pytest.mark.parametrize("n", [2, 9, 130, 600])
def test_ranks_match_scipy_with_ties_and_gaps(n):
    rng = np.random.default_rng(n)
    for _ in range(6):
        d = mixed_matrix(rng, n)
        values = squareform(d, checks=False)
        assert np.array_equal(Ordering.of(d).ranks[0], doubled(values))
        assert np.array_equal(Ordering.of(values, similarity=True).ranks[0], doubled(-values))


def test_two_directions_are_averaged_or_kept():
    d = np.random.default_rng(0).integers(0, 9, (200, 200))
    upper = np.triu_indices(200, 1)
    assert np.array_equal(Ordering.of(d).ranks[0], doubled((d + d.T)[upper]))
    both = Ordering.of(d, symmetric=False).ranks
    assert np.array_equal(both.ravel(), doubled(np.append(d[upper], d.T[upper])))


@pytest.mark.parametrize("symmetric", [True, False])
def test_taking_items_equals_ranking_them_afresh(symmetric):
    rng = np.random.default_rng(1)
    d = np.where(rng.random((40, 40)) < 0.2, np.nan, rng.integers(0, 30, (40, 40)))
    for m in (1, 2, 17, 40):
        chosen = rng.permutation(40)[:m]
        taken = Ordering.of(d, symmetric=symmetric).take(chosen)
        fresh = Ordering.of(d[np.ix_(chosen, chosen)], symmetric=symmetric)
        assert np.array_equal(taken.ranks, fresh.ranks)
        assert taken.n_pairs == fresh.n_pairs


def test_too_many_items_are_refused_before_any_work():
    with pytest.raises(TooLargeError, match="65,536"):
        Ordering.of(np.broadcast_to(1.0, (70_000, 70_000)))


@pytest.mark.parametrize(("shape", "words"), [((4, 3), "square"), ((5,), "such as 3 or 6")])
def test_a_wrong_shape_names_the_remedy(shape, words):
    with pytest.raises(bs.BitscaleError, match=words):
        Ordering.of(np.ones(shape))


@pytest.mark.parametrize("seed", range(30))
def test_flawless_partitions_equal_enumeration(seed):
    rng = np.random.default_rng(seed)
    places = np.round(rng.integers(0, 4, 8) ** 3 * 9 + rng.random(8) * rng.choice([1, 3, 20]))
    ordering, everything = Ordering.of(np.abs(places[:, None] - places)), all_partitions(8)
    within, errors = ordering.tally(everything)
    flawless = np.flatnonzero((errors == 0) & (within >= 2))
    coarsest = flawless[np.argsort(within[flawless])][-3:-1]
    assert [each.tolist() for each in ordering.flawless(28)] == everything[coarsest].tolist()
