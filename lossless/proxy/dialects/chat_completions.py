"""OpenAI's Chat Completions, as the many servers that speak it write it."""

from lossless.log.companions import whole_number
from lossless.proxy.dialects.shapes import (
    Asked,
    Choice,
    Dialect,
    Json,
    Message,
    Reply,
    Slot,
    as_text,
    openai_tokens,
    texts_in,
)


def read_request(request: Json) -> Asked:
    messages = []
    for each in request["messages"]:
        if each.get("role") in ("tool", "function"):
            messages.append(Message.of("tool", each.get("content"), None, each.get("tool_call_id")))
        else:
            messages.append(
                Message.of(each.get("role"), each.get("content"), Slot(each), each.get("name"))
            )
    return Asked(messages, bool(request.get("stream")), str(request.get("model") or ""))


def read_event(event: Json, reply: Reply) -> None:
    reply.model = str(event["model"]) if event.get("model") else reply.model
    for choice in event.get("choices") or ():
        part = choice.get("delta") or choice.get("message") or {}
        _take_part(part, reply.choices[whole_number(choice.get("index")) or 0])
    if usage := event.get("usage"):
        reply.tokens = openai_tokens(usage, "prompt", "completion")


def _take_part(part: Json, choice: Choice) -> None:
    content = part.get("content") or part.get("refusal")
    choice.text += "".join(texts_in(content))
    choice.thinking += part.get("reasoning_content") or part.get("reasoning") or ""
    for piece in content if isinstance(content, list) else ():
        choice.thinking += "".join(texts_in(piece.get("thinking")))
    for call in part.get("tool_calls") or ():
        # A new id marks a new call, whatever its index. A piece without one goes on with the last.
        index, given = call.get("index"), str(call.get("id") or "")
        function = call.get("function") or {}
        keys = [key for key in choice.calls if index in (None, key[0])]
        is_another = (
            given != keys[-1][1] if given and keys else index is None and function.get("name")
        )
        is_new = is_another or not keys
        gathered = choice.calls[(index, given, len(choice.calls)) if is_new else keys[-1]]
        gathered.id = gathered.id or given
        gathered.name += function.get("name") or ""
        gathered.arguments += as_text(function.get("arguments") or "")


DIALECT = Dialect(read_request, read_event)
