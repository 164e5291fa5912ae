"""Remembered text as Markdown that reads well, and can neither link, load nor hold markup."""

import re
from itertools import groupby

from lossless.display import visible, without_colours

_LINK_OR_TAG = r"[\\`\[\]<&~$@]|:(?=//)|(?<=www)\."
_ANY_MARKUP = rf"{_LINK_OR_TAG}|[*>|]|(?<![^\W_])_|_(?![^\W_])|#(?!\d)"
# The stars of 2*3*4 are no emphasis.
_BUT_STYLE = (
    rf"{_LINK_OR_TAG}|(?<![^\W_])_|_(?![^\W_])|#(?= )|(?<=[0-9A-Za-z)])\*(?=\*?[0-9A-Za-z(])"
)
_BUT_STYLE += r"|(?<=[0-9A-Za-z)]\*)\*(?=[0-9A-Za-z(])"
_RULE = re.compile(r"(?=.*[|:])(?=.*-)[\s|:-]+")
_FENCE = re.compile(r"( *)(`{3,}|~{3,})([^`]*)")
_LIST_ITEM = r"(?:[-+*]|\d{1,9}[.)])\s"


def text(plain: str) -> str:
    """Return one line with a backslash before whatever could start markup."""
    return re.sub(_ANY_MARKUP, r"\\\g<0>", visible(plain))


def excerpt(plain: str) -> str:
    """Return one line that keeps its code spans and emphasis, for the middle of a paragraph."""
    return _line(visible(plain), keeps_style=True)


def code(plain: str) -> str:
    """Return one line as a code span."""
    ticks = "`" * (_longest_run(plain) + 1)
    return f"{ticks} {visible(plain)} {ticks}" if "`" in plain else f"`{visible(plain)}`"


def fenced(plain: str, language: str = "text") -> str:
    fence = "`" * max(3, _longest_run(plain) + 1)
    return f"{fence}{language}\n{visible(without_colours(plain))}\n{fence}"


def quotation(said: str, *, keeps_style: bool) -> str:
    """Return a turn as a block quote. Its code stays code and, if it `keeps_style`, lists lists."""
    shown = visible(without_colours(said)).strip("\n").split("\n")
    rows, lines, tables = [], iter(shown), _rows_of_tables(shown)
    for line in lines:
        if opening := _FENCE.fullmatch(line):
            body = []
            for inner in lines:
                if inner.strip().startswith(opening[2]) and not inner.strip(" `~"):
                    break
                body.append(inner.removeprefix(opening[1]))
            is_a_language = re.fullmatch(r"[\w+#-]*", opening[3].strip())
            rows += [] if is_a_language else [text(opening[3])]
            rows += fenced("\n".join(body), is_a_language[0] if is_a_language else "").split("\n")
        else:
            rows.append(line.strip() and f"{_line(line.rstrip(), keeps_style, line in tables)}  ")
    return "\n".join(f"> {row}" if row else ">" for row in rows)


def _rows_of_tables(lines: list[str]) -> set[str]:
    paragraphs = (list(run) for _, run in groupby(lines, lambda line: not line.strip()))
    return {line for run in paragraphs if any(map(_RULE.fullmatch, run)) for line in run}


def _line(line: str, keeps_style: bool, is_in_a_table: bool = False) -> str:
    bare = line.lstrip(" \t")
    indent = line[: len(line) - len(bare)].expandtabs(4)
    heading = keeps_style and re.match(r"#{1,6} +", bare)
    parts = re.split(r"((?<!`)`[^`]+`(?!`))", bare[heading.end() :] if heading else bare)
    if is_in_a_table:  # where a bar would cut a code span open
        parts[1::2] = [span.replace("|", "\\|") for span in parts[1::2]]
    marks = _BUT_STYLE if keeps_style else _ANY_MARKUP
    shown = "".join(x if at % 2 else re.sub(marks, r"\\\g<0>", x) for at, x in enumerate(parts))
    if heading:
        return shown if "**" in shown else f"**{shown}**"
    if keeps_style and re.match(_LIST_ITEM, bare):
        return indent[:3] + shown
    shown = re.sub(
        r"\A(?:[-+=]|\d+(?=[.)]))", lambda x: f"\\{x[0]}" if x[0] in "-+=" else f"{x[0]}\\", shown
    )
    return "&nbsp;" * len(indent) + shown


def _longest_run(plain: str) -> int:
    return max(map(len, re.findall("`+", plain)), default=0)
