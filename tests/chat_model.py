"""A Chat Completions server on loopback, a real `lossless proxy` before it, and a chat app."""

import json
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import openai
from helpers import LOSSLESS

SYSTEM = {"role": "system", "content": "You are Mira, a potter."}


class Raw(NamedTuple):
    """An answer, byte for byte."""

    media_type: str
    content: bytes

    @classmethod
    def of(cls, value):
        return cls("application/json", json.dumps(value).encode())


def sse(*events):
    lines = (f"event: {x.get('type', 'message')}\ndata: {json.dumps(x)}\n\n" for x in events)
    return Raw("text/event-stream", "".join(lines).encode())


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        self.answer(200, "application/json", {"data": [{"id": "mock", "object": "model"}]})

    def do_POST(self):
        model, request = (
            self.server,
            json.loads(self.rfile.read(int(self.headers["content-length"]))),
        )
        model.requests.append(request)
        model.paths.append(self.path)
        model.headers.append(self.headers)
        text = (
            model.replies.pop(0)
            if model.replies
            else f"This is reply number {len(model.requests)}."
        )
        head = {"id": "c", "model": "mock", "created": 1}
        if isinstance(text, int):
            return self.answer(text, "application/json", {"error": {"message": "Slow down."}})
        if isinstance(text, Raw):
            self.answer(200, text.media_type)
            return self.wfile.write(text.content)
        if callable(text):
            self.answer(200, "text/event-stream")
            return text(self.wfile)
        said = text if isinstance(text, dict) else {"content": text}
        usage = {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}
        if not request.get("stream"):
            choice = {"index": 0, "message": {"role": "assistant"} | said, "finish_reason": "stop"}
            return self.answer(
                200, "application/json", head | {"choices": [choice], "usage": usage}
            )
        deltas = (
            [said] if isinstance(text, dict) else [{"content": text[:5]}, {"content": text[5:]}]
        )
        events = [head | {"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
        events.append(head | {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]})
        events.append(head | {"choices": [], "usage": usage})
        lines = (f"data: {json.dumps(event, ensure_ascii=False)}\n\n" for event in events)
        stream = f": a comment\n\n{''.join(lines)}data: [DONE]\n\n".encode()
        self.answer(200, "text/event-stream")
        for at in range(0, len(stream), 7):  # so that events and characters are split
            self.wfile.write(stream[at : at + 7])

    def answer(self, status, media_type, body=None):
        self.send_response(status)
        self.send_header("content-type", media_type)
        self.end_headers()
        if body:
            self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


class ChatModel(ThreadingHTTPServer):
    """`replies` come first: texts, messages, statuses, `Raw`s, or functions that stream."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests, self.headers, self.paths, self.replies = [], [], [], []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def sent(self, request=-1):
        return [message.get("content") for message in self.requests[request]["messages"]]


class Proxy:
    def __init__(self, upstream, *options):
        self._command = [*LOSSLESS, "proxy", "--upstream", upstream, "--port", "0", *options]
        self.start()

    def start(self, *options):
        self.process = subprocess.Popen(
            [*self._command, *options], stdout=subprocess.PIPE, text=True
        )
        self.url = self.process.stdout.readline().strip()

    def url_of(self, name):
        return f"{self.url.removesuffix('/v1')}/{name}/v1" if name else self.url

    def stop(self):
        self.process.terminate()
        with suppress(ValueError):
            self.process.communicate(timeout=60)

    def restart(self, *options):
        self.stop()
        self.start(*options)


class App:
    """Resends its history, as chat apps do."""

    def __init__(self, proxy, name=None, history=(SYSTEM,), stream=True, **headers):
        self.proxy, self.name, self.history = proxy, name, list(history)
        self.stream, self.headers = stream, headers

    def client(self):
        url = self.proxy.url_of(self.name)
        return openai.OpenAI(base_url=url, api_key="sk-made-up", max_retries=0)

    def ask(self, messages, **options):
        options = {"model": "mock", "stream": self.stream, "extra_headers": self.headers} | options
        with self.client() as client:
            answer = client.chat.completions.create(messages=messages, **options)
            if not options["stream"]:
                return answer.choices[0].message.content
            return "".join(x.choices[0].delta.content or "" for x in answer if x.choices)

    def say(self, text, after=()):
        self.history.append(user(text))
        self.history.append(assistant(self.ask([*self.history, *after])))
        return self.history[-1]["content"]

    def swipe(self):
        self.history[-1] = assistant(self.ask(self.history[:-1]))

    @property
    def texts(self):
        return [each["content"] for each in self.history if each["role"] != "system"]


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def reply(number):
    return f"This is reply number {number}."
