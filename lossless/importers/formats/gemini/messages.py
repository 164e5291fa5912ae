"""The pieces of one message, and whose words each holds."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from lossless.arguments import plain
from lossless.importers.calls import Piece
from lossless.importers.formats import typed_text
from lossless.importers.formats.content import role_of
from lossless.importers.formats.gemini_parts import FILES_FOLLOW, OUTCOMES, parts_in, structured
from lossless.importers.formats.typed_text import Part
from lossless.importers.sink import Sink

_INJECTED = re.compile(r"\s*<(session_context|hook_context|state_snapshot)>|This is the Gemini CLI")
_PROGRAMS_WORDS = re.compile(
    r"System: (?:Please continue|Potential loop detected|The previous)"
    r"|Here is (?:a summary of changes in )?the user's editor context"
    r"|I ran the following shell command:\n```"
)
_CANNED_THANKS = re.compile(r"Got it\. Thanks for the (?:additional )?context!\s*\Z")
_FEEDBACK = re.compile(r"(?:Plan rejected\. User feedback|User hint): (.+)", re.DOTALL)


def role_in(message: dict[str, Any]) -> str:
    return role_of(message.get("type") or message.get("role"))


def is_snapshot(message: dict[str, Any]) -> bool:
    """The summary with which a compression begins."""
    texts = (str(part.get("text")).lstrip() for part in parts_in(message.get("content")))
    return role_in(message) == "user" and any(t.startswith("<state_snapshot>") for t in texts)


def pieces(message: dict[str, Any], sink: Sink) -> Iterator[tuple[Any, Piece]]:
    """Yield each piece, with the id of the call that it belongs to, if any."""
    role = role_in(message)
    for each in message.get("thoughts") or []:
        yield None, Piece(role, "meta", f"{each.get('subject', '')}\n{each.get('description', '')}")
    typed = [part["text"] for part in parts_in(message.get("displayContent")) if "text" in part]
    yield from ((None, Piece(role, "text", text)) for text in typed)
    is_expanded = bool(typed)
    parts = parts_in(message.get("content") or message.get("parts"))
    for call in message.get("toolCalls") or []:
        results = [
            {"functionResponse": call | {"response": part["text"]}} if "text" in part else part
            for part in parts_in(call.get("result") or plain(call.get("resultDisplay")))
        ]
        if not results and call.get("status") in OUTCOMES:
            results = [{"functionResponse": call}]
        parts = [
            *parts,
            {"functionCall": call},
            *(x | {"call": call} if "functionResponse" in x else x for x in results),
        ]
    for part in parts:
        if "text" not in part:
            yield structured(part, role, sink)
            continue
        text = part["text"]
        is_expanded |= text.strip() == FILES_FOLLOW
        if role == "system" or part.get("thought"):
            yield None, Piece(role, "meta", text)
        elif role == "user" and _INJECTED.match(text):
            yield None, Piece("system", "meta", text)
        else:
            yield None, Piece(role, "action" if is_expanded else "text", text)


def parts_of(piece: Piece) -> list[Part]:
    """A piece may hold both a program's words and the person's."""
    whole = Part(piece.kind, piece.text)
    if piece.role == "assistant":
        return [Part("meta", piece.text) if _CANNED_THANKS.match(piece.text) else whole]
    if piece.actor in ("ask_user", "exit_plan_mode"):
        return [whole, *(Part("text", words) for words in _persons_words(piece.text))]
    if piece.kind == "text" and _PROGRAMS_WORDS.match(piece.text):
        return [Part("meta", piece.text)]
    # Under `gemini -p`, a hook's context and the prompt are one text.
    follows_a_hook = piece.text.startswith("<hook_context>") and "</hook_context>" in piece.text
    if piece.kind == "text" or (follows_a_hook and not piece.actor):
        return typed_text.split(piece.text)
    return [whole]


def _persons_words(result: str) -> list[str]:
    output = re.sub(
        r"\A(?:output: )?(?:<untrusted_context>\n)?|\n</untrusted_context>\Z", "", result
    )
    feedback = _FEEDBACK.match(output)
    if feedback:
        return [feedback[1]]
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        return [text for text in json.loads(output)["answers"].values() if isinstance(text, str)]
    return []
