"""Code in colour, and edits as diffs."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import PureWindowsPath
from typing import Any

from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.util import ClassNotFound

from lossless.display import visible

_AS_IT_IS = {"stripnl": False, "ensurenl": False}
_CLASS_BY_SIGN = {"+": "added", "-": "removed"}


def coloured(code: str, *, language: str = "", path: str = "") -> Markup:
    """Return highlighted code for the inside of a <pre>. An unknown language stays plain."""
    file = PureWindowsPath(path)
    lexer = _lexer(language.lower(), f"x{file.suffix}" if file.suffix else file.name)
    if lexer is None:
        return escape(code)
    html = highlight(code, lexer, HtmlFormatter(nowrap=True, classprefix="c-"))
    return Markup(html if code.endswith("\n") else html.removesuffix("\n"))


def signed_lines(lines: Sequence[str], max_chars: int = 20_000) -> Markup:
    """Return a diff, for the inside of a <pre>. It says so if it is cut."""
    text = visible("\n".join(lines))
    lines = text[:max_chars].split("\n") + ["… (cut)"] * (len(text) > max_chars)
    return Markup("").join(
        Markup('<span class="line {}">{}\n</span>').format(_CLASS_BY_SIGN.get(line[:1], ""), line)
        for line in lines
    )


@lru_cache(maxsize=128)
def _lexer(language: str, file_name: str) -> Any:
    try:
        if language:
            return get_lexer_by_name(language, **_AS_IT_IS)
        return get_lexer_for_filename(file_name, **_AS_IT_IS) if file_name else None
    except ClassNotFound:
        return None
