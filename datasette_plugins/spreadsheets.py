"""CSV exports as a spreadsheet needs them: no text becomes a formula, and none is garbled."""

import re
from typing import Any
from urllib.parse import urlencode

from datasette.utils.asgi import Response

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
    """Datasette's own CSV download, which `guard.careful` then starts with a byte order mark."""
    kept = [(name, value) for name in request.args for value in request.args.getlist(name)]
    options = [("_dl", "on"), ("_excel", "on"), ("_stream", "on")]
    query = urlencode([pair for pair in kept if pair[0] != "_format"] + options)
    return Response.redirect(f"{request.path.removesuffix('.excel')}.csv?{query}")
