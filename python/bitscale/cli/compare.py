"""`bitscale compare`."""

from __future__ import annotations

from typing import Any

import click

from bitscale import files
from bitscale.analysis.comparison import compare
from bitscale.cli import options
from bitscale.cli.inputs import data_options
from bitscale.cli.score import LABELS_HELP, partitions
from bitscale.data import Data
from bitscale.output import text
from bitscale.searches import CHAPTER
from bitscale.sources import summarize


@click.command()
@data_options
@click.option(
    "--coding",
    "codings",
    type=options.Component(),
    multiple=True,
    help=f"{options.COMPONENT_HELP} Repeatable.",
)
@click.option(
    "--search",
    "searches",
    type=options.Component(),
    multiple=True,
    help="Repeatable, or with commas.",
)
@click.option("--labels", "given", multiple=True, metavar="FILE", help=LABELS_HELP)
@click.option("--out", metavar="FILE.csv", help="Write the table.")
@options.as_json
@options.seed
@options.threads
@options.time_limit
def command(
    data: Data,
    codings: tuple[Any, ...],
    searches: tuple[Any, ...],
    given: tuple[str, ...],
    out: str | None,
    as_json: bool,
    seed: int,
    threads: int | None,
    time_limit: float | None,
) -> None:
    """Set codings, searches and your own groupings side by side.

    With none of those named, it runs the nine algorithms of Pothos and Chater beside auto.
    """
    chosen = options.split(searches) or ("auto" if codings or given else ["auto", *CHAPTER])
    own = partitions(given, data)
    if not as_json:
        options.echo_summary(data)
    table = compare(
        data, options.split(codings) or "simplicity", chosen, own, seed, threads, time_limit
    )
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    if out:
        files.write_csv(out, [list(table.columns), *(list(row.values()) for row in rows)])
    if as_json:
        rows = [
            row | {"labels": labels}
            for row, labels in zip(rows, table.attrs["labels"], strict=True)
        ]
        options.echo_json({"data": summarize(data).to_dict(), "rows": rows})
    else:
        click.echo(text.comparison_text(table))
