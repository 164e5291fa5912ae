"""One page of records, laid out like a chat."""

from collections.abc import Callable
from itertools import groupby
from typing import Any, NamedTuple

from datasette_plugins.pages.page import Page, Visit
from lossless import Line, Lines, Marker, Memory
from lossless.rendering import markdown, tools

PAGE_RECORDS = 150
IMAGES = {"png": "image/png", "jpg": "image/jpeg", "gif": "image/gif", "webp": "image/webp"}
_SPEECH_CHARS = 8000


class Run(NamedTuple):
    """Neighbours of one kind."""

    markers: list[Marker]
    speech: list[Line]
    steps: list[tools.Step]
    reminders: dict[int, list[Line]]  # the earlier lines that a record gave the model

    @property
    def folded(self) -> list[Line]:
        return [line for step in self.steps for line in step.lines]


def page(
    visit: Visit,
    records: Lines,
    span: tuple[str, str],
    page_url: Callable[[int], str],
    data: dict[str, Any],
    context: dict[str, Any],
) -> Page:
    """`span` is the time whose markers belong on these pages."""
    memory, offset = visit.served.memory, visit.number("offset", 0)
    # One line more, so that a marker between two pages stands on the first of them.
    lines, total = records.page(offset, PAGE_RECORDS + 1), records.count()
    start = lines[0].ts if offset and lines else span[0]
    end = lines.pop().ts if len(lines) > PAGE_RECORDS else span[1]
    is_past_the_end = offset > 0 and not lines
    markers = [marker for marker in memory.lll.list(all=True) if start <= marker.ts < end]
    markers = [] if is_past_the_end else markers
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
        "folded_chars": tools.SHOWN_CHARS,
        "markdown": markdown.render,
        "retries": {
            k: v for name in {x.session for x in lines} for k, v in memory.retries(name).items()
        },
        "images": IMAGES,
    }
    return Page("lossless_transcript.html", data, context)


def _runs(memory: Memory, lines: list[Line], markers: list[Marker]) -> list[Run]:
    folded = [line for line in lines if not line.is_a_turn]
    steps = tools.steps(folded, memory.calls_of(folded), lambda i: memory.show(i)[0])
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
