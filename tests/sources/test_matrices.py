"""Every shape of matrix must give the ranks that SciPy gives for the plain one."""

import io
import itertools
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import squareform
from scipy.stats import rankdata

import bitscale as bs
from bitscale.sources import summarize


def matrix(n):
    return squareform(np.random.default_rng(n).integers(10, 99, n * (n - 1) // 2) / 10)


def names(n, numeric=False):
    return [str(400 + 7 * i) if numeric else f"it{i}" for i in range(n)]


def assert_ranks(data, square, items=None):
    assert list(data.items) == list(items or range(len(square)))
    np.testing.assert_array_equal(data.message.condensed(), rankdata(squareform(square)))


KEPT = {
    "square": lambda i, j: True,
    "no diagonal": lambda i, j: i != j,
    "lower": lambda i, j: j <= i,
    "strictly lower": lambda i, j: j < i,
    "upper": lambda i, j: j >= i,
    "strictly upper": lambda i, j: j > i,
}
SHAPES = [
    (part, filler)
    for part in KEPT
    for filler in ("", "NA", "0", None)
    if (part != "square" or filler == "") and (part != "no diagonal" or filler is not None)
]


@pytest.mark.parametrize("n", [6, 70])
@pytest.mark.parametrize("named", ["both", "numbers", "short header", "rows", "columns", "neither"])
@pytest.mark.parametrize(("part", "filler"), SHAPES)
def test_squares_and_triangles(saved, n, named, part, filler):
    square, items = matrix(n), names(n, named == "numbers")
    rows = [[square[i, j] if KEPT[part](i, j) else filler for j in range(n)] for i in range(n)]
    rows = [[cell for cell in row if cell is not None] for row in rows]
    if named not in ("columns", "neither"):
        rows = [[item, *row] for item, row in zip(items, rows, strict=True)]
    if named not in ("rows", "neither"):
        rows = [[""] * (named in ("both", "numbers")) + items, *rows]
    assert_ranks(bs.load(saved(rows), "dissimilarity"), square, named != "neither" and items)


@pytest.mark.parametrize("delimiter", [",", ";", "\t", "|", " ", "   ", ", "])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("n", [3, 70])
def test_delimiters_and_line_endings(saved, delimiter, ending, n):
    square, items = matrix(n), [f"a, b; c {i}" for i in range(n)]
    quoted = [f'"{item}"' for item in items]
    rows = [['""', *quoted], *([q, *map(str, row)] for q, row in zip(quoted, square, strict=True))]
    text = ending.join(delimiter.join(row) for row in rows)
    if "," not in delimiter:
        text = text.replace(".", ",")
    assert_ranks(bs.load(saved(text), "distance"), square, items)


@pytest.mark.parametrize("top", ["A title\n", "# made, by, us\n# today\n", "sep=,\n", "Wave,2\n\n"])
@pytest.mark.parametrize("n", [5, 70])
def test_titles_and_margins(saved, top, n):
    lines = pd.DataFrame(matrix(n), names(n), names(n)).to_csv().splitlines()
    text = top + "".join(f",{line},,\n" for line in lines) + ",,,\n\n"
    assert_ranks(bs.load(saved(text), "dissimilarity"), matrix(n), names(n))


def test_a_printed_r_dist_lacks_its_first_row_and_last_column(saved):
    square, items = matrix(6), names(6)
    rows = [items[:-1], *([items[i], *square[i, :i]] for i in range(1, 6))]
    assert_ranks(bs.load(saved(rows, " "), "dissimilarity"), square, items)


@pytest.mark.parametrize(
    ("items", "header"),
    [
        (["sea cow", "7up", "a-b"], ["sea.cow", "X7up", "a.b"]),
        (["ant", "bee", "cod"], ["V1", "V2", "V3"]),
        (["ant", "bee", "cod"], ["Ant", "BEE", "cod "]),
    ],
)
def test_a_respelt_header(saved, items, header):
    rows = [["", *header], *([item, *row] for item, row in zip(items, matrix(3), strict=True))]
    assert_ranks(bs.load(saved(rows), "dissimilarity"), matrix(3), items)


@pytest.mark.parametrize("n", [4, 80])
@pytest.mark.parametrize("part", [part for part in KEPT if part != "no diagonal"])
@pytest.mark.parametrize("wrap", [7, 100])
@pytest.mark.parametrize("spelling", ["Sample {}", "t{}", "10{}"])
def test_phylip(saved, n, part, wrap, spelling):
    square, items, text = matrix(n), [spelling.format(i + 1) for i in range(n)], f"  {n}\n"
    for i, item in enumerate(items):
        cells = [f"{square[i, j]:.4f}" for j in range(n) if KEPT[part](i, j)]
        lines = ("  ".join(cells[at : at + wrap]) for at in range(0, len(cells), wrap))
        text += f"{item:10} " + "\n ".join(lines) + "\n"
    assert_ranks(bs.load(saved(text), "distance"), square, items)


def test_condensed_files(saved):
    values = squareform(matrix(9))
    for rows in ([values], values[:, None], [["d"], *values[:, None]]):
        assert_ranks(bs.load(saved(rows), "dissimilarity"), matrix(9))


def test_other_containers(tmp_path, monkeypatch):
    square, items = matrix(6), names(6, numeric=True)
    frame = pd.DataFrame(square, list(map(int, items)), list(map(int, items)))
    frame.to_excel(tmp_path / "m.xlsx", startrow=2, startcol=1)
    np.save(tmp_path / "m.npy", square)
    np.savez(tmp_path / "m.npz", d=square, y=np.arange(6))
    pd.DataFrame(square).to_csv(tmp_path / "m.csv", index=False)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(frame.to_csv().encode())))
    for raw in (
        *(frame, frame.iloc[:, ::-1], frame.reset_index(), frame.astype("Float64")),
        *(frame.astype(str), tmp_path / "m.xlsx", io.StringIO(frame.to_csv()), "-"),
    ):
        assert_ranks(bs.load(raw, "dissimilarity"), square, items)
    for raw in (
        tmp_path / "m.npy",
        tmp_path / "m.npz",
        pd.DataFrame(square),
        square.astype(object),
    ):
        assert_ranks(bs.load(raw, "dissimilarity"), square)
    assert_ranks(bs.load(tmp_path / "m.csv", "dissimilarity"), square, list("012345"))


