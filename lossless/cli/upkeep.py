"""index, embed and watch."""

import json
import signal
import sys
from datetime import datetime

import click

from lossless.cli.common import json_option, print_json, progress_bar, say, upkeep_memory
from lossless.config import checked_setting
from lossless.display import counted
from lossless.errors import Busy


@click.command()
@click.option("--rebuild", is_flag=True, help="Start again from the log. Vectors are kept.")
@json_option
def index(rebuild: bool, as_json: bool) -> None:
    """Bring the index level with the log."""
    report = upkeep_memory().index(rebuild=rebuild)
    if as_json:
        return print_json(report.to_dict())
    for note in report.notes:
        say(note)
    say(
        f"{counted(report.days, 'day')} changed: {report.added:,} records added, "
        f"{report.removed:,} removed, {report.records:,} in all ({report.seconds:.2f} s)."
    )


@click.command()
@json_option
def embed(as_json: bool) -> None:
    """Make vectors for speech, newest first. Safe to interrupt."""
    with progress_bar("Embedding") as progress:
        report = upkeep_memory().embed(progress=progress)
    if as_json:
        return print_json(report.to_dict())
    if report.device:
        say(f"Embedded {counted(report.embedded, 'text')} with {report.model} on {report.device}.")
    say(f"{report.covered:,} of {counted(report.speech, 'line')} of speech have vectors.")


@click.command()
@click.option("--once", is_flag=True, help="One pass, for cron. Exits with 1 if a source failed.")
@click.option("--interval", metavar="TIME", help='Such as 90 or "5m". Default: the setting.')
@click.option("--no-embed", is_flag=True, help="Leave vectors to `lossless embed`.")
@json_option
def watch(once: bool, interval: str | None, no_embed: bool, as_json: bool) -> None:
    """Keep importing `sources`, indexing and embedding."""
    from lossless.watch import Pass, Watcher

    memory = upkeep_memory()
    seconds = checked_setting("interval", interval) if interval else None
    watcher = Watcher(memory, interval=seconds, embed=not no_embed)
    failed = False

    def report(done: Pass) -> None:
        nonlocal failed
        failed = bool(done.problems)
        if as_json:
            return click.echo(json.dumps(done.to_dict()))
        for problem in done.problems:
            say(problem, err=True, fg="red")
        say(f"{datetime.now():%Y-%m-%d %H:%M:%S} {done.added:,} added, {done.embedded:,} embedded.")

    if not (memory._config.sources or memory._home.connections.exists()):
        say("No sources are set. `lossless setup` finds them.", err=True)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: watcher.stop.set())
    try:
        watcher.run(report, once=once)
    except Busy:
        raise Busy(f"`lossless watch` or `serve` is already running for {memory.home}.") from None
    sys.exit(int(once and failed))
