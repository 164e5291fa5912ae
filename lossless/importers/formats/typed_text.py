"""Telling what a person typed from the elements that a program put around it.

Only elements that programs are known to add count: a prompt may well begin with <div> or <task>.
"""

import re
from typing import NamedTuple

_PROGRAMS_TAGS = (
    r"ide_\w+|system[-_](?:reminder|instructions?|message|context)|[\w-]+[-_]notification"
    r"|[\w-]+-hook|hook_(?:context|prompt)|lossless-memory|local-command-caveat|teammate-message"
    r"|session_context|state_snapshot|environment_(?:context|details)|user_instructions"
    r"|(?:in-app-)?browser[-_](?:context|instructions?)|editor[-_]?[cC]ontext|uploaded_files"
    r"|attached_files|recommended_plugins|turn_aborted|user_shell_command|user_action|heartbeat"
    r"|codex_internal_context|goal_context|cross-session-message|agent-message"
    r"|qwen:[\w-]+"
)
# Whatever Codex's editor puts ahead of its own heading is its own.
_EDITOR_CONTEXT = (
    r"(?s)(?:\s*# .*?\n## My request(?: for [\w ]{1,30})?|(?:.*?\n)?## My request for Codex)"
    r":[ \t]*\r?\n"
)
# The files that were named with @: pi puts them first, and Gemini and Qwen last.
_FILES_AHEAD = r'(?s)(?:<file name="[^"\n]+">.*?</file>\n)+'
FILES_FOLLOW = "--- Content from referenced files ---"
_OPENING = rf"\s*<({_PROGRAMS_TAGS})(?: [^<>]*)?>"


class Segment(NamedTuple):
    kind: str  # "text" is the person's, and any other type is a program's
    text: str


def split(text: str) -> list[Segment]:
    parts = []
    for part in _without_elements(text):
        # Codex's editor extension writes its context as Markdown.
        is_likely = part.kind == "text" and "## My request" in part.text
        context = re.match(_EDITOR_CONTEXT, part.text) if is_likely else None
        if context:
            parts += [Segment("meta", context[0]), Segment("text", part.text[context.end() :])]
        else:
            parts.append(part)
    return parts


def _without_elements(text: str) -> list[Segment]:
    # Only whole elements at the start, or on lines of their own at the end, are a program's.
    if "</" not in text:
        return [Segment("text", text)]
    start = 0
    while True:
        opening = re.compile(_OPENING).match(text, start)
        closing = text.find(f"</{opening[1]}>", opening.end()) if opening else -1
        if not opening or closing < 0:
            break
        start = closing + len(f"</{opening[1]}>")
    if start and not text[start:].strip():
        return [Segment("meta", text)]
    if start:
        start = len(text) - len(text[start:].lstrip("\r\n"))
    end = _before_closing_elements(text, start)
    parts = (
        Segment("meta", text[:start]),
        Segment("text", text[start:end]),
        Segment("meta", text[end:]),
    )
    return [part for part in parts if part.text]


def after_files(text: str) -> list[Segment]:
    """Return the files that stand ahead of a prompt, if any do, and the rest."""
    files = re.match(_FILES_AHEAD, text)
    rest = [Segment("text", text[files.end() if files else 0 :])]
    return [Segment("action", files[0]), *rest] if files else rest


def typed_in(prompt: str) -> str:
    """Return what the person typed of a prompt that a hook is given."""
    prompt = after_files(prompt)[-1].text.partition(f"\n{FILES_FOLLOW}")[0]
    return "".join(part.text for part in split(prompt) if part.kind == "text")


def _before_closing_elements(text: str, start: int) -> int:
    end = len(text)
    while True:
        body = text[start:end].rstrip()
        closing = re.search(rf"</({_PROGRAMS_TAGS})>\Z", body[-100:])
        opening = body.rfind(f"\n<{closing[1]}>") if closing else -1
        if opening <= 0:
            return end
        end = start + len(body[:opening].rstrip("\r\n"))
