"""recall and show."""

from datetime import datetime, tzinfo
from typing import Any

import click

from lossless.cli.common import json_option, print_json, read_memory, say
from lossless.display import one_line, visible
from lossless.errors import BadInput
from lossless.recall.highlight import Highlighter
from lossless.recall.result import Hit
from lossless.recall.text import how_it_was_read, labels, local_time
from lossless.record import ROLES, TYPES, Line

_SHOWN_CHARS = 600


def _limit(ctx: click.Context, param: click.Parameter, value: str) -> int | None:
    if value != "all" and not value.isdecimal():
        raise click.BadParameter('Give a number of lines, or "all".')
    return None if value == "all" else int(value)


def _moment(text: str, zone: tzinfo) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise BadInput(f'--now must look like 2026-07-23T15:00, not "{text}".') from None
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def print_line(
    line: Hit | Line,
    zone: tzinfo,
    highlighter: Highlighter | None = None,
    width: int | None = None,
    *,
    err: bool = False,
) -> None:
    marks = "".join(f"  [{label}]" for label in labels(line))
    click.echo(
        click.style(local_time(line.ts, zone), fg="cyan")
        + click.style(f"  {visible(one_line(line.actor, 40))}", bold=True)
        + click.style(f"  #{line.id}{marks}", dim=True),
        err=err,
    )
    highlighter = highlighter or Highlighter([])
    text = highlighter.excerpt(line.text, width) if width else line.text
    parts = (
        click.style(visible(part), fg="yellow", bold=True) if is_match else visible(part)
        for part, is_match in highlighter.parts(text)
    )
    # Indented, so that no text can pass for a heading of ours.
    click.echo("  " + "".join(parts).replace("\n", "\n  "), err=err)
    if text != line.text:
        say(
            f"(cut from {len(line.text):,} characters; `lossless show {line.id}` has all)",
            dim=True,
            err=err,
        )


@click.command()
@click.argument("query", nargs=-1, required=True)
@click.option(
    "--limit", default="20", callback=_limit, help='Lines to give, or "all". Default: 20.'
)
@click.option("--offset", type=click.IntRange(0), default=0, help="Lines to pass over first.")
@click.option("--now", metavar="TIME", help="Answer as if it were this ISO time.")
@click.option(
    "--semantic",
    type=click.Choice(["off", "auto", "always"]),
    default="auto",
    help="When to search by meaning. Default: auto.",
)
@click.option("--actor", help="Only this speaker's lines.")
@click.option("--role", type=click.Choice(ROLES), help="Only lines in this role.")
@click.option("--type", type=click.Choice(TYPES), help="Only records of this type.")
@click.option("--session", help="Only this session's lines.")
@click.option("--full", is_flag=True, help="Print long lines whole.")
@json_option
def recall(
    query: tuple[str, ...], now: str | None, full: bool, as_json: bool, **options: Any
) -> None:
    """Find lines by time, then words, then meaning.

    \b
    lossless recall what did we decide last Tuesday night
    lossless recall '"NOT NULL" in July' --type action
    """
    memory = read_memory()
    zone = memory._config.zone
    result = memory.recall(" ".join(query), now=_moment(now, zone) if now else None, **options)
    if as_json:
        return print_json(result.to_dict())
    for line in how_it_was_read(result, zone):
        say(line, dim=True)
    highlighter = Highlighter(result.terms)
    for hit in result:
        click.echo()
        print_line(hit, zone, highlighter, None if full else _SHOWN_CHARS)


@click.command()
@click.argument("id", type=int)
@click.option("--around", type=click.IntRange(0), default=0, help="Lines to show on each side.")
@json_option
def show(id: int, around: int, as_json: bool) -> None:
    """Print a record whole, with its neighbours."""
    memory = read_memory()
    lines = memory.show(id, around)
    if as_json:
        return print_json([line.to_dict() for line in lines])
    for line in lines:
        print_line(line, memory._config.zone)
        click.echo()
