import numpy as np
import pytest
from sklearn import metrics

import bitscale as bs
from bitscale.analysis.comparison import COLUMNS

CHAPTERS = list("aaaabbbbcccccc")


def test_searches_and_own_partitions_stand_in_one_table():
    table = bs.compare(
        bs.load("ekman"), searches=["exact", "single"], partitions={"chapter": CHAPTERS}
    )
    assert list(table.columns) == [*COLUMNS, "adjusted_rand", "bits_more"]
    assert table.search.tolist() == ["exact", "single", "chapter"]
    assert table.optimal.tolist() == [True, False, False]
    assert table.compression.round(3).tolist()[::2] == [1450.156, 1445.295]
    assert table.adjusted_rand[2] == bs.agreement(table.attrs["labels"][0], CHAPTERS).adjusted_rand


def test_a_row_that_cannot_be_had_says_why_and_the_rest_go_on():
    codings = {"name": "simplicity", "definition": ["anchored", "global"]}
    table = bs.compare(bs.load("ekman"), codings, "exact")
    assert 'Use "local"' in table.error[0]
    assert (table.error[1], table.n_clusters[1]) == ("", 3)


def test_an_unknown_name_stops_the_comparison_at_once():
    with pytest.raises(bs.BitscaleError, match='Did you mean "ward"'):
        bs.compare(bs.load("ekman"), searches=["local", "wards"])


def test_agreement_matches_scikit_learn():
    rng = np.random.default_rng(0)
    for _ in range(50):
        a, b = rng.integers(0, rng.integers(1, 9, (2, 1)), (2, rng.integers(10, 60)))
        expected = [
            f(a, b)
            for f in (
                metrics.rand_score,
                metrics.adjusted_rand_score,
                metrics.fowlkes_mallows_score,
            )
        ]
        assert bs.agreement(a, b) == pytest.approx(expected)


def test_named_partitions_are_matched_by_name():
    result = bs.cluster(bs.load("ekman"))
    backwards = dict(zip(result.data.items[::-1], result.labels[::-1], strict=True))
    assert bs.agreement(backwards, result) == (1, 1, 1)
