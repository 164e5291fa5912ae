"""Times that only the memory can tell: conversations, events and topics."""

from datetime import tzinfo
from itertools import pairwise
from typing import NamedTuple

from lossless.display import counted, local_time, one_line
from lossless.errors import BadInput, did_you_mean
from lossless.index.tokens import fold
from lossless.lll.markers import HOOK_DELAY, marker_in
from lossless.notes import Note
from lossless.recall import terms
from lossless.recall.postings import Budget
from lossless.recall.question import Question
from lossless.recall.rank import rank
from lossless.recall.scope import visible
from lossless.recall.scope.sql import Scope, fetch
from lossless.recall.search import Search
from lossless.store.record import FIRST_TS, format_ts, id_bounds, just_after, parse_ts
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


def resolve(
    db: Connection, question: Question, time: Reading, filtered: Scope, zone: tzinfo
) -> Anchored:
    """Return the range of an anchor, among the lines that pass the filters and precede now."""
    now = format_ts(question.now)
    past = filtered.between(FIRST_TS, now)
    if time.sessions:
        found = _sessions(db, question, past, *time.sessions)
    else:
        ends = [_topic(db, name, now) for name in time.topics]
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


def _topic(db: Connection, name: str, now: str) -> Anchored:
    try:
        stretches, notes = _find_topic(db, name, now)
    except NoSuchTopic as error:
        raise NoSuchAnchor(str(error)) from None
    gaps = tuple((earlier[1], later[0]) for earlier, later in pairwise(stretches))
    return Anchored(stretches[0][0], stretches[-1][1], notes=notes, gaps=gaps)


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
            most = max(search.coverage[search.term_bits[line.id]] for line in matches)
            best = min(
                x.id
                for x in matches
                if (
                    search.coverage[search.term_bits[x.id]] == most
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


class NoSuchTopic(BadInput):
    pass


class Topic(NamedTuple):
    stretches: list[tuple[str, str]]  # in order, and at least one
    notes: tuple[Note, ...]


def _find_topic(db: Connection, name: str, now: str) -> Topic:
    """Find a topic by a marker's text, a part of it, or "#" and its id."""
    markers = db.execute("select id, text from markers where ts <= ? order by ts, id", (now,))
    texts = dict(markers.fetchall())
    wanted = " ".join(fold(name).split())
    fitting = [i for i in texts if " ".join(fold(texts[i]).split()) == wanted]
    is_exact = bool(fitting)
    fitting = fitting or [i for i in texts if f"#{i}" == wanted]
    fitting = fitting or [i for i in texts if wanted in fold(texts[i])]
    if not fitting:
        raise NoSuchTopic(f'No marker says "{name}".{did_you_mean(name, texts.values())}')
    text = texts[fitting[-1]]
    stretches = _stretches(db, fitting[-1], now)
    if not stretches:
        raise NoSuchTopic(f'"{text}" has never been the current topic, so no line belongs to it.')
    notes = [] if is_exact else [Note("time", f'The topic is "{text}".')]
    if len(fitting) > 1:
        notes = [Note("time", f'{len(fitting)} markers fit; the latest, "{text}", was used.')]
    if len(stretches) > 1:
        notes.append(
            Note("time", f"It was the topic {len(stretches)} times; what lies between is left out.")
        )
    return Topic(stretches, tuple(notes))


def _stretches(db: Connection, marker: int, now: str) -> list[tuple[str, str]]:
    rows = db.execute(
        "select own.start, own.set_as, next.start, next.set_as from stretches own"
        " left join stretches next on next.id = own.id + 1 where own.marker = ? order by own.id",
        (marker,),
    )
    found = (
        (_with_its_prompt(db, start, set_as), min(_with_its_prompt(db, end or now, ended_by), now))
        for start, set_as, end, ended_by in rows.fetchall()
    )
    return [(start, end) for start, end in found if start < end]


def _with_its_prompt(db: Connection, ts: str, text: str | None) -> str:
    """Return the time of the `lll:` prompt that set this marker, a moment before it."""
    if text is None:
        return ts
    earliest = format_ts(parse_ts(ts) - HOOK_DELAY)
    prompts = db.execute(
        "select ts, text from records where id between ? and ? and ts between ? and ?"
        " and role = 'user' and type = 'text' and instr(lower(text), 'lll') order by ts desc",
        (id_bounds(earliest)[0], id_bounds(ts)[1], earliest, ts),
    )
    for said, prompt in prompts:
        marker = marker_in(prompt)
        if marker and marker[0] == text:
            return str(said)
    return ts
