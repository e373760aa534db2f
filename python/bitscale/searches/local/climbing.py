"""Local search on an objective that can only price whole partitions."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from bitscale.arrays import Integers, Labels
from bitscale.data import Data, Searchable
from bitscale.plugins import Budget, Objective
from bitscale.plugins.faults import checked_bits
from bitscale.searches.candidates import EQUAL_BITS, best_of, neighbours
from bitscale.searches.local.runs import WORK_A_KICK, Effort, Explorer, spread_tilts

MOST = 300
"""Up to this many items, single moves are priced too."""


def search(explorer: Explorer, objective: Objective, data: Data) -> Labels:
    """Prices good groupings of every tightness, then more near the best, and climbs from those."""
    n, order, form = data.n_items, data.order, objective.rank_form
    message = form.message if form else data.message
    message = message if isinstance(message, Searchable) else data.ordering
    runs = explorer.restarts if n <= 2000 else math.ceil(explorer.restarts / 2)
    tilts, effort, found = (
        spread_tilts(message, min(n, 400), runs),
        Effort(WORK_A_KICK, [], 0, runs),
        [],
    )
    for _ in range(2):
        reached = explorer.explore(message, order, lambda first, _: 0 * first, None, tilts, effort)
        found.append(reached.labels[:, np.argsort(order)])
        best = reached.tilts[int(np.argmin(objective.bits(found[-1])))]
        tilts = (best + np.linspace(4, -4, math.ceil(runs / 2)) / runs).tolist()
    if n <= MOST:
        leaders = best_of(objective, np.concatenate(found), replace(explorer.budget, keep=3))[0]
        found += [_climb(objective, labels, explorer.rng, explorer.budget) for labels in leaders]
    return np.concatenate(found)


def _climb(
    objective: Objective, labels: Integers, rng: np.random.Generator, budget: Budget
) -> Integers:
    """Descends from `labels` by pricing whole neighbourhoods. Returns the best of the last one."""
    for _ in range(40):
        near = np.concatenate([labels[None], neighbours(labels, 2000, rng)])
        bits = checked_bits(objective.bits(near), len(near))
        gaining = near[bits < bits[0] - EQUAL_BITS]
        # Single moves barely interact, so all that gain are also tried together.
        moves = gaining[(gaining != labels).sum(axis=1) == 1]
        together, (rows, items) = labels.copy(), np.nonzero(moves != labels)
        together[items] = moves[rows, items]
        bounded = budget.min_groups > 1 or budget.max_groups < len(labels)
        shortlist = near if bounded else near[np.argsort(bits, kind="stable")[: budget.keep + 16]]
        best = best_of(
            objective, np.concatenate([labels[None], shortlist, together[None]]), budget
        )[0]
        if np.array_equal(best[0], labels) or budget.seconds == 0:
            break
        labels = best[0]
    return best
