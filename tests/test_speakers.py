"""Every line is stored under the right speaker, once and in order, in new homes and in old ones."""

import json
import shutil
import zipfile
from collections import Counter

import pytest
from helpers import DATA, claude_line, files_containing, logged, said, standing, write

import lossless

MISREAD = DATA / "misread"
CASES = json.loads((MISREAD / "expected.json").read_text("utf-8"))
PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


def speech(memory):
    return [(line.role, line.text) for line in memory.lines(type="text")]


@pytest.mark.parametrize("name", CASES)
def test_a_transcript_that_is_easy_to_misread(memory, name):
    expected = CASES[name]
    assert memory.import_paths(MISREAD / name).rejected == 0
    found = speech(memory)
    for (role, part), (its_role, text) in zip(expected.get("said", found), found, strict=True):
        assert (its_role, part in text) == (role, True)
    for part in expected.get("not_the_person", []):
        assert not any(role == "user" and part in text for role, text in found)
        assert any(part in record["text"] for record in logged(memory))
    titles = {session.session: session.title for session in memory.sessions()}
    assert expected.get("titles", {}).items() <= titles.items()
    assert not expected.get("not_titles", {}).items() & titles.items()
    assert memory.import_paths(MISREAD / name).added == 0


def test_a_home_of_format_1_is_mended_by_a_new_import(home):
    memory = lossless.Memory(shutil.copytree(DATA / "home-v1-misread", home))
    before = logged(memory)
    memory.import_paths(MISREAD)
    after = logged(memory)
    assert after[: len(before)] == before
    afresh = lossless.Memory("afresh")
    afresh.import_paths(MISREAD)
    held = [text for text in standing(memory) if "[forgotten]" not in text]
    assert Counter(held) <= Counter(standing(afresh))
    assert {"By Sunday noon.", "The birch one.", "Cone eight, with a slow cool"} <= set(held)
    assert "System: Please continue." in standing(memory, withdrawn=True)
    for forgotten in ("Fridays", "price column", "six bags", "is washed", "nepheline"):
        assert files_containing(home, forgotten) == []
    titles = {session.session: session.title for session in memory.sessions()}
    assert (titles["s-invoice"], titles["s-handles"]) == (None, "Mug handle thickness")
    assert memory.import_paths(MISREAD).added == 0


def codex(*lines):
    header = ("session_meta", {"id": "c", "cwd": "/p"})
    return [
        {"timestamp": f"2026-07-21T10:00:{second:02}Z", "type": kind, "payload": payload}
        | dict(*more)
        for second, (kind, payload, *more) in enumerate([header, *lines])
    ]


def item(role, text):
    return "response_item", {"type": "message", "role": role, "content": [{"text": text}]}


def event(kind, **fields):
    return "event_msg", {"type": kind, **fields}


def gemini(*lines):
    header = {"sessionId": "g", "projectHash": "h", "startTime": "2026-07-21T10:00:00Z"}
    return [header, *lines]


def message(number, kind, content, second=None, **more):
    ts = f"2026-07-21T10:00:{second or number:02}Z"
    return {"id": str(number), "timestamp": ts, "type": kind, "content": content, **more}


def answered(name, output):
    call = "response_item", {"type": "function_call", "name": name, "call_id": "1"}
    return call, (
        "response_item",
        {"type": "function_call_output", "call_id": "1", "output": output},
    )


