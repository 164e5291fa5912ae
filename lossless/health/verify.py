"""Checking the log, the blobs and the index against each other, and mending what can be."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from lossless import assistants
from lossless.forgetting.order import INDEX, Order
from lossless.forgetting.steps import finish
from lossless.importers import formats
from lossless.index import checking
from lossless.index.store import Index
from lossless.lll.events import event_on
from lossless.lll.markers import Markers
from lossless.log import blobs, conflict_copies, merging
from lossless.log.damage import damaged_lines, set_damage_aside
from lossless.log.days import Log
from lossless.log.history import History
from lossless.log.ledger import DayLedger
from lossless.log.rejected import Problem
from lossless.meaning import vectors
from lossless.pending import entries
from lossless.store import sqlite, state
from lossless.store.files import read_bytes, remove, replace_file
from lossless.store.home import Home

_REPAIR = "`lossless verify --repair` mends this."


class VerifyReport(NamedTuple):
    records: int
    problems: list[str]  # what is wrong now
    repaired: list[str]
    notes: list[str]  # lines from which something could not be derived. No repair changes that.

    @property
    def ok(self) -> bool:
        return not self.problems

    def to_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, **self._asdict()}


def verify(index: Index, *, repair: bool) -> VerifyReport:
    if not index.home.exists():
        return VerifyReport(0, [], [], [])
    report = _check(index)
    if not repair:
        return report
    _repair_log(index.log)
    # Whether or not a problem showed: a flipped bit among the words need not.
    _repair_index(index)
    finish(index.log, index)
    after = _check(index)
    return after._replace(repaired=[p for p in report.problems if p not in after.problems])


def _repair_log(log: Log) -> None:
    for path in _damaged_pending(log.home):
        entries.set_aside(log, path)
    with log.lock(), Markers(log.home).lock():
        cannot_repeat = _from_transcripts(log)
        for day in log.days():
            mended = merging.mend(log, day, cannot_repeat)
            if mended.lines:
                if not log.home.is_forgetting:
                    Order(step=INDEX).save(log)  # the index may hold what was forgotten, too
                log.replace_lines(day, mended.lines)
                DayLedger(log.home, day).rewrite(record for _, record in log.records(day))
            set_damage_aside(log, day)
        damaged = _damaged_marker_lines(log.home)
        if damaged:
            log.rejected.keep(damaged)
            lines = read_bytes(log.home.markers).split(b"\n")
            replace_file(log.home.markers, b"".join(x + b"\n" for x in lines if event_on(x)))


def _from_transcripts(log: Log) -> Callable[[str], bool]:
    """Return a test for the sessions of live assistants, whose every line has a time of its own."""
    sources = {known.name for known in formats.load(assistants.transcript_formats())}
    history = History(log)
    return cache(lambda session: history.facts_of(session).get("source") in sources)


def _repair_index(index: Index) -> None:
    home = index.home
    with index.log.lock():
        remove(home.path(state.KEYS))
        remove(home.path(state.LAST_SWEEP))
    vectors.drop_unsound(home)
    index.update(rebuild=True)
    with index.lock():
        # A rebuild in place reuses the file's free pages, and so can inherit their damage.
        is_sound = not checking.problems(index.log)
        if not is_sound:
            sqlite.delete_database(home.database)
    if not is_sound:
        index.update(rebuild=True)


def _check(index: Index) -> VerifyReport:
    log, home = index.log, index.home
    mendable: list[object] = []
    records = 0
    named: dict[str, int] = {}
    cannot_repeat = _from_transcripts(log)
    for day in log.days():
        with log.lock():  # or a line being written would look torn
            of_a_merge = merging.mend(log, day, cannot_repeat).problems
            damaged = damaged_lines(log, day, in_a_conflict=bool(of_a_merge))
        mendable += [*of_a_merge, *(problem for problem, _ in damaged)]
        for record_id, record in log.records(day):
            records += not record.is_companion
            named |= dict.fromkeys(blobs.named_by(record), record_id)
    mendable += (problem for problem, _ in _damaged_marker_lines(home))
    mendable += (Problem(str(path), None, entries.DAMAGED) for path in _damaged_pending(home))
    if home.is_forgetting:
        mendable.append("A `forget` was cut short.")
    with index.lock():
        of_the_index = checking.problems(log)
    mendable += of_the_index
    problems = [f"{problem} {_REPAIR}" for problem in mendable]
    problems += _unread_files(home)
    problems += (
        f"{home.blobs / name}, of record {record_id}, is missing or damaged. "
        "Import its source or a backup again."
        for name, record_id in named.items()
        if not blobs.is_sound(home, name)
    )
    return VerifyReport(records, problems, [], [] if of_the_index else checking.notes(log))


def _unread_files(home: Home) -> Iterator[str]:
    unread = "is not one of the home's own files, so it is not read."
    for kind in state.TABLE:
        if kind.merging == "nothing":
            continue
        step = "`lossless import` takes in its content; then move it away."
        if kind.merging == "by hand":
            step = "Carry over what you need from it, then move it away."
        for path in conflict_copies.of_kind(home, kind):
            yield f"{path} {unread} {step}"


def _damaged_pending(home: Home) -> list[Path]:
    return list(filter(entries.is_damaged, entries.files(home)))


def _damaged_marker_lines(home: Home) -> list[tuple[Problem, bytes]]:
    return [
        (Problem(str(home.markers), number, "It is not a marker event."), line + b"\n")
        for number, line in enumerate(read_bytes(home.markers).split(b"\n"), 1)
        if line.strip() and not event_on(line)
    ]
