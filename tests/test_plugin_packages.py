"""The packages in plugins/, installed by pip and found through their entry points."""

import importlib.util
import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

PACKAGES = sorted((Path(__file__).parents[1] / "plugins").glob("bitscale-*"))
PRELUDE = "import itertools, numpy as np, pytest, bitscale as bs\n"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    offline = ["--no-index", "--no-build-isolation"] * bool(importlib.util.find_spec("flit_core"))
    install = ["pip", "install", "--quiet", "--no-deps", *offline, "--target", folder, *PACKAGES]
    subprocess.run([sys.executable, "-m", *install], check=True)
    return folder


def python(folders, script, *arguments, status=0):
    path = os.pathsep.join([*map(str, folders), *filter(None, [os.environ.get("PYTHONPATH")])])
    done = subprocess.run(
        [sys.executable, "-c", PRELUDE + textwrap.dedent(script), *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def command(folders, *arguments, status=0):
    script = "from bitscale.cli import main; main()"
    return json.loads(python(folders, script, *arguments, "--json", status=status))


def test_they_are_listed_and_pass_their_checks(site):
    pytest.importorskip("igraph")
    listed = [row for row in command([site], "plugins")["plugins"] if row["origin"] != "bitscale"]
    tutorial = [row["kind"] for row in listed if row["origin"] == "bitscale-tutorial 0.1.0"]
    assert len(set(tutorial)) == 7
    assert len(listed) == 11
    checked = command([site], "plugins", "check", *(row["name"] for row in listed))["checked"]
    assert len(checked) == 11
    assert all(any(c["status"] == "passed" for c in each["checks"]) for each in checked)


def test_the_block_model_finds_groups_that_avoid_themselves(site):
    script = """
    rng, truth = np.random.default_rng(0), np.arange(60) % 2
    links = np.triu(rng.random((60, 60)) < np.where(truth[:, None] == truth, 0.02, 0.6), 1)
    data = bs.load(1.0 * (links | links.T), "graph")
    assert not bs.MoveScorer(data, truth, "blocks").is_batched
    for search in ("local", {"name": "annealing", "sweeps": 30}):
        assert bs.agreement(bs.cluster(data, "blocks", search).labels, truth).adjusted_rand == 1
    best = bs.cluster("miller-nicely", "rank", "exact")
    assert bs.cluster("miller-nicely", "rank", "annealing").groups == best.groups
    assert bs.cluster("miller-nicely", "rank", "annealing", n_clusters=5).n_clusters == 5
    """
    python([site], script)


def test_the_tutorial(site):
    script = """
    from bitscale.data import Ordering

    rng = np.random.default_rng(0)
    values, labels = rng.integers(5, size=(7, 7)).astype(float), rng.integers(3, size=(20, 7))
    values[0, 1] = np.nan
    pairs = [pair for pair in itertools.permutations(range(7), 2) if pair != (0, 1)]
    touching = {"name": "simplicity", "definition": "touching"}
    found = bs.score(bs.Data(Ordering.of(values, symmetric=False)), labels, touching)
    for row, u, e in zip(labels, found.constraints, found.errors):
        naive = [
            (1 + np.sign(values[a, b] - values[c, d])) / 2
            for (a, b), (c, d) in itertools.product(pairs, pairs)
            if row[a] == row[b] and row[c] != row[d] and row[a] in (row[c], row[d])
        ]
        assert (u, e) == (len(naive), sum(naive))

    words = bs.load("cat cart chart carts lemon melon demon lemons".split(), kind="spelling")
    parts = touching | {"error_code": "fixed-rate", "partition_code": "labelling"}
    table = bs.compare(words, [parts, "shifts"], ["exact", "exemplars"])
    assert set(table.attrs["labels"]) == {(0, 0, 0, 0, 1, 1, 1, 1)}, table
    """
    python([site], script)


def test_leiden(site):
    pytest.importorskip("igraph")
    script = """
    for name in "ekman", "miller-nicely":
        found, best = (bs.cluster(name, "simplicity", search) for search in ("leiden", "exact"))
        assert found.groups == best.groups and not found.optimal
    truth = np.arange(400) % 4
    points = np.random.default_rng(0).normal(size=(400, 4)) + 12 * np.eye(4)[truth]
    assert (bs.cluster(bs.load(points, kind="points"), search="leiden").labels == truth).all()
    for flat in np.ones((5, 5)), np.ones((1, 1)):
        assert bs.cluster(bs.load(flat, kind="similarity"), search="leiden").n_clusters == 1
    """
    python([site], script)


def test_texts(site, tmp_path):
    script = """
    import pathlib, sys
    rng, folder = np.random.default_rng(0), pathlib.Path(sys.argv[1])
    for language in "abc":
        words = ["".join(rng.choice(list("abcdefghijklmnop"), 6)) for _ in range(60)]
        for i in range(5):
            (folder / f"{language}{i}").write_text(" ".join(rng.choice(words, 150)))
    data = bs.load({"x": "la la " * 50, "y": "la la " * 50, "z": "other words"}, kind="texts")
    assert data.distances[0] == 0 < data.distances[1] and data.kind == "texts"
    for bad in {"x": "a", "y": ""}, {"x": "a"}, ["no such", "files"], np.eye(3):
        with pytest.raises(bs.BitscaleError):
            bs.load(bad, kind="texts")
    """
    python([site], script, tmp_path)
    groups = command([site], "cluster", tmp_path, "--kind", "texts")["groups"]
    assert groups == [[f"{language}{i}" for i in range(5)] for language in "abc"]


def test_broken_and_colliding_packages_are_named(site, tmp_path):
    for name, module in ("broken", "no_such_module"), ("twin", "bitscale_ncd"):
        (info := tmp_path / f"{name}-1.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[bitscale]\n{name} = {module}\n")
    broken, twins = command([site, tmp_path], "plugins")["problems"]
    assert "broken 1 failed to load: ModuleNotFoundError" in broken
    assert 'bitscale-ncd 0.1.0 and twin 1 both offer the kind "texts"' in twins
    command([site, tmp_path], "plugins", "check", "texts", status=1)
    assert command([site, tmp_path], "cluster", "ekman")["n_clusters"] == 3