SNAPSHOT = "<state_snapshot>so far</state_snapshot>"
SAID = {
    "markup that the person typed": (
        [claude_line(1, "<task>mend it</task>"), claude_line(2, "<div>a</div> why is this red?")],
        ["<task>mend it</task>", "<div>a</div> why is this red?"],
    ),
    "elements ahead of a prompt": (
        [claude_line(1, "<system_instruction>Be brief.</system_instruction>\n\nmend it")],
        ["mend it"],
    ),
    "a flagged refusal": (
        [claude_line(1, [{"type": "tool_result", "content": "Use git."}], holdsPersonsWords=True)],
        ["Use git."],
    ),
    "output that only quotes a refusal": (
        [claude_line(1, [{"type": "tool_result", "content": "x = 'rejected, the user said: no'"}])],
        [],
    ),
    "missing fields and other names": (
        [
            claude_line(1, "hello", type="human"),
            claude_line(
                2, [{"text": "hi"}, {"type": "tool_use", "name": "Wait"}], role="assistant"
            ),
        ],
        ["hello", "hi"],
    ),
    "a clock that steps back": (
        [claude_line(9, "asked"), claude_line(7, "answered", role="assistant")],
        ["asked", "answered"],
    ),
    "Codex's copy of Claude's chats": (
        codex(
            event("task_started", turn_id="external-import-turn-1", started_at=1780000000),
            event("user_message", message="from Claude"),
            item("user", "from Claude"),
            event("agent_message", message="<EXTERNAL SESSION IMPORTED>"),
            event("task_started", turn_id="own"),
            event("user_message", message="in Codex"),
        ),
        ["in Codex"],
    ),
    "Codex's summary, hand-off and question": (
        codex(
            (*item("assistant", "a summary"), {"metadata": {"compaction_output": True}}),
            event("user_message", message="PLEASE IMPLEMENT THIS PLAN:\n# Jars"),
            *answered("request_user_input", '{"answers": {"q": {"answers": ["The buff one"]}}}'),
        ),
        ["The buff one"],
    ),
    "Codex without events": (
        codex(item("user", "<user_instructions>x</user_instructions>"), item("user", "<b>hi</b>")),
        ["<b>hi</b>"],
    ),
    "Gemini's compression": (
        gemini(
            message(1, "user", "<hook_context>now</hook_context>\n\nyes"),
            message(2, "gemini", "Good then."),
            message(3, "user", SNAPSHOT, second=9),
            message(4, "gemini", "Got it. Thanks for the additional context!", second=9),
            message(5, "user", "yes", second=9),
            message(6, "gemini", ["Good", " then."], second=9),
            {"$patch": {"removeIds": ["1", "2"]}},
            message(7, "user", "yes", second=9),
        ),
        ["yes", "Good then.", "yes"],
    ),
}


@pytest.mark.parametrize("case", SAID)
def test_what_is_speech(memory, case):
    lines, expected = SAID[case]
    assert memory.import_paths(write("t.jsonl", lines)).rejected == 0
    assert [text for _, text in speech(memory)] == expected


def test_bookkeeping_is_skipped_and_our_own_calls_are_meta(memory):
    wrapped = (
        "text(await tools.mcp__lossless__recall({}))",
        'tools.exec_command({cmd: "lossless show 1"})',
    )
    calls = [
        ("response_item", {"type": "custom_tool_call", "name": "exec", "input": x}) for x in wrapped
    ]
    copy = event("item_completed", item={"type": "Reasoning"})
    plugin = {"type": "tool_use", "name": "mcp__plugin_lossless_lossless__recall", "input": {}}
    claude = [claude_line(1, [plugin], role="assistant"), {"type": "api-request", "body": "again"}]
    files = (
        write("a.jsonl", claude),
        write("b.jsonl", codex(*calls, copy, ("world_state", {}), ("new", {}))),
    )
    assert memory.import_paths(files).skipped == 3
    assert [r["type"] for r in logged(memory) if r["actor"] != "lossless"] == ["meta"] * 4


def test_geminis_oversized_output_is_read_from_its_file(memory):
    response = {
        "output": "Output too large. For full output see: /x/tool-outputs/session-g/big_1.txt"
    }
    result = {"functionResponse": {"id": "big_1", "name": "shell", "response": response}}
    write("tmp/p/tool-outputs/session-g/big_1.txt", "all of the output")
    memory.import_paths(write("tmp/p/chats/s.jsonl", gemini(message(1, "user", [result]))))
    assert "all of the output" in said(memory, "action")


@pytest.mark.parametrize("zipped", [False, True])
def test_chatgpts_uploads_and_pictures_are_kept(memory, zipped):
    pictures = [{"asset_pointer": f"sediment://{name}"} for name in ("file_a", "file-b")]
    turn = {
        "author": {"role": "user"},
        "content": {"content_type": "multimodal_text", "parts": pictures},
    }
    turn["metadata"] = {"attachments": [{"id": "file_a"}, {"id": "file-c", "name": "kiln.pdf"}]}
    chat = {"id": "c", "create_time": 1784628000, "mapping": {"m": {"message": turn}}}
    files = {"conversations.json": json.dumps([chat]), "file_a.dat": PNG, "file-c.dat": b"%PDF-1"}
    files["dalle-generations/file-b-1.webp"] = b"RIFF1234WEBP"
    with zipfile.ZipFile("export.zip", "w") as archive:
        for name, content in files.items():
            archive.write(write(f"export/{name}", content), name)
    memory.import_paths("export.zip" if zipped else "export")
    blobs = [name[-4:] for line in memory.lines() for name in line.blobs]
    assert blobs == [".png", "webp", ".pdf"]
