import itertools

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import bitscale as bs
from bitscale.arrays import all_partitions
from bitscale.searches import CHAPTER
from made_up import ari, blobs, judged, planted, triplets, varied


def test_local_reaches_the_proven_optimum_and_no_heuristic_beats_it():
    rng, reached = np.random.default_rng(0), 0
    for case in range(100):
        data = judged(varied(rng, rng.integers(14, 41)))
        local, exact = (
            bs.cluster(data, "simplicity", s).score.gain_bits for s in ("local", "exact")
        )
        reached += local > exact - 1e-9
        for search in (*CHAPTER, "kmeans") if case < 15 else ():
            assert bs.cluster(data, "simplicity", search).score.gain_bits <= local + 1e-9
    assert reached >= 99


@pytest.mark.parametrize(("coding", "k"), [("simplicity", 2), ("simplicity", 7), ("rank", 150)])
def test_samples_grow_into_the_planted_groups(coding, k):
    values, truth = planted(np.random.default_rng(k), 1800, k, gap=4)
    data = judged(values)
    found = bs.cluster(data, coding, "local")
    assert found.score.gain_bits >= bs.score(data, truth, coding).gain_bits
    assert ari(found, truth) > 0.99


@pytest.mark.parametrize(("k", "gap"), [(4, 0.6), (320, 6)])
def test_groups_too_faint_or_small_for_a_sample_are_still_found(k, gap):
    values, truth = planted(np.random.default_rng(0), 1600, k, gap)
    assert ari(bs.cluster(judged(values), "rank", "local"), truth) > 0.95


@pytest.mark.parametrize("seed", range(4))
def test_sparse_links_are_not_judged_by_a_sample(seed):
    rng, truth = np.random.default_rng(seed), np.arange(2000) % 8
    together = pdist(truth[:, None]) == 0
    data = bs.load(rng.random(len(together)) < np.where(together, 0.06, 0.001), kind="similarity")
    found = bs.cluster(data)
    assert (found.coding, found.n_clusters) == ("links", 8)


@pytest.mark.parametrize("bounds", [1, 5, 29, 30, (4, 6), (None, 2), (7, None)])
@pytest.mark.parametrize("search", ["local", "average", "absolute"])
def test_the_number_of_groups_can_be_fixed_or_bounded(search, bounds):
    data = judged(planted(np.random.default_rng(0), 30, 3, gap=5)[0])
    fewest, most = bounds if isinstance(bounds, tuple) else (bounds, bounds)
    nearest = min(max(3, fewest or 1), most or 30)
    assert bs.cluster(data, search=search, n_clusters=bounds).n_clusters == nearest


def test_local_finds_the_optimum_of_triplets():
    rng = np.random.default_rng(0)
    for _ in range(20):
        data = bs.Data(bs.data.Triplets(8, triplets(rng, rng.normal(size=(8, 2)), 200, 0.2)))
        best = bs.score(data, all_partitions(8)).total_bits.min()
        assert bs.cluster(data, "simplicity", "local").score.total_bits == pytest.approx(best)


@pytest.mark.parametrize(
    ("definition", "error_code", "partition_code"),
    list(
        itertools.product(
            ["global", "anchored"],
            ["binomial", "kt", "list"],
            ["stirling", "crp", "entropy-process"],
        )
    ),
)
def test_every_combination_searches(definition, error_code, partition_code):
    parts = {"definition": definition, "error_code": error_code, "partition_code": partition_code}
    values, truth = planted(np.random.default_rng(1), 24, 3, gap=6)
    assert ari(bs.cluster(judged(values), {"name": "simplicity", **parts}), truth) == 1


@pytest.mark.parametrize(
    "part", [{"definition": "anchored"}, {"partition_code": "entropy-process"}]
)
def test_large_data_is_searched_without_tables_too(part):
    values, truth = planted(np.random.default_rng(0), 700, 6)
    assert ari(bs.cluster(judged(values), {"name": "simplicity", **part}), truth) == 1


def test_without_a_rank_form_local_still_nearly_always_finds_the_optimum():
    rng, coding = np.random.default_rng(4), {"name": "simplicity", "definition": "anchored"}
    cases = [judged(varied(rng, 9)) for _ in range(40)]
    gains = [[bs.cluster(d, coding, s).score.gain_bits for s in ("local", "exact")] for d in cases]
    assert sum(local > exact - 1e-9 for local, exact in gains) >= 39


@pytest.mark.parametrize("search", ["auto", "local", *CHAPTER, "kmeans"])
def test_every_search_takes_points_and_tiny_data(search):
    points, truth = blobs(np.random.default_rng(0), 40, 2, 3)
    assert ari(bs.cluster(bs.load(points, kind="points"), "simplicity", search), truth) == 1
    for n in (2, 3):
        assert bs.cluster(judged(np.ones(n * (n - 1) // 2)), "simplicity", search).n_clusters == 1
