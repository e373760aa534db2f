"""Handing runs to the core.

Each run works at a tilt, which sets how loose its groups are. At 0 it joins the pairs that rank
below the mean, and lower tilts ask more of a pair.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bitscale import _core, runtime
from bitscale.arrays import Floats, Integers, Labels
from bitscale.data import Searchable
from bitscale.plugins import Budget, SizeForm
from bitscale.searches import rank_forms

LOOSEST_TILT = 1.2
WORK_A_KICK = 100_000
"""In the core's units of work, which are about nanoseconds."""

UNPLACED = 2**32 - 1


class Found(NamedTuple):
    """Partitions, best first, with the tilt at which each was reached."""

    labels: Labels
    tilts: list[float]


class Effort(NamedTuple):
    """What to do after the first runs.

    Attributes:
        work: The most that one kick may take, on average.
        zooms: The changes of tilt to try around the best runs, a round each.
        leaders: How many of the best runs to zoom in on.
        keep: How many to polish and return.
    """

    work: int
    zooms: Sequence[float]
    leaders: int
    keep: int


def spread_tilts(message: Searchable, n: int, count: int) -> list[float]:
    """From a few large groups down to groups of two or three of `n` items."""
    # Tiny groups in huge data would need a table as large as the pairs.
    tightest = -math.log(min(n, 1e11 / n**2) / 2 + 1)
    tightest -= message.skew
    ends = np.linspace(LOOSEST_TILT, tightest, count + 1)
    return ((ends[1:] + ends[:-1]) / 2).tolist()


@dataclass(frozen=True)
class Explorer:
    """The settings of one local search."""

    restarts: int
    kicks: int
    rng: np.random.Generator
    budget: Budget

    def explore(
        self,
        message: Searchable,
        order: Integers,
        price: Callable[[Floats, Floats], Floats],
        sizes: SizeForm | None,
        tilts: Sequence[float],
        effort: Effort,
        carried: Found | None = None,
    ) -> Found:
        """Starts a run at each tilt, and one from each `carried` partition of the first items.

        Items are numbered by their place in `order`, here and in the result.
        """
        n, carried = len(order), carried or Found(np.empty((0, 0), np.uint32), [])
        starts = np.full((len(carried.tilts) + len(tilts), n), UNPLACED, np.uint32)
        starts[: len(carried.tilts), : carried.labels.shape[1]] = carried.labels
        labels, reached = _core.search.explore(
            message.landscape(order),
            message.scale,
            rank_forms.rules(sizes, n, self.budget),
            price,
            (starts, [*carried.tilts, *tilts], self.kicks, effort, runtime.native_seed(self.rng)),
            self.budget.seconds,
            runtime.threads() if n * self.kicks > 500 or n > 150 else 1,
        )
        return Found(labels.reshape(-1, n), reached)
