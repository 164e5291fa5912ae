"""/-/recall."""

from datetime import datetime, tzinfo
from itertools import groupby
from typing import Any

from datasette_plugins import rendering
from datasette_plugins.pages import charts
from datasette_plugins.pages.page import Page, Visit
from lossless.errors import BadInput
from lossless.recall import browsing
from lossless.recall.answer import Answer, Question
from lossless.recall.highlight import Highlighter
from lossless.recall.result import Range, Result
from lossless.recall.text import labels, local_range, local_time
from lossless.record import ROLES, TYPES, aware, format_ts
from lossless.sqlite import Connection

_SQL_FILTERS = ("actor", "role", "session")
_KEPT_IN_LINKS = ("q", *_SQL_FILTERS, "type", "semantic", "limit", "now", "from", "to")
_SHOWN_CHARS = 700
_LONGEST_PAGE = 200


def _moment(visit: Visit, name: str) -> datetime | None:
    if not (text := visit.parameters.get(name)):
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise BadInput(f"{name} must look like 2026-07-23T15:00, not {text!r:.40}.") from None
    return aware(name, moment if moment.tzinfo else moment.replace(tzinfo=visit.served.zone))


def _question(visit: Visit) -> Question:
    given = visit.parameters
    limit = None if given.get("limit") == "all" else visit.number("limit", 20)
    start, end = _moment(visit, "from"), _moment(visit, "to")
    return Question(
        given.get("q", ""),
        limit if visit.wants_json else min(limit or _LONGEST_PAGE, _LONGEST_PAGE),
        visit.number("offset", 0),
        _moment(visit, "now"),
        given.get("semantic") or "auto",
        actor=given.get("actor") or None,
        role=given.get("role") or None,
        type=given.get("type") or None,
        session=given.get("session") or None,
        within=Range("narrowed", format_ts(start), format_ts(end)) if start and end else None,
    )


def _groups(result: Result, zone: tzinfo) -> list[dict[str, Any]]:
    """By day and session. Without a range, the group with the best line comes first."""
    highlighter = Highlighter(result.terms)

    def key(hit: Any) -> tuple[str, str]:
        return local_time(hit.ts, zone, "%Y-%m-%d"), hit.session

    places = {place: at for at, place in enumerate(dict.fromkeys(map(key, result.hits)))}
    ordered = sorted(result.hits, key=lambda hit: (places[key(hit)], hit.ts, hit.id))
    return [
        {
            "day": day,
            "session": session,
            "lines": [
                {
                    "hit": hit,
                    "labels": labels(hit),
                    "html": rendering.highlighted(hit.text, highlighter, _SHOWN_CHARS),
                }
                for hit in hits
            ],
        }
        for (day, session), hits in groupby(ordered, key)
    ]


def _sql(question: Question) -> str:
    conditions = [f"value->>'{name}' = :{name}" for name in _SQL_FILTERS if getattr(question, name)]
    return (
        "select value->>'id' as id, local_time(value->>'ts') as time, value->>'actor' as actor,\n"
        "  value->>'text' as text, value->>'match' as match\n"
        f"from json_each(recall(:q, {question.limit}))"
        + f"\nwhere {' and '.join(conditions)}"
        * bool(conditions)
    )


def page(visit: Visit) -> Page:
    served, memory = visit.served, visit.served.memory
    question = _question(visit).checked()
    result = memory._ask(question)
    if visit.wants_json:
        return Page("", result.to_dict(), {})
    state = {name: visit.parameters.get(name) for name in _KEPT_IN_LINKS}

    def link(**changes: Any) -> str:
        return served.url("-/recall", **(state | changes))

    def surroundings(db: Connection) -> dict[str, Any]:
        found, _ = Answer(memory._home, memory._config, question, db).find(0, None)
        times = browsing.lines_over_time(db, (line.id for line in found if line.match != "context"))
        return {
            "bars": charts.histogram({t.astimezone(served.zone): n for t, n in times.items()}),
            "titles": browsing.titles(db, {hit.session for hit in result}),
            "speakers": [
                actor for (actor,) in db.execute("select distinct actor from speakers limit 50")
            ],
        }

    size, offset = question.limit or 0, question.offset
    filters = {name: getattr(question, name) for name in _SQL_FILTERS}
    context = memory._index.read(surroundings) | {
        "state": state,
        "link": link,
        "groups": _groups(result, served.zone),
        "local_range": result.range and local_range(result.range, served.zone),
        "choices": {"role": ROLES, "type": TYPES, "semantic": ("off", "always")},
        "previous_url": offset and link(offset=max(offset - size, 0) or None),
        "next_url": offset + size < result.total and link(offset=offset + size),
        "sql_url": served.url(served.database, sql=_sql(question), q=question.query, **filters),
    }
    return Page("lossless_recall.html", result.to_dict(), context)
