"""digest and file."""

import os
import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from lossless import AmbiguousPath, Change, Memory, display
from lossless.cli.common import (
    filter_options,
    json_option,
    moment,
    now_option,
    output_option,
    print_json,
    read_memory,
    say,
    write_whole,
)

_COLOURS = {"+": "green", "-": "red"}


@click.command()
@click.argument("when", nargs=-1)
@click.option("--detail", is_flag=True, help="Add each request, ending, file, id and token count.")
@click.option("--exact", is_flag=True, help="Do not mask keys and passwords.")
@now_option
@filter_options
@json_option
def digest(
    when: tuple[str, ...], detail: bool, exact: bool, now: str | None, as_json: bool, **filters: Any
) -> None:
    """Print a stand-up in Markdown: what was done, and what was left undone.

    \b
    lossless digest
    lossless digest last week --project billing
    """
    memory = read_memory()
    found = memory.digest(" ".join(when), now=moment(now, memory.zone), **filters)
    if as_json:
        return print_json(found.to_dict(exact=exact))
    say(found.markdown(exact=exact, detail=detail).rstrip())


@click.command()
@click.argument("path")
@click.option("--at", metavar="WHEN", help="Print the file as it stood at the end of this time.")
@click.option("--before", type=int, metavar="ID", help="Print it as it stood before this change.")
@click.option("--after", type=int, metavar="ID", help="Print it as this change left it.")
@output_option
@now_option
@filter_options
@json_option
def file(
    path: str,
    at: str | None,
    before: int | None,
    after: int | None,
    output: Path | None,
    now: str | None,
    as_json: bool,
    **filters: Any,
) -> None:
    """List each change to a file, with its prompt and its diff.

    \b
    lossless file orders.py
    lossless file orders.py --before 344067149292
    lossless file shop/orders.py --at yesterday -o orders.py
    """
    memory = read_memory()
    asked = moment(now, memory.zone)
    wants_the_text = (at, before, after) != (None, None, None)
    if output and (as_json or not wants_the_text):
        raise click.UsageError("-o writes the file. Give --at, --before or --after, and no --json.")
    if not wants_the_text:
        changes = _of_the_nearest(path, lambda path: memory.changes(path, now=asked, **filters))
        if as_json:
            return print_json({"changes": [change.to_dict() for change in changes]})
        return _print_changes(memory, changes)
    project = filters.pop("project")
    if any(filters.values()):
        raise click.UsageError(
            "The text needs every change to the file. Of the filters, it takes --project."
        )
    read = partial(memory.file_at, when=at, before=before, after=after, now=asked, project=project)
    text = _of_the_nearest(path, read)
    if as_json:
        return print_json(text.to_dict())
    if caveat := text.caveat(memory.zone):
        say(caveat, err=True)
    if output and str(output) != "-":
        return write_whole(memory, output, [text.encode("utf-8", "surrogatepass")])
    # A terminal would obey control codes. A pipe or a file gets the very bytes.
    stream = sys.stdout.buffer
    stream.write(
        (display.visible(text) if stream.isatty() else text).encode("utf-8", "surrogatepass")
    )


def _of_the_nearest(path: str, read: Any) -> Any:
    # Of several files whose paths end alike, one in the current folder is the one meant.
    here = os.path.abspath(os.path.expanduser(path))
    if path.startswith(("./", "../", "~")):
        return read(here)
    try:
        return read(path)
    except AmbiguousPath as error:
        if here not in error.choices:
            raise
        return read(here)


def _print_changes(memory: Memory, changes: list[Change]) -> None:
    if not changes:
        say("Calls have read this file, but none has changed it.")
    path = prompt = None
    for change in changes:
        if change.path != path:
            say(change.path, bold=True)
        if change.prompt and change.prompt_id != prompt:
            say(f"\n#{change.prompt_id} {display.one_line(change.prompt, 200)}", fg="cyan")
        path, prompt = change.path, change.prompt_id
        marks = " [failed]" * bool(change.failed) + " [withdrawn]" * change.withdrawn
        time = display.local_time(change.ts, memory.zone)
        say(
            f"\n{time}  {change.summary}  #{change.id}{marks}",
            bold=True,
        )
        for line in () if change.failed else change.diff:
            say(f"  {line}", fg=_COLOURS.get(line[:1]))
