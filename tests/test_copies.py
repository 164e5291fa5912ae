"""A line is stored once, and forgetting it reaches the copies that a home holds."""

import html
import json

import pytest
from helpers import (
    Rollout,
    Transcript,
    as_format_2_stored,
    call_tools,
    claude_line,
    files_containing,
    ids_of,
    logged,
    made_up,
    said,
    say,
    told_by_the_hook,
    turns,
    write,
)

KEY = f"zq{made_up(30)}"
DIAGNOSIS = "my doctor says zebrafever"


@pytest.fixture
def parent():
    return Rollout("10:00:00").turn("10:00:01", f"{DIAGNOSIS} {KEY}")


@pytest.fixture
def fork(parent):
    return Rollout("10:10:00", parent=parent).turn("10:12:00", "mend the styles", "Mended.")


def test_a_fork_refers_to_its_parent(memory, parent, fork):
    grandchild = Rollout("10:20:00", parent=fork).turn("10:22:00", "and the footer")
    memory.import_paths([parent.path, fork.path, grandchild.path])
    assert [len(ids_of(memory, text)) for text in (DIAGNOSIS, "mend the styles")] == [1, 1]
    assert len(ids_of(memory, f'"parent": "{parent.id}"')) == 1


def test_a_replay_is_kept_only_of_turns_that_the_log_lacks(memory, parent, fork):
    memory.import_paths(parent.path)
    parent.turn("10:30:00", "said after the fork")
    memory.import_paths(parent.path)
    memory.import_paths(Rollout("10:40:00", parent=fork).path)
    assert [len(ids_of(memory, text)) for text in (DIAGNOSIS, "mend the styles")] == [1, 1]


@pytest.mark.parametrize("order", ["fork last", "fork first", "fork after the forget"])
@pytest.mark.parametrize("how", ["session", "ids", "text"])
def test_forgetting_reaches_a_fork(memory, parent, fork, order, how):
    first = {"fork last": [parent, fork], "fork first": [fork, parent]}.get(order, [parent])
    memory.import_paths([each.path for each in first])
    (original,) = (line.id for line in memory.lines(type="text") if KEY in line.text)
    memory.forget(**{how: {"session": parent.id, "ids": [original], "text": KEY}[how]})
    memory.import_paths([fork.path, parent.path])
    assert files_containing(memory.home, KEY) == []
    assert said(memory).count("mend the styles") == 1


def test_a_chat_that_codex_imported_is_not_stored_again(memory):
    memory.import_paths(write("s.jsonl", [claude_line(5, DIAGNOSIS), claude_line(6, KEY)]))
    memory.forget(ids_of(memory, KEY))
    copy = Rollout("18:00:00")
    began = {"type": "task_started", "turn_id": "external-import-turn-1", "started_at": 1782900005}
    copy.add("18:00:00", "event_msg", began)
    for text in (DIAGNOSIS, KEY, "of a chat that is gone"):
        copy.add("18:00:00", "event_msg", {"type": "user_message", "message": text})
    memory.import_paths(copy.path)
    assert [len(ids_of(memory, text)) for text in (DIAGNOSIS, KEY, "is gone")] == [1, 0, 1]


def echoes(memory):
    """A transcript that holds each kind of our own output, and those outputs."""
    block = told_by_the_hook("/srv/shop")
    recalled = told_by_the_hook("/srv/shop", "remember what my doctor says?")
    answer, listed = call_tools(
        ("recall", {"query": "doctor"}), ("sessions", {}), project="/srv/shop"
    )
    printed = f"Wed 2026-07-01 10:00  user  #{ids_of(memory, DIAGNOSIS)[0]}\n  {DIAGNOSIS}"
    later = Transcript("later.jsonl", "later", cwd="/srv/shop")
    later.add("attachment", attachment={"type": "hook_additional_context", "content": [block]})
    later.add("attachment", attachment={"type": "hook_success", "stdout": json.dumps(recalled)})
    later.user(f"<hook_context>{html.escape(block)}</hook_context>")
    later.tool("mcp__lossless__recall", {"query": "doctor"}, answer)
    later.tool("mcp__lossless__sessions", {}, listed[:-30])
    later.tool("Bash", {"command": "lossless recall doctor | head"}, printed)
    later.user("mend the styles")
    outputs = [block, json.dumps(recalled), html.escape(block), answer, listed, printed]
    assert all("zebrafever" in output for output in outputs)
    return later, outputs


