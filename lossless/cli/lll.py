"""lll and its subcommands."""

import click

from lossless import PRIORITIES, Marker
from lossless.cli.common import (
    json_option,
    open_memory,
    print_json,
    project_called,
    read_memory,
    say,
)
from lossless.display import by_priority, reach_of, visible

_COLOURS = dict(zip(PRIORITIES, ("red", "yellow", "green", "blue"), strict=True))
_PRIORITY = click.Choice(PRIORITIES, case_sensitive=False)


def _print(marker: Marker, as_json: bool) -> None:
    if as_json:
        return print_json(marker.to_dict())
    priority = click.style(f"{marker.priority:<8}", fg=_COLOURS[marker.priority])
    text = visible(" ".join(marker.text.split()))
    state = "  (done)" if marker.done else ""
    reach = visible(f"({reach_of(marker)})")
    click.echo(f"{marker.id:>3}  {priority}  {text}{state}  {click.style(reach, dim=True)}")


@click.group()
def lll() -> None:
    """Write the topic markers that the model reads."""


@lll.command()
@click.argument("text", nargs=-1, required=True)
@click.option("--priority", type=_PRIORITY, default="normal", help="Default: normal.")
@click.option("--project", metavar="DIR", help="The one project that it is for. Default: all.")
@json_option
def add(text: tuple[str, ...], priority: str, project: str | None, as_json: bool) -> None:
    """Mark the start of a topic."""
    memory = open_memory()
    marker = memory.lll.add(" ".join(text), priority, project=project_called(memory, project))
    _print(marker, as_json)


@lll.command("list")
@click.option("--all", "with_done", is_flag=True, help="Include markers that are done.")
@json_option
def list_(with_done: bool, as_json: bool) -> None:
    """List the open markers by priority."""
    markers = by_priority(read_memory().lll.list(all=with_done))
    if as_json:
        return print_json([marker.to_dict() for marker in markers])
    for marker in markers:
        _print(marker, False)
    if not markers:
        say("No open markers. Add one with `lossless lll add TEXT`.")


@lll.command()
@click.argument("id", type=int)
@click.argument("priority", type=_PRIORITY)
@json_option
def priority(id: int, priority: str, as_json: bool) -> None:
    """Set a marker's priority."""
    _print(read_memory().lll.priority(id, priority), as_json)


@lll.command()
@click.argument("id", type=int)
@json_option
def done(id: int, as_json: bool) -> None:
    """Mark a topic as done."""
    _print(read_memory().lll.done(id), as_json)


@lll.command()
@click.argument("id", type=int)
@json_option
def reopen(id: int, as_json: bool) -> None:
    """Open a marker again."""
    _print(read_memory().lll.reopen(id), as_json)


@lll.command()
@click.argument("id", type=int)
@click.argument("text", nargs=-1, required=True)
@json_option
def edit(id: int, text: tuple[str, ...], as_json: bool) -> None:
    """Change a marker's text."""
    _print(read_memory().lll.edit(id, " ".join(text)), as_json)


@lll.command()
@click.argument("id", type=int)
@json_option
def remove(id: int, as_json: bool) -> None:
    """Remove a marker for good. The others keep their ids."""
    marker = read_memory().lll.remove(id)
    if as_json:
        return print_json(marker.to_dict())
    say(f"Removed marker {marker.id}: {' '.join(marker.text.split())}")


@lll.command()
@click.option("--max-chars", type=int, default=1500, help="Default: 1500.")
@click.option("--project", help="The model's project. Default: this folder, if it is one.")
@json_option
def render(max_chars: int, project: str | None, as_json: bool) -> None:
    """Print the block that the model is shown."""
    memory = read_memory()
    if project is None and memory.sessions(project=".", limit=0).total:
        project = "."
    block = memory.lll.render(max_chars=max_chars, asked_in=project_called(memory, project))
    if as_json:
        return print_json({"block": block})
    say(block)
