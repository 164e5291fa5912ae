"""opencode, Copilot CLI, Qwen Code, pi and Cursor: reading, following and connecting."""

import json
import os
import re
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from helpers import DATA, configure, fire, logged, process, rows, run, said, standing, write

import lossless

WRITTEN = DATA / "written-by-assistants"
PLACES = {
    "qwen": ".qwen/projects/-srv-kiln/chats/s.jsonl",
    "pi": ".pi/agent/sessions/--srv-kiln--/s.jsonl",
    "copilot-cli": ".copilot/session-state/s/events.jsonl",
}
OPENCODE = ".local/share/opencode/opencode.db"
CURSOR = ".config/Cursor/User/globalStorage/state.vscdb"
FACT = "The thermocouple reads forty degrees high."


@pytest.fixture(autouse=True)
def usual_places(isolated, monkeypatch):
    monkeypatch.delenv("XDG_CONFIG_HOME")
    monkeypatch.delenv("XDG_DATA_HOME")


def entries_of(name):
    return list(map(json.loads, (WRITTEN / f"{name}.jsonl").read_text().splitlines()))


def exported():
    return json.loads((WRITTEN / "opencode.json").read_text())


def database(path, schema):
    (path := Path.home() / path).parent.mkdir(parents=True, exist_ok=True)
    db = sqlite3.connect(path, isolation_level=None)
    db.executescript(f"pragma journal_mode = wal; {schema}")
    return db


def opencode_holds(*sessions):
    schema = """
        create table if not exists project (id);
        create table if not exists session
            (id primary key, parent_id, directory, title, revert, time_created, time_updated);
        create table if not exists message (id, session_id, time_created, time_updated, data);
        create table if not exists part (id, message_id, session_id, data);
        delete from session; delete from message; delete from part;
    """
    with closing(database(OPENCODE, schema)) as db:
        for session in sessions:
            info, times = session["info"], session["info"]["time"]
            row = [*map(info.get, ("id", "parentID", "directory", "title"))]
            row += [json.dumps(info.get("revert", {})), times["created"], times["updated"]]
            db.execute("insert into session values (?, ?, ?, ?, ?, ?, ?)", row)
            for message in session["messages"]:
                about, at = message["info"], message["info"]["time"]
                row = about["id"], info["id"], at["created"], max(at.values()), json.dumps(about)
                db.execute("insert into message values (?, ?, ?, ?, ?)", row)
                for part in message["parts"]:
                    row = part["id"], about["id"], info["id"], json.dumps(part)
                    db.execute("insert into part values (?, ?, ?, ?)", row)
    return Path.home() / OPENCODE


def opencode_session(name, at, *texts, **info):
    messages = [
        {
            "info": {"id": f"msg_{name}{n}", "role": ("user", "assistant")[n % 2]}
            | {"time": {"created": at + n, "completed": at + n}},
            "parts": [{"id": f"prt_{name}{n}", "type": "text", "text": text}],
        }
        for n, text in enumerate(texts)
    ]
    times = {"created": at, "updated": at + len(texts)}
    info = {"id": f"ses_{name}", "directory": "/srv/kiln", "title": name, "time": times} | info
    return {"info": info, "messages": messages}


def now():
    return int(time.time() * 1000)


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


def test_opencodes_three_forms_hold_the_same(memory):
    session, storage = exported(), Path.home() / ".local/share/opencode/storage"
    name = session["info"]["id"]
    write(storage / f"session/global/{name}.json", json.dumps(session["info"]))
    for message in session["messages"]:
        about = message["info"]
        write(storage / f"message/{name}/{about['id']}.json", json.dumps(about))
        for part in message["parts"]:
            write(storage / f"part/{about['id']}/{part['id']}.json", json.dumps(part))
    write(storage.with_name("auth.json"), '[{"role": "user", "text": "a key", "ts": 1798698754}]')
    memory.import_paths(WRITTEN / "opencode.json")
    for number, path in enumerate([storage, opencode_holds(session), storage.parent]):
        other = lossless.Memory(f"other{number}")
        assert other.import_paths(path).problems == []
        assert logged(other) == logged(memory)


def test_an_answer_is_saved_once_it_is_complete_while_opencode_goes_on_writing(memory):
    session = opencode_session("a", now(), "Why?", "Because of")
    completed = session["messages"][1]["info"]["time"].pop("completed")
    configure(memory.home, f"sources = [{json.dumps(str(opencode_holds(session)))}]")
    with closing(database(OPENCODE, "begin immediate; delete from part")):
        run("watch", "--once")
    assert said(memory) == ["Why?"]
    session["messages"][1]["info"]["time"]["completed"] = completed
    session["messages"][1]["parts"][0]["text"] += " the wiring."
    opencode_holds(session)
    run("watch", "--once")
    assert said(memory) == ["Why?", "Because of the wiring."]


