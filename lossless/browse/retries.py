"""Failed commands: the next call of each that worked, and whether one is unresolved."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from lossless.recall.scope.sql import IN_LIST, name_list
from lossless.store.record import id_bounds
from lossless.store.sqlite import Connection
from lossless.toolcalls import shell

# A call that never ran: Claude Code's own refusals, and the person's.
_NOT_RUN = (
    "<tool_use_error>",
    "The user doesn't want to",
    "Permission to use",
    "[Request interrupted",
)
_MISTYPED = (
    r"(?im)^\W*usage:|(?:unknown|unrecognized|invalid) (?:option|flag|command|argument)"
    r"|(?:command|script|task)\b.{0,40}not found|no such file or directory|missing script"
    r"|no (?:rule to make target|task|matches found)|(?:syntax|parse) error near|did you mean"
)


class FailedCommand(NamedTuple):
    id: int
    ts: str
    session: str
    command: str
    worked_at: int | None  # the id of the next call of that command that worked
    is_unresolved: bool  # the session shows that it was left so


def failures(db: Connection, sessions: Iterable[str], start: str, end: str) -> list[FailedCommand]:
    """Return the commands that failed in these sessions, between two times, in order."""
    rows = db.execute(
        "select id, ts, session, command, failed,"
        " iif(failed, (select substr(text, 1, 1000) from records where id = result_id), '')"
        f" from calls where id between ? and ? and session {IN_LIST} and failed not null"
        " and (command not null or id in (select id from call_files where action != 'read'))"
        " and ts >= ? and ts < ? order by ts desc, id desc",
        (id_bounds(start)[0], id_bounds(end)[1], name_list(sessions), start, end),
    )
    found, later = [], defaultdict[str, _Later](_Later)
    for line, ts, session, command, failed, result in rows:
        since = later[session]
        if command is None:
            since.has_edits |= not failed
            continue
        steps = shell.steps(command)
        if not failed:
            since.worked.update(dict.fromkeys(steps or [command], line))
        elif not (result or "").startswith(_NOT_RUN):
            again = [since.worked.get(step, 0) for step in steps or [command]]
            is_open = since.leaves_open(steps) and not re.search(_MISTYPED, result or "")
            found.append(
                FailedCommand(
                    line, ts, session, command, max(again) if all(again) else None, is_open
                )
            )
            since.failed.update(steps)
    return found[::-1]


class _Later:
    """What a session did after a call."""

    def __init__(self) -> None:
        self.worked: dict[str, int] = {}  # by step, the nearest call
        self.failed: set[str] = set()
        self.has_edits = False

    def leaves_open(self, steps: list[str]) -> bool:
        """Return whether this shows that a failure stood: as a check, twice, or at the very end."""
        if not steps or self.has_edits:
            return False
        purposes = set(map(shell.purpose, steps))
        achieved = set(map(shell.purpose, self.worked))
        if shell.CHECK in purposes:
            return shell.CHECK not in achieved
        is_the_end = not (self.worked or self.failed)
        return is_the_end or (self.failed.issuperset(steps) and not purposes <= achieved)
