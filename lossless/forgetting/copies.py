"""Records that only repeat forgotten ones: Lossless's own quotations, replays and titles.

Imports now store references in their place, but older homes hold them, and so does any home that
read a fork before its parent.
"""

import html
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta

from lossless.log import quotations
from lossless.log.days import Log, parsed
from lossless.log.redaction import SHORTEST_SECRET
from lossless.store.record import (
    OWN_ACTOR,
    OWN_TAG,
    REPLAY_BURST,
    Record,
    facts_in,
    facts_stated_by,
    format_ts,
    is_replay,
    parse_ts,
)

# A record, and the piece to take out of it. "" stands for all of it.
Copies = dict[int, tuple[Record, str]]
Facts = Mapping[str, Mapping[int, Record]]

_OPENING_CHARS = 16
_SYSTEM_META = b'", "role": "system", "type": "meta"'
_NOT_A_TOOL = tuple(f'"actor": "{actor}'.encode() + _SYSTEM_META for actor in ("system", OWN_ACTOR))
# The block's trail reaches back this far.
_TRAIL = timedelta(days=7)
_LONGEST_TURN = timedelta(days=1)


def find(log: Log, originals: Mapping[int, Record], texts: Sequence[str], whole: bool) -> Copies:
    """Return the copies of these records, which are forgotten `whole` or lose these texts."""
    facts = log.facts_by_session()
    found = dict(_quotations(log, originals)) | dict(_titles(facts, originals, texts, whole))
    if whole:  # a text is taken out of a replay as out of any record
        found |= _replays(log, facts, list(originals.values()))
    return found


def _quotations(
    log: Log, originals: Mapping[int, Record]
) -> Iterator[tuple[int, tuple[Record, str]]]:
    # A quotation may be cut anywhere, but it names its line's id or has the line's opening.
    openings: dict[str, str] = {}
    for record in originals.values():
        for text in _titles_in(record) if record.is_session_facts else [record.text]:
            if record.type == "text" or record.is_session_facts:
                openings[_letters(text[:500])[:_OPENING_CHARS]] = record.ts
    short = {each: ts for each, ts in openings.items() if 0 < len(each) < _OPENING_CHARS}
    for record_id, record in _own_output(log):
        letters = _letters(record.text)
        pieces = (letters[at : at + _OPENING_CHARS] for at in range(len(letters)))
        if (
            not quotations.ids_in(record.text).isdisjoint(originals)
            or any(piece in openings for piece in pieces if piece not in short)
            or any(
                each in letters and _is_near(ts, record.ts, _TRAIL) for each, ts in short.items()
            )
        ):
            yield record_id, (record, "")


def _own_output(log: Log) -> Iterator[tuple[int, Record]]:
    """Yield what the hook or the server said, and results of `lossless` in a shell."""
    for day in log.days():
        lines = (
            (number, line)
            for number, line in log.lines_containing(day, [_SYSTEM_META])
            if OWN_TAG.encode() in line or not any(each in line[:120] for each in _NOT_A_TOOL)
        )
        for record_id, record in parsed(day, lines):
            has_quotations = quotations.without_quotations(record) != record
            if has_quotations or (OWN_TAG not in record.text and record.actor != OWN_ACTOR):
                yield record_id, record


def _letters(text: str) -> str:
    """Return a text without what quoting changes: white space, marks and escapes."""
    text = re.sub(r"\\u([0-9a-f]{4})", lambda code: chr(int(code[1], 16)), html.unescape(text))
    return re.sub(r"\\[nrt]|[\W_]+", "", text)


def _is_near(earlier: str, later: str, reach: timedelta) -> bool:
    return timedelta(0) <= parse_ts(later) - parse_ts(earlier) <= reach


def _titles_in(record: Record) -> list[str]:
    stated = facts_in(record.text)
    return [stated[key] for key in ("title", "name", "title_of_another") if stated.get(key)]


