"""Ollama's own /api/chat."""

from lossless.log.companions import Tokens, whole_number
from lossless.proxy.dialects.shapes import (
    Asked,
    Call,
    Dialect,
    File,
    Json,
    Message,
    Reply,
    Slot,
    as_text,
)


def read_request(request: Json) -> Asked:
    messages = []
    for each in request["messages"]:
        message = Message.of(
            each.get("role"), each.get("content"), Slot(each), each.get("tool_call_id")
        )
        images = tuple(File(image, str(image)) for image in each.get("images") or ())
        messages.append(message._replace(files=images))
    return Asked(messages, request.get("stream") is not False, str(request.get("model") or ""))


def read_event(event: Json, reply: Reply) -> None:
    message, choice = event.get("message") or {}, reply.choices[0]
    reply.model = str(event.get("model") or "") or reply.model
    choice.text += message.get("content") or ""
    choice.thinking += message.get("thinking") or ""
    for call in message.get("tool_calls") or ():
        name, given = call["function"]["name"], as_text(call["function"].get("arguments") or "")
        choice.calls[len(choice.calls)] = Call(str(call.get("id") or ""), str(name), given)
    if event.get("done"):
        counts = (whole_number(event.get(name)) for name in ("prompt_eval_count", "eval_count"))
        reply.tokens, reply.is_done = Tokens(*counts), True


DIALECT = Dialect(read_request, read_event)
