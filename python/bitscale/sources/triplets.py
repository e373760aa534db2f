"""Single comparisons of three items: which is closer to an anchor, or which is the odd one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitscale.data import Data, Triplets
from bitscale.errors import BitscaleError, TooLargeError, require_choice
from bitscale.sources.panels import PanelData
from bitscale.sources.reading import Names, Reader

MAX_ITEMS = 2**21 - 1

CONVENTIONS = {
    "anchor-closer-farther": (0, 1, 2),
    "anchor-farther-closer": (0, 2, 1),
    "closer-anchor-farther": (1, 0, 2),
    "odd-first": (1, 2, 0),
    "odd-last": (0, 1, 2),
}
"""For each convention, the columns of anchor, closer and farther, or of a pair and the odd one."""


class Answers(NamedTuple):
    """Rows of anchor, closer and farther; or, if `odd`, of two items and the odd one out."""

    items: Names
    rows: NDArray[Any]
    odd: bool
    raters: Sequence[str] = ()
    rater_of: NDArray[Any] | None = None


@dataclass(frozen=True, kw_only=True)
class TripletJudgements(Reader):
    """Single comparisons of three items, which need not be transitive.

    Tools disagree on the order of the three, so a table must declare it, by the names of its
    columns or by `convention`. A bare array is anchor, closer, farther unless told otherwise.
    A row that shows one item twice is an error, unless `drop_catch_trials` is true.
    """

    convention: str | None = None
    drop_catch_trials: bool = False

    def load(self, raw: Any) -> Data:
        if self.convention is not None:
            require_choice("convention", self.convention, CONVENTIONS)
        parts, notes = self.parts(raw), list[str]()
        arrays = [part for part in parts if isinstance(part, np.ndarray)]
        if len(arrays) == len(parts):
            found = self._from_arrays(arrays, notes)
        else:
            from bitscale.sources.layouts.triplets import answers_in

            found = answers_in(parts, self, notes)
        n = len(found.items)
        if n > MAX_ITEMS:
            raise TooLargeError(f"Triplets may name {MAX_ITEMS:,} items, not {n:,}. Take a sample.")
        pool = partial(_both_anchors if found.odd else Triplets, n)
        data = PanelData(pool, [found.rows], found.items, found.raters, found.rater_of)
        if found.odd:
            notes.append("Each choice of an odd one counts as two judgements, one for each anchor.")
        return data.updated(notes=tuple(notes))

    def _from_arrays(self, arrays: list[NDArray[Any]], notes: list[str]) -> Answers:
        for array in arrays:
            if array.ndim != 2 or array.shape[1] != 3 or not len(array):
                raise BitscaleError(f"Triplets need three columns, not the shape {array.shape}.")
        ids = arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
        whole = (ids >= 0) & (ids < 2.0**63)
        if ids.dtype.kind == "f":
            whole &= ids == np.floor(ids)
        repeats = (ids == np.roll(ids, 1, axis=1)).any(axis=1)
        if self.drop_catch_trials and not repeats.all():
            ids, whole, repeats = ids[~repeats], whole[~repeats], repeats[~repeats]
        faulty = ~whole.all(axis=1) | repeats
        for at in np.flatnonzero(faulty)[:1]:
            raise BitscaleError(
                f"Row {at}, {ids[at].tolist()}, is not three different item numbers. Leave it out."
            )
        convention = self.convention or "anchor-closer-farther"
        if self.convention is None:
            notes.append("The columns were read as anchor, closer, farther; see convention=.")
        items, rows = self._numbered(ids[:, CONVENTIONS[convention]])
        return Answers(items, rows.astype(np.uint32), convention.startswith("odd"))

    def _numbered(self, ids: NDArray[Any]) -> tuple[Names, NDArray[Any]]:
        """Numbers from 0 are positions; any others, as from R or MATLAB, are names."""
        named = len(self.items) if isinstance(self.items, Sequence | np.ndarray) else 0
        if ids.max() < named or (ids.min() == 0 and ids.max() < ids.size):
            return self.names(range(max(named, int(ids.max()) + 1))), ids
        used = np.unique(ids)
        return self.names([str(int(number)) for number in used]), np.searchsorted(used, ids)


def _both_anchors(n: int, choices: NDArray[Any]) -> Triplets:
    return Triplets(n, choices[:, [0, 1, 2, 1, 0, 2]])
