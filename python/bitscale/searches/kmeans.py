"""k-means for a range of k, with the bits choosing among the results."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from bitscale import runtime
from bitscale.arrays import Floats, Labels, in_safe_range
from bitscale.data import Data
from bitscale.errors import whole_number
from bitscale.plugins import Budget, Objective
from bitscale.searches.candidates import best_of
from bitscale.searches.trees import dissimilarities

_DIMENSIONS = 20


@dataclass(frozen=True)
class KMeans:
    """SciPy's k-means on the points, or on a classical scaling of the pairs.

    It tries each number of groups up to the larger of 12 and sqrt(n), at most 40, unless the
    bounds on the number say otherwise.

    Args:
        restarts: The number of k-means++ starts for each number of groups.
    """

    restarts: int = 3

    def __post_init__(self) -> None:
        object.__setattr__(self, "restarts", whole_number("restarts", self.restarts, 1, 10_000))

    def run(
        self, objective: Objective, data: Data, rng: np.random.Generator, budget: Budget
    ) -> tuple[Labels, bool]:
        n = data.n_items
        points = classical_scaling(data) if data.points is None else in_safe_range(data.points)
        points = points - points.mean(axis=0)
        points = points / (np.abs(points).max() or 1)
        most = most_groups_tried(n, budget)
        found: list[Labels] = [np.zeros((1, n), np.int64)]
        with runtime.task("k-means", most) as advance:
            for centres in zip(
                *(_seeds(points, most, rng) for _ in range(self.restarts)), strict=False
            ):
                if len(centres[0]) >= budget.min_groups and (budget.seconds != 0 or len(found) < 2):
                    runs = [labels for start in centres for labels in _lloyd(points, start)]
                    found += [best_of(objective, np.array(runs), budget)[0]] if runs else []
                advance(1)
        return np.concatenate(found), False


def most_groups_tried(n: int, budget: Budget) -> int:
    """The most groups to try among `n` items, for a method that must be told their number."""
    return min(n, budget.max_groups, max(budget.min_groups, 12, min(40, math.isqrt(n))))


def _lloyd(points: Floats, centres: Floats) -> list[Labels]:
    """The labels that k-means reaches, unless a group empties on the way."""
    from scipy.cluster.vq import ClusterError, kmeans2

    try:
        return [kmeans2(points, centres, minit="matrix", missing="raise")[1]]
    except ClusterError:
        return []


def _seeds(points: Floats, most: int, rng: np.random.Generator) -> list[Floats]:
    """The first 2, 3, ... centres of one k-means++ draw, while distinct points last."""
    chosen, nearest = [int(rng.integers(len(points)))], np.full(len(points), np.inf)
    while len(chosen) < most:
        nearest = np.minimum(nearest, ((points - points[chosen[-1]]) ** 2).sum(axis=1))
        if not nearest.any():
            break
        chosen.append(int(rng.choice(len(points), p=nearest / nearest.sum())))
    return [points[chosen[:k]] for k in range(2, len(chosen) + 1)]


def classical_scaling(data: Data) -> Floats:
    """Torgerson's classical scaling, by subspace iteration so that it costs O(n^2)."""
    from scipy.spatial.distance import squareform

    values = dissimilarities(data, "kmeans")
    gram = squareform(-0.5 * (values / (values.max(initial=0) or 1)) ** 2)
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    basis = np.random.default_rng(0).normal(size=(len(gram), 2 * _DIMENSIONS))
    for _ in range(4):
        basis = np.linalg.qr(gram @ basis)[0]
    spreads, axes = np.linalg.eigh(basis.T @ gram @ basis)
    return (basis @ axes * np.sqrt(np.maximum(spreads, 0)))[:, -_DIMENSIONS:]
