"""Copilot Chat, Open WebUI, Takeout, SillyTavern, plugins, and JSON as people save it."""

import json
import os
import re
import subprocess

import pytest
from helpers import LOSSLESS, ROOT, TRANSCRIPTS, claude_line, jsonl, logged, said, turns, write

import lossless

TEN = 1784628000  # 2026-07-21 10:00 UTC


def speech(memory):
    return [(line.ts[11:19], line.role, line.text) for line in memory.lines(type="text")]


def import_twice(memory, path):
    assert memory.import_paths(path).problems == []
    assert memory.import_paths(path).added == 0


@pytest.mark.parametrize("as_a_journal", [False, True])
def test_copilot_chat(memory, as_a_journal):
    run = {"kind": "toolInvocationSerialized", "toolId": "run_in_terminal"}
    response = [
        {"kind": "thinking", "value": "hm"},
        {"value": "It is in "},
        {"kind": "inlineReference", "inlineReference": {"path": "/p/tides.py"}},
        {"value": "."},
        run | {"toolSpecificData": {"commandLine": {"original": "pytest -q"}}},
        {"value": "They pass."},
    ]
    request = {"message": {"text": "Where?"}, "timestamp": TEN * 1000, "modelId": "m"}
    chat = {"sessionId": "s", "requests": [request | {"response": response}]}
    journal = [
        {"kind": 0, "v": chat | {"requests": []}},
        {"kind": 2, "k": ["requests"], "v": [request | {"response": [{"value": "It i"}]}]},
        {"kind": 2, "k": ["requests", 0, "response"], "i": 0, "v": response},
    ]
    import_twice(
        memory, write("chat.json", journal if as_a_journal else json.dumps(chat, indent=2))
    )
    assert said(memory) == ["Where?", "It is in tides.py.", "They pass."]
    assert said(memory, "action") == ["run_in_terminal\ncommand: pytest -q"]


def test_open_webui_with_its_branches(memory):
    thought = (
        '<details type="reasoning" done="true">\n<summary>Thought</summary>\n> hm\n</details>\n'
    )
    messages = {
        "b": {"parentId": "a", "role": "assistant", "content": f"{thought}Six.", "timestamp": TEN},
        "a": {"parentId": None, "role": "user", "content": "Which cone?", "timestamp": TEN + 1},
        "c": {"parentId": "a", "role": "assistant", "content": "Ten.", "timestamp": TEN + 9},
    }
    export = [{"id": "w", "chat": {"title": "Cones", "history": {"messages": messages}}}]
    import_twice(memory, write("chats.json", json.dumps(export)))
    assert speech(memory) == [
        ("10:00:01", "user", "Which cone?"),
        ("10:00:01", "assistant", "Six."),
        ("10:00:09", "assistant", "Ten."),
    ]
    assert [(s.title, s.source) for s in memory.sessions()] == [("Cones", "open-webui")]


def test_gemini_in_takeout(memory):
    html = '<p>A &amp; B:</p>\n<ol><li><p>one</p></li><li><a href="https://e.org">two</a></li></ol>'
    entries = [
        {"title": "送信したメッセージ: 窯は？", "time": "2026-07-21T10:05:00Z"},
        {"title": "Gave feedback: good", "time": "2026-07-21T10:01:00Z"},
        {
            "title": "Prompted Note: list",
            "time": "2026-07-21T10:00:00Z",
            "safeHtmlItem": [{"html": html}],
        },
    ]
    activity = json.dumps([entry | {"header": "Gemini Apps"} for entry in entries], indent=1)
    import_twice(memory, write("MyActivity.json", activity))
    assert speech(memory) == [
        ("10:00:00", "user", "Note: list"),
        ("10:00:00", "assistant", "A & B:\n\n1. one\n\n2. two (https://e.org)"),
        ("10:05:00", "user", "窯は？"),
    ]
    page = write("Takeout/Gemini Apps/MyActivity.html", "<html>")
    assert "with JSON" in memory.import_paths(page.parent).problems[0].cause


