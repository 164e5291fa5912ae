"""/-/lll."""

from contextlib import suppress
from secrets import token_hex
from threading import Lock
from typing import Any

from datasette.utils.asgi import Response

from datasette_plugins.pages.page import Page, Visit
from datasette_plugins.served import Served
from lossless import PRIORITIES, BadInput, Marker
from lossless.display import by_priority, project_name, reach_of

_ADDING = Lock()
# A new marker can be given to the project of any of these.
_LATEST_SESSIONS = 50
_ACTIONS = ("add", "save", "done", "reopen", "remove")


def _apply(served: Served, form: dict[str, str]) -> None:
    lll, action = served.memory.lll, form.get("action")
    if action not in _ACTIONS:
        raise BadInput(f"action must be one of {', '.join(_ACTIONS)}.")
    if action == "add":
        with _ADDING:
            if form.get("once") not in served.forms_taken:
                text, priority = form.get("text", ""), form.get("priority") or "normal"
                lll.add(text, priority, project=form.get("project"))
                served.forms_taken.append(form.get("once") or token_hex())
        return
    marker = next((m for m in lll.list(all=True) if str(m.id) == form.get("id")), None)
    if marker is None:
        raise BadInput("That marker does not exist any more.")
    if action == "remove":
        lll.remove(marker.id)
        return
    # Only what was changed on the page is saved, since the page may be older than other edits.
    typed, chosen = form.get("text"), form.get("priority")
    if typed is not None and _as_in_a_box(typed) != _as_in_a_box(form.get("was_text", marker.text)):
        lll.edit(marker.id, typed)
    if chosen not in (None, form.get("was_priority", marker.priority)):
        lll.priority(marker.id, str(chosen))
    if action != "save" and marker.done != (action == "done"):
        (lll.done if action == "done" else lll.reopen)(marker.id)


def _as_in_a_box(text: str) -> str:
    # A text box drops line breaks, which is no edit.
    return text.replace("\r", "").replace("\n", "").strip()


def _has_lines(served: Served, marker: Marker) -> bool:
    with suppress(BadInput):
        return served.memory.recall(f"topic:#{marker.id}", 0).total > 0
    return False


def page(visit: Visit) -> Any:
    served, memory = visit.served, visit.served.memory
    error = None
    if visit.form is not None:
        try:
            _apply(served, visit.form)
            return Response.redirect(served.url("-/lll"), status=303)
        except BadInput as problem:
            error = str(problem)
    markers = memory.lll.list(all=True)

    def stretch_url(marker: Marker) -> str:
        is_unique = sum(marker.text.lower() == other.text.lower() for other in markers) == 1
        can_be_quoted = marker.text.isprintable() and not set(marker.text) & set('"“”＂「」『』')
        name = f'"{marker.text}"' if is_unique and can_be_quoted else f"#{marker.id}"
        if marker.priority == "parked" and not _has_lines(served, marker):
            # It was never the topic, so this is what followed it.
            return served.url("-/recall", since=marker.ts, until=marker.until, limit=100)
        return served.url("-/recall", q=f"topic:{name}", limit=100)

    latest = memory.sessions(limit=_LATEST_SESSIONS)
    project = next((session.project for session in latest), None)
    block = memory.lll.render(asked_in=project)
    data = {"markers": [marker.to_dict() for marker in markers], "block": block}
    context = {
        "open": by_priority(marker for marker in markers if not marker.done),
        "finished": [marker for marker in reversed(markers) if marker.done],
        "project": project,
        "topics": memory.lll.topics(),
        "reach_of": reach_of,
        "projects": sorted({each.project for each in latest if each.project}, key=project_name),
        "priorities": PRIORITIES,
        "stretch_url": stretch_url,
        "error": error,
        "once": token_hex(8),
    }
    return Page("lossless_lll.html", data, context, 400 if error else 200)