@pytest.mark.parametrize("kind", ["similarity", "dissimilarity", "distance"])
def test_any_array_is_read_and_left_alone(kind):
    square = np.rint(matrix(8) * 10)
    expected = bs.load(square, kind).message.ranks
    strided = np.repeat(square, 2, axis=1)[:, ::2]
    for array in (np.asfortranarray(square), strided, *map(square.astype, ("f4", "u1", ">i8"))):
        array.flags.writeable = False
        np.testing.assert_array_equal(bs.load(array, kind).message.ranks, expected)


@pytest.mark.parametrize("turned", [False, True])
def test_a_large_zero_padded_triangle_is_read_in_place(turned):
    square = matrix(1001)
    data = bs.load(np.tril(square) if turned else np.triu(square), "distance", symmetric=False)
    assert_ranks(data, square)
    np.testing.assert_allclose(data.distances, squareform(square), rtol=1e-6)
    assert summarize(data).asymmetry is None


def test_a_gap_in_a_zero_padded_triangle_stays_a_gap():
    square = np.triu(matrix(5))
    square[1, 3] = np.nan
    for array in (square, square.T, np.ma.masked_invalid(square)):
        assert bs.load(array, "dissimilarity").message.n_missing == 1


def test_directions():
    rising = np.array([[0, 1, 5], [3, 0, 4], [6, 2, 0]])
    averaged, apart = (bs.load(rising, "dissimilarity", symmetric=s) for s in (True, False))
    assert averaged.message.condensed().tolist() == [1, 3, 2]
    assert (apart.message.ranks / 2).tolist() == [[1, 5, 4], [3, 6, 2]]
    assert summarize(averaged).asymmetry == (
        1,
        pytest.approx(np.corrcoef([1, 5, 4], [3, 6, 2])[0, 1]),
    )
    assert summarize(bs.load(rising, "similarity")).notes == ()
    assert "dissimilarities?" in summarize(bs.load(rising + 1, "similarity")).notes[0]
    with pytest.raises(bs.BitscaleError, match="farthest from itself"):
        bs.load(9 - rising, "dissimilarity")
    assert bs.load(np.ones((4, 4)), "dissimilarity").message.n_farthest == 6


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_distances_keep_their_proportions(scale):
    values = np.array([1, 2, np.nan, 4, np.inf, 3])
    for raw in (values * scale, squareform(values * scale, checks=False)):
        distances = bs.load(raw, "distance").distances
        assert distances.dtype == np.float32
        np.testing.assert_allclose(distances / distances[0], [1, 2, np.nan, 4, 8, 3], rtol=1e-6)


