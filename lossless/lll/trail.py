"""The person's latest turns, read from the ends of the day files without the index."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple

from lossless.display import project_name
from lossless.errors import BadInput
from lossless.log import companions
from lossless.log.days import Log, parsed
from lossless.log.history import History
from lossless.log.keys import State
from lossless.privacy.audience import Audience
from lossless.privacy.projects import Location
from lossless.store.record import USER_SPEECH_ON_LINE, Line, Record, format_ts, parse_ts

_TAIL_BYTES = 16 << 20
_BLOCK_BYTES = 1 << 20
_MAX_TURNS = 150
_MAX_DAYS = 4
WINDOW = timedelta(hours=6)
_BEFORE_A_GAP = 3


class TrailEntry(NamedTuple):
    ts: str
    text: str
    other_project: str | None


def recent_turns(log: Log, audience: Audience, now: datetime) -> list[TrailEntry]:
    """Return the audience's last few hours, and the few turns before them, oldest first."""
    facts_of = cache(History(log).facts_of)

    def may_see(session: str) -> bool:
        return audience.may_see(session, Location.of(facts_of(session)))

    def label(session: str) -> str | None:
        location = Location.of(facts_of(session))
        is_other = location.folder and not audience.is_own(location)
        return project_name(location.repository or location.folder or "") if is_other else None

    records = _recent_records(log, now, may_see)
    # A turn may repeat a password that only the unread part of the log shows to be one.
    if not (records and audience.masker.known.is_complete):
        return []
    lines = audience.release((Line(at, *each) for at, each in enumerate(records)), facts_of)
    entries = (TrailEntry(x.ts, x.text, label(records[x.id].session)) for x in lines)
    return list(map(audience.masker.mask_fields, entries))


def _recent_records(log: Log, now: datetime, may_see: Callable[[str], bool]) -> list[Record]:
    until = format_ts(now)
    turns: list[Record] = []
    for day in [day for day in log.days() if day <= until][: -_MAX_DAYS - 1 : -1]:
        withdrawn = _withdrawn(log, day)
        for turn in _last_turns(log, day):
            if withdrawn[turn]:
                withdrawn[turn] -= 1
            elif turn.ts <= until and may_see(turn.session):
                turns.append(turn)
        if len(turns) >= _MAX_TURNS or sum(_is_old(t, now) for t in turns) >= _BEFORE_A_GAP:
            break
    turns.reverse()
    turns.sort(key=lambda turn: turn.ts)
    return turns[max(sum(_is_old(turn, now) for turn in turns) - _BEFORE_A_GAP, 0) :]


def _withdrawn(log: Log, day: str) -> Counter[Record]:
    if not log.keys(day).has(State.MARK):
        return Counter()
    marks = (record for _, record in log.records(day, containing=companions.MARK_ON_LINE))
    places = [place for place, count in companions.changes_by_place(marks).items() if count % 2]
    records = dict(parsed(day, log.lines_containing(day, {place.ts.encode() for place in places})))
    ids = companions.ids_by_place(records)
    return Counter(records[ids[place]] for place in places if place in ids)


def _is_old(turn: Record, now: datetime) -> bool:
    return now - parse_ts(turn.ts) > WINDOW


def _last_turns(log: Log, day: str) -> list[Record]:
    """Return the last turns, newest first. It reads a bounded amount, since the hook waits."""
    turns: list[Record] = []
    with log.path(day).open("rb") as file:
        size = end = file.seek(0, 2)
        cut_line = b""
        while end and size - end < _TAIL_BYTES and len(turns) < _MAX_TURNS:
            start = file.seek(max(end - _BLOCK_BYTES, 0))
            block = file.read(end - start) + cut_line
            whole_from = (block.find(b"\n") + 1 or len(block)) if start else 0
            cut_line, end, at = block[:whole_from], start, len(block)
            while (
                len(turns) < _MAX_TURNS
                and (at := block.rfind(USER_SPEECH_ON_LINE, whole_from, at)) > 0
            ):
                line_end = block.find(b"\n", at) + 1 or len(block)
                with suppress(BadInput):
                    turns.append(Record.from_line(block[block.rfind(b"\n", 0, at) + 1 : line_end]))
    return turns
