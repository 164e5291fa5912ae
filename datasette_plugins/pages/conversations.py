"""/-/conversations, and /-/export."""

import asyncio
import re
from itertools import groupby, islice
from typing import Any
from urllib.parse import quote

from datasette.utils.asgi import AsgiStream

from datasette_plugins.pages import filter_controls
from datasette_plugins.pages.page import Page, Visit
from lossless import Session
from lossless.display import last_day, local_time, one_line, project_name, well_formed

_PAGE = 40
_EXPORTS = {
    "markdown": ("md", "text/markdown"),
    "html": ("html", "text/html"),
    "jsonl": ("jsonl", "application/jsonl"),
}


def page(visit: Visit) -> Page:
    served, offset = visit.served, visit.number("offset", 0)
    chosen: dict[str, Any] = filter_controls.given(visit)
    query = visit.parameters.get("q", "")
    found = served.memory.sessions(query, limit=_PAGE, offset=offset, **chosen)
    state = chosen | {"q": query}

    def link(**changes: Any) -> str:
        return served.url("-/conversations", **(state | changes))

    names = ("since", "until", "project", "source")
    days = groupby(found, lambda session: last_day(session, found.range, served.zone))
    last_offset = max(found.total - 1, 0) // _PAGE * _PAGE
    context = {
        "days": [(day, list(sessions)) for day, sessions in days],
        "notes": [note for note in found.notes if note.kind not in ("page", "nothing")],
        "controls": filter_controls.controls(
            visit, state, (*names, *sorted(chosen.keys() - set(names)))
        ),
        "chosen": chosen,
        "link": link,
        "position": f"{offset + 1:,} to {offset + len(found):,} of {found.total:,}",
        "previous_url": offset and link(offset=min(max(offset - _PAGE, 0), last_offset) or None),
        "next_url": offset + _PAGE < found.total and link(offset=offset + _PAGE),
    }
    return Page("lossless_conversations.html", found.to_dict(), context)


def export(visit: Visit) -> Any:
    form = visit.parameters.get("format") or "markdown"
    actions, exact = (bool(visit.parameters.get(name)) for name in ("actions", "exact"))
    pieces = visit.served.memory.export(
        form, actions=actions, exact=exact, **filter_controls.given(visit)
    )
    suffix, media_type = _EXPORTS[form]

    def some_pieces() -> str:
        return well_formed("".join(islice(pieces, 500)))

    async def stream(response: Any) -> None:
        while text := await asyncio.to_thread(some_pieces):
            await response.write(text)

    name = quote(f"{_name_for(visit, pieces.latest_session())}.{suffix}", safe="")
    disposition = f"attachment; filename=\"lossless.{suffix}\"; filename*=UTF-8''{name}"
    download = {"content-disposition": disposition}
    return AsgiStream(stream, headers=download, content_type=f"{media_type}; charset=utf-8")


def _name_for(visit: Visit, session: Session | None) -> str:
    """Return a download's name, from its conversation or else its project and range."""
    chosen = filter_controls.given(visit)
    parts = [chosen.get("since"), chosen.get("until")]
    if session and "session" in chosen:
        title = one_line(session.title or session.opening or "", 60).removesuffix("…")
        parts = [local_time(session.first_ts, visit.served.zone, "%Y-%m-%d"), title]
    elif session and "project" in chosen:
        parts.insert(0, project_name(session.project or ""))
    return "-".join(re.findall(r"\w+", " ".join(dict.fromkeys(filter(None, parts))))) or "lossless"
