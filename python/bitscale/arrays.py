"""Names for the arrays that the stages exchange, and the forms that the Rust core takes."""

from __future__ import annotations

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitscale import _core

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Labels: TypeAlias = NDArray[np.integer[Any]]
"""One integer an item; a batch has one partition a row."""
Ranks: TypeAlias = NDArray[np.uint32]

_UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


def native_labels(labels: Labels) -> Labels:
    """A batch as the core reads it: C-ordered, aligned and unsigned. Rarely a copy."""
    if not (labels.flags.c_contiguous and labels.flags.aligned):
        labels = labels.copy()
    return labels.view(_UNSIGNED[labels.itemsize])


def native_floats(values: ArrayLike) -> Floats:
    """A vector as the core reads it."""
    return np.ascontiguousarray(values, dtype=np.float64)


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view of `array` that cannot be written to."""
    view = array.view()
    view.flags.writeable = False
    return view


def in_safe_range(rows: Floats) -> Floats:
    """Scales by a power of two, which changes no order, if squares would over- or underflow."""
    largest = max(np.fmax.reduce(rows, axis=None), -np.fmin.reduce(rows, axis=None))
    exponent = math.frexp(largest)[1]
    return rows if abs(exponent) < 200 else np.ldexp(rows, -exponent)


def renumbered(labels: Labels) -> Integers:
    """The same partitions with their groups numbered from 0 in order of first appearance.

    >>> renumbered(np.array([7, 7, -1, 3, -1]))
    array([0, 0, 1, 2, 1])
    """
    return _core.codes.renumbered(native_labels(np.atleast_2d(labels))).reshape(labels.shape)


def members(labels: Labels) -> list[Integers]:
    """The positions in each group, for labels numbered from 0."""
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])


def connected_components(n: int, first: NDArray[Any], second: NDArray[Any]) -> Integers:
    """A label for each of `n` items, shared by those that a chain of the pairs connects.

    >>> connected_components(4, np.array([3]), np.array([1]))
    array([0, 1, 2, 1])
    """
    return _core.codes.connected(n, first.astype(np.uint32), second.astype(np.uint32))


def all_partitions(n: int) -> Labels:
    """Every partition of `n` items, one a row.

    >>> all_partitions(3).tolist()
    [[0, 0, 0], [0, 0, 1], [0, 1, 0], [0, 1, 1], [0, 1, 2]]
    """
    rows = np.zeros((1, 1), np.int8)
    for _ in range(n - 1):
        choices = rows.max(axis=1).astype(np.int64) + 2
        last = np.arange(choices.sum()) - np.repeat(np.cumsum(choices) - choices, choices)
        rows = np.column_stack([np.repeat(rows, choices, axis=0), last.astype(np.int8)])
    return rows
