"""Delimited text: finding its delimiter, its header and its edges.

A short file is read whole by the `csv` module, which shows the length of each row. Of a long one
only the top is, and pandas reads the rest once a layout has said which columns hold names.
"""

from __future__ import annotations

import csv
import io
import itertools
import re
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pandas as pd

from bitscale import _core, runtime
from bitscale.errors import BitscaleError
from bitscale.sources.layouts.cells import MISSING, as_text, decimal_mark, is_word, mostly_words
from bitscale.sources.layouts.outline import Outline, climbs, extent, rows_table
from bitscale.sources.layouts.phylip import is_phylip, tab_separated
from bitscale.sources.layouts.tables import SAMPLED_ROWS, Table
from bitscale.sources.reading import Reader

WHOLE_BYTES = 1 << 16
"""A file up to this size is short."""

_MANY_COLUMNS = 64
"""Past this many, pandas spends longer on a mapping of types than on parsing."""
_MOST_SERIAL_BYTES = 1 << 23
_DELIMITERS = "\t;|, "
_SPACED_DECIMAL = re.compile(r"\d,\d+\s+-?\d|\d\s+-?\d+,\d+\s*$")
_PLAIN_WORD = re.compile(r"(?!(true|false|inf|infinity|nan)$)[^\W\d]", re.IGNORECASE)
_SPELT = {"\\t": "\t", "tab": "\t", "space": " "}


def open_binary(contents: Path | bytes) -> BinaryIO:
    """A file on disk or in memory, from its start."""
    return contents.open("rb") if isinstance(contents, Path) else io.BytesIO(contents)


def text_table(name: str, contents: Path | bytes, reader: Reader) -> Table:
    """The table in a text file."""
    with _explained(name, reader), open_binary(contents) as file:
        size = file.seek(0, io.SEEK_END)
        file.seek(0)
        _core.require_memory(4.0 * size, f"Reading {name}")
        text = io.TextIOWrapper(file, reader.encoding)
        lines = list(text) if size <= WHOLE_BYTES else _top(text)
        if any("\0" in line for line in lines):
            raise UnicodeError
        if is_phylip(lines) and not reader.columns:
            tabbed = tab_separated(name, int(lines[0]), itertools.chain(lines[1:], text))
            plain = Reader(missing=reader.missing, decimal=reader.decimal, delimiter="\t")
            table = text_table(name, tabbed, plain)
            table.headed, table.named = False, True
            return table
        declared = re.fullmatch(r'"?sep=(.)"?\s*', lines[0]) if lines else None
        if declared:
            lines[0] = "\n"
        delimiter = _delimiter(reader.delimiter or (declared and declared[1]), lines)
        rows = _split(lines, delimiter)
        if size <= WHOLE_BYTES or _suits_csv_module(rows, size):
            return rows_table(name, _split([*lines, *text], delimiter, True), reader, delimiter)
        outline = Outline.of(name, rows)
        if climbs([extent(row) for row in outline.rows[1:]]):
            # The last row of a triangle is the widest, by one cell for each row not yet seen.
            end = extent(outline.rows[-1]) + sum(1 for line in text if line.strip())
            outline = outline._replace(end=max(end, outline.end))
    table = outline.table(name, reader, delimiter)
    cells = {cell for row in table.sample[:8] for cell in row[1:60] if not cell.isdecimal()}
    mark = reader.decimal or decimal_mark(cells, "," if delimiter == ";" else ".", name)
    if any(mark in cell and not is_word(cell) for cell in cells - MISSING):
        table.decimal = mark
    padded = any(f"{delimiter} " in line for line in lines)
    table.read = _LongFile(contents, size, table, outline, [*map(len, rows)], mark, padded).read
    return table


