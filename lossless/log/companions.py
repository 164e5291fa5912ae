"""Companion records: what a source states about a line, beyond the line's seven fields.

A companion has its line's time and session, and names it by its place among the lines that share
both. An id would differ between homes, and a hash of the text would outlive `forget --text`.
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from lossless.log.redaction import Redactor
from lossless.store.record import (
    ABOUT_RECORD_PREFIX,
    ABOUT_USAGE_PREFIX,
    FORGOTTEN,
    FORGOTTEN_COMPANION,
    OWN_ACTOR,
    Record,
    is_timestamp,
)

MARK_PREFIX = ABOUT_RECORD_PREFIX + '{"withdrawn": '
MARK_ON_LINE = json.dumps(MARK_PREFIX)[:-1].encode()
_encode = json.JSONEncoder(ensure_ascii=False).encode
_LARGEST_NUMBER = 1 << 53


class Position(NamedTuple):
    """A line's time and session, and how many lines with both stand ahead of it in its day."""

    ts: str
    session: str
    n: int = 0


class About(NamedTuple):
    """What a companion states about its line. None is for what it leaves open."""

    change: int | None = None  # how often the line was withdrawn or put back: odd if it is out
    call: str | None = None  # the source's id for the call
    tool: str | None = None  # for a call whose text does not begin with the tool's name
    results: list[Position] | None = None  # an empty result has no line
    failed: bool | None = None
    exit_code: int | None = None
    shape: Any = None  # see `arguments.shape_of`
    after: str | None = None  # the time of the turn that it follows, if not the one before it
    response: str | None = None  # the id by which a later request may name this reply
    pin: int | None = None  # how often the person pinned or unpinned it: odd if it is pinned

    def and_then(self, later: "About") -> "About":
        """Return what this and a later companion of the same line state together."""
        both = self._replace(**{key: x for key, x in later._asdict().items() if x is not None})
        if self.results and later.results is not None:
            both = both._replace(results=self.results + later.results)
        return both._replace(
            change=max(self.change or 0, later.change or 0) or None,
            pin=max(self.pin or 0, later.pin or 0) or None,
        )


class Tokens(NamedTuple):
    """`input` leaves out what was read from a cache, or written to it."""

    input: int | None = None
    output: int | None = None
    cache_read: int | None = None
    cache_write: int | None = None


class Tally(NamedTuple):
    """The tokens of a run of replies. A later tally `since` the same reply takes its place."""

    since: str
    model: str | None
    tokens: Tokens


def about_record(place: Position, about: About) -> Record:
    """Return the companion that states this about the line in this place."""
    stated = {key: value for key, value in about._asdict().items() if value is not None}
    if about.change is not None:
        stated = {"withdrawn": bool(about.change % 2)} | stated
    if about.results:
        stated["results"] = [
            [ts, n] if session == place.session else [ts, n, session]
            for ts, session, n in about.results
        ]
    if place.n:
        stated["n"] = place.n
    return _companion(place.ts, place.session, ABOUT_RECORD_PREFIX, stated)


def about_usage(ts: str, session: str, tally: Tally) -> Record:
    stated = {"since": tally.since, "model": tally.model} | tally.tokens._asdict()
    known = {key: value for key, value in stated.items() if value is not None}
    return _companion(ts, session, ABOUT_USAGE_PREFIX, known)


def _companion(ts: str, session: str, prefix: str, stated: dict[str, Any]) -> Record:
    return Record(ts, OWN_ACTOR, "system", "meta", f"{prefix}{_encode(stated)}}}", None, session)


@lru_cache(maxsize=4096)  # an index pass reads each twice
def parse(ts: str, session: str, text: str) -> tuple[Position, About] | None:
    """Return the place that a companion names and what it states, or None if it names none."""
    try:
        stated = json.loads(text)["about_record"]
        results = stated.get("results")
        about = About(
            change=whole_number(stated.get("change")),
            call=_text(stated.get("call")),
            tool=_text(stated.get("tool")),
            results=results and [_place(session, *each) for each in results],
            failed=stated["failed"] if isinstance(stated.get("failed"), bool) else None,
            exit_code=whole_number(stated.get("exit_code")),
            shape=stated.get("shape"),
            after=_text(stated.get("after")),
            response=_text(stated.get("response")),
            pin=whole_number(stated.get("pin")),
        )
        return Position(ts, session, int(stated.get("n", 0))), about
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
        return None


def stated_by(records: Iterable[Record]) -> Iterator[tuple[Position, About]]:
    """Yield what each companion among these records states, and about which place."""
    found = (parse(each.ts, each.session, each.text) for each in records if each.is_companion)
    return filter(None, found)


def _place(own_session: str, ts: str, n: int, session: str | None = None) -> Position:
    if not is_timestamp(ts):
        raise ValueError
    return Position(ts, str(session or own_session), int(n))


def read_tally(text: str) -> Tally | None:
    try:
        stated = json.loads(text)["about_usage"]
        tokens = Tokens(*(whole_number(stated.get(name)) for name in Tokens._fields))
        return Tally(str(stated["since"]), _text(stated.get("model")), tokens)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def whole_number(value: Any) -> int | None:
    """Return the value if it is an integer that SQLite and JSON both hold."""
    return value if type(value) is int and abs(value) < _LARGEST_NUMBER else None


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) else None


def places_of(lines: Iterable[tuple[int, str, str]]) -> Iterator[tuple[Position, int]]:
    """Yield the place and id of each line, given as id, time and session in order of id."""
    ahead: Counter[tuple[str, str]] = Counter()
    for record_id, ts, session in lines:
        yield Position(ts, session, ahead[ts, session]), record_id
        ahead[ts, session] += 1


def ids_by_place(records: Mapping[int, Record]) -> dict[Position, int]:
    """Return each record's id by its position, for a whole day or for all at certain times."""
    lines = ((i, each.ts, each.session) for i, each in records.items() if not each.is_companion)
    return dict(places_of(lines))


def changes_by_place(records: Iterable[Record]) -> Counter[Position]:
    """Return how often each line was withdrawn or put back, as these marks state it."""
    changes: Counter[Position] = Counter()
    for place, about in stated_by(records):
        changes[place] = max(changes[place], about.change or 0)
    return changes


def forgotten(companion: Record) -> Record:
    """Return what takes a companion's line. It needs no key: a forgotten line gets no other."""
    return companion._replace(text=FORGOTTEN_COMPANION)


def contains_text(companion: Record, texts: Redactor) -> bool:
    """Return whether one of the texts stands in what the companion took from its source."""
    found, tally = (
        parse(companion.ts, companion.session, companion.text),
        read_tally(companion.text),
    )
    taken = (
        [found[1].call, found[1].tool, found[1].shape, found[1].response]
        if found
        else tally and tally[:2]
    )
    written = _encode([each for each in taken or () if each])
    return bool(texts.spans(written))


def outlived(records: Mapping[int, Record]) -> list[int]:
    """Return the ids of those of a day's companions that tell of forgotten text."""
    companions = {i: each for i, each in records.items() if each.is_companion}
    ids = ids_by_place(records) if companions else {}
    found = []
    for companion_id, companion in companions.items():
        stated = parse(companion.ts, companion.session, companion.text)
        if stated and stated[0] in ids:
            line = records[ids[stated[0]]]
            if line.is_tombstone or (stated[1].shape is not None and FORGOTTEN in line.text):
                found.append(companion_id)
    return found
