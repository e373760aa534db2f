"""Pricing all moves, and summing the posterior, against scoring the same partitions in a batch."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

import bitscale as bs
from benchmarks.harness import Row, duration, race, seconds
from benchmarks.inputs import distances

_PARTITIONS_OF_14 = 190_899_322


def run(quick: bool) -> Iterator[Row]:
    for coding in ("simplicity", "rank"):
        yield _all_moves(coding)
        yield _posterior(coding)


def _all_moves(coding: str) -> Row:
    rng, n, k = np.random.default_rng(0), 1000, 10
    data, labels = bs.load(distances(n), "dissimilarity"), rng.integers(k, size=n)
    batch = np.repeat(labels[None], n * k, axis=0)
    batch[np.arange(n * k), np.arange(n).repeat(k)] = np.tile(np.arange(k), n)
    scorer = bs.MoveScorer(data, labels, coding)

    def step() -> None:
        scorer.move(rng.integers(n), rng.integers(k))
        scorer.bits()

    work = f"a move and then all moves of 1,000 items, under {coding}"
    return race(work, step, partial(bs.score, data, batch, coding), 30)


def _posterior(coding: str) -> Row:
    batch = np.random.default_rng(0).integers(0, 4, (1_000_000, 14))
    scored = seconds(partial(bs.score, bs.load("ekman"), batch, coding)) / len(batch)
    summed = seconds(lambda: bs.posterior(bs.load("ekman"), coding))
    detail = f"{duration(summed)} for all, against {1e9 * scored:.0f} ns each"
    work = f"the posterior of Ekman's colours under {coding}, for each partition"
    return Row(work, scored * _PARTITIONS_OF_14 / summed, 5, detail=detail)