class _LongFile(NamedTuple):
    """A file of which only the top rows, with these `lengths`, have been read."""

    contents: Path | bytes
    size: int
    table: Table
    outline: Outline
    lengths: list[int]
    decimal: str
    padded: bool

    @property
    def fields(self) -> int:
        return max(self.outline.end, *self.lengths)

    def read(self, header: bool, as_words: Sequence[int]) -> pd.DataFrame:
        table, skipped = self.table, self.outline.numbers[0] - (not header)
        words = {self.outline.left + at: table.first[at] for at in as_words}
        with _explained(table.name, table.reader), runtime.task(f"Reading {table.name}"):
            frame = self._whole_numbers(skipped) if list(words) == [0] else None
            frame = self._parsed(skipped, words) if frame is None else frame
        if not isinstance(frame.index, pd.RangeIndex):
            raise BitscaleError(f"{table.name}: a row has more cells than the header.")
        frame.index += skipped + 1
        return _tidied(table.name, frame, self.outline, words)

    def _parsed(self, skipped: int, words: Collection[int]) -> pd.DataFrame:
        table, columns = self.table, range(self.fields)
        # Spellings of a gap that are not named here are found later, more slowly.
        gaps = {cell for row in table.sample for cell in MISSING.intersection(row)} | {""}
        gaps |= set(filter(is_word, table.reader.missing_codes))
        options: dict[str, Any] = {"header": None, "skiprows": skipped, "na_values": [""]}
        if skipped == 1 and self.lengths[0] == len(columns):
            # The same, but skipping any row slows pandas down on all the others.
            options |= {"header": 0, "skiprows": None}
        if len(gaps) > 1:
            options["na_values"] = {at: [""] if at in words else [*gaps] for at in columns}
        if len(columns) > _MANY_COLUMNS:
            options["converters"] = dict.fromkeys(words, lambda text: text or None)
        else:
            options["dtype"] = {at: self._name_type(at) for at in words}
        with open_binary(self.contents) as file:
            if len(columns) > _MANY_COLUMNS:
                # Short rows are filled out, so the table may be far larger than its file.
                lines = sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 20), b""))
                _core.require_memory(24.0 * lines * len(columns), f"Reading {table.name}")
                file.seek(0)
            # Given a path, pandas may use several threads, which pays only on large files.
            parallel = runtime.threads() > 1 and self.size > _MOST_SERIAL_BYTES
            path = self.contents if parallel else None
            frame = pd.read_csv(
                path.absolute() if isinstance(path, Path) else file,
                compression=None,
                sep=r"\s+" if table.delimiter == " " else table.delimiter,
                encoding=table.reader.encoding,
                decimal="." if self.decimal == table.delimiter else self.decimal,
                names=columns,
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=self.padded,
                **options,
            )
        for at in (at for at, dtype in options.get("dtype", {}).items() if dtype == "object"):
            codes, names = pd.factorize(frame[at].to_numpy(), sort=True)
            frame[at] = pd.Categorical.from_codes(codes, pd.Index(list(names)), validate=False)
        return frame

    def _name_type(self, at: int) -> str:
        """The type as which pandas reads a column of names fastest, and leaves them as written.

        pandas 3.1 converts categories if all are numbers or truth values, so that 1.1 and 1.10
        become one. A single word in the column rules that out.
        """
        sampled = self.table.column(at - self.outline.left)
        return "category" if any(map(_PLAIN_WORD.match, sampled)) else "object"

    def _whole_numbers(self, skipped: int) -> pd.DataFrame | None:
        """Named rows of many integers, such as piles, without pandas's cost for each column."""
        table, names = self.table, list[str]()
        plain = table.delimiter != " " and not self.padded and self.size < _MOST_SERIAL_BYTES
        if not (plain and self.fields > _MANY_COLUMNS and table.sample):
            return None
        if not all(all(row) and "".join(row[1:]).isdecimal() for row in table.sample):
            return None

        def keep(name: str) -> int:
            names.append(name)
            return 0

        with io.TextIOWrapper(open_binary(self.contents), table.reader.encoding) as text:
            options: Any = {"delimiter": table.delimiter, "comments": None, "quotechar": '"'}
            try:
                cells = np.loadtxt(
                    text, int, skiprows=skipped, converters={0: keep}, ndmin=2, **options
                )
            except ValueError:
                return None
        if cells.shape[1] != self.fields:
            return None
        frame = pd.DataFrame(cells[:, 1:], columns=range(1, self.fields), copy=False)
        frame.insert(0, 0, pd.Series(names, dtype=object))
        return frame


def _suits_csv_module(top: list[list[str]], size: int) -> bool:
    """Whether the top shows no shape, or many columns of words, on which pandas is slower."""
    if len(top) < 2 or not any(map(any, top[-SAMPLED_ROWS:])):
        return True
    wide = len(top[-1]) > _MANY_COLUMNS and size < _MOST_SERIAL_BYTES
    return wide and mostly_words(top[-1][-_MANY_COLUMNS:])


