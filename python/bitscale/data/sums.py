"""Weights of pairs, whose sum within groups is all that a price needs to know."""

from __future__ import annotations

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bitscale import _core, runtime
from bitscale.arrays import Floats, Integers, Labels, Ranks, native_labels
from bitscale.data.message import Scale

Native: TypeAlias = tuple[int, Ranks, NDArray[np.uint16] | None, int, int | None]
"""Items; each pair's weight; its observations, unless always one; all observations; and the
heaviest weight, unless the weights are doubled ranks."""

_FULL_LOAD_PAIRS = 12_000_000


class PairSums:
    """The base of such weights. `exact` can prove the optimum of any monotone price on them.

    Attributes:
        n_items: The number of items.
        n_pairs: The number of observations, of which a pair of items may have several.
        step: A proof bounds this many numbers of observations at once. Above 1, the price must
            not grow with the observations while the errors stay the same.
    """

    n_items: int
    n_pairs: int
    step = 1

    @property
    def native(self) -> Native:
        """The form that the core takes."""
        raise NotImplementedError

    @property
    def scale(self) -> Scale:
        """The range of the weights."""
        raise NotImplementedError

    @property
    def skew(self) -> float:
        """The log odds by which ties lift the mean weight above the weights that differ."""
        least, mean, most = self.scale
        return max(0, math.log((mean - least) / (most - mean))) if least < mean < most else 0

    @property
    def load(self) -> float:
        """The work of one run of the search, as a share of that at which runs become fewer."""
        return self.n_items**2 / 2 / _FULL_LOAD_PAIRS

    def errors(self, within: NDArray[Any], sums: NDArray[Any]) -> Floats:
        """The errors of partitions whose `within` observations have these `sums` of weights."""
        raise NotImplementedError

    def sum_range(self, within: Integers) -> tuple[Integers, Integers]:
        """Bounds, below and above, on the sum of the weights of so many observations."""
        raise NotImplementedError

    def tally(self, labels: Labels) -> tuple[Integers, Floats]:
        """For each row of labels, its observations within groups and its errors, in O(p) each."""
        return self.census(labels)[:2]

    def census(self, labels: Labels) -> tuple[Integers, Floats, Integers]:
        """The `tally`, and each row's number of groups, which the same pass shows."""
        return _core.ordering.tally_pairs(self.native, native_labels(labels), runtime.threads())

    def landscape(self, order: Integers) -> Any:
        """The arrays that the core searches, with the items numbered by their place in `order`."""
        return self.native, order.astype(np.uintp)
