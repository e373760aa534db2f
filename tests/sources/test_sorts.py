import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata

import bitscale as bs
from bitscale import _core

CARDS = ["007", "NA", "ant", "bee", "cod", "eel", "fox", "gnu", "hen", "owl"]
KARDSORT = ("card_id", "card_label", "category_id", "category_label", "user_id")


def piles(sorters=12, cards=10, unsorted=0.1, seed=0):
    rng = np.random.default_rng(seed)
    found = rng.integers(1, 4, (sorters, cards))
    return np.where(rng.random(found.shape) < unsorted, -1, found)


def naive(sorts):
    shares = []
    for a, b in itertools.combinations(sorts.T, 2):
        both = (a >= 0) & (b >= 0)
        shares.append((a != b)[both].mean() if both.any() else np.nan)
    return rankdata(shares, nan_policy="omit")


def assert_sorts(data, sorts):
    assert sorted(data.items) == CARDS
    assert len(data.raters) == len(sorts)
    np.testing.assert_array_equal(data.take(data.order).message.condensed(), naive(sorts))


def long_rows(sorts):
    placed = zip(*np.nonzero(sorts >= 0), strict=True)
    return [(c, CARDS[c], sorts[s, c], "misc", s) for s, c in placed]


@pytest.mark.parametrize("level", _core.simd_levels())
def test_shares_agree_with_counting(level):
    _core.use_simd(level)
    try:
        for seed, (sorters, cards) in enumerate([(1, 9), (3, 40), (40, 5)]):
            sorts = piles(sorters, cards, 0.3, seed)
            for array in (sorts.T, np.where(sorts < 0, np.nan, sorts * 1e12).T):
                found = bs.load(array, "sorts").message.condensed()
                np.testing.assert_array_equal(found, naive(sorts))
    finally:
        _core.use_simd(_core.simd_levels()[0])


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        (KARDSORT, None),
        (("Card ID", "Card", "Group ID", "Group", "Participant"), None),
        (tuple("vwxyz"), {"item": "w", "pile": "x", "sorter": "z"}),
        (None, {"item": 1, "pile": 2, "sorter": 4}),
    ],
)
def test_long(saved, header, columns):
    path = saved([header] * bool(header) + long_rows(piles()))
    assert_sorts(bs.load(path, "sorts", columns=columns), piles())


@pytest.mark.parametrize("sorters", [5, 70])
@pytest.mark.parametrize("words", [False, True])
@pytest.mark.parametrize(
    ("corner", "turned"),
    [("item", False), ("", False), ("Karte", False), ("sorter", True), ("", True)],
)
def test_wide(saved, corner, turned, words, sorters):
    sorts = piles(sorters)
    cells = np.array(["", "big", "small", "odd"] if words else ["", 1, 2, 3])[np.maximum(sorts, 0)]
    frame = pd.DataFrame(cells, [f"p{i}" for i in range(sorters)], CARDS)
    text = (frame if turned else frame.T).to_csv(index_label=corner)
    assert_sorts(bs.load(saved(text), "sorts"), sorts)


def test_wide_without_a_header_or_with_other_columns(saved):
    rows = [[card, *column] for card, column in zip(CARDS, piles().T, strict=True)]
    assert_sorts(bs.load(saved(rows), "sorts"), piles())
    frame = pd.DataFrame(piles(), columns=CARDS).assign(age=30)
    options = {"rows": "sorters", "columns": {"ignore": "age"}}
    for raw in (frame, saved(frame.to_csv(index=False))):
        assert_sorts(bs.load(raw, "sorts", **options), piles())


def test_several_files_have_their_own_sorters(saved):
    sorts = piles()
    paths = [saved([KARDSORT, *long_rows(half)]) for half in (sorts[:7], sorts[7:])]
    assert_sorts(bs.load(paths, "sorts"), sorts)


@pytest.mark.parametrize("order", list(itertools.permutations([1, 2, 4])))
@pytest.mark.parametrize("header", [[], [("x", "y", "z")]])
def test_an_unmapped_long_table_is_not_taken_for_a_wide_one(saved, order, header):
    rows = [[row[at] for at in order] for row in long_rows(piles())]
    with pytest.raises(bs.BitscaleError, match="--column sorter=NAME"):
        bs.load(saved(header + rows), "sorts")


def test_a_card_in_two_piles_is_refused(saved):
    rows = [KARDSORT, *long_rows(piles(unsorted=0)), (2, "ant", 9, "", 3)]
    with pytest.raises(bs.BitscaleError, match='sorter "3" put "ant" in more than one pile'):
        bs.load(saved(rows), "sorts")


