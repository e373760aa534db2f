import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import distance
from scipy.stats import rankdata, zscore

import bitscale as bs
from bitscale.sources import metrics, summarize

X = np.random.default_rng(0).random((25, 5))
BINARY = np.random.default_rng(1).random((25, 30)) < 0.5
NAMES = [f"it {i}" for i in range(25)]
EUCLIDEAN = ["euclidean", "sqeuclidean", "minkowski", "seuclidean", "mahalanobis"]
EUCLIDEAN += ["cosine", "correlation"]


@pytest.mark.parametrize("name", sorted(set(metrics._NAMES) - {"tversky", "gower"}))
def test_each_metric_ranks_as_scipy_does(name, monkeypatch):
    monkeypatch.setattr(metrics, "_CELLS_A_BLOCK", 3000)
    boolean = name in ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
    rows = BINARY if boolean or name == "hamming" else X
    data, expected = bs.load(rows, "points", metric=name), distance.pdist(rows, name)
    np.testing.assert_array_equal(data.message.condensed(), rankdata(expected))
    if name in EUCLIDEAN:
        np.testing.assert_array_equal(rankdata(distance.pdist(data.points)), rankdata(expected))
    else:
        assert data.points is None
        np.testing.assert_allclose(data.distances, expected, rtol=1e-6)


def test_tverskys_contrast():
    sets = [set(np.flatnonzero(row)) for row in BINARY]
    contrast = [
        2 * len(a & b) - (0.75 + 0.25) / 2 * (len(a - b) + len(b - a))
        for a, b in itertools.combinations(sets, 2)
    ]
    metric = {"name": "tversky", "theta": 2, "alpha": 0.75, "beta": 0.25}
    data = bs.load(BINARY, "points", metric=metric)
    np.testing.assert_array_equal(data.message.condensed(), rankdata(-np.array(contrast)))
    assert data.codings == ("rank",)


