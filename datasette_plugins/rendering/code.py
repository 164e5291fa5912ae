"""Code in colour, and edits as diffs."""

from difflib import SequenceMatcher
from functools import lru_cache
from pathlib import PureWindowsPath
from typing import Any

from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.util import ClassNotFound

_AS_IT_IS = {"stripnl": False, "ensurenl": False}
_MANY_LINES = 2000  # past this, comparing the common ones too takes seconds
_CLASS_BY_SIGN = {"+": "added", "-": "removed"}


def coloured(code: str, *, language: str = "", path: str = "") -> Markup:
    """For the inside of a <pre>. Text in no known language stays plain."""
    file = PureWindowsPath(path)
    lexer = _lexer(language.lower(), f"x{file.suffix}" if file.suffix else file.name)
    if lexer is None:
        return escape(code)
    html = highlight(code, lexer, HtmlFormatter(nowrap=True, classprefix="c-"))
    return Markup(html if code.endswith("\n") else html.removesuffix("\n"))


def diff(old: str, new: str, most_chars: int) -> Markup:
    """Return the lines of both with their signs. They are compared whole, and cut afterwards."""
    before, after = old.split("\n") if old else [], new.split("\n") if new else []
    lines: list[str] = []
    for change, start, end, new_start, new_end in SequenceMatcher(
        None, before, after, autojunk=len(before) > _MANY_LINES
    ).get_opcodes():
        lines += (f"{' ' if change == 'equal' else '-'}{line}" for line in before[start:end])
        if change != "equal":
            lines += (f"+{line}" for line in after[new_start:new_end])
    if sum(map(len, lines)) > most_chars:
        changed = {at + step for at, x in enumerate(lines) if x[0] != " " for step in range(-3, 4)}
        near = (x if at in changed else "…" for at, x in enumerate(lines) if {at, at - 1} & changed)
        lines = "\n".join(near)[:most_chars].split("\n")
    return signed_lines(lines)


def signed_lines(lines: list[str]) -> Markup:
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
