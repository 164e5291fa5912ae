"""A day, a conversation and a single line, read like a chat."""

from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

from datasette.utils.asgi import Response

from datasette_plugins.pages.page import Missing, Page, Visit
from datasette_plugins.pages.rows import neighbours
from lossless import BadInput, Change, Line, Lines, Marker, Memory
from lossless.display import local_time
from lossless.rendering import markdown, tool_calls

PAGE_RECORDS = 150
IMAGES = {"png": "image/png", "jpg": "image/jpeg", "gif": "image/gif", "webp": "image/webp"}
_SPEECH_CHARS = 8000
_OUTLINE_PROMPTS = 300  # the latest


class Run(NamedTuple):
    """Neighbours of one kind."""

    markers: list[Marker]
    speech: list[Line]
    steps: list[tool_calls.Step]
    reminders: dict[int, list[Line]]  # the earlier lines that a record gave the model

    @property
    def folded(self) -> list[Line]:
        return [line for step in self.steps for line in step.lines]


def _transcript_page(
    visit: Visit,
    records: Lines,
    span: tuple[str, str],
    page_url: Callable[[int], str],
    data: dict[str, Any],
    context: dict[str, Any],
    has_marker: Callable[[Marker], bool] = lambda marker: True,
) -> Page:
    """Return one page of records, laid out like a chat.

    `span` is the time whose markers belong on these pages.
    """
    memory, offset = visit.served.memory, visit.number("offset", 0)
    # One line more, so that a marker between two pages stands on the first of them.
    lines, total = records.page(offset, PAGE_RECORDS + 1), records.count()
    start = lines[0].ts if offset and lines else span[0]
    end = lines.pop().ts if len(lines) > PAGE_RECORDS else span[1]
    is_past_the_end = offset > 0 and not lines
    markers = [marker for marker in memory.lll.list(all=True) if start <= marker.ts < end]
    markers = [] if is_past_the_end else list(filter(has_marker, markers))
    data |= {"total": total, "offset": offset, "markers": [marker.to_dict() for marker in markers]}
    data["lines"] = [line.to_dict() for line in lines]
    last_offset = max(total - 1, 0) // PAGE_RECORDS * PAGE_RECORDS
    context |= {
        "runs": _runs(memory, lines, markers),
        "titles": {name: each.heading for name, each in memory.sessions_of(lines).items()},
        "first_url": page_url(0),
        "last_url": page_url(last_offset),
        "is_past_the_end": is_past_the_end,
        "previous_url": offset and page_url(min(max(offset - PAGE_RECORDS, 0), last_offset)),
        "next_url": offset + PAGE_RECORDS < total and page_url(offset + PAGE_RECORDS),
        "target": visit.number("line", 0),
        "speech_chars": _SPEECH_CHARS,
        "folded_chars": tool_calls.SHOWN_CHARS,
        "markdown": markdown.render,
        "retries": {
            k: v for name in {x.session for x in lines} for k, v in memory.retries(name).items()
        },
        "images": IMAGES,
        "on_this_page": {line.id for line in lines},
    }
    return Page("lossless_transcript.html", data, context)


def _runs(memory: Memory, lines: list[Line], markers: list[Marker]) -> list[Run]:
    folded = [line for line in lines if not line.is_a_turn]
    steps = tool_calls.steps(folded, memory.calls_of(folded), lambda i: memory.show(i)[0])
    quoted = memory.quoted_in(lines)
    shown = [x for x in lines if x.is_a_turn or x.id in steps]
    items: list[Marker | Line] = sorted([*markers, *shown], key=lambda item: item.ts)

    def kind(item: Marker | Line) -> tuple[str, bool] | None:
        return (item.session, item.is_a_turn) if isinstance(item, Line) else None

    runs = []
    for _, group in groupby(items, kind):
        runs.append(Run([], [], [], {}))
        for item in group:
            if isinstance(item, Marker):
                runs[-1].markers.append(item)
            elif item.is_a_turn:
                runs[-1].speech.append(item)
            elif item.id in quoted and not steps[item.id].call:
                runs[-1].reminders[item.id] = quoted[item.id]
            else:
                runs[-1].steps.append(steps[item.id])
    return runs


