"""Remembered text as HTML. Every character of it is escaped."""

import re

from markupsafe import Markup, escape

from lossless.display import visible


def highlighted(parts: list[tuple[str, bool]]) -> Markup:
    return Markup("").join(
        Markup("<mark>{}</mark>").format(visible(part)) if is_match else escape(visible(part))
        for part, is_match in parts
    )


def with_code(message: str) -> Markup:
    """Return one of Lossless's own messages, with what stands in backticks as code."""
    parts = re.split(r"`([^`\n]+)`", visible(message))
    return Markup("").join(
        Markup("<code>{}</code>").format(x) if at % 2 else x for at, x in enumerate(parts)
    )
