import csv
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from bitscale.cli import main
from made_up import planted, square

CHAPTERS = "a,a,a,a,b,b,b,b,c,c,c,c,c,c"


def run(*words, status=0):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_cluster_leads_with_the_answer():
    lines = run("cluster", "ekman").stdout.splitlines()
    assert lines[4:] == [
        "3 groups, proven best",
        "  1  434 445 465 472 490",
        "  2  504 537 555",
        "  3  584 600 610 628 651 674",
        "",
        "saves 1,450 of 4,095 bits; 41.5 of 1,764 constraints broken",
        "the total is 64.6% of the raw bits",
        "most typical: 465, 537, 610",
        "stronger than shuffled pairs, p < 2e-8",
        "evidence: a continuum; there is structure, but these groups are not shown to have gaps",
        "proven shortest under simplicity; the runner-up is only 4.9 bits longer (490 to group 2)",
    ]


def test_one_group_comes_with_the_best_cut(tmp_path):
    np.save(path := tmp_path / "noise.npy", np.random.default_rng(3).random(66))
    words = run("cluster", path, "-k", "similarity").stdout
    assert "evidence: none" in words and "which the data does not support: 5 groups" in words
    found = json.loads(run("cluster", path, "-k", "similarity", "--json").stdout)
    assert (found["n_clusters"], found["evidence"], found["best"]["n_clusters"]) == (1, "none", 5)
    assert (found["decision"]["rule"], len(found["best"]["exemplars"])) == ("tested", 5)
    assert found["score"]["percent"] == 100 * found["score"]["total_bits"] / 2145
    assert f"p = {found['p_value']:.2f} ± " in words


def test_every_split_of_a_constant_matrix_ties(tmp_path):
    np.save(path := tmp_path / "flat.npy", np.ones((6, 6)))
    words = run("cluster", path, "-k", "similarity", "--groups", 2).stdout
    assert "every split ties" in words and "proven" not in words


def test_a_close_runner_up_is_named(tmp_path):
    piles = np.tile(np.arange(12) // 4, (6, 1))
    piles[3:, 3] = 1
    np.save(path := tmp_path / "sorts.npy", piles.T)
    assert (
        "the runner-up is only 0.1 bits longer (3 to group"
        in run("cluster", path, "-k", "sorts").stdout
    )


def test_json_holds_the_result_and_its_alternatives():
    found = json.loads(run("cluster", "ekman", "--json", "--alternatives").stdout)
    assert (found["format"], found["n_clusters"], found["data"]["n_pairs"]) == (1, 3, 91)
    assert round(found["runners_up"][0]["score"]["compression"], 3) == 1445.295
    assert [each["n_clusters"] for each in found["by_count"]] == [1, 2, 3, 4, 5, 6]


def test_alternatives_say_what_would_move():
    assert "4.9  490 to group 2" in run("cluster", "ekman", "--alternatives").stdout


@pytest.mark.parametrize(("bounds", "count"), [("5", 5), ("4-6", 4), ("-2", 2), ("2-", 3)])
def test_groups_can_be_bounded(bounds, count):
    assert (
        json.loads(run("cluster", "ekman", f"--groups={bounds}", "--json").stdout)["n_clusters"]
        == count
    )


def test_labels_that_were_written_can_be_scored(tmp_path):
    run("cluster", "miller-nicely", "--out", tmp_path / "labels.csv")
    scores = json.loads(
        run("score", "miller-nicely", "--labels", tmp_path / "labels.csv", "--json").stdout
    )
    assert round(scores["scores"][0]["compression"], 3) == 2804.202


def test_score_takes_typed_labels_and_a_coding_with_options():
    assert "1,445.295" in run("score", "ekman", "--labels", CHAPTERS).stdout
    listed = run(
        "score", "ekman", "--labels", CHAPTERS, "--coding", "{name: simplicity, error_code: list}"
    )
    assert f"{37 * np.log2(1729):.3f}" in listed.stdout


def test_compare_runs_the_nine_and_writes_them(tmp_path):
    shown = run("compare", "ekman", "--out", tmp_path / "table.csv").stdout
    with (tmp_path / "table.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 10
    assert all(row["search"] in shown for row in rows)


def test_another_default_shows_the_published_coding_too(tmp_path):
    np.savetxt(tmp_path / "sort.csv", np.tile(np.arange(12)[:, None] % 3, 5), "%d", ",")
    shown = run("cluster", tmp_path / "sort.csv", "--kind", "sorts", "--rows", "items").stdout
    assert "the published coding, simplicity, finds the same" in shown


def test_names_stay_text(tmp_path):
    names = ["=1+1", "[red]x", "\x1b[31mesc", "@sum", "plain", "-3"]
    d = square(planted(np.random.default_rng(0), 6, 2, gap=8)[0])
    with (tmp_path / "odd.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [["", *names], *([n, *row] for n, row in zip(names, d, strict=True))]
        )
    shown = run(
        "cluster", tmp_path / "odd.csv", "--kind", "dissimilarity", "--out", tmp_path / "out.csv"
    ).stdout
    assert "[red]x" in shown
    assert r"\x1b[31mesc" in shown
    assert "'=1+1" in (tmp_path / "out.csv").read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["cluster", "ekmann"], "ekman"),
        (["cluster", __file__], "kind"),
        (["cluster", "ekman", "--search", "wart"], 'Did you mean "ward"'),
        (["cluster", "ekman", "--groups", "many"], "such as 4"),
        (["cluster", "ekman", "--coding", "{name: rank"], "line 1"),
        (["cluster", "ekman", "--out", "no/such/folder.csv"], "Cannot write"),
        (["score", "ekman", "--labels", "a,b"], "2 labels for 14 items"),
    ],
)
def test_bad_input_goes_to_standard_error_with_status_2(words, message):
    assert message in run(*words, status=2).stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_reported():
    assert "No space left" in run("cluster", "ekman", "--out", "/dev/full", status=2).stderr


def test_long_work_draws_progress_only_on_a_terminal(tmp_path):
    np.save(tmp_path / "noise.npy", np.random.default_rng(0).random(60 * 59 // 2))
    command = [
        sys.executable,
        "-m",
        "bitscale",
        "cluster",
        tmp_path / "noise.npy",
        "-k",
        "similarity",
    ]
    command += ["--coding", "simplicity", "--search", "exact", "--time-limit", "1.5"]
    assert subprocess.run(command, capture_output=True, check=True).stderr == b""
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, env=environment, check=True)
    assert b"Proving" in os.read(screen, 1 << 16)


def test_clustering_a_published_table_imports_nothing_heavy():
    script = """
import sys
from bitscale.cli import main
main(["cluster", "ekman"], standalone_mode=False)
sys.exit(any(name in sys.modules for name in ("pandas", "scipy", "matplotlib", "rich")))
"""
    assert subprocess.run([sys.executable, "-c", script], stdout=subprocess.DEVNULL).returncode == 0
