"""What the default must answer on points and distances."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.datasets import load_wine, make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

import bitscale as bs

FORMS = ["points", "distance"]
MERGING = {"name": "spatial", "merge": True}


def clustered(points, form="points", **options):
    return bs.cluster(bs.load(points if form == "points" else pdist(points), form), **options)


def blobs(groups, dims, size, seed=0):
    """Unit Gaussians whose centres are at least 9 + sqrt(dims) apart."""
    rng, centres, apart = np.random.default_rng(seed), [], 9 + dims**0.5
    spread = apart / (2 * dims) ** 0.5
    while len(centres) < groups:
        centre = spread * rng.normal(size=dims)
        if all(np.linalg.norm(centre - other) >= apart for other in centres):
            centres.append(centre)
        else:
            spread *= 1.01
    truth = np.arange(groups * size) % groups
    return np.array(centres)[truth] + rng.normal(size=(len(truth), dims)), truth


def likert(rng, n, d):
    return rng.integers(1, 6, (n, d)).astype(float)


CLOUDS = {
    "round": lambda rng, n, d: rng.normal(size=(n, d)),
    "correlated": lambda rng, n, d: rng.normal(size=(n, d)) @ rng.normal(size=(d, d)),
    "scaled": lambda rng, n, d: rng.normal(size=(n, d)) * 10 ** rng.uniform(-3, 3, d),
    "likert": likert,
    "survey": lambda rng, n, d: np.rint(
        3.8 + rng.normal(size=(n, d)) + rng.normal(size=(n, 1))
    ).clip(1, 5),
    "mixed": lambda rng, n, d: np.c_[
        rng.normal(size=(n, d)), rng.integers(2, size=n), 5 * likert(rng, n, 1)
    ],
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("dims", [2, 10, 60, 500])
@pytest.mark.parametrize(("groups", "size"), [(2, 40), (3, 100), (8, 20), (30, 8)])
def test_finds_clean_blobs(groups, size, dims, form):
    points, truth = blobs(groups, dims, size)
    assert adjusted_rand_score(truth, clustered(points, form).labels) >= 0.98


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("groups", [5, 10, 20])
def test_finds_small_blobs_in_many_dimensions(groups, form):
    points, truth = make_blobs(5 * groups, 500, centers=groups, random_state=0)
    found = clustered(points, form)
    assert (found.coding, adjusted_rand_score(truth, found.labels)) == ("spatial", 1)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("n", "d"), [(30, 2), (200, 1), (200, 6), (150, 50), (2500, 3)])
@pytest.mark.parametrize("cloud", list(CLOUDS)[:5])
def test_one_cloud_is_one_group(cloud, n, d, form):
    found = clustered(CLOUDS[cloud](np.random.default_rng(n), n, d), form)
    assert (found.n_clusters, found.coding) == (1, "spatial")


def test_coarse_columns_beside_fine_ones_make_no_groups():
    assert clustered(CLOUDS["mixed"](np.random.default_rng(0), 500, 3)).n_clusters == 1


@pytest.mark.parametrize("form", FORMS)
def test_rounding_in_a_total_makes_no_groups(form):
    parts = np.random.default_rng(0).normal(size=(300, 3))
    assert clustered(np.c_[parts, parts.sum(axis=1)].round(2), form).n_clusters == 1


@pytest.mark.parametrize("law", ["uniform", "exponential", "laplace", "standard_t"])
def test_other_single_peaks_are_one_group(law):
    draw = getattr(np.random.default_rng(0), law)
    points = draw(4, size=(800, 3)) if law == "standard_t" else draw(size=(800, 3))
    assert clustered(points).n_clusters == 1


@pytest.mark.slow
@pytest.mark.parametrize(("n", "d"), [(20, 1), (20, 2), (20, 5), (50, 2), (50, 10)])
@pytest.mark.parametrize("cloud", CLOUDS)
def test_groups_are_rare_in_500_clouds(cloud, n, d):
    rng = np.random.default_rng(0)
    clouds = (CLOUDS[cloud](rng, n, d) for _ in range(500))
    assert sum(clustered(points, coding=MERGING).n_clusters > 1 for points in clouds) <= 10


@pytest.mark.slow
def test_a_million_points_in_one_cloud():
    assert clustered(CLOUDS["correlated"](np.random.default_rng(0), 10**6, 20)).n_clusters == 1


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("d", [50, 400])
def test_noise_in_many_dimensions(d, form):
    points = np.random.default_rng(d).normal(size=(120, d))
    assert clustered(points, form, coding="spatial").n_clusters == 1


@pytest.mark.parametrize("n", [40, 400])
@pytest.mark.parametrize("noise", [0.1, 1])
def test_item_biases_make_no_groups(n, noise):
    rng = np.random.default_rng(0)
    bias = rng.normal(size=n)
    distances = squareform(20 + bias + bias[:, None], checks=False)
    data = bs.load(distances + noise * rng.normal(size=len(distances)), "distance")
    assert bs.cluster(data, MERGING).n_clusters == 1


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("coding", ["auto", "spatial"])
def test_duplicates_make_no_groups(form, coding):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(80, 3))
    for rows in (np.repeat(np.arange(80), 3), np.r_[np.arange(80), [0] * 40]):
        assert clustered(points[rows], form, coding=coding).n_clusters == 1


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("far", [1e3, 1e6, 1e12])
@pytest.mark.parametrize(("n", "d"), [(20, 2), (200, 20), (1000, 3)])
def test_a_very_far_outlier_stands_alone(n, d, far, form):
    points = np.random.default_rng(0).normal(size=(n, d))
    points[7] += far
    assert np.array_equal(clustered(points, form).labels, np.arange(n) == 7)


@pytest.mark.parametrize("form", FORMS)
def test_an_outlier_hides_no_groups(form):
    points, truth = blobs(4, 5, 50)
    points[0], truth[0] = 1e9, -1
    assert adjusted_rand_score(truth, clustered(points, form).labels) == 1


def test_finds_groups_too_small_for_its_samples():
    points = np.random.default_rng(0).normal(size=(60_000, 5))
    points[5], points[10:30] = 1e4, points[10:30] + 12
    assert sorted(np.bincount(clustered(points).labels)) == [1, 20, 59_979]


@pytest.mark.parametrize(("size", "dims"), [(20, 10), (100, 4), (100, 40), (1000, 10)])
def test_features_on_different_scales(size, dims):
    points, truth = blobs(3, dims, size)
    points *= np.logspace(-3, 3, dims)
    assert adjusted_rand_score(truth, clustered(points).labels) >= 0.98


@pytest.mark.parametrize(("n", "d"), [(300, 30), (3000, 10)])
def test_one_faint_feature_among_loud_noise(n, d):
    truth, points = np.arange(n) % 3, np.random.default_rng(0).normal(size=(n, d))
    points[:, 0] += 10 * truth
    points[:, 1:] *= 1000
    assert adjusted_rand_score(truth, clustered(points).labels) >= 0.98


def test_wine_in_its_own_units():
    points, truth = load_wine(return_X_y=True)
    assert adjusted_rand_score(truth, clustered(points).labels) >= 0.75


@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize(
    "make", [make_moons, lambda n, **options: make_circles(n, factor=0.5, **options)]
)
def test_a_curve_is_one_group(make, noise):
    points, truth = make(500, noise=noise, random_state=0)
    assert adjusted_rand_score(truth, clustered(points).labels) == 1


def test_a_background_joins_no_blobs():
    points, truth = blobs(4, 2, 150)
    noise = np.random.default_rng(1).uniform(points.min(0) - 5, points.max(0) + 5, (150, 2))
    assert adjusted_rand_score(truth, clustered(np.vstack([points, noise])).labels[:600]) >= 0.95


@pytest.mark.parametrize("metric", ["cityblock", "chebyshev", "sqeuclidean"])
@pytest.mark.parametrize("groups", [1, 4])
def test_distances_that_are_not_euclidean(metric, groups):
    points, truth = blobs(groups, 2, 400 // groups)
    found = bs.cluster(bs.load(pdist(points, metric), "distance"))
    assert adjusted_rand_score(truth, found.labels) >= 0.98


@pytest.mark.parametrize("groups", [1, 4])
def test_missing_distances(groups):
    points, truth = blobs(groups, 3, 200 // groups)
    distances = pdist(points)
    distances[np.random.default_rng(0).random(len(distances)) < 0.25] = np.nan
    found = bs.cluster(bs.load(distances, "distance"))
    assert (found.coding, adjusted_rand_score(truth, found.labels)) == ("spatial", 1)


def test_infinite_distances():
    points, truth = blobs(3, 3, 50)
    distances = np.where(pdist(truth[:, None]) > 0, np.inf, pdist(points))
    assert np.array_equal(bs.cluster(bs.load(distances, "distance"), "spatial").labels, truth)


@pytest.mark.parametrize("groups", [1, 3])
def test_ranks_alone(groups):
    points, truth = blobs(groups, 3, 90 // groups)
    found = bs.cluster(bs.load(pdist(points) ** 5, "dissimilarity"), MERGING)
    assert np.array_equal(found.labels, truth)


@pytest.mark.parametrize("points", [np.ones((10, 2)), np.ones((1, 2)), np.eye(2), np.eye(3, 5)])
def test_degenerate_points_are_one_group(points):
    assert clustered(points, coding="spatial").n_clusters == 1


@pytest.mark.parametrize(("groups", "size"), [(200, 4), (400, 8)])
def test_hundreds_of_small_groups_are_found(groups, size):
    rng, truth = np.random.default_rng(0), np.arange(groups).repeat(size)
    points = rng.uniform(0, 100, (groups, 8))[truth] + rng.normal(size=(len(truth), 8))
    assert adjusted_rand_score(truth, bs.cluster(bs.load(points, "points")).labels) > 0.99


@pytest.mark.parametrize(("side", "n"), [(10, 3000), (25, 20_000)])
def test_a_grid_too_fine_for_the_first_sample_is_found(side, n):
    truth = np.arange(n) % side**2
    points = 7 * np.column_stack(np.divmod(truth, side)) + np.random.default_rng(0).normal(
        size=(n, 2)
    )
    assert adjusted_rand_score(truth, bs.cluster(bs.load(points, "points")).labels) > 0.98


def test_gaps_in_a_feature_that_swamps_the_rest_change_little():
    rng, truth = np.random.default_rng(0), np.arange(300) % 3
    points = (rng.normal(size=(300, 4)) + 8 * np.eye(3, 4, 1)[truth]) * [500, 1, 1, 1]
    points[rng.choice(300, 30, replace=False), rng.integers(0, 4, 30)] = np.nan
    labels, order = bs.cluster(bs.load(points, "points")).labels, rng.permutation(300)
    assert adjusted_rand_score(truth, labels) > 0.97
    assert (
        adjusted_rand_score(labels[order], bs.cluster(bs.load(points[order], "points")).labels) == 1
    )


@pytest.mark.parametrize("groups", [1, 2, 3])
def test_rating_scales_under_the_city_block_metric(groups):
    rng, truth = np.random.default_rng(0), np.arange(300) % groups
    profiles = np.array([[2, 4, 3] * 4, [4, 2, 3] * 4, [2, 2, 5] * 4])[truth]
    answers = np.rint(profiles + 0.7 * (rng.normal(size=(300, 1)) + rng.normal(size=(300, 12))))
    found = bs.cluster(bs.load(answers.clip(1, 5), "points", metric="cityblock"))
    assert adjusted_rand_score(truth, found.labels) > 0.9
