"""Mending a day file after git or a sync tool: conflicts, doubled lines and restored ones."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from lossless.log import companions, identity, redaction
from lossless.log.days import Log, parsed
from lossless.log.ledger import DayLedger
from lossless.log.rejected import Problem
from lossless.store.record import Record, make_id, split_id

_MARKER = rb"(<{7}|\|{7}|={7}|>{7})(?: .*)?\r?\n?"
_BLANK = b"\n"


class Repaired(NamedTuple):
    problems: list[Problem]
    lines: dict[int, bytes]  # what each line that changes becomes, by its number


class _Conflict(NamedTuple):
    """Line numbers."""

    start: int
    end: int
    ours: list[int]
    theirs: list[int]


def is_marker(line: bytes) -> bool:
    """Return whether git wrote the line, around a conflict."""
    return line[:1] in b"<|=>" and bool(re.fullmatch(_MARKER, line))


def mend(log: Log, day: str, cannot_repeat: Callable[[str], bool]) -> Repaired:
    """Work out a day's faults and their cure. Nothing is written.

    `cannot_repeat` tells whether a session's source never says one thing twice, far apart.
    """
    path, lines = str(log.path(day)), dict(log.lines(day))
    records = {split_id(i)[1]: record for i, record in parsed(day, lines.items())}
    causes: dict[int, str] = {}
    is_rebasing = any(log.home.root.glob(".git/rebase-*"))
    conflicts = list(_conflicts(lines, is_rebasing=is_rebasing))
    theirs = [number for conflict in conflicts for number in conflict.theirs if number in records]
    dropped = {n for c in conflicts for n in range(c.start, c.end + 1)}
    dropped.difference_update(*((*c.ours, *c.theirs) for c in conflicts))
    standing = {number: record for number, record in records.items() if number not in dropped}
    for number, twin in _repeats(standing, theirs, cannot_repeat):
        merged = _most_forgotten(standing[twin], standing[number])
        if standing[number] == standing[twin]:
            causes[number] = f"It doubles line {twin}."
        else:
            whole = twin if merged != standing[twin] else number
            causes[whole] = f"It contains what was forgotten in line {twin + number - whole}."
        standing[twin] = merged
        dropped.add(number)
        del standing[number]
    existing = set(standing.values())
    for number, record in DayLedger(log.home, day).restored(standing).items():
        causes[number], standing[number] = "It was forgotten, and has been put back.", record
        if record in existing:
            dropped.add(number)
    for number in companions.outlived(standing):
        causes[number] = "It tells of a line that was forgotten."
        standing[number] = companions.forgotten(standing[number])
    after = {
        number: standing[number].to_line() if standing.get(number) != records.get(number) else line
        for number, line in lines.items()
        if number not in dropped
    }
    if conflicts:
        own_count = _lines_before_the_merge(log.path(day), is_rebasing=is_rebasing)
        after = _renumbered(after, conflicts, own_count)
    problems = [Problem(path, c.start, "A git conflict begins here.") for c in conflicts]
    problems += (
        Problem(path, number, f"{cause} Its id is {make_id(day, number)}.")
        for number, cause in sorted(causes.items())
    )
    changed = {
        n: after.get(n, _BLANK) for n in lines | after if after.get(n, _BLANK) != lines.get(n)
    }
    return Repaired(problems, changed if problems else {})


def _conflicts(lines: dict[int, bytes], *, is_rebasing: bool) -> Iterator[_Conflict]:
    # In a rebase, and when a stash is applied, this machine's side is the second.
    sides: dict[bytes, list[int]] = {}
    start, side = 0, b""
    for number, line in lines.items():
        if not is_marker(line):
            if start:
                sides.setdefault(side, []).append(number)
            continue
        side = line[:1]
        if side == b"<":
            start, sides = number, {}
        elif side == b">" and start:
            first, second = sides.get(b"<", []), sides.get(b"=", [])
            is_swapped = is_rebasing or b"Stashed changes" in line
            yield _Conflict(start, number, *((second, first) if is_swapped else (first, second)))
            start = 0


def _repeats(
    records: dict[int, Record], theirs: list[int], cannot_repeat: Callable[[str], bool]
) -> list[tuple[int, int]]:
    """Return each line that only repeats another, with that other."""
    repeats: list[tuple[int, int]] = []
    free: dict[str, list[int]] = {}
    for number in sorted(records.keys() - set(theirs)):
        free.setdefault(records[number].ts, []).append(number)
    for are_alike in (_have_one_key, _are_versions):
        for number in sorted(set(theirs).difference(n for n, _ in repeats)):
            others = free.get(records[number].ts, [])
            twin = next((n for n in others if are_alike(records[n], records[number])), None)
            if twin:
                others.remove(twin)
                repeats.append((number, twin))
    # A conflict that was settled by keeping both sides has left no markers.
    earlier: dict[Record, list[int]] = {}
    # Each session's latest lines of one time. Companions come late, and so have runs of their own.
    runs: dict[tuple[str, bool], list[int]] = {}
    for number in sorted(records.keys() - set(theirs)):
        record = records[number]
        run = runs.setdefault((record.session, record.is_bookkeeping), [])
        if run and records[run[0]].ts != record.ts:
            for each in run:
                earlier.setdefault(records[each], []).append(each)
            run.clear()
        if earlier.get(record) and not record.is_tombstone and cannot_repeat(record.session):
            repeats.append((number, earlier[record].pop(0)))
        else:
            run.append(number)
    return repeats


def _have_one_key(one: Record, other: Record) -> bool:
    return identity.key_of(one) == identity.key_of(other)


def _are_versions(one: Record, other: Record) -> bool:
    stones = [each for each in (one, other) if each.is_tombstone]
    if len(stones) == 1:
        return identity.stands_exactly_for(stones[0], other if stones[0] is one else one)
    return one.ts == other.ts and identity.are_versions(one, other, any_session=False)


def _most_forgotten(one: Record, other: Record) -> Record:
    """Return the version of a record that honours what either machine forgot."""
    if one.is_tombstone or other.is_tombstone:
        return one if one.is_tombstone else other
    return one._replace(text=redaction.merged(one.text, other.text))


def _lines_before_the_merge(path: Path, *, is_rebasing: bool) -> int | None:
    """Ask git how long this machine's version of a file was. None if git cannot say."""
    import subprocess

    command = ["git", "-C", str(path.parent), "show", f":{3 if is_rebasing else 2}:./{path.name}"]
    try:
        return subprocess.run(command, capture_output=True, check=True).stdout.count(b"\n")
    except (OSError, subprocess.CalledProcessError):
        return None


def _renumbered(
    lines: dict[int, bytes], conflicts: list[_Conflict], own_count: int | None
) -> dict[int, bytes]:
    """Give this machine's lines the numbers that they had before git put its markers in.

    Those that were written since the merge keep theirs, and so do the other machine's if they can.
    """
    end = max([conflicts[-1].end, *lines])
    foreign = {n for c in conflicts for n in range(c.start, c.end + 1) if n not in c.ours}
    own = [number for number in range(1, end + 1) if number not in foreign][:own_count]
    placed = {new: lines[old] for new, old in enumerate(own, 1) if old in lines}
    others = sorted(lines.keys() - set(own))
    placed |= {number: lines[number] for number in others if number > len(own)}
    displaced = [lines[number] for number in others if number <= len(own)]
    return placed | dict(enumerate(displaced, end + 1))
