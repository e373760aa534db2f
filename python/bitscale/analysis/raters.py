"""Each sorter or rater against the rest, and one condition against another."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bitscale import _core, runtime
from bitscale.analysis.binding import require_data
from bitscale.analysis.resampling import MOST_RESAMPLES
from bitscale.arrays import Floats, Integers
from bitscale.data import Data
from bitscale.errors import BitscaleError, UnsuitableError, listing, whole_number

if TYPE_CHECKING:
    import pandas as pd


def rater_agreement(data: Data, threads: int | None = None) -> pd.Series[float]:
    """How far each sorter or rater agrees with all the others pooled, least first.

    It is Somers' D: of the comparisons between two pairs that the rater settled, the share that the
    others settle the same way, less the share that they reverse. So 1 is full agreement and 0 is
    chance, however many piles a sorter made. It is NaN for a rater who told no pairs apart. Each
    rater costs one pooling of the others.

    >>> import bitscale as bs
    >>> sorts = [[0, 0, 1, 1], [0, 0, 1, 1], [0, 0, 1, 1], [0, 1, 0, 1]]
    >>> rater_agreement(bs.load(sorts, kind="sorts", rows="sorters")).to_dict()
    {'3': -0.5, '0': 1.0, '1': 1.0, '2': 1.0}
    """
    import pandas as pd

    data = _panel(data)
    everyone, found = np.arange(len(data.raters)), []
    with runtime.using(threads), runtime.task("Comparing raters", len(everyone)) as advance:
        for rater in range(len(everyone)):
            with runtime.watched_by(None):
                own = data.take_raters(np.array([rater])).message
                others = data.take_raters(np.delete(everyone, rater)).message
            found.append(own.somers_d(others.pairs()))
            advance(1)
    index = pd.Index(data.raters, name=data.rater_noun)
    return pd.Series(found, index, dtype=float, name="agreement").sort_values(kind="stable")


@dataclass(frozen=True, repr=False)
class ConditionTest:
    """What `compare_conditions` returns.

    Attributes:
        sizes: The number of raters in each condition.
        correlation: Spearman's correlation between the two conditions' pooled pairs.
        expected: Its mean when the raters are dealt to the conditions at random.
        p_value: The chance of a correlation this low if the conditions do not differ.
        permutations: How many times the raters were dealt.
    """

    sizes: dict[Any, int]
    correlation: float
    expected: float
    p_value: float
    permutations: int

    def __repr__(self) -> str:
        first, second = (f"{name} ({size:,})" for name, size in self.sizes.items())
        return (
            f"{first} and {second} correlate {self.correlation:.3f}, against {self.expected:.3f} "
            f"for random splits: p = {self.p_value:.3g}"
        )


def compare_conditions(
    data: Data,
    conditions: Mapping[Any, Any] | pd.Series[Any],
    permutations: int = 999,
    seed: int = 0,
    threads: int | None = None,
) -> ConditionTest:
    """Tests whether two sets of sorters or raters see the items differently.

    Each condition's judgements are pooled, and the two are correlated over the pairs. Then the
    raters are dealt to the conditions at random: p = (1 + deals that correlate as little) /
    (1 + permutations). The test needs different people in the two conditions. It also responds to
    one condition being noisier. Each permutation costs one pooling of the data.

    Args:
        data: Sorts, or ratings or triplets with a column of raters.
        conditions: Each rater's condition, by name. Raters who are not named are left out.
        permutations: How many times to deal the raters.
        seed: Gives one result on any number of threads.
        threads: How many to use; by default, one a core.

    >>> import bitscale as bs
    >>> data = bs.load([[0, 0, 1, 1]] * 6 + [[0, 1, 0, 1]] * 6, kind="sorts", rows="sorters")
    >>> compare_conditions(data, {i: "young" if i < 6 else "old" for i in range(12)}).p_value < 0.01
    True
    """
    data, rng = _panel(data), runtime.generator(seed)
    permutations = whole_number("permutations", permutations, 1, MOST_RESAMPLES)
    sides = _sides(data, conditions)
    first, second = sides.values()
    everyone = np.sort(first + second)

    def correlation(dealt: Integers) -> float:
        halves = (np.sort(half) for half in np.split(dealt, [len(first)]))
        one, other = (data.take_raters(half).message.pairs() for half in halves)
        return _spearman(*one.beside(other))

    with (
        runtime.using(threads),
        runtime.task("Dealing raters", permutations) as advance,
        runtime.watched_by(None),
    ):
        observed, dealt = correlation(np.array(first + second)), np.empty(permutations)
        if math.isnan(observed):
            raise UnsuitableError(
                "The conditions cannot be correlated: they share too few pairs, or one of them "
                "tells no pairs apart."
            )
        for at in range(permutations):
            dealt[at] = correlation(rng.permutation(everyone))
            advance(1)
    # A deal whose correlation is undefined counts against the difference.
    as_low = int(np.count_nonzero(~(dealt > observed + 1e-12)))
    expected = float(np.nanmean(np.append(dealt, observed)))
    sizes = {name: len(raters) for name, raters in sides.items()}
    return ConditionTest(sizes, observed, expected, (1 + as_low) / (1 + permutations), permutations)


def _panel(data: Data) -> Data:
    data = require_data(data)
    if len(data.raters) < 2:
        raise UnsuitableError(
            f"This needs two or more sorters or raters, but the data keeps {len(data.raters)} "
            "apart. Load sorts, or ratings or triplets with a column that names the rater."
        )
    return data


def _sides(data: Data, conditions: Any) -> dict[Any, list[int]]:
    """The positions of each condition's raters, in an order that the mapping's does not affect."""
    import pandas as pd

    noun = data.rater_noun
    if not hasattr(conditions, "items"):
        raise BitscaleError(f"Give conditions as {{{noun}: condition, ...}}, by name.")
    given: dict[str, Any] = {}
    for rater, condition in conditions.items():
        if pd.isna(condition) is True:
            raise BitscaleError(f'The {noun} "{rater}" has no condition. Leave them out.')
        if given.setdefault(str(rater), condition) != condition:
            raise BitscaleError(f'The {noun} "{rater}" is in two conditions. Keep one.')
    if strangers := sorted(given.keys() - set(data.raters)):
        raise BitscaleError(
            f"The data has no {noun} called {listing(strangers)}. It has {listing(data.raters)}."
        )
    sides: dict[Any, list[int]] = {}
    for position, rater in enumerate(data.raters):
        if rater in given:
            sides.setdefault(given[rater], []).append(position)
    if len(sides) != 2:
        raise BitscaleError(
            f"The test takes two conditions, not {len(sides):,} ({listing(sides)}). "
            f"Leave out the {noun}s of any other."
        )
    return sides


def _spearman(first: Floats, second: Floats) -> float:
    if len(first) < 3 or not np.ptp(first) or not np.ptp(second):
        return math.nan
    ranks = [_core.ordering.rank_vector(each, False, 1)[0] for each in (first, second)]
    return float(np.corrcoef(ranks).flat[1])
