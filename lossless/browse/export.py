"""Lines as a document, a piece at a time. Remembered text stays text in each format."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from datetime import tzinfo
from html import escape
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from lossless.browse.sessions import Session
from lossless.display import as_json, labels, local_time, one_line, visible
from lossless.files import read_bytes
from lossless.log.blobs import EXTENSIONS
from lossless.masking import Masker
from lossless.record import Line

_MASKED = " · keys and passwords are masked"
_STYLE = """
:root { color-scheme: light dark; }
body { max-width: 50rem; margin: 2rem auto; padding: 0 1rem; font: 1rem/1.5 system-ui, sans-serif; }
h1 { margin: 2.5rem 0 0; font-size: 1.3rem; }
article, details { margin: .6rem 0; padding: .5rem .9rem; border: 1px solid #8885; }
article, details { border-radius: 10px; }
article.user { margin-left: 10%; background: #3d8bc022; }
small, summary { opacity: .75; font-size: .85rem; overflow-wrap: anywhere; }
pre { margin: .2rem 0; white-space: pre-wrap; overflow-wrap: anywhere; }
article pre { font: inherit; }
img { max-width: 100%; }
"""
_HTML_OPENING = f"""<!doctype html>
<html><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>Lossless</title><style>{_STYLE}</style></head><body>
"""


class Setting(NamedTuple):
    """What a document needs beside its lines."""

    zone: tzinfo
    blobs: Path
    session: Callable[[str], Session | None]
    is_masked: bool


def as_json_lines(lines: Iterable[Line], setting: Setting) -> Iterator[str]:
    """The seven fields, the id and `withdrawn`, which `lossless import` reads back."""
    return (as_json(line.to_dict()) + "\n" for line in lines)


def as_markdown(lines: Iterable[Line], setting: Setting) -> Iterator[str]:
    """Each text stands in a fence, where no renderer changes it or follows its links."""
    for heading, facts, run in _by_session(lines, setting):
        yield f"# {_plain_markdown(heading)}\n\n{_plain_markdown(facts)}\n\n"
        for line in run:
            text = visible(line.text)
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            byline = (
                f"**{_plain_markdown(_speaker(line))}** {_plain_markdown(_stamp(line, setting))}"
            )
            yield f"{byline}\n\n{fence}text\n{text}\n{fence}\n\n"


def as_html(lines: Iterable[Line], setting: Setting) -> Iterator[str]:
    """One file that loads nothing. Images are inside it."""
    yield _HTML_OPENING
    for heading, facts, run in _by_session(lines, setting):
        yield f"<h1>{escape(heading)}</h1><small>{escape(facts)}</small>\n"
        for line in run:
            byline = f"<b>{escape(_speaker(line))}</b> {escape(_stamp(line, setting))}"
            # A browser drops one line feed after <pre>, which must not be the text's own.
            body = f'<pre dir="auto">\n{escape(visible(line.text))}</pre>{_images(line, setting)}'
            if line.type == "text":
                yield f'<article class="{line.role}"><small>{byline}</small>{body}</article>\n'
            else:
                opening = escape(visible(one_line(line.text, 80)))
                yield f"<details><summary>{byline} {opening}</summary>{body}</details>\n"
    yield "</body></html>\n"


FORMATS = {"markdown": as_markdown, "html": as_html, "jsonl": as_json_lines}


def _by_session(
    lines: Iterable[Line], setting: Setting
) -> Iterator[tuple[str, str, Iterator[Line]]]:
    """For each run of one session's lines: a heading, a line of facts, and the run."""
    masker = Masker()
    if setting.is_masked:
        lines = (line._replace(text=masker.mask(line.text)) for line in lines)
    for name, run in groupby(lines, lambda line: line.session):
        session = setting.session(name)
        facts = [session.source, session.project, session.branch] if session else []
        described = " · ".join(
            filter(None, [*facts, f"session {name}", f"times in {setting.zone}"])
        )
        described = visible(one_line(described, 500)) + (_MASKED if setting.is_masked else "")
        yield session.heading if session else "Conversation", described, run


def _speaker(line: Line) -> str:
    return visible(one_line(line.actor, 60)) or line.role


def _stamp(line: Line, setting: Setting) -> str:
    return " · ".join(
        [local_time(line.ts, setting.zone), f"#{line.id}", *labels(line, setting.zone)]
    )


def _plain_markdown(text: str) -> str:
    """A backslash before whatever could start markup or a link."""
    return re.sub(r"[\\`*_\[\]<>&~|$@]|#(?!\d)|:(?=//)|(?<=www)\.", r"\\\g<0>", text)


def _images(line: Line, setting: Setting) -> str:
    media_types = {extension: kind for kind, extension in EXTENSIONS.items()}
    tags = []
    for name in line.blobs:
        media_type = media_types.get(name.rpartition(".")[2], "")
        if media_type.startswith("image/"):
            data = b64encode(read_bytes(setting.blobs / name)).decode()
            tags.append(
                f'<img alt="An image from this line" src="data:{media_type};base64,{data}">'
            )
    return "".join(tags)
