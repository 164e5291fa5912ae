"""repeats."""

from typing import Any

import click

from lossless import display
from lossless.cli.common import (
    filter_options,
    json_option,
    moment,
    now_option,
    print_json,
    read_memory,
    say,
)


@click.command()
@click.option("--markdown", is_flag=True, help="Print a list to copy into CLAUDE.md or AGENTS.md.")
@now_option
@filter_options
@json_option
def repeats(markdown: bool, now: str | None, as_json: bool, **filters: Any) -> None:
    """List the errors that recur, and what you keep having to say.

    To pin one, give its id to `lossless pin`.
    """
    memory = read_memory()
    found = memory.repeats(now=moment(now, memory.zone), **filters)
    if as_json:
        return print_json(found.to_dict())
    for each in found:
        if markdown:
            say(each.instruction)
            continue
        heading, *rest = display.repeat_lines(each, memory.zone)
        say(heading, bold=True)
        say("".join(f"  {line}\n" for line in rest))
    for note in found.notes:
        say(note, err=True)
