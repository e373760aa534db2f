"""What a result says beyond its labels."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import bitscale as bs
from made_up import ari, blobs, judged, piles, planted, square, triplets


def test_judged_continua_are_cut_and_points_are_not():
    line = np.random.default_rng(0).random((60, 1))
    cut, whole = bs.cluster(judged(pdist(line))), bs.cluster(bs.load(line, kind="points"))
    assert (cut.evidence, cut.continuum, cut.n_clusters > 1) == ("continuum", True, True)
    assert (whole.evidence, whole.continuum, whole.n_clusters) == ("continuum", None, 1)
    assert np.sort(np.bincount(whole.best.labels))[-2] > 1


@pytest.mark.parametrize("sizes", [(3, 3, 3), (6, 6, 6), (100, 10, 10), (200, 5, 5)])
@pytest.mark.parametrize("centres", [[0, 1, 2], [0, 1, 10]])
def test_distant_blobs_are_never_said_to_cut_a_continuum(sizes, centres):
    for seed in range(3):
        points = np.random.default_rng(seed).normal(size=(sum(sizes), 2))
        points[:, 0] += 50 * np.repeat(centres, sizes)
        found = bs.cluster(judged(pdist(points)), search="local")
        assert (found.evidence, found.continuum) == ("groups", False)


def test_noisy_groups_are_groups():
    assert bs.cluster(judged(planted(np.random.default_rng(0), 40, 3, 2)[0])).evidence == "groups"


def test_noise_has_no_evidence_but_a_best_cut():
    rng = np.random.default_rng(1)
    for data in (
        judged(planted(rng, 20, 1)[0]),
        bs.load(rng.integers(0, 4, (20, 10)), kind="sorts"),
        bs.load(rng.normal(size=(80, 200)), kind="points"),
    ):
        found = bs.cluster(data)
        assert (found.evidence, found.n_clusters) == ("none", 1)
        assert np.sort(np.bincount(found.best.labels))[-2] > 1
        assert (found.best.evidence, found.best.best) == (None, found.best)


def test_the_best_cut_of_a_few_points_is_the_published_coding_s():
    data = bs.load(np.random.default_rng(0).normal(size=(16, 2)), kind="points")
    found = bs.cluster(data)
    assert found.n_clusters == 1
    assert found.best.labels.tolist() == bs.cluster(data, "simplicity").labels.tolist()


def test_a_named_coding_has_no_evidence_and_a_number_of_groups_changes_none():
    noise = judged(planted(np.random.default_rng(1), 20, 1)[0])
    assert bs.cluster(noise, "simplicity").evidence is None
    assert bs.cluster(noise, n_clusters=3).evidence == "none"


@pytest.mark.parametrize("seed", range(5))
def test_exemplars_have_the_least_mean_rank_to_their_group(seed):
    data = judged(planted(np.random.default_rng(seed), 30, 3, 4)[0])
    found, ranks = bs.cluster(data), square(data.message.condensed())
    means = [ranks[np.ix_(group, group)].mean(axis=1) for group in found.groups]
    assert found.exemplars == [g[m.argmin()] for g, m in zip(found.groups, means, strict=True)]


def test_exemplars_of_points_and_triplets_are_central():
    line = np.add.outer([0, 100], np.arange(-7, 8) * (1 + np.abs(np.arange(-7, 8)) / 9)).reshape(
        -1, 1
    )
    assert bs.cluster(bs.load(line, kind="points"), n_clusters=2).exemplars == [7, 22]
    asked = bs.load(triplets(np.random.default_rng(0), line, 20_000, 0), kind="triplets")
    assert bs.cluster(asked, n_clusters=2).exemplars == pytest.approx([7, 22], abs=2)


def test_exemplars_of_many_large_groups_are_their_members():
    points, truth = blobs(np.random.default_rng(0), 1500, 5, 4)
    found = bs.cluster(bs.load(pdist(points), kind="distance"))
    assert ari(found, truth) == 1
    assert found.labels[found.exemplars].tolist() == list(range(5))


def test_a_result_is_scored_under_its_own_coding_and_by_name():
    sorts, names = piles(np.random.default_rng(0), np.arange(12) % 3, 10, 0.2), list("abcdefghijkl")
    data = bs.load(sorts, kind="sorts", items=names)
    found = bs.cluster(data)
    assert bs.score(data, found).to_dict() == found.score.to_dict()
    assert bs.score(data, found.labels).coding == bs.score(data, found, "simplicity").coding
    shuffled = np.random.default_rng(0).permutation(12)
    again = bs.score(data.take(shuffled), found)
    assert again.total_bits == pytest.approx(found.score.total_bits)


def test_percent():
    one = bs.score(bs.load("ekman"), list("aaaabbbbcccccc"))
    assert one.percent == pytest.approx(100 * (4095 - 1445.295) / 4095, abs=1e-3)
    assert bs.score(bs.load("ekman"), np.zeros((3, 14), int)).percent.shape == (3,)