def test_our_own_output_is_stored_as_references(memory):
    say(memory, "/srv/shop", DIAGNOSIS)
    later, _ = echoes(memory)
    memory.import_paths(later.path)
    (original,) = ids_of(memory, "zebrafever")
    assert len(ids_of(memory, f"#{original}")) == 5


def test_a_file_that_only_speaks_of_our_tag_is_kept(memory):
    text = "The hook wraps its words in <lossless-memory> and ends with </lossless-memory>."
    transcript = Transcript("s.jsonl")
    transcript.tool("Read", {"file_path": "notes.md"}, text)
    memory.import_paths(transcript.path)
    assert len(ids_of(memory, text)) == 1


@pytest.mark.parametrize("how", ["session", "ids", "text"])
@pytest.mark.slow
def test_forgetting_reaches_the_quotations_in_an_old_home(memory, how):
    say(memory, "/srv/shop", f"{DIAGNOSIS} and {'so on ' * 4}{KEY}", session="old")
    _, outputs = echoes(memory)
    unrelated = "<lossless-memory>\nNow: Wed.\n10:00 the kiln is hot today\n</lossless-memory>"
    for text in (*outputs, unrelated):
        actor = "Bash" if text is outputs[-1] else "system"
        as_format_2_stored(memory, ("2026-07-01T10:00:00", "system", "meta", text, "later", actor))
    chosen = {"session": "old", "ids": [x.id for x in memory.lines(type="text")], "text": KEY}
    memory.forget(**{how: chosen[how]})
    assert files_containing(memory.home, KEY[:12] if how == "text" else "zebrafever") == []
    assert len(ids_of(memory, "the kiln is hot today")) == 1


def test_an_old_homes_quotation_is_not_added_again(memory):
    block = "<lossless-memory>\nNow: Wed.\n09:00 the kiln\n</lossless-memory>"
    as_format_2_stored(memory, ("2026-07-01T10:00:01", "system", "meta", block, "s"))
    echo = {
        "type": "attachment",
        "attachment": {"type": "hook_additional_context", "content": [block]},
    }
    memory.import_paths(write("s.jsonl", [claude_line(1, "") | echo]))
    assert len(ids_of(memory, "<lossless-memory>")) == 1


@pytest.mark.parametrize("order", ["together", "title first", "title after the forget"])
def test_another_sessions_title_goes_with_that_session(memory, order):
    owner = write("p/old.jsonl", [claude_line(1, DIAGNOSIS, "old")])
    title = {"type": "summary", "summary": "Zebrafever diagnosis", "leafUuid": "u1"}
    lines = [title, claude_line(9, "mend the styles", "new")]
    if order == "title first":
        memory.import_paths(write("elsewhere/new.jsonl", lines))
    memory.import_paths(owner)
    if order != "title after the forget":
        memory.import_paths(write("p/new.jsonl", lines))
        assert memory.sessions(session="old").sessions[0].title == "Zebrafever diagnosis"
    memory.forget(session="old")
    memory.import_paths(write("p/new.jsonl", lines))
    assert (files_containing(memory.home, "ebrafever"), said(memory)) == ([], ["mend the styles"])


@pytest.mark.parametrize("how", ["ids", "text"])
def test_a_title_that_was_cut_from_a_line_goes_with_it(memory, how):
    title = {"type": "ai-title", "aiTitle": f"Use {KEY[:20]}…", "sessionId": "s"}
    source = write("s.jsonl", [claude_line(1, f"Use {KEY} here"), title])
    memory.import_paths(source)
    memory.forget(**{how: {"ids": ids_of(memory, KEY), "text": KEY}[how]})
    assert memory.import_paths(source).added == 0
    assert files_containing(memory.home, KEY[:12]) == []


def test_forgetting_a_line_touches_one_row_and_leaves_no_trace(memory):
    for day in (20, 22, 21):  # a day in the middle makes SQLite move rows between pages
        lines = turns(1500, f"2026-07-{day}", prefix=f"the firing of day {day} took")
        lines[700]["text"] = f"day {day} has the key zq9secret{day}k0001 in it"
        memory.import_paths(write("lines.jsonl", lines))
        memory.index()
    for day in (20, 21, 22):
        secret = f"zq9secret{day}k0001"
        memory.forget(**({"text": secret} if day == 21 else {"ids": ids_of(memory, secret)}))
        assert files_containing(memory.home, secret[-8:]) == []
        last = memory.status()["last_pass"]
        assert (last["kind"], last["rows"]) == ("incremental", 1)
    assert (memory.verify().ok, len(logged(memory))) == (True, 4500)
