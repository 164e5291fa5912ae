"""recall and show."""

from typing import Any

import click

from lossless import FILTERS, display
from lossless.cli.common import (
    filter_options,
    json_option,
    moment,
    now_option,
    paging_options,
    print_json,
    read_memory,
    say,
)
from lossless.cli.printing import print_folded, print_line

_SHOWN_CHARS = 600


@click.command()
@click.argument("query", nargs=-1)
@paging_options
@now_option
@click.option(
    "--semantic",
    type=click.Choice(["off", "auto", "always"]),
    default="auto",
    help="When to search by meaning. Default: auto.",
)
@filter_options
@click.option("--full", is_flag=True, help="Print long lines whole.")
@json_option
def recall(
    query: tuple[str, ...], now: str | None, full: bool, as_json: bool, **options: Any
) -> None:
    """Find lines by time, then words, then meaning.

    \b
    lossless recall what did we decide last Tuesday night
    lossless recall '"NOT NULL" in July' --type action
    lossless recall --project billing --since yesterday
    """
    if not query and all(options[name] is None for name in FILTERS):
        raise click.UsageError("Give a question, or a filter such as --session.")
    memory = read_memory()
    result = memory.recall(" ".join(query), now=moment(now, memory.zone), **options)
    if as_json:
        return print_json(result.to_dict())
    for line in display.how_it_was_read(result, memory.zone):
        say(line, dim=True)
    sessions = memory.sessions_of(result)
    for hit in result:
        click.echo()
        pieces = result.excerpt(hit, None if full else _SHOWN_CHARS)
        print_line(hit, memory.zone, sessions.get(hit.session), pieces)


@click.command()
@click.argument("id", type=int)
@click.option("--around", type=click.IntRange(0), default=0, help="Lines to show on each side.")
@click.option(
    "--actions/--no-actions",
    default=True,
    help="Include the tool calls and results between them. Default: yes.",
)
@json_option
def show(id: int, around: int, actions: bool, as_json: bool) -> None:
    """Print a record whole, with its neighbours."""
    memory = read_memory()
    lines = memory.show(id, around, actions=actions)
    if as_json:
        return print_json([line.to_dict() for line in lines])
    sessions = memory.sessions_of(lines)
    among_speech = any(line.id == id and line.type == "text" for line in lines)
    for number, line in enumerate(lines):
        if among_speech and line.type != "text":
            print_folded(line)
            continue
        if number:
            click.echo()
        print_line(line, memory.zone, sessions.get(line.session))
