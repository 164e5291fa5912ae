"""Finding conversations by time, by words, or both."""

import re
from collections import defaultdict

from lossless.browse.sessions import Sessions, describe
from lossless.config import Config
from lossless.index.schema import FTS_TABLES
from lossless.index.store import Index
from lossless.index.tokens import any_of, contains_literally, fold
from lossless.meaning.model import ModelSpec
from lossless.notes import Note
from lossless.recall.answer import Answer, Inquiry
from lossless.recall.highlight import Highlighter
from lossless.recall.query import Query
from lossless.recall.question import Question
from lossless.recall.scope import visible
from lossless.recall.scope.sql import IN_LIST, Scope, id_list, name_list
from lossless.recall.search import Search
from lossless.store.record import id_bounds, well_formed
from lossless.store.sqlite import Connection


def find(
    db: Connection, index: Index, config: Config, spec: ModelSpec, question: Question
) -> Sessions:
    """Return the matching conversations: the latest first or, with words, the best."""
    within = visible.scope_for(db, question.asker.audience)
    inquiry = Inquiry(db, index, config, spec, question._replace(limit=None), within)
    query, place = inquiry.query, inquiry.locate(inquiry.query)
    notes = [*query.notes, *place.notes]
    kind = question.filters.type
    names = [] if place.is_lost else latest_first(db, place.scope, kind, question)
    named = _by_id_or_branch(db, question.query, names)
    if query.has_words:
        with inquiry:
            found = Answer(inquiry, query, place)
            names = _best_first(found, names, with_titles=not kind)
        notes += (
            note for note in found.notes if note.kind in ("meaning", "time") and note not in notes
        )
    made = _commits(db, question.query, place.wider or place.scope)
    for line, _, digest, is_withdrawn in made[:5]:
        turn = ", in a turn that was withdrawn" if is_withdrawn else ""
        notes.append(Note("words", f"Commit {digest or question.query} was made by #{line}{turn}."))
    names = list(dict.fromkeys([*(session for _, session, _, _ in made), *named, *names]))
    page = names[question.offset : question.lines_needed]
    if not names:
        notes.append(Note("nothing", "No conversation matches."))
    elif len(page) < len(names):
        notes.append(
            Note(
                "page",
                f"Showing {len(page):,} of {len(names):,}; a higher limit or an offset gives more.",
            )
        )
    described = describe(db, page, question.asker.audience)
    sessions = [described[name] for name in page]
    return Sessions(question.query, place.range, query.shown, notes, len(names), sessions)


def _by_id_or_branch(db: Connection, text: str, names: list[str]) -> list[str]:
    """Return those of these sessions whose branch is the text, or whose id is or begins so."""
    text = well_formed(text).strip().strip('"').removeprefix("branch ").removeprefix("session ")
    query = (
        "select session from sessions where ?1 in (session, branch) or (?2 and instr(session, ?1))"
    )
    is_like_an_id = bool(re.fullmatch(r"(?=.*\d)[\w-]{6,}", text))
    found = {session for (session,) in db.execute(query, (text, is_like_an_id))}
    return [name for name in names if name in found]


def _commits(db: Connection, text: str, scope: Scope) -> list[tuple[int, str, str, int]]:
    """Return the call, session, hash and `withdrawn` of each commit with this subject or hash."""
    text = well_formed(text).strip().strip('"').removeprefix("commit ")
    digest = text.lower() if re.fullmatch("[0-9a-fA-F]{4,64}", text) else None
    where, values = scope.on_ids("commits.id")
    query = (
        "select id, session, hash, (select withdrawn from records where id = commits.id)"
        " from commits where (subject = ? collate nocase"
        " or hash like ? || '%' or (hash != '' and ? like hash || '%'))"
        f" and {where} order by id desc"
    )
    return db.execute(query, (text, digest, digest, *values)).fetchall() if text else []


def latest_first(db: Connection, scope: Scope, kind: str | None, question: Question) -> list[str]:
    """Return the sessions with a line in the scope: speech, unless the filters say otherwise."""
    if not (question.filters.session or question.filters.role == "system"):
        kind = kind or "text"
    where, values = scope.on_activity()
    rows = db.execute(
        "select session, max(first_ts >= ? or last_ts < ?), min(max(last_ts), ?) as latest"
        f" from activity where type = coalesce(?, type) and {where}"
        " group by session order by latest desc, session",
        (scope.start, scope.end, scope.end, kind, *values),
    )
    closed = {session for session, _, _ in scope.closed}
    return [
        session
        for session, is_certain, _ in rows.fetchall()
        if (is_certain and not (scope.gaps or session in closed))
        or _has_a_line(db, scope.among([session]), kind)
    ]


def _has_a_line(db: Connection, scope: Scope, kind: str | None) -> bool:
    # For a session that began before the scope and ended after it, and may have paused.
    where, values = scope.on_records()
    query = (
        f"select 1 from records where id between ? and ? and type = coalesce(?, type) and {where}"
    )
    bounds = id_bounds(scope.start)[0], id_bounds(scope.end)[1]
    return bool(db.execute(query, (*bounds, kind, *values)).fetchone())


def _best_first(found: Answer, names: list[str], *, with_titles: bool) -> list[str]:
    """Return the sessions that match, in the order of their best lines. `names` are in range.

    One whose title holds as much of the question as any line comes first.
    """
    search = found.search
    assert search
    coverage, bits = search.words.coverage, search.words.bits
    is_asked = "question" in search.query.cues
    best = [line for line in found.best if line.match != "context" or is_asked]
    lines = [line.id for line in best]
    lines += search.beyond_the_pool()
    query = f"select id, session from records where id {IN_LIST}"
    session_of = dict(search.db.execute(query, (id_list(lines),)))
    titled = _terms_of_titles(search, names) if with_titles else {}
    leading = [name for name in titled if coverage[titled[name]] >= search.grade]
    leading.sort(key=lambda name: -coverage[titled[name]])
    if not is_asked:  # bare words are all meant
        held = defaultdict(int, titled)
        for line in lines:
            held[session_of[line]] |= bits[line]
        half = max((coverage[each] for each in held.values()), default=0) / 2
        enough = {name for name in held if coverage[held[name]] > half or not half}
        enough.update(session_of[line] for line in lines if line in search.close)
        names = [name for name in names if name in enough or search.query.quoted]
    wanted = {*names, *(session_of[line.id] for line in best if not line.in_range)}
    ordered = dict.fromkeys([*leading, *(session_of[line] for line in lines), *titled])
    return [name for name in ordered if name in wanted]


def _terms_of_titles(search: Search, names: list[str]) -> dict[str, int]:
    """Return the terms of each title that matches, as `Matches.bits` has those of a line."""
    db, quoted = search.db, search.query.quoted
    query = f"select session, title from sessions where title is not null and session {IN_LIST}"
    titles = {
        name: title
        for name, title in db.execute(query, (name_list(names),))
        if all(contains_literally(fold(title), each) for each in quoted)
    }
    term_bits = defaultdict(int, dict.fromkeys(titles if quoted else (), 0))
    # Titles are stated in `meta` records, which also hold folders and earlier titles.
    stating = (
        f"select distinct session from {FTS_TABLES['meta']}(?) as found"
        " cross join session_facts on session_facts.id = found.rowid"
        " union select session from plans"
    )
    for bit, term in enumerate(search.words.terms):
        highlighter = Highlighter(Query((term,)))
        for (name,) in db.execute(stating, (any_of(term.forms),)).fetchall() if term.finds else ():
            if name in titles and highlighter.spans(titles[name]):
                term_bits[name] |= 1 << bit
    return term_bits