def _utc(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"


def _days_beside(memory: Memory, start: datetime, end: datetime) -> list[str | None]:
    """Return the nearest earlier and later days that hold a record."""
    earlier, later = memory.lines(until=start), memory.lines(since=end)
    nearest = earlier.page(max(earlier.count() - 1, 0), 1), later.page(0, 1)
    return [local_time(x[0].ts, start.tzinfo or UTC, "%Y-%m-%d") if x else None for x in nearest]


def day(visit: Visit) -> Page:
    """Return a local day's page, or with `utc` that of one file of the log."""
    served, in_utc = visit.served, bool(visit.parameters.get("utc"))
    try:
        which = date.fromisoformat(visit.parameters["day"])
        start = datetime.combine(which, time(), UTC if in_utc else served.zone)
        end = start + timedelta(days=1)
        records = served.memory.lines(since=start, until=end)
        days = _days_beside(served.memory, start, end)
    except (ValueError, OverflowError):
        raise Missing(f"There is no such day as {visit.parameters['day']}.") from None
    context: dict[str, Any] = {
        "heading": f"{which:%A} {which.day} {which:%B %Y}{' in UTC' if in_utc else ''}",
        "siblings": [other and (other, served.day_url(other, in_utc=in_utc)) for other in days],
    }
    about = [hit for hit in served.memory.mentions(start, end) if not hit.in_range]
    context["mentioned"] = about
    data: dict[str, Any] = {"day": which.isoformat(), "previous": days[0], "next": days[1]}
    data["said_about"] = [hit.to_dict() for hit in about]
    page_url = partial(served.day_url, which, in_utc=in_utc)
    return _transcript_page(visit, records, (_utc(start), _utc(end)), page_url, data, context)


def session(visit: Visit) -> Page:
    served, memory = visit.served, visit.served.memory
    found = memory.sessions(session=visit.parameters.get("session", ""))
    if not found.total:
        raise Missing(found.notes[0])
    (conversation,) = found
    name = conversation.session
    beside = neighbours(memory, name)
    facts = conversation.to_dict() | beside
    labels = {"previous": "Previous", "next": "Next"}
    context: dict[str, Any] = {
        "heading": conversation.heading,
        "siblings": [
            other is not None and (labels[side], served.conversation_url(other))
            for side, other in beside.items()
        ],
    }
    if not visit.number("offset", 0):
        context["work"] = next(iter(memory.digest(session=name).sessions), None)
        context["outline_prompts"] = _OUTLINE_PROMPTS
        by_file = defaultdict[str, list[Change]](list)
        for change in memory.changes(session=name):
            by_file[change.path] += [] if change.failed else [change]
        context["changes_by_file"] = {path: each for path, each in by_file.items() if each}
    span = (
        conversation.first_ts,
        _utc(datetime.fromisoformat(conversation.last_ts) + timedelta.resolution),
    )
    records, page_url = memory.lines(session=name), partial(served.conversation_url, name)

    def has_marker(marker: Marker) -> bool:
        return marker.project in (None, conversation.project or "") or marker.session == name

    return _transcript_page(visit, records, span, page_url, {"session": facts}, context, has_marker)


def _line(visit: Visit) -> Line:
    try:
        return visit.served.memory.show(int(visit.parameters["id"]))[0]
    except BadInput as error:
        raise Missing(str(error)) from None


def line(visit: Visit) -> Any:
    """Redirect to the page of the conversation that contains the line."""
    served, found = visit.served, _line(visit)
    if visit.wants_json:
        return Page("", found.to_dict(), {})
    position = served.memory.lines(session=found.session).position(found)
    offset = position // PAGE_RECORDS * PAGE_RECORDS
    url = served.url(
        "-/conversation",
        session=found.session,
        offset=offset or None,
        line=found.id,
        mark=visit.parameters.get("mark"),
    )
    return Response.redirect(f"{url}#L{found.id}")


def exact_text(visit: Visit) -> Any:
    return Response(
        _line(visit).text.encode("utf-8", "surrogatepass"), content_type="text/plain; charset=utf-8"
    )


def blob(visit: Visit) -> Any:
    path = visit.served.memory.home / "blobs" / visit.parameters["name"]
    if not path.is_file():
        raise Missing(f"{path} is missing. Import its source or a backup again.")
    image_type = IMAGES.get(path.suffix[1:])
    if image_type:
        return Response(path.read_bytes(), content_type=image_type)
    download = {"content-disposition": f'attachment; filename="{path.name}"'}
    return Response(path.read_bytes(), headers=download, content_type="application/octet-stream")
