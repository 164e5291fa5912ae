"""/-/conversations, and /-/export."""

import asyncio
from itertools import groupby, islice
from typing import Any

from datasette.utils.asgi import AsgiStream

from datasette_plugins.pages import filters
from datasette_plugins.pages.page import Page, Visit
from lossless.display import local_time, well_formed

_PAGE = 40
_EXPORTS = {
    "markdown": ("md", "text/markdown"),
    "html": ("html", "text/html"),
    "jsonl": ("jsonl", "application/jsonl"),
}


def page(visit: Visit) -> Page:
    served, offset = visit.served, visit.number("offset", 0)
    chosen: dict[str, Any] = filters.given(visit)
    query = visit.parameters.get("q", "")
    found = served.memory.sessions(query, limit=_PAGE, offset=offset, **chosen)
    state = chosen | {"q": query}

    def link(**changes: Any) -> str:
        return served.url("-/conversations", **(state | changes))

    names = ("since", "until", "project", "source")
    days = groupby(found, lambda session: local_time(session.last_ts, served.zone, "%Y-%m-%d"))
    last_offset = max(found.total - 1, 0) // _PAGE * _PAGE
    context = {
        "days": [(day, list(sessions)) for day, sessions in days],
        "notes": [note for note in found.notes if not note.startswith(("Showing ", "No conv"))],
        "controls": filters.controls(visit, state, (*names, *sorted(chosen.keys() - set(names)))),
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
    pieces = visit.served.memory.export(form, actions=actions, exact=exact, **filters.given(visit))
    suffix, media_type = _EXPORTS[form]

    def some_pieces() -> str:
        return well_formed("".join(islice(pieces, 500)))

    async def stream(response: Any) -> None:
        while text := await asyncio.to_thread(some_pieces):
            await response.write(text)

    download = {"content-disposition": f'attachment; filename="lossless.{suffix}"'}
    return AsgiStream(stream, headers=download, content_type=f"{media_type}; charset=utf-8")
