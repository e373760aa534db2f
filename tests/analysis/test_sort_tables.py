import itertools

import numpy as np
import pandas as pd
import pytest

import bitscale as bs
import made_up
from bitscale.analysis.sorter_types import adjusted_rands, sort_bits
from bitscale.arrays import all_partitions
from made_up import ari


def sorts(piles, **options):
    return bs.load(np.array(piles), "sorts", rows="sorters", **options)


def test_the_tables_count_what_people_did(tmp_path):
    piles = {
        "ann": "Fruit Fruit Tools Tools",
        "bo": "fruit fruit fruit =saws",
        "cy": "Fruit Fruit Tools",
    }
    rows = [
        (who, card, pile)
        for who, own in piles.items()
        for card, pile in zip("abcd", own.split(), strict=False)
    ]
    data = bs.load(pd.DataFrame(rows, columns=["sorter", "card", "pile"]), "sorts")
    tables = bs.describe_sorts(bs.cluster(data, "piles", n_clusters=2))
    square = tables.co_sorting
    assert [square.loc[a, b] for a, b in ("ab", "ac", "cd", "ad")] == pytest.approx(
        [100, 100 / 3, 50, 0]
    )
    assert tables.groups.agreement.tolist() == [100, 50]
    assert tables.groups.pile_names.tolist() == [{"Fruit": 3}, {"Tools": 2, "=saws": 1}]
    assert tables.sorters[["piles", "unsorted"]].to_numpy().tolist() == [[2, 0], [2, 0], [2, 1]]
    tables.to_csv(tmp_path / "table.csv")
    assert pd.read_csv(tmp_path / "table.csv", index_col=0).loc["a", "c"] == 33.3
    with pytest.raises(bs.BitscaleError, match='kind="sorts"'):
        bs.describe_sorts(bs.load("ekman"))


def test_a_sorts_code_satisfies_kraft():
    models = np.array([[0, 0, 1, 1, 2], [0, 0, 0, 0, 0], [0, 1, 2, 3, 4]])
    bits = np.array([sort_bits(sort.astype(np.int32), models) for sort in all_partitions(5)])
    assert (np.exp2(-bits).sum(axis=0) <= 1).all() and (np.exp2(-bits).sum(axis=0) > 0.3).all()


def test_adjusted_rands_are_those_of_each_two_sorts():
    piles = np.random.default_rng(0).integers(0, 3, (5, 9)).astype(np.int32)
    for a, b in itertools.combinations(range(5), 2):
        assert adjusted_rands(piles)[a, b] == pytest.approx(ari(piles[a], piles[b]))


@pytest.mark.parametrize("types", [1, 2, 3])
def test_types_are_found_and_careless_people_are_none(types):
    rng, truth = np.random.default_rng(types), np.arange(45) % types
    models = [rng.permutation(np.arange(24) % 4) for _ in range(types)]
    piles = [made_up.piles(rng, models[own], 1, rng.uniform(0, 0.3))[:, 0] for own in truth]
    tables = bs.describe_sorts(sorts(piles))
    assert ari(tables.sorters.type[[str(at) for at in range(45)]].to_numpy(), truth) == 1
    for own in tables.by_type:
        assert max(ari(own.labels, model) for model in models) == 1
    assert len(tables.by_type) == types * (types > 1)


def test_the_interval_of_a_difference_is_the_bootstraps():
    rng, truth = np.random.default_rng(0), np.arange(9) // 3
    data = bs.load(made_up.piles(rng, truth, 15, 0.3), "sorts")
    own = {"true": truth, "joined": truth // 2}
    table = bs.compare(data, "piles", partitions=own, resamples=400).set_index("search")
    draws = [data.take_raters(rng.integers(15, size=15)) for _ in range(400)]
    differences = [
        np.diff(bs.score(each, list(own.values()), "piles").total_bits) for each in draws
    ]
    row = table.loc["joined"]
    assert row.bits_more == pytest.approx(row.total_bits - table.total_bits["true"])
    ends = np.quantile(differences, [0.025, 0.975])
    assert [row.bits_more_low, row.bits_more_high] == pytest.approx(ends, abs=0.15 * np.ptp(ends))
    assert "bits_more_low" not in bs.compare("ekman", partitions=[[0] * 14, range(14)])
