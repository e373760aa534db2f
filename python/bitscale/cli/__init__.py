"""The `bitscale` command. It parses and prints; all that it does, one Python call can do."""

from __future__ import annotations

import importlib
import io
import sys
from typing import Any

import click

from bitscale import __version__, runtime
from bitscale.cli.progress import terminal_watcher
from bitscale.errors import BitscaleError
from bitscale.words import printable

_COMMANDS = (
    *("cluster", "structure", "sorts", "score", "compare"),
    *("sample", "rational", "run", "reproduce", "plugins"),
)


class _BadInput(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    """Imports only the command that is asked for: `command` in the module of its name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        return importlib.import_module(f"bitscale.cli.{cmd_name}").command

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with runtime.watched_by(terminal_watcher()):
                return super().invoke(ctx)
        except BitscaleError as error:
            raise _BadInput("\n".join(map(printable, str(error).split("\n")))) from error
        except MemoryError as error:
            raise _BadInput("Out of memory. Use a smaller input or a larger machine.") from error
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(130)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="bitscale")
def main() -> None:
    """Find the groups in similarity data by the shortest description.

    Try: bitscale cluster ekman
    """
