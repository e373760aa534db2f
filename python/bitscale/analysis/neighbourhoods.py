"""Telling a graph's groups from the tiles into which `links` cuts a continuum's neighbourhoods."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitscale import _core
from bitscale.arrays import Integers, renumbered
from bitscale.data import Ordering

_SHARED_BORDER = 0.03
"""Tiles adjoin if they share this much of the smaller one's links. More would split one cloud."""


def connected_components(n: int, first: NDArray[Any], second: NDArray[Any]) -> Integers:
    """A label for each of `n` items, shared by those that a chain of the pairs connects."""
    from scipy.sparse import coo_array, csgraph

    links = coo_array((np.ones(len(first), bool), (first, second)), (n, n))
    return csgraph.connected_components(links, directed=False)[1]


def are_tiles(ordering: Ordering, labels: Integers) -> bool:
    """Whether neighbourhoods straddle the groups' borders, as they do in a continuum.

    A link across a gap is a shortcut, whose ends share no more neighbours than chance gives them.
    A link between two tiles is in nearly as many triangles as a link within one.
    """
    n, (first, second) = ordering.n_items, ordering.symmetrized().links()
    inside = labels[first] == labels[second]
    crossing, sizes = np.count_nonzero(~inside), np.bincount(labels)
    if not _SHARED_BORDER * len(inside) < crossing < len(inside):
        return False
    every, within = (
        _core.structure.Graph(n, first[kept].astype(int), second[kept].astype(int)).triangles()
        for kept in (slice(None), inside)
    )
    across = 2 * (every - within) / crossing
    by_chance = 2 * (2 * len(inside) / n) * crossing / ((n * n - np.square(sizes).sum()) / 2)
    return bool(across > max(2 * by_chance, within / (len(inside) - crossing)))


def joined_tiles(ordering: Ordering, labels: Integers) -> Integers:
    """The groups, with all joined that share a long border."""
    k, (first, second) = int(labels.max()) + 1, (labels[ends] for ends in ordering.links())
    volumes = np.bincount(first, minlength=k) + np.bincount(second, minlength=k)
    keys = np.minimum(first, second) * k + np.maximum(first, second)
    borders, lengths = np.unique(keys[first != second], return_counts=True)
    a, b = np.divmod(borders, k)
    long = lengths >= _SHARED_BORDER * np.minimum(volumes[a], volumes[b])
    return renumbered(connected_components(k, a[long], b[long])[labels])
