"""The known formats. A new one is a module that defines `FORMAT`, and its name below.

Modules load on demand, because the hook has no time for those that it does not need.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module

from lossless.importers.formats import look_alikes
from lossless.importers.protocol import Format, Layout
from lossless.importers.source import Source

_FORMATS = (
    *("llm_logs", "opencode.database", "cursor.editor", "chatgpt", "claude_ai", "qwen", "pi"),
    *("claude_code", "codex", "copilot", "copilot_cli", "gemini", "opencode.exported_json"),
    *("cursor.agent", "open_webui", "takeout", "sillytavern"),
)
_LAYOUTS = ("other_home", "aru_labs", "opencode.storage")
# Files and folders beside conversations that hold none.
PASSED_OVER = (
    "tool-results",
    ".git",
    "node_modules",
    "tool-outputs",
    "session_index.jsonl",
    "conversation_asset_file_names.json",
    "user.json",
    "users.json",
    "message_feedback.json",
    "shared_conversations.json",
)


def load(names: Iterable[str] = _FORMATS) -> Iterator[Format]:
    for name in names:
        yield import_module(f"{__name__}.{name}").FORMAT


@cache
def copying_history() -> frozenset[str]:
    """Return the names of the formats whose forks copy history."""
    return frozenset(known.name for known in load() if known.copies_history)


def layouts() -> list[Layout]:
    return [import_module(f"{__name__}.{name}").LAYOUT for name in _LAYOUTS]


def for_notes() -> Format:
    """Return the format for notes. It is never detected, since any text would pass for one."""
    return next(load(["documents"]))


def detect(source: Source, among: Iterable[str] | None = None) -> Format | None:
    if look_alikes.name_of(source):
        return None
    candidates = _all() if among is None else load(among)
    return next((known for known in candidates if known.recognises(source)), None)


def _all() -> Iterator[Format]:
    # The loosest comes last.
    yield from load()
    yield from import_module(f"{__name__}.plugins").load()
    yield from load(["generic"])


def is_takeout_page(source: Source) -> bool:
    return source.name.lower().endswith("activity.html") and "Gemini" in source.name


def why_unknown(source: Source) -> str:
    if is_takeout_page(source):
        return "It is Takeout's HTML. Export My Activity again, with JSON as its format."
    if source.head.lstrip()[:1] in "{[" and re.search(r'_url"\s*:\s*"https://', source.head):
        return "It looks like an export's manifest of links. Download its zips and import those."
    if look_alike := look_alikes.name_of(source):
        return (
            f"It is a transcript of {look_alike}, which Lossless does not read. Keep the file, or "
            "convert it to JSON Lines with `ts`, `role` and `text`."
        )
    titles = dict.fromkeys(known.title for known in _all())
    return (
        f"Its format is unknown. Lossless reads: {'; '.join(titles)}; zips of those; a Lossless "
        "home; an aru-labs/lossless-memory folder; and, with --notes, Markdown or text."
    )
