"""import and append."""

import sys
from collections.abc import Sequence
from typing import Any

import click

from lossless import ROLES, TYPES, ImportReport, Memory
from lossless.cli.common import json_option, open_memory, print_json, progress_bar, say
from lossless.cli.forgetting import offer_to_forget

_PRINTED = 20


def import_with_progress(memory: Memory, paths: Sequence[str], **options: Any) -> ImportReport:
    with progress_bar("Importing") as progress:
        return memory.import_paths(paths, progress=progress, **options)


def print_report(memory: Memory, report: ImportReport) -> None:
    for note in report.notes[:_PRINTED]:
        say(f"Note: {note}")
    for problem in report.problems[:_PRINTED]:
        say(str(problem), err=True, fg="red")
    if max(report.rejected, len(report.notes)) > _PRINTED:
        say("There are more notes or problems; --json lists them.", err=True)
    if any(problem.line for problem in report.problems):
        say(f"Rejected lines are kept in {memory.home / 'rejected'}.", err=True)
    say(f"{report}.")
    for source in sorted(report.sources_in_no_project()):
        command = f"lossless move --source {source} --to NAME"
        say(f"No character or project is told of these chats. To give them to one: {command}")


@click.command("import")
@click.argument("paths", nargs=-1, required=True)
@click.option("--notes", is_flag=True, help="Also take Markdown and text files, as notes.")
@click.option("--encoding", help="For files that are not Unicode, such as cp932.")
@click.option("--forget", is_flag=True, help="Forget here what an imported home has forgotten.")
@json_option
def import_(paths: tuple[str, ...], forget: bool, as_json: bool, **options: Any) -> None:
    """Import transcripts from files, folders or - (standard input).

    The format is told from the content, and nothing is added twice. The exit status is 1 if
    anything was rejected; the rest is imported all the same.
    """
    memory = open_memory()
    report = import_with_progress(memory, paths, **options)
    if as_json:
        print_json(report.to_dict())
    else:
        print_report(memory, report)
    if report.forgotten_there or report.redacted_there:
        offer_to_forget(memory, report, yes=forget, err=as_json)
    # Now, so that the first question does not wait for it and a plain Datasette has a file.
    memory.index()
    sys.exit(1 if report.rejected else 0)


@click.command()
@click.argument("text", default="-")
@click.option("--role", type=click.Choice(ROLES), default="user", help="Default: user.")
@click.option("--session", help="Default: one session for each day.")
@click.option("--project", help="A folder, or a plain name such as a character's.")
@click.option("--actor", help="The speaker's name.")
@click.option("--type", type=click.Choice(TYPES), default="text", help="Default: text.")
@click.option("--model", help="The model that said it.")
@click.option("--ts", metavar="TIME", help="When it was said. Default: now.")
@json_option
def append(text: str, as_json: bool, **fields: Any) -> None:
    """Add one record and print its id. Without TEXT, read standard input."""
    if text == "-":
        text = sys.stdin.buffer.read().decode("utf-8", "surrogateescape")
    record_id = open_memory().append(text, **fields)
    print_json({"id": record_id} if as_json else record_id)
