"""The known formats. A new one is a module with these two functions, and a line below."""

import re
from typing import Protocol

from lossless.importers import chatgpt, claude_ai, claude_code, codex, gemini, generic, llm_logs
from lossless.importers.sink import Sink
from lossless.importers.source import Source


class Format(Protocol):
    def recognises(self, source: Source) -> bool: ...

    def read(self, source: Source, sink: Sink) -> None: ...


# The loosest comes last.
FORMATS: dict[str, Format] = {
    "llm logs.db": llm_logs,
    "Gemini CLI": gemini,
    "ChatGPT export": chatgpt,
    "Claude.ai export": claude_ai,
    "Claude Code": claude_code,
    "Codex CLI": codex,
    "JSONL, JSON or CSV with ts, role and text": generic,
}


def detect(source: Source) -> Format | None:
    return next((known for known in FORMATS.values() if known.recognises(source)), None)


def why_unknown(source: Source) -> str:
    if source.head.lstrip()[:1] in "{[" and re.search(r'_url"\s*:\s*"https://', source.head):
        return "It looks like an export's manifest of links. Download its zips and import those."
    return (
        f"Its format is unknown. Lossless reads: {'; '.join(FORMATS)}; zips of those; a Lossless "
        "home; an aru-labs/lossless-memory folder; and, with --notes, Markdown or text."
    )
