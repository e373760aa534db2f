import json

import numpy as np
import pandas as pd
import pytest

import bitscale as bs
from bitscale.analysis.resampling import jaccard_indices


def sorts(piles, **options):
    return bs.load(piles, kind="sorts", rows="sorters", **options)


def noisy_piles(seed, noise=0.2, n=15, sorters=20):
    rng = np.random.default_rng(seed)
    strays = rng.random((sorters, n)) < noise
    return np.where(strays, rng.integers(3, size=(sorters, n)), np.arange(n) % 3)


@pytest.mark.parametrize("seed", range(5))
def test_jaccard_indices_against_sets(seed):
    ours, theirs = np.random.default_rng(seed).integers(6, size=(2, 12))
    mine, other = ([set(np.flatnonzero(x == label)) for label in x] for x in (ours, theirs))

    def index(a, b):
        return len(a & b) / len(a | b) if a | b else 1

    groups = [set(np.flatnonzero(ours == label)) for label in np.unique(ours)]
    by_group, by_item = jaccard_indices(ours, theirs)
    assert by_group.tolist() == [max(index(a, b) for b in other) for a in groups]
    assert by_item.tolist() == [index(mine[i] - {i}, other[i] - {i}) for i in range(12)]


def test_an_item_on_the_fence_is_the_unstable_one():
    piles = np.tile(np.arange(12) // 4, (20, 1))
    piles[12:, 3] = 1
    found = bs.stability(sorts(piles), 100)
    assert found.method == "100 bootstrap resamples of the 20 sorters"
    assert found.items.argmin() == 3
    assert 0.3 < found.items[3] < 0.9
    assert found.groups[2] == 1 > found.groups[0]
    assert found.to_frame().group_stability[11] == 1
    assert set(json.loads(json.dumps(found.to_dict(), allow_nan=False))["distribution"]) == {
        "3",
        "4",
    }


def test_repeating_sorters_does_not_make_groups_of_noise():
    shares, direct = [], []
    for seed in range(4):
        data = sorts(noisy_piles(seed, noise=1, n=20, sorters=8))
        shares.append(bs.stability(data, 40).distribution.get(1, 0))
        drawn = np.random.default_rng(seed).integers(8, size=(3, 8))
        direct += [bs.cluster(data.take_raters(each)).n_clusters > 1 for each in drawn]
    assert np.mean(shares) > 0.93
    assert sum(direct) <= 1


def test_groups_that_few_sorters_establish_are_not_dissolved_by_a_test():
    found = bs.stability(sorts(noisy_piles(0, 0.35, n=30, sorters=6)), 30)
    assert found.clustering.significant
    assert 1 not in found.distribution
    assert found.adjusted_rand.mean() > 0.6


def test_resamples_of_a_few_points_get_the_default_s_own_rules():
    points = np.random.default_rng(0).normal(size=(10, 2)) + 40 * (np.arange(10) % 2)[:, None]
    assert bs.stability(bs.load(points, kind="points"), 20).distribution[2] > 0.9


def test_item_biases_stay_one_group():
    rng = np.random.default_rng(0)
    bias = rng.normal(size=30)
    data = bs.load(bias + bias[:, None] + 0.3 * rng.normal(size=(30, 30)), kind="dissimilarity")
    assert bs.stability(data, 40).distribution[1] >= 0.9
    assert 1 not in bs.stability(data, 10, "simplicity").distribution


def test_one_result_on_any_threads_and_row_order():
    piles, names = noisy_piles(1, 0.45), np.array(list("abcdefghijklmno"))
    first = bs.stability(sorts(piles, items=names), 30, threads=1)
    second = bs.stability(sorts(piles[:, ::-1], items=names[::-1]), 30, threads=3)
    assert len(first.distribution) > 1
    assert first.n_clusters.tolist() == second.n_clusters.tolist()
    assert first.items.tolist() == second.items[::-1].tolist()
    assert (
        first.items.tolist() != bs.stability(sorts(piles, items=names), 30, seed=1).items.tolist()
    )


def test_ratings_and_triplets_are_bootstrapped_over_raters():
    rng, truth = np.random.default_rng(0), np.arange(12) // 4
    rated = [
        (f"p{rater}", f"i{a}", f"i{b}", 3 * (truth[a] == truth[b]) + rng.normal())
        for rater in range(8)
        for a in range(12)
        for b in range(a)
    ]
    ratings = pd.DataFrame(rated, columns=["rater", "item1", "item2", "similarity"])
    asked = [rng.permutation(12)[:3] for _ in range(900)]
    answers = [
        (f"p{i % 8}", *(f"i{x}" for x in ((a, c, b) if truth[a] == truth[c] else (a, b, c))))
        for i, (a, b, c) in enumerate(asked)
    ]
    triplets = pd.DataFrame(answers, columns=["rater", "anchor", "closer", "farther"])
    for data in bs.load(ratings, kind="similarity"), bs.load(triplets, kind="triplets"):
        found = bs.stability(data, 20)
        assert found.method == "20 bootstrap resamples of the 8 raters"
        assert found.distribution == {3: 1.0}


def test_points_are_subsampled_and_copies_follow_their_originals():
    points = np.random.default_rng(0).normal(size=(40, 2)) + 15 * (np.arange(40) % 2)[:, None]
    found = bs.stability(bs.load(np.vstack([points, points[:10]]), kind="points"), 15)
    assert found.subsample == 32
    assert found.distribution == {2: 1.0}
    assert (found.items == 1).all()


def test_blocks_that_nobody_compared_stay_apart():
    piles = np.full((12, 8), -1)
    piles[:6, :4], piles[6:, 4:] = 0, 0
    assert bs.stability(sorts(piles), 20).groups.min() > 0.95


def test_a_clustering_keeps_its_bounds():
    assert bs.stability(bs.cluster("ekman", n_clusters=5), 10).distribution == {5: 1.0}


def test_items_never_drawn_and_a_time_limit():
    found = bs.stability("ekman", 10_000, "rank", subsample=0.5, time_limit=0)
    assert found.resamples == 1
    assert np.isnan(found.items).sum() == 7


@pytest.mark.parametrize(
    "options",
    [{"resamples": 0}, {"resamples": 1e12}, {"subsample": 14}, {"subsample": "half"}, {"seed": -1}],
)
def test_bad_options(options):
    with pytest.raises(bs.BitscaleError, match=next(iter(options))):
        bs.stability("ekman", **options)
