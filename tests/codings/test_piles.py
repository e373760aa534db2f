import itertools
import math
from collections import Counter

import numpy as np
import pytest
from scipy.special import betaln

import bitscale as bs
from bitscale.arrays import all_partitions
from bitscale.errors import UnsuitableError
from made_up import ari, piles


def small_sorts(rng):
    truth, sorters = rng.integers(0, 4, rng.integers(3, 10)), rng.choice([1, 2, 5, 40, 300])
    sorts = piles(rng, truth, sorters, rng.choice([0.1, 0.5, 1]))
    sorts[2:][rng.random(sorts[2:].shape) < rng.choice([0, 0.02, 0.4])] = -1
    return bs.load(sorts, kind="sorts")


def kt_bits(x, m):
    return (betaln(0.5, 0.5) - betaln(x + 0.5, m - x + 0.5)) / math.log(2)


def literal_bits(sorts, labels):
    sums, shares, bits = {True: np.zeros(2), False: np.zeros(2)}, Counter(), 0
    for i, j in itertools.combinations(range(len(labels)), 2):
        both = [sort for sort in sorts if sort[i] >= 0 and sort[j] >= 0]
        x, m = sum(sort[i] == sort[j] for sort in both), len(both)
        sums[labels[i] == labels[j]] += x, m
        shares.update([x / m] if m else [])
        bits -= math.log2(math.comb(m, x))
    (x, inside), (y, outside) = sums[True], sums[False]
    feasible = np.arange(max(0, x + y - outside), min(inside, x + y) + 1)
    prices = kt_bits(feasible, inside) + kt_bits(x + y - feasible, outside)
    bits += prices[feasible >= x].max() + bs.priors.CRP(1).bits(labels)
    bits += sum(math.lgamma(ties + 1) for ties in shares.values()) / math.log(2)
    return bits + 2 * math.log2(len(sorts)) + 1 + kt_bits((sorts < 0).sum(), sorts.size)


@pytest.mark.parametrize("seed", range(25))
def test_bits_against_the_formula(seed):
    rng = np.random.default_rng(seed)
    data = small_sorts(rng)
    batch = rng.integers(0, 3, (9, data.n_items))
    expected = [literal_bits(data.piles, labels) for labels in batch]
    assert bs.score(data, batch, "piles").total_bits == pytest.approx(expected, abs=1e-6)
    assert bs.score(data, batch[0], "piles").total_bits == pytest.approx(expected[0], abs=1e-6)


def test_it_passes_kraft_s_inequality():
    outcome = bs.testing.check("coding", "piles")
    ran = {check.name for check in outcome.checks if check.status == "passed"}
    assert outcome.passed
    assert {"Kraft's inequality for its own parts", "rank_form against bits"} <= ran


@pytest.mark.parametrize("coding", ["piles", {"name": "piles", "partition_code": "stirling"}])
def test_exact_equals_enumeration_from_a_poor_start(coding, monkeypatch):
    def poor(self, objective, data, rng, budget):
        return np.arange(data.n_items)[None] % budget.min_groups, False

    monkeypatch.setattr(bs.searches.Local, "run", poor)
    rng = np.random.default_rng(0)
    for _ in range(80):
        data = small_sorts(rng)
        everything = all_partitions(data.n_items)
        bits = bs.score(data, everything, coding).total_bits
        for k in (None, 2, 3):
            found = bs.cluster(data, coding, "exact", n_clusters=k)
            least = bits.min() if k is None else bits[everything.max(axis=1) == k - 1].min()
            assert (found.optimal, found.score.total_bits) == (True, pytest.approx(least, abs=1e-7))


def test_the_limits_of_a_proof_admit_the_runners_up():
    rng = np.random.default_rng(1)
    for _ in range(40):
        data = small_sorts(rng)
        bits = np.sort(bs.score(data, all_partitions(data.n_items), "piles").total_bits)
        found = bs.cluster(data, "piles", "exact").runners_up(4)
        assert [each.score.total_bits for each in found] == pytest.approx(bits[1:5], abs=1e-7)


@pytest.mark.parametrize("search", ["average", "absolute", "local"])
def test_other_searches_find_clear_piles_among_gaps(search):
    rng, truth = np.random.default_rng(0), np.arange(30) % 5
    sorts = np.where(rng.random((30, 20)) < 0.2, -1, piles(rng, truth, 20, 0.2))
    assert ari(bs.cluster(bs.load(sorts, kind="sorts"), "piles", search), truth) == 1


@pytest.mark.parametrize("gaps", [0, 0.05])
def test_a_hundred_cards_in_clear_piles_are_proven(gaps):
    rng, truth = np.random.default_rng(0), np.arange(100) % 8
    sorts = np.where(rng.random((100, 30)) < gaps, -1, piles(rng, truth, 30, 0.3))
    found = bs.cluster(bs.load(sorts, kind="sorts"))
    assert (found.coding, found.optimal, ari(found, truth)) == ("piles", True, 1)


def test_it_needs_sorts():
    with pytest.raises(UnsuitableError, match='kind="sorts"'):
        bs.cluster("ekman", "piles")
