"""Claude Code, Codex and Gemini themselves, against a mock model. Run by `make test-assistants`."""

import json
from pathlib import Path

import pytest
from sandbox import Sandbox

import lossless

ROOT = Path(__file__).parents[2]
FACT = "The thermocouple reads forty degrees high."
CODEX = ["codex", "exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust"]
# Under `exec` and -p, the first request may otherwise leave before the MCP server is up.
CODEX += ["-c", "mcp_servers.lossless.required=true"]


def claude_code(box, prompt, resume=False, compact=False):
    if compact:
        box.run("claude", "-p", "--continue", "/compact")
    return box.run("claude", "-p", *(["--continue"] if resume else []), prompt)


def codex(box, prompt, resume=False, compact=False):
    limit = ["-c", "model_auto_compact_token_limit=1000"] if compact else []
    return box.run(*CODEX, *limit, *(["resume", "--last"] if resume else []), prompt)


def gemini(box, prompt, resume=False, compact=False):
    path = box.home / ".gemini/settings.json"
    settings = json.loads(path.read_text())
    settings["model"]["compressionThreshold"] = 0.0001 if compact else 0.9
    path.write_text(json.dumps(settings))
    return box.run("gemini", *(["--resume", "latest"] if resume else []), "-p", prompt)


def stored(box, role):
    return [line.text for line in lossless.Memory(box.memory).lines(type="text", role=role)]


@pytest.mark.parametrize("ask", [claude_code, codex, gemini])
def test_an_assistant_after_setup(tmp_path, ask):
    box, name = Sandbox(tmp_path), ask.__name__.replace("_", "-")
    box.run("lossless", "setup", name, "--yes")
    prompts = [FACT, "lll: kiln repair", "Do you remember what the thermocouple reads?"]
    prompts += ["USE_THE_TOOL", "And after the compaction?"]

    assert "Current topic: none set" in ask(box, prompts[0])[-1]
    ask(box, prompts[1], resume=True)
    assert lossless.Memory(box.memory).lll.current().text == "kiln repair"

    request = ask(box, prompts[2])[-1]
    assert "Open markers" in request
    assert f"> {FACT}" in request.replace("&gt;", ">")

    assert "Words: thermocouple" in ask(box, prompts[3], resume=True)[-1]

    request = ask(box, prompts[4], resume=True, compact=True)[-1]
    assert ("A summary." in request, "Current topic: kiln repair" in request) == (True, True)

    replies = stored(box, "assistant")
    assert stored(box, "user") == prompts
    assert (len(replies), len(set(replies))) == (5, 5)
    assert all(reply.startswith("Reply") for reply in replies)
    memory = lossless.Memory(box.memory)
    assert not any("thermocouple" in line.text for line in memory.lines(type="action"))
    status = memory.status()
    assert [each["name"] for each in status["assistants"] if each["connected"]] == [name]
    assert status["failures"] == []


@pytest.mark.parametrize("with_setup", [False, True])
def test_the_plugin_alone_and_beside_setup(tmp_path, with_setup):
    box = Sandbox(tmp_path)
    box.run("claude", "plugin", "validate", ROOT / "plugin")
    box.run("claude", "plugin", "marketplace", "add", ROOT)
    box.run("claude", "plugin", "install", "lossless@lossless")
    if with_setup:
        box.run("lossless", "setup", "claude-code", "--yes")
    request = claude_code(box, "lll: once only")[-1]
    assert request.count("Current topic: once only") == 1
    assert len(lossless.Memory(box.memory).lll.list()) == 1
    assert stored(box, "user") == ["lll: once only"]
