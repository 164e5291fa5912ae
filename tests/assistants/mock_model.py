"""A model for every assistant, on loopback: python mock_model.py PORT LOG

It logs each request, and answers "Reply N." A prompt that holds USE_THE_TOOL gets a call to recall,
and one that holds RUN_BOTH gets two commands at once: a slow one that works, and one that fails.
DELEGATE starts a subagent. STEPS and a JSON list has Claude Code make those calls in turn.
"""

import json
import re
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

QUESTION = {"query": "thermocouple"}
COMMANDS = ["sleep 1; echo slow-and-fine", "ls /no/such/kiln-schedule"]


def says(latest, word):
    own = re.sub(r"(?s)(?:<|&lt;)lossless-memory.*?/lossless-memory", "", json.dumps(latest))
    return word in own


def for_claude(request, text):
    messages = request["messages"]
    answers = [at for at, message in enumerate(messages) if message["role"] == "assistant"]
    latest = messages[max(answers, default=-1) + 1 :]
    tools = [tool["name"] for tool in request.get("tools", ()) if tool["name"].endswith("__recall")]
    calls = []
    if "<summary>" in json.dumps(latest):
        text = "<summary>A summary.</summary>"
    elif says(latest, "USE_THE_TOOL") and tools:
        calls = [(tools[0], QUESTION)]
    elif says(latest, "RUN_BOTH") and request.get("tools"):
        calls = [("Bash", {"command": command}) for command in COMMANDS]
    elif request.get("tools"):
        calls = next_step(messages)
    blocks = [
        (
            {"type": "tool_use", "id": f"toolu_{time.time_ns()}", "name": name, "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(arguments)},
        )
        for name, arguments in calls
    ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": text})]
    usage = {"input_tokens": 10, "output_tokens": 10}
    message = {"id": f"msg_{time.time_ns()}", "role": "assistant", "model": request["model"]}
    events = [{"type": "message_start", "message": message | {"content": [], "usage": usage}}]
    for index, (block, delta) in enumerate(blocks):
        events += [
            {"type": "content_block_start", "index": index, "content_block": block},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    stop = {"stop_reason": "tool_use" if calls else "end_turn"}
    return [
        *events,
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def next_step(messages):
    contents = [x["content"] for x in messages if x["role"] == "user"]
    blocks = [y for x in contents for y in ([{"text": x}] if isinstance(x, str) else x)]
    scripts = [x["text"][6:] for x in blocks if x.get("text", "").startswith("STEPS ")]
    done = sum(x.get("type") == "tool_result" for x in blocks)
    return json.loads(scripts[0])[done : done + 1] if scripts else []


def for_codex(request, text):
    latest = [item for item in request["input"] if item.get("role") != "developer"][-1]
    if "CONTEXT CHECKPOINT" in json.dumps(latest):
        text = "A summary."
    scripts = []
    if latest.get("role") == "user" and says(latest, "USE_THE_TOOL"):
        scripts = [f"text(await tools.mcp__lossless__recall({json.dumps(QUESTION)}));"]
    elif latest.get("role") == "user" and says(latest, "RUN_BOTH"):
        scripts = [f"text(await tools.exec_command({json.dumps({'cmd': c})}));" for c in COMMANDS]
    call = {"type": "custom_tool_call", "name": "exec"}
    items = [call | {"call_id": f"call_{time.time_ns()}", "input": script} for script in scripts]
    content = [{"type": "output_text", "text": text}]
    items = items or [{"type": "message", "role": "assistant", "content": content}]
    usage = {"input_tokens": 5000, "output_tokens": 10, "total_tokens": 5010}
    return [
        {"type": "response.created", "response": {"id": "r"}},
        *(
            {"type": "response.output_item.done", "item": item | {"id": f"item_{time.time_ns()}"}}
            for item in items
        ),
        {"type": "response.completed", "response": {"id": f"r{time.time_ns()}", "usage": usage}},
    ]


def for_gemini(request, text):
    calls, latest = [], request["contents"][-1]
    if text.startswith("Reply") and says(latest, "USE_THE_TOOL"):
        calls = [{"name": "mcp_lossless_recall", "args": QUESTION}]
    elif text.startswith("Reply") and says(latest, "RUN_BOTH"):
        calls = [{"name": "run_shell_command", "args": {"command": each}} for each in COMMANDS]
    parts = [{"functionCall": call} for call in calls] or [{"text": text}]
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 9000, "candidatesTokenCount": 10}
    return {"candidates": [candidate], "usageMetadata": usage}


def for_the_others(request, text):
    """Chat Completions, as opencode, Qwen Code, pi and Copilot CLI speak it."""
    messages = request["messages"]
    answers = [at for at, message in enumerate(messages) if message["role"] == "assistant"]
    latest = [x for x in messages[max(answers, default=0) + 1 :] if x["role"] == "user"]
    is_new = messages[-1]["role"] == "user" and not (
        answers and "tool_calls" in messages[answers[-1]]
    )
    tools = [tool["function"]["name"] for tool in request.get("tools") or ()]

    def named(pattern):
        return next((name for name in tools if re.search(pattern, name)), None)

    calls = []
    if is_new and says(latest, "USE_THE_TOOL") and named("lossless.*recall"):
        calls = [(named("lossless.*recall"), QUESTION)]
    elif "execute" in tools and says(messages, "USE_THE_TOOL") and "Words: " not in str(messages):
        # opencode 2 calls MCP tools from a script, once their server has started.
        script = {"code": f"return await tools.lossless.recall({json.dumps(QUESTION)})"}
        is_up = says(messages, "- lossless (")
        calls = [("execute", script) if is_up else ("shell", {"command": "sleep 2"})]
    elif is_new and says(latest, "RUN_BOTH") and tools:
        shell = named("^(bash|shell|run_shell_command)$")
        calls = [(shell, {"command": each, "description": "Look"}) for each in COMMANDS]
    elif is_new and says(latest, "DELEGATE") and named("^(task|agent)$"):
        task = {"description": "Look", "prompt": "Count the shelves.", "name": "counter"}
        kind = "general" if "todowrite" in tools else "general-purpose"
        task |= {"subagent_type": kind, "agent_type": kind, "run_in_background": False}
        calls = [(named("^(task|agent)$"), task)]
    made = [
        {"index": at, "id": f"call_{time.time_ns()}", "type": "function"}
        | {"function": {"name": name, "arguments": json.dumps(arguments)}}
        for at, (name, arguments) in enumerate(calls)
    ]
    delta = {"role": "assistant", "reasoning_content": "Thinking it over."}
    delta |= {"tool_calls": made} if made else {"content": text}
    head = {"id": f"c{time.time_ns()}", "model": "mock", "created": 1}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if made else "stop"}
    if not request.get("stream"):
        return head | {"choices": [end | {"message": delta}], "usage": usage}
    return [
        head | {"choices": [{"index": 0, "delta": delta}]},
        head | {"choices": [end], "usage": usage},
    ]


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
        elif "/completions" in self.path and request.get("stream"):
            self.stream(for_the_others(request, text), "data: [DONE]\n\n")
        elif "/completions" in self.path:
            self.answer("application/json", json.dumps(for_the_others(request, text)))
        elif "/responses" in self.path:
            self.stream(for_codex(request, text))
        elif "stream" in self.path:
            self.stream([for_gemini(request, text)])
        else:
            is_a_summary = "snapshot" in json.dumps(request["contents"][-1])
            text = "<state_snapshot>A summary.</state_snapshot>" if is_a_summary else "{}"
            self.answer("application/json", json.dumps(for_gemini(request, text)))

    def stream(self, events, ending=""):
        names = (f"event: {event['type']}\n" if "type" in event else "" for event in events)
        lines = (
            f"{name}data: {json.dumps(event)}\n\n"
            for name, event in zip(names, events, strict=True)
        )
        self.answer("text/event-stream", "".join(lines) + ending)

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
