"""OpenAI's Responses."""

from collections.abc import Iterator

from lossless.proxy.dialects.shapes import (
    Asked,
    Call,
    Choice,
    Dialect,
    Json,
    Message,
    Reply,
    Slot,
    openai_tokens,
    texts_in,
)

_ENDS = ("response.completed", "response.incomplete", "response.failed")


def read_request(request: Json) -> Asked:
    chat = request.get("conversation")
    chat = chat.get("id") if isinstance(chat, dict) else chat
    # The server keeps the history of a named conversation, and of a reply that is named.
    follows = request.get("previous_response_id") or ("" if chat else None)
    model = str(request.get("model") or "")
    messages = [Message.of("system", request.get("instructions")), *_messages(request)]
    return Asked(
        messages, bool(request.get("stream")), model, chat and str(chat), follows and str(follows)
    )


def _messages(request: Json) -> Iterator[Message]:
    if isinstance(request["input"], str):
        yield Message.of("user", request["input"], Slot(request, "input"))
        return
    for item in request["input"]:
        if str(item.get("type")).endswith("_call_output"):
            yield Message.of("tool", item.get("output"), None, item.get("call_id"))
        elif "role" in item:
            yield Message.of(item["role"], item.get("content"), Slot(item, part_type="input_text"))


def read_event(event: Json, reply: Reply) -> None:
    kind, response = event.get("type", ""), event.get("response") or event
    reply.model = str(response.get("model") or "") or reply.model
    if response is not event or "output" in event:
        reply.id = str(response.get("id") or "") or reply.id
    if kind in ("response.output_text.delta", "response.refusal.delta"):
        reply.choices[0].text += event["delta"]
    elif kind in ("response.reasoning_summary_text.delta", "response.reasoning_text.delta"):
        reply.choices[0].thinking += event["delta"]
    elif kind == "response.output_item.done":
        _take_call(event["item"], reply.choices[0])
    elif kind in _ENDS or "output" in event:
        _take_whole(response, reply)
        reply.is_done = True


def _take_whole(response: Json, reply: Reply) -> None:
    if response.get("output"):
        choice = reply.choices[0] = Choice()
        for item in response["output"]:
            if item.get("type") == "message":
                choice.text += "".join(texts_in(item.get("content")))
            elif item.get("type") == "reasoning":
                choice.thinking += "".join(
                    [*texts_in(item.get("summary")), *texts_in(item.get("content"))]
                )
            _take_call(item, choice)
    if usage := response.get("usage"):
        reply.tokens = openai_tokens(usage, "input", "output")


def _take_call(item: Json, choice: Choice) -> None:
    if item.get("type") in ("function_call", "custom_tool_call"):
        given = item.get("arguments") or item.get("input") or ""
        choice.calls[item["call_id"]] = Call(str(item["call_id"]), str(item["name"]), str(given))


DIALECT = Dialect(read_request, read_event)
