"""Cutting a tree of merges at its best level."""

from __future__ import annotations

import numpy as np

from bitscale import _core, runtime
from bitscale.arrays import Floats, Integers, Labels, in_safe_range
from bitscale.data import Data
from bitscale.errors import UnsuitableError
from bitscale.plugins import Budget, Objective
from bitscale.searches import forms
from bitscale.searches.candidates import best_of

_MOST_LEVELS = 1000
"""Without a rank form each level is scored by itself, so only this many of the top are."""


def best_cuts(objective: Objective, merges: Integers, budget: Budget) -> Integers:
    """The best levels of a tree. Merge `t` joins two nodes into node `n + t`, as in SciPy.

    With a rank form, all levels together cost one pass over the pairs.
    """
    n = len(merges) + 1
    places, gaps, sizes = _layout(merges)
    levels = np.arange(max(0, n - budget.max_groups), n - budget.min_groups + 1)[::-1]
    form = objective.rank_form
    code = forms.size_form(form, n)
    if form and code and (weights := forms.pair_sums(form)):
        native = weights.native
        within, errors = _core.search.tally_levels(native, places, gaps, runtime.threads())
        bits = forms.price(form, within.astype(np.float64), errors) + code.by_count[:0:-1]
        if code.by_size is not None:
            changes = code.by_size[sizes[n:]] - code.by_size[sizes[merges]].sum(axis=1)
            bits += np.cumsum(np.append(n * code.by_size[1], changes))
        levels = levels[np.argsort(bits[levels], kind="stable")[: budget.keep + 1]]
    cuts: list[Labels] = [
        np.cumsum(np.append(0, gaps) > some[:, None], axis=1, dtype=np.int64)[:, places]
        for some in np.array_split(
            levels[:_MOST_LEVELS], 1 + min(len(levels), _MOST_LEVELS) * n // 10**7
        )
    ]
    return np.concatenate([best_of(objective, some, budget)[0] for some in cuts])


def _layout(merges: Integers) -> tuple[np.ndarray, np.ndarray, Integers]:
    """Each item's place among the leaves, the merge that closes each gap, and each node's size."""
    n, pairs = len(merges) + 1, merges.tolist()
    sizes = [1] * n
    for a, b in pairs:
        sizes.append(sizes[a] + sizes[b])
    starts, gaps = [0] * (2 * n - 1), [0] * (n - 1)
    for t in reversed(range(n - 1)):
        a, b = pairs[t]
        starts[a], starts[b] = starts[n + t], starts[n + t] + sizes[a]
        gaps[starts[b] - 1] = t + 1
    return np.array(starts[:n], np.uintp), np.array(gaps, np.uintp), np.array(sizes)


def dissimilarities(data: Data, search: str, most: int | None = None) -> Floats:
    """Condensed distances if the data has them, or else midranks. Gaps take the mean."""
    n = data.n_items
    data.require_ordering(f'The search "{search}"', 'Use "local".')
    if most is not None:
        require_few(data, search, most)
    _core.require_memory(12.0 * n * n, f'The search "{search}" on {n:,} items')
    if data.points is not None:
        from scipy.spatial.distance import pdist

        return pdist(in_safe_range(data.points))
    values = data.ordering.condensed() if data.distances is None else data.distances.astype(float)
    finite = values[np.isfinite(values)]
    if len(finite) < len(values):
        low, mean, high = (finite.min(), finite.mean(), finite.max()) if len(finite) else (0, 0, 1)
        np.nan_to_num(values, copy=False, nan=mean, posinf=2 * high - low + 1, neginf=low)
    return values - min(0, values.min(initial=0))


def require_few(data: Data, search: str, most: int) -> None:
    """Refuses data on which a search of cubic cost would take too long."""
    if data.n_items > most:
        raise UnsuitableError(
            f'The search "{search}" takes up to {most:,} items here, and there are '
            f'{data.n_items:,}. Use "local" or "average".'
        )
