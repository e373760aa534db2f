import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import squareform

import bitscale as bs
from made_up import ari

TRUTH = np.arange(12) % 3
RNG = np.random.default_rng(0)
R = np.corrcoef(RNG.normal(size=(3, 300))[TRUTH] + RNG.normal(size=(12, 300)))
NAMES = list("abcdefghijkl")


def test_factors_are_found():
    found = bs.cluster(bs.load(R, "correlation"))
    assert (ari(found, TRUTH), found.evidence) == (1, "groups")


def test_every_shape_gives_the_distances_between_unit_vectors():
    long = (
        pd.DataFrame(R, NAMES, NAMES).stack().rename_axis(["left", "right"]).reset_index(name="r")
    )
    for raw in (R, np.tril(R), np.triu(R, 1), squareform(R, checks=False), long, np.stack([R, R])):
        data = bs.load(raw, "correlation")
        assert data.distances == pytest.approx(np.sqrt(2 - 2 * squareform(R, checks=False)))
        np.testing.assert_array_equal(data.message.ranks, bs.load(R, "similarity").message.ranks)
        assert not data.judged


@pytest.mark.parametrize(
    ("raw", "words"),
    [(3 * R, '"a" and "a" is 3, outside -1 to 1'), (R / 4, '"a" correlates 0.25 with itself')],
)
def test_covariances_are_refused(raw, words):
    with pytest.raises(bs.BitscaleError, match=words):
        bs.load(raw, "correlation", items=NAMES)
