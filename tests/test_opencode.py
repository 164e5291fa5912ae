"""Reading and following opencode's database, exports and older files."""

import json
from contextlib import closing
from pathlib import Path

import pytest
from helpers import configure, fire, logged, run, said, standing, write
from histories import (
    FACT,
    OPENCODE,
    WRITTEN,
    database,
    exported,
    now,
    opencode_holds,
    opencode_session,
)

import lossless

pytestmark = pytest.mark.usefixtures("usual_places")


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


def test_a_session_of_opencode_2_that_has_no_title_yet(memory):
    schema = """
        create table session_v2
            (id, parent_id, directory, title, revert, time_created, time_updated);
        create table session_message (id, session_id, type, seq, time_created, time_updated, data);
        create table chat_message as select 'unknown' as text;
        insert into session_v2
            values ('s', null, '/srv/kiln', null, null, 1796119200000, 1796119200009);
    """
    reply = {"time": {"created": 1796119200002, "completed": 1796119200003}}
    reply["content"] = [{"type": "text", "text": "Noted."}]
    with closing(database(OPENCODE, schema)) as db:
        for at, (kind, data) in enumerate([("user", {"text": FACT}), ("assistant", reply)]):
            row = at, kind, 1796119200001 + at, json.dumps(data)
            db.execute("insert into session_message values (?1, 's', ?2, ?1, ?3, ?3, ?4)", row)
    report = memory.import_paths(Path.home() / OPENCODE)
    assert (said(memory), report.problems) == ([FACT, "Noted."], [])
    assert "chat_message may hold messages" in " ".join(report.notes)
