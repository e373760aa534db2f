"""Loading files against `pandas.read_csv`, and arrays against the ranking alone."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

import bitscale as bs
from benchmarks.harness import Row, duration, peak_bytes, seconds
from bitscale.data import Ordering


def run(quick: bool) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "input.csv"
        n = 1000 if quick else 5000
        _write_matrix(path, n, rng)
        yield _against_pandas(f"a {n:,}-item CSV matrix", path, "dissimilarity")
        for work, kind, frame in _tables(100_000 if quick else 1_000_000, rng):
            frame.to_csv(path, index=False)
            yield _against_pandas(work, path, kind)
        yield _edge_list(path, 100_000 if quick else 1_000_000, rng)
        yield _clustering_triplets(path, 200_000 if quick else 5_000_000, rng)
    yield from _arrays(2000 if quick else 6000, rng)


def _names(count: int, stem: str = "item") -> np.ndarray:
    return np.array([f"{stem}{at}" for at in range(count)], dtype=object)


def _write_matrix(path: Path, n: int, rng: np.random.Generator) -> None:
    texts, names = np.array([f"{at / 1e4:.4f}" for at in range(10_000)], dtype=object), _names(n)
    square = squareform(rng.integers(10_000, size=n * (n - 1) // 2))
    with path.open("w") as file:
        print("", *names, sep=",", file=file)
        for name, row in zip(names, square, strict=True):
            print(name, ",".join(texts[row]), sep=",", file=file)


def _tables(rows: int, rng: np.random.Generator) -> Iterator[tuple[str, str, pd.DataFrame]]:
    left, right = rng.integers(500, size=(2, rows))
    named = {"left": _names(500)[left], "right": _names(500)[right]}
    likert = {"rater": rng.integers(100, size=rows), "rating": rng.integers(1, 8, rows)}
    yield f"{rows:,} rating rows", "similarity", pd.DataFrame(named | likert)
    numbered = {"left": left, "right": right, "rating": rng.random(rows)}
    yield f"{rows:,} rows of 17 digits, with numbered items", "similarity", pd.DataFrame(numbered)
    piles, cards, sorters = rng.integers(1, 12, (1000, 200)), _names(200), _names(1000, "p")
    sorter, card = np.indices(piles.shape).reshape(2, -1)
    long = {"card_id": card, "card_label": cards[card], "category_id": 12 * sorter + piles.ravel()}
    long |= {"category_label": _names(12, "pile ")[piles.ravel()], "user_id": sorter}
    yield "1,000 sorters by 200 cards, long", "sorts", pd.DataFrame(long)
    for title, ids in (("numbered", piles), ("named", _names(12, "pile ")[piles])):
        wide = pd.DataFrame(ids.T, cards, sorters).reset_index(names="item")
        yield f"the same, a row a card, piles {title}", "sorts", wide
    turned = pd.DataFrame(piles, sorters, cards).reset_index(names="sorter")
    yield "the same, a row a sorter", "sorts", turned


def _against_pandas(work: str, path: Path, kind: str) -> Row:
    """The time to load, less that of ranking the same pairs, over pandas's time."""
    values = bs.load(path, kind).message.condensed()
    ranking = seconds(lambda: Ordering.of(values))
    ours, theirs = seconds(lambda: bs.load(path, kind)), seconds(lambda: pd.read_csv(path))
    detail = f"{duration(ours)} with {duration(ranking)} of ranking, against {duration(theirs)}"
    return Row(f"load {work}", (ours - ranking) / theirs, 2, "times read_csv", True, detail)


def _edge_list(path: Path, rows: int, rng: np.random.Generator) -> Row:
    ends = rng.integers(rows // 10, size=(rows, 2))
    pd.DataFrame(ends, columns=["source", "target"]).to_csv(path, index=False)
    ours, theirs = seconds(lambda: bs.load(path, "graph")), seconds(lambda: pd.read_csv(path))
    work = f"load and rank {rows:,} edges on {rows // 10:,} nodes"
    detail = f"{duration(ours)} against {duration(theirs)}"
    return Row(work, ours / theirs, 2, "times read_csv", True, detail)


def _clustering_triplets(path: Path, rows: int, rng: np.random.Generator) -> Row:
    n = 2000
    anchor = rng.integers(n, size=rows)
    one, other = (anchor + rng.integers(1, n // 2, (2, rows)) + [[0], [n // 2]]) % n
    swapped = (anchor % 5 == other % 5) & (rng.random(rows) < 0.9)
    columns = anchor, np.where(swapped, other, one), np.where(swapped, one, other)
    frame = pd.DataFrame(_names(n)[np.column_stack(columns)], None, ["anchor", "closer", "farther"])
    frame.assign(participant=rng.integers(500, size=rows)).to_csv(path, index=False)
    peak, taken = peak_bytes("", f"bs.cluster(bs.load({str(path)!r}, 'triplets'))")
    work = f"load and cluster {rows:,} triplets on {n:,} items"
    return Row(work, peak / 1e9, 2, "GB", True, duration(taken))


def _arrays(n: int, rng: np.random.Generator) -> Iterator[Row]:
    pairs = n * (n - 1) // 2
    setup = f"from scipy.spatial.distance import *; d = squareform(np.random.rand({pairs}))"
    for kind, shape in (("dissimilarity", "d"), ("distance", "d"), ("dissimilarity", "np.triu(d)")):
        peak, taken = peak_bytes(f"{setup}; d = {shape}", f"bs.load(d, {kind!r})")
        work = f"load {n:,} items as {kind}" + (", zero-padded" if shape != "d" else "")
        yield Row(work, peak / pairs, 16, "bytes a pair", True, duration(taken))
    points = rng.normal(size=(1_000_000, 10))
    taken = seconds(lambda: bs.load(points, "points"))
    yield Row("load a million points in 10 dimensions", taken, 1, "seconds", True)
    sorts = bs.load(rng.integers(8, size=(100, 30)), "sorts")
    taken = seconds(lambda: sorts.null(rng).message)
    yield Row("draw and rank a null of 100 cards by 30 sorters", taken * 1e3, 1, "ms", True)
