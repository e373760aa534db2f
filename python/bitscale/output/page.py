"""A self-contained HTML page of sections. It runs no script and fetches nothing.

Every string is shown as text, never as markup.

>>> page = Page("Trial", [Section("Groups", ["a <b> name", Table(["item", "bits"], [["x", 1.5]])])])
>>> "a &lt;b&gt; name" in page.html()
True
"""

from __future__ import annotations

import base64
import functools
import io
import numbers
import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bitscale import _core, files
from bitscale.words import number, printable

if TYPE_CHECKING:
    import jinja2
    import pandas as pd
    from matplotlib.figure import Figure

_NUMBER = re.compile(r"[-+]?[\d,.]+(e[-+]?\d+)?%?")


@dataclass(frozen=True)
class Note:
    """A paragraph that is set apart, such as a caveat."""

    text: str


@dataclass(frozen=True)
class Facts:
    """A row of headline figures, each a value and what it measures."""

    figures: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Bullets:
    """A list, such as references."""

    lines: Sequence[str]


@dataclass(frozen=True)
class Table:
    """Rows under a header. Numbers get separators, and one decimal or, below 10, two.

    Attributes:
        most: The rows after this many are counted, but not shown.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""
    most: int = 500

    @classmethod
    def of(cls, frame: pd.DataFrame, caption: str = "") -> Table:
        """The table of a DataFrame, without its index."""
        cells = frame.astype(object).where(frame.notna(), None)
        return cls([str(name) for name in frame.columns], cells.to_numpy().tolist(), caption)

    @functools.cached_property
    def cells(self) -> list[list[str]]:
        """The rows that are shown, as text."""
        return [[_cell(value) for value in row] for row in self.rows[: self.most]]

    @functools.cached_property
    def numeric(self) -> list[bool]:
        """Which columns hold numbers."""
        columns = ([row[at] for row in self.cells if row[at]] for at in range(len(self.header)))
        return [all(map(_NUMBER.fullmatch, column)) for column in columns]


@dataclass(frozen=True)
class Plot:
    """A Matplotlib figure. Its caption also describes it to those who cannot see it."""

    figure: Figure
    caption: str = ""

    @property
    def uri(self) -> str:
        """The figure as SVG in a data URI, which is the same on every run."""
        import matplotlib

        svg = io.BytesIO()
        settings = {"svg.fonttype": "none", "svg.hashsalt": "bitscale", "svg.image_inline": True}
        with matplotlib.rc_context(settings), browser_fonts():  # type: ignore[arg-type]
            self.figure.savefig(
                svg, format="svg", dpi=160, metadata={"Date": None, "Creator": None}
            )
        return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


@dataclass(frozen=True)
class Group:
    """One group's card: a title, a line of facts, and its members, a list for each subgroup."""

    number: int
    colour: str
    title: str
    facts: str
    parts: Sequence[Sequence[str]]
    more: int = 0


@dataclass(frozen=True)
class Cards:
    """Groups, side by side."""

    groups: Sequence[Group]


@dataclass(frozen=True)
class Section:
    """A heading and its blocks.

    A block is a paragraph as a string, a Matplotlib figure, a DataFrame, or one of `Note`,
    `Facts`, `Bullets`, `Table`, `Plot` and `Cards`.
    """

    title: str
    blocks: Sequence[Any]


@dataclass(frozen=True)
class Page:
    """A title, an optional line under it, and sections."""

    title: str
    sections: Sequence[Section]
    subtitle: str = ""

    def html(self) -> str:
        """The whole document."""
        sections = [Section(each.title, list(map(_block, each.blocks))) for each in self.sections]
        return _template().render(page=self, sections=sections, version=_core.__version__)

    def write(self, path: str | os.PathLike[str]) -> None:
        """Writes the document atomically."""
        files.write_text(path, self.html(), written=files.PAGE)


@contextmanager
def browser_fonts() -> Iterator[None]:
    """Within this block, a font that Matplotlib lacks is no matter: a browser draws the text."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently|No installed font")
        yield


def _block(block: Any) -> Any:
    if hasattr(block, "savefig"):
        return Plot(block)
    return Table.of(block) if hasattr(block, "to_numpy") else block


def _cell(value: Any) -> str:
    if value is None or value != value:
        return ""
    if type(value).__name__ == "bool":
        return "yes" if value else "no"
    if isinstance(value, numbers.Integral):
        return number(int(value))
    if isinstance(value, numbers.Real):
        return f"{value:z,.{2 if abs(float(value)) < 10 else 1}f}"
    return str(value)


@functools.cache
def _template() -> jinja2.Template:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment.get_template("page.html")
