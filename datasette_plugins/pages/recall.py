"""/-/recall."""

import json
from datetime import datetime, tzinfo
from itertools import groupby
from typing import Any

from datasette_plugins import rendering
from datasette_plugins.pages import charts
from datasette_plugins.pages.page import Page, Visit
from lossless import FILTERS, ROLES, TYPES, BadInput, Result
from lossless.display import labels, local_range, local_time

_KEPT_IN_LINKS = ("q", *FILTERS, "semantic", "limit", "now", "from", "to")
_SHOWN_CHARS = 700
_LONGEST_PAGE = 200


def _moment(visit: Visit, name: str) -> datetime | None:
    text = visit.parameters.get(name)
    if not text:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise BadInput(f"{name} must look like 2026-07-23T15:00, not {text!r:.40}.") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=visit.served.zone)


def _options(visit: Visit) -> dict[str, Any]:
    """The keyword arguments of `recall` that the address sets."""
    options: dict[str, Any] = {name: visit.parameters.get(name) for name in (*FILTERS, "semantic")}
    options |= {"offset": visit.number("offset", 0), "now": _moment(visit, "now")}
    start, end = _moment(visit, "from"), _moment(visit, "to")
    if start and end:
        options |= {"since": start, "until": end}
    return {name: value for name, value in options.items() if value}


def _groups(result: Result, zone: tzinfo) -> list[dict[str, Any]]:
    """By day and session. Without a range, the group with the best line comes first."""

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
                    "html": rendering.highlighted(result.excerpt(hit, _SHOWN_CHARS)),
                }
                for hit in hits
            ],
        }
        for (day, session), hits in groupby(ordered, key)
    ]


def page(visit: Visit) -> Page:
    served, memory = visit.served, visit.served.memory
    query, options = visit.parameters.get("q", ""), _options(visit)
    limit = None if visit.parameters.get("limit") == "all" else visit.number("limit", 20)
    if visit.wants_json:
        return Page("", memory.recall(query, limit, **options).to_dict(), {})
    size, offset = min(limit or _LONGEST_PAGE, _LONGEST_PAGE), options.get("offset", 0)
    result = memory.recall(query, size, **options)
    state = {name: visit.parameters.get(name) for name in _KEPT_IN_LINKS}

    def link(**changes: Any) -> str:
        return served.url("-/recall", **(state | changes))

    sql = (
        "select value->>'id' as id, local_time(value->>'ts') as time, value->>'actor' as actor,\n"
        "  value->>'text' as text, value->>'match' as match\n"
        f"from json_each(recall(:q, {size}, :options))"
    )
    sql_options = json.dumps(options, ensure_ascii=False, default=datetime.isoformat)
    context = {
        "bars": charts.histogram(
            {t.astimezone(served.zone): n for t, n in result.over_time().items()}
        ),
        "titles": {name: each.heading for name, each in memory.sessions_of(result).items()},
        "speakers": sorted({hit.actor for hit in result}),
        "state": state,
        "link": link,
        "groups": _groups(result, served.zone),
        "local_range": result.range and local_range(result.range, served.zone),
        "choices": {"role": ROLES, "type": TYPES, "semantic": ("off", "always")},
        "previous_url": offset and link(offset=max(offset - size, 0) or None),
        "next_url": offset + size < result.total and link(offset=offset + size),
        "sql_url": served.url(served.database, sql=sql, q=query, options=sql_options),
    }
    return Page("lossless_recall.html", result.to_dict(), context)
