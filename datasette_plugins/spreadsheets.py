"""CSV exports as a spreadsheet needs them: no text becomes a formula, and none is garbled."""

import csv
import io
import re
from collections import defaultdict
from typing import Any
from urllib.parse import urlencode

from datasette.database import QueryInterrupted
from datasette.utils import InvalidSql, validate_sql_select
from datasette.utils.asgi import Response
from datasette.utils.sqlite import sqlite3

from datasette_plugins.served import served_by
from lossless.display import well_formed

_CELL = re.compile(rb'"[^"]*(?:""[^"]*)*"|[^,\r\n]+')
_FORMULA = re.compile(rb'"?(?:[\t\r]|\s*(?:[=+@-]|\xef\xbc[\x9d\x8b\x8d\xa0]))')
_NUMBER = re.compile(rb"-?\d+(?:\.\d+)?(?:e[+-]?\d+)?")


def _as_text(match: re.Match[bytes]) -> bytes:
    cell = match[0]
    if not _FORMULA.match(cell) or _NUMBER.fullmatch(cell):
        return cell
    return b"\"'" + cell[1:] if cell.startswith(b'"') else b"'" + cell


def without_formulas(rows: bytes) -> bytes:
    """Put an apostrophe before each cell that would be one. Datasette sends whole rows."""
    return _CELL.sub(_as_text, rows)


def for_excel(request: Any) -> Any:
    """Redirect to Datasette's CSV download, which the guard starts with a byte order mark."""
    kept = [(name, value) for name in request.args for value in request.args.getlist(name)]
    options = [("_dl", "on"), ("_excel", "on"), ("_stream", "on")]
    query = urlencode([pair for pair in kept if pair[0] != "_format"] + options)
    return Response.redirect(f"{request.path.removesuffix('.excel')}.csv?{query}")


async def whole_query(request: Any, datasette: Any) -> Any:
    """Return all of a query's rows as CSV. Datasette's own silently ends at 1,000."""
    served, name = served_by(datasette), request.url_vars.get("name")
    assert served
    database = served.database
    right = ("view-query", (database, name)) if name else ("execute-sql", database)
    for needed in ([right], []):
        await datasette.ensure_permissions(
            request.actor, [*needed, ("view-database", database), "view-instance"]
        )
    query = (
        await datasette.get_canned_query(database, name, request.actor) if name else request.args
    )
    parameters = defaultdict(str, {key: request.args[key] for key in request.args})
    try:
        validate_sql_select(sql := query.get("sql") or "")
        found = await datasette.get_database(database).execute(sql, parameters)
    except QueryInterrupted:
        return Response.text("The query took too long. Narrow it.", 400)
    except (InvalidSql, sqlite3.Error, sqlite3.Warning) as error:
        return Response.text(str(error), 400)
    rows = [found.columns] * (request.args.get("_header") != "off") + list(found.rows)
    csv.writer(file := io.StringIO()).writerows(rows)
    headers = {"content-disposition": f'attachment; filename="{name or database}.csv"'}
    is_a_download = bool(request.args.get("_dl"))
    media_type = f"text/{'csv' if is_a_download else 'plain'}; charset=utf-8"
    return Response(
        well_formed(file.getvalue()),
        headers=headers if is_a_download else {},
        content_type=media_type,
    )
