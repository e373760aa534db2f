"""Names that look like numbers or truth values stay as they are written, in a file of any size."""

import itertools

import numpy as np
import pytest

import bitscale as bs
from bitscale.rational import read_features
from bitscale.sources import read_labels

NAMES = {
    "decimals": ["1.1", "1.10", "1.2", "1.20", "2.0", "1e3"],
    "zeros": ["007", "7", "07", "010", "10", "0"],
    "infinities": ["inf", "Inf", "Infinity", "1.0", "1", "01"],
    "one word": ["ant", "1.1", "1.10", "007", "7", "true"],
    "truths": ["true", "True", "TRUE", "false", "False", "FALSE"],
}


@pytest.fixture(params=NAMES)
def names(request):
    return NAMES[request.param]


def matrix(names):
    return [["", *names]] + [
        [name, *(abs(i * i - j * j) for j in range(len(names)))] for i, name in enumerate(names)
    ]


def ratings(names, raters):
    pairs = list(enumerate(itertools.combinations(names, 2)))
    rows = [[rater, *pair, value] for rater in raters for value, pair in pairs]
    return [["rater", "item1", "item2", "rating"], *rows]


def test_a_matrix(saved, names):
    assert list(bs.load(saved(matrix(names)), "dissimilarity").items) == names


@pytest.mark.parametrize("n", [40, 160])
def test_a_matrix_of_many_columns(saved, n):
    names = [f"1.{i}" for i in range(1, n + 1)]
    rows = matrix(names)
    rows[1][2] = rows[2][1] = 0.5
    for each in (rows, matrix(names)):
        assert list(bs.load(saved(each), "dissimilarity").items) == names


def test_ratings(saved, names):
    data = bs.load(saved(ratings(names, names)), "dissimilarity")
    assert list(data.items) == names
    assert sorted(data.raters) == sorted(names)


def test_ratings_in_a_file_that_is_long_in_fact(tmp_path, names):
    raters = [f"{i:04}" for i in range(400)]
    path = tmp_path / "long.csv"
    path.write_text("\n".join(",".join(map(str, row)) for row in ratings(names, raters)))
    assert path.stat().st_size > 1 << 16
    data = bs.load(path, "dissimilarity")
    assert (list(data.items), sorted(data.raters)) == (names, raters)


@pytest.mark.parametrize("piles", [("1.1", "1.10"), ("01", "1"), ("a", "b")])
def test_long_sorts(saved, names, piles):
    rows = [[sorter, name, piles[i // 3]] for sorter in names for i, name in enumerate(names)]
    data = bs.load(saved([["sorter", "item", "pile"], *rows]), "sorts")
    assert list(data.items) == names
    assert sorted(data.raters) == sorted(names)
    assert len(set(data.agreed().tolist())) == 2


@pytest.mark.parametrize("piles", [("1.1", "1.10"), ("01", "1"), ("a", "b")])
def test_wide_sorts(saved, names, piles):
    rows = [[name, *[piles[i // 3]] * 3] for i, name in enumerate(names)]
    data = bs.load(saved([["item", "ann", "bob", "cy"], *rows]), "sorts")
    assert list(data.items) == names
    assert len(set(data.agreed().tolist())) == 2


def test_piles_that_are_counts_at_the_top_only(saved):
    piles = [*["1"] * 100, "1.1", "1.1", "1.10", "1.10"]
    rows = [[sorter, f"card{i}", pile] for sorter in "ab" for i, pile in enumerate(piles)]
    data = bs.load(saved([["sorter", "item", "pile"], *rows]), "sorts")
    assert len(set(data.agreed().tolist())) == 3


def test_triplets(saved, names):
    rows = [["anchor", "near", "far"], *itertools.combinations(names, 3)]
    assert sorted(bs.load(saved(rows), "triplets").items) == sorted(names)


def test_points(saved, names):
    rows = [[name, i, i * i] for i, name in enumerate(names)]
    assert list(bs.load(saved([["item", "x", "y"], *rows]), "points").items) == names


def test_labels(saved, names):
    data = bs.load(np.array(matrix(names))[1:, 1:].astype(float), "dissimilarity", items=names)
    rows = [[name, ("1.1", "1.10", "01.1")[i // 2]] for i, name in enumerate(names)]
    found = read_labels(saved([["item", "group"], *reversed(rows)]), data)
    assert found["group"].tolist() == [0, 0, 1, 1, 2, 2]


def test_features(saved, names):
    rows = [[name, name, i] for i, name in enumerate(names)]
    table = read_features(saved([["item", "kind", "size"], *rows]), text=["kind"])
    assert table.index.tolist() == table["kind"].tolist() == names
    assert table["size"].tolist() == list(range(6))
