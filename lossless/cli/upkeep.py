"""index, embed and watch."""

import signal
import sys
import threading
from datetime import datetime

import click

from lossless import Busy, WatchReport
from lossless.cli import model_offer
from lossless.cli.common import json_option, print_json, progress_bar, say, upkeep_memory
from lossless.display import counted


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
    """Fetch the model, and make vectors, newest first. Safe to interrupt."""
    memory = upkeep_memory()
    model_offer.fetch(memory)
    with progress_bar("Embedding") as progress:
        report = memory.embed(progress=progress)
    if as_json:
        return print_json(report.to_dict())
    if report.device:
        passages = counted(report.embedded, "passage")
        say(f"Embedded {passages} with {report.model} on {report.device}.")
    say(f"{report.covered:,} of {counted(report.speech, 'line')} of speech have vectors.")


@click.command()
@click.option("--once", is_flag=True, help="One pass, for cron. Exits with 1 if a source failed.")
@click.option("--interval", metavar="TIME", help='Such as 90 or "5m". Default: the setting.')
@click.option("--no-embed", is_flag=True, help="Leave vectors to `lossless embed`.")
@click.option("--background", is_flag=True, help="As the hook starts it: silent, and not for ever.")
@json_option
def watch(
    once: bool, interval: str | None, no_embed: bool, background: bool, as_json: bool
) -> None:
    """Keep importing `sources`, indexing and embedding, and answer the hook."""
    from lossless.watcher.background import answering_between, watch_for_hooks

    memory, stop = upkeep_memory(), threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    if background:
        return watch_for_hooks(memory.home, stop)
    passes = memory.watch(once=once, interval=interval, embed=not no_embed, stop=stop)
    if not (memory.settings.sources or (memory.home / "connected.jsonl").exists()):
        say("No sources are set. `lossless setup` finds them.", err=True)
    if not no_embed:
        model_offer.offer(memory, may_ask=False)
    failed = False
    try:
        for report in passes if once else answering_between(memory.home, passes):
            failed = bool(report.problems)
            _print_pass(report, as_json)
    except Busy:
        raise Busy(f"`lossless watch` or `serve` is already running for {memory.home}.") from None
    sys.exit(1 if once and failed else 0)


def _print_pass(report: WatchReport, as_json: bool) -> None:
    if as_json:
        return print_json(report.to_dict(), indent=None)
    for problem in report.problems:
        say(problem, err=True, fg="red")
    say(f"{datetime.now():%Y-%m-%d %H:%M:%S} {report.added:,} added, {report.embedded:,} embedded.")