def _titles(
    facts: Facts, originals: Mapping[int, Record], texts: Sequence[str], whole: bool
) -> Iterator[tuple[int, tuple[Record, str]]]:
    # Another transcript may hold a session's title, and a title may be cut from its first line.
    stated = [record for record in originals.values() if whole and record.is_session_facts]
    titles = {title for record in stated for title in _titles_in(record)}
    # A fork copies the line that states a title.
    statements = {(record.ts, record.text) for record in stated if _titles_in(record)}
    said: dict[str, list[str]] = {}
    for record in originals.values():
        if whole and record.type == "text":
            said.setdefault(record.session, []).append(" ".join(record.text[:2000].split()))
    for session, records in facts.items():
        disowned = {facts_in(each.text).get("title_of_another") for each in records.values()}
        for record_id, record in records.items():
            for title in _titles_in(record):
                piece = _cut_from(title, said.get(session, ()), texts)
                is_a_copy = title in titles and title in disowned
                if is_a_copy or (record.ts, record.text) in statements:
                    piece = title
                if len(facts_in(record.text)) == 1 and piece == title:
                    yield record_id, (record, "")
                elif len(piece) >= SHORTEST_SECRET:
                    yield record_id, (record, json.dumps(piece, ensure_ascii=False)[1:-1])


def _cut_from(title: str, lines: Sequence[str], texts: Sequence[str]) -> str:
    """Return the part of a title that is the start of one of these lines or texts."""
    bare = title.rstrip(".… ")
    if len(bare) >= SHORTEST_SECRET and any(line.startswith(bare) for line in lines):
        return title
    for text in texts:
        start = bare.rfind(text[:SHORTEST_SECRET])
        if start >= 0 and text.startswith(bare[start:]) and text not in title:
            return bare[start:]
    return ""


def _replays(log: Log, facts: Facts, originals: list[Record]) -> Copies:
    # A replayed line has the time at which its turn began, or else that of the fork.
    merged = {s: facts_stated_by(each.values()) for s, each in facts.items()}
    by_text: dict[tuple[str, str], list[Record]] = {}
    for record in originals:
        by_text.setdefault((record.role, record.text), []).append(record)
    prompts = [record for record in originals if (record.role, record.type) == ("user", "text")]
    found: Copies = {}
    for record_id, record in _possible_replays(log, merged, originals):
        its_facts = merged.get(record.session, {})
        if not is_replay(record, its_facts):
            continue
        alike = by_text.get((record.role, record.text), [])
        if record.role == "user":  # a replay keeps what an editor put around a prompt
            alike = alike + [
                p for p in prompts if len(p.text) > _OPENING_CHARS and p.text in record.text
            ]
        for original in (each for each in alike if each.session != record.session):
            if record.ts < its_facts["began"]:
                is_a_copy = _is_near(record.ts, original.ts, _LONGEST_TURN)
            else:  # its own instructions are of this time too, and the same in every session
                is_a_copy = original.ts < record.ts and (original.role, original.type) != (
                    "system",
                    "meta",
                )
            if is_a_copy:
                found[record_id] = record, ""
    return found


def _possible_replays(
    log: Log, facts: Mapping[str, Mapping[str, str]], originals: list[Record]
) -> Iterator[tuple[int, Record]]:
    first = min((record.ts for record in originals), default=None)
    births = [each["began"] for each in facts.values() if each.get("source") == "codex"]
    births = [ts for ts in births if first and ts > first]
    if not births:
        return
    days = {record.day for record in originals}
    days |= {format_ts(parse_ts(f"{day}T00:00Z") - _LONGEST_TURN)[:10] for day in days}
    for day in sorted(days):
        yield from log.records(day, containing=b'"type": "meta"')
    seconds: dict[str, set[bytes]] = {}
    for ts in (*births, *(format_ts(parse_ts(ts) + REPLAY_BURST) for ts in births)):
        seconds.setdefault(ts[:10], set()).add(f'{{"ts": "{ts[:19]}'.encode())
    for day in seconds.keys() - days:
        yield from parsed(day, log.lines_containing(day, seconds[day]))
