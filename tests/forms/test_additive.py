import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import nnls
from scipy.spatial.distance import squareform

import bitscale as bs


def least_squares(values, held):
    """The weights, constant and variance explained, by SciPy."""
    first, second = np.triu_indices(len(held), 1)
    seen = ~np.isnan(values)
    design, values = (held[first] & held[second])[seen] * 1.0, values[seen]
    weights, residual = nnls(design - design.mean(axis=0), values - values.mean())
    return (
        weights,
        np.mean(values - design @ weights),
        1 - residual**2 / (values.var() * len(values)),
    )


@pytest.mark.parametrize("seed", range(8))
def test_the_weights_are_scipys(seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(0, 5, 66) * 1e5 if seed % 2 else rng.normal(size=66)
    values[rng.random(66) < 0.2 * (seed > 3)] = np.nan
    found = bs.additive_clustering(bs.load(values, "similarity"), 5, seed, kicks=10)
    weights, constant, explained = least_squares(values, found.memberships)
    assert [*found.weights, found.constant] == pytest.approx([*weights, constant], rel=1e-6)
    assert found.variance_explained == pytest.approx(explained)


@pytest.mark.parametrize("seed", range(4))
def test_the_search_equals_enumeration(seed):
    values = np.random.default_rng(seed).integers(0, 6, 15).astype(float)
    subsets = [each for each in itertools.product((False, True), repeat=6) if 1 < sum(each) < 6]
    best = max(
        least_squares(values, np.array(two).T)[2] for two in itertools.combinations(subsets, 2)
    )
    assert bs.additive_clustering(
        bs.load(values, "similarity"), 2
    ).variance_explained == pytest.approx(best)


def test_planted_groups_are_recovered_from_every_shape_of_input():
    names = list("hgfedcba")
    held = np.array(
        [[1, 1, 1, 1, 0, 0, 0, 0], [0, 0, 1, 1, 1, 1, 0, 0], [1, 0, 0, 1, 0, 0, 1, 0]]
    ).T
    square = 2 + (held * [3.0, 2, 1]) @ held.T
    rows = [
        (who, names[i], names[j], square[i, j])
        for who in "xy"
        for i, j in itertools.combinations(range(8), 2)
    ]
    ratings = pd.DataFrame(rows, columns=["rater", "a", "b", "rating"])
    inputs = [
        (bs.load(square, "similarity", items=names), 2),
        (bs.load(squareform(10 - square, checks=False), "dissimilarity", items=names), -8),
        (bs.load(squareform(10 - square, checks=False), "distance", items=names), -8),
        (bs.load(ratings, "similarity"), 2),
        (bs.load(ratings[:28].drop(columns="rater"), "similarity"), 2),
    ]
    for data, constant in inputs:
        found = bs.additive_clustering(data, 3)
        assert list(map(set, found.groups)) == [set("hgfe"), set("fedc"), set("heb")]
        assert [*found.weights, found.constant, found.variance_explained] == pytest.approx(
            [3, 2, 1, constant, 1]
        )
        assert found.to_frame().loc["e"].all()


def test_sorts_give_shares():
    sorts = [[0, 0, 0, 1, 1, 1]] * 3 + [[0, 0, 1, 2, 3, 4]]
    found = bs.additive_clustering(bs.load(sorts, "sorts", rows="sorters"), 3)
    assert found.weights == pytest.approx([0.75, 0.75, 0.25]) and found.groups[2] == [0, 1]


@pytest.mark.parametrize(
    ("values", "count", "words"),
    [
        ([1, 1, 1], 1, "differ"),
        ([1, 2, np.inf], 1, "finite"),
        ([1, 2, 3], 65, "from 1 to 64"),
        (np.arange(501 * 250), 2, "up to 500"),
    ],
)
def test_bad_input(values, count, words):
    with pytest.raises(bs.BitscaleError, match=words):
        bs.additive_clustering(bs.load(values, "dissimilarity"), count)
