"""An assistant's Markdown, rendered so that nothing it said is dropped or changed.

Marks that are as often part of code (underscores, backslashes, entities) stay text, lists keep
their own numbers and signs, and a block that would lose a word is shown as it was written.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from lossless.display import visible
from lossless.rendering.code import coloured

# A diff or a prompt of Python's, which would pass for a list or for nested quotations.
_NOT_MARKDOWN = re.compile(r"\A(?:>>>|@@ |--- \S|\+\+\+ |diff --git )|\n@@ ")
_WORD_CHARACTER = re.compile(r"[A-Za-z0-9/*]")


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        # Anything else, such as `handlers[0](event)`, stays text.
        return url.lower().startswith(("http://", "https://", "mailto:"))


def _fence(renderer: Any, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    info = tokens[at].info.strip()
    code = coloured(tokens[at].content, language=info.partition(" ")[0])
    label = Markup('<span class="language">{}</span>').format(info) if info else ""
    return Markup("{}<pre><code>{}</code></pre>\n").format(label, code)


def _list_item(renderer: Any, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    return Markup('<li><span class="sign">{}{} </span>').format(tokens[at].info, tokens[at].markup)


# Without images: a remote one would tell its server what is being read, and when.
_parser = _Parser("commonmark", {"html": False, "breaks": True})
_parser.enable(["table", "strikethrough"])
_parser.disable(["image", "reference", "escape", "entity", "lheading"])
_parser.add_render_rule("fence", lambda *arguments: str(_fence(*arguments)))
_parser.add_render_rule("list_item_open", lambda *arguments: str(_list_item(*arguments)))


def render(text: str) -> Markup:
    text = visible(text)
    lines = text.split("\n")
    parts = []
    for block in _blocks(_parser.parse(text)):
        first, last = block[0].map or (0, 0)
        source = "\n".join(lines[first:last]).rstrip("\n")
        for token in block:
            if token.children:
                token.children = _with_addresses(_without_false_emphasis(token.children))
        html = _parser.renderer.render(block, _parser.options, {})
        is_faithful = _words(re.sub("<[^>]*>", " ", html)) == _words(str(escape(source)))
        if block[0].type != "fence" and (_NOT_MARKDOWN.search(source) or not is_faithful):
            html = Markup('<p class="verbatim">{}</p>').format(source)
        parts.append(Markup(html))
    return Markup("").join(parts)


def _blocks(tokens: list[Token]) -> Iterator[list[Token]]:
    block = []
    for token in tokens:
        block.append(token)
        if token.level == 0 and token.nesting <= 0:
            yield block
            block = []


def _words(html: str) -> str:
    return "".join(re.findall(r"\w+", re.sub(r"&#?\w+;", "", html)))


def _without_false_emphasis(tokens: list[Token]) -> list[Token]:
    """Undo emphasis that is code, as in __init__, 2*3*4 and src/**/*.py."""
    open_ones = []
    for at, token in enumerate(tokens):
        if token.type in ("em_open", "strong_open"):
            open_ones.append(at)
        elif token.type in ("em_close", "strong_close"):
            start = open_ones.pop()
            before = tokens[start - 1].content[-1:] if start else ""
            after = tokens[at + 1].content[:1] if at + 1 < len(tokens) else ""
            if token.markup[0] == "_" or _WORD_CHARACTER.search(before + after):
                tokens[start] = tokens[at] = Token("text", "", 0, content=token.markup)
    return tokens


def _with_addresses(tokens: list[Token]) -> list[Token]:
    # A link's address is part of what was said, so it follows the link's words.
    shown, address = [], ""
    for token in tokens:
        shown.append(token)
        if token.type == "link_open":
            href = _parser.normalizeLinkText(str(token.attrGet("href")))
            address = "" if token.markup == "autolink" else href
        elif token.type == "link_close" and address:
            html = Markup(' <span class="quiet">({})</span>').format(address)
            shown.append(Token("html_inline", "", 0, content=str(html)))
    return shown
