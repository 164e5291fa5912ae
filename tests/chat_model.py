"""A Chat Completions server on loopback, and a real `lossless proxy` in front of it."""

import json
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from helpers import LOSSLESS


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
        model.headers.append(self.headers)
        text = (
            model.replies.pop(0)
            if model.replies
            else f"This is reply number {len(model.requests)}."
        )
        head = {"id": "c", "model": "mock", "created": 1}
        if isinstance(text, int):
            return self.answer(text, "application/json", {"error": {"message": "Slow down."}})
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
    """`replies` are given first: texts, messages, statuses, or functions that write a stream."""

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
