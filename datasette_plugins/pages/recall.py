"""/-/recall."""

import json
import re
from collections.abc import Callable
from datetime import datetime, tzinfo
from itertools import groupby
from typing import Any

from datasette_plugins.pages import charts, filter_controls
from datasette_plugins.pages.page import Page, Visit
from lossless import BadInput, Hit, Result, rendering
from lossless.display import NARROWED, counted, labels, local_range, local_time

_CONTROLS = ("since", "until", "project", "source", "actor", "role", "type", "semantic", "session")
_SPEECH_CHARS = 700
_OTHER_CHARS = 250
_LONGEST_PAGE = 200
_SQL = """select value->>'id' as id, local_time(value->>'ts') as time, value->>'actor' as actor,
  value->>'text' as text, value->>'match' as match
from json_each(recall(:q, {}, :options))"""


def page(visit: Visit) -> Page:
    served, memory = visit.served, visit.served.memory
    query, offset = visit.parameters.get("q", ""), visit.number("offset", 0)
    chosen = filter_controls.given(visit)
    if visit.parameters.get("semantic"):
        chosen["semantic"] = visit.parameters["semantic"]
    options: dict[str, Any] = chosen | {
        "offset": offset,
        "now": filter_controls.moment(visit, "now"),
    }
    options = {name: value for name, value in options.items() if value}
    limit = None if visit.parameters.get("limit") == "all" else visit.number("limit", 20)
    if visit.wants_json:
        return Page("", memory.recall(query, limit, **options).to_dict(), {})
    size = min(limit or _LONGEST_PAGE, _LONGEST_PAGE)
    state = chosen | {name: visit.parameters.get(name, "") for name in ("q", "limit", "now")}

    def link(**changes: Any) -> str:
        return served.url("-/recall", **(state | changes))

    form = {
        "controls": filter_controls.controls(visit, state, _CONTROLS),
        "state": state,
        "link": link,
    }
    try:
        result = memory.recall(query, size, **options)
    except BadInput as error:
        return Page("lossless_recall.html", {"error": str(error), "query": query}, form, 400)
    sql_options = json.dumps(options, ensure_ascii=False, default=datetime.isoformat)
    last_offset = max(result.total - 1, 0) // size * size
    context = {
        "is_asked": bool(query.strip() or chosen),
        # The pager does what that note asks for.
        "notes": [note for note in result.notes if note.kind != "page"],
        "found": _found(result),
        "bars": _bars(result, served.zone, link),
        "titles": {name: each.heading for name, each in memory.sessions_of(result).items()},
        "suggestions": _suggestions(result),
        "is_filtered_out": any(note.kind == "conflict" for note in result.notes),
        "groups": _groups(result, served.zone),
        "local_range": result.range and local_range(result.range, served.zone),
        "phrase": result.range and result.range.phrase != NARROWED and result.range.phrase,
        "at_any_time_url": result.range
        and result.terms
        and link(q=_its_words(result), since=None, until=None),
        "position": f"{offset + 1:,} to {offset + len(result):,} of {result.total:,}",
        "previous_url": offset and link(offset=min(max(offset - size, 0), last_offset) or None),
        "next_url": offset + size < result.total and link(offset=offset + size),
        "sql_url": served.url(served.database, sql=_SQL.format(size), q=query, options=sql_options),
    }
    return Page("lossless_recall.html", result.to_dict(), form | context)


def _found(result: Result) -> str:
    # The first figure is the one that the bars add up to.
    if not result.terms:
        return counted(result.total, "line")
    matches = "1 match" if result.matched == 1 else f"{result.matched:,} matches"
    others = result.total - result.matched
    return f"{matches}, and {counted(others, 'more line')} for context" if others else matches


def _its_words(result: Result) -> str:
    return " ".join(term if term.isalnum() else f'"{term}"' for term in result.terms)


def _suggestions(result: Result) -> dict[str, str]:
    """Return each spelling that a note offers, with the question that has it."""
    found = {}
    for note in result.notes:
        for typed, word in note.spellings.items():
            found[word] = re.sub(rf"(?i)\b{re.escape(typed)}\b", word, result.query)
    return found


def _bars(result: Result, zone: tzinfo, link: Callable[..., str]) -> list[dict[str, Any]]:
    bars = charts.histogram(result.over_time(), zone)
    for bar in bars:
        start, end, words = bar["start"], bar["end"], result.query
        if result.range:
            first, last = map(datetime.fromisoformat, (result.range.start, result.range.end))
            if end <= first or start >= last:  # the question's own time would exclude the bar
                words = _its_words(result) or words
            elif result.range.phrase == NARROWED:
                start, end = max(start, first), min(end, last)
        bar["url"] = link(q=words, **filter_controls.of_range(start, end, zone))
    return bars


def _groups(result: Result, zone: tzinfo) -> list[dict[str, Any]]:
    """Group the hits in their own order, with a heading for each new day or conversation."""

    def width(hit: Hit) -> int:
        return _SPEECH_CHARS if hit.type == "text" else _OTHER_CHARS

    def place(hit: Hit) -> tuple[str, str]:
        return local_time(hit.ts, zone, "%Y-%m-%d"), hit.session

    return [
        {
            "day": day,
            "session": session,
            "lines": [
                {
                    "hit": hit,
                    "mark": "|".join(
                        dict.fromkeys(
                            x for x, is_match in result.excerpt(hit, width(hit)) if is_match
                        )
                    )[:300],
                    "labels": labels(hit, zone),
                    "html": rendering.highlighted(result.excerpt(hit, width(hit))),
                }
                for hit in hits
            ],
        }
        for (day, session), hits in groupby(result.hits, place)
    ]
