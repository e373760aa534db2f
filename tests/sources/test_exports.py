"""Lists of pairs as other programs write them."""

import pytest

import bitscale as bs
from bitscale.sources.reading import Reader
from bitscale.sources.roles.pairs import read_pairs

EDGES = [(1, 2, 2), (1, 3, 1), (2, 3, 3), (3, 4, 1), (4, 5, 5), (4, 6, 2), (5, 6, 2), (6, 7, 4)]


def edge_list(top, line):
    rows = (line.format(a=a, b=b, w=w, row=row) for row, (a, b, w) in enumerate(EDGES))
    return "\n".join([*top, *rows, ""])


@pytest.mark.parametrize(
    ("top", "line"),
    [
        (["# Nodes: 7, edges: 8", "# FromNodeId\tToNodeId"], "{a}\t{b}"),
        (["#Nodes: 7", "#from to"], "{a} {b}"),
        (["#Nodes: 7"], "{a} {b}"),
        (["% sym weighted", "% 8 7 7"], "{a} {b} {w} "),
        (["Source,Target,Type,Id,Label,Weight"], "{a},{b},Undirected,{row},,{w}"),
        (['"","V1","V2"'], '"{row}",{a},{b}'),
        (['"","V1","V2","V3"'], '"{row}",{a},{b},{w}'),
        ([",0,1"], "{row},{a},{b}"),
        (["0,1"], "n{a},n{b}"),
        (["0,1,2"], "n{a},n{b},{w}"),
        (["source,target,year"], "{a},{b},200{a}"),
    ],
)
def test_edge_lists(saved, top, line):
    found = read_pairs(saved(edge_list(top, line)), Reader(), [], edges=True)
    ids = [int(name.lstrip("n")) for name in found.items]
    edges = [(ids[a], ids[b], w) for a, b, w in zip(*found[1:4], strict=True)]
    assert edges == [(a, b, w if "{w}" in line else 1) for a, b, w in EDGES]


def test_times_are_weights_only_if_the_user_says_so(saved):
    path = saved(edge_list([], "{a} {b} 120000000{row}"))
    with pytest.raises(bs.BitscaleError, match=r"seems to hold times.*ignore=2"):
        bs.load(path, "graph")
    assert not bs.load(path, "graph", columns={"ignore": 2}).is_weighted
    assert bs.load(path, "graph", columns={"value": 2}).is_weighted


def test_the_line_of_sizes_in_a_matrix_market_file_is_no_edge(saved):
    top = ["%%MatrixMarket matrix coordinate real symmetric", "9 9 8"]
    data = bs.load(saved(edge_list(top, "{b} {a} {w}")), "graph")
    assert (data.n_items, data.n_edges, data.is_weighted) == (9, 8, True)


def test_the_three_header_rows_of_qualtrics(saved):
    rows = [
        ["StartDate", "ResponseId", "ant_bee", "ant_cod", "bee_cod"],
        ["Start Date", "Response ID", "Ant and bee?", "Ant and cod?", "Bee and cod?"],
        [f'"{{""ImportId"":""QID{at}""}}"' for at in range(5)],
        ["2024-01-01", "R_a", 7, 1, 2],
        ["2024-01-02", "R_b", 6, 2, 3],
    ]
    data = bs.load(saved(rows), "similarity", layout="pair-columns")
    assert (tuple(data.items), data.raters) == (("ant", "bee", "cod"), ("R_a", "R_b"))


@pytest.mark.parametrize("names", ["a b c", "a b c d", "item1 item2 item3", "Var1 Var2 Var3 Var4"])
def test_a_square_headed_as_a_list_might_be_is_a_matrix(saved, names):
    items = names.split()
    square = [[abs(2**i - 2**j) for j in range(len(items))] for i in range(len(items))]
    data = bs.load(saved([items, *square]), "dissimilarity")
    assert list(data.items) == items
    assert data.message.n_missing == 0
