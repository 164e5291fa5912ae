"""Taking records out of the log, and setting damaged lines aside."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from lossless.errors import BadInput
from lossless.log import blobs
from lossless.log.days import Log, record_on
from lossless.log.keys import tombstone_for
from lossless.log.rejected import Problem, Rejected
from lossless.record import Record, json_line, no_such_record, split_id

# Shorter text, such as "yes", stands in unrelated input too.
_SHORTEST_SECRET = 8


def damaged_lines(log: Log, day: str) -> list[tuple[Problem, bytes]]:
    damaged = []
    for number, line in log.lines(day):
        try:
            if line.strip():
                record_on(day, line)
        except BadInput as error:
            damaged.append((Problem(str(log.path(day)), number, str(error)), line))
    return damaged


def set_damage_aside(log: Log, day: str) -> None:
    """Move a day's unreadable lines to rejected/. Blank lines remain, so that ids hold."""
    if damaged := damaged_lines(log, day):
        Rejected(log.home).keep(damaged)
        log.replace_lines(day, {problem.line or 0: b"\n" for problem, _ in damaged})


def secrets_in(text: str) -> set[str]:
    """The text, and each word in it that looks like a key or a password."""
    words = (word.strip(".") for word in re.findall(r"[A-Za-z0-9_+/.-]{12,}", text))
    keys = {word for word in words if re.search(r"\d", word) and re.search("[A-Za-z]", word)}
    return {secret for secret in {text, *keys} if len(secret) >= _SHORTEST_SECRET}


def forget(log: Log, ids: Iterable[int], first: Callable[[list[Record]], None]) -> list[Record]:
    """Replace records with tombstones, after `first` has seen them. Returns what they were."""
    wanted: dict[str, set[int]] = defaultdict(set)
    for record_id in ids:
        wanted[split_id(record_id)[0]].add(record_id)
    with log.lock():
        found = {i: r for day in wanted for i, r in log.records(day) if i in wanted[day]}
        if missing := set().union(*wanted.values()) - found.keys():
            raise no_such_record(min(missing))
        doomed = {i: record for i, record in found.items() if not record.is_tombstone}
        # The tombstones come last: until then, a second run still knows what to look for.
        first(list(doomed.values()))
        for day in wanted:
            set_damage_aside(log, day)
        Rejected(log.home).blank_out(s for r in doomed.values() for s in secrets_in(r.text))
        for name in {name for r in doomed.values() for name in blobs.named_by(r)}:
            if set(ids_holding(log, [name])) <= doomed.keys():
                (log.home.blobs / name).unlink(missing_ok=True)
        for draft in log.home.root.rglob(".*.draft"):
            if draft.parent in (log.home.log, log.home.blobs, log.home.rejected):
                draft.unlink(missing_ok=True)
        for day, day_ids in wanted.items():
            tombstones = {split_id(i)[1]: tombstone_for(found[i]).to_line() for i in day_ids}
            log.replace_lines(day, tombstones)
    return list(doomed.values())


def ids_holding(log: Log, texts: Iterable[str]) -> list[int]:
    needles = {json_line(text)[1:-2] for text in texts}
    ids: set[int] = set()
    for day in log.days():
        content = log.path(day).read_bytes()
        for needle in filter(content.__contains__, needles):
            ids.update(record_id for record_id, _ in log.records(day, holding=needle))
    return sorted(ids)
