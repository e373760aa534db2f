"""Seconds for every kind, coding, search and prior, through each interface, at three sizes.

The inputs have heavy ties, skewed values or many groups, and nothing was tuned to them. The
command's time includes starting Python and reading a file; a study's includes its report.
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist

import bitscale as bs
from benchmarks.harness import Row, duration, race
from benchmarks.inputs import blobs, piles
from bitscale.errors import UnsuitableError
from bitscale.sklearn import MDLClustering

SIZES = (15, 100, 1000)


def example(kind: str, n: int) -> np.ndarray:
    rng, groups = np.random.default_rng(n), max(3, n // 25)
    points = blobs(n, groups, dimensions=6, seed=n)
    if kind == "triplets":
        rows = rng.integers(0, n // 3, (100 * n, 3)) * 3 + rng.permuted(
            np.tile([0, 1, 2], (100 * n, 1)), axis=1
        )
        near, far = (
            np.linalg.norm(points[rows[:, 0]] - points[rows[:, i]], axis=1) for i in (1, 2)
        )
        return np.where(
            (near > far * rng.lognormal(0, 0.3, len(rows)))[:, None], rows[:, [0, 2, 1]], rows
        )
    if kind == "confusion":
        apart = np.linalg.norm(points[:, None] - points, axis=2)
        return rng.poisson(40 * np.exp(-apart / 2)) + np.eye(n)
    if kind == "graph":
        return rng.poisson(8 * np.exp(-np.linalg.norm(points[:, None] - points, axis=2)))
    if kind == "sorts":
        return piles(n, groups, 25, 0.4, seed=n)
    if kind == "points":
        return points + 0.3 * rng.standard_t(2, points.shape)
    d = pdist(points)
    noisy = d / d.mean() + rng.normal(0, 0.1, len(d))
    return {
        "similarity": np.clip(np.round(9 - 5 * noisy), 1, 7),
        "dissimilarity": np.exp(9 * noisy),
        "distance": d,
        "correlation": 1 - pdist(points, "correlation"),
    }[kind]


def once(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    try:
        call()
    except UnsuitableError:
        return np.nan
    return time.perf_counter() - started


def command(*words: object) -> None:
    subprocess.run(
        [sys.executable, "-m", "bitscale", *map(str, words)], check=True, stdout=subprocess.DEVNULL
    )


def study(folder: Path, **keys: Any) -> None:
    (folder / "study.yaml").write_text(json.dumps(keys))
    bs.run(folder / "study.yaml", force=True)


def clustering(folder: Path, kind: str, n: int, coding: Any, search: str) -> dict[str, float]:
    raw = example(kind, n)
    np.save(folder / "data.npy", raw)
    times = {"Python": once(lambda: bs.cluster(bs.load(raw, kind=kind), coding, search))}
    if np.isnan(times["Python"]):
        return times
    named = coding if isinstance(coding, str) else json.dumps(coding)
    times["CLI"] = once(
        partial(
            command,
            "cluster",
            folder / "data.npy",
            "-k",
            kind,
            "--coding",
            named,
            "--search",
            search,
        )
    )
    data = [{"path": "data.npy", "kind": kind}]
    times["YAML"] = once(partial(study, folder, data=data, codings=[coding], searches=[search]))
    if kind == "points":
        times["scikit-learn"] = once(
            partial(MDLClustering(coding=coding, search=search, n_jobs=-1).fit, raw)
        )
    return times


def sampling(folder: Path, prior: str, n: int) -> dict[str, float]:
    return {
        "Python": once(partial(bs.plugins.create("partition_code", prior).sample, 1000 * n, 10)),
        "CLI": once(partial(command, "sample", prior, "-n", 1000 * n, "--draws", 10)),
        "YAML": once(partial(study, folder, priors=[{"name": prior, "n": 1000 * n, "draws": 10}])),
    }


def row(work: str, timed: Callable[[int], dict[str, float]], sizes: tuple[int, ...]) -> Row:
    found = [timed(n) for n in sizes]

    def shown(interface: str) -> str:
        times = (each.get(interface, np.nan) for each in found)
        return " / ".join("refused" if np.isnan(taken) else duration(taken) for taken in times)

    detail = "; ".join(f"{interface} {shown(interface)}" for interface in found[0])
    return Row(work, np.nanmax([each["Python"] for each in found]), unit="s", detail=detail)


def run(quick: bool) -> Iterator[Row]:
    importing = partial(
        subprocess.run, [sys.executable, "-c", "import sklearn.cluster"], check=True
    )
    yield race(
        "`bitscale cluster ekman`, against importing sklearn.cluster",
        partial(command, "cluster", "ekman"),
        importing,
        2,
    )
    sizes = SIZES[:2] if quick else SIZES
    names = {kind: [entry.name for entry in bs.plugins.entries(kind)] for kind in bs.plugins.KINDS}
    codings: list[Any] = names["coding"] + [
        {"name": "simplicity", part: name}
        for part in ("definition", "error_code", "partition_code")
        for name in names[part]
        if name not in ("global", "binomial", "stirling")
    ]
    cases = [(f"kind {kind}", kind, "auto", "auto") for kind in names["source"]]
    cases += [
        (f"coding {bs.plugins.describe(x)}", "sorts" if x == "piles" else "points", x, "auto")
        for x in codings
    ]
    cases += [(f"search {search}", "points", "simplicity", search) for search in names["search"]]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        clustering(folder, "points", 15, "auto", "ward")  # Imports are paid for here.
        for work, kind, coding, search in cases:
            yield row(work, partial(clustering, folder, kind, coding=coding, search=search), sizes)
        for prior in ("crp", "pitman-yor", "entropy-prior", "entropy-process"):
            yield row(
                f"10 draws from {prior}, of 1,000 times as many items",
                partial(sampling, folder, prior),
                sizes,
            )
