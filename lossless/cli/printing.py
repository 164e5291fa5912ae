"""A remembered line in the terminal."""

from collections.abc import Sequence
from datetime import tzinfo

import click

from lossless import Hit, Line, Session, display
from lossless.cli.common import say

_FOLDED_CHARS = 100


def print_line(
    line: Hit | Line,
    zone: tzinfo,
    session: Session | None,
    pieces: Sequence[tuple[str, bool]] = (),
    *,
    err: bool = False,
) -> None:
    """Print a line with its heading.

    `pieces` are the part of the text to print, each with whether it is a match.
    """
    marks = "".join(f"  [{label}]" for label in display.labels(line, zone))
    where = f"  {display.whereabouts(session)}" if session else ""
    click.echo(
        click.style(display.local_time(line.ts, zone), fg="cyan")
        + click.style(f"  {_actor(line)}", bold=True)
        + click.style(f"  #{line.id}{where}{marks}", dim=True),
        err=err,
    )
    pieces = pieces or [(line.text, False)]
    styled = "".join(
        click.style(display.visible(text), fg="yellow", bold=True)
        if is_match
        else display.visible(text)
        for text, is_match in pieces
    )
    # Indented, so that no text can pass for a heading of ours.
    click.echo("  " + styled.replace("\n", "\n  "), err=err)
    if "".join(text for text, _ in pieces) not in (line.text, display.without_colours(line.text)):
        hint = f"(cut from {len(line.text):,} characters; `lossless show {line.id}` has all)"
        say(hint, dim=True, err=err)


def print_folded(line: Line) -> None:
    say(f"  #{line.id}  {display.folded(line, _FOLDED_CHARS)}", dim=True)


def _actor(line: Hit | Line) -> str:
    return display.visible(display.one_line(line.actor, 40))