@pytest.mark.parametrize("seed", range(20))
def test_confusions_tie_as_exact_fractions_do(seed):
    counts = np.random.default_rng(seed).multinomial(30, np.ones(7) / 7, 7) + 10 * np.eye(
        7, dtype=int
    )
    p = [[Fraction(int(c), int(row.sum())) for c in row] for row in counts]
    exact = [
        float((p[i][j] + p[j][i]) / (p[i][i] + p[j][j]))
        for i, j in itertools.combinations(range(7), 2)
    ]
    assert bs.load(counts, "confusion").message.condensed().tolist() == [
        *rankdata(-np.array(exact))
    ]


def test_confusions_as_trials_as_blanks_and_in_several_files(saved):
    counts = np.array([[9, 3, 0, 1], [2, 8, 1, 0], [0, 0, 7, 4], [1, 2, 5, 9]])
    items, expected = names(4), bs.load(counts, "confusion").message.ranks
    cells = [(items[i], items[j], counts[i, j]) for i, j in np.ndindex(4, 4)]
    trials = [("stimulus", "response"), *(cell[:2] for cell in cells for _ in range(cell[2]))]
    blanks = pd.DataFrame(counts, items, items).replace(0, np.nan).to_csv()
    halves = [pd.DataFrame(half, items, items) for half in (counts // 2, counts - counts // 2)]
    for raw in (saved(trials), saved([("said", "got", "n"), *cells]), saved(blanks), halves):
        data = bs.load(raw, "confusion")
        np.testing.assert_array_equal(data.take(data.order).message.ranks, expected)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is empty"),
        (",a,b\n", "no rows"),
        (",a,b,c\na,0,1,2\nb,1,0,3\nd,2,3,0\n", "'d' in the rows only and 'c' in the columns"),
        ("0,1,2\n1,0,x\n2,3,0\n", 'row 2, column 3: "x"'),
        ('id,a,b\na,0,"1\nb,1,0\n', "quote"),
        ('id,a,b,c\na,0,"1,200",900\nb,"1,200",0,5\nc,900,5,0\n', "thousands"),
        ("id;a;b;c\na;0;1,5;2,5\nb;1,5;0;3.5\nc;2,5;3,5;0\n", 'row "b", column "c": "3.5"'),
        ("9\na 0 1\nb 1 0\n", "count 9, but has 2 rows"),
    ],
)
def test_bad_files(saved, text, words):
    with pytest.raises(bs.BitscaleError, match=words):
        bs.load(saved(text), "dissimilarity")


def test_a_row_that_lost_a_cell_is_refused():
    text = ",a,b,c,d\na,0,1,2,3\nb,1,0,5\nc,2,4,0,6\nd,3,5,6,0\n"
    with pytest.raises(bs.BitscaleError, match="row 3: the row has too few"):
        bs.load(io.StringIO(text), "dissimilarity")


@pytest.mark.parametrize("n", [5, 70])
def test_names_may_come_last_and_remarks_are_left_out(saved, n):
    frame = pd.DataFrame(matrix(n), columns=names(n)).assign(thing=names(n), remark="checked")
    for raw in (frame, saved(frame.to_csv(index=False))):
        data = bs.load(raw, "dissimilarity")
        assert_ranks(data, matrix(n), names(n))
        assert "remark" in data.notes[0]


def test_totals_are_not_items(saved):
    frame = pd.DataFrame(np.tril(matrix(5), -1), names(5), names(5))
    frame.loc["Total"] = frame.sum()
    for table in (frame.replace(0, np.nan), frame.assign(Total=frame.sum(axis=1))):
        with pytest.raises(bs.BitscaleError, match="row 7 sums up"):
            bs.load(saved(table.to_csv()), "confusion")


def test_short_rows_under_a_huge_header_are_refused_before_they_are_filled_out(saved):
    with pytest.raises(bs.BitscaleError, match="GB of memory"):
        bs.load(saved("a," * 100_000 + "\n" + "1\n" * 2_000_000), "points")
