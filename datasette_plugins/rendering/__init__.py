"""Remembered text as HTML. Every character of it is escaped."""

from markupsafe import Markup, escape

from lossless.display import visible


def highlighted(parts: list[tuple[str, bool]]) -> Markup:
    return Markup("").join(
        Markup("<mark>{}</mark>").format(visible(part)) if is_match else escape(visible(part))
        for part, is_match in parts
    )
