"""Connecting Codex and Gemini as well as Claude Code, and following what each really writes."""

import json
import os
import subprocess
import tomllib
from pathlib import Path

import pytest
from helpers import DATA, ROOT, fire, logged, process, run, run_json, said, write

import lossless

WRITTEN = DATA / "written-by-assistants"
PLACES = {
    "claude-code": ("CLAUDE_CONFIG_DIR", "settings.json", "projects/p/s.jsonl"),
    "codex": ("CODEX_HOME", "hooks.json", "sessions/2026/12/25/rollout-s.jsonl"),
    "gemini": ("GEMINI_CLI_HOME", ".gemini/settings.json", ".gemini/tmp/p/chats/s.jsonl"),
}
PROMPTS = [
    "Do you remember what the thermocouple reads?",
    "USE_THE_TOOL",
    "And after the compaction?",
]


def files_of(name):
    variable, *paths = PLACES[name]
    return [Path(os.environ[variable], path) for path in paths]


@pytest.mark.parametrize("name", PLACES)
@pytest.mark.slow
def test_a_real_transcript_is_followed_line_by_line(memory, name):
    _, transcript = files_of(name)
    lines = (WRITTEN / f"{name}.jsonl").read_bytes().splitlines(keepends=True)
    write(transcript, b"")
    for start in range(0, len(lines), 3):
        with transcript.open("ab") as file:
            file.writelines(lines[start : start + 3])
        fire("AfterAgent" if name == "gemini" else "Stop", transcript)
    whole = lossless.Memory("whole")
    whole.import_paths(transcript)
    assert logged(memory) == logged(whole)
    assert said(memory)[::2] == PROMPTS
    assert [text[:5] for text in said(memory)[1::2]] == ["Reply"] * 3
    assert not any("thermocouple" in text for text in said(memory, "action"))


@pytest.mark.parametrize("name", ["codex", "gemini"])
def test_setup_connects_imports_and_can_be_undone(memory, name):
    hooks, transcript = files_of(name)
    theirs = write(
        hooks, '{\n  "hooks": {\n    "SessionEnd": [\n      {}\n    ]\n  }\n}\n'
    ).read_text()
    servers = write(Path(os.environ["CODEX_HOME"], "config.toml"), '# mine\nmodel = "m"\n')
    write(transcript, (WRITTEN / f"{name}.jsonl").read_bytes())
    assert f"lossless setup {name}" in run("setup", "--dry-run").output
    assert "recall_on_prompt" in run("setup", name, "--dry-run").output
    assert hooks.read_text() == theirs

    run("setup", name, "--yes", "--recall-on-prompt", "all")
    assert "will change" not in run("setup", name, "--yes").output
    assert said(memory)[::2] == PROMPTS
    assert lossless.Memory(memory.home).settings.recall_on_prompt == "all"
    settings = json.loads(hooks.read_text()) | tomllib.loads(servers.read_text())
    assert (settings.get("mcpServers") or settings["mcp_servers"])["lossless"]["args"][-1] == "mcp"
    event = "BeforeAgent" if name == "gemini" else "UserPromptSubmit"
    payload = {"hook_event_name": event, "prompt": "<hook_context>x</hook_context>\n\nlll: glazes"}
    command = settings["hooks"][event][0]["hooks"][0]["command"]
    output = json.loads(
        subprocess.check_output(command, shell=True, input=json.dumps(payload), text=True)
    )
    assert output["hookSpecificOutput"]["hookEventName"] == event
    assert memory.lll.current().text == "glazes"
    assert f"{name}: connected, last saved" in run("status").output

    run("setup", name, "--remove", "--yes")
    assert (hooks.read_text(), servers.read_text()) == (theirs, '# mine\nmodel = "m"\n')
    assert not any(each["connected"] for each in run_json("status")["assistants"])


def test_gemini_gets_the_whole_block_again_after_a_compression(memory):
    memory.lll.add("glazes")
    lines = (WRITTEN / "gemini.jsonl").read_bytes().splitlines(keepends=True)
    has_block = []
    for part in (lines[:3], lines[:3], lines):
        output = fire("BeforeAgent", write("s.jsonl", b"".join(part)), prompt="go on")
        has_block.append("Open markers" in output["hookSpecificOutput"]["additionalContext"])
    assert has_block == [True, False, True]


def test_a_hook_for_a_shell_is_upgraded_and_the_plugin_then_stays_silent(memory):
    hooks, _ = files_of("claude-code")
    plugin = json.loads((ROOT / "plugin/hooks/hooks.json").read_text())["hooks"]["SessionStart"]
    arguments = plugin[0]["hooks"][0]["command"].split()[1:]
    payload = json.dumps({"hook_event_name": "SessionStart"})
    assert "Current topic" in process(*arguments, input=payload).stdout
    old = {"type": "command", "command": "/v/python -P -m lossless --home '/a b' hook"}
    write(hooks, json.dumps({"hooks": {"Stop": [{"hooks": [old]}]}}))
    run("setup", "claude-code", "--yes", "--no-allow")
    settings = json.loads(hooks.read_text())
    assert [group["hooks"][0]["args"][-3:] for group in settings["hooks"]["Stop"]] == [
        ["hook", "--assistant", "claude-code"]
    ]
    assert "permissions" not in settings
    assert process(*arguments, input=payload).stdout == ""


def test_setup_keeps_the_comments_in_geminis_settings():
    before = """// mine
{
  "url": "http://x/*y*/", // not a comment inside
  /* servers */ "mcpServers": {
    "other": {"command": "o"} // the last
  }
}
"""
    path = write(Path(os.environ["GEMINI_CLI_HOME"], ".gemini/settings.json"), before)
    assert "trusted" in run("setup", "gemini", "--yes").output
    after = path.read_text()
    assert all(part in after for part in ("// mine", "/* servers */", "// the last", "AfterAgent"))
    assert "no change is needed" in run("setup", "gemini", "--yes").output
    run("setup", "gemini", "--remove", "--yes")
    assert path.read_text() == before


def test_codex_is_asked_for_no_more_time_than_it_gives():
    run("setup", "codex", "--yes")
    hooks = json.loads(Path(os.environ["CODEX_HOME"], "hooks.json").read_text())["hooks"]
    assert [hooks[event][0]["hooks"][0]["timeout"] for event in ("Stop", "SessionEnd")] == [30, 3]


def test_codexs_hook_line_for_windows_quotes_no_word_from_its_start(monkeypatch, tmp_path):
    monkeypatch.setattr("lossless.assistants.installing._IS_WINDOWS", True)
    home = tmp_path / "my memory (Zoë's)"
    run("--home", str(home), "setup", "codex", "--yes")
    settings, _ = files_of("codex")
    line = json.loads(settings.read_text())["hooks"]["Stop"][0]["hooks"][0]["command"]
    assert line.endswith(f"""--home {tmp_path}/"my memory (Zoë's)" hook --assistant codex""")
    prompt = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "lll: kiln"}
    subprocess.run(line, shell=True, input=json.dumps(prompt), text=True, check=True)
    assert lossless.Memory(home).lll.current().text == "kiln"
    run("--home", str(home), "setup", "codex", "--remove", "--yes")
    assert not settings.exists() or "lossless" not in settings.read_text()