def test_sillytavern_with_its_swipes(memory):
    swipes = {
        "swipes": ["Hm.", "Rest."],
        "swipe_id": 1,
        "swipe_info": [{"send_date": TEN * 1000 + 70_000}],
    }
    lines = [
        {"user_name": "unused", "character_name": "unused", "chat_metadata": {}},
        {"name": "Me", "is_user": True, "send_date": "July 21, 2026 10:01am", "mes": "Tired."},
        {"name": "Aya", "is_user": False, "send_date": "2026-7-21 @10h 02m 03s 4ms", "mes": "Rest."}
        | swipes,
        {"name": "Me", "is_user": True, "is_system": True, "mes": "Hidden."},
        {"name": "SillyTavern System", "is_user": False, "is_system": True, "mes": "Help"},
    ]
    import_twice(memory, write("Aya - 2026.jsonl", lines))
    assert speech(memory) == [
        ("10:01:00", "user", "Tired."),
        ("10:01:10", "assistant", "Hm."),
        ("10:02:03", "assistant", "Rest."),
        ("10:02:03", "user", "Hidden."),
    ]


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("iFlow", claude_line(1, "hi", "session-0d5c1b52-6a39-4c55-9a0e-3f1b7c2d9e44")),
        ("Cline", {"ts": 1787601600000, "type": "say", "say": "text", "text": "hi"}),
        ("Cline", {"role": "user", "content": ["<task>hi</task>", "<environment_details>"]}),
    ],
)
def test_a_look_alike_is_named_and_left_alone(memory, name, line):
    (problem,) = memory.import_paths(write("t.json", json.dumps([line, line]))).problems
    assert (name in problem.cause, logged(memory)) == (True, [])


def test_the_manuals_plugin_adds_a_format(memory):
    manual = (ROOT / "docs/importing.md").read_text("utf-8")
    write("site/diary_format.py", re.search(r"(?s)```python\n(# diary_format.*?)```", manual)[1])
    group, entry = re.search(r'entry-points\."(.*)"\]\n(.*)', manual).groups()
    write("site/diary-1.dist-info/METADATA", "Name: diary\nVersion: 1\n")
    write("site/diary-1.dist-info/entry_points.txt", f"[{group}]\n" + entry.replace('"', ""))
    diary = write("july.diary", "DIARY\n2026-07-21T10:00Z|user|Fired the kiln\nnot a line\n")
    command, env = [*LOSSLESS, "import", diary], os.environ | {"PYTHONPATH": "site"}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert (done.returncode, 'The format "diary" stopped' in done.stdout + done.stderr) == (1, True)
    assert said(memory) == ["Fired the kiln"]
    assert [session.source for session in memory.sessions()] == ["diary"]


SAVED_AS = {
    "in a fence": lambda rows: f"Here it is:\n\n```jsonl\n{jsonl(rows)}```\nThanks\n",
    "with comments": lambda rows: f"// exported\n# by hand\n{jsonl(rows)}// end\n",
    "as an array": json.dumps,
    "as an array in a fence": lambda rows: f"```json\n{json.dumps(rows, indent=1)}\n```",
    "without line endings": lambda rows: "".join(map(json.dumps, rows)) + "\n",
}


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("name", ["generic", "claude-code", "codex", "gemini-session"])
def test_json_as_people_save_it(memory, name, form):
    rows = turns(3)
    if name != "generic":
        rows = list(map(json.loads, (TRANSCRIPTS / f"{name}.jsonl").read_bytes().splitlines()))
    clean = lossless.Memory("clean")
    clean.import_paths(write("a/t.jsonl", rows))
    assert (
        memory.import_paths(
            write("b/t.md" if "fence" in form else "b/t.jsonl", SAVED_AS[form](rows))
        ).problems
        == []
    )
    assert logged(memory) == logged(clean)


def test_a_junk_first_line_is_named_for_what_it_is(memory):
    content = b"junk\n" + (TRANSCRIPTS / "gemini-session.jsonl").read_bytes()
    (problem,) = memory.import_paths(write("s.jsonl", content)).problems
    assert (problem.line, "not valid JSON" in problem.cause, len(said(memory)) > 5) == (
        1,
        True,
        True,
    )
