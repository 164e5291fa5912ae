"""Reading and following Qwen Code, pi and Copilot CLI, from what each really wrote."""

import json
from pathlib import Path

import pytest
from helpers import fire, logged, rows, said, standing, write
from histories import FACT, PLACES, WRITTEN, entries_of

import lossless

pytestmark = pytest.mark.usefixtures("usual_places")


@pytest.mark.parametrize(
    ("file", "resume", "tokens"),
    [
        ("qwen.jsonl", "qwen --resume", 60),
        ("pi.jsonl", "pi --session", 40),
        ("copilot-cli.jsonl", "copilot --resume", 60),
        ("opencode.json", "opencode --session", 50),
    ],
)
def test_what_each_really_wrote(memory, file, resume, tokens):
    assert memory.import_paths(WRITTEN / file).problems == []
    assert [text.strip('"') for text in said(memory)[::2]] == [FACT, "RUN_BOTH", "DELEGATE"]
    assert [text[:5] for text in said(memory)[1::2]] == ["Reply"] * 3
    assert "Thinking it over." in said(memory, "meta")
    slow, failing, *_ = memory.calls_of(memory.lines(role="assistant")).values()
    assert (slow.failed, failing.failed, failing.exit_code) == (False, True, 2)
    assert "slow-and-fine" in memory.show(slow.result_ids[0])[0].text
    assert "No such file" in memory.show(failing.result_ids[0])[0].text
    (session,) = memory.sessions().sessions
    assert session.resume == f"cd /srv/kiln && {resume} {session.session}"
    assert list(map(tuple, rows(memory, "select sum(output) from usage"))) == [(tokens,)]
    assert (standing(memory, withdrawn=True), memory.import_paths(WRITTEN / file).added) == ([], 0)


@pytest.mark.parametrize("name", PLACES)
@pytest.mark.slow
def test_a_transcript_is_followed_line_by_line(memory, name):
    transcript, entries = Path.home() / PLACES[name], entries_of(name)
    write(transcript, b"")
    for start in range(0, len(entries), 5):
        with transcript.open("a") as file:
            file.writelines(json.dumps(each) + "\n" for each in entries[start : start + 5])
        fire("Stop", transcript)
    whole = lossless.Memory("whole")
    whole.import_paths(transcript)
    assert logged(memory) == logged(whole)
    assert [x["name"] for x in memory.status()["assistants"] if x["connected"]] == [name]


def test_going_back_in_pis_tree_withdraws_the_turns_left(memory):
    entries = entries_of("pi")
    first, second = [x for x in entries if x.get("message", {}).get("role") == "user"][:2]
    again = second | {"id": "new", "timestamp": entries[-1]["timestamp"]}
    again["message"] = {"role": "user", "content": "Something else."}
    memory.import_paths(write("pi.jsonl", [*entries, again]))
    assert standing(memory)[::2] == [first["message"]["content"][0]["text"], "Something else."]
    assert standing(memory, withdrawn=True)[::2] == ["RUN_BOTH", "DELEGATE"]


def test_a_rewind_a_title_and_a_scheduled_prompt_in_qwen(memory):
    entries = [x for x in entries_of("qwen") if not x.get("isSidechain")]
    head = {key: entries[-1][key] for key in ("sessionId", "timestamp", "cwd")}
    cron = {"message": {"role": "user", "parts": [{"text": "Tick."}]}, "provenance": "system"}
    more = [
        {"type": "system", "subtype": "rewind", "parentUuid": None, "systemPayload": {}},
        {"type": "system", "subtype": "custom_title", "systemPayload": {"customTitle": "Kiln"}},
        {"type": "user", "subtype": "cron"} | cron,
    ]
    more = [head | {"uuid": f"u{n}", "parentUuid": f"u{n - 1}"} | x for n, x in enumerate(more)]
    memory.import_paths(write("qwen.jsonl", entries + more))
    assert (standing(memory), len(standing(memory, withdrawn=True))) == ([], 6)
    assert memory.sessions().sessions[0].title == "Kiln"


def test_copilot_cuts_its_file_short_at_a_rewind(memory):
    entries, transcript = entries_of("copilot-cli"), Path.home() / PLACES["copilot-cli"]
    cut = next(n for n, x in enumerate(entries) if x["data"].get("content") == "DELEGATE")
    session = entries[0]["data"]["sessionId"]
    write(transcript.with_name("workspace.yaml"), f"id: {session}\nname: 'Kiln: wiring'\n")
    fire("Stop", write(transcript, entries))
    memory.import_paths(write("an-older-copy.jsonl", entries[:cut]))
    assert standing(memory, withdrawn=True) == []
    fire("Stop", write(transcript, entries[:cut]))
    assert standing(memory, withdrawn=True)[::2] == ["DELEGATE"]
    assert memory.sessions().sessions[0].title == "Kiln: wiring"


def test_a_reminder_that_was_appended_to_a_result_is_not_kept_as_output(memory):
    reminder = "<lossless-memory>\nEarlier lines\n#349268082696\n> Zanzibar\n</lossless-memory>"
    text = (WRITTEN / "pi.jsonl").read_text()
    text = text.replace("with code 2", "with code 2\\n" + json.dumps(reminder)[1:-1])
    memory.import_paths(write("pi.jsonl", text))
    assert not any("Zanzibar" in record["text"] for record in logged(memory))
    assert any("#349268082696" in text for text in said(memory, "meta"))
    assert [x.exit_code for x in memory.calls_of(memory.lines(role="assistant")).values()][1] == 2