@pytest.mark.parametrize(
    ("name", "options", "power"),
    [
        *(("euclidean", {}, 0.5), ("cityblock", {}, 1), ("canberra", {}, 1), ("hamming", {}, 0)),
        *(("minkowski", {"p": 3}, 1 / 3), ("chebyshev", {}, 0), ("braycurtis", {}, 0)),
        *(("cosine", {}, 0), ("correlation", {}, 0)),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning:scipy")
def test_gaps_are_measured_on_shared_columns(name, options, power):
    rng = np.random.default_rng(2)
    rows = np.where(rng.random((12, 14)) < 0.2, np.nan, rng.integers(1, 9, (12, 14)))
    rows[0, :7] = rows[1, 7:] = np.nan
    expected = []
    for a, b in itertools.combinations(rows, 2):
        both = ~np.isnan(a + b)
        found = getattr(distance, name)(a[both], b[both], **options) if both.any() else np.nan
        expected.append(found * (14 / max(both.sum(), 1)) ** power)
    data = bs.load(rows, "points", metric={"name": name, **options})
    np.testing.assert_allclose(data.distances, expected, rtol=1e-6, atol=1e-9)
    assert data.message.n_missing == np.isnan(expected).sum() > 0
    np.testing.assert_array_equal(data.null(rng).message.ranks == 0, data.message.ranks == 0)


def test_standardising_and_the_note_that_suggests_it():
    rows = X * [1, 1, 500, 1, 0]
    assert 'Column "2" holds' in bs.load(rows, "points").notes[0]
    data = bs.load(rows, "points", standardize=True)
    np.testing.assert_allclose(data.points[:, :4], zscore(X[:, :4]))
    assert data.notes == bs.load(X, "points").notes == ()


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_scales_keep_their_order(scale):
    found = bs.load(X * scale, "points").message.condensed()
    np.testing.assert_array_equal(found, rankdata(distance.pdist(X)))


def test_many_points_never_get_their_pairs():
    rows = np.random.default_rng(0).normal(size=(100_000, 2))
    data = bs.load(rows, "points")
    part = pickle.loads(pickle.dumps(data.take(data.order)))
    pairs = 100_000 * 99_999 // 2
    assert (part.raw_bits, summarize(part).n_pairs) == (pairs * (pairs - 1) // 2, pairs)
    assert part.copies() is None
    assert not np.shares_memory(data.points, rows)
    with pytest.raises(bs.BitscaleError, match="too many to rank"):
        _ = data.message


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "correlation"])
def test_subsets_and_nulls_ignore_the_order_of_rows(metric):
    rows, draws = np.round(X * 9), []
    for raw in (rows, rows[::-1]):
        data = bs.load(raw, "points", metric=metric, standardize=True)
        data = data.take(data.order[:20])
        null = data.null(np.random.default_rng(0))
        np.testing.assert_array_equal(np.sort(null.message.ranks), np.sort(data.message.ranks))
        draws.append((data.message.ranks, null.message.ranks))
    np.testing.assert_array_equal(*draws)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("columns", [None, list("abcde")])
def test_files_with_and_without_names(saved, header, index, columns):
    frame = pd.DataFrame(X, NAMES, columns)
    data = bs.load(saved(frame.to_csv(header=header, index=index)), "points")
    np.testing.assert_array_equal(data.points, X)
    assert list(data.items) == (NAMES if index else list(range(25)))


def test_ids_and_words_are_not_features(saved):
    frame = pd.DataFrame(X, columns=list("abcde")).assign(species=["oak", "elm"] * 12 + ["ash"])
    for raw in (frame, frame.assign(ID=range(25)), saved(frame.to_csv())):
        data = bs.load(raw, "points")
        np.testing.assert_array_equal(data.points, X)
        assert "species" in data.notes[0]
    chosen = bs.load(frame, "points", columns={"features": ["b", "a"]})
    np.testing.assert_array_equal(chosen.points, X[:, [1, 0]])
    halves = [saved(part.to_csv()) for part in (frame[:9], frame.iloc[9:, ::-1])]
    np.testing.assert_array_equal(bs.load(halves, "points").points, X)


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("item,x,y\na,1,2\nb,3,4o\nc,5,6\n", {}, 'row "b", column "y": "4o"'),
        ("item,x,y\na,1,2\nb,3,inf\n", {}, 'Row "b", column "y": inf'),
        ("item,x,y\na,1,2\nb,3,4\na,5,6\n", {}, 'named "a"'),
        ("item,x,y\na,1,2\nb,3,4\nTotal,4,6\n", {}, "sums up"),
        ("item,x,y\na,1,2\nb,3,3\n", {"metric": "correlation"}, 'Row "b" has the same value'),
        ("item,x,y\na,1,2\nb,3,3\n", {"metric": "euclid"}, 'Did you mean "euclidean"'),
        ("item,x,y\na,1,2\nb,3,3\n", {"metric": {"name": "cityblock", "q": 1}}, "cannot take"),
        ("item,x,y\na,1,2\nb,3,3\n", {"columns": {"features": "z"}}, 'no column called "z"'),
    ],
)
def test_bad_features(saved, text, options, words):
    with pytest.raises(bs.BitscaleError, match=words):
        bs.load(saved(text), "points", **options)


@pytest.mark.parametrize(
    "text",
    [
        'item,x,y\na,"1,200.5",2\nb,"3,000",0.25\n\nSource: our own\n',
        "item;x;y\na;1.200,5;2\nb;3.000;0,25\n",
        "item\tx\ty\na\t1\xa0200,5\t2\nb\t3\xa0000\t25 %\n",
    ],
)
def test_numbers_as_locales_spell_them(saved, text):
    assert bs.load(saved(text), "points").points.tolist() == [[1200.5, 2], [3000, 0.25]]


def test_gowers_distance(saved):
    path = saved("item,size,hue,legs\na,1,red,4\nb,3,red,2\nc,5,blue,4\nd,,green,6\n")
    data = bs.load(path, "points", metric="gower", columns={"categorical": "legs"})
    np.testing.assert_allclose(data.distances, [1.5 / 3, 2 / 3, 1, 2.5 / 3, 1, 1], rtol=1e-6)
    assert "gower" in bs.load(path, "points").notes[1]


def test_words_alone_are_categories(saved):
    path = saved("animal,coat,diet\ncat,fur,meat\ndog,fur,meat\nhen,down,seed\nowl,down,meat\n")
    data = bs.load(path, "points")
    assert data.items == ("cat", "dog", "hen", "owl")
    assert data.distances.tolist() == [0, 1, 0.5, 1, 0.5, 0.5]
    with pytest.raises(bs.BitscaleError, match='metric="gower"'):
        bs.load(path, "points", metric="cosine")


@pytest.mark.parametrize("name", metrics.BOOLEAN)
def test_boolean_metrics_refuse_other_values(name):
    with pytest.raises(bs.BitscaleError, match=f'Row "1", column "0": {name} takes only 0 and 1'):
        bs.load([[0, 1], [2, 1], [1, np.nan]], "points", metric=name)
