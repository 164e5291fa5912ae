"""The command line. A command's module loads when that command runs."""

import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from lossless import LosslessError
from lossless.display import visible

_MODULES = {
    "recall": "recall_and_show",
    "show": "recall_and_show",
    "sessions": "sessions_and_export",
    "digest": "digest_and_file",
    "file": "digest_and_file",
    "repeats": "recurring",
    "export": "sessions_and_export",
    "import": "writing",
    "append": "writing",
    "index": "upkeep",
    "embed": "upkeep",
    "watch": "upkeep",
    "status": "health",
    "verify": "health",
    "forget": "forgetting",
    "secrets": "forgetting",
    "lll": "lll",
    "pin": "arranging",
    "pins": "arranging",
    "move": "arranging",
    "setup": "assistant",
    "hook": "assistant",
    "mcp": "assistant",
    "proxy": "proxy",
    "serve": "workbench",
    "service": "service",
    "demo": "workbench",
    "lab": "workbench",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = vars(import_module(f"lossless.cli.{_MODULES[cmd_name]}"))
        return next(
            c for c in module.values() if isinstance(c, click.Command) and c.name == cmd_name
        )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except LosslessError as error:
            raise click.ClickException(visible(str(error))) from error
        except OSError as error:
            if isinstance(error, BrokenPipeError):
                raise
            place = f"{os.fsdecode(error.filename)}: " if isinstance(error.filename, str) else ""
            advice = "Check the permissions and the free space, then try again."
            raise click.ClickException(visible(f"{place}{error.strerror}. {advice}")) from error


@click.group(cls=_Commands)
@click.option(
    "--home",
    metavar="DIR",
    help="The memory's folder. Default: $LOSSLESS_HOME, else your data folder.",
)
@click.version_option(package_name="lossless-workbench")
@click.pass_context
def cli(ctx: click.Context, home: str | None) -> None:
    """A time-first, verbatim memory for AI conversations."""
    ctx.obj = home
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A pipe would get the system's code page, which may have no Japanese.
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
