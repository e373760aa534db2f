"""`bitscale sorts`."""

from __future__ import annotations

import click

from bitscale import runtime
from bitscale.analysis.sorts import describe_sorts
from bitscale.cli import options
from bitscale.cli.inputs import data_options
from bitscale.data import Data
from bitscale.output.sorts import sorts_text
from bitscale.sources import summarize


@click.command(context_settings={"default_map": {"kind": "sorts"}})
@data_options
@click.option("--out", metavar="FILE.csv", help="Write the table of co-sorting percentages.")
@options.as_json
@options.seed
@options.threads
def command(data: Data, out: str | None, as_json: bool, seed: int, threads: int | None) -> None:
    """Describe the card sort in FILES: co-sorting, agreement, pile names and types of sorter."""
    with runtime.using(threads):
        tables = describe_sorts(data, seed)
        if out:
            tables.to_csv(out)
        if as_json:
            options.echo_json({"data": summarize(data).to_dict(), **tables.to_dict()})
        else:
            options.echo_summary(data)
            click.echo(sorts_text(tables))
