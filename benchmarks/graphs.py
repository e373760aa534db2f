"""The default on graphs and sparse ratings, against igraph's Leiden for modularity."""

from __future__ import annotations

from collections.abc import Iterator

import igraph
import numpy as np
from scipy import sparse

import bitscale as bs
from benchmarks.harness import Row, duration, peak_bytes, seconds

_RATINGS = """
import pandas as pd, scipy.sparse.csgraph, scipy.special
rng = np.random.default_rng(0)
a, b = rng.integers(20_000, size=(2, 200_000))
frame = pd.DataFrame({"left": a, "right": b, "rating": rng.normal(8 * (a % 6 == b % 6))})
"""


def planted(n: int, groups: int, edges: int, mixing: float) -> sparse.csr_array:
    """A graph in which node i is in group i % `groups`, and a share `mixing` of edges is random."""
    rng = np.random.default_rng(0)
    a, anyone = rng.integers(n, size=(2, edges))
    b = np.where(rng.random(edges) < mixing, anyone, anyone - anyone % groups + a % groups)
    one_way = sparse.coo_array((a != b, (a, b)), (n, n)).tocsr()
    return (one_way + one_way.T).astype(float)


def run(quick: bool) -> Iterator[Row]:
    cases = [(10_000, 20, 100_000, 0.3), (20_000, 40, 200_000, 0.5), (20_000, 1000, 150_000, 0.3)]
    for case in cases + [(100_000, 200, 1_000_000, 0.3)] * (not quick):
        yield _against_leiden(*case)
    work = "bs.cluster(bs.load(frame, 'similarity'))"
    peak, taken = peak_bytes(_RATINGS, work)
    yield Row("20,000 items with 200,000 rated pairs", peak / 1e6, 300, "MB", True, duration(taken))
    if not quick:
        small, large = _cost(1), _cost(10)
        for what, before, after in zip(("memory", "time"), small, large, strict=True):
            shown = (
                duration(x) if what == "time" else f"{x / 1e6:,.0f} MB" for x in (before, after)
            )
            work = f"{what} from 1 to 10 million edges"
            yield Row(work, after / before, 12, "times", True, " to ".join(shown))


def _against_leiden(n: int, groups: int, edges: int, mixing: float) -> Row:
    matrix, truth = planted(n, groups, edges, mixing), np.arange(n) % groups
    graph = igraph.Graph(n, np.column_stack(sparse.triu(matrix).nonzero()).tolist())
    calls = (
        lambda: bs.cluster(bs.load(matrix, "graph")).labels,
        lambda: graph.community_leiden("modularity").membership,
    )
    ours, theirs = map(seconds, calls)
    our_ari, their_ari = (bs.agreement(call(), truth).adjusted_rand for call in calls)
    detail = (
        f"{duration(ours)} against {duration(theirs)}; ARI {our_ari:.2f} against {their_ari:.2f}"
    )
    work = f"{edges:,} edges, {groups:,} groups, {mixing:.0%} of edges at random"
    return Row(work, theirs / ours, 2 if edges >= 1_000_000 else None, detail=detail)


def _cost(millions: int) -> tuple[int, float]:
    sizes = 100_000 * millions, 200 * millions, 1_000_000 * millions
    setup = f"""
    import ctypes, scipy.sparse.csgraph
    from benchmarks.graphs import planted
    matrix = planted(*{sizes}, 0.3)
    ctypes.CDLL(None).malloc_trim(0)  # Or the work would reuse what building the graph freed.
    """
    return peak_bytes(setup, "bs.cluster(bs.load(matrix, 'graph'))")
