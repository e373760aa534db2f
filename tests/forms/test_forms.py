import itertools
import json
import math
import pickle

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import bitscale as bs
import literal
import made_up
from bitscale.data import LevelCode
from bitscale.forms.overlap import Features
from bitscale.plugins import Budget, create

SEARCHED = ("groups", "tree", "overlap", "chain", "ring")
QUICK = ["groups", *({"name": name, "kicks": 20} for name in SEARCHED[1:]), "map"]


def planted(form, rng, n=18):
    place = np.arange(n)
    steps = pdist(place[:, None])
    held = np.array([place % 2, 1 - place % 2, place < n // 3, place >= 2 * n // 3], float).T
    signal = {
        "none": 0 * steps,
        "groups": 4 * pdist((place // 6)[:, None], "hamming"),
        "tree": 4 * sum(pdist((place // size)[:, None], "hamming") for size in (3, 9)),
        "chain": steps,
        "ring": 1.5 * np.minimum(steps, n - steps),
        "overlap": -(held * [5, 5, 4, 4] @ held.T)[np.triu_indices(n, 1)],
    }[form]
    return 50 + signal + rng.normal(size=len(steps))


@pytest.mark.parametrize("seed", range(12))
def test_the_code_is_the_literal_one(seed):
    rng, both = np.random.default_rng(seed), seed % 3 == 0
    d = rng.integers(0, [4, 1000][seed % 2], (9, 9)).astype(float)
    d[rng.random(d.shape) < 0.1 * (seed % 4 == 1)] = np.nan
    d = d if both else np.fmin(d, d.T)
    np.fill_diagonal(d, 0)
    code = LevelCode(bs.load(d, "dissimilarity", symmetric=not both))
    batch = [
        np.nan_to_num(d[np.triu_indices(9, 1)]) // 2,
        *rng.integers(0, [[1], [3], [30]], (3, 36)),
    ]
    expected = [literal.levels_total(d, levels, both) for levels in batch]
    assert code.bits(batch) == pytest.approx(expected, abs=1e-7)


def test_the_code_satisfies_kraft():
    levels = [0, 0, 1, 2, 2, 5]
    codes = (
        LevelCode(made_up.judged(np.array(each) + 1.0)) for each in itertools.permutations(range(6))
    )
    assert 0.1 < sum(2.0 ** -code.bits(levels) for code in codes) <= 1


def test_groups_and_map_are_the_codings():
    data = bs.load("miller-nicely")
    found = bs.structure(data, ["groups", "map"])
    for form, coding in (("groups", "rank"), ("map", "spatial")):
        assert found[form].total_bits == pytest.approx(bs.cluster(data, coding).score.total_bits)
    assert found["groups"].groups == bs.cluster(data, "rank").groups


@pytest.mark.parametrize(
    ("name", "n"), [("groups", 7), ("tree", 6), ("chain", 7), ("ring", 8), ("overlap", 5)]
)
def test_each_search_equals_enumeration(name, n):
    form, rng = create("form", name), np.random.default_rng(n)
    every = list(form.structures(n))
    own = np.array([form.bits(each, n) for each in every])
    levels = np.array([form.levels(each, n) for each in every])
    for trial in range(12):
        signal = levels[rng.integers(len(every))] * [0, 1, 5][trial % 3]
        values = signal + rng.normal(size=len(signal))
        values = values.round() if trial % 4 == 0 else values
        values[: trial % 5 == 0] = np.nan
        code = LevelCode(made_up.judged(values + 100))
        best = form.search(code, rng, Budget())
        total = form.bits(best, n) + code.bits(form.levels(best, n))
        # Only overlap lists less than all of its structures, and so can be beaten.
        assert total <= (own + code.bits(levels)).min() + 1e-6, trial


def test_structures_cost_what_the_manual_says():
    held = np.array([[1, 1, 1, 0, 0, 0], [0, 0, 1, 1, 0, 0]], bool).T
    overlap = create("form", "overlap").bits(Features(held, np.array([3, 1])), 6)
    assert overlap == pytest.approx(math.log2(6 / 2 * (4 * 20 * 12) * (4 * 15 * 2)))
    tree = create("form", "tree").bits(np.array([[0, 0, 1, 1, 2, 2], [0, 0, 0, 0, 1, 1]]), 6)
    assert tree == pytest.approx(math.log2(6 * 90 * 3 * 3 * 2))
    assert [2 ** create("form", name).bits(None, 6) for name in ("chain", "ring")] == pytest.approx(
        [360, 60]
    )


@pytest.mark.parametrize("form", ["none", *SEARCHED])
def test_the_planted_form_wins(form):
    for seed in range(3):
        data = made_up.judged(planted(form, np.random.default_rng(seed)))
        assert bs.structure(data, QUICK).best.partition("(")[0] == form


def test_a_cloud_is_a_map():
    assert (
        bs.structure(bs.load(np.random.default_rng(0).normal(size=(30, 2)), "points"), QUICK).best
        == "map"
    )


def test_colours_are_a_ring_in_the_order_of_the_spectrum():
    data = bs.load("ekman")
    found = bs.structure(data)
    assert (found.best, found["ring"].order, found.notes) == ("ring", list(data.items), ())
    assert list(found.table.form) == list(found) and found.table.saved_bits.is_monotonic_decreasing
    assert json.loads(json.dumps(found.to_dict()))["forms"][0]["parts"]["order"] == list(data.items)
    assert pickle.loads(pickle.dumps(found))["ring"].order == found["ring"].order


def test_row_order_and_threads_change_nothing():
    rng, names = np.random.default_rng(1), [f"i{at}" for at in range(18)]
    square, order = squareform(planted("tree", rng)), rng.permutation(18)
    first = bs.structure(made_up.judged(square, items=names), QUICK, threads=1)
    shuffled = made_up.judged(square[np.ix_(order, order)], items=[names[at] for at in order])
    second = bs.structure(shuffled, QUICK, threads=2)
    for a, b in zip(first.values(), second.values(), strict=True):
        assert (a.form, a.total_bits, a.parts.get("order")) == (
            b.form,
            b.total_bits,
            b.parts.get("order"),
        )
        for part in {"memberships", "coordinates"} & a.parts.keys():
            assert np.array_equal(a.parts[part][order], b.parts[part])
        for ours, theirs in zip(a.parts.get("levels", ()), b.parts.get("levels", ()), strict=True):
            assert made_up.ari(ours[order], theirs) == 1
    tree = second["tree(kicks=20)"]
    assert [len(level) for level in tree.groups] == [6, 2]
    assert {"i0", "i1", "i2"} in map(set, tree.groups[0])


def test_a_form_past_its_limit_is_left_out_with_a_note():
    data = bs.load(np.random.default_rng(0).normal(size=(1001, 2)), "points")
    found = bs.structure(data, ["ring", "map"])
    assert list(found) == ["map"] and "up to 1,000 items" in found.notes[0] and "ring" not in found
    with pytest.raises(bs.BitscaleError, match="up to 1,000 items"):
        found["ring"]


def test_notes_name_item_effects_triplets_and_the_time_limit():
    rng = np.random.default_rng(0)
    effects = 2 * rng.normal(size=25)
    data = made_up.judged(
        50 + (effects[:, None] + effects)[np.triu_indices(25, 1)] + rng.normal(size=300)
    )
    assert "closer to all the others" in bs.structure(data, QUICK).notes[0]
    triplets = bs.load(made_up.triplets(rng, rng.normal(size=(9, 1)), 2000), "triplets")
    assert "when pooled" in bs.structure(triplets, "chain").notes[0]
    assert "time limit" in bs.structure("ekman", time_limit=0).notes[0]


@pytest.mark.parametrize(
    ("data", "forms", "words"),
    [
        ([1, 2, 3], None, "4 items or more"),
        ([1] * 6, None, "pairs that differ"),
        ([1, 2, 3, 4, 5, 6], "rign", 'Did you mean "ring"'),
        ([1, 2, 3, 4, 5, 6], [], "Name one form"),
        ([1, 2, 3, 4, 5, 6], {"name": "ring", "kicks": -1}, "kicks must be"),
    ],
)
def test_bad_input(data, forms, words):
    with pytest.raises(bs.BitscaleError, match=words):
        bs.structure(made_up.judged(data), forms)


def test_a_form_that_undercharges_is_caught_and_left_out():
    class Free(type(create("form", "chain"))):
        def bits(self, order, n):
            return 1.0

    assert [check.name for check in bs.testing.check("form", Free()).failures][:1] == [
        "Kraft's inequality"
    ]
    found = bs.structure("ekman", [Free(), "ring"])
    assert list(found) == ["ring"] and "undercharges" in found.notes[0]
