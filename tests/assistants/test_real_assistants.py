"""The assistants themselves, against a mock model. Run by `make test-assistants`."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from helpers import files_containing, made_up
from mock_model import COMMANDS
from sandbox import Sandbox

import lossless
from lossless.store import sqlite

ROOT = Path(__file__).parents[2]
FACT = "The thermocouple reads forty degrees high."
CODEX = ["codex", "exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust"]
# Under `exec` and -p, the first request may otherwise leave before the MCP server is up.
CODEX += ["-c", "mcp_servers.lossless.required=true"]


def claude_code(box, prompt, resume=False, compact=False, options=()):
    if compact:
        box.run("claude", "-p", "--continue", "/compact")
    return box.run("claude", "-p", *(["--continue"] if resume else []), prompt, *options)


def codex(box, prompt, resume=False, compact=False, options=()):
    limit = ["-c", "model_auto_compact_token_limit=1000"] if compact else []
    return box.run(*CODEX, *limit, *options, *(["resume", "--last"] if resume else []), prompt)


def gemini(box, prompt, resume=False, compact=False, options=()):
    path = box.home / ".gemini/settings.json"
    settings = json.loads(path.read_text())
    settings["model"]["compressionThreshold"] = 0.0001 if compact else 0.9
    path.write_text(json.dumps(settings))
    return box.run("gemini", *options, *(["--resume", "latest"] if resume else []), "-p", prompt)


def caught_up(box, *command):
    """For those that write their last lines after the hook. Here the watcher ends with them."""
    requests = box.run(*command)
    box.run("lossless", "watch", "--once")
    return requests


def qwen(box, prompt, resume=False, options=()):
    return caught_up(box, "qwen", *options, *["--continue"] * resume, "-p", prompt)


def pi(box, prompt, resume=False, options=()):
    return box.run("pi", *["--continue"] * resume, "-p", prompt)


def copilot_cli(box, prompt, resume=False, options=()):
    return caught_up(box, "copilot", "--allow-all", *["--continue"] * resume, "-p", prompt)


def opencode(box, prompt, resume=False, options=()):
    shutil.rmtree(box.home / ".local/state/opencode/locks", ignore_errors=True)  # left by its npm
    # It would put one argument with spaces in quotes.
    return box.run("opencode", "run", *["--continue"] * resume, *prompt.split())


def opencode_2(box, prompt, resume=False, options=()):
    return caught_up(
        box, "opencode", "run", "--standalone", *["--continue"] * resume, *prompt.split()
    )


def set_up(folder, ask):
    """Return a sandbox in which the assistant is connected, and its name."""
    box = Sandbox(folder, "opencode-2" if ask is opencode_2 else "")
    name = ask.__name__.removesuffix("_2").replace("_", "-")
    box.run("lossless", "setup", name, "--yes")
    return box, name


COMPACTING = [claude_code, codex, gemini]
ASSISTANTS = [*COMPACTING, qwen, pi, copilot_cli, opencode, opencode_2]
ALLOWING = {claude_code: ["--allowedTools", "Bash"], gemini: ["--yolo"], qwen: ["--yolo"]}


def stored(box, role):
    return [line.text for line in lossless.Memory(box.memory).lines(type="text", role=role)]


@pytest.mark.parametrize("ask", ASSISTANTS)
def test_an_assistant_after_setup(tmp_path, ask):
    box, name = set_up(tmp_path, ask)
    prompts = [FACT, "lll: kiln repair", "The thermocouple is acting up again."]
    prompts += ["USE_THE_TOOL", "And after the compaction?"]

    assert "Current topic: none set" in str(ask(box, prompts[0]))
    ask(box, prompts[1], resume=True)
    assert lossless.Memory(box.memory).lll.current().text == "kiln repair"

    request = str(ask(box, prompts[2]))
    assert "Open markers" in request
    assert f"> {FACT}" in request.replace("&gt;", ">")

    assert "Words: thermocouple" in str(ask(box, prompts[3], resume=True))

    if ask in COMPACTING:
        request = ask(box, prompts[4], resume=True, compact=True)[-1]
        assert ("A summary." in request, "Current topic: kiln repair" in request) == (True, True)
    else:
        prompts.pop()

    replies = stored(box, "assistant")
    assert stored(box, "user") == prompts
    assert (len(replies), len(set(replies))) == (len(prompts), len(prompts))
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


@pytest.mark.parametrize("ask", ASSISTANTS)
def test_parallel_calls_of_which_one_fails(tmp_path, ask):
    box, _ = set_up(tmp_path, ask)
    allowed = ALLOWING.get(ask, ())
    ask(box, "RUN_BOTH", options=allowed)
    memory = lossless.Memory(box.memory)
    slow, failing = memory.calls_of(memory.lines(role="assistant")).values()
    assert [slow.command, failing.command] == COMMANDS
    assert (slow.failed, failing.failed, failing.exit_code) == (False, True, 2)
    assert "slow-and-fine" in memory.show(slow.result_ids[0])[0].text
    assert "No such file" in memory.show(failing.result_ids[0])[0].text
    with closing(sqlite.connect(memory.database())) as db:
        assert db.execute("select sum(output) from usage").fetchone() == (20,)
    assert not any(line.withdrawn for line in memory.lines())


@pytest.mark.parametrize("ask", ASSISTANTS)
def test_a_failure_seen_before(tmp_path, ask):
    box, _ = set_up(tmp_path, ask)
    allowed = ALLOWING.get(ask, ())
    assert "failed like this before" not in str(ask(box, "RUN_BOTH", options=allowed))
    ask(box, "Something else.")  # so that the next session does not start with the first one's end
    assert "failed like this before" in str(ask(box, "RUN_BOTH", options=allowed))
    memory = lossless.Memory(box.memory)
    assert not any("lossless-memory" in line.text for line in memory.lines(type="action"))
    calls = memory.calls_of(memory.lines(role="assistant")).values()
    assert [call.exit_code for call in calls if call.failed] == [2, 2]


@pytest.mark.parametrize("ask", [qwen, copilot_cli, opencode])
def test_a_subagents_words_are_no_speech(tmp_path, ask):
    box, _ = set_up(tmp_path, ask)
    ask(box, "DELEGATE", options=ALLOWING.get(ask, ()))
    memory = lossless.Memory(box.memory)
    assert (stored(box, "user"), len(stored(box, "assistant"))) == (["DELEGATE"], 1)
    assert next(memory.lines(actor="subagent")).text == "Count the shelves."
    assert len(memory.sessions().sessions) == 1


def test_a_rewind_in_claude_code(tmp_path):
    box = Sandbox(tmp_path)
    box.run("lossless", "setup", "claude-code", "--yes")
    claude_code(box, "We need a queue.")
    (transcript,) = box.home.glob(".claude/projects/*/*.jsonl")
    entries = map(json.loads, transcript.read_text().splitlines())
    answer = [entry["uuid"] for entry in entries if entry["type"] == "assistant"][-1]
    claude_code(box, "Use RabbitMQ.", resume=True)
    claude_code(
        box, "Use Postgres.", options=["--resume", transcript.stem, "--resume-session-at", answer]
    )
    lines = lossless.Memory(box.memory).lines(type="text")
    assert [line.withdrawn for line in lines] == [False, False, True, True, False, False]


def test_claude_code_is_sent_neither_another_projects_marker_nor_a_repeated_password(tmp_path):
    box = Sandbox(tmp_path)
    box.run("lossless", "setup", "claude-code", "--yes")
    claude_code(box, "Use Qm47xLp09Zt for the thermocouple dashboard.")
    claude_code(box, "lll: kiln repair")
    own, box.project = box.project, tmp_path / "client"
    box.project.mkdir()
    sent_there = claude_code(box, "lll: acme merger")
    claude_code(box, "Set DB_PASSWORD=Qm47xLp09Zt in .env")
    box.project = own
    sent = claude_code(box, "What do I use for the thermocouple dashboard?")
    sent += claude_code(box, "USE_THE_TOOL")
    assert ("Current topic: kiln repair" in sent[-1], "Use [secret] for" in sent[-1]) == (
        True,
        True,
    )
    assert not any("merger" in request or "Qm47" in request for request in sent)
    assert "Current topic: acme merger" in sent_there[-1]
    assert not any("kiln repair" in request for request in sent_there)


def test_claude_code_is_sent_neither_another_projects_words_nor_a_key(tmp_path):
    box, key = Sandbox(tmp_path), "ghp_" + made_up(36)
    box.run("lossless", "setup", "claude-code", "--yes")
    claude_code(box, f"{FACT} Its token is {key}")
    own, box.project = box.project, tmp_path / "client"
    box.project.mkdir()
    claude_code(box, "The client's thermocouple is called Zanzibar.")
    box.project = own
    sent = claude_code(box, "Do you remember what the thermocouple reads?")
    sent += claude_code(box, "USE_THE_TOOL")
    assert ("Words: thermocouple" in sent[-1], "[secret]" in sent[-1]) == (True, True)
    assert not any(key in request or "Zanzibar" in request for request in sent)


def test_the_person_is_in_charge_from_within_claude_code(tmp_path):
    box, pin = Sandbox(tmp_path), "pin: we only make patch releases"
    box.run("lossless", "setup", "claude-code", "--yes")
    claude_code(box, pin)
    for prompt in ("off the record: Fothergill is leaving", "Pemberton is too.", "forget that:"):
        claude_code(box, prompt, resume=True)
    assert f"> {pin}" in claude_code(box, "Hello.")[-1]
    assert f"> {pin}" in claude_code(box, "Go on.", resume=True, compact=True)[-1]
    box.run("lossless", "import", box.home / ".claude/projects")
    assert stored(box, "user") == [pin, "forget that:", "Hello.", "Go on."]
    assert [files_containing(box.memory, name) for name in ("Fothergill", "Pemberton")] == [[], []]


def test_true_diffs_and_texts_through_overwrites_a_formatter_and_an_outside_change(tmp_path):
    box, _ = set_up(tmp_path, claude_code)
    path = box.project / "kiln.py"

    def work(*steps):
        calls = [(tool, x if tool == "Bash" else x | {"file_path": str(path)}) for tool, x in steps]
        allowed = ["--allowedTools", "Bash,Read,Write,Edit"]
        claude_code(box, f"STEPS {json.dumps(calls)}", options=allowed)

    rename = {"old_string": "cone", "new_string": "heat", "replace_all": True}
    formatting = "Bash", {"command": "ruff format -q --isolated --no-cache ."}
    work(
        ("Write", {"content": "cone=6\nx=1\nprint(cone)\n"}),
        formatting,
        ("Read", {}),
        ("Edit", rename),
    )
    renamed = path.read_text()
    path.write_text(outside := f"{renamed}# by hand\n")
    overwrites = [("Write", {"content": text}) for text in ("heat = 6\n", "heat=7\n")]
    work(("Read", {"limit": 1}), ("Read", {}), *overwrites, formatting)

    memory = lossless.Memory(box.memory)
    changes = memory.changes("kiln.py")
    summaries = ["write +3 -0", "edit +2 -2", "write +0 -3", "write +1 -1"]
    assert [each.summary for each in changes] == summaries
    before = [memory.file_at("kiln.py", before=each.id) for each in changes]
    assert before == ["", "cone = 6\nx = 1\nprint(cone)\n", outside, "heat = 6\n"]
    assert memory.file_at("kiln.py", after=changes[1].id) == renamed
    latest = memory.file_at("kiln.py", "today")
    assert (latest, "ruff format" in latest.since[0].why) == ("heat=7\n", True)
