"""Datasette's own table and SQL pages: the search box, and cells that link to their lines."""

import json
from contextlib import suppress
from typing import Any

from datasette.utils.asgi import Forbidden, Response
from markupsafe import Markup

from datasette_plugins.served import Served, served_by
from lossless import Memory, Range, rendering
from lossless.display import local_days, local_time, one_line, visible, well_formed

# The first id of 2 January 1970. Markers and other rows have ids below it.
_LOWEST_RECORD_ID = 1 << 24
_LINK = Markup('<a href="{}">{}</a>')
_CELL_CHARS = 300


def search_box(memory: Memory, search: str) -> Any:
    """Filter a table to the rows with every word. Datasette's box would skip our tokenizer."""
    from datasette.filters import FilterArguments

    context = {"supports_search": True, "search": search}
    if not search.strip():
        return FilterArguments([], {}, extra_context=context)
    where, parameters = memory.search_condition(search)
    return FilterArguments([where], parameters, [f'search matches "{search.strip()}"'], context)


def cell(row: Any, value: Any, column: str, table: str | None, served: Served) -> Markup | None:
    if column in ("id", "result_id") and _is_record_id(value):
        return _LINK.format(served.line_url(value), value)
    if table == "days" and column in ("records", "speech") and "day" in row.keys():  # noqa: SIM118
        return _LINK.format(served.day_url(row["day"], in_utc=True), value)
    if not isinstance(value, str):
        return None
    if column == "session":
        return _LINK.format(served.conversation_url(value), value)
    if column == "day" and len(value) == 10 and value.replace("-", "").isdecimal():
        return _LINK.format(served.day_url(value, in_utc=table in ("days", "usage")), value)
    if column == "ts" and "id" in row.keys() and _is_record_id(row["id"]):  # noqa: SIM118
        return _LINK.format(served.line_url(row["id"]), value)
    if column == "about" and value.startswith('{"phrase":'):
        with suppress(ValueError, TypeError):
            about = Range(**json.loads(value))
            return Markup("“{}” = {}").format(visible(about.phrase), local_days(about, served.zone))
    # A remembered text may look like a result, and must then stay as it is.
    if column != "text" and value.startswith(('[{"id":', '{"id":')):
        with suppress(
            ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError
        ):
            hits = json.loads(value)
            items = (_hit(hit, served) for hit in (hits if isinstance(hits, list) else [hits]))
            return Markup('<ol class="cell-hits">{}</ol>').format(Markup("").join(items))
    return None


def _is_record_id(value: Any) -> bool:
    return isinstance(value, int) and value >= _LOWEST_RECORD_ID


def _hit(hit: dict[str, Any], served: Served) -> Markup:
    link = _LINK.format(served.line_url(int(hit["id"])), local_time(hit["ts"], served.zone))
    label = hit["match"] if hit["in_range"] else f"{hit['match']}, outside the range"
    if hit.get("about"):
        about = Range(**hit["about"])
        label = f'{hit["match"]}, "{visible(about.phrase)}" = {local_days(about, served.zone)}'
    if hit.get("withdrawn"):
        label += ", withdrawn"
    return Markup('<li>{} <strong>{}</strong> <span class="tag">{}</span><br>{}</li>').format(
        link, visible(hit["actor"]), label, visible(one_line(hit["text"], _CELL_CHARS))
    )


async def sql_error(datasette: Any, request: Any, error: Exception) -> Any:
    """Show an SQL error with an editor. Datasette's own page would lose the query."""
    if isinstance(error, Forbidden):
        return None
    message = str(getattr(error, "message", error))
    if getattr(error, "title", "") == "SQL Interrupted":
        message = (
            "The query took too long. Narrow it, for example by `id`, which starts with its day."
        )
    fields = {name: request.args[name] for name in request.args}
    context = {
        "served": served_by(datasette),
        "error": rendering.with_code(message),
        "fields": fields,
    }
    html = await datasette.render_template("lossless_sql_error.html", context, request=request)
    return Response.html(well_formed(html), 400)
