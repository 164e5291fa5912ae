"""The assistants that Lossless knows. A new one is a module that defines `ASSISTANT`, and its name
below.

Modules load on demand, because the hook has no time for those that it does not need.
"""

from collections.abc import Iterator
from importlib import import_module

from lossless.assistants.base import Assistant, HookedAssistant

# A transcript is tried against these in order. Qwen's would pass for Claude Code's, and the
# folder of pi's for Codex's.
HOOKED = ("qwen", "claude-code", "pi", "codex", "gemini", "copilot-cli", "opencode")
NAMES = (*HOOKED, "cursor", "llm")


def named(name: str) -> Assistant:
    assistant: Assistant = import_module(f"{__name__}.{name.replace('-', '_')}").ASSISTANT
    return assistant


def hooked(name: str) -> HookedAssistant:
    assistant = named(name)
    assert isinstance(assistant, HookedAssistant)
    return assistant


def transcript_formats() -> Iterator[str]:
    """Yield the formats that are written while a person talks, and that a hook may be handed."""
    return (hooked(name).format for name in HOOKED)
