"""Lists that hold only some pairs: the absent ones are far, or were not measured."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from sklearn.neighbors import kneighbors_graph

import bitscale as bs
from made_up import ari

N = 150
FIRST, SECOND = np.triu_indices(N, 1)


def points(groups):
    return np.random.default_rng(0).normal(size=(N, 5)) + 7 * np.eye(5)[np.arange(N) % groups]


def listed(distances, kept, kind="distance", **options):
    values = distances if kind == "distance" else 100 - distances
    frame = pd.DataFrame({"item1": FIRST, "item2": SECOND, "value": values})
    return bs.load(frame[kept], kind, **options)


def agreement(data, groups):
    return ari(np.array(data.items, int) % groups, bs.cluster(data).labels)


@pytest.mark.parametrize("kind", ["distance", "similarity"])
@pytest.mark.parametrize("share", [0.15, 0.6])
@pytest.mark.parametrize("groups", [1, 4])
def test_a_list_cut_off_at_a_threshold_gives_the_groups_of_the_whole(kind, share, groups):
    distances = pdist(points(groups))
    data = listed(distances, distances < np.quantile(distances, share), kind)
    assert data.message.n_missing == 0
    assert any("taken as far" in note for note in data.notes)
    # A few items on the rim may have no partner within the threshold but each other.
    truth, labels = np.array(data.items, int) % groups, bs.cluster(data).labels
    core = np.bincount(labels)[labels] > 3
    assert core.mean() > 0.95 and ari(truth[core], labels[core]) > 0.97


@pytest.mark.parametrize("kind", ["distance", "similarity"])
@pytest.mark.parametrize("design", ["few", "most", "blocks"])
def test_pairs_that_were_not_measured_stay_missing(kind, design):
    rng = np.random.default_rng(1)
    blocks = rng.integers(10, size=(2, N))
    kept = {
        "few": rng.random(len(FIRST)) < 0.2,
        "most": rng.random(len(FIRST)) < 0.99,
        "blocks": (blocks[:, FIRST] == blocks[:, SECOND]).any(axis=0),
    }[design]
    assert listed(pdist(points(4)), kept, kind).message.n_missing == np.count_nonzero(~kept)


def test_absent_overrules_the_list():
    distances = pdist(points(1))
    assert listed(distances, distances < 2, absent="missing").message.n_missing
    assert not listed(distances, FIRST % 3 > 0, absent="far").message.n_missing
    with pytest.raises(bs.BitscaleError, match="a list or a sparse matrix"):
        bs.load(distances, "distance", absent="far")


@pytest.mark.parametrize("symmetric", [True, False])
def test_what_a_sparse_matrix_does_not_store_is_far(symmetric):
    nearest = kneighbors_graph(points(3), 10, mode="distance")
    assert agreement(bs.load(nearest, "distance", symmetric=symmetric), 3) == 1
    with pytest.raises(bs.BitscaleError, match="below zero"):
        bs.load(-nearest, "distance", symmetric=symmetric)


def test_sparse_ratings_of_many_items_never_build_their_pairs():
    rng = np.random.default_rng(0)
    a, b = rng.integers(5000, size=(2, 70_000))
    frame = pd.DataFrame({"left": a, "right": b, "rating": rng.normal(8 * (a % 4 == b % 4))})
    data = bs.load(frame.assign(rater=rng.integers(9, size=len(a))), "similarity")
    assert agreement(data, 4) > 0.95
    assert bs.sources.summarize(data).closest
    assert "ranks" not in vars(data.message)
