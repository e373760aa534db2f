"""Plots of the items: their similarities, their places on a map, and their stability.

Large data is drawn from a sample, so that the cost does not grow with it.
"""

from __future__ import annotations

import itertools

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator, PercentFormatter

from bitscale.analysis.resampling import Stability
from bitscale.analysis.result import Clustering
from bitscale.arrays import Floats, Integers, members
from bitscale.data import Data
from bitscale.errors import BitscaleError
from bitscale.plots import style
from bitscale.plots.style import ACCENT, LITERAL, MUTED, PALE
from bitscale.searches.kmeans import classical_scaling

MOST_CELLS, MOST_SCALED, MOST_POINTS = 400, 1000, 5000
"""The most items in a heatmap, on a map scaled from pairs, and on a map of points."""

_MOST_NAMED, _MOST_NAMED_ON_MAP, _MOST_NUMBERED = 110, 50, 60
_SHADES = LinearSegmentedColormap.from_list(
    "similarity",
    [(0, "#ffffff"), (0.45, "#e4edf6"), (0.75, PALE), (0.9, "#3f7db8"), (1, "#102f54")],
).with_extremes(bad="#e9ddc7")


def heatmap(result: Clustering, ax: Axes | None = None) -> Figure:
    """The pairs' similarities by rank, with the items ordered by group and each group outlined.

    Within a group, similar items are neighbours. Pairs that were never observed are beige. Items
    are named up to 110, and sampled above 400.

    >>> import bitscale as bs
    >>> heatmap(bs.cluster("ekman")).axes[0].images[0].get_array().shape
    (14, 14)
    """
    from scipy.spatial.distance import squareform

    chosen = _sample(style.require_clustering(result), MOST_CELLS)
    data, n = result.data, len(chosen)
    square = squareform(data.take(chosen).message.pairs().condensed(), checks=False)
    blocks = [block for block in members(result.labels[chosen]) if len(block)]
    order = np.concatenate([block[_seriated(square[np.ix_(block, block)])] for block in blocks])
    names = [style.label(data.items[i]) for i in chosen[order]] if n <= _MOST_NAMED else []
    size = min(9, max(4.6, 470 / n))
    margin = max(map(len, names), default=0) * size / 125
    side = min(7, 3.2 + n / 10) if names else 5.6
    figure, ax = style.canvas(ax, side + margin + 1.4, side + margin + 0.4)
    shown = 1 - square[np.ix_(order, order)]
    # With many groups few pairs lie inside them, so the dark shades go to fewer pairs.
    inside = np.clip(sum(len(block) ** 2 for block in blocks) / n**2, 0.05, 0.35)
    shading = PowerNorm(np.log(0.65) / np.log(1 - inside), min(np.nanmin(shown), 0.9), 1)
    image = ax.imshow(shown, _SHADES, shading, interpolation="none")

    middles, numbers = [], []
    starts = itertools.accumulate(map(len, blocks), initial=0)
    for block, start in zip(blocks, starts, strict=False):
        group, m = result.labels[chosen[block[0]]], len(block)
        outline = Rectangle((start - 0.5, start - 0.5), m, m, fill=False, clip_on=False, zorder=3)
        outline.set(edgecolor=style.colour(group), linewidth=1.8 if m > n / 50 else 0.6)
        ax.add_patch(outline)
        if m >= n / 40:
            middles.append(start + (m - 1) / 2)
            numbers.append(group)
    ax.set_xticks(range(len(names)), names, rotation=90, size=size, **LITERAL)
    ax.set_yticks(range(len(names)), names, size=size, **LITERAL)
    ax.tick_params(length=0)
    ax.spines[:].set(visible=True, color=style.RULE, linewidth=0.5)
    for middle, group in zip(middles, numbers, strict=True):
        look = {"ha": "center", "weight": "bold", "color": style.colour(group)}
        style.beside(ax, str(group + 1), middle, -0.5, (0, 8), annotation_clip=False, **look)
    _note_sample(ax, n, data)
    scale = figure.colorbar(image, ax=ax, shrink=0.45, aspect=18, pad=0.03, ticks=image.get_clim())
    scale.ax.set_yticklabels(["least\nsimilar", "most\nsimilar"], size=8.5, color=MUTED)
    scale.ax.tick_params(length=0)
    scale.ax.spines["outline"].set(color=style.RULE, linewidth=0.5)
    return figure


def group_map(result: Clustering, ax: Axes | None = None) -> Figure:
    """The items in two dimensions, coloured by group.

    Points are shown on their first two principal components, or as they are if they have two.
    Pairs are placed by classical scaling. The map is only a view: groups that overlap on it may be
    far apart in the data. Outliers are circled. Up to 50 items are named, where there is room.
    """
    data = style.require_clustering(result).data
    chosen = _sample(result, MOST_SCALED if data.points is None else MOST_POINTS)
    places, axes = _places(data, chosen)
    labels, n = result.labels[chosen], len(chosen)
    figure, ax = style.canvas(ax, 7.2, 5.4)
    colours = [style.colour(group) for group in labels]
    area = float(np.clip(5000 / n, 5, 55))
    ax.scatter(
        places[:, 0], places[:, 1], area, colours, linewidths=0, alpha=0.85, rasterized=n > 500
    )
    if result.outliers is not None and (apart := result.outliers[chosen]).any():
        across, up = places[apart].T
        ax.scatter(across, up, 30 + 2 * area, "none", edgecolors=MUTED, linewidths=0.6)
    ax.set_aspect("equal", "datalim")
    ax.margins(0.12)
    ax.set(xticks=[], yticks=[], xlabel=axes[0], ylabel=axes[1])
    _note_sample(ax, n, data)
    if n <= _MOST_NAMED_ON_MAP:
        _name_points(ax, places, [style.label(data.items[i], 20) for i in chosen], colours)
    elif 1 < result.n_clusters <= _MOST_NUMBERED:
        for group in np.unique(labels):
            x, y = np.median(places[labels == group], axis=0)
            box = {"boxstyle": "circle,pad=0.2", "fc": "#ffffffdd", "ec": style.colour(group)}
            style.beside(ax, str(group + 1), x, y, (0, 0), ha="center", weight="bold", bbox=box)
    return figure


