"""The default must get each of these right."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import bitscale as bs
from made_up import ari, judged, piles, planted, square, triplets


def biased(rng, n, effects, noise):
    return (
        np.add.outer(effects, effects)[np.triu_indices(n, 1)]
        + noise * rng.normal(size=n * (n - 1) // 2)
        + 50
    )


def popular(rng, n):
    rows = triplets(rng, np.zeros((n, 1)), 30 * n, 0.5)
    appeal = rng.normal(size=n)
    swap = appeal[rows[:, 1]] + rng.normal(size=len(rows)) < appeal[rows[:, 2]]
    rows[swap] = rows[swap][:, [0, 2, 1]]
    return bs.Data(bs.data.Triplets(n, rows))


def products(effects):
    return np.outer(effects, effects)[np.triu_indices(len(effects), 1)]


def rated_biases(rng, n):
    effects = rng.exponential(size=n)
    ratings = [np.rint(biased(rng, n, effects, 1)).clip(51, 55) for _ in range(10)]
    return judged(np.array(list(map(square, ratings))))


def oddness(rng, n):
    shown = np.argsort(rng.random((30 * n, n)), axis=1)[:, :3]
    order = np.argsort(rng.normal(size=n)[shown] + rng.gumbel(size=shown.shape), axis=1)
    return bs.load(np.take_along_axis(shown, order, 1), kind="triplets", convention="odd-last")


def with_copies(rng, d):
    rows = np.append(np.arange(len(d)), rng.integers(0, len(d), len(d) // 2))
    return d[np.ix_(rows, rows)]


NULLS = {
    "noise": lambda rng, n: judged(planted(rng, n, 1)[0]),
    "likert": lambda rng, n: judged(rng.integers(1, 8, n * (n - 1) // 2)),
    "gaps": lambda rng, n: judged(
        np.where(rng.random(n * (n - 1) // 2) < 0.2, np.nan, planted(rng, n, 1)[0])
    ),
    "sparse counts": lambda rng, n: bs.load(rng.poisson(0.15, n * (n - 1) // 2), kind="similarity"),
    "normal item biases": lambda rng, n: judged(biased(rng, n, rng.normal(size=n), 0.5)),
    "skewed item biases": lambda rng, n: judged(biased(rng, n, rng.exponential(size=n), 0.2)),
    "uniform item biases": lambda rng, n: judged(biased(rng, n, rng.random(n), 0.03)),
    "two-valued item biases": lambda rng, n: judged(biased(rng, n, rng.integers(0, 2, n), 0.3)),
    "duplicates in noise": lambda rng, n: judged(with_copies(rng, square(planted(rng, n, 1)[0]))),
    "random sorts": lambda rng, n: bs.load(rng.integers(0, 5, (n, 10)), kind="sorts"),
    "random triplets": lambda rng, n: bs.Data(
        bs.data.Triplets(n, triplets(rng, np.zeros((n, 1)), 30 * n, 0.5))
    ),
    "popular items in triplets": popular,
    "binary features": lambda rng, n: bs.load(
        rng.random((n, 30)) < rng.uniform(0.2, 0.8, 30), kind="points"
    ),
    "one cloud": lambda rng, n: bs.load(
        rng.normal(size=(n, 3)) @ rng.normal(size=(3, 3)), kind="points"
    ),
    "one cloud as distances": lambda rng, n: bs.load(
        pdist(rng.normal(size=(n, 4))), kind="distance"
    ),
    "duplicates in a cloud": lambda rng, n: bs.load(
        rng.normal(size=(n, 2))[rng.integers(0, n, 2 * n)], kind="points"
    ),
    "a small, long cloud as distances": lambda rng, n: bs.load(
        pdist(rng.normal(size=(20, 12)) @ rng.normal(size=(12, 12))), kind="distance"
    ),
    "likert points as distances": lambda rng, n: bs.load(
        pdist(rng.integers(1, 6, (n, 2))), kind="distance"
    ),
    "60 dimensions": lambda rng, n: bs.load(rng.normal(size=(n, 60)), kind="points"),
    "60 dimensions as distances": lambda rng, n: bs.load(
        pdist(rng.normal(size=(n, 60))), kind="distance"
    ),
    "multiplied item biases": lambda rng, n: judged(
        rng.normal(size=n * (n - 1) // 2) - products(rng.uniform(0.5, 1.5, n)) * 3
    ),
    "counts with popular items": lambda rng, n: bs.load(
        rng.poisson(0.3 * products(rng.lognormal(0, 0.7, n))), kind="similarity"
    ),
    "cosines of noise": lambda rng, n: judged(pdist(rng.normal(size=(n + 10, 200)), "cosine")),
    "correlations of noise": lambda rng, n: bs.load(
        np.corrcoef(rng.normal(size=(n, 20))), kind="correlation"
    ),
    "sorters entered twice": lambda rng, n: bs.load(
        rng.integers(0, 5, (n, 10))[:, [*range(10), 0, 1]], kind="sorts"
    ),
    "random sorts with gaps": lambda rng, n: bs.load(rng.integers(-1, 4, (n, 15)), kind="sorts"),
    "raters with maps of their own": lambda rng, n: judged(
        np.array([square(pdist(rng.normal(size=(n, 2)))) for _ in range(6)])
    ),
    "raters who share item biases": rated_biases,
    "odd one out by oddness alone": oddness,
    "yes-sayers": lambda rng, n: bs.load(
        rng.random((n, 20)) < rng.beta(2, 4, (n, 1)), kind="points"
    ),
    "likert points": lambda rng, n: bs.load(rng.integers(1, 6, (n, 4)), kind="points"),
}


def false_alarms(null, runs):
    rng = np.random.default_rng(0)
    found = (
        bs.cluster(NULLS[null](rng, rng.integers(20, 61)), search="local", seed=run)
        for run in range(runs)
    )
    return sum(result.n_clusters > 1 for result in found)


@pytest.mark.parametrize("null", NULLS)
def test_data_without_groups_is_one_group(null):
    assert false_alarms(null, 25) <= 1


@pytest.mark.slow
@pytest.mark.parametrize("null", NULLS)
def test_groups_are_reported_in_at_most_two_percent_of_500_runs(null):
    assert false_alarms(null, 500) <= 10


@pytest.mark.parametrize(
    ("name", "bits", "evidence"), [("ekman", 1450.156, 26.4), ("miller-nicely", 2804.202, 48.1)]
)
def test_published_data_keeps_its_published_answer(name, bits, evidence):
    c = bs.cluster(bs.load(name))
    assert (c.coding, c.n_clusters, c.optimal, round(c.score.compression, 3)) == (
        "simplicity",
        3,
        True,
        bits,
    )
    assert round(-np.log2(c.p_value), 1) == evidence


def test_an_overruled_search_is_not_optimal_and_a_named_coding_is_not_tested():
    data = NULLS["noise"](np.random.default_rng(1), 15)
    default, named = bs.cluster(data), bs.cluster(data, "simplicity")
    assert (default.n_clusters, default.optimal, default.significant) == (1, False, False)
    assert (named.n_clusters > 1, named.optimal, named.p_value) == (True, True, None)


def test_groups_survive_item_biases_and_a_tight_group_in_noise_is_found():
    rng = np.random.default_rng(0)
    values, truth = planted(rng, 40, 3, gap=3)
    assert ari(bs.cluster(judged(values + biased(rng, 40, rng.normal(0, 0.7, 40), 0))), truth) > 0.9
    d = square(planted(rng, 40, 1)[0])
    d[:15, :15] *= 0.5
    assert len(set(bs.cluster(judged(d)).labels[:15])) == 1 < bs.cluster(judged(d)).n_clusters


def test_groups_along_a_gradient_of_item_effects_are_kept_on_every_seed():
    rng = np.random.default_rng(0)
    values, truth = planted(rng, 36, 4, gap=1.7)
    data = judged(values + biased(rng, 36, 0.6 * truth, 0))
    assert all(bs.cluster(data, search="local", seed=seed).significant for seed in range(4))


def test_features_that_cross_are_structure():
    rng, features = np.random.default_rng(0), (np.arange(16)[:, None] >> np.arange(4)) & 1
    data = judged(pdist(features, "cityblock") + rng.normal(0, 0.3, 120))
    assert bs.cluster(data).n_clusters > 1


@pytest.mark.parametrize("kind", ["dissimilarity", "distance"])
@pytest.mark.parametrize("sizes", [[4, 3, 1], [30, 2], [200, 3], [2] * 15, [2] * 14 + [1] * 3])
def test_flawless_groups_are_kept(sizes, kind):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    apart = pdist(truth[:, None]) > 0
    for seed in range(8):
        values = 1 + 900 * apart + np.random.default_rng(seed).uniform(0, 2, len(apart))
        c = bs.cluster(bs.load(values, kind=kind), search="local")
        assert (ari(c, truth), c.evidence) == (1, "groups")


@pytest.mark.parametrize(("kind", "noise"), [("dissimilarity", 0), ("distance", 1)])
def test_groups_that_are_stated_outright_keep_their_singletons(kind, noise):
    truth = np.array([0, 0, 0, 0, 0, 1, 2])
    values = 1 + 900 * (pdist(truth[:, None]) > 0) + noise * np.random.default_rng(0).random(21)
    c = bs.cluster(bs.load(values, kind=kind))
    assert ari(c, truth) == 1


def test_a_near_copy_in_a_cloud_is_no_group():
    points = np.random.default_rng(0).normal(size=(25, 2))
    points[1] = points[0] + 1e-6
    assert bs.cluster(bs.load(pdist(points), kind="distance")).n_clusters == 1


def test_sparse_ratings_keep_their_groups():
    rng = np.random.default_rng(0)
    values, truth = planted(rng, 600, 4, gap=6)
    values[rng.random(len(values)) > 0.04] = np.nan
    assert ari(bs.cluster(judged(values)), truth) > 0.9


def test_more_sorters_are_more_evidence():
    truth, rng = np.arange(8) // 2, np.random.default_rng(0)
    few, many = (bs.cluster(bs.load(piles(rng, truth, m, 0.6), kind="sorts")) for m in (3, 300))
    assert (few.n_clusters, ari(many, truth), many.optimal) == (1, 1, True)


def test_many_identical_sorts_are_evidence_and_not_copies():
    rng = np.random.default_rng(0)
    sorts = np.vstack([np.tile(np.arange(18) % 3, (6, 1)), rng.integers(0, 3, (8, 18))])
    assert ari(bs.cluster(bs.load(sorts, kind="sorts", rows="sorters")), np.arange(18) % 3) == 1


def test_repeated_answer_patterns_are_evidence_and_not_copies():
    truth, rng = np.arange(400) % 2, np.random.default_rng(0)
    answers = (np.arange(6) // 3 == truth[:, None]) ^ (rng.random((400, 6)) < 0.08)
    assert ari(bs.cluster(bs.load(answers, kind="points")), truth) > 0.85


def test_two_heaps_of_yes_sayers_are_groups():
    truth, rng = np.arange(100) % 2, np.random.default_rng(0)
    answers = rng.random((100, 14)) < np.where(truth, 0.85, 0.15)[:, None]
    assert ari(bs.cluster(bs.load(answers, kind="points")), truth) > 0.9


def test_sixty_cards_in_twenty_piles():
    truth = np.arange(60) % 20
    c = bs.cluster(bs.load(piles(np.random.default_rng(0), truth, 20, 0.3), kind="sorts"))
    assert (c.coding, c.n_clusters, c.significant, ari(c, truth)) == ("piles", 20, True, 1)


def test_small_piles_are_not_lost_in_the_sample_that_is_tested():
    truth = np.arange(690) % 230
    c = bs.cluster(bs.load(piles(np.random.default_rng(0), truth, 12, 0.2), kind="sorts"))
    assert (ari(c, truth), c.significant) == (1, True)


@pytest.mark.parametrize("sorters", [1, 2, 30])
def test_unanimous_sorters_get_their_piles(sorters):
    truth = np.array([0, 0, 0, 1, 1, 2, 3, 3])
    assert ari(bs.cluster(bs.load(np.tile(truth[:, None], sorters), kind="sorts")), truth) == 1


@pytest.mark.parametrize("kind", ["dissimilarity", "distance", "points"])
def test_two_clear_pairs_are_two_groups(kind):
    points = np.array([[0, 0], [0.3, 1], [9, 0.2], [9.5, 1.1]])
    c = bs.cluster(bs.load(points if kind == "points" else pdist(points), kind=kind))
    assert c.labels.tolist() == [0, 0, 1, 1]
    assert not c.significant


def test_what_was_never_compared_is_kept_apart_and_named():
    values, truth = planted(np.random.default_rng(0), 24, 2, gap=6)
    d = square(values)
    d[:12, 12:] = d[12:, :12] = d[23] = d[:, 23] = np.nan
    c = bs.cluster(judged(d, items=[f"i{i}" for i in range(24)]))
    assert ari(c, np.append((truth + 2 * (np.arange(24) >= 12))[:23], 9)) == 1
    assert "Never compared" in c.notes[-1]


def test_sparse_counts_keep_their_groups():
    rng, truth = np.random.default_rng(0), np.arange(160) % 4
    counts = rng.poisson(np.where(pdist(truth[:, None]) == 0, 0.4, 0.02))
    c = bs.cluster(bs.load(counts, kind="similarity"))
    assert (counts == 0).mean() > 0.89
    assert (c.coding, ari(c, truth) > 0.95) == ("links", True)


def test_one_very_far_outlier_is_a_group_of_its_own():
    points = np.vstack([np.random.default_rng(0).normal(size=(80, 2)), [1e4, 0]])
    assert bs.cluster(bs.load(points, kind="points")).labels.tolist() == [0] * 80 + [1]


@pytest.mark.parametrize(
    ("raw", "kind"),
    [
        (np.ones((9, 9)), "similarity"),
        (np.ones((9, 2)), "points"),
        (np.array([1.0, 9, 9]), "dissimilarity"),
        (np.array([[0, 0], [0, 1], [99, 99]]), "points"),
        (np.array([1.0]), "distance"),
    ],
)
def test_nothing_to_tell_apart_is_one_group(raw, kind):
    assert bs.cluster(bs.load(raw, kind=kind)).n_clusters == 1


def test_triplets_give_their_groups():
    rng = np.random.default_rng(0)
    truth = np.arange(30) % 3
    points = rng.normal(size=(30, 3)) + 20 * np.eye(3)[truth]
    c = bs.cluster(bs.Data(bs.data.Triplets(30, triplets(rng, points, 3000))))
    assert (ari(c, truth), c.significant) == (1, True)


def test_subgroups_are_found_once_and_only_where_they_are():
    values, truth = planted(np.random.default_rng(0), 48, 2, gap=9)
    finer = np.where(truth == 0, np.arange(48) % 4, -1 - np.arange(48))
    c = bs.cluster(judged(values - 3 * (pdist(finer[:, None]) == 0) + 9))
    assert c.subgroups == [[list(range(0, 48, 4)), list(range(2, 48, 4))], [list(range(1, 48, 2))]]


def test_a_few_tight_groups_are_not_joined_for_being_nearer_than_the_third():
    truth = np.arange(8) % 3
    points = np.array([[1, 1], [9, 1], [5, 9]])[truth] + np.random.default_rng(0).random((8, 2)) / 3
    assert ari(truth, bs.cluster(bs.load(points, "points")).labels) == 1


def test_a_few_cliques_that_were_never_compared_are_kept_whole():
    truth = np.arange(8) % 3
    for seed in range(20):
        values = np.random.default_rng(seed).random((8, 8))
        values = np.where(truth[:, None] == truth, values + values.T, np.nan)
        np.fill_diagonal(values, np.nan)
        assert ari(truth, bs.cluster(bs.load(values, "similarity")).labels) == 1
