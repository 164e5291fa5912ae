"""sessions and export."""

import shutil
from datetime import tzinfo
from pathlib import Path
from typing import Any

import click

from lossless import Session, display
from lossless.cli.common import (
    filter_options,
    json_option,
    moment,
    now_option,
    output_option,
    paging_options,
    print_json,
    read_memory,
    say,
    write_whole,
)

# With more conversations than this, their commands would push the list off the screen.
_MAX_WITH_COMMANDS = 5
_FORMATS = {"markdown": "markdown", "md": "markdown", "html": "html", "jsonl": "jsonl"}


@click.command()
@click.argument("query", nargs=-1)
@paging_options
@now_option
@filter_options
@json_option
def sessions(query: tuple[str, ...], now: str | None, as_json: bool, **options: Any) -> None:
    """List conversations by time, by words or both.

    \b
    lossless sessions last week
    lossless sessions retry logic --project billing
    """
    memory = read_memory()
    found = memory.sessions(" ".join(query), now=moment(now, memory.zone), **options)
    if as_json:
        return print_json(found.to_dict())
    for line in display.how_it_was_read(found, memory.zone):
        say(line, dim=True)
    with_commands = len(found) <= _MAX_WITH_COMMANDS
    for (day, project), group in display.by_day_and_project(found, memory.zone).items():
        place = f"  {display.one_line(display.project_name(project), 60)}" if project else ""
        say(f"{day:%a %Y-%m-%d}{place}", bold=True)
        for session in group:
            _print_session(session, memory.zone, with_command=with_commands)
    if not with_commands and any(session.resume for session in found):
        say("`lossless sessions --session ID` gives the command that resumes one.", dim=True)


def _print_session(session: Session, zone: tzinfo, *, with_command: bool) -> None:
    width = min(max(shutil.get_terminal_size((100, 24)).columns, 60), 140)
    time = display.local_time(session.last_ts, zone, "%H:%M")
    facts = ", ".join(filter(None, [session.branch, display.counted(session.speech, "line")]))
    start, end = f"  {time}  {display.one_line(session.short_id, 60)}  ", f"  ({facts})"
    room = max(width - len(start) - len(end), 30)
    subject = display.one_line(session.title or session.opening or "", room)
    click.echo(
        click.style(display.visible(start), fg="cyan")
        + display.visible(subject)
        + click.style(display.visible(end), dim=True)
    )
    if session.closing:
        say(f"         → {display.one_line(session.closing, width - 11)}", dim=True)
    if with_command and session.resume:
        say(f"         {session.resume}")


@click.command()
@click.argument("when", nargs=-1)
@click.option(
    "--format",
    type=click.Choice(list(_FORMATS), case_sensitive=False),
    help="Default: by the output's name, else markdown.",
)
@output_option
@click.option("--actions", is_flag=True, help="Include tool calls and results.")
@click.option("--exact", is_flag=True, help="Mask no secrets, and include what `exclude` names.")
@now_option
@filter_options
def export(
    when: tuple[str, ...], format: str | None, output: Path | None, now: str | None, **options: Any
) -> None:
    """Write a session, a range or a project as Markdown, HTML or JSON Lines.

    \b
    lossless export --session 9a9eadc8 -o talk.html
    lossless export last week --project billing --actions
    """
    memory = read_memory()
    options["now"] = moment(now, memory.zone)
    if when:
        if options["since"] or options["until"]:
            raise click.UsageError("Give a time, or --since and --until, but not both.")
        options["since"] = options["until"] = " ".join(when)
    by_name = _FORMATS.get(output.suffix[1:].lower()) if output else None
    pieces = memory.export(_FORMATS[format] if format else by_name or "markdown", **options)
    if output is None or str(output) == "-":
        for piece in pieces:
            click.echo(piece, nl=False)
        return
    write_whole(memory, output, (display.well_formed(piece).encode() for piece in pieces))
