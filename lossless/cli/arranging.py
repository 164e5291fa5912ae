"""pin, pins and move."""

import shlex
from typing import Any

import click

from lossless import Session
from lossless.cli.common import (
    filter_options,
    json_option,
    print_json,
    project_called,
    read_memory,
    say,
)
from lossless.cli.printing import print_line
from lossless.display import counted, local_time, one_line

_SHOWN = 10


@click.command()
@click.argument("ids", nargs=-1, type=int, required=True)
@click.option("--remove", is_flag=True, help="Take the pins off.")
@json_option
def pin(ids: tuple[int, ...], remove: bool, as_json: bool) -> None:
    """Have these lines given to their project's model in every conversation."""
    memory = read_memory()
    lines = [(memory.unpin if remove else memory.pin)(each) for each in ids]
    if as_json:
        return print_json([line.to_dict() for line in lines])
    for line in lines:
        say(f"{'Unpinned' if remove else 'Pinned'} #{line.id}: {one_line(line.text, 100)}")


@click.command()
@click.option("--project", metavar="DIR", help="Only this project, by its folder or name.")
@json_option
def pins(project: str | None, as_json: bool) -> None:
    """List the pinned lines."""
    memory = read_memory()
    lines = memory.pins(project)
    if as_json:
        return print_json([line.to_dict() for line in lines])
    sessions = memory.sessions_of(lines)
    for line in lines:
        print_line(line, memory.zone, sessions.get(line.session))
    if not lines:
        say("No pins. Start a message with `pin:`, or give a line's id to `lossless pin`.")


@click.command()
@filter_options
@click.option(
    "--to", metavar="PROJECT", help='A folder, or a name such as a character\'s. "" is none.'
)
@click.option("--back", is_flag=True, help="Put them back where they began.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@json_option
def move(to: str | None, back: bool, yes: bool, as_json: bool, **filters: Any) -> None:
    """Give conversations to another project, whose model may then be told of them."""
    if back == (to is not None):
        raise click.UsageError("Give --to PROJECT, or --back.")
    memory = read_memory()
    to = project_called(memory, to)
    where = "back to where they began" if back else f'to "{to}"' if to else "out of any project"

    def confirm(sessions: list[Session]) -> bool:
        for each in sessions[:_SHOWN]:
            title = one_line(each.title or each.opening or "", 60)
            day = local_time(each.last_ts, memory.zone, "%Y-%m-%d")
            say(f"{day}  {each.short_id}  {each.project or 'no project'}  {title}", err=True)
        if len(sessions) > _SHOWN:
            say(f"… and {len(sessions) - _SHOWN:,} more.", err=True)
        question = f"Move {counted(len(sessions), 'conversation')} {where}?"
        return click.confirm(question, abort=True, err=True)

    moved = memory.move(to, confirm=None if yes else confirm, **filters)
    if as_json:
        return print_json([each.to_dict() for each in moved])
    say(f"Moved {counted(len(moved), 'conversation')} {where}.")
    if not back:
        given = (filters | {"project": to}).items()
        again = shlex.join(word for name, x in given if x for word in (f"--{name}", x))
        say(f"To undo it: lossless move {again} --back")
