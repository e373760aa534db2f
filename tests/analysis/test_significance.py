"""The test of structure: its statistics against literal ones, its level, and plugins' nulls."""

import itertools

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import bitscale as bs
from bitscale.analysis.significance import find_structure
from bitscale.data import Message, Null, Ordering, Pairs
from bitscale.data.nulls.vectors import RandomVectors
from bitscale.output.methods import methods
from bitscale.output.report import clustering_page
from bitscale.output.text import clustering_text
from made_up import ari, judged, piles, planted, square, triplets


def without_effects(values, n):
    first, second = np.triu_indices(n, 1)
    design = np.eye(n)[first] + np.eye(n)[second]
    return values - design @ np.linalg.lstsq(design, values)[0]


@pytest.mark.parametrize("levels", [3, 1000])
def test_triangles_against_a_matrix_power(levels):
    null = judged(np.random.default_rng(0).integers(1, levels + 1, 190)).null_model()
    left = without_effects(null.fit.residuals - null.fit.interaction, 20)
    expected = np.trace(np.linalg.matrix_power(square(left), 3)) / 6 / np.mean(left**2) ** 1.5
    assert null.statistics(0, 1)[0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("lowest", [0, -1])
def test_agreement_against_least_squares(lowest):
    sorts, pooled = np.random.default_rng(0).integers(lowest, 3, (9, 14)), np.zeros((14, 14))
    for sort in sorts:
        placed = np.flatnonzero(sort >= 0)
        together = 1.0 * (pdist(sort[placed, None]) == 0)
        pooled[np.ix_(placed, placed)] += square(without_effects(together, len(placed)))
    null = bs.load(sorts, kind="sorts", rows="sorters").null_model()
    assert null.statistics(0, 1)[0] == pytest.approx(np.square(pooled).sum() / 2, rel=1e-5)


@pytest.mark.parametrize("shape", [(30, 7), (7, 30)])
def test_covariation_against_a_matrix_product(shape):
    answers = 1.0 * (np.random.default_rng(0).random(shape) < 0.4)
    left = answers - answers.mean(0) - answers.mean(1)[:, None] + answers.mean()
    null = bs.load(answers, kind="points").null_model()
    assert null.statistics(0, 1)[0] == pytest.approx(np.square(left.T @ left).sum(), rel=1e-5)


def test_squares_against_all_cycles():
    rng, (first, second) = np.random.default_rng(3), np.triu_indices(30, 1)
    kept = rng.random(435) < 0.8
    values = 1 - pdist(rng.normal(size=(30, 40)), "cosine")
    cloud = RandomVectors.matching(30, first[kept], second[kept], values[kept])
    a, b, c, d = np.array(list(itertools.permutations(range(30), 4))).T
    products = cloud.matrix[a, b] * cloud.matrix[b, c] * cloud.matrix[c, d] * cloud.matrix[d, a]
    assert cloud.square == pytest.approx(products[products != 0].mean())


NOISE = {
    "pairs": lambda rng: judged(planted(rng, 12, 1)[0]),
    "sorts": lambda rng: bs.load(rng.integers(-1, 4, (12, 8)), kind="sorts"),
    "triplets": lambda rng: bs.load(triplets(rng, np.zeros((12, 1)), 400, 0.5), kind="triplets"),
    "ratings": lambda rng: judged(np.array([square(planted(rng, 12, 1)[0]) for _ in range(4)])),
    "answers": lambda rng: bs.load(rng.random((20, 10)) < 0.4, kind="points"),
}


@pytest.mark.parametrize("kind", NOISE)
def test_p_values_of_noise_are_about_uniform(kind):
    rng = np.random.default_rng(0)
    found = np.array([find_structure(NOISE[kind](rng)).p_value for _ in range(300)])
    assert (found <= 0.05).mean() <= 0.09
    assert 0.35 < (found <= 0.5).mean() < 0.62


@pytest.mark.parametrize("kind", NOISE)
def test_neither_seed_nor_threads_change_the_p_value(kind):
    data = NOISE[kind](np.random.default_rng(1))
    found = {bs.cluster(data, seed=seed, threads=seed).decision.test for seed in (1, 2, 3)}
    assert len(found) == 1 and found.pop().standard_error > 0


def test_large_data_is_settled_on_a_sample():
    test = bs.cluster(judged(planted(np.random.default_rng(0), 400, 4)[0])).decision.test
    assert (test.sample, test.draws, test.significant) == (64, 0, True)


def test_random_vectors_are_named_but_groups_among_them_are_kept():
    rng, truth = np.random.default_rng(0), np.arange(90) % 15
    vectors = rng.normal(size=(90, 100))
    noise = bs.cluster(judged(pdist(vectors, "cosine")), search="local")
    assert (noise.evidence, noise.decision.test.null) == (
        "none",
        "random vectors in about 100 dimensions",
    )
    vectors += rng.normal(size=(15, 100))[truth]
    assert bs.cluster(judged(pdist(vectors, "cosine")), search="local").significant


class OwnSorts(bs.Data):
    """A source that overrides only `codings` and `null`."""

    codings = ("rank",)

    def __init__(self, table):
        super().__init__(Ordering.of(pdist(table, "hamming")))
        self.table = table

    def null(self, rng):
        return OwnSorts(rng.permuted(self.table, axis=0))


def test_a_plugin_s_null_is_obeyed():
    rng, truth = np.random.default_rng(0), np.arange(24) % 4
    noise = [bs.cluster(OwnSorts(piles(rng, truth, 6, 1)), search="local") for _ in range(20)]
    assert sum(found.n_clusters > 1 for found in noise) <= 1
    assert sum(bs.cluster(bs.Data(found.data.message)).n_clusters > 1 for found in noise) > 10
    found = bs.cluster(OwnSorts(piles(rng, truth, 12, 0.2)))
    assert (ari(found, truth), found.decision.test.null) == (1, "the source's null")
    assert [len(parts) for parts in found.subgroups] == [1] * 4


def test_a_plugin_s_null_object_gives_its_name_and_its_bound():
    class Certain(Null):
        name, bound_method = "my null", "my bound"

        def bound(self, labels, partition_bits):
            return 0.003

    class Mine(bs.Data):
        def null_model(self):
            return Certain(self.message)

        def describe(self):
            return "The data were mine."

    found = bs.cluster(Mine(Ordering.of(planted(np.random.default_rng(1), 12, 1)[0])))
    assert (found.n_clusters > 1, found.p_value) == (True, 0.003)
    assert all(words in methods(found).paragraph for words in ("were mine", "my null", "my bound"))


class SameOrDifferent(Message):
    """A plugin's message: a bit for each pair."""

    def __init__(self, different):
        self.different, self.n_items = different, len(different)
        self.ends = np.triu_indices(self.n_items, 1)

    raw_bits = property(lambda self: len(self.ends[0]))
    sizes = property(lambda self: {"answer": self.raw_bits})
    fingerprints = property(lambda self: self.different.sum(axis=1))

    def tally(self, labels):
        apart = labels[:, self.ends[0]] != labels[:, self.ends[1]]
        wrong = (apart != self.different[self.ends]).sum(axis=1)
        return np.full(len(labels), self.raw_bits), wrong.astype(float)

    def take(self, chosen):
        return SameOrDifferent(self.different[np.ix_(chosen, chosen)])

    def pairs(self):
        return Pairs(self.n_items, np.arange(self.raw_bits), 0.25 + self.different[self.ends] / 2)


def test_a_plugin_s_message_needs_no_change_elsewhere():
    truth = np.arange(24) % 3
    slips = square(np.random.default_rng(0).random(276) < 0.08)
    found = bs.cluster(bs.Data(SameOrDifferent((truth[:, None] != truth) ^ slips)))
    assert (ari(found, truth), found.evidence) == (1, "groups")
    assert "3 groups" in clustering_text(found)
    assert "276 answers" in clustering_page(found, 5).html()
    with pytest.raises(bs.errors.UnsuitableError, match="answers do not give"):
        bs.cluster(found.data, "rank")
