"""The `sessions` table, from `activity` and from what the sessions' records state."""

from collections.abc import Iterable

from lossless.index import projects
from lossless.record import facts_in, merged_facts, well_formed
from lossless.sqlite import Connection

_WHERE_IT_LIES = "select folder, branch is null, repository, remote from sessions where session = ?"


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
            " max(last_ts) filter (where type = 'text'), :branch, :project, :repository, :remote"
            " from activity where session = :session group by session",
            dict.fromkeys(("title", "source", "project", "branch", "repository", "remote"))
            | facts
            | {"session": session},
        )
        after = db.execute(_WHERE_IT_LIES, (session,)).fetchone()
        has_folder = any(row and row[0] for row in (before, after))
        has_moved = has_moved or (has_folder and before != after)
    if has_moved:
        projects.assign(db)


def stated_facts(db: Connection, session: str) -> dict[str, str]:
    return merged_facts(_statements(db, session))


def opening_plan(db: Connection, session: str) -> tuple[int, str | None] | None:
    """Return the id and the heading of the plan with which the session began, if it did."""
    row = db.execute(
        "select id, title from plans join records using (id, session, ts)"
        " where session = ?1 and not withdrawn and not exists (select 1 from activity"
        " where session = ?1 and role = 'user' and type = 'text' and first_ts < plans.ts)"
        " order by ts, id",
        (session,),
    ).fetchone()
    return (row[0], row[1]) if row else None


def _statements(db: Connection, session: str) -> list[tuple[str, str]]:
    query = "select ts, facts from session_facts where session = ? order by ts, id"
    return db.execute(query, (well_formed(session),)).fetchall()


def _facts_of(db: Connection, session: str) -> dict[str, str]:
    statements = _statements(db, session)
    facts, stated = merged_facts(statements), [facts_in(text) for _, text in statements]
    of_others = {each.get("title_of_another") for each in stated} | {None}
    own_titles = (each["title"] for each in reversed(stated) if each.get("title") not in of_others)
    # The person's own name for a session outranks any that was made for it.
    plan = opening_plan(db, session)
    facts["title"] = facts.get("name") or (plan and plan[1]) or next(own_titles, "")
    return {key: well_formed(value) for key, value in facts.items() if value}
