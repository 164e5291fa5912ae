"""The pieces of one message, and whose words each holds."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from lossless.importers.formats import typed_text
from lossless.importers.formats.content import ToolCalls, plain, raw_json, role_of
from lossless.importers.formats.typed_text import Part
from lossless.importers.sink import Sink

_INJECTED = re.compile(r"\s*<(session_context|hook_context|state_snapshot)>|This is the Gemini CLI")
_FILES_FOLLOW = "--- Content from referenced files ---"
_PROGRAMS_WORDS = re.compile(
    r"System: (?:Please continue|Potential loop detected|The previous)"
    r"|Here is (?:a summary of changes in )?the user's editor context"
    r"|I ran the following shell command:\n```"
)
_CANNED_THANKS = re.compile(r"Got it\. Thanks for the (?:additional )?context!\s*\Z")
_FEEDBACK = re.compile(r"(?:Plan rejected\. User feedback|User hint): (.+)", re.DOTALL)


class Piece(NamedTuple):
    owner: str  # the id of a message or of a tool call
    role: str
    kind: str
    text: str
    actor: str = ""


def role_in(message: dict[str, Any]) -> str:
    return role_of(message.get("type") or message.get("role"))


def parts_in(content: Any) -> list[dict[str, Any]]:
    parts = content if isinstance(content, list) else [content] if content else []
    return [{"text": part} if isinstance(part, str) else part for part in parts]


def is_snapshot(message: dict[str, Any]) -> bool:
    """The summary with which a compression begins."""
    texts = (str(part.get("text")).lstrip() for part in parts_in(message.get("content")))
    return role_in(message) == "user" and any(t.startswith("<state_snapshot>") for t in texts)


def pieces(message: dict[str, Any], owner: str, tools: ToolCalls, sink: Sink) -> list[Piece]:
    role = role_in(message)
    found = [
        Piece(owner, role, "meta", f"{each.get('subject', '')}\n{each.get('description', '')}")
        for each in message.get("thoughts") or []
    ]
    typed = [part["text"] for part in parts_in(message.get("displayContent")) if "text" in part]
    found += [Piece(owner, role, "text", text) for text in typed]
    is_expanded = bool(typed)
    parts = parts_in(message.get("content") or message.get("parts"))
    for call in message.get("toolCalls") or []:
        results = [
            {"functionResponse": call | {"response": part["text"]}} if "text" in part else part
            for part in parts_in(call.get("result") or plain(call.get("resultDisplay")))
        ]
        parts += [{"functionCall": call}, *results]
    for part in parts:
        if "text" not in part:
            found.append(_structured(part, owner, role, tools, sink))
            continue
        text = part["text"]
        is_expanded |= text.strip() == _FILES_FOLLOW
        if role == "system" or part.get("thought"):
            found.append(Piece(owner, role, "meta", text))
        elif role == "user" and _INJECTED.match(text):
            found.append(Piece(owner, "system", "meta", text))
        else:
            found.append(Piece(owner, role, "action" if is_expanded else "text", text))
    return found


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


def _structured(part: dict[str, Any], owner: str, role: str, tools: ToolCalls, sink: Sink) -> Piece:
    call, result, data = map(part.get, ("functionCall", "functionResponse", "inlineData"))
    if call:
        kind, text = tools.call(call.get("id"), call.get("name", "tool"), call.get("args"))
        return Piece(call.get("id") or owner, "assistant", kind, text)
    if result:
        kind, _ = tools.result(result.get("id"))
        text = plain(result.get("response"))
        return Piece(result.get("id") or owner, "system", kind, text, result.get("name", "tool"))
    if data:
        return Piece(
            owner, role, "action", sink.base64_blob(data["data"], data.get("mimeType", ""))
        )
    return Piece(owner, role, "meta", raw_json(part))
