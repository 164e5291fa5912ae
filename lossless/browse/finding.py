"""Finding conversations by time, by words, or both."""

from collections import defaultdict
from math import log, log1p

from lossless.browse.sessions import Sessions, describe
from lossless.config import Config
from lossless.index.schema import FTS_TABLES
from lossless.index.tokens import fold, holds_literally
from lossless.recall.interpret.question import interpret
from lossless.recall.plan import Clue, Term, Words
from lossless.recall.present.highlight import Highlighter
from lossless.recall.question import Question
from lossless.recall.retrieve import literally
from lossless.recall.retrieve.place import locate, names_in
from lossless.recall.retrieve.postings import Postings
from lossless.record import id_bounds
from lossless.scope import visible
from lossless.scope.sql import IN_LIST, Scope, id_list, name_list
from lossless.sqlite import Connection

# What a term is worth to a conversation, by where it stands there.
_WORTH = {"title": 3.0, "text": 1.0, "action": 0.3, "meta": 0.3}


def find(db: Connection, question: Question, config: Config) -> Sessions:
    """The latest first or, with words, the best."""
    within = visible.scope_for(db, question.asker.audience)
    plan = interpret(question.query, question.now, config, names_in(db, question.query, within))
    place = locate(db, question, plan, config, within)
    notes = [*plan.notes, *place.notes]
    kind = question.filters.type
    names = [] if place.is_lost else _latest_first(db, place.scope, kind, question)
    if not plan.words.are_none:
        names = _best_first(db, plan.words, place.scope, kind, names)
    page = names[question.offset : question.lines_needed]
    if not names:
        notes.append("No conversation matches.")
    elif len(page) < len(names):
        notes.append(
            f"Showing {len(page):,} of {len(names):,}; a higher limit or an offset gives more."
        )
    described = describe(db, page, question.asker.audience)
    sessions = [described[name] for name in page]
    return Sessions(question.query, place.range, plan.words.shown, notes, len(names), sessions)


def _latest_first(db: Connection, scope: Scope, kind: str | None, question: Question) -> list[str]:
    """The sessions that have a line in the scope: of speech, unless the filters ask for others."""
    if not (question.filters.session or question.filters.role == "system"):
        kind = kind or "text"
    where, values = scope.on_activity()
    rows = db.execute(
        "select session, max(first_ts >= ? or last_ts < ?), min(max(last_ts), ?) as latest"
        f" from activity where type = coalesce(?, type) and {where}"
        " group by session order by latest desc, session",
        (scope.start, scope.end, scope.end, kind, *values),
    )
    return [
        session
        for session, is_certain, _ in rows.fetchall()
        if (is_certain and not scope.gaps) or _has_a_line(db, scope.among([session]), kind)
    ]


def _has_a_line(db: Connection, scope: Scope, kind: str | None) -> bool:
    """For a session that began before the scope and ended after it, and may have paused."""
    where, values = scope.on_records()
    query = (
        f"select 1 from records where id between ? and ? and type = coalesce(?, type) and {where}"
    )
    bounds = id_bounds(scope.start)[0], id_bounds(scope.end)[1]
    return bool(db.execute(query, (*bounds, kind, *values)).fetchone())


def _best_first(
    db: Connection, words: Words, scope: Scope, kind: str | None, names: list[str]
) -> list[str]:
    """Those that hold the most of the terms. Of equals, the latest stays first."""
    kinds = [kind] if kind else ["text", "action"]
    query = f"select session, title from sessions where title is not null and session {IN_LIST}"
    titles = {} if kind else dict(db.execute(query, (name_list(names),)))
    for phrase in words.quoted:
        holding = _holding_phrase(db, phrase, scope, kinds, titles)
        names = [name for name in names if name in holding]
    if not words.terms:
        return names
    scores: dict[str, float] = defaultdict(float)
    terms_held: dict[str, int] = defaultdict(int)
    for term in words.terms:
        worth = _worth_of_term(db, term, scope, kinds, titles)
        rarity = log(1 + len(names) / max(len(worth), 1))
        for session, amount in worth.items():
            scores[session] += rarity * amount
            terms_held[session] += term.is_needed
    most = max((terms_held[name] for name in names), default=0)
    enough = 0 if words.quoted else most // 2 + 1
    matching = [name for name in names if terms_held[name] >= enough]
    return sorted(matching, key=lambda name: -scores[name])


def _worth_of_term(
    db: Connection, term: Term, scope: Scope, kinds: list[str], titles: dict[str, str]
) -> dict[str, float]:
    """For each session that holds the term. Many lines count for more, but not for much more."""
    worth: dict[str, float] = defaultdict(float)
    for kind in kinds:
        ids = Postings(db, scope, [kind]).holding(term.query)
        query = (
            "select session, count(*), max(id in (select id from plans)) from records"
            f" where id {IN_LIST} group by session"
        )
        for session, lines, is_in_a_plan in db.execute(query, (id_list(ids),)):
            worth[session] += _WORTH["text" if is_in_a_plan else kind] * (1 + log1p(lines) / 4)
    # Titles are stated in `meta` records, which also hold folders and earlier titles.
    stated = db.execute(
        f"select distinct session from {FTS_TABLES['meta']}(?) as found"
        " cross join session_facts on session_facts.id = found.rowid"
        " union select session from plans",
        (term.query,),
    )
    highlighter = Highlighter(Words(clues=(Clue(term.query),)))
    for (session,) in stated.fetchall():
        if session in titles and highlighter.spans(titles[session]):
            worth[session] += _WORTH["title"]
    return worth


def _holding_phrase(
    db: Connection, phrase: str, scope: Scope, kinds: list[str], titles: dict[str, str]
) -> set[str]:
    sessions = {name for name, title in titles.items() if holds_literally(fold(title), phrase)}
    ids = literally.holding_all(Postings(db, scope, kinds), [phrase])
    query = f"select distinct session from records where id {IN_LIST}"
    return sessions.union(session for (session,) in db.execute(query, (id_list(ids),)))
