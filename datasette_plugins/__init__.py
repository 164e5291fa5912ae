"""The Datasette plugin. Every hook is listed here, and does nothing where no memory is served."""

from typing import Any

from datasette import hookimpl

from datasette_plugins import guard, pages, tables
from datasette_plugins.served import served_by


@hookimpl
def prepare_connection(conn: Any, database: str, datasette: Any) -> None:
    if (served := served_by(datasette)) and database == served.database:
        served.memory.add_sql_functions(conn, time_limit=datasette.sql_time_limit_ms / 1000)


@hookimpl
def register_routes(datasette: Any) -> list[tuple[str, Any]]:
    return pages.routes(datasette) if served_by(datasette) else []


@hookimpl
def asgi_wrapper(datasette: Any) -> Any:
    return lambda app: guard.careful(app, served) if (served := served_by(datasette)) else app


@hookimpl
def menu_links(datasette: Any) -> list[dict[str, str]]:
    return pages.menu(datasette) if served_by(datasette) else []


@hookimpl
def extra_css_urls(datasette: Any) -> list[str]:
    sheets = ("theme.css", "pages.css") if served_by(datasette) else ()
    return [datasette.urls.static_plugins("lossless-workbench", sheet) for sheet in sheets]


@hookimpl
def filters_from_request(request: Any, database: str, table: str, datasette: Any) -> Any:
    if (served := served_by(datasette)) and (database, table) == (served.database, "records"):
        return tables.search_box(served.memory, request.args.get("_search", ""))
    return None


@hookimpl
def render_cell(row: Any, value: Any, column: str, database: str, datasette: Any) -> Any:
    if (served := served_by(datasette)) and database == served.database:
        return tables.cell(row, value, column, served)
    return None
