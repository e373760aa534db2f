import itertools

import numpy as np
import pytest
from scipy.spatial.distance import squareform

import bitscale as bs
import made_up
from bitscale.arrays import renumbered


def test_partitions_are_all_there_once_and_in_order():
    for n, bell in ((1, 1), (4, 15), (8, 4140)):
        every = np.concatenate(list(bs.partitions(n, block_size=7)))
        assert np.array_equal(every, np.unique(renumbered(every), axis=0)) and len(every) == bell
    assert len(next(bs.partitions(100))) == 2**16
    with pytest.raises(bs.BitscaleError, match="n must be"):
        bs.partitions(0)


def cases():
    rng = np.random.default_rng(0)
    tied = rng.integers(1, 5, 21).astype(float)
    gapped = made_up.judged(np.where(rng.random(21) < 0.3, np.nan, tied), items=list("gfedcab"))
    yield from itertools.product((made_up.judged(tied), gapped), ("simplicity", "rank", "links"))
    yield made_up.judged(squareform(tied) * rng.integers(1, 3, (7, 7)), symmetric=False), "rank"
    yield from ((bs.load(rng.integers(low, 3, (7, 5)), "sorts"), "piles") for low in (0, -1))
    yield bs.load(made_up.triplets(rng, rng.normal(size=(7, 2)), 30), "triplets"), "simplicity"
    yield gapped, {"name": "simplicity", "definition": "anchored"}
    for code in ("entropy-process", "pitman-yor", {"name": "crp", "alpha": 1e-200}):
        yield gapped, {"name": "rank", "partition_code": code}
    yield from ((made_up.judged(np.arange(pairs)), "rank") for pairs in (1, 3))


@pytest.mark.parametrize(("data", "coding"), list(cases()))
def test_the_sum_and_the_samples_are_those_of_scoring_every_partition(data, coding):
    every = np.concatenate(list(bs.partitions(data.n_items)))
    bits = bs.score(data, every, coding).total_bits
    weights = np.exp2(bits.min() - bits) / np.exp2(bits.min() - bits).sum()
    together = np.einsum("m,mij->ij", weights, every[:, :, None] == every[:, None])
    counts = np.bincount(every.max(axis=1), weights)
    for exact, tolerance in ((None, 1e-9), (False, 0.06)):
        found = bs.posterior(data, coding, exact=exact, sweeps=500)
        assert found.exact == (exact is None) and found.co_clustering == pytest.approx(
            together, abs=tolerance
        )
        assert [found.group_counts.get(k + 1, 0) for k in range(len(counts))] == pytest.approx(
            counts, abs=tolerance
        )


@pytest.mark.parametrize(
    ("coding", "gap"), [("rank", 0), ("rank", 1.5), ("rank", 2.5), ("simplicity", 0.5)]
)
def test_the_samples_agree_with_the_sum_on_twelve_items(coding, gap):
    data = made_up.judged(made_up.planted(np.random.default_rng(3), 12, 3, gap)[0])
    exact, sampled = bs.posterior(data, coding), bs.posterior(data, coding, exact=False)
    assert sampled.co_clustering == pytest.approx(exact.co_clustering, abs=0.05)
    assert any("overconfident" in note for note in exact.notes) == (coding == "simplicity")


def test_a_seed_gives_one_posterior_and_limits_are_stated():
    first, second = (bs.posterior("miller-nicely", threads=count, sweeps=20) for count in (1, 2))
    assert not first.exact and np.array_equal(first.samples, second.samples)
    with pytest.raises(bs.BitscaleError, match="limit is 14"):
        bs.posterior("miller-nicely", exact=True)


def test_an_item_between_two_groups_of_pairs_belongs_to_both():
    rng, truth = np.random.default_rng(0), np.arange(21) % 2
    square = squareform(rng.normal(size=210)) + 3 * (truth[:, None] != truth)
    square[20, :20] = square[:20, 20] = 1.5
    result = bs.cluster(made_up.judged(square + 9 * (1 - np.eye(21))), n_clusters=2)
    own = result.memberships[np.arange(21), result.labels]
    assert result.memberships.sum(axis=1) == pytest.approx(1) and not result.outliers.any()
    assert own[:20].min() > 0.99 and 0.2 < own[20] < 0.8