def test_opencodes_undo_fork_and_subagent(memory):
    at, texts = 1798698754000, ["A queue?", "Yes.", "Use RabbitMQ.", "Done."]
    first = opencode_session("a", at, *texts, revert={"messageID": "msg_a2"})
    fork = opencode_session("b", at, *texts[:2], "Use Redis.")
    fork["info"]["time"]["created"] += 9
    helper = opencode_session("c", at + 20, "Count them.", parentID="ses_a")
    memory.import_paths(opencode_holds(first, fork, helper))
    assert standing(memory) == [*texts[:2], "Use Redis."]
    assert [(x.session, x.text) for x in memory.lines(actor="subagent")] == [
        ("ses_a", "Count them.")
    ]
    memory.import_paths(opencode_holds(opencode_session("a", at, *texts)))
    assert standing(memory, withdrawn=True) == []
    memory.import_paths(opencode_holds(opencode_session("a", at, *texts[:2])))
    assert standing(memory, withdrawn=True) == texts[2:]


def test_the_hook_takes_from_opencode_only_what_is_new_and_allowed(memory):
    configure(memory.home, 'exclude = ["/srv/client"]')
    run("setup", "opencode", "--yes")
    old = opencode_session("old", 1700000000000, "Long ago.")
    secret = opencode_session("secret", now(), "Zanzibar.", directory="/srv/client")
    path = opencode_holds(old, secret, opencode_session("new", now(), "Today."))
    fire("Stop", path)
    assert said(memory) == ["Today."]
    run("setup", "--yes")
    run("watch", "--once")
    assert said(memory) == ["Long ago.", "Today."]


def cursor_holds(*bubbles, listed=None, **chat):
    chat = {"name": "Wiring", "createdAt": 1787601600000, "lastUpdatedAt": 1787605200000} | chat
    chat["workspaceIdentifier"] = {"uri": {"fsPath": "/srv/kiln"}}
    numbers = range(len(bubbles)) if listed is None else listed
    chat["fullConversationHeadersOnly"] = [{"bubbleId": str(n)} for n in numbers]
    values = {f"bubbleId:c1:{n}": json.dumps(bubble) for n, bubble in enumerate(bubbles)}
    values |= {"composerData:c1": json.dumps(chat), "bubbleId:c1:lost": None}
    with closing(
        database(CURSOR, "create table if not exists cursorDiskKV (key unique, value)")
    ) as db:
        db.executemany("replace into cursorDiskKV values (?, ?)", values.items())
    return Path.home() / CURSOR


def cursor_transcript(project, *turns):
    slug = re.sub("[^A-Za-z0-9]+", "-", str(project)).strip("-")
    lines = [{"role": role, "message": {"content": content}} for role, content in turns]
    return write(Path.home() / f".cursor/projects/{slug}/agent-transcripts/c1/c1.jsonl", lines)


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


def test_setup_finds_all_five(memory):
    for name, place in PLACES.items():
        write(Path.home() / place, entries_of(name))
    opencode_holds(exported())
    cursor_holds({"type": 1, "text": "Hi"})
    run("setup", "--yes")
    run("watch", "--once")
    assert {x.source for x in memory.sessions().sessions} == {*PLACES, "opencode", "cursor"}


@pytest.mark.parametrize("name", [*PLACES, "opencode"])
def test_setup_connects_and_can_be_undone(memory, name):
    def files_that_name_the_home():
        files = (x for x in Path.home().glob(".[cpq]*/**/*.js*") if x.suffix != ".bak")
        return "".join(x.read_text() for x in files if str(memory.home) in x.read_text())

    run("setup", name, "--yes")
    assert re.search(r"\bhook\b", files_that_name_the_home())
    assert '"mcp"' in files_that_name_the_home()
    assert "will change" not in run("setup", name, "--dry-run").output
    run("setup", name, "--yes", "--remove")
    assert files_that_name_the_home() == ""


def test_a_reminder_that_was_appended_to_a_result_is_not_kept_as_output(memory):
    reminder = "<lossless-memory>\nEarlier lines\n#349268082696\n> Zanzibar\n</lossless-memory>"
    text = (WRITTEN / "pi.jsonl").read_text()
    text = text.replace("with code 2", "with code 2\\n" + json.dumps(reminder)[1:-1])
    memory.import_paths(write("pi.jsonl", text))
    assert not any("Zanzibar" in record["text"] for record in logged(memory))
    assert any("#349268082696" in text for text in said(memory, "meta"))
    assert [x.exit_code for x in memory.calls_of(memory.lines(role="assistant")).values()][1] == 2
