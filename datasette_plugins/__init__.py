"""The Datasette plugin. Every hook is listed here, and does nothing where no memory is served."""

import re
from functools import partial
from typing import Any

from datasette import hookimpl

from datasette_plugins import guard, pages, spreadsheets, tables
from datasette_plugins.served import Served, served_by


@hookimpl
def prepare_connection(conn: Any, database: str, datasette: Any) -> None:
    served = _served_as(datasette, database)
    if served:
        limit = datasette.sql_time_limit_ms / 1000
        served.memory.add_sql_functions(conn, time_limit=limit, on_error=served.note_sql_error)


@hookimpl
def register_routes(datasette: Any) -> list[tuple[str, Any]]:
    served = served_by(datasette)
    if not served:
        return []
    # A route as well as a renderer, since a query's renderer cannot redirect.
    excel = rf"^/{re.escape(served.database)}(?:/\w+)?\.excel$", spreadsheets.for_excel
    canned = (datasette.metadata("queries", database=served.database, fallback=False) or {}).keys()
    names = "|".join(map(re.escape, canned))
    csv = rf"^/{re.escape(served.database)}(?:/(?P<name>{names}))?\.csv$", spreadsheets.whole_query
    return [*pages.routes(datasette), excel, csv]


@hookimpl(tryfirst=True)
def handle_exception(datasette: Any, request: Any, exception: Exception) -> Any:
    served = served_by(datasette)
    is_a_query = served and request.path == served.url(served.database) and "sql" in request.args
    return partial(tables.sql_error, datasette, request, exception) if is_a_query else None


@hookimpl
def asgi_wrapper(datasette: Any) -> Any:
    served = served_by(datasette)
    if not served:
        return lambda app: app
    if guard.has_access_rules(datasette, served.database):
        return lambda app: guard.careful(app, served)
    return lambda app: guard.private(guard.careful(app, served), served.token)


@hookimpl
def startup(datasette: Any) -> None:
    served = served_by(datasette)
    if served and not guard.has_access_rules(datasette, served.database):
        guard.print_address(served)


@hookimpl
def menu_links(datasette: Any) -> list[dict[str, str]]:
    return pages.menu(datasette) if served_by(datasette) else []


@hookimpl
def extra_css_urls(template: str, datasette: Any) -> list[str]:
    is_ours = template.startswith("lossless_")
    sheets = ["theme.css", *["pages.css"] * is_ours] if served_by(datasette) else []
    return [datasette.urls.static_plugins("lossless-workbench", sheet) for sheet in sheets]


@hookimpl
def skip_csrf(datasette: Any, scope: Any) -> bool:
    forms = "/-/lll", "/-/pin", "/-/forget", "/-/move"
    is_ours = served_by(datasette) and scope["path"].endswith(forms)
    return bool(is_ours and guard.is_from_our_own_page(scope))


@hookimpl
def register_output_renderer(datasette: Any) -> list[dict[str, Any]]:
    def can_render(database: str) -> bool:
        return _served_as(datasette, database) is not None

    renderer = {"extension": "excel", "render": spreadsheets.for_excel, "can_render": can_render}
    return [renderer] if served_by(datasette) else []


@hookimpl
def filters_from_request(request: Any, database: str, table: str, datasette: Any) -> Any:
    served = _served_as(datasette, database)
    if served and table == "records":
        return tables.search_box(served.memory, request.args.get("_search", ""))
    return None


@hookimpl
def render_cell(
    row: Any, value: Any, column: str, table: str | None, database: str, datasette: Any
) -> Any:
    served = _served_as(datasette, database)
    return tables.cell(row, value, column, table, served) if served else None


def _served_as(datasette: Any, database: str) -> Served | None:
    served = served_by(datasette)
    return served if served and served.database == database else None
