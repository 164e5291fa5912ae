"""A day, a conversation and a single line, read like a chat."""

from datetime import UTC, date, datetime, time, timedelta
from itertools import groupby
from typing import Any

from datasette.utils.asgi import Response

from datasette_plugins import rendering
from datasette_plugins.pages.page import Missing, Page, Visit
from datasette_plugins.pages.rows import session_row
from lossless import BadInput, Line, Lines, Marker, Memory
from lossless.display import local_time, one_line, visible

PAGE_RECORDS = 150
_SPEECH_CHARS = 8000
_FOLDED_CHARS = 3000
_IMAGES = {"png": "image/png", "jpg": "image/jpeg", "gif": "image/gif", "webp": "image/webp"}


def _shown(line: Line) -> dict[str, Any]:
    width = _SPEECH_CHARS if line.type == "text" else _FOLDED_CHARS
    text = line.text[:width]
    return {
        "line": line,
        "body": rendering.markdown(text) if line.type == "text" else visible(text),
        "opening": visible(one_line(text, 90)),
        "is_cut": len(line.text) > width,
        "blobs": {name: name.rpartition(".")[2] in _IMAGES for name in line.blobs},
    }


def _runs(lines: list[Line], markers: list[Marker]) -> list[dict[str, Any]]:
    """Markers, lines of speech, and runs of everything else, in order of time."""
    shown = [
        line
        for line in lines
        if not line.text.startswith('{"about_session"') or not line.is_bookkeeping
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


def _transcript(
    visit: Visit,
    records: Lines,
    span: tuple[str, str],
    data: dict[str, Any],
    context: dict[str, Any],
) -> Page:
    memory, offset = visit.served.memory, visit.number("offset", 0)
    # One line more, so that a marker between two pages stands on the first of them.
    lines, total = records.page(offset, PAGE_RECORDS + 1), records.count()
    start = lines[0].ts if offset and lines else span[0]
    end = lines.pop().ts if len(lines) > PAGE_RECORDS else span[1]
    markers = [marker for marker in memory.lll.list(all=True) if start <= marker.ts < end]
    data |= {"total": total, "offset": offset, "markers": [marker.to_dict() for marker in markers]}
    data["lines"] = [line.to_dict() for line in lines]
    page_url = context["page_url"]
    context |= {
        "runs": [] if visit.wants_json else _runs(lines, markers),
        "titles": {name: each.heading for name, each in memory.sessions_of(lines).items()},
        "previous_url": offset and page_url(max(offset - PAGE_RECORDS, 0)),
        "next_url": offset + PAGE_RECORDS < total and page_url(offset + PAGE_RECORDS),
        "target": visit.number("line", 0),
    }
    return Page("lossless_transcript.html", data, context)


def _utc(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"


def _days_beside(memory: Memory, which: date) -> list[str | None]:
    """The nearest earlier and later days that hold a record."""
    earlier = memory.lines(until=datetime.combine(which, time(), memory.zone))
    later = memory.lines(since=which + timedelta(days=1))
    nearest = earlier.page(max(earlier.count() - 1, 0), 1), later.page(0, 1)
    return [local_time(x[0].ts, memory.zone, "%Y-%m-%d") if x else None for x in nearest]


def day(visit: Visit) -> Page:
    served = visit.served
    try:
        which = date.fromisoformat(visit.parameters["day"])
        records = served.memory.lines(since=which, until=which)
        days = _days_beside(served.memory, which)
    except (ValueError, OverflowError):
        raise Missing(f"There is no such day as {visit.parameters['day']}.") from None
    start, end = (_utc(datetime.combine(which + timedelta(n), time(), served.zone)) for n in (0, 1))
    context = {
        "heading": f"{which:%A} {which.day} {which:%B %Y}",
        "page_url": lambda offset: served.day_url(which, offset),
        "siblings": [other and (other, served.day_url(other)) for other in days],
    }
    data = {"day": which.isoformat(), "previous": days[0], "next": days[1]}
    return _transcript(visit, records, (start, end), data, context)


def session(visit: Visit) -> Page:
    served, memory = visit.served, visit.served.memory
    found = memory.sessions(session=visit.parameters.get("session", ""))
    if not found.total:
        raise Missing(found.notes[0])
    (conversation,) = found
    facts, name = session_row(memory, conversation), conversation.session
    labels = {"previous": "Previous", "next": "Next"}
    context = {
        "heading": conversation.heading,
        "page_url": lambda offset: served.conversation_url(name, offset),
        "siblings": [
            facts[side] is not None and (labels[side], served.conversation_url(facts[side]))
            for side in labels
        ],
    }
    span = (
        conversation.first_ts,
        _utc(datetime.fromisoformat(conversation.last_ts) + timedelta.resolution),
    )
    return _transcript(visit, memory.lines(session=name), span, {"session": facts}, context)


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
    position = served.memory.lines(session=found.session).position(found)
    offset = position // PAGE_RECORDS * PAGE_RECORDS
    url = served.url("-/conversation", session=found.session, offset=offset or None, line=found.id)
    return Response.redirect(f"{url}#L{found.id}")


def exact_text(visit: Visit) -> Any:
    return Response(
        _line(visit).text.encode("utf-8", "surrogatepass"), content_type="text/plain; charset=utf-8"
    )


def blob(visit: Visit) -> Any:
    path = visit.served.memory.home / "blobs" / visit.parameters["name"]
    if not path.is_file():
        raise Missing(f"{path} is missing. Import its source or a backup again.")
    if image_type := _IMAGES.get(path.suffix[1:]):
        return Response(path.read_bytes(), content_type=image_type)
    download = {"content-disposition": f'attachment; filename="{path.name}"'}
    return Response(path.read_bytes(), headers=download, content_type="application/octet-stream")
