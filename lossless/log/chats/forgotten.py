"""What is kept of a chat's forgotten lines, since its app goes on sending them.

forgotten-turns.jsonl has a digest of each line that was forgotten whole. A line that only lost a
string has none, which would confirm a guess. It is known by the words around the gap.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from lossless.log import companions
from lossless.log.chats.said import Said, apps_key
from lossless.log.companions import About, Position
from lossless.store import state
from lossless.store.files import append_lines, read_objects
from lossless.store.home import Home
from lossless.store.record import FORGOTTEN, Record, json_line

_CONTEXT_CHARS = 16
_FEWEST_CONTEXT_CHARS = 12


class Trace(NamedTuple):
    """What matching needs to know of a line."""

    role: str
    type: str
    key: int
    is_relayed: bool  # a model wrote it
    # What its companions stated, which are forgotten with it.
    changes: int = 0
    after: str | None = None

    @classmethod
    def of(cls, record: Record) -> "Trace":
        is_speech = record.type == "text"
        key = Said(record.role, record.text).key if is_speech else apps_key(record.text)
        return cls(record.role, record.type, key, record.model is not None)


def traces_in(path: Path) -> dict[str, Trace]:
    """Return each trace by the text of its line's tombstone."""
    return {
        str(entry["tombstone"]): Trace._make(map(entry.get, Trace._fields))
        for entry in read_objects(path)
        if _is_whole(entry)
    }


def _is_whole(entry: dict[str, Any]) -> bool:
    has_numbers = all(isinstance(entry.get(name), int) for name in ("key", "changes"))
    return has_numbers and entry.keys() >= {"tombstone", *Trace._fields}


def traces_of(day: Mapping[int, Record], ids: Iterable[int]) -> dict[int, Trace]:
    """Return the traces of some of a day's records."""
    stated: dict[Position, About] = defaultdict(About)
    for place, about in companions.stated_by(day.values()):
        stated[place] = stated[place].and_then(about)
    abouts = {line: stated[place] for place, line in companions.ids_by_place(day).items()}
    return {
        i: Trace.of(day[i])._replace(changes=abouts[i].change or 0, after=abouts[i].after)
        for i in ids
    }


def keep_traces(home: Home, traces: Iterable[tuple[str, Trace]]) -> None:
    """Add those that the home lacks. The caller holds the log's lock."""
    path = home.path(state.FORGOTTEN_TURNS)
    known = traces_in(path)
    new = [{"tombstone": text} | trace._asdict() for text, trace in traces if text not in known]
    if new:
        append_lines(path, [b"".join(map(json_line, new))])


class Gaps:
    """The places in chats from which strings were taken out."""

    def __init__(self) -> None:
        self._contexts: set[tuple[str, str]] = set()

    def note(self, redacted: str) -> None:
        for before, after in pairwise(redacted.split(FORGOTTEN)):
            context = before[-_CONTEXT_CHARS:], after[:_CONTEXT_CHARS].partition("\n")[0]
            if sum(map(len, context)) >= _FEWEST_CONTEXT_CHARS:
                self._contexts.add(context)

    def applied_to(self, text: str) -> str:
        """Return a text without whatever stands in one of those places."""
        for before, after in self._contexts:
            if before in text and after in text:
                start = f"(?<={re.escape(before)})" if before else "^"
                end = f"(?={re.escape(after)})" if after else "$"
                text = re.sub(f"(?ms){start}.{{1,4000}}?{end}", FORGOTTEN, text)
        return text
