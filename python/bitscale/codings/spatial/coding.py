"""The parts of the `spatial` coding, put together."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitscale import runtime
from bitscale.arrays import Floats, Labels
from bitscale.codings.spatial.copies import Copies
from bitscale.codings.spatial.layout import Layout
from bitscale.codings.spatial.mallows import PairSample, exact_bits
from bitscale.codings.spatial.selection import best_map
from bitscale.data import Data
from bitscale.data.condensed import n_from_pairs
from bitscale.literature import ANDERSON, DASGUPTA_GRIFFITHS, OWN
from bitscale.plugins import Budget, Objective

EXACT_ITEMS = 2000
"""With more items than this, the bits for the ordering are estimated from sampled pairs."""

_ESTIMATE_PAIRS = 2**17
_LEAST_SHARE = 200 / _ESTIMATE_PAIRS**2
"""An estimate needs about a hundred reversals among its sampled pairs."""


@dataclass(frozen=True)
class Spatial:
    """A map of the items, groups on the map, and the ordering given the map.

    total_bits = partition_bits + coordinates given the partition + ordering given the coordinates

    The coordinates are rounded to a step and coded as a Gaussian mixture with its parameters
    integrated out, under CRP(1/e): the prior of Dasgupta and Griffiths (2022) with the likelihood
    of Anderson (1991). Components that no valley separates form one group. The ordering is coded
    by its Kendall distance from the map's. Past 2,000 items, time is linear in the items.

    >>> import bitscale as bs
    >>> truth = np.arange(90) % 3
    >>> points = np.random.default_rng(0).normal(size=(90, 2)) + 10 * np.eye(3, 2)[truth]
    >>> bs.score(bs.load(points, kind="points"), truth, "spatial").gain_bits > 100
    True
    """

    description = (
        f"{OWN}. It places the items on a map, describes their coordinates as a mixture of "
        "Gaussian components (Anderson, 1991) under a Chinese restaurant process prior (Dasgupta & "
        "Griffiths, 2022), and corrects the order that the map predicts"
    )
    references = (ANDERSON, DASGUPTA_GRIFFITHS)

    def bind(self, data: Data) -> Objective:
        with runtime.task("Drawing a map"):
            return MapObjective(data)

    def kraft_sums(self) -> dict[str, float]:
        """For each part of the code, the largest sum of 2^-bits over small enumerated cases."""
        from bitscale.codings.spatial.kraft import kraft_sums

        return kraft_sums()


class MapObjective(Objective):
    """The `spatial` coding, bound to data.

    Attributes:
        dimension: The number of axes that the map keeps.
        ordering_bits: The part of `fixed_bits` that corrects the map's ordering.
    """

    weighs_one_group = True
    is_costly = True

    def __init__(self, data: Data) -> None:
        layout = Layout(data)
        self._copies = copies = Copies(data.order, data.copies())
        n_pairs = n_from_pairs(data.raw_bits)
        exact = data.n_items <= EXACT_ITEMS
        lattice, self._mixture = best_map(
            layout, copies.distinct, n_pairs, 0 if exact else _LEAST_SHARE
        )
        if exact:
            self.ordering_bits = exact_bits(data.ordering, lattice.all_predicted(copies.rows))
        else:
            sample = PairSample(data.n_items, _ESTIMATE_PAIRS, layout.among(data.order))
            rows = copies.rows[data.order]
            predicted = lattice.predicted(rows[sample.first], rows[sample.second])
            self.ordering_bits, self.standard_error = sample.estimate(predicted, n_pairs)
        self.dimension = len(lattice.steps)
        self.fixed_bits = copies.bits + lattice.bits + self.ordering_bits

    def bits(self, labels: Labels) -> Floats:
        return self.parts(labels)["bits"]

    def parts(self, labels: Labels) -> dict[str, NDArray[Any]]:
        bits, partition_bits = self._mixture.price(labels.take(self._copies.distinct, axis=1))
        parting_bits = self._copies.parting_bits(labels)
        return {"bits": bits + parting_bits, "partition_bits": partition_bits + parting_bits}

    def propose(self, rng: np.random.Generator, budget: Budget) -> Labels:
        """The best partitions found. They do not depend on `rng`."""
        return self._copies.spread(self._mixture.candidates(budget), budget.min_groups)
