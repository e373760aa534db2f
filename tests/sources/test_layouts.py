"""Shapes that were once misread: each gives its groups, or a refusal that names the remedy."""

import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.spatial.distance import squareform

import bitscale as bs
from bitscale.cli import main

FOLDER = Path(__file__).with_name("layouts")
CASES = {case["file"]: case for case in json.loads((FOLDER / "cases.json").read_text())}
ITEMS = ["ant", "sea_cow", "cod", "eel", "owl"]
VALUES = np.arange(1.0, 11)
SORTS = [[["ant", "bee"], ["cod", "eel", "sea cow"]], [["eel", "cod"], ["bee"], ["sea cow", "ant"]]]


def assert_groups_are_closest(data, groups):
    group = {item: at for at, each in enumerate(groups) for item in each}
    assert sorted(map(str, data.items)) == sorted(group)
    within = np.array(
        [group[str(a)] == group[str(b)] for a, b in itertools.combinations(data.items, 2)]
    )
    ranks = np.nan_to_num(data.ordering.condensed(), nan=np.inf)
    assert np.median(ranks[within]) < ranks[~within].min()


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_each_case(case):
    path = FOLDER / case["file"]
    if "layout" in case:
        assert_groups_are_closest(
            bs.load(path, case["kind"], layout=case["layout"]), case["groups"]
        )
    if "layout" in case or "groups" not in case or case.get("refusal") == ["--column"]:
        with pytest.raises(bs.BitscaleError, match=path.name) as error:
            bs.load(path, case["kind"])
        assert all(word in str(error.value).replace(str(path), "") for word in case["refusal"])
    else:
        assert_groups_are_closest(bs.load(path, case["kind"]), case["groups"])


@pytest.mark.parametrize(
    ("file", "options", "like"),
    [
        ("mixed_halves.csv", {"triangle": "lower"}, "mega.meg"),
        ("minus_one.phy", {"missing": -1}, "mega.meg"),
        ("pairs_as_matrix.tsv", {"columns": {"value": "Identity"}}, "mega.meg"),
        ("genome_pairs.tsv", {"columns": {"value": 2}}, None),
        ("numeric_pairs_extra.csv", {"columns": {"first": 0, "second": 1}}, None),
    ],
)
def test_the_advice_of_a_refusal_leads_to_the_groups(file, options, like):
    data = bs.load(FOLDER / file, CASES[file]["kind"], **options)
    assert_groups_are_closest(data, CASES[like or file]["groups"])


def pile_rows(spell):
    return [
        spell(f"s{s}", p, cards) for s, sort in enumerate(SORTS) for p, cards in enumerate(sort)
    ]


def lines(join=", ", head=""):
    return "\n\n".join(head.format(s) + "\n".join(map(join.join, x)) for s, x in enumerate(SORTS))


CARDS = ["ant", "bee", "cod", "eel", "sea cow"]
PILE_FILES = [
    ("pile-rows", pile_rows(lambda s, p, cards: [s, p, *cards])),
    ("pile-rows", pile_rows(lambda s, p, cards: [s, *cards])),
    ("pile-rows", pile_rows(lambda s, p, cards: [s * (not p), f"pile {p}", *cards])),
    (
        "pile-rows",
        [["user", "group", "cards"], *pile_rows(lambda s, p, c: [s, p, f'"{",".join(c)}"'])],
    ),
    ("pile-lines", lines()),
    ("pile-lines", lines("\t", "Sorter {}\n")),
    (
        "pile-ticks",
        [
            ["who", "heap", *CARDS],
            *pile_rows(lambda s, p, c: [s, p, *("x" * (x in c) for x in CARDS)]),
        ],
    ),
]


@pytest.mark.parametrize(("layout", "content"), PILE_FILES)
def test_piles_as_people_list_them(saved, layout, content):
    data = bs.load(saved(content), "sorts", layout=layout)
    for row, sort in zip(data.piles, SORTS, strict=True):
        found = {frozenset(np.array(data.items)[row == pile]) for pile in row}
        assert found == set(map(frozenset, sort))
    with pytest.raises(bs.BitscaleError, match=layout):
        bs.load(saved(content), "sorts")


@pytest.mark.parametrize("spelling", ["{}_{}", "{} vs {}", "sim_{}_{}", "{}-{}"])
def test_a_column_for_each_pair(saved, spelling):
    pairs = [spelling.format(*pair) for pair in itertools.combinations(ITEMS, 2)]
    path = saved([["subject", "start_date", *pairs], ["a", 5, *VALUES], ["b", 9, *VALUES]])
    data = bs.load(path, "dissimilarity", layout="pair-columns")
    assert (list(data.items), data.raters) == (ITEMS, ("a", "b"))
    assert data.message.condensed().tolist() == VALUES.tolist()
    assert "left out start_date" in data.notes[0]


