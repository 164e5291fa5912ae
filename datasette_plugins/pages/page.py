"""What all pages share. A page is a plain function, run in a thread, from a Visit to a Page."""

import asyncio
import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from datasette.utils.asgi import Response

from datasette_plugins.served import Served, served_by
from lossless import BadInput, LosslessError, rendering
from lossless.display import (
    counted,
    local_days,
    local_time,
    one_line,
    project_name,
    tokens_used,
    visible,
    well_formed,
)
from lossless.privacy.projects import is_path
from lossless.rendering import code

T = TypeVar("T")


class Missing(LosslessError):
    pass


class Visit(NamedTuple):
    served: Served
    parameters: dict[str, str]  # from the query string and the path
    form: dict[str, str] | None
    wants_json: bool

    def number(self, name: str, default: int) -> int:
        value = self.parameters.get(name) or str(default)
        if not value.isdecimal() or len(value) > 18:
            raise BadInput(f"{name} must be a whole number, not {value!r:.40}.")
        return int(value)

    def page_of(
        self, items: Sequence[T], size: int, link: Callable[..., str], holding: int = 0
    ) -> tuple[Sequence[T], tuple[str, str, str]]:
        """Return the items from `offset` on, and the arguments of the `pager` macro."""
        last = max(len(items) - 1, 0) // size * size
        offset = min(self.number("offset", holding // size * size), last)
        shown = items[offset : offset + size]
        return shown, (
            link(offset=max(offset - size, 0)) if offset else "",
            link(offset=offset + size) if offset + size < len(items) else "",
            f"{offset + 1:,} to {offset + len(shown):,} of {len(items):,}",
        )


class Page(NamedTuple):
    template: str
    data: dict[str, Any]  # the JSON twin
    context: dict[str, Any]  # what only the HTML needs
    status: int = 200


def nowhere(visit: Visit) -> Page:
    raise Missing("There is no page at this address.")


def _in_full(path: str, project: str | None) -> str:
    """Return a path within a project as a whole one, which no other file's ends in."""
    return f"{project}/{path}" if project and is_path(project) and not is_path(path) else path


def as_view(page: Callable[[Visit], Any]) -> Callable[..., Any]:
    async def view(request: Any, datasette: Any) -> Any:
        served = served_by(datasette)
        assert served
        await datasette.ensure_permissions(
            request.actor, [("view-database", served.database), "view-instance"]
        )
        parameters = {key: request.args[key] for key in request.args} | request.url_vars
        form = await request.post_vars() if request.method == "POST" else None
        visit = Visit(served, parameters, form, bool(request.url_vars.get("json")))
        try:
            result = await asyncio.to_thread(page, visit)
        except LosslessError as error:
            status = (
                404 if isinstance(error, Missing) else 400 if isinstance(error, BadInput) else 500
            )
            result = Page("lossless_error.html", {"error": str(error)}, {}, status)
        if not isinstance(result, Page):
            return result
        if visit.wants_json:
            return Response(json.dumps(result.data), result.status, content_type="application/json")
        twin = "/-/home" if request.path == "/" else request.path
        pins = await asyncio.to_thread(served.memory.pins) if result.status < 500 else ()
        context = {
            "pinned": {line.id for line in pins},
            "here": f"{request.path}?{request.query_string}".removesuffix("?"),
            "served": served,
            "counted": counted,
            "local_days": lambda span: local_days(span, served.zone),
            "brief": lambda text: visible(one_line(text, 200)),
            "project_name": project_name,
            "in_full": _in_full,
            "one_line": lambda text, width: visible(one_line(text, width)),
            "tokens_used": tokens_used,
            "signed_lines": code.signed_lines,
            "visible": visible,
            "with_code": rendering.with_code,
            "local": lambda ts, *form: local_time(ts, served.zone, *form),
            "alternate_url_json": f"{twin}.json?{request.query_string}".removesuffix("?"),
        }
        html = await datasette.render_template(
            result.template, result.data | result.context | context, request=request
        )
        return Response.html(well_formed(html), result.status)

    return view
