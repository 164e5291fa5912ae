"""Finding conversations by time, by words, or both."""

import re
from collections import defaultdict

from lossless.browse.sessions import Sessions, describe
from lossless.config import Config
from lossless.index.schema import FTS_TABLES
from lossless.index.tokens import any_of, contains_literally, fold
from lossless.notes import Note
from lossless.recall import ranges
from lossless.recall.highlight import Highlighter
from lossless.recall.postings import Budget
from lossless.recall.query import Query
from lossless.recall.question import Question
from lossless.recall.rank import rank
from lossless.recall.scope import visible
from lossless.recall.scope.sql import IN_LIST, Scope, id_list, name_list
from lossless.recall.search import Search
from lossless.store.record import id_bounds, well_formed
from lossless.store.sqlite import Connection


def find(db: Connection, question: Question, config: Config) -> Sessions:
    """Return the matching conversations: the latest first or, with words, the best."""
    within = visible.scope_for(db, question.asker.audience)
    query = ranges.understand(db, question, config, within)
    place = ranges.locate(db, question, query, config, within)
    notes = [*query.notes, *place.notes]
    kind = question.filters.type
    names = [] if place.is_lost else latest_first(db, place.scope, kind, question)
    if query.has_words:
        search = Search(db, query, place.scope, question.kinds, Budget(db, is_limited=False))
        names = _best_first(search, names, with_titles=not kind)
    made = _commits(db, question.query, place.wider or place.scope)
    for line, _, digest, is_withdrawn in made[:5]:
        turn = ", in a turn that was withdrawn" if is_withdrawn else ""
        notes.append(Note("words", f"Commit {digest} was made by #{line}{turn}."))
    names = list(dict.fromkeys([*(session for _, session, _, _ in made), *names]))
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


def _commits(db: Connection, text: str, scope: Scope) -> list[tuple[int, str, str, int]]:
    """Return the call, session, hash and `withdrawn` of each commit with this subject or hash."""
    text = well_formed(text).strip().strip('"').removeprefix("commit ")
    digest = text.lower() if re.fullmatch("[0-9a-fA-F]{4,64}", text) else None
    where, values = scope.on_ids("commits.id")
    query = (
        "select id, session, hash, (select withdrawn from records where id = commits.id)"
        " from commits where (subject = ? collate nocase"
        f" or hash like ? || '%' or ? like hash || '%') and {where} order by id desc"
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


def _best_first(search: Search, names: list[str], *, with_titles: bool) -> list[str]:
    """Return those that hold most of the question: by their titles, then by their best lines."""
    lines = [line.id for line in rank(search) if line.match == "exact"] + search.beyond_the_pool()
    query = f"select id, session from records where id {IN_LIST}"
    session_of = dict(search.db.execute(query, (id_list(lines),)))
    titled = _terms_of_titles(search, names) if with_titles else {}
    term_bits, places = defaultdict(int, titled), dict[str, int]()
    for place, line in enumerate(lines):
        term_bits[session_of[line]] |= search.term_bits[line]
        places.setdefault(session_of[line], place)
    shares = {name: search.coverage[term_bits[name]] for name in names if name in term_bits}
    half = max(shares.values(), default=0) / 2
    return sorted(
        (name for name in shares if shares[name] > half or search.query.quoted or not half),
        key=lambda name: (
            -shares[name] - search.coverage[titled.get(name, 0)],
            name not in titled,
            places.get(name, 0),
        ),
    )


def _terms_of_titles(search: Search, names: list[str]) -> dict[str, int]:
    """Return the terms of each title that matches, as `Search.term_bits` has those of a line."""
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
    for bit, term in enumerate(search.terms):
        highlighter = Highlighter(Query((term,)))
        for (name,) in db.execute(stating, (any_of(term.forms),)).fetchall() if term.finds else ():
            if name in titles and highlighter.spans(titles[name]):
                term_bits[name] |= 1 << bit
    return term_bits