def group_counts(found: Stability, ax: Axes | None = None) -> Figure:
    """How often resamples have each number of groups, with that of the whole data marked."""
    if not isinstance(found, Stability):
        raise BitscaleError(f"Pass what bitscale.stability returned, not {type(found).__name__}.")
    shares, k = found.distribution, found.clustering.n_clusters
    figure, ax = style.canvas(ax, 7.2, 2.4)
    colours = [ACCENT if count == k else PALE for count in shares]
    bars = ax.bar(list(shares), list(shares.values()), 0.7, color=colours)
    low, high = min(k, *shares), max(k, *shares)
    if high - low < 18:
        ax.bar_label(bars, [f"{s:.0%}" if s >= 0.01 else "<1%" for s in shares.values()], size=9)
    ax.set_xlim(max(0.4, low - 2.6), high + 2.6)
    ax.xaxis.set_major_locator(MaxNLocator(15, integer=True))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set(xlabel="number of groups", ylabel="resamples")
    ax.set_ylim(0, 1.15 * max(shares.values()))
    return figure


def _sample(result: Clustering, most: int) -> Integers:
    """All items, or `most` at random, with one of each group if that takes up to half of them."""
    n = result.data.n_items
    if n <= most:
        return np.arange(n)
    shuffled = result.data.order[np.random.default_rng(0).permutation(n)]
    firsts = np.sort(np.unique(result.labels[shuffled], return_index=True)[1])[: most // 2]
    return np.sort(np.concatenate([shuffled[firsts], np.delete(shuffled, firsts)])[:most])


def _note_sample(ax: Axes, shown: int, data: Data) -> None:
    if shown < data.n_items:
        words = f"a sample of {shown:,} of the {data.n_items:,} items"
        ax.set_title(words, loc="right", color=MUTED, size=8.5, pad=20)


def _seriated(square: Floats) -> Integers:
    """The order of average linkage's leaves, turned so that neighbours are close."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    if len(square) < 3:
        return np.arange(len(square))
    values = np.nan_to_num(square[np.triu_indices(len(square), 1)], nan=0.5)
    order = leaves_list(linkage(values, "average", optimal_ordering=True))
    return order if order[0] < order[-1] else order[::-1]


def _places(data: Data, chosen: Integers) -> tuple[Floats, tuple[str, str]]:
    """Two coordinates for each chosen item, and the names of the axes."""
    if data.points is None:
        part = data.take(chosen)
        if part.distances is None and len(chosen) > 1:
            part = Data(part.ordering.symmetrized())
        found = classical_scaling(part)[:, ::-1] if len(chosen) > 1 else np.zeros((1, 2))
        names = "first dimension", "second dimension"
    else:
        found = data.points[chosen] / (np.abs(data.points[chosen]).max() or 1)
        names = "first column", "second column" if found.shape[1] > 1 else ""
        if found.shape[1] > 2:
            from scipy.sparse.linalg import svds

            found = found - found.mean(axis=0)
            if min(found.shape) > 200 and found.any():
                axes, spreads, _ = svds(found, 2, v0=np.linspace(1, 2, min(found.shape)))
            else:
                axes, spreads, _ = np.linalg.svd(found, full_matrices=False)
            found = (axes * spreads)[:, np.argsort(-spreads)]
            names = "first principal component", "second principal component"
    return np.pad(found, ((0, 0), (0, 2)))[:, :2], names


def _name_points(ax: Axes, places: Floats, names: list[str], colours: list[str]) -> None:
    """Puts each name in the first free spot round its point, or leaves it out."""
    width, height = np.array(ax.bbox.size) * 72 / ax.figure.dpi
    spans = np.maximum(np.ptp(places, axis=0), 1e-12)
    points = places * min(width / spans[0], height / spans[1]) / 1.15
    # Each box is a centre and half a size, in printer's points.
    boxes = [(x, y, 3.0, 3.0) for x, y in points]
    spots = [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)]
    for place, point, name, colour in zip(places, points, names, colours, strict=True):
        half, taken = np.array([2.6 * len(name), 4.5]), np.array(boxes)
        for reach, spot in itertools.product((5, 16, 28, 40), spots):
            shift = np.array(spot) * (half + reach)
            if (np.abs(taken[:, :2] - point - shift) > taken[:, 2:] + half).any(axis=1).all():
                boxes.append((*(point + shift), *half))
                line = {"arrowstyle": "-", "color": colour, "lw": 0.4, "shrinkA": 0, "shrinkB": 3}
                (x, y), leader = place, line if reach > 5 else None
                style.beside(ax, name, x, y, tuple(shift), ha="center", size=8.5, arrowprops=leader)
                break
