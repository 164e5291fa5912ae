"""/-/digest, /-/file and /-/repeats."""

from itertools import groupby
from typing import Any

from datasette.utils.asgi import Response

from datasette_plugins.pages import filter_controls
from datasette_plugins.pages.page import Page, Visit
from lossless import AmbiguousPath, BadInput, LosslessError
from lossless.display import project_names

_SESSIONS_A_PAGE = 40
_CHANGES_A_PAGE = 30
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
    shown, context["paging"] = visit.page_of(found.sessions, _SESSIONS_A_PAGE, context["link"])
    projects = groupby(shown, lambda work: work.session.project)
    context |= {"digest": found, "projects": [(name, list(works)) for name, works in projects]}
    context["names"] = project_names(filter(None, (x.session.project for x in found.sessions)))
    return Page("lossless_digest.html", found.to_dict(exact=True), context)


def file(visit: Visit) -> Any:
    memory, path, at = visit.served.memory, *(visit.parameters.get(x, "") for x in ("path", "at"))
    chosen: dict[str, Any] = filter_controls.given(visit)
    before, after = (visit.number(name, 0) or None for name in ("before", "after"))
    data: dict[str, Any] = {"path": path}

    def link(**changes: Any) -> str:
        return visit.served.url("-/file", **(chosen | {"path": path} | changes))

    context: dict[str, Any] = {"at": at, "link": link, "project": chosen.get("project")}
    context["moment"] = "before the change" if before else "after the change" if after else "then"
    try:
        if path:
            history = memory.changes(path, **chosen)
            data["changes"] = [change.to_dict() for change in history]
            ids, wanted = (
                [each.id for each in history],
                before or after or visit.number("change", 0),
            )
            first = ids.index(wanted) if wanted in ids else 0
            shown = visit.page_of(history, _CHANGES_A_PAGE, link, holding=first)
            context["history"], context["paging"] = shown
        if path and (at or before or after):
            project = chosen.get("project")
            text = memory.file_at(path, at or None, before=before, after=after, project=project)
            data |= text.to_dict()
    except AmbiguousPath as error:
        data["choices"] = error.choices
    except LosslessError as error:
        data["error"] = str(error)
    return Page("lossless_file.html", data, context, 400 if "error" in data else 200)


def repeats(visit: Visit) -> Page:
    served, chosen = visit.served, filter_controls.given(visit)
    context: dict[str, Any] = {
        "controls": filter_controls.controls(visit, chosen, _CONTROLS),
        "link": lambda **changes: served.url("-/repeats", **(chosen | changes)),
    }
    try:
        found = served.memory.repeats(now=None, **chosen)
    except BadInput as error:
        return Page("lossless_repeats.html", {"error": str(error)}, context, 400)
    return Page("lossless_repeats.html", found.to_dict(), context | {"found": list(found)})
