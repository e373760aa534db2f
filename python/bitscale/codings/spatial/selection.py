"""Choosing among maps. The shortest for one group may be too coarse to show any others.

The choice looks for groups in a fixed sample, to the end, so that it depends on the data alone.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from bitscale.arrays import Integers
from bitscale.codings.spatial.lattice import Lattice, Resolution, Rounding
from bitscale.codings.spatial.layout import Layout
from bitscale.codings.spatial.mallows import PairSample
from bitscale.codings.spatial.maps import sampled
from bitscale.codings.spatial.mixture import Mixture
from bitscale.plugins import Budget

_TRIAL_PAIRS, _TRIAL_ITEMS = 2048, 1000
_CLEAR_BITS = 7.0


class Candidate:
    """A rounded map, which is searched only if it must be compared with another."""

    def __init__(self, rounding: Rounding, choice: Resolution) -> None:
        self.rounding, self.choice = rounding, choice
        # A search of all the items need not be made again, which is worth a larger trial.
        n = len(rounding.map.coordinates)
        self.rows = sampled(n, n if n <= 2 * _TRIAL_ITEMS else _TRIAL_ITEMS)

    @cached_property
    def trial(self) -> Mixture:
        """The mixture of the sample."""
        return Lattice(self.rounding, self.choice, self.rows).mixture()

    @property
    def groups(self) -> Integers:
        """The components of the sample."""
        return self.trial.components(Budget())

    def shows_more_than(self, other: Candidate) -> bool:
        """Whether its groups are clearly better, on this map, than none and than the `other`'s."""
        if not self.groups.any():
            return False
        bits = self.trial.bits(np.stack([self.groups, 0 * self.groups, other.groups]))
        return bool(bits[1:].min() - bits[0] > _CLEAR_BITS)


def best_map(layout: Layout, items: Integers, n_pairs: int, least_share: float) -> Candidate:
    """The shortest map for one group, unless a longer one shows groups that it hides."""
    chart, trial = layout.map(items), PairSample(len(items), _TRIAL_PAIRS, layout.among(items))
    rounding = Rounding(chart, trial, n_pairs, least_share)
    first, *others = rounding.choices()
    best = Candidate(rounding, first)
    for choice in others:
        if (wider := Candidate(rounding, choice)).shows_more_than(best):
            best = wider
    if others and best.groups.any():
        best = _tightened(best, rounding.given(best.rows, best.groups))
    if chart.unturned is not None:
        rounding = Rounding(chart.unturned, trial, n_pairs, least_share)
        whole = rounding.whole()
        if whole and (unturned := Candidate(rounding, whole)).shows_more_than(best):
            best = unturned
    return best


def _tightened(found: Candidate, rounding: Rounding) -> Candidate:
    """The shortest map given the groups that were found, among a few that still show them."""
    count, least = int(found.groups.max()) + 1, rounding.best_step(found.choice)[0]
    # The means of k groups span k - 1 axes.
    ladders = [rounding.scan(fewest, count - 1, found.choice.dims) for fewest in (0, 2, 4)]
    spanning = min(count - 1, found.choice.dims)
    offers = {min(ladders[0]), *(min(t for t in each if t[1].dims >= spanning) for each in ladders)}
    for total, choice in sorted(offers):
        if total < least and np.array_equal(
            (other := Candidate(rounding, choice)).groups, found.groups
        ):
            return other
    return found
