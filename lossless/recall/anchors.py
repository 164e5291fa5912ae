"""Times that only the memory can tell: conversations, events and topics."""

from datetime import tzinfo
from itertools import pairwise
from typing import NamedTuple

from lossless.display import counted, local_time, one_line
from lossless.errors import BadInput
from lossless.notes import Note
from lossless.recall import terms, topics
from lossless.recall.postings import Budget
from lossless.recall.question import Question
from lossless.recall.rank import rank
from lossless.recall.scope import visible
from lossless.recall.scope.sql import Scope, fetch
from lossless.recall.search import Search
from lossless.store.record import FIRST_TS, format_ts, just_after
from lossless.store.sqlite import Connection
from lossless.when.reading import Reading


class NoSuchAnchor(BadInput):
    """The memory has no such session, line or marker."""


class Anchored(NamedTuple):
    start: str
    end: str
    sessions: tuple[str, ...] | None = None
    notes: tuple[Note, ...] = ()
    gaps: tuple[tuple[str, str], ...] = ()
    closed: tuple[tuple[str, str, str], ...] = ()


def resolve(
    db: Connection, question: Question, time: Reading, filtered: Scope, zone: tzinfo
) -> Anchored:
    """Return the range of an anchor, among the lines that pass the filters and precede now."""
    now = format_ts(question.now)
    past = filtered.between(FIRST_TS, now)
    if time.sessions:
        found = _sessions(db, question, past, *time.sessions)
    else:
        ends = [_topic(db, question, name, now) for name in time.topics]
        ends += (_event(db, question, quote, past, zone) for quote in time.quotes)
        notes = tuple(note for end in ends for note in end.notes)
        found = Anchored(min(end.start for end in ends), max(end.end for end in ends), None, notes)
        found = ends[0] if len(ends) == 1 else found
    start, end = {
        None: (found.start, found.end),
        "since": (found.start, now),
        "after": (found.end, now),
        "before": (FIRST_TS, found.start),
        "until": (FIRST_TS, found.end),
    }[time.parsed.edge]
    end = min(end, now)
    if time.parsed.edge:
        return Anchored(min(start, end), end, notes=found.notes)
    return found._replace(start=min(start, end), end=end)


def _sessions(db: Connection, question: Question, past: Scope, first: int, last: int) -> Anchored:
    # The first session is the first to begin; the last is the last in which anyone spoke.
    where, values = past.on_activity()
    # A filter on type picks lines from a conversation, but speech is what makes it one.
    kind = question.filters.type if past.role == "system" else "text"
    counts_back = first < 0
    rows = db.execute(
        "select session, min(first_ts) as began, max(last_ts) as ended from activity"
        f" where type = coalesce(?, type) and {where} and session is not ? group by session"
        " order by iif(?, min(ended, ?), began), began, session",
        (kind, *values, question.asker.session if counts_back else None, counts_back, past.end),
    ).fetchall()
    low, high = sorted(n - 1 if n >= 0 else len(rows) + n for n in (first, last))
    chosen = rows[max(low, 0) : max(high + 1, 0)]
    if not chosen:
        what_has = "the filters leave" if question.filters.are_set else "the memory has"
        raise NoSuchAnchor(f"There is no such session; {what_has} {counted(len(rows), 'session')}.")
    notes = (
        (Note("time", f"Only {len(chosen)} of those sessions exist."),)
        if len(chosen) <= high - low
        else ()
    )
    names, starts, ends = zip(*chosen, strict=True)
    return Anchored(min(starts), just_after(max(ends)), names, notes)


def _topic(db: Connection, question: Question, name: str, now: str) -> Anchored:
    try:
        stretches, sessions, closed, notes = topics.find(db, name, now, question.asker.audience)
    except topics.NoSuchTopic as error:
        raise NoSuchAnchor(str(error)) from None
    gaps = tuple((earlier[1], later[0]) for earlier, later in pairwise(stretches))
    return Anchored(stretches[0][0], stretches[-1][1], sessions, notes, gaps, closed)


def _event(db: Connection, question: Question, quote: str, past: Scope, zone: tzinfo) -> Anchored:
    """Return the line that best matches.

    Of equals, the first: later ones tend to look back on it.
    """
    query = terms.parse_terms(quote, terms.Names({}))
    query = (query if query.has_words else terms.as_written(quote))._replace(cues=frozenset())
    for kind in ("text", "action"):
        search = Search(db, query, past, [kind], Budget(db), pivot=FIRST_TS)
        matches = [line for line in rank(search) if line.match == "exact"]
        if matches := [line for line in matches if line.stands] or matches:
            most = max(search.words.coverage[search.words.bits[line.id]] for line in matches)
            best = min(
                x.id
                for x in matches
                if (
                    search.words.coverage[search.words.bits[x.id]] == most
                    and x.score > matches[0].score - 1
                )
                or x is matches[0]
            )
            for line in visible.released(db, question.asker.audience, fetch(db, [best]).values()):
                time, opening = (
                    local_time(line.ts, zone, "%Y-%m-%d %H:%M"),
                    one_line(line.text, 100),
                )
                which = "the withdrawn line" if line.withdrawn else "line"
                note = Note(
                    "time", f'"{quote}" was taken to be {which} {line.id}, of {time}: {opening}'
                )
                return Anchored(line.ts, just_after(line.ts), notes=(note,))
    raise NoSuchAnchor(f'No line matches "{quote}", so it marks no time.')
