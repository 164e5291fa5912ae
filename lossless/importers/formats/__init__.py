"""The known formats. A new one is a module that defines `FORMAT`, and its name below.

Modules load on demand, because the hook has no time for those that it does not need.
"""

import re
from collections.abc import Iterable, Iterator
from importlib import import_module

from lossless.importers.protocol import Format, Layout
from lossless.importers.source import Source

# The loosest comes last.
_FORMATS = ("llm_logs", "gemini", "chatgpt", "claude_ai", "claude_code", "codex", "generic")
# What an assistant writes while the person talks to it, and so what a hook may be handed.
TRANSCRIPTS = ("claude_code", "codex", "gemini")
_LAYOUTS = ("other_home", "aru_labs")
# Files and folders beside conversations that hold none.
PASSED_OVER = (
    "tool-results",
    ".git",
    "node_modules",
    "user.json",
    "users.json",
    "message_feedback.json",
    "shared_conversations.json",
)


def load(names: Iterable[str] = _FORMATS) -> Iterator[Format]:
    for name in names:
        yield import_module(f"{__name__}.{name}").FORMAT


def layouts() -> list[Layout]:
    return [import_module(f"{__name__}.{name}").LAYOUT for name in _LAYOUTS]


def for_notes() -> Format:
    """Never detected: any text would pass for a note, so the person has to ask for it."""
    return next(load(["notes"]))


def detect(source: Source, among: Iterable[str] = _FORMATS) -> Format | None:
    return next((known for known in load(among) if known.recognises(source)), None)


def why_unknown(source: Source) -> str:
    if source.head.lstrip()[:1] in "{[" and re.search(r'_url"\s*:\s*"https://', source.head):
        return "It looks like an export's manifest of links. Download its zips and import those."
    titles = "; ".join(known.title for known in load())
    return (
        f"Its format is unknown. Lossless reads: {titles}; zips of those; a Lossless "
        "home; an aru-labs/lossless-memory folder; and, with --notes, Markdown or text."
    )
