"""Rows of text of any lengths, held as one Arrow array so that a cell costs only its bytes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bitscale import _core
from bitscale.arrays import Floats, Integers
from bitscale.sources.cells import MISSING, as_text
from bitscale.sources.coded import Coded

ROW_END = "\0"
"""The cell that follows each row."""

_CELLS_A_BLOCK = 1 << 18
"""Numbers are converted in blocks that stay in the cache."""


class Grid:
    """Trimmed cells, in rows that each close with `ROW_END`.

    Attributes:
        lengths: The number of cells in each row.
        extents: The same, without the empty cells at the row's end.
    """

    def __init__(self, cells: Any) -> None:
        self._cells = cells
        ends = pc.indices_nonzero(pc.equal(cells, ROW_END)).to_numpy().view(np.int64)
        self._starts = np.append(0, ends + 1)[:-1]
        self._offsets = np.frombuffer(cells.buffers()[1], np.int64)[cells.offset :]
        self.lengths = ends - self._starts
        self._shortest = self.lengths.min(initial=len(cells))
        self.extents = self.lengths.copy()
        # Empty cells take no bytes, so they share their offset with the cell after them.
        padded = np.flatnonzero(self._offsets[ends] == self._offsets[ends - 1])
        filled_to = np.searchsorted(self._offsets[: len(cells)], self._offsets[ends[padded]])
        self.extents[padded] = filled_to - self._starts[padded]

    @classmethod
    def of(cls, rows: Sequence[Sequence[object]]) -> Grid:
        """The grid of any rows of values."""
        texts = ([as_text(cell).replace(ROW_END, "") for cell in row] for row in rows)
        cells = [cell.encode(errors="replace") for row in texts for cell in (*row, ROW_END)]
        return cls(pa.array(cells, pa.large_string()))

    def row(self, at: int) -> list[str]:
        """The cells of one row."""
        cells = self._cells.slice(self._starts[at], self.lengths[at]).to_pylist()
        return cells if "".join(cells).isascii() else list(map(as_text, cells))

    def sizes(self, rows: Integers) -> Integers:
        """The bytes of text in each of these rows."""
        return np.diff(self._offsets[np.append(self._starts, len(self._cells))])[rows]

    def marked(self, characters: str) -> Integers:
        """The rows whose text starts with one of these ASCII characters."""
        initials = np.frombuffer(self._cells.buffers()[2], np.uint8)[self._offsets[self._starts]]
        return np.flatnonzero(np.isin(initials, list(characters.encode())))

    def is_blank(self, rows: Integers, column: int) -> bool:
        """Whether a column is empty in these rows."""
        at = self._starts[rows[self.lengths[rows] > column]] + column
        return not (self._offsets[at + 1] > self._offsets[at]).any()

    def text(self, rows: Integers, columns: Sequence[int]) -> Coded:
        """These cells as text, row by row."""
        _core.require_memory(32.0 * len(rows) * len(columns), "Reading the table")
        found = self._block(rows, columns).dictionary_encode(null_encoding="encode")
        return Coded(found.indices.to_numpy(), found.dictionary.to_pylist()).renamed(as_text)

    def numbers(self, rows: Integers, columns: Sequence[int], decimal: str) -> Floats | None:
        """These cells, each correctly rounded, if all are plain numbers or missing."""
        _core.require_memory(8.0 * len(rows) * len(columns), "Reading the table")
        values = np.empty((len(rows), len(columns)))
        height, gaps = max(1, _CELLS_A_BLOCK // max(1, len(columns))), False
        for top in range(0, len(rows), height):
            block = self._block(rows[top : top + height], columns)
            # Looking for missing values costs as much as converting, so it waits for the first.
            found = None if gaps else _floats(block, decimal)
            if found is None:
                absent, gaps = pc.is_in(block, pa.array(MISSING, block.type)), True
                found = _floats(pc.if_else(absent, None, block), decimal)
            if found is None:
                return None
            values[top : top + height].reshape(-1)[:] = found
        return values

    def _block(self, rows: Integers, columns: Sequence[int]) -> Any:
        wanted = np.asarray(columns, np.int64)
        at = (self._starts.take(rows)[:, None] + wanted).ravel()
        if wanted.max(initial=-1) < self._shortest:
            return self._cells.take(at)
        return self._cells.take(pa.array(at, mask=(wanted >= self.lengths[rows, None]).ravel()))


def _floats(cells: Any, decimal: str) -> Floats | None:
    if decimal == ",":
        # A point is then a separator of thousands, which the cast must not accept.
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "_"), ",", ".")
    try:
        return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


class Sheet(NamedTuple):
    """The cells of a text file or of a workbook's sheet.

    Attributes:
        name: What messages call it.
        title: What it is called as one rater among several.
        delimiter: What separated the cells, in a text file.
        named_rows: Whether the format says that there is no header and each row opens with a name.
    """

    name: str
    grid: Grid
    title: str = ""
    delimiter: str = ""
    named_rows: bool = False
