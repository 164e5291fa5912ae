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
_CLASS_BY_SIGN = {"+": "added", "-": "removed"}


def coloured(code: str, *, language: str = "", path: str = "") -> Markup:
    """For the inside of a <pre>. Text in no known language stays plain."""
    file = PureWindowsPath(path)
    lexer = _lexer(language.lower(), f"x{file.suffix}" if file.suffix else file.name)
    if lexer is None:
        return escape(code)
    html = highlight(code, lexer, HtmlFormatter(nowrap=True, classprefix="c-"))
    return Markup(html if code.endswith("\n") else html.removesuffix("\n"))


def diff(old: str, new: str) -> Markup:
    """Every line of both, each with its sign."""
    before, after = old.split("\n") if old else [], new.split("\n") if new else []
    lines: list[str] = []
    for change, start, end, new_start, new_end in SequenceMatcher(
        None, before, after, autojunk=False
    ).get_opcodes():
        lines += (f"{' ' if change == 'equal' else '-'}{line}" for line in before[start:end])
        if change != "equal":
            lines += (f"+{line}" for line in after[new_start:new_end])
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
