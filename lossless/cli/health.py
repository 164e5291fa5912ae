"""status and verify."""

import sys
from typing import Any

import click

from lossless import display
from lossless.cli.common import json_option, print_json, read_memory, say
from lossless.display import byte_size, counted, local_time, some_of


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Print counts, span, sizes, freshness and recent failures."""
    memory = read_memory()
    facts, zone = memory.status(), memory.zone
    if as_json:
        return print_json(facts)
    types = ", ".join(f"{count:,} {kind}" for kind, count in facts["by_type"].items())
    rows = {
        "Home": facts["home"],
        "Records": f"{facts['records']:,} ({types})",
        "Span": "nothing yet; start with `lossless setup` or `lossless import`",
        "Size": ", ".join(f"{part} {byte_size(size)}" for part, size in facts["bytes"].items()),
        "Vectors": "{covered:,} of {speech:,} lines of speech".format(**facts["vectors"]),
        "Markers": f"{facts['open_markers']} open",
        "Watcher": _watcher(facts["watcher"]),
    }
    if facts["model"]["advice"]:
        rows["Vectors"] += f". {facts['model']['advice']}"
    elif facts["vectors"]["speech"] and not facts["vectors"]["covered"]:
        rows["Vectors"] += "; `lossless embed` makes them"
    if facts["records"]:
        rows["Span"] = (
            f"{local_time(facts['first'], zone)} to {local_time(facts['last'], zone)} ({zone}), "
            f"{counted(facts['days'], 'day')}, {counted(facts['sessions'], 'session')}"
        )
    last = facts["last_pass"]
    if last:
        rows["Last pass"] = (
            f"{local_time(last['ts'], zone)}, {last['kind']}, {last['seconds']:.2f} s"
        )
    if facts["rejected"]:
        rows["Rejected"] = f"{counted(facts['rejected'], 'line')}, in {memory.home / 'rejected'}"
    if facts["damaged_lines"]:
        rows["Damaged"] = f"{counted(facts['damaged_lines'], 'line')}; run `lossless verify`"
    if facts["unsaved"]:
        rows["Unsaved"] = (
            f"{counted(len(facts['unsaved']), 'transcript')} may have lines not saved yet: "
            f"{some_of(facts['unsaved'], most=3, separator=', ')}. "
            "The next hook or the proxy saves them, as does `lossless watch --once`."
        )
    if facts["index_is_behind"]:
        rows["Index"] = "another process is updating it, so these figures lack the newest lines"
    if facts["forgetting"]:
        rows["Forget"] = "begun, but not complete; `lossless index` finishes it"
    for label, value in rows.items():
        say(f"{label:<10} {value}")
    for each in facts["exclude"]:
        places = some_of(list(dict.fromkeys([*each["paths"], *each["projects"]])), 5, ", ")
        hidden = f"; {counted(each['sessions'], 'stored session')} hidden from models"
        matches = f"matches {places or 'imported files'}{hidden * bool(each['sessions'])}"
        if not (places or each["sessions"]):
            matches = "matches nothing so far"
        say(f"{'Exclude':<10} {each['entry'].strip()}: {matches}")
    if facts["service"]:
        say(f"{'Service':<10} running")
    if facts["proxy"]["has_upstream"] or facts["proxy"]["address"]:
        say(f"{'Proxy':<10} {facts['proxy']['address'] or 'not running'}")
    for each in facts["assistants"]:
        state = "connected" if each["connected"] else "not connected"
        saved = each["last_saved"]
        latest = f"last saved a line of {local_time(saved, zone)}" if saved else "nothing saved"
        say(f"{'Assistant':<10} {each['name']}: {state}, {latest}")
        if each["unread"]:
            say(f"{'':<10} {display.unread_transcript(each['unread'])}", fg="yellow")
    for failure in facts["failures"]:
        time = local_time(failure["ts"], zone)
        say(f"{'Failure':<10} {time}, {failure['origin']}: {failure['message']}", fg="red")


def _watcher(facts: dict[str, Any] | None) -> str:
    if not facts:
        return "not running"
    process = f"running as process {facts['pid']}" if facts["pid"] else "running"
    return f"{process}; hooks recall by words{' and meaning' if facts['has_model'] else ' alone'}"


@click.command()
@click.option(
    "--repair", is_flag=True, help="Rebuild the index, and move half-written lines to rejected/."
)
@json_option
def verify(repair: bool, as_json: bool) -> None:
    """Check the log, blobs and index. Exits with 1 if they differ."""
    report = read_memory().verify(repair=repair)
    if as_json:
        print_json(report.to_dict())
    else:
        for problem in report.repaired:
            say(f"Repaired: {problem.partition(' `lossless')[0]}")
        for note in report.notes:
            say(f"Note: {note}")
        for problem in report.problems:
            say(problem, fg="red")
        outcome = counted(len(report.problems), "problem")
        say(f"{counted(report.records, 'record')} checked, {outcome}.")
    sys.exit(0 if report.ok else 1)
