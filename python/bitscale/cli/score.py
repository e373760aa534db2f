"""`bitscale score`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from bitscale import files
from bitscale.analysis.scoring import score
from bitscale.arrays import Labels
from bitscale.cli import options
from bitscale.cli.inputs import data_options
from bitscale.data import Data, as_labels
from bitscale.output import text
from bitscale.sources import read_labels, summarize

LABELS_HELP = "A file of partitions or of long sorts, or one label an item: a,a,b,b."


def partitions(
    given: tuple[str, ...], data: Data, notes: list[str] | None = None
) -> dict[str, Labels]:
    """The partitions that `--labels` names, each under a name of its own."""
    found: dict[str, Labels] = {}
    for each in given:
        typed = each.count(",") > 0 and (len(each) > 250 or not Path(each).exists())
        if typed:
            named = {"labels": as_labels([x.strip() or None for x in each.split(",")], data.items)}
        else:
            named = dict(read_labels(each, data, notes=notes))
        for name, labels in named.items():
            found[name if name not in found else f"{name} {len(found) + 1}"] = labels
    return found


@click.command()
@data_options
@click.option("--labels", "given", multiple=True, required=True, metavar="FILE", help=LABELS_HELP)
@click.option(
    "--coding", type=options.Component(), default="simplicity", help=options.COMPONENT_HELP
)
@click.option("--out", metavar="FILE.csv", help="Write a row for each partition.")
@options.as_json
@options.threads
def command(
    data: Data,
    given: tuple[str, ...],
    coding: Any,
    out: str | None,
    as_json: bool,
    threads: int | None,
) -> None:
    """Give the bits of your own groupings of FILES."""
    notes = list(data.notes)
    named = partitions(given, data, notes)
    data = data.updated(notes=tuple(dict.fromkeys(notes)))
    scores = {name: score(data, labels, coding, threads) for name, labels in named.items()}
    rows = [{"partition": name, **each.to_dict()} for name, each in scores.items()]
    if out:
        files.write_csv(out, [list(rows[0]), *(list(row.values()) for row in rows)])
    if as_json:
        options.echo_json({"data": summarize(data).to_dict(), "scores": rows})
    else:
        options.echo_summary(data)
        click.echo(text.score_text(scores))
