"""The person's latest turns, read from the ends of the day files without the index."""

from contextlib import suppress
from datetime import datetime, timedelta

from lossless.errors import BadInput
from lossless.log.days import Log
from lossless.record import Record, format_ts, parse_ts

_USER_SPEECH = b'"role": "user", "type": "text"'
_TAIL_BYTES = 16 << 20
_BLOCK_BYTES = 1 << 20
_MOST_TURNS = 150
_MOST_DAYS = 4
WINDOW = timedelta(hours=6)
_BEFORE_A_GAP = 3


def recent_turns(log: Log, now: datetime) -> list[Record]:
    """The last few hours across all sessions, and the few turns before them, oldest first."""
    until = format_ts(now)
    turns: list[Record] = []
    for day in [day for day in log.days() if day <= until][: -_MOST_DAYS - 1 : -1]:
        turns += (turn for turn in _last_turns(log, day) if turn.ts <= until)
        if len(turns) >= _MOST_TURNS or sum(_is_old(t, now) for t in turns) >= _BEFORE_A_GAP:
            break
    turns.reverse()
    turns.sort(key=lambda turn: turn.ts)
    return turns[max(sum(_is_old(turn, now) for turn in turns) - _BEFORE_A_GAP, 0) :]


def _is_old(turn: Record, now: datetime) -> bool:
    return now - parse_ts(turn.ts) > WINDOW


def _last_turns(log: Log, day: str) -> list[Record]:
    """Latest arrival first. Reads backwards, a bounded amount, since the hook waits for it."""
    turns: list[Record] = []
    with log.path(day).open("rb") as file:
        size = end = file.seek(0, 2)
        cut_line = b""
        while end and size - end < _TAIL_BYTES and len(turns) < _MOST_TURNS:
            start = file.seek(max(end - _BLOCK_BYTES, 0))
            block = file.read(end - start) + cut_line
            whole_from = (block.find(b"\n") + 1 or len(block)) if start else 0
            cut_line, end, at = block[:whole_from], start, len(block)
            while (
                len(turns) < _MOST_TURNS and (at := block.rfind(_USER_SPEECH, whole_from, at)) > 0
            ):
                line_end = block.find(b"\n", at) + 1 or len(block)
                with suppress(BadInput):
                    turns.append(Record.from_line(block[block.rfind(b"\n", 0, at) + 1 : line_end]))
    return turns
