import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import bitscale as bs
from bitscale.analysis.raters import compare_conditions, rater_agreement


def sorts(piles):
    return bs.load(piles, kind="sorts", rows="sorters")


def separated(piles):
    """For each pair, the share of those who sorted both who separated them."""
    shares = []
    for a, b in itertools.combinations(piles.T, 2):
        both = (a >= 0) & (b >= 0)
        shares.append((a != b)[both].mean() if both.any() else np.nan)
    return np.array(shares)


@pytest.mark.parametrize("seed", range(4))
def test_agreement_against_counting_comparisons(seed):
    piles = np.random.default_rng(seed).integers(-1, 3, size=(5, 14))
    found = rater_agreement(sorts(piles))
    for sorter in range(5):
        own, rest = separated(piles[[sorter]]), separated(np.delete(piles, sorter, axis=0))
        signs = np.sign(rest[own == 1] - rest[own == 0, None])
        assert found[str(sorter)] == pytest.approx(np.nanmean(signs))
    assert found.is_monotonic_increasing


def test_a_sorter_with_one_pile_has_no_agreement():
    found = rater_agreement(sorts([[0, 0, 1, 1], [0, 0, 1, 1], [0, 0, 0, 0]]))
    assert found.fillna(9).to_dict() == {"0": 1, "1": 1, "2": 9}


def test_a_rater_who_reversed_the_scale_stands_out():
    rng, places = np.random.default_rng(0), np.arange(8.0) ** 2
    rated = [
        (f"p{r}", f"i{a}", f"i{b}", (places[a] - places[b]) * (1 if r else -1) + rng.normal())
        for r in range(6)
        for a in range(8)
        for b in range(a)
    ]
    ratings = pd.DataFrame(rated, columns=["rater", "item1", "item2", "dissimilarity"])
    answers = []
    for r, _ in itertools.product(range(6), range(150)):
        anchor, *others = rng.permutation(8)[:3]
        others.sort(key=lambda other: abs(places[other] - places[anchor]), reverse=r == 0)
        answers.append((f"p{r}", *(f"i{item}" for item in (anchor, *others))))
    triplets = pd.DataFrame(answers, columns=["rater", "anchor", "closer", "farther"])
    for data in bs.load(ratings, kind="dissimilarity"), bs.load(triplets, kind="triplets"):
        found = rater_agreement(data)
        assert found["p0"] < -0.6
        assert found.drop("p0").min() > 0.5
        halves = {f"p{r}": r < 3 for r in range(6)}
        assert 0 < compare_conditions(data, halves, 19).correlation < 1


def test_the_p_value_against_every_split():
    piles = np.random.default_rng(3).integers(3, size=(7, 8))

    def correlation(first):
        rest = np.delete(piles, first, axis=0)
        return spearmanr(separated(piles[list(first)]), separated(rest)).statistic

    splits = np.array([correlation(first) for first in itertools.combinations(range(7), 3)])
    found = compare_conditions(sorts(piles), pd.Series(list("aaabbbb")), 2000)
    assert found.sizes == {"a": 3, "b": 4}
    assert found.correlation == pytest.approx(splits[0])
    assert found.p_value == pytest.approx((splits <= splits[0] + 1e-12).mean(), abs=0.04)
    assert found.expected == pytest.approx(splits.mean(), abs=0.02)


def test_equal_conditions_are_not_told_apart_and_others_are_left_out():
    data = sorts([[0, 0, 1, 1]] * 6 + [[0, 1, 0, 1]])
    found = compare_conditions(data, {i: i % 2 for i in range(6)}, 99)
    assert (found.correlation, found.p_value) == (pytest.approx(1), 1)


@pytest.mark.parametrize(
    ("conditions", "words"),
    [
        ({"0": "a", "1": "a"}, "conditions, not 1"),
        ({"0": "a", "Ann": "b"}, "no sorter called Ann"),
        (pd.Series(["a", "b"], ["0", "0"]), "in two conditions"),
        (pd.Series(["a", "b", None], dtype="string"), '"2" has no condition'),
        ({"0": "a", "1": np.nan}, '"1" has no condition'),
        (["a", "b", "a"], "by name"),
    ],
)
def test_bad_conditions(conditions, words):
    with pytest.raises(bs.BitscaleError, match=words):
        compare_conditions(sorts([[0, 0, 1, 1]] * 3), conditions)


def test_pooled_data_has_no_raters():
    with pytest.raises(bs.BitscaleError, match="two or more sorters"):
        rater_agreement(bs.load("ekman"))
