"""The real `openai`, `anthropic` and `ollama` clients, each through the proxy in its own API."""

import base64
import json
import subprocess

import anthropic
import httpx
import ollama
import openai
import pytest
from chat_model import App, Raw, sse, user
from helpers import LOSSLESS, rows, run, said, standing

FACT = "My sister Ottoline keeps bees in Tasmania."
REMARK = "Off to see Ottoline and her bees again."
PICTURE = base64.b64encode(b"\x89PNG pot").decode()


class Responses:
    path = "/v1/responses"

    def __init__(self, base):
        self.client = openai.OpenAI(base_url=f"{base}/v1", api_key="made-up", max_retries=0)

    def answer(self, text, stream, call=None):
        item = {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": text}],
        }
        if call:
            item = {
                "type": "function_call",
                "call_id": "c1",
                "name": "look",
                "arguments": json.dumps(call),
            }
        thought = {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]}
        usage = {
            "input_tokens": 9,
            "output_tokens": 3,
            "input_tokens_details": {"cached_tokens": 2},
        }
        whole = {
            "id": f"resp_{len(text)}",
            "model": "mock",
            "output": [thought, item],
            "usage": usage,
        }
        events = [{"type": "response.output_text.delta", "delta": x} for x in (text[:5], text[5:])]
        return (
            sse(*events, {"type": "response.completed", "response": whole})
            if stream
            else Raw.of(whole)
        )

    def ask(self, history, stream, **more):
        answer = self.client.responses.create(
            model="m", instructions="Be kind.", input=history, stream=stream, **more
        )
        return "".join(getattr(x, "delta", "") for x in answer) if stream else answer.output_text

    def with_a_picture(self, text):
        picture = {"type": "input_image", "image_url": f"data:image/png;base64,{PICTURE}"}
        return user([{"type": "input_text", "text": text}, picture])

    def call_and_result(self):
        call = {"type": "function_call", "call_id": "c1", "name": "look", "arguments": "{}"}
        return [call, {"type": "function_call_output", "call_id": "c1", "output": "blue"}]


class Messages:
    path = "/v1/messages"

    def __init__(self, base):
        self.client = anthropic.Anthropic(base_url=base, api_key="made-up", max_retries=0)

    def answer(self, text, stream, call=None):
        block, pieces = {"type": "text", "text": text}, [{"type": "text_delta", "text": text}]
        if call:
            block = {"type": "tool_use", "id": "c1", "name": "look", "input": call}
            pieces = [{"type": "input_json_delta", "partial_json": x} for x in json.dumps(call)]
        thought = {"type": "thinking", "thinking": "Hm.", "signature": ""}
        usage = {"input_tokens": 7, "output_tokens": 3, "cache_read_input_tokens": 2}
        whole = {
            "id": "m1",
            "type": "message",
            "role": "assistant",
            "model": "mock",
            "usage": usage,
        }
        if not stream:
            return Raw.of(whole | {"content": [thought, block]})
        empty = block | ({"input": {}} if call else {"text": ""})
        return sse(
            {
                "type": "message_start",
                "message": whole | {"content": [], "usage": usage | {"output_tokens": 1}},
            },
            {"type": "content_block_start", "index": 0, "content_block": thought},
            {"type": "content_block_start", "index": 1, "content_block": empty},
            *({"type": "content_block_delta", "index": 1, "delta": piece} for piece in pieces),
            {
                "type": "message_delta",
                "delta": {"stop_reason": "end_turn"},
                "usage": {"output_tokens": 3},
            },
            {"type": "message_stop"},
        )

    def ask(self, history, stream):
        request = {"model": "m", "max_tokens": 99, "system": "Be kind.", "messages": history}
        if not stream:
            return getattr(self.client.messages.create(**request).content[1], "text", "")
        with self.client.messages.stream(**request) as answer:
            return "".join(answer.text_stream)

    def with_a_picture(self, text):
        source = {"type": "base64", "media_type": "image/png", "data": PICTURE}
        return user([{"type": "text", "text": text}, {"type": "image", "source": source}])

    def call_and_result(self):
        call = {"type": "tool_use", "id": "c1", "name": "look", "input": {}}
        result = {"type": "tool_result", "tool_use_id": "c1", "content": "blue"}
        return [{"role": "assistant", "content": [call]}, user([result])]


