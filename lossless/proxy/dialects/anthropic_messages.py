"""Anthropic's Messages."""

from collections.abc import Iterator

from lossless.log.companions import Tokens, whole_number
from lossless.proxy.dialects.shapes import (
    Asked,
    Choice,
    Dialect,
    Json,
    Message,
    Reply,
    Slot,
    as_text,
)

_COUNTS = "input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"
# The model's own parts were saved when it wrote them.
_NO_FILES = ("tool_result", "tool_use", "thinking", "redacted_thinking")


def read_request(request: Json) -> Asked:
    messages = [Message.of("system", request.get("system")), *_messages(request)]
    return Asked(messages, bool(request.get("stream")), str(request.get("model") or ""))


def _messages(request: Json) -> Iterator[Message]:
    for each in request["messages"]:
        content = each["content"]
        if isinstance(content, list):
            for block in content:
                if block.get("type") == "tool_result":
                    yield Message.of("tool", block.get("content"), None, block.get("tool_use_id"))
            content = [block for block in content if block.get("type") not in _NO_FILES]
        if content:
            yield Message.of(each["role"], content, Slot(each))


def read_event(event: Json, reply: Reply) -> None:
    message, choice = event.get("message") or event, reply.choices[0]
    reply.model = str(message.get("model") or "") or reply.model
    for at, block in enumerate(message.get("content") or ()):
        _take_block(block, at, choice)
    if block := event.get("content_block") or event.get("delta"):
        _take_block(block, event.get("index", 0), choice)
    if usage := message.get("usage"):
        counts = zip(map(usage.get, _COUNTS), reply.tokens or Tokens(), strict=True)
        reply.tokens = Tokens(
            *(known if new is None else whole_number(new) for new, known in counts)
        )
    reply.is_done |= event.get("type") == "message_stop"


def _take_block(block: Json, at: int, choice: Choice) -> None:
    choice.text += block.get("text") or ""
    choice.thinking += block.get("thinking") or ""
    if block.get("type") in ("tool_use", "server_tool_use"):
        call = choice.calls[at]
        call.id, call.name = str(block["id"]), str(block["name"])
        call.arguments = as_text(block.get("input") or "")
    elif at in choice.calls:
        choice.calls[at].arguments += block.get("partial_json") or ""


DIALECT = Dialect(read_request, read_event)
