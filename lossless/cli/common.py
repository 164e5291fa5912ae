"""What the commands share: the memory, and ways to print."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from lossless.display import visible
from lossless.errors import LosslessError
from lossless.home import Home, locate
from lossless.memory import Memory

_NO_MEMORY_ADVICE = "Check --home, or start one with `lossless setup` or `lossless import`."

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def open_memory() -> Memory:
    """For a command that stores something. It makes the home if need be."""
    return Memory(click.get_current_context().obj)


def read_memory() -> Memory:
    """For a command that stores nothing. A home that is not there reads as empty."""
    memory = Memory(click.get_current_context().obj, create=False)
    if not memory.exists:
        say(f"There is no memory in {memory.home}. {_NO_MEMORY_ADVICE}", err=True, fg="yellow")
    return memory


def upkeep_memory() -> Memory:
    """For a command that needs a home to work in, but must not take over some other folder."""
    home = Home(locate(click.get_current_context().obj))
    if home.is_another_folder():
        raise LosslessError(f"There is no memory in {home.root}. {_NO_MEMORY_ADVICE}")
    return open_memory()


def say(text: str, *, err: bool = False, **style: Any) -> None:
    """Anything may hold remembered text or a file's name, so everything is made harmless."""
    click.secho(visible(text), err=err, **style)


def print_json(value: Any) -> None:
    # ASCII only: it survives every console, and keeps lone surrogates and control codes inert.
    click.echo(json.dumps(value, indent=2))


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Drawn on standard error, and only for a terminal."""
    with ExitStack() as stack:
        bar: Any = None

        def advance(done: int, total: int) -> None:
            nonlocal bar
            if bar is None:
                hidden = not sys.stderr.isatty()
                bar = stack.enter_context(
                    click.progressbar(length=total, label=label, file=sys.stderr, hidden=hidden)
                )
            bar.update(max(done - bar.pos, 0))

        yield advance
