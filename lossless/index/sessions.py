"""The `sessions` table, from `activity` and from what the sessions' records state."""

from collections.abc import Iterable

from lossless.index import projects
from lossless.record import facts_in, well_formed
from lossless.sqlite import Connection

_WHERE_IT_LIES = "select folder, branch is null, repository from sessions where session = ?"
# A session stays with the folder in which it began, wherever its subagents work.
_FIRST_STATED_WINS = ("project", "repository")


def summarise(db: Connection, sessions: Iterable[str]) -> None:
    has_moved = False
    for session in sorted(sessions):
        before = db.execute(_WHERE_IT_LIES, (session,)).fetchone()
        facts = _facts_of(db, session)
        db.execute("delete from sessions where session = ?", (session,))
        db.execute(
            "insert into sessions select session, :title, :source,"
            " (select project from projects where folder = :project), min(first_ts), max(last_ts),"
            " sum(records), sum(iif(type = 'text', records, 0)),"
            " min(first_ts) filter (where type = 'text'),"
            " max(last_ts) filter (where type = 'text'), :branch, :project, :repository"
            " from activity where session = :session group by session",
            dict.fromkeys(("title", "source", "project", "branch", "repository"))
            | facts
            | {"session": session},
        )
        after = db.execute(_WHERE_IT_LIES, (session,)).fetchone()
        has_folder = any(row and row[0] for row in (before, after))
        has_moved = has_moved or (has_folder and before != after)
    if has_moved:
        projects.assign(db)


def _facts_of(db: Connection, session: str) -> dict[str, str]:
    facts: dict[str, str] = {}
    titles, of_others = [], set()
    query = "select facts from session_facts where session = ? order by ts, id"
    for (text,) in db.execute(query, (session,)):
        for key, value in facts_in(text).items():
            if key == "title":
                titles.append(well_formed(value))
            elif key == "title_of_another":
                of_others.add(well_formed(value))
            elif key not in facts or key not in _FIRST_STATED_WINS:
                facts[key] = well_formed(value)
    # The person's own name for a session outranks any that was made for it.
    own_titles = (title for title in reversed(titles) if title not in of_others)
    title = facts.get("name") or next(own_titles, None)
    return facts | {"title": title} if title else facts
