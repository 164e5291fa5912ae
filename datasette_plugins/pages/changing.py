"""/-/pin, /-/forget and /-/move: the pages that change the memory."""

from hashlib import sha256
from typing import Any
from urllib.parse import urlsplit

from datasette.utils.asgi import Response

from datasette_plugins.pages.page import Page, Visit
from lossless import BadInput, ForgetPlan
from lossless.display import project_names

_SHOWN_LINES = 50
_HAS_CHANGED = "What would be forgotten has changed since you looked. This is the new list."


def pin(visit: Visit) -> Any:
    memory, form = visit.served.memory, visit.form or {}
    if not form.get("id", "").isdecimal():
        raise BadInput("Choose a line to pin, in a conversation or among a search's results.")
    (memory.unpin if form.get("action") == "unpin" else memory.pin)(int(form["id"]))
    return Response.redirect(f"{_way_back(visit)}#L{form['id']}", status=303)


def forget(visit: Visit) -> Page:
    """Show what would go. A POST forgets it, if it is still just what was shown."""
    line, session = visit.number("id", 0), visit.parameters.get("session")
    if bool(line) == bool(session):
        raise BadInput("Choose a line or a conversation to forget.")
    plans: list[ForgetPlan] = []

    def confirm(plan: ForgetPlan) -> bool:
        plans.append(plan)
        return (visit.form or {}).get("seen") == _fingerprint(plan)

    report = visit.served.memory.forget([line] if line else (), session=session, confirm=confirm)
    (plan,) = plans
    context: dict[str, Any] = {"back": _way_back(visit), "is_a_session": bool(session)}
    if (visit.form or {}).get("seen") == _fingerprint(plan):
        return Page("lossless_forget.html", {"report": report.to_dict()}, context)
    speech = [each for each in plan.lines if each.type == "text"] if session else []
    context |= {"plan": plan, "shown": (speech or plan.lines)[:_SHOWN_LINES]}
    context |= {"seen": _fingerprint(plan), "error": visit.form is not None and _HAS_CHANGED}
    return Page("lossless_forget.html", {"ids": [each.id for each in plan.lines]}, context)


def move(visit: Visit) -> Any:
    served, memory = visit.served, visit.served.memory
    found = memory.sessions(session=visit.parameters.get("session", ""))
    if not (visit.parameters.get("session") and found.sessions):
        raise BadInput("Choose a conversation to move.")
    (conversation,), error = found, None
    if visit.form is not None:
        to = visit.form.get("new", "").strip() or visit.form.get("to", "")
        try:
            memory.move(None if "undo" in visit.form else to, session=conversation.session)
            return Response.redirect(served.conversation_url(conversation.session), status=303)
        except BadInput as problem:
            error = str(problem)
    context: dict[str, Any] = {
        "conversation": conversation,
        "error": error,
        "back": _way_back(visit),
    }
    context["names"] = project_names(filter(None, memory.projects()))
    return Page("lossless_move.html", conversation.to_dict(), context, 400 if error else 200)


def _fingerprint(plan: ForgetPlan) -> str:
    return sha256(repr([line.id for line in plan.lines]).encode()).hexdigest()


def _way_back(visit: Visit) -> str:
    """Return the page that the person came from, which can only be one of ours."""
    given = urlsplit((visit.form or {}).get("back") or visit.parameters.get("back", ""))
    is_ours = given.path.startswith(visit.served.url("-/")) and given.geturl().isprintable()
    path = f"{given.path}?{given.query}".removesuffix("?")
    return path if is_ours and path.isascii() else visit.served.url("-/home")
