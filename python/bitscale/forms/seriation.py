"""Chains and rings: the items in one order, with two ends or with none."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bitscale import _core
from bitscale.arrays import Integers
from bitscale.data import Data, LevelCode
from bitscale.forms.iterated import IteratedSearch
from bitscale.plugins import Budget
from bitscale.searches.kmeans import classical_scaling


@dataclass(frozen=True)
class Chain(IteratedSearch):
    """The items in a line: a pair's level is the number of steps between them.

    The structure is their order, which costs log2(n! / 2) as it may be read either way. The result
    has `order`, as names.
    """

    kicks: int = 60
    closed: ClassVar[bool] = False

    def levels(self, order: Integers, n: int) -> Integers:
        places = np.argsort(order)
        steps = np.abs(places[:, None] - places)[~np.tri(n, dtype=bool)]
        return np.minimum(steps, n - steps) if self.closed else steps

    def bits(self, order: Integers, n: int) -> float:
        return math.lgamma(n + 1 - self.closed) / math.log(2) - 1

    def structures(self, n: int) -> Iterator[Integers]:
        orders = map(np.array, itertools.permutations(range(n)))
        return (order for order in orders if np.array_equal(order, self._turned(order)))

    def search(self, code: LevelCode, rng: np.random.Generator, budget: Budget) -> Integers:
        n = code.n_items
        second, first = classical_scaling(Data(code.data.ordering.symmetrized()))[:, -2:].T
        # A chain with noise bends into a horseshoe, whose order is that of the angles.
        angles = np.arctan2(first[:, None], np.outer(second, [1, -1]))
        starts = [*angles.T, first][::-1] if not self.closed else [angles[:, 0]]
        starts += [rng.random(n) for _ in range(self.restarts - len(starts))]
        orders = np.argsort(starts[: self.restarts], kind="stable").ravel().tolist()
        found = _core.forms.order(code.native, self.closed, orders, self.plan(n, rng, budget))
        return self._turned(np.array(found))

    def parts(self, order: Integers, code: LevelCode) -> dict[str, Any]:
        return {"order": code.names(order), "closed": self.closed}

    def summary(self, order: Integers) -> str:
        return f"{len(order):,} items in a {'circle' if self.closed else 'line'}"

    def _turned(self, order: Integers) -> Integers:
        """The one way in which each structure is written."""
        if not self.closed:
            return order if order[0] < order[-1] else order[::-1]
        order = np.roll(order, -order.argmin())
        return order if order[1] < order[-1] else np.roll(order[::-1], 1)


class Ring(Chain):
    """The items in a circle: a pair's level is the number of steps between them, the short way.

    The structure is their order, which costs log2((n - 1)! / 2) as it may start anywhere and be
    read either way. The result has `order`, as names.
    """

    closed = True
