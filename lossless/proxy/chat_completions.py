"""Reading Chat Completions: a request's messages, and an answer as it arrives."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from lossless.importers.usage import without
from lossless.log.chats import Said
from lossless.log.companions import Tokens, whole_number

CHAT_HEADERS = ("x-openwebui-chat-id", "x-chat-id", "x-conversation-id", "x-session-id")
TASK_HEADERS = ("x-openwebui-task", "x-task")
# SillyTavern ends its examples with this.
_CHAT_BEGINS = re.compile(r"\[Start a new (?:group )?chat", re.IGNORECASE)
_ORDERS_A_LABEL = re.compile(
    r"(?i)(?:\A|[.,:\[\n] *)(?:please )?(?:summari[sz]e"
    r"|(?:generate|create|write|give|provide|suggest)"
    r"\b[^.?\n]{0,60}\b(?:title|tags|summary))\b[^?]{0,120}\b(?:conversation|chat)\b"
)


class Message(NamedTuple):
    at: int  # in the request's list
    said: Said
    is_speech: bool  # unless a comparison with the chat so far shows otherwise
    files: list[Any]  # its parts that are no text
    answers: Any  # the id of the call whose result it is


def messages_in(request: dict[str, Any]) -> list[Message]:
    found = []
    for at, message in enumerate(request["messages"]):
        content, role = message.get("content") or "", str(message.get("role"))
        texts, files = [content], []
        if not isinstance(content, str):
            parts = content if isinstance(content, list) else [{"text": content}]
            texts = [part["text"] for part in parts if isinstance(part.get("text"), str)]
            files = [part for part in parts if not isinstance(part.get("text"), str)]
        is_speech = role in ("user", "assistant")
        said = Said(role if is_speech else "system", "\n".join(texts))
        is_speech &= not str(message.get("name")).startswith("example_")
        answers = message.get("tool_call_id", "") if role in ("tool", "function") else None
        found.append(Message(at, said, is_speech, files, answers))
    begins = (x.at for x in found if x.said.role == "system" and _CHAT_BEGINS.match(x.said.text))
    first = next(begins, 0)
    return [each._replace(is_speech=False) for each in found[:first]] + found[first:]


def is_a_task(request: dict[str, Any], messages: list[Message], headers: Mapping[str, str]) -> bool:
    """Return whether the app itself asks, for a title or the like.

    A mistake either way is mended by the next request, whose history shows what was said.
    """
    last = messages[-1].said.text if messages else ""
    # Open WebUI leaves the placeholder as it is in a version that does not know it.
    if any(headers.get(name, "").strip("{} ") not in ("", "TASK") for name in TASK_HEADERS):
        return True
    if last.lstrip().startswith("### Task:") and (len(messages) <= 2 or not request.get("stream")):
        return True
    orders = [last, *(x.said.text for x in messages[:1] if len(messages) == 2)]
    return not request.get("stream") and any(_ORDERS_A_LABEL.search(x[:400]) for x in orders)


def add_text(message: dict[str, Any], text: str) -> None:
    if isinstance(message["content"], list):
        message["content"].append({"type": "text", "text": text})
    else:
        message["content"] += f"\n\n{text}"


class Reply:
    """The first choice of an answer, gathered from its bytes."""

    def __init__(self, *, is_a_stream: bool) -> None:
        self.text = self.thinking = ""
        self.model: str | None = None
        self.calls: dict[Any, dict[str, str]] = {}  # each an id, a name and arguments
        self.tokens: Tokens | None = None
        self.is_done = False
        self._is_a_stream = is_a_stream
        self._rest = bytearray()

    def feed(self, chunk: bytes) -> None:
        self._rest += chunk
        if self._is_a_stream and b"\n" in chunk:
            *lines, self._rest = self._rest.split(b"\n")
            for line in lines:
                self._take_line(line)

    def end(self) -> None:
        (self._take_line if self._is_a_stream else self._take)(self._rest)
        self._rest = bytearray()

    def _take_line(self, line: bytearray) -> None:
        if line.startswith(b"data:"):
            self.is_done |= line[5:].strip() == b"[DONE]"
            self._take(line[5:])

    def _take(self, content: bytearray) -> None:
        # What cannot be read is relayed all the same, and the next request brings its text.
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            event = json.loads(content)
            self.model = str(event["model"]) if event.get("model") else self.model
            for choice in event.get("choices") or ():
                if not choice.get("index"):
                    self._take_part(choice.get("delta") or choice.get("message") or {})
            if usage := event.get("usage"):
                cached = whole_number(
                    (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
                )
                read, written = (
                    whole_number(usage.get(f"{x}_tokens")) for x in ("prompt", "completion")
                )
                self.tokens = Tokens(without(read, cached), written, cached)

    def _take_part(self, part: dict[str, Any]) -> None:
        self.text += part.get("content") or part.get("refusal") or ""
        self.thinking += part.get("reasoning_content") or part.get("reasoning") or ""
        for at, call in enumerate(part.get("tool_calls") or ()):
            gathered = self.calls.setdefault(call.get("index", at), {"name": "", "arguments": ""})
            gathered["id"] = str(call.get("id") or gathered.get("id", ""))
            for name in ("name", "arguments"):
                gathered[name] += (call.get("function") or {}).get(name) or ""
