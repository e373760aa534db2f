import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import bitscale as bs
import made_up
from bitscale.studies import open_results

POINTS, TRUTH = made_up.blobs(np.random.default_rng(0), 30, 3, 2, spread=40)
NAMES = pd.Index([f"i{at}" for at in range(30)], name="item")


def test_each_file_is_scored_against_a_column_that_is_no_feature(desk):
    table = pd.DataFrame(POINTS, NAMES, ["x", "y"])
    table.assign(species=1000 * TRUTH).to_csv(desk.folder / "set10.csv")
    table.assign(species=np.where(np.arange(30) < 3, np.nan, 1000 * (np.arange(30) % 2))).to_csv(
        desk.folder / "set2.csv"
    )
    study = desk.plan("""
        data: {each: 'set*.csv', kind: points, truth: species}
        codings: [auto, rank]
        n_clusters: [null, 2]
    """)
    bs.run(study, workers=0)
    rows = open_results(desk.output).table
    assert list(rows.data) == ["set2.csv"] * 4 + ["set10.csv"] * 4
    assert list(rows.asked.fillna(0)) == [0, 2] * 4 and list(rows.n_clusters[::4]) == [3, 3]
    assert rows.adjusted_rand[[0, 4]].tolist() == pytest.approx(
        [made_up.ari(TRUTH[3:], np.arange(3, 30) % 2), 1]
    )
    assert list(pd.read_csv(desk.output / "results.csv")) == list(rows)
    assert pd.read_csv(desk.output / "labels/1-set2.csv").shape == (30, 5)
    assert (
        (desk.output / "report.html")
        .read_text()
        .partition("<h2>")[2]
        .startswith("Codings by data sets")
    )


def test_a_file_of_labels_is_matched_by_name_and_tracked(desk):
    (desk.folder / "sets").mkdir()
    pd.DataFrame(squareform(pdist(POINTS)), NAMES, NAMES).to_csv(desk.folder / "sets/a.csv")
    labels = pd.DataFrame({"group": TRUTH, "other": 0}, NAMES)[::-1]
    labels.to_csv(desk.folder / "sets/a-labels.csv")
    study = desk.plan(
        "data: {each: '**/a*.csv', kind: distance, "
        "truth: {path: 'sets/{stem}-labels.csv', column: group}}"
    )
    assert bs.run(study, workers=0).table.adjusted_rand.tolist() == [1]
    labels.assign(group=0).to_csv(desk.folder / "sets/a-labels.csv")
    assert bs.run(study, workers=0).table.adjusted_rand.tolist() == [0]


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("{each: 'no*.csv', kind: points}", "No file matches"),
        ("{each: '*.csv', path: four.csv, kind: points}", "not both"),
        ("{path: four.csv, kind: distance, truth: species}", 'no file "species"'),
        ("{path: points.csv, kind: points, truth: species}", "species"),
    ],
)
def test_faults_are_named(desk, entry, words):
    pd.DataFrame(POINTS, NAMES, ["x", "y"]).to_csv(desk.folder / "points.csv")
    with pytest.raises(bs.BitscaleError, match=words):
        bs.run(desk.plan(f"data: {entry}"), dry_run=True)


def test_gains_that_differ_a_thousandfold_get_a_log_scale():
    table = bs.compare(bs.load(POINTS, "points"), ["simplicity", "rank"], "local")
    assert bs.plots.codings(table).axes[0].get_xscale() == "symlog"
    assert bs.plots.codings(table.assign(gain_bits=[5, 9])).axes[0].get_xscale() == "linear"
