"""The default on many points and on distances: its speed, and how time and memory grow."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable, Iterator

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

import bitscale as bs
from benchmarks.harness import Row, duration, peak_bytes, race, seconds

SIZES = ((100_000, 2), (20_000, 10), (10_000, 256))


def rivals() -> dict[str, Callable[[np.ndarray], object]]:
    """The fastest public methods that also choose the number of groups, with their defaults."""
    import fast_hdbscan
    import fast_plscan
    import sdoclust

    return {
        "fast-plscan": lambda points: fast_plscan.PLSCAN().fit_predict(points),
        "sdoclust": lambda points: sdoclust.SDOclust().fit_predict(points),
        "fast_hdbscan": lambda points: fast_hdbscan.HDBSCAN().fit_predict(points),
    }


def shapes(n: int, dims: int) -> Iterator[tuple[str, np.ndarray]]:
    rng, box = np.random.default_rng(0), 10 + 60 / dims
    yield "12 blobs", make_blobs(n, dims, centers=12, center_box=(-box, box), random_state=0)[0]
    yield "one cloud", rng.normal(size=(n, dims))
    centres = box * rng.normal(size=(10, dims))
    yield "10 skewed blobs", centres[rng.integers(10, size=n)] + rng.lognormal(0, 0.6, (n, dims))


def against_rivals() -> None:
    """Prints each race, on the cores that this process may use."""
    for n, dims in SIZES:
        methods = rivals()
        for shape, points in shapes(n, dims):
            for method in methods.values():
                method(points[:600])  # Some compile on their first call.
            theirs = {name: seconds(lambda: f(points), 0, 1) for name, f in methods.items()}  # noqa: B023
            # Those far behind on one shape are not run on the others.
            fastest = min(theirs, key=theirs.__getitem__)
            methods = {name: f for name, f in methods.items() if theirs[name] < 3 * theirs[fastest]}
            best = min(theirs[fastest], seconds(lambda: methods[fastest](points), 0, 2))  # noqa: B023
            mine = seconds(lambda: bs.cluster(bs.load(points, "points")))  # noqa: B023
            print(f"{n:,} by {dims}, {shape}|{fastest}|{mine}|{best}", flush=True)


def run(quick: bool) -> Iterator[Row]:
    for threads in (2,) if quick else (1, 2):
        cores = sorted(os.sched_getaffinity(0))[:threads]
        script = f"import os; os.sched_setaffinity(0, {cores}); import {__name__} as m"
        command = [sys.executable, "-W", "ignore", "-c", f"{script}; m.against_rivals()"]
        for line in subprocess.check_output(command, text=True).splitlines():
            work, rival, mine, best = line.split("|")
            detail = f"{duration(float(mine))} against {duration(float(best))} for {rival}"
            yield Row(f"{work}, {threads} of 2 cores", float(best) / float(mine), 2, detail=detail)
    rng = np.random.default_rng(0)
    crowd = rng.uniform(0, 100, (1000, 10)).repeat(100, axis=0) + rng.normal(size=(100_000, 10))
    yield race(
        "1,000 groups of 100 in 10 dimensions, against one KMeans(1000)",
        lambda: bs.cluster(bs.load(crowd, "points")),
        lambda: KMeans(1000, n_init=1, random_state=0).fit(crowd),
        1,
        2,
    )
    yield from on_distances(1 if quick else 3)
    if not quick:
        yield from growth()


def on_distances(repeats: int) -> Iterator[Row]:
    import hdbscan

    for shape, points in shapes(8000, 20):
        for metric in ("euclidean", "cityblock")[: 2 if shape == "12 blobs" else 1]:
            square = cdist(points, points, metric)
            yield race(
                f"8,000 items of {metric} distance, {shape}, against hdbscan",
                lambda square=square: bs.cluster(bs.load(square, kind="distance")),
                lambda square=square: hdbscan.HDBSCAN(metric="precomputed").fit(square),
                2,
                repeats,
            )


def growth() -> Iterator[Row]:
    setup = """
    rng = np.random.default_rng(0)
    points = rng.normal(size=({n}, 20)) + 5 * rng.normal(size=(10, 20))[rng.integers(10, size={n})]
    """
    work = 'assert bs.cluster(bs.load(points, kind="points")).n_clusters == 10'
    (_, few), (peak, many) = (peak_bytes(setup.format(n=n), work) for n in (10**5, 10**6))
    yield Row("a million points in 20 dimensions: memory", peak / 1e9, 1, "GB", at_most=True)
    detail = f"{duration(many)} against {duration(few)}"
    yield Row("the same, against 100,000", many / few, 15, "times as long", True, detail)
