"""Telling what a person typed from what Claude Code put into the same message."""

import re

_COMMAND_TAGS = (
    "command-name|command-message|command-args|command-contents|local-command-stdout|"
    "local-command-stderr|bash-input|bash-stdout|bash-stderr|task-notification|teammate-message"
)
_INJECTED_TAGS = (
    "system-reminder|ide_opened_file|ide_selection|ide_diagnostics|local-command-caveat|"
    "user-prompt-submit-hook|session-start-hook|lossless-memory"
)
_OPENING = rf"\s*<({_COMMAND_TAGS}|{_INJECTED_TAGS})(?: [^<>]*)?>"


def split_user_text(text: str) -> list[tuple[str, str]]:
    """The type and text of each part.

    Only whole elements at the start, or on lines of their own at the end, come from the tool.
    A tag in the middle of a sentence is one that the person is talking about.
    """
    if text.startswith("[Request interrupted by user"):
        return [("meta", text)]
    if "</" not in text:
        return [("text", text)]
    start, end, is_command = 0, len(text), False
    while opening := re.compile(_OPENING).match(text, start):
        closing = f"</{opening[1]}>"
        if (found := text.find(closing, opening.end())) < 0:
            break
        start = found + len(closing)
        is_command |= opening[1] in _COMMAND_TAGS.split("|")
    if is_command:
        return [("action", text)]
    if start and not text[start:].strip():
        return [("meta", text)]
    if start:
        start = len(text) - len(text[start:].lstrip("\r\n"))
    while (tail := _injected_tail(text, start, end)) is not None:
        end = tail
    parts = [("meta", text[:start]), ("text", text[start:end]), ("meta", text[end:])]
    return [part for part in parts if part[1]]


def _injected_tail(text: str, start: int, end: int) -> int | None:
    body = text[start:end].rstrip()
    for tag in _INJECTED_TAGS.split("|"):
        if body.endswith(f"</{tag}>") and (found := body.rfind(f"\n<{tag}>")) > 0:
            return start + len(body[:found].rstrip("\r\n"))
    return None
