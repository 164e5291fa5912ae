"""A model for all three assistants, on loopback: python mock_model.py PORT LOG

It logs each request, and answers "Reply N." A prompt that holds USE_THE_TOOL gets a call to recall.
"""

import json
import re
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

QUESTION = {"query": "thermocouple"}


def wants_the_tool(latest):
    own = re.sub(r"(?s)(?:<|&lt;)lossless-memory.*?/lossless-memory", "", json.dumps(latest))
    return "USE_THE_TOOL" in own


def for_claude(request, text):
    messages = request["messages"]
    answers = [at for at, message in enumerate(messages) if message["role"] == "assistant"]
    latest = messages[max(answers, default=-1) + 1 :]
    block = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": text}
    tools = [tool["name"] for tool in request.get("tools", ()) if tool["name"].endswith("__recall")]
    if "<summary>" in json.dumps(latest):
        delta["text"] = "<summary>A summary.</summary>"
    elif wants_the_tool(latest) and tools:
        block = {"type": "tool_use", "id": f"toolu_{time.time_ns()}", "name": tools[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(QUESTION)}
    usage = {"input_tokens": 10, "output_tokens": 10}
    message = {"id": f"msg_{time.time_ns()}", "role": "assistant", "model": request["model"]}
    stop = {"stop_reason": "end_turn" if block["type"] == "text" else "tool_use"}
    return [
        {"type": "message_start", "message": message | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def for_codex(request, text):
    latest = [item for item in request["input"] if item.get("role") != "developer"][-1]
    if "CONTEXT CHECKPOINT" in json.dumps(latest):
        text = "A summary."
    item = {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": text}],
    }
    if wants_the_tool(latest) and latest.get("role") == "user":
        script = f"text(await tools.mcp__lossless__recall({json.dumps(QUESTION)}));"
        item = {
            "type": "custom_tool_call",
            "call_id": f"call_{time.time_ns()}",
            "name": "exec",
            "input": script,
        }
    usage = {"input_tokens": 5000, "output_tokens": 10, "total_tokens": 5010}
    return [
        {"type": "response.created", "response": {"id": "r"}},
        {"type": "response.output_item.done", "item": item | {"id": f"item_{time.time_ns()}"}},
        {"type": "response.completed", "response": {"id": "r", "usage": usage}},
    ]


def for_gemini(request, text):
    part = {"text": text}
    if text.startswith("Reply") and wants_the_tool(request["contents"][-1]):
        part = {"functionCall": {"name": "mcp_lossless_recall", "args": QUESTION}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return {"candidates": [candidate], "usageMetadata": {"promptTokenCount": 9000}}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        with open(sys.argv[2], "a") as log:
            log.write(json.dumps(request) + "\n")
        text = f"Reply {time.time_ns()}."
        if "count" in self.path:
            self.answer("application/json", '{"input_tokens": 10, "totalTokens": 10}')
        elif "/messages" in self.path:
            self.stream(for_claude(request, text))
        elif "/responses" in self.path:
            self.stream(for_codex(request, text))
        elif "stream" in self.path:
            self.stream([for_gemini(request, text)])
        else:
            is_a_summary = "snapshot" in json.dumps(request["contents"][-1])
            text = "<state_snapshot>A summary.</state_snapshot>" if is_a_summary else "{}"
            self.answer("application/json", json.dumps(for_gemini(request, text)))

    def stream(self, events):
        names = (f"event: {event['type']}\n" if "type" in event else "" for event in events)
        lines = (
            f"{name}data: {json.dumps(event)}\n\n"
            for name, event in zip(names, events, strict=True)
        )
        self.answer("text/event-stream", "".join(lines))

    def answer(self, media_type, body):
        self.send_response(200)
        self.send_header("content-type", media_type)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Model)
    print("ready", flush=True)
    server.serve_forever()