@pytest.mark.parametrize("between", ["", "\n", "\nRater 2\n"])
@pytest.mark.parametrize(("header", "index"), [*itertools.product([True, False], repeat=2)])
def test_matrices_one_under_another(saved, between, header, index):
    blocks = [pd.DataFrame(squareform(VALUES + shift), ITEMS, ITEMS) for shift in (0, 1)]
    text = between.join(block.to_csv(header=header, index=index) for block in blocks)
    data = bs.load(saved(text), "dissimilarity", layout="stacked")
    assert (data.message.condensed().tolist(), len(data.raters)) == (VALUES.tolist(), 2)


@pytest.mark.parametrize("counter", ["trial", "Durchgang"])
def test_a_counter_is_never_a_value(saved, counter):
    pairs = list(enumerate(itertools.combinations(ITEMS, 2), 1))
    rows = [(at, *pair, 11 - at) for at, pair in pairs]
    data = bs.load(saved([(counter, "left", "right", "Wert"), *rows]), "similarity")
    assert data.message.condensed().tolist() == VALUES.tolist()
    assert data.notes == (
        f"Read with a header: items from left, right; values from Wert; left out {counter}.",
    )
    with pytest.raises(bs.BitscaleError, match="no column of ratings"):
        bs.load(saved([(counter, "left", "right"), *(row[:3] for row in rows)]), "similarity")


@pytest.mark.parametrize(
    ("name", "features"),
    [("customer_id", 1), ("Sample No", 1), ("subject", 1), ("orderid", 1), ("weight", 2)],
)
def test_an_id_is_never_a_feature(saved, name, features):
    rows = [(name, "size"), (40, 1.5), (17, 2.5), (93, 0.5)]
    assert bs.load(saved(rows), "points").points.shape == (3, features)


@pytest.mark.parametrize(
    ("text", "kind", "words"),
    [
        ("item,x,y\na,1.5,2\nb,1.5,2\nc,0.25,3\n", "sorts", 'column "x": 1.5 does not look like'),
        (",a,b,c\na,0,1,2\nb,1,0,3\nc,2,3,0\n", "points", "same names on both sides"),
        (",a,b,c\na,3,1,1\nb,1,3,3\nc,1,3,3\n", "sorts", "same names on both sides"),
        ("left,right,rating\na,b,1\na,c,2,5\nb,c,3\n", "similarity", "row 3 has more cells"),
        ("size\n1,5\n2,5\n7,5\n", "points", "decimal comma"),
    ],
)
def test_refusals(saved, text, kind, words):
    with pytest.raises(bs.BitscaleError, match=words):
        bs.load(saved(text), kind)


def test_a_dry_run_catches_a_wrong_role_and_takes_a_layout(tmp_path):
    entry = {"path": str(FOLDER / "pile_rows.csv"), "kind": "sorts", "layout": "pile-rows"}
    assert bs.run({"data": [entry]}, output=tmp_path, dry_run=True).n_pending == 1
    with pytest.raises(bs.BitscaleError, match='no column called "who"'):
        bs.run({"data": [entry | {"columns": {"sorter": "who"}}]}, output=tmp_path, dry_run=True)


def test_score_reads_long_sorts_as_labels(saved):
    rows = [
        (f"s{s}", p, card) for s, sort in enumerate(SORTS) for p, x in enumerate(sort) for card in x
    ]
    labels = saved([("sorter", "pile", "card"), *rows[:-1]], encoding="utf-16")
    found = bs.sources.read_labels(labels, bs.load(VALUES, "similarity", items=CARDS))
    assert {k: v.tolist() for k, v in found.items()} == {
        "s0": [0, 0, 1, 1, 1],
        "s1": [0, 1, 2, 2, 3],
    }
    words = ["score", str(saved(lines())), "-k", "sorts", "--layout", "pile-lines"]
    output = CliRunner().invoke(main, [*words, "--labels", str(labels)]).output
    assert all(word in output for word in ("s0", "s1", "UTF-16", "group of its own"))


@pytest.mark.parametrize("file", ["pile_columns.csv", "pile_ticks.csv", "stacked_matrices.csv"])
def test_remarks_and_a_markdown_fence_are_left_out(saved, file):
    case, (header, *rows) = CASES[file], (FOLDER / file).read_text().splitlines()
    text = "\n".join(["```csv", f"{header},Remarks", *(f"{row},seen" for row in rows), "```"])
    assert_groups_are_closest(
        bs.load(saved(text), case["kind"], layout=case["layout"]), case["groups"]
    )