class Ollama:
    path = "/api/chat"

    def __init__(self, base):
        self.client = ollama.Client(base, trust_env=False)

    def answer(self, text, stream, call=None):
        message = {"role": "assistant", "content": text, "thinking": "Hm."}
        if call:
            message["tool_calls"] = [{"function": {"name": "look", "arguments": call}}]
        end = {"model": "mock", "done": True, "prompt_eval_count": 7, "eval_count": 3}
        if not stream:
            return Raw.of(end | {"message": message})
        lines = [
            {"message": message, "done": False},
            end | {"message": {"role": "assistant", "content": ""}},
        ]
        return Raw("application/x-ndjson", "".join(f"{json.dumps(x)}\n" for x in lines).encode())

    def ask(self, history, stream):
        answer = self.client.chat(
            "m", [{"role": "system", "content": "Be kind."}, *history], stream=stream
        )
        return "".join(part.message.content for part in (answer if stream else [answer]))

    def with_a_picture(self, text):
        return user(text) | {"images": [PICTURE]}

    def call_and_result(self):
        call = {
            "role": "assistant",
            "tool_calls": [{"function": {"name": "look", "arguments": {}}}],
        }
        return [call, {"role": "tool", "content": "blue"}]


@pytest.fixture(params=[Responses, Messages, Ollama])
def api(request, proxy):
    return request.param(proxy.url_of("Mira").removesuffix("/v1"))


@pytest.mark.parametrize("stream", [True, False])
def test_a_chat_is_saved_and_the_model_reminded(api, proxy, model, memory, stream):
    App(proxy, "mira").say(FACT)
    history, spoken = [], []
    for prompt, text in (
        (REMARK, "Give her my regards."),
        ("I will.", "Good, and bring some honey."),
    ):
        model.replies = [api.answer(text, stream)]
        history.append(user(prompt))
        history.append({"role": "assistant", "content": api.ask(history, stream)})
        spoken += [prompt, text]
    assert (standing(memory)[2:], model.paths[-1]) == (spoken, api.path)
    assert [str(request).count(f"> {FACT}") for request in model.requests[1:]] == [1, 1]
    assert [said(memory, "meta").count(text) for text in ("Be kind.", "Hm.")] == [1, 2]
    assert [each.project for each in memory.sessions()] == ["mira", "mira"]
    assert rows(memory, "select sum(input), sum(output) from usage") == [(21, 9)]


@pytest.mark.parametrize("stream", [True, False])
def test_pictures_calls_and_results_are_kept_once(api, model, memory, stream):
    history = [api.with_a_picture("What is this?")]
    model.replies = [api.answer("", stream, call={"zoom": 2}), *[api.answer("A pot.", stream)] * 2]
    api.ask(history, stream)
    for _ in range(2):
        api.ask([*history, *api.call_and_result()], stream)
    (call,) = {
        call.id: call for call in memory.calls_of(memory.lines(type="action")).values()
    }.values()
    assert (call.arguments, memory.show(call.result_ids[0])[0].text) == ({"zoom": 2}, "blue")
    assert (standing(memory), len(said(memory, "action"))) == (["What is this?", "A pot."], 3)
    assert [path.read_bytes() for path in memory.home.glob("blobs/*.png")] == [b"\x89PNG pot"]


def test_a_history_that_the_server_keeps_is_one_conversation(proxy, model, memory):
    api = Responses(proxy.url.removesuffix("/v1"))
    model.replies = [
        api.answer(text, stream=True) for text in ("One.", "Two, three.", "Four, five, six.")
    ]
    api.ask("First.", stream=True)
    proxy.restart()
    api = Responses(proxy.url.removesuffix("/v1"))
    for prompt in ("Second.", "Second, edited."):
        api.ask(prompt, stream=True, previous_response_id="resp_4")
    assert standing(memory) == ["First.", "One.", "Second, edited.", "Four, five, six."]
    assert (memory.sessions().total, "Now:" in model.requests[-1]["input"]) == (1, True)


def test_the_person_is_told_what_is_remembered_and_what_is_not(memory, model):
    memory.append("In no project.")
    memory.append("In one.", project="shop")
    command = [*LOSSLESS, "proxy", "--upstream", model.url, "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as proxy:
        url = proxy.stdout.readline().strip()
        for _ in range(2):
            assert httpx.post(
                f"{url}/completions", json={"prompt": "Hi"}, trust_env=False
            ).is_success
        proxy.terminate()
        printed = proxy.stderr.read()
    assert "in no project: 1 conversation so far" in printed
    assert [text.count("Chat Completion") for text in (printed, run("status").output)] == [1, 1]
