"""Datasette's own table and SQL pages: the search box, and cells that link to their lines."""

import json
from contextlib import suppress
from typing import Any

from markupsafe import Markup

from datasette_plugins.served import Served
from lossless import limits
from lossless.display import one_line, visible
from lossless.index.schema import FTS_TABLES
from lossless.index.tokens import phrase_query, words
from lossless.recall.text import local_time
from lossless.record import LAST_LINE
from lossless.when.text import QUOTED

_LINK = Markup('<a href="{}">{}</a>')
_CELL_CHARS = 300


def search_box(search: str) -> Any:
    """Every word must occur. Datasette's own box would skip our tokenizer."""
    from datasette.filters import FilterArguments

    context = {"supports_search": True, "search": search}
    search = search[: limits.QUERY_CHARS].strip()
    if not search:
        return FilterArguments([], {}, extra_context=context)
    phrases = [match[0] for match in QUOTED.finditer(search)] + QUOTED.sub(" ", search).split()
    if query := " AND ".join(phrase_query(phrase) for phrase in phrases if words(phrase)):
        found = (f"select rowid from {table}(:search_words)" for table in FTS_TABLES.values())
        where = f"id in ({' union all '.join(found)})"
    else:
        where, query = "instr(text, :search_words)", search
    description = [f'search matches "{search}"']
    return FilterArguments([where], {"search_words": query}, description, context)


def cell(row: Any, value: Any, column: str, served: Served) -> Markup | None:
    if column == "id" and _is_record_id(value):
        return _LINK.format(served.line_url(value), value)
    if not isinstance(value, str):
        return None
    if column == "session":
        return _LINK.format(served.conversation_url(value), value)
    if column == "day" and len(value) == 10 and value.replace("-", "").isdecimal():
        return _LINK.format(served.day_url(value), value)
    if column == "ts" and "id" in row.keys() and _is_record_id(row["id"]):  # noqa: SIM118
        return _LINK.format(served.line_url(row["id"]), value)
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
    return isinstance(value, int) and value > LAST_LINE


def _hit(hit: dict[str, Any], served: Served) -> Markup:
    link = _LINK.format(served.line_url(int(hit["id"])), local_time(hit["ts"], served.zone))
    label = hit["match"] if hit["in_range"] else f"{hit['match']}, outside the range"
    return Markup('<li>{} <strong>{}</strong> <span class="tag">{}</span><br>{}</li>').format(
        link, visible(hit["actor"]), label, visible(one_line(hit["text"], _CELL_CHARS))
    )
