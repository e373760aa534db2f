import pickle
import subprocess
import sys

import joblib
import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import bitscale as bs
from bitscale.sklearn import MDLClustering


def blobs(seed, n=90):
    truth = np.arange(n) % 3
    return np.random.default_rng(seed).normal(size=(n, 3)) + 12 * np.eye(3)[truth], truth


def unfit_checks(estimator):
    reason = "it takes anything with predict_proba for a classifier"
    unfit = {f"check_estimator_sparse_{kind}": reason for kind in ("array", "matrix")}
    if estimator.metric == "precomputed":
        unfit["check_clustering"] = "it gives points to an estimator that asks for distances"
    return unfit


@parametrize_with_checks(
    [MDLClustering(), MDLClustering(metric="precomputed")], expected_failed_checks=unfit_checks
)
def test_follows_the_conventions(estimator, check):
    check(estimator)


def test_agrees_with_cluster():
    points, _ = blobs(0)
    model, expected = MDLClustering().fit(points), bs.cluster(bs.load(points, "points"))
    assert np.array_equal(model.labels_, expected.labels)
    assert model.clustering_.score.total_bits == expected.score.total_bits


@pytest.mark.parametrize(
    "metric", ["euclidean", "cosine", "manhattan", "seuclidean", "mahalanobis"]
)
def test_assigns_new_items(metric):
    (points, truth), (new, new_truth) = blobs(0), blobs(1)
    model = MDLClustering(metric=metric).fit(points)
    assert np.array_equal(model.labels_, truth)
    assert np.array_equal(model.predict(points), truth)
    assert np.array_equal(model.predict(new), new_truth)


def test_takes_precomputed_distances():
    (points, truth), (new, new_truth) = blobs(0), blobs(1, 30)
    model = MDLClustering(metric="precomputed")
    assert np.array_equal(model.fit_predict(cdist(points, points)), truth)
    assert np.array_equal(model.predict(cdist(new, points)), new_truth)
    with pytest.raises(bs.BitscaleError, match="must be square"):
        model.fit(np.abs(points))


def test_assigns_new_items_to_rings():
    points, truth = make_circles(900, noise=0.04, factor=0.4, random_state=0)
    predicted = MDLClustering().fit(points[:500]).predict(points[500:])
    assert adjusted_rand_score(truth[500:], predicted) == 1


def test_assigns_by_a_faint_feature_beside_a_loud_one():
    truth, rng = np.arange(400) % 2, np.random.default_rng(0)
    points = rng.normal(size=(400, 2)) * [1, 1e4] + np.outer(truth, [12, 0])
    assert np.array_equal(MDLClustering().fit(points[:200]).predict(points[200:]), truth[200:])


def test_works_in_a_pipeline_pickled_and_under_joblib():
    points, truth = blobs(0)
    pipeline = make_pipeline(StandardScaler(), MDLClustering())
    fits = joblib.Parallel(2)(joblib.delayed(clone(pipeline).fit)(points) for _ in range(2))
    for fit in pickle.loads(pickle.dumps(fits)):
        assert np.array_equal(fit.predict(points), truth)
        assert fit[-1].clustering_.groups[0] == list(range(0, 90, 3))


def test_keeps_to_a_number_of_groups():
    assert [MDLClustering(k).fit(blobs(0)[0]).n_clusters_ for k in (1, 2, 5, (4, None))] == [
        1,
        2,
        5,
        4,
    ]


def test_names_the_missing_extra():
    script = "import sys; sys.modules['sklearn'] = None; import bitscale.sklearn"
    failure = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert 'pip install "bitscale[sklearn]"' in failure.stderr


def city_block(a, b):
    return np.abs(a - b).mean()


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize(
    "metric",
    [
        *("euclidean", "seuclidean", "sqeuclidean", "cosine", "correlation", "cityblock"),
        *("chebyshev", "braycurtis", "canberra", "jensenshannon", "gower", "tversky", city_block),
        {"name": "minkowski", "p": 3},
    ],
    ids=lambda metric: getattr(metric, "__name__", str(metric)),
)
def test_predicts_under_every_metric_that_it_fits(metric, gaps):
    rng, truth = np.random.default_rng(0), np.arange(240) % 3
    points = 6 + rng.normal(size=(240, 9)) + 12 * np.tile(np.eye(3), 3)[truth]
    points[rng.random(points.shape) < 0.04 * gaps] = np.nan
    model = MDLClustering(metric=metric).fit(points[:120])
    shares = model.predict_proba(points[120:])
    assert np.allclose(shares.sum(axis=1), 1)
    assert adjusted_rand_score(truth[120:], shares.argmax(axis=1)) > 0.97


def test_probabilities_are_those_of_the_mixture():
    rng, truth = np.random.default_rng(0), np.arange(4000) % 2
    model = MDLClustering().fit(rng.normal(size=(4000, 2)) + np.outer(truth, [5, 0]))
    x = np.array([1.5, 2.2, 2.5, 2.8, 3.5])
    second = model.predict_proba(np.c_[x, 0 * x])[:, 1]
    assert second == pytest.approx(1 / (1 + np.exp(-5 * (x - 2.5))), abs=0.07)
    assert model.predict_proba([[np.nan, 0]])[0] == pytest.approx([0.5, 0.5], abs=0.05)


def test_takes_sparse_features_and_sparse_distances():
    (points, truth), (new, new_truth) = blobs(0), blobs(1)
    model = MDLClustering().fit(csr_array(points))
    assert np.array_equal(model.predict(csr_array(new)), new_truth)
    index = NearestNeighbors(n_neighbors=15).fit(points)
    model = MDLClustering(metric="precomputed").fit(index.kneighbors_graph(mode="distance"))
    assert np.array_equal(model.labels_, truth)
    assert np.array_equal(model.predict(index.kneighbors_graph(new, mode="distance")), new_truth)
