"""What the commands share: the memory, the filters, and ways to print."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any, TypeVar

import click

from lossless import ROLES, TYPES, BadInput, LosslessError, Memory, display

Command = TypeVar("Command", bound=Callable[..., Any])

_NO_MEMORY_ADVICE = "Check --home, or start one with `lossless setup` or `lossless import`."
_FILTER_OPTIONS = (
    click.option("--actor", help="Only this speaker's lines."),
    click.option("--role", type=click.Choice(ROLES), help="Only lines in this role."),
    click.option("--type", type=click.Choice(TYPES), help="Only records of this type."),
    click.option("--session", metavar="ID", help="Only this session. The start of its id will do."),
    click.option("--project", metavar="DIR", help="Only this project, by its folder or name."),
    click.option("--source", help="Only this assistant or format, such as claude-code."),
    click.option("--since", metavar="TIME", help='Such as 2026-07-21 or "last week".'),
    click.option("--until", metavar="TIME", help="Likewise. A day is included."),
)

dry_run_option = click.option("--dry-run", is_flag=True, help="Show what would change, and stop.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
now_option = click.option("--now", metavar="TIME", help="Answer as if it were this ISO time.")
output_option = click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A file, which is replaced only if all goes well. Default: standard output.",
)


def filter_options(command: Command) -> Command:
    for option in reversed(_FILTER_OPTIONS):
        command = option(command)
    return command


def paging_options(command: Command) -> Command:
    def number_or_all(ctx: click.Context, param: click.Parameter, value: str) -> int | None:
        if value != "all" and not value.isdecimal():
            raise click.BadParameter('Give a number, or "all".')
        return None if value == "all" else int(value)

    offset = click.option(
        "--offset", type=click.IntRange(0), default=0, help="How many to pass over first."
    )
    limit = click.option(
        "--limit", default="20", callback=number_or_all, help='How many, or "all". Default: 20.'
    )
    return limit(offset(command))


def moment(text: str | None, zone: tzinfo) -> datetime | None:
    """Return the value of --now."""
    return None if text is None else display.parse_moment("--now", text, zone)


def open_memory() -> Memory:
    """Return the memory for a command that writes, and create the home if need be."""
    return Memory(click.get_current_context().obj)


def peek_memory() -> Memory:
    """Return the memory as it is, even if there is none."""
    return Memory(click.get_current_context().obj, create=False)


def read_memory() -> Memory:
    """Return the memory for a command that only reads. A missing home reads as empty."""
    memory = peek_memory()
    if not memory.exists:
        say(f"There is no memory in {memory.home}. {_NO_MEMORY_ADVICE}", err=True, fg="yellow")
    return memory


def upkeep_memory() -> Memory:
    """Return the memory for an upkeep command, which must not take over some other folder."""
    memory = peek_memory()
    if not memory.exists and {path.name for path in memory.home.glob("[!.]*")} - {"config.toml"}:
        raise LosslessError(f"There is no memory in {memory.home}. {_NO_MEMORY_ADVICE}")
    return open_memory()


def project_called(memory: Memory, given: str | None) -> str | None:
    """Return the project that a short name stands for. A path or a new name stays as it is."""
    if not given or os.path.basename(given) != given or given[0] in ".~":
        return given
    found = {each.project for each in memory.sessions(project=given, limit=None) if each.project}
    if len(found) > 1:
        raise BadInput(f'"{given}" fits {display.some_of(sorted(found))}. Give the whole path.')
    return found.pop() if found else given


def say(text: str, *, err: bool = False, **style: Any) -> None:
    """Print text with its control characters spelled out."""
    click.secho(display.visible(text), err=err, **style)


def print_json(value: Any, indent: int | None = 2) -> None:
    click.echo(display.as_json(value, indent))


def write_whole(memory: Memory, output: Path, pieces: Iterable[bytes]) -> None:
    """Replace a file once all of its new content is written. A new one is its owner's alone."""
    if output.exists() and not output.is_file():  # a pipe or a device
        with output.open("wb") as stream:
            return stream.writelines(pieces)
    target = output.resolve()
    if target.is_relative_to(memory.home.resolve()):
        raise BadInput(f"{output} lies inside the memory's own folder. Write it somewhere else.")
    if not target.parent.is_dir():
        raise BadInput(f"{output} cannot be written, because its folder does not exist. Make it.")
    descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=".lossless-")
    try:
        with open(descriptor, "wb") as file:
            file.writelines(pieces)
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    finally:
        Path(draft).unlink(missing_ok=True)
    say(f"Wrote {output} ({display.byte_size(target.stat().st_size)}).", err=True)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a progress callback, which draws on standard error if that is a terminal."""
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
