"""Failed commands, and the next call of each that worked."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from lossless.recall.scope.sql import IN_LIST, name_list
from lossless.store.record import id_bounds
from lossless.store.sqlite import Connection

# Parts of a command line that only prepare for it, or trim its output.
_BESIDE_THE_POINT = re.compile(r"(?:cd|head|tail|grep|cat|echo|export|tee|sort|wc|true)\b")
# A call that never ran: Claude Code's own refusals, and the person's.
_NOT_RUN = (
    "<tool_use_error>",
    "The user doesn't want to",
    "Permission to use",
    "[Request interrupted",
)


class FailedCommand(NamedTuple):
    id: int
    ts: str
    session: str
    command: str
    worked_at: int | None  # the id of the next call of that command that worked


def failures(db: Connection, sessions: Iterable[str], start: str, end: str) -> list[FailedCommand]:
    """Return the commands that failed in these sessions, between two times, in order."""
    rows = db.execute(
        "select id, ts, session, command, failed,"
        " iif(failed, (select substr(text, 1, 30) from records where id = result_id), '')"
        f" from calls where id between ? and ? and session {IN_LIST} and command not null"
        " and failed not null and ts >= ? and ts < ? order by ts desc, id desc",
        (id_bounds(start)[0], id_bounds(end)[1], name_list(sessions), start, end),
    )
    found, worked = [], dict[tuple[str, str], int]()
    for line, ts, session, command, failed, result in rows:
        parts = [(session, part) for part in _parts(command)]
        if not failed:
            worked.update(dict.fromkeys(parts, line))
        elif not (result or "").startswith(_NOT_RUN):
            later = [worked.get(part, 0) for part in parts]
            found.append(
                FailedCommand(line, ts, session, command, max(later) if all(later) else None)
            )
    return found[::-1]


def _parts(command: str) -> list[str]:
    # `make lint` has worked once `make fmt && make lint 2>&1 | tail` has.
    parts = [" ".join(x.split()) for x in re.split(r"&&|[;|\n]", re.sub(r"\d>&\d", "", command))]
    return [part for part in parts if part and not _BESIDE_THE_POINT.match(part)] or [command]
