"""The person's latest turns, read from the ends of the day files without the index."""

from contextlib import suppress
from datetime import datetime, timedelta
from mmap import ACCESS_READ, mmap
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from lossless.config import Config
from lossless.display import project_name
from lossless.errors import BadInput
from lossless.log.days import Log
from lossless.record import Record, facts_in, format_ts, parse_ts

_USER_SPEECH = b'"role": "user", "type": "text"'
_SESSION_FACTS = b'"text": "{\\"about_session'
_TAIL_BYTES = 16 << 20
_BLOCK_BYTES = 1 << 20
_MOST_TURNS = 150
_MOST_DAYS = 4
WINDOW = timedelta(hours=6)
_BEFORE_A_GAP = 3


class Turn(NamedTuple):
    ts: str
    text: str
    other_project: str | None


def recent_turns(log: Log, config: Config, now: datetime, folder: str | None) -> list[Turn]:
    """The last few hours across all sessions, and the few turns before them, oldest first.

    `folder` is that of the conversation which will be shown them.
    """
    records = _recent_records(log, now)
    folders = _folders_of(log, {record.session for record in records}, now)
    return [
        Turn(record.ts, record.text, _name_if_other(folders.get(record.session), folder))
        for record in records
        if not (record.session in folders and config.excludes(folders[record.session]))
    ]


def _name_if_other(folder: str | None, here: str | None) -> str | None:
    """A subfolder or a worktree inside a project is no other project."""
    if not (folder and here):
        return None
    outer, inner = sorted((PureWindowsPath(folder), PureWindowsPath(here)))
    is_the_same = inner == outer or (
        outer in inner.parents and outer != PureWindowsPath(Path.home())
    )
    return None if is_the_same else project_name(folder)


def _folders_of(log: Log, sessions: set[str], now: datetime) -> dict[str, str]:
    """Where each session began, if it did so in the last few days."""
    folders: dict[str, str] = {}
    for day in _latest_days(log, now):
        if sessions <= folders.keys():
            break
        with (
            suppress(ValueError),  # an empty file has no map
            log.path(day).open("rb") as file,
            mmap(file.fileno(), 0, access=ACCESS_READ) as content,
        ):
            folders |= _folders_in(content)
    return folders


def _folders_in(content: mmap) -> dict[str, str]:
    folders: dict[str, str] = {}
    at = content.find(_SESSION_FACTS, max(len(content) - 4 * _TAIL_BYTES, 0))
    while at >= 0:
        end = content.find(b"\n", at) + 1 or len(content)
        with suppress(BadInput):
            record = Record.from_line(content[content.rfind(b"\n", 0, at) + 1 : end])
            if "project" in facts_in(record.text):
                folders.setdefault(record.session, facts_in(record.text)["project"])
        at = content.find(_SESSION_FACTS, end)
    return folders


def _latest_days(log: Log, now: datetime) -> list[str]:
    until = format_ts(now)
    return [day for day in log.days() if day <= until][: -_MOST_DAYS - 1 : -1]


def _recent_records(log: Log, now: datetime) -> list[Record]:
    until = format_ts(now)
    turns: list[Record] = []
    for day in _latest_days(log, now):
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
