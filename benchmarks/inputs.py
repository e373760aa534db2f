"""Seeded inputs that several benchmarks share."""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import cdist, pdist


def blobs(n: int, groups: int = 5, dimensions: int = 10, seed: int = 0) -> np.ndarray:
    rng = np.random.default_rng(seed)
    centres = 3 * rng.normal(size=(groups, dimensions))
    return rng.normal(size=(n, dimensions)) + centres[rng.integers(0, groups, n)]


def distances(n: int, groups: int = 5, seed: int = 0) -> np.ndarray:
    """A square matrix of the distances among blobs."""
    points = blobs(n, groups, seed=seed)
    return cdist(points, points)


def condensed(n: int) -> np.ndarray:
    """The same distances in condensed form."""
    return pdist(blobs(n))


def piles(cards: int, groups: int, sorters: int, slips: float, seed: int = 0) -> np.ndarray:
    """Cards by sorters, each of whom puts a share `slips` of the cards on a random pile."""
    rng, shape = np.random.default_rng(seed), (cards, sorters)
    truth = np.arange(cards)[:, None] % groups
    return np.where(rng.random(shape) < slips, rng.integers(0, groups, shape), truth)


def triplets(points: np.ndarray, count: int, slips: float, seed: int = 0) -> np.ndarray:
    """Rows of anchor, closer and farther, of which a share `slips` are the wrong way round."""
    rng = np.random.default_rng(seed)
    rows = rng.integers(0, len(points), (count, 3))
    rows = rows[(rows != np.roll(rows, 1, axis=1)).all(axis=1)]
    near, far = np.linalg.norm(points[rows[:, :1]] - points[rows[:, 1:]], axis=2).T
    reverse = (near > far) ^ (rng.random(len(rows)) < slips)
    return np.where(reverse[:, None], rows[:, [0, 2, 1]], rows)
