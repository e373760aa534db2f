"""A grouping, with its score and the further questions that can be asked of it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bitscale import files, runtime
from bitscale.analysis.binding import bind
from bitscale.analysis.optimum import in_order, optimum
from bitscale.analysis.policy import Decision, decide
from bitscale.analysis.scoring import Score, score_bound
from bitscale.analysis.significance import LEVEL
from bitscale.arrays import Integers, members
from bitscale.data import Data, Ordering
from bitscale.errors import BitscaleError, listing, whole_number
from bitscale.plugins import Budget, Spec, describe
from bitscale.words import counted

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
"""The version of `Clustering.to_dict`."""

_MOST_MAPPED = 500


@dataclass(frozen=True, eq=False, repr=False)
class Clustering:
    """What `cluster` returns.

    Attributes:
        data: The data that was clustered.
        labels: Each item's group in the order of the input, numbered from 0 as they first appear.
        score: The bits of this grouping, under the coding that was used.
        optimal: Whether a finished proof shows that no allowed grouping is shorter.
        p_value: The chance of groups this strong under the source's null. It is `None` if there
            was no test: under a named coding, or where one group competed in the same code.
        notes: Why the default departed from the search's answer, if it did.
        by_default: Whether the default chose the coding, and judged the groups.
        coding_spec: The coding that was used, as `score` and `cluster` take it.
        search_spec: The search, likewise.
        seed: The seed.
        budget: The bounds on the number of groups, and the deadline.
    """

    data: Data
    labels: Integers
    score: Score
    optimal: bool
    p_value: float | None
    notes: tuple[str, ...]
    by_default: bool
    coding_spec: Spec
    search_spec: Spec
    seed: int
    budget: Budget

    @property
    def coding(self) -> str:
        """The coding that was used, with its options."""
        return self.score.coding

    @property
    def search(self) -> str:
        """The search that was asked for, with its options."""
        return describe(self.search_spec)

    @property
    def n_clusters(self) -> int:
        """The number of groups."""
        return int(self.labels.max()) + 1

    @property
    def significant(self) -> bool | None:
        """Whether `p_value` is at most 0.01, if there was a test."""
        return None if self.p_value is None else self.p_value <= LEVEL

    @property
    def groups(self) -> list[list[Any]]:
        """The items of each group: names, or positions if they have none."""
        return [self._named(group) for group in members(self.labels)]

    @cached_property
    def group_names(self) -> tuple[str, ...] | None:
        """A name for each group, from the sorters' own pile names."""
        return self.data.name_groups(self.labels)

    @cached_property
    def subgroups(self) -> list[list[list[Any]]]:
        """For each group, the groups that the default finds inside it: just itself if none.

        They are worked out when first asked for.
        """
        found, place = [], np.argsort(self.data.order)
        with runtime.task("Looking for subgroups", self.n_clusters) as advance:
            for group in members(self.labels):
                parts = [group]
                if len(group) > 3 and self.n_clusters > 1:
                    group = group[np.argsort(place[group])]
                    rng, inside = runtime.generator(self.seed), in_order(self.data, group)
                    labels = decide(inside, "local", rng, Budget(), top_level=False).labels
                    parts = sorted((np.sort(group[part]) for part in members(labels)), key=min)
                found.append([self._named(part) for part in parts])
                advance(1)
        return found

    @cached_property
    def continuum(self) -> bool | None:
        """Whether a map with no groups describes judged data in fewer bits than these groups do.

        People cut continua too, as they cut colours, so the groups stand. It is `None` for one
        group, for data that is not judged pairs, and above 500 items.
        """
        data, labels = self.data, self.labels[None]
        if self.n_clusters == 1 or not data.judged or data.n_items > _MOST_MAPPED:
            return None
        if not isinstance(data.message, Ordering):
            return None
        on_map, ranked = bind(data, "spatial"), bind(data, "rank")
        grouped = min(each.objective.fixed_bits + each.bits(labels)[0] for each in (on_map, ranked))
        return bool(on_map.objective.fixed_bits + on_map.one_group_bits < grouped)

    def runners_up(self, count: int = 5, time_limit: float | None = None) -> list[Clustering]:
        """The next best groupings under the same coding and search, best first.

        Their `optimal` is false. If this grouping was proven, they are the true runners-up
        unless the longer proof ran out of budget.
        """
        count = whole_number("count", count, 1, 1000)
        budget = replace(self.budget.renewed(time_limit), keep=count + 1)
        found = optimum(
            self.data, self.coding_spec, self.search_spec, runtime.generator(self.seed), budget
        )
        others = [labels for labels in found.partitions if not np.array_equal(labels, self.labels)]
        return [self._with(Decision(labels, self.coding_spec)) for labels in others[:count]]

    def by_count(
        self, counts: Sequence[int] | None = None, time_limit: float | None = None
    ) -> dict[int, Clustering]:
        """The best grouping for each number of groups: by default, those near this one's.

        `time_limit` applies to each. An `optimal` one is proven best for its number.
        """
        k, n = self.n_clusters, self.data.n_items
        best = {}
        counts = range(max(1, k - 7), min(n, max(k + 3, 6)) + 1) if counts is None else counts
        if not np.iterable(counts):
            raise BitscaleError(f"counts must be a list such as [2, 3], not {counts!r}.")
        counts = [whole_number("A number of groups", count, 1, n) for count in counts]
        with runtime.task("Trying each number of groups", len(counts)) as advance:
            for count in counts:
                budget = Budget(None, count, count).renewed(time_limit)
                best[count] = solve(
                    self.data, self.coding_spec, self.search_spec, self.seed, budget
                )
                if count == k and self.score.gain_bits > best[k].score.gain_bits:
                    best[k] = self
                advance(1)
        return best

    def to_frame(self) -> pd.DataFrame:
        """A row an item, with its group numbered from 1 as the command prints it."""
        import pandas as pd

        return pd.DataFrame(self._columns())

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Writes `to_frame` atomically, with names that a spreadsheet cannot take for formulas.

        A name that ends in .tsv gets tabs. It refuses the data's own files, a write-protected
        file, and an ending such as .xlsx that promises another format.
        """
        columns = self._columns()
        files.write_csv(
            path, [list(columns), *zip(*columns.values(), strict=True)], self.data.paths
        )

    def to_dict(self) -> dict[str, Any]:
        """The result as plain values, ready for JSON."""
        names = ("n_clusters", "groups", "group_names", "coding", "search", "seed", "optimal")
        names += ("p_value", "significant", "notes")  # type: ignore[assignment]
        head = {"format": FORMAT, "items": list(self.data.items), "labels": self.labels.tolist()}
        return (
            head | {name: getattr(self, name) for name in names} | {"score": self.score.to_dict()}
        )

    def __repr__(self) -> str:
        proof = ", proven best" if self.optimal else ""
        head = f"{counted(self.n_clusters, 'group')} by {self.coding}{proof}"
        lines = [f"  {listing(group, most=12)}" for group in self.groups[:20]]
        more = [f"  and {self.n_clusters - 20:,} more groups"] * (self.n_clusters > 20)
        return "\n".join(
            [f"Clustering: {head}, gaining {self.score.gain_bits:,.1f} bits", *lines, *more]
        )

    def _columns(self) -> dict[str, list[Any]]:
        columns = {"item": list(self.data.items), "group": (self.labels + 1).tolist()}
        if self.group_names and any(self.group_names):
            columns["group_name"] = [self.group_names[label] for label in self.labels]
        return columns

    def _named(self, positions: Integers) -> list[Any]:
        return [self.data.items[position] for position in positions.tolist()]

    def _with(self, decision: Decision) -> Clustering:
        return _result(self.data, decision, self.search_spec, self.seed, self.budget)


def solve(data: Data, coding: Spec, search: Spec, seed: int, budget: Budget) -> Clustering:
    """`cluster`, once its arguments are checked."""
    rng = runtime.generator(seed)
    if isinstance(coding, str) and coding == "auto":
        decision = decide(data, search, rng, budget)
    else:
        found = optimum(data, coding, search, rng, budget)
        decision = Decision(found.labels, coding, found.proven)
    return _result(data, decision, search, seed, budget)


def _result(data: Data, decision: Decision, search: Spec, seed: int, budget: Budget) -> Clustering:
    labels = decision.labels.copy()
    labels.flags.writeable = False
    score = score_bound(bind(data, decision.coding), labels)
    verdict = decision.optimal, decision.p_value, decision.notes, decision.by_default
    return Clustering(data, labels, score, *verdict, decision.coding, search, int(seed), budget)
