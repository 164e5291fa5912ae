"""A day, a conversation and a single line, read like a chat."""

from datetime import date, datetime, time, timedelta
from itertools import groupby
from typing import Any

from datasette.utils.asgi import Response

from datasette_plugins import rendering
from datasette_plugins.pages.page import Missing, Page, Visit
from lossless.display import one_line, visible
from lossless.errors import BadInput
from lossless.lll.markers import Marker
from lossless.log import blobs
from lossless.recall import browsing
from lossless.recall.scope import Scope
from lossless.recall.text import local_time
from lossless.record import (
    OWN_ACTOR,
    SESSION_FACTS_PREFIX,
    Line,
    Record,
    exact_bytes,
    format_ts,
    just_after,
)

PAGE_RECORDS = 150
_SPEECH_CHARS = 8000
_FOLDED_CHARS = 3000
_IMAGES = {end: kind for kind, end in blobs.EXTENSIONS.items() if kind.startswith("image/")}


def _shown(line: Line) -> dict[str, Any]:
    width = _SPEECH_CHARS if line.type == "text" else _FOLDED_CHARS
    text = line.text[:width]
    return {
        "line": line,
        "body": rendering.markdown(text) if line.type == "text" else visible(text),
        "opening": visible(one_line(text, 90)),
        "is_cut": len(line.text) > width,
        "blobs": {
            name: name.rpartition(".")[2] in _IMAGES for name in blobs.named_by(Record(*line[1:]))
        },
    }


def _runs(lines: list[Line], markers: list[Marker]) -> list[dict[str, Any]]:
    """Markers, lines of speech, and runs of everything else, in order of time."""
    shown = [
        x for x in lines if not (x.actor == OWN_ACTOR and x.text.startswith(SESSION_FACTS_PREFIX))
    ]
    items: list[Marker | Line] = sorted([*markers, *shown], key=lambda item: item.ts)

    def kind(item: Marker | Line) -> tuple[str, str | None]:
        if isinstance(item, Marker):
            return "markers", None
        return "speech" if item.type == "text" else "folded", item.session

    return [
        {
            "kind": name,
            "session": session,
            "entries": [_shown(i) if isinstance(i, Line) else i for i in run],
        }
        for (name, session), run in groupby(items, kind)
    ]


def _transcript(visit: Visit, scope: Scope, data: dict[str, Any], context: dict[str, Any]) -> Page:
    memory, offset = visit.served.memory, visit.number("offset", 0)
    # One line more, so that a marker between two pages stands on the first of them.
    lines, total = memory._index.read(lambda db: browsing.page(db, scope, offset, PAGE_RECORDS + 1))
    start = lines[0].ts if offset and lines else scope.start
    end = lines.pop().ts if len(lines) > PAGE_RECORDS else scope.end
    markers = [marker for marker in memory.lll.list(all=True) if start <= marker.ts < end]
    data |= {"total": total, "offset": offset, "markers": [marker.to_dict() for marker in markers]}
    data["lines"] = [line.to_dict() for line in lines]
    page_url = context["page_url"]
    context |= {
        "runs": [] if visit.wants_json else _runs(lines, markers),
        "titles": memory._index.read(lambda db: browsing.titles(db, {x.session for x in lines})),
        "previous_url": offset and page_url(max(offset - PAGE_RECORDS, 0)),
        "next_url": offset + PAGE_RECORDS < total and page_url(offset + PAGE_RECORDS),
        "target": visit.number("line", 0),
    }
    return Page("lossless_transcript.html", data, context)


def day(visit: Visit) -> Page:
    served = visit.served
    try:
        which = date.fromisoformat(visit.parameters["day"])
        start, end = (
            format_ts(datetime.combine(which + timedelta(n), time(), served.zone)) for n in (0, 1)
        )
    except (ValueError, OverflowError):
        raise Missing(f"There is no such day as {visit.parameters['day']}.") from None
    neighbours = served.memory._index.read(lambda db: browsing.times_beside(db, start, end))
    days = [ts and local_time(ts, served.zone, "%Y-%m-%d") for ts in neighbours]
    context = {
        "heading": f"{which:%A} {which.day} {which:%B %Y}",
        "page_url": lambda offset: served.day_url(which, offset),
        "siblings": [other and (other, served.day_url(other)) for other in days],
    }
    data = {"day": which.isoformat(), "previous": days[0], "next": days[1]}
    return _transcript(visit, Scope(start, end), data, context)


def session(visit: Visit) -> Page:
    served, name = visit.served, visit.parameters.get("session", "")
    facts = served.memory._index.read(lambda db: browsing.session(db, name))
    if not facts:
        raise Missing(f'There is no conversation called "{name}".')
    titles = served.memory._index.read(lambda db: browsing.titles(db, [name]))
    labels = {"previous": "Previous", "next": "Next"}
    context = {
        "heading": titles.get(name, name),
        "page_url": lambda offset: served.conversation_url(name, offset),
        "siblings": [
            facts[side] is not None and (labels[side], served.conversation_url(facts[side]))
            for side in labels
        ],
    }
    scope = Scope(facts["first_ts"], just_after(facts["last_ts"]), (name,))
    return _transcript(visit, scope, {"session": facts}, context)


def _line(visit: Visit) -> Line:
    try:
        return visit.served.memory.show(int(visit.parameters["id"]))[0]
    except BadInput as error:
        raise Missing(str(error)) from None


def line(visit: Visit) -> Any:
    """A permalink: it opens the page of the conversation that holds the line."""
    served, found = visit.served, _line(visit)
    if visit.wants_json:
        return Page("", found.to_dict(), {})
    position = served.memory._index.read(lambda db: browsing.position_in_session(db, found))
    offset = position // PAGE_RECORDS * PAGE_RECORDS
    url = served.url("-/conversation", session=found.session, offset=offset or None, line=found.id)
    return Response.redirect(f"{url}#L{found.id}")


def exact_text(visit: Visit) -> Any:
    return Response(exact_bytes(_line(visit).text), content_type="text/plain; charset=utf-8")


def blob(visit: Visit) -> Any:
    path = visit.served.memory._home.blobs / visit.parameters["name"]
    if not path.is_file():
        raise Missing(f"{path} is missing. Import its source or a backup again.")
    if image_type := _IMAGES.get(path.suffix[1:]):
        return Response(path.read_bytes(), content_type=image_type)
    download = {"content-disposition": f'attachment; filename="{path.name}"'}
    return Response(path.read_bytes(), headers=download, content_type="application/octet-stream")
