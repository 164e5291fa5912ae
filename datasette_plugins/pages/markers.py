"""/-/lll."""

from typing import Any

from datasette.utils.asgi import Response

from datasette_plugins.pages.page import Page, Visit
from lossless import PRIORITIES, BadInput, Marker, Memory
from lossless.display import by_priority


def _apply(memory: Memory, form: dict[str, str]) -> None:
    action, text, priority = form.get("action"), form.get("text", ""), form.get("priority")
    if action not in ("add", "save", "done", "reopen"):
        raise BadInput("action must be add, save, done or reopen.")
    if action == "add":
        memory.lll.add(text, priority or "normal")
        return
    markers = {str(marker.id): marker for marker in memory.lll.list(all=True)}
    if not (marker := markers.get(form.get("id", ""))):
        raise BadInput("That marker does not exist. Load the page again.")
    # A text box drops line breaks, which is no edit.
    if "text" in form and text.strip() != marker.text.replace("\r", "").replace("\n", ""):
        memory.lll.edit(marker.id, text)
    if priority not in (None, marker.priority):
        memory.lll.priority(marker.id, priority)
    if action != "save":
        (memory.lll.done if action == "done" else memory.lll.reopen)(marker.id)


def page(visit: Visit) -> Any:
    served, memory = visit.served, visit.served.memory
    error = None
    if visit.form is not None:
        try:
            _apply(memory, visit.form)
            return Response.redirect(served.url("-/lll"), status=303)
        except BadInput as problem:
            error = str(problem)
    markers = memory.lll.list(all=True)

    def stretch_url(marker: Marker) -> str:
        return served.url("-/recall", limit=100, since=marker.ts, until=marker.until)

    data = {"markers": [marker.to_dict() for marker in markers], "block": memory.lll.render()}
    context = {
        "open": by_priority(marker for marker in markers if not marker.done),
        "finished": [marker for marker in reversed(markers) if marker.done],
        "topic": memory.lll.current(),
        "priorities": PRIORITIES,
        "stretch_url": stretch_url,
        "error": error,
    }
    return Page("lossless_lll.html", data, context, 400 if error else 200)
