"""/-/digest and /-/file."""

from itertools import groupby
from typing import Any

from datasette.utils.asgi import Response

from datasette_plugins.pages import filter_controls
from datasette_plugins.pages.page import Page, Visit
from lossless import AmbiguousPath, BadInput, LosslessError

_CONTROLS = ("since", "until", "project", "source")


def digest(visit: Visit) -> Any:
    served, when = visit.served, visit.parameters.get("q", "")
    chosen: dict[str, Any] = filter_controls.given(visit)
    state = chosen | {"q": when}
    context: dict[str, Any] = {
        "query": when,
        "controls": filter_controls.controls(
            visit, state, (*_CONTROLS, *chosen.keys() - set(_CONTROLS))
        ),
        "link": lambda **changes: served.url("-/digest", **(state | changes)),
    }
    try:
        found = served.memory.digest(when, now=filter_controls.moment(visit, "now"), **chosen)
    except BadInput as error:
        return Page("lossless_digest.html", {"error": str(error)}, context, 400)
    if visit.parameters.get("format") == "markdown":
        return Response(found.markdown(), content_type="text/plain; charset=utf-8")
    projects = groupby(found.sessions, lambda work: work.session.project)
    context |= {"digest": found, "projects": [(name, list(works)) for name, works in projects]}
    return Page("lossless_digest.html", found.to_dict(exact=True), context)


def file(visit: Visit) -> Any:
    memory, path, at = visit.served.memory, *(visit.parameters.get(x, "") for x in ("path", "at"))
    chosen: dict[str, Any] = filter_controls.given(visit)
    data: dict[str, Any] = {"path": path}
    context: dict[str, Any] = {"at": at}
    try:
        if path:
            context["history"] = memory.changes(path, **chosen)
            data["changes"] = [change.to_dict() for change in context["history"]]
        if path and at:
            data["text"] = memory.file_at(path, at, project=chosen.get("project"))
    except AmbiguousPath as error:
        data["choices"] = error.choices
    except LosslessError as error:
        data["error"] = str(error)
    return Page("lossless_file.html", data, context, 400 if "error" in data else 200)
