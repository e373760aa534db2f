"""Columns of text as integers, so that a million rows cost no more than their distinct names."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitscale.arrays import Integers
from bitscale.sources.cells import look_alikes


class Coded(NamedTuple):
    """Text as positions in a list of distinct `names`, with -1 for an empty cell."""

    codes: NDArray[Any]
    names: list[str]

    def texts(self) -> list[str]:
        """The text of each cell."""
        return [self.names[code] if code >= 0 else "" for code in self.codes.tolist()]

    def holding(self, test: Callable[[str], Any]) -> NDArray[np.bool_]:
        """A mask of the cells that are not empty and pass a `test`."""
        return np.array([*map(test, self.names), False], bool)[self.codes]

    def filled_down(self) -> Coded:
        """The same cells, with each empty one given the text above it."""
        above = np.maximum.accumulate(np.where(self.codes >= 0, np.arange(len(self.codes)), 0))
        return Coded(self.codes[above], self.names)

    def renamed(self, name: Callable[[str], str]) -> Coded:
        """The same cells under other names, of which equal ones merge and empty ones vanish."""
        names = list(map(name, self.names))
        if all(names) and len(set(names)) == len(names):
            return Coded(self.codes, names)
        position: dict[str, int] = {}
        new = [position.setdefault(each, len(position)) if each else -1 for each in names]
        return Coded(np.array([*new, -1], np.int32).take(self.codes), list(position))


def joined(columns: Sequence[Coded]) -> tuple[list[Integers], list[str]]:
    """Several columns coded against one list of names."""
    position: dict[str, int] = {}
    recoded = [
        np.array([*(position.setdefault(name, len(position)) for name in names), -1])[codes]
        for codes, names in columns
    ]
    return recoded, list(position)


def in_order_of_appearance(
    tables: Sequence[Sequence[Coded]], notes: list[str]
) -> tuple[list[NDArray[np.int32]], list[str]]:
    """The item columns of several tables, one below another, as positions in a list of names."""
    position: dict[str, int] = {}
    for columns in tables:
        # Most items have appeared within the first few rows, and then the rest need no reading.
        start, length = 0, 4096
        wanted = set[str]().union(*(column.names for column in columns))
        while start < len(columns[0].codes) and not position.keys() >= wanted:
            codes, names = joined(
                [Coded(c.codes[start : start + length], c.names) for c in columns]
            )
            for code in _first_seen(np.column_stack(codes).ravel(), len(names)):
                position.setdefault(names[code], len(position))
            start, length = start + length, 8 * length
    recoded = [
        [
            np.array([position.get(x, -1) for x in names], np.int32).take(codes)
            for codes, names in columns
        ]
        for columns in tables
    ]
    items = list(position)
    if twins := look_alikes(items):
        notes.append(f"{twins} were taken to be two items.")
    return [np.concatenate(column) for column in zip(*recoded, strict=True)], items


def _first_seen(codes: Integers, size: int) -> list[int]:
    firsts = np.full(size, len(codes))
    np.minimum.at(firsts, codes, np.arange(len(codes)))
    return codes[np.sort(firsts[firsts < len(codes)])].tolist()
