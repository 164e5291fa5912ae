"""Reading Cursor's database and its agent's transcripts."""

import json
import os

import pytest
from helpers import logged, process, said, standing
from histories import cursor_holds, cursor_transcript, now

pytestmark = pytest.mark.usefixtures("usual_places")


def test_cursors_database(memory):
    call = {"name": "run_terminal_cmd", "rawArgs": '{"command": "make"}', "status": "completed"}
    call["result"] = '{"output": "No rule.", "exitCodeV2": 2}'
    bubbles = [{"type": 1, "text": "Biuld it."}, {"type": 1, "text": "Build it."}]
    bubbles += [{"type": 2, "thinking": {"text": "Hm."}, "toolFormerData": call}]
    bubbles += [{"type": 2, "text": "It has"}]
    running = {"status": "generating", "lastUpdatedAt": now()}
    report = memory.import_paths(cursor_holds(*bubbles, listed=[1, 2, 3], **running))
    assert (standing(memory), "without a time" in report.notes[0]) == (["Build it."], True)
    bubbles[3]["text"] += " no rule."
    memory.import_paths(path := cursor_holds(*bubbles, listed=[1, 2, 3]))
    assert standing(memory) == ["Build it.", "It has no rule."]
    assert standing(memory, withdrawn=True) == ["Biuld it."]
    (made,) = memory.calls_of(memory.lines(role="assistant")).values()
    assert (made.command, made.failed, made.exit_code) == ("make", True, 2)
    assert (memory.sessions().sessions[0].title, memory.import_paths(path).added) == ("Wiring", 0)


def test_cursors_transcript_has_its_project_and_the_time_of_its_prompts(memory, tmp_path):
    (project := tmp_path / "my.kiln-log").mkdir()
    prompt = "<timestamp>Monday, Aug 24, 2026, 3:01 PM (UTC-5)</timestamp>\n"
    prompt += "<user_query>\nWhy <b>?\n</user_query>"
    read = {"type": "tool_use", "name": "Read", "input": {"path": "a"}}
    reply = [{"type": "text", "text": "I will look.\n\n[REDACTED]"}, read, read]
    report = memory.import_paths(cursor_transcript(project, ("user", prompt), ("assistant", reply)))
    assert "to the minute" in report.notes[0]
    assert said(memory) == ["Why <b>?", "I will look."]
    assert {line.ts[:16] for line in memory.lines()} == {"2026-08-24T20:01"}
    assert len(memory.calls_of(memory.lines(role="assistant"))) == 2
    assert memory.sessions().sessions[0].project == str(project)


def test_a_transcript_without_times_grows_and_doubles_nothing(memory):
    turns = [("user", "Yes."), ("assistant", "Sure?"), ("user", "Yes.")]
    os.utime(path := cursor_transcript("/nowhere", *turns[:2]), (1787601600, 1787601600))
    memory.import_paths(path)
    assert "no times" in memory.import_paths(cursor_transcript("/nowhere", *turns)).notes[0]
    assert said(memory) == [text for _, text in turns]


@pytest.mark.parametrize("order", [1, -1])
def test_a_chat_in_both_of_cursors_places_stands_once(memory, order):
    prompt = "<timestamp>Monday, Aug 24, 2026, 8:01 PM (UTC)</timestamp><user_query>Hi</user_query>"
    editor = cursor_holds({"type": 1, "text": "Hi", "createdAt": "2026-08-24T20:01:30Z"})
    for path in [editor, cursor_transcript("/nowhere", ("user", prompt))][::order] * 2:
        memory.import_paths(path)
    assert standing(memory) == ["Hi"]


def test_cursor_running_claude_codes_hooks_does_no_harm(memory):
    payload = {"hook_event_name": "stop", "cursor_version": "2.4", "conversation_id": "c1"}
    payload["transcript_path"] = str(cursor_transcript("/nowhere", ("user", "Hi")))
    done = process("hook", input=json.dumps(payload))
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert (logged(memory), memory.status()["failures"]) == ([], [])
