import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

import bitscale as bs
import made_up
from bitscale.data import Ordering
from bitscale.data.sparse import SparseOrdering
from bitscale.plugins import Objective


def cases():
    rng, n = np.random.default_rng(0), 9
    points, tied = rng.normal(size=(n, 2)), rng.integers(1, 5, 36).astype(float)
    gapped = made_up.judged(np.where(rng.random(36) < 0.3, np.nan, tied))
    ends = np.column_stack(np.triu_indices(n, 1)).astype(np.uint32)[::3]
    weights = Ordering.of(np.append(tied[:12], [np.nan] * 3)).ranks[0, :12]
    for coding in ("simplicity", "rank", "links"):
        yield made_up.judged(tied), coding
        yield gapped, coding
        yield from (
            (bs.Data(SparseOrdering(n, ends, weights, far)), coding) for far in (True, False)
        )
    yield made_up.judged(squareform(tied) * rng.integers(1, 3, (n, n)), symmetric=False), "rank"
    yield bs.load(rng.integers(-1, 3, (n, 7)), "sorts"), "piles"
    yield bs.load(made_up.triplets(rng, points, 300), "triplets"), "simplicity"
    yield gapped, {"name": "simplicity", "definition": "anchored"}
    yield gapped, {"name": "rank", "partition_code": "entropy-process"}
    yield gapped, {"name": "rank", "partition_code": "pitman-yor"}
    yield bs.load(points, "points"), "spatial"


@pytest.mark.parametrize(("data", "coding"), list(cases()))
def test_every_price_is_that_of_the_moved_partition(data, coding):
    rng, n = np.random.default_rng(1), data.n_items
    scorer = bs.MoveScorer(data, np.zeros(n, int), coding)
    for step in range(40):
        labels, k = scorer.labels, scorer.n_clusters
        moved = np.repeat(labels[None], n * (k + 1), axis=0)
        moved[np.arange(len(moved)), np.arange(n).repeat(k + 1)] = np.tile(np.arange(k + 1), n)
        expected = bs.score(data, moved, coding).total_bits.reshape(n, k + 1)
        assert scorer.bits() == pytest.approx(expected, abs=1e-7)
        # At first every item gets a group of its own, which uses up the spare groups.
        item, group = (step, k) if step < n else (rng.integers(n), rng.integers(k + 1))
        if step % 2:
            assert scorer.bits(item) == pytest.approx(expected[item], abs=1e-7)
        scorer.move(item, group)
        assert made_up.ari(scorer.labels, moved[item * (k + 1) + group]) == 1
        assert scorer.total_bits == pytest.approx(expected[item, group], abs=1e-7)
        assert scorer.sizes.tolist() == np.bincount(scorer.labels).tolist()


def test_groups_keep_their_numbers_until_one_is_emptied():
    scorer = bs.MoveScorer(made_up.judged(np.arange(10)), [2, 0, 1, 2, 0])
    assert scorer.labels.tolist() == [2, 0, 1, 2, 0]
    scorer.move(2, 0)
    scorer.move(1, 2)
    assert scorer.labels.tolist() == [1, 2, 0, 1, 0]
    assert scorer.bits([0, 1], [2, 0]).tolist() == scorer.bits()[[0, 1], [2, 0]].tolist()
    for call in (
        lambda: scorer.move(5, 0),
        lambda: scorer.move(0, 4),
        lambda: scorer.bits(-1),
        lambda: scorer.bits([0, 1], [0, 1, 2]),
        lambda: scorer.bits(0.5),
    ):
        with pytest.raises(bs.BitscaleError):
            call()


class OnlyBits:
    """A built-in coding that shows nothing but `bits`."""

    def __init__(self, name):
        self.name, self.scored = name, 0

    def bind(self, data):
        inner, objective = bs.plugins.create("coding", self.name).bind(data), Objective()

        def bits(labels):
            self.scored += len(labels)
            return inner.bits(labels)

        objective.bits, objective.fixed_bits = bits, inner.fixed_bits
        return objective


@pytest.mark.parametrize(("n", "kind"), [(60, "points"), (400, "dissimilarity"), (400, "graph")])
def test_a_coding_with_only_bits_is_searched_as_well_as_a_built_in(n, kind):
    points, _ = made_up.blobs(np.random.default_rng(n), n, 7, 4, spread=2)
    close = sparse.csr_array(squareform(pdist(points) < 2.2) * 1.0)
    data = bs.load({"points": points, "graph": close}.get(kind, pdist(points)), kind)
    name = "links" if kind == "graph" else "rank"
    found = bs.cluster(data, OnlyBits(name))
    assert found.score.gain_bits >= 0.99 * bs.cluster(data, name, "local").score.gain_bits


def test_a_search_that_runs_out_says_so():
    data, coding = (
        made_up.judged(made_up.planted(np.random.default_rng(0), 320, 5)[0]),
        OnlyBits("rank"),
    )
    found = bs.cluster(data, coding, {"name": "local", "evaluations": 100})
    assert "limit of 100 partitions" in found.notes[0] and coding.scored < 1500
    assert not bs.cluster(data, coding).notes


@pytest.mark.parametrize("coding", ["rank", OnlyBits("rank")])
def test_a_start_is_climbed_and_never_worsened(coding):
    rng = np.random.default_rng(0)
    values, truth = made_up.planted(rng, 40, 4, gap=3)
    data = made_up.judged(values, items=[f"i{at}" for at in rng.permutation(40)])
    start = np.where(np.arange(40) < 8, 9, truth)
    assert made_up.ari(bs.cluster(data, coding, "local", start=start).labels, truth) == 1
    assert bs.cluster(data, coding, "local", start=start, n_clusters=2).n_clusters == 2
    stopped = bs.cluster(data, coding, "local", start=start, time_limit=0)
    assert made_up.ari(stopped.labels, start) == 1
    with pytest.raises(bs.BitscaleError, match="needs a coding"):
        bs.cluster(data, start=start)


def test_scikit_learns_clusterers_are_searches():
    pytest.importorskip("sklearn")
    points, truth = made_up.blobs(np.random.default_rng(0), 60, 3, 3, spread=30)
    linkage = {"name": "AgglomerativeClustering", "metric": "precomputed", "linkage": "average"}
    for data in (bs.load(points, "points"), bs.load(pdist(points), "distance")):
        for search in ("KMeans", "sklearn.mixture.GaussianMixture", linkage):
            assert made_up.ari(bs.cluster(data, "spatial", search).labels, truth) == 1
    assert bs.cluster(data, "rank", {"name": "KMeans", "n_clusters": 5}).n_clusters == 5
    assert bs.cluster(data, "rank", {"name": "DBSCAN", "eps": 1e-9}).n_clusters == 60
    for search, words in (
        ("Kmeans", "no search called"),
        ("os.System", "no search called"),
        ({"name": "KMeans", "k": 2}, "no option of KMeans"),
        ({"name": "KMeans", "n_init": -1}, "KMeans failed"),
    ):
        with pytest.raises(bs.BitscaleError, match=words):
            bs.cluster(data, "rank", search)


@pytest.mark.parametrize("name", ["FeatureAgglomeration", "SpectralBiclustering", 5])
def test_a_class_that_does_not_group_items_is_no_search(name):
    pytest.importorskip("sklearn")
    with pytest.raises(bs.BitscaleError, match=f'no search called "{name}"'):
        bs.cluster("ekman", "rank", {"name": "sklearn", "estimator": name})