def _top(text: Iterator[str]) -> list[str]:
    """Enough lines to show the table's shape: a few long ones, or more short ones."""
    lines, long = [], 0
    for line in text:
        lines.append(line)
        long += len(line) > 400
        if long > 8 or len(lines) == 2 * SAMPLED_ROWS:
            break
    return lines


def _delimiter(given: str | None, lines: list[str]) -> str:
    """The delimiter under which most rows are as long as the one before, or form a triangle."""
    if given:
        given = _SPELT.get(str(given), given)
        if not isinstance(given, str) or len(given.encode()) != 1 or given in '"\r\n':
            raise BitscaleError(f'delimiter must be one character, or "tab", not {given!r}.')
        return given
    filled = itertools.islice(filter(str.strip, lines), SAMPLED_ROWS)
    top = [re.sub(r'"[^"]*"', "name", line) for line in filled]

    def regularity(delimiter: str) -> float:
        if delimiter == "," and 2 * sum(bool(_SPACED_DECIMAL.search(x[:999])) for x in top) > len(
            top
        ):
            return 0
        gaps = np.array(
            [len(x.split()) - 1 if delimiter == " " else x.count(delimiter) for x in top]
        )
        steps = np.diff(gaps)[gaps[1:] > 0]
        regular = max(int(np.count_nonzero(steps == step)) for step in (0, 1, -1)) + int(
            gaps[:1].any()
        )
        # Names have spaces in them more often than spaces separate cells.
        return 0 if 2 * regular < len(top) else regular / (2.1 if delimiter == " " else 1)

    scores = {delimiter: regularity(delimiter) for delimiter in _DELIMITERS}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else ","


def _split(lines: list[str], delimiter: str, whole: bool = False) -> list[list[str]]:
    if delimiter == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    parsed = csv.reader([*lines, "\n"], delimiter=delimiter, skipinitialspace=True)
    trim = str.strip if all(map(str.isascii, lines)) else as_text
    rows = [list(map(trim, row)) for row in parsed]
    # Only an open quote can swallow the empty line that was added.
    if whole and rows[-1]:
        raise csv.Error(f"a quote opens in row {len(rows)} and never closes")
    return rows[:-1]


def _tidied(
    name: str, frame: pd.DataFrame, outline: Outline, headers: dict[int, str]
) -> pd.DataFrame:
    """Does for a long file what `Outline` does for a short one. `headers` head its names."""
    columns = range(outline.left, outline.end)
    if len(columns) < frame.shape[1]:
        margin = frame.drop(columns=list(columns)).notna().any(axis=1)
        if margin.any():
            raise BitscaleError(f"{name}, row {margin.idxmax()}: a cell lies outside the table.")
        frame = frame.iloc[:, outline.left : outline.end]
    first = frame.iloc[:, 0]
    dropped = first.isna().to_numpy(copy=True)
    if first.dtype.kind == "O":
        spaces = [text for text in _distinct(first) if isinstance(text, str) and text.isspace()]
        dropped |= first.isin(spaces).to_numpy() if spaces else False
    if dropped.any():
        dropped[dropped] = frame[dropped].iloc[:, 1:].isna().all(axis=1)
    named = headers.items()
    if len(named) > 1 and all(header in _distinct(frame[at]) for at, header in named):
        repeats = np.logical_and.reduce([frame[at] == header for at, header in named])
        dropped |= repeats & (not repeats[0])
    return frame[~dropped] if dropped.any() else frame


def _distinct(column: pd.Series) -> Any:
    return column.cat.categories if column.dtype == "category" else set(column.tolist())


@contextmanager
def _explained(name: str, reader: Reader) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            yield
    except UnicodeError as error:
        raise BitscaleError(
            f"{name} is not {reader.encoding.removesuffix('-sig')} text. Save it as CSV UTF-8, or "
            "name its encoding with encoding= (--encoding), such as cp1252 or utf-16."
        ) from error
    except (csv.Error, pd.errors.ParserError, pd.errors.EmptyDataError, OverflowError) as error:
        reason = str(error).rpartition("C error: ")[2].strip()
        raise BitscaleError(f"{name}: {reason}. Check its quotes and delimiters.") from error