def test_null_and_resampling_ignore_the_order_of_rows():
    frame = pd.DataFrame(long_rows(piles()), columns=KARDSORT)
    draws = []
    for raw in (frame, frame.sample(frac=1, random_state=1)):
        data = pickle.loads(pickle.dumps(bs.load(raw, "sorts")))
        data = data.take(data.order)
        null = data.null(np.random.default_rng(0))
        np.testing.assert_array_equal(null.message.ranks == 0, data.message.ranks == 0)
        assert (null.message.ranks != data.message.ranks).any()
        draws.append(null.message.ranks)
        again = data.take_raters(np.array([10, 2, 2])).message.condensed()
        np.testing.assert_array_equal(again, naive(piles()[[10, 2, 2]]))
    np.testing.assert_array_equal(*draws)


@pytest.mark.parametrize(
    ("sorts", "agreed"),
    [
        ([[5, 5, 2, 9]], [0, 0, 1, 2]),
        ([[5, 5, 2, -1, -1]], [0, 0, 1, 2, 3]),
        ([[1, -1, 2, 2], [7, 7, 3, 3]], [0, 0, 1, 1]),
        ([[1, 1, 2, 2], [1, 1, 1, 2]], None),
        ([[1, 1, 2, -1], [-1, 1, 2, 2]], None),
    ],
)
def test_agreement(sorts, agreed):
    found = bs.load(sorts, "sorts", rows="sorters").agreed()
    assert (found if found is None else found.tolist()) == agreed


def test_groups_are_named_after_the_piles_most_like_them():
    frame = pd.DataFrame(
        {
            "p1": ["Insects", "Insects", "fish", "fish", "3", "3"],
            "p2": ["insects", "insects", "animals", "animals", "animals", "animals"],
            "p3": ["Insects", "Insects", "Insects", "fish", "g2", "g2"],
            "p4": ["bugs", "bugs", "fish", "fish", "fish", "x"],
        },
        index=["ant", "bee", "cod", "eel", "owl", "tit"],
    )
    labels = np.array([0, 0, 1, 1, 2, 2])
    assert bs.load(frame, "sorts").name_groups(labels) == ("Insects", "fish", "animals")
    assert bs.load(labels, "sorts").name_groups(labels) is None


def test_a_name_must_fit_the_whole_group():
    names = [["mammals"] * 4 + ["fish"]] * 5 + [["animals"] * 5]
    frame = pd.DataFrame(names, columns=["bear", "cat", "dog", "elk", "salmon"]).T
    data = bs.load(frame.add_prefix("p"), "sorts")
    assert data.name_groups(np.array([0, 0, 0, 0, 1])) == ("mammals", "fish")
    assert data.name_groups(np.zeros(5, int)) == ("animals",)
    assert data.take_raters(np.arange(5)).name_groups(np.zeros(5, int)) == ("",)


@pytest.mark.parametrize("last", ["2", "", "NA"])
def test_a_wide_table_whose_only_gap_comes_late(saved, last):
    sorts = piles(90, 70, unsorted=0)
    rows = [["item", *range(90)], *([f'"c,{at}"', *row] for at, row in enumerate(sorts.T))]
    rows[-1][-1], sorts[-1, -1] = last, 2 if last == "2" else -1
    data = bs.load(saved(rows), "sorts")
    assert data.items[-1] == "c,69"
    np.testing.assert_array_equal(data.message.condensed(), naive(sorts))


def test_a_spanning_header_remarks_and_a_line_of_spaces(saved):
    frame = pd.DataFrame(piles().T, CARDS).add_prefix("p").assign(Remarks="checked")
    text = "Cards,Wave 1,,,,Wave 2,,,Wave 3,,Wave 4,x,y,\n" + frame.to_csv(index_label="card")
    assert_sorts(bs.load(saved(text.replace("\nbee", "\n  \nbee")), "sorts"), piles())


def test_remarks_are_no_sorter_and_mistyped_piles_are_named(tmp_path):
    path = tmp_path / "sorts.csv"
    path.write_text("item,p1,p2,Notes\nant,bugs,Bugs,ok\nbee,BUGS,Bugs,ok\ncod,fish,sea,ok\n")
    data = bs.load(path, "sorts")
    assert data.raters == ("p1", "p2")
    assert data.notes[-1] == '"bugs" and "BUGS" were taken to be two piles of sorter "p1".'
    path.write_text("sorter,Mail,Chat,Notes\np1,talk,talk,write\np2,write,talk,write\n")
    assert bs.load(path, "sorts").items == ("Mail", "Chat", "Notes")


def test_a_failed_formula_is_not_a_pile(tmp_path):
    (tmp_path / "sorts.csv").write_text("item,p1,p2\nant,1,1\nbee,1,2\ncod,2,#REF!\neel,2,1\n")
    with pytest.raises(bs.BitscaleError, match='row 4, column "p2": "#REF!" is not a pile'):
        bs.load(tmp_path / "sorts.csv", "sorts")
