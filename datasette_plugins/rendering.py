"""Remembered text as HTML. Every character of it is escaped."""

from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from lossless.display import visible

# Without images: a remote one would tell its server what is being read, and when.
_markdown = MarkdownIt("commonmark", {"html": False, "breaks": True})
_markdown.enable(["table", "strikethrough"]).disable(["image", "reference"])


def markdown(text: str) -> Markup:
    return Markup(_markdown.render(visible(text)))


def highlighted(parts: list[tuple[str, bool]]) -> Markup:
    return Markup("").join(
        Markup("<mark>{}</mark>").format(visible(part)) if is_match else escape(visible(part))
        for part, is_match in parts
    )
