"""The assistants that Lossless knows. A new one is a module that defines `ASSISTANT`, and its name
below.

Modules load on demand, because the hook has no time for those that it does not need.
"""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from lossless.assistants.base import Assistant, HookedAssistant

# A transcript is tried against these in order. Qwen's would pass for Claude Code's, and the
# folder of pi's for Codex's.
HOOKED = ("qwen", "claude-code", "pi", "codex", "gemini", "copilot-cli", "opencode")
NAMES = (*HOOKED, "cursor", "llm")
# The sources whose every session has a folder, whether or not its transcript states it.
CODING_SOURCES = frozenset({*HOOKED, "cursor", "cursor-agent", "copilot"})


def named(name: str) -> Assistant:
    assistant: Assistant = import_module(f"{__name__}.{name.replace('-', '_')}").ASSISTANT
    return assistant


def hooked(name: str) -> HookedAssistant:
    assistant = named(name)
    assert isinstance(assistant, HookedAssistant)
    return assistant


def whose(transcript: Path) -> HookedAssistant | None:
    """Return the assistant in whose history a transcript lies, if its path shows that."""
    return next((each for each in map(hooked, HOOKED) if each.layout.folder_of(transcript)), None)


def transcript_formats(transcript: Path | None = None) -> Iterator[str]:
    """Yield the formats that a hook may be handed, the likeliest for this transcript first."""
    if owner := transcript and whose(transcript):
        yield owner.format
    yield from (hooked(name).format for name in HOOKED)
