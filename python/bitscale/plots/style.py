"""The look that the plots share. Nothing here touches pyplot or Matplotlib's settings."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bitscale.analysis.result import Clustering
from bitscale.arrays import Integers
from bitscale.data import Data
from bitscale.errors import BitscaleError
from bitscale.plots.fonts import literal as literal
from bitscale.words import printable

INK, MUTED, RULE = "#1d2733", "#566270", "#c5ccd4"
ACCENT, PALE, COST = "#24629c", "#9dbbd8", "#c8553d"
_GROUPS = (
    *("#2a6fb0", "#d9741a", "#1e9170", "#c4407c", "#7a5bc0", "#a88a00"),
    *("#1c9cc0", "#b5382f", "#6b8e23", "#8a5a3c", "#35408f", "#6e7885"),
)


def colour(group: int) -> str:
    """The colour of a group numbered from 0. After twelve they repeat."""
    return _GROUPS[group % len(_GROUPS)]


def label(text: object, most: int = 28) -> str:
    """A user's text, short enough for a plot.

    >>> label("a very long name", most=8)
    'a very …'
    """
    shown = printable(text).replace("\ufffe", "?").replace("\uffff", "?")
    return shown if len(shown) <= most else f"{shown[: most - 1]}…"


class _Shown(Figure):
    """A figure that a notebook displays even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        import io

        self.savefig(png := io.BytesIO(), format="png")
        return png.getvalue()


def canvas(ax: Axes | None, width: float, height: float) -> tuple[Figure, Axes]:
    """`ax` and its figure, or new ones of this size in inches, with a light frame."""
    if ax is None:
        ax = _Shown((width, height), layout="constrained").add_subplot()
    figure = ax.figure.figure
    assert isinstance(figure, Figure)
    return figure, dressed(ax)


def panels(count: int) -> tuple[Figure, list[Any]]:
    """A new figure with so many axes side by side."""
    figure = _Shown((max(5, 3.7 * count), 3.3), layout="constrained")
    return figure, [dressed(ax) for ax in figure.subplots(1, count, squeeze=False)[0]]


def dressed(ax: Axes) -> Axes:
    """`ax` with a light frame."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(RULE)
    ax.tick_params(color=RULE, labelcolor=INK, labelsize=9)
    for axis in (ax.xaxis, ax.yaxis):
        axis.label.set(color=MUTED, fontsize=9.5)
    return ax


def beside(
    ax: Axes, text: str, x: float, y: float, shift: tuple[float, float] = (4, 0), **look: Any
) -> None:
    """Writes `text` a few points away from a place in the data."""
    look = {"va": "center", "size": 9, "color": INK, **literal([text]), **look}
    ax.annotate(text, (x, y), shift, textcoords="offset points", **look)


def as_bars(ax: Axes, xlabel: str, ends: np.ndarray, room: float) -> None:
    """Dresses horizontal bars, leaving `room` on the right for their labels."""
    ax.set_xlim(ends.min(), ends.max() + room * (np.ptp(ends) or 1))
    ax.xaxis.set_major_locator(MaxNLocator(5))
    ax.xaxis.set_major_formatter(bits_text)
    ax.tick_params(axis="y", length=0)
    ax.set_xlabel(xlabel)


def pitch(rows: int) -> float:
    """The inches that each of so many named rows takes."""
    return 0.22 if rows <= 40 else 0.14


def name_rows(ax: Axes, names: list[str]) -> None:
    """Names the rows 0, 1, ... from the top down, leaving out the empty names."""
    rows, size = [at for at, name in enumerate(names) if name], 9 if len(names) <= 40 else 7.5
    ax.set_yticks(rows, [names[at] for at in rows], size=size, **literal(names))
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)


def sample(result: Clustering, most: int) -> Integers:
    """All items, or `most` at random, with one of each group if that takes up to half of them."""
    n = result.data.n_items
    if n <= most:
        return np.arange(n)
    shuffled = result.data.order[np.random.default_rng(0).permutation(n)]
    firsts = np.sort(np.unique(result.labels[shuffled], return_index=True)[1])[: most // 2]
    return np.sort(np.concatenate([shuffled[firsts], np.delete(shuffled, firsts)])[:most])


def note_sample(ax: Axes, shown: int, data: Data) -> None:
    if shown < data.n_items:
        words = f"a sample of {shown:,} of the {data.n_items:,} items"
        ax.set_title(words, loc="right", color=MUTED, size=8.5, pad=20)


def bits_text(bits: float, position: object = None) -> str:
    """A number of bits, with no more digits than a plot needs.

    >>> [bits_text(x) for x in (2.5, 1450.2, 3.21e7, 8e12)]
    ['2.5', '1,450', '32.1M', '8e+12']
    """
    if abs(bits) < 1e6:
        return f"{bits:,.0f}" if abs(bits) >= 100 else f"{round(bits, 2) + 0:.3g}"
    return f"{bits / 1e6:.4g}M" if abs(bits) < 1e9 else f"{bits:.4g}"


def require_clustering(result: object) -> Clustering:
    """`result`, if `cluster` returned it."""
    if not isinstance(result, Clustering):
        raise BitscaleError(f"Pass what bitscale.cluster returned, not {type(result).__name__}.")
    return result
