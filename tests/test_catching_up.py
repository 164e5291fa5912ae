"""What a hook could not save is saved later, from any session, and the person hears of it."""

import os
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from helpers import claude_line, configure, fire, jsonl, queue_line, run, said, write

from lossless.store.files import locked

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform == "win32", reason="POSIX limits")]


@pytest.fixture
def projects(memory):
    run("setup", "claude-code", "--yes")
    return Path(os.environ["CLAUDE_CONFIG_DIR"], "projects")


@contextmanager
def trouble(kind, memory):
    """Gives the options with which a hook meets it."""
    if kind == "held lock":
        with locked(memory.home / "locks/log"):
            yield {}
    elif kind == "broken settings":
        configure(memory.home, 'timezone = "Asia/To')
        yield {}
        configure(memory.home, "")
    else:
        yield {"room": 0}


def another_session(projects, event):
    return fire(event, write(projects / "other/next.jsonl", ""))


TROUBLES = ["held lock", "broken settings", "full disk"]


@pytest.mark.parametrize("kind", TROUBLES)
@pytest.mark.parametrize("then", ["SessionStart", "UserPromptSubmit", "watch"])
def test_a_session_that_ended_unsaved_is_saved_from_elsewhere(memory, projects, kind, then):
    memory.append("x", type="meta")
    another_session(projects, "Stop")
    transcript = write(projects / "p/s.jsonl", [claude_line(1, "a"), queue_line(2, "enqueue", "b")])
    write(projects / "p/s/subagents/agent-1.jsonl", [claude_line(3, "c", isSidechain=True)])
    with trouble(kind, memory) as options:
        fire("SessionEnd", transcript, **options)
    assert said(memory) == []
    assert f"2 transcripts may have lines not saved yet: {transcript}" in run("status").output
    if then == "watch":
        run("watch", "--once", "--no-embed")
    else:
        another_session(projects, then)
    assert said(memory) == ["a"]
    assert said(memory, "action") == ["c"]
    assert "Queued, not sent:\nb" in said(memory, "meta")
    assert memory.status()["unsaved"] == []


@pytest.mark.parametrize("kind", TROUBLES)
def test_the_person_is_told_once_each_time(memory, projects, kind):
    memory.append("x")
    transcript = projects / "p/s.jsonl"
    for count in (1, 2):
        write(transcript, [claude_line(number, "a") for number in range(count)])
        with trouble(kind, memory) as options:
            assert "not saved everything" in fire("Stop", transcript, **options)["systemMessage"]
            assert "systemMessage" not in fire("UserPromptSubmit", transcript, **options)
        assert fire("Stop", transcript) == {}


def test_the_very_first_hook_may_meet_a_full_disk(memory):
    fire("SessionEnd", write("projects/p/s.jsonl", [claude_line(1, "a")]), room=0)
    another_session(Path("projects"), "SessionStart")
    assert said(memory) == ["a"]


def test_a_transcript_that_lags_behind_its_last_event(memory, projects):
    content = jsonl([claude_line(1, "question"), claude_line(2, "answer", role="assistant")])
    fire("SessionEnd", write(projects / "p/s.jsonl", content[:-30]))
    write(projects / "p/s.jsonl", content)
    another_session(projects, "UserPromptSubmit")
    assert said(memory) == ["question", "answer"]


def test_only_what_was_written_while_connected_is_looked_for(memory, projects):
    old = write(projects / "p/old.jsonl", [claude_line(1, "before", "old")])
    os.utime(old, (1e9, 1e9))
    write(projects / "p/private.jsonl", [claude_line(2, "barred", "private", cwd="/client")])
    configure(memory.home, 'exclude = ["/client"]')
    another_session(projects, "SessionStart")
    assert "Unsaved" not in run("status").output
    run("setup", "claude-code", "--remove", "--yes")
    write(projects / "p/new.jsonl", [claude_line(3, "after", "new")])
    another_session(projects, "SessionEnd")
    run("watch", "--once", "--no-embed")
    assert said(memory) == []


def test_a_marker_that_had_to_wait(memory, projects):
    transcript = write(projects / "p/s.jsonl", [claude_line(1, "lll: kiln")])
    with trouble("broken settings", memory):
        fire("UserPromptSubmit", transcript, prompt="lll: kiln")
    for _ in range(2):
        another_session(projects, "Stop")
    assert [marker.text for marker in memory.lll.list()] == ["kiln"]


@pytest.mark.parametrize("follower", ["hook", "watch"])
@pytest.mark.parametrize("has_grown_again", [False, True])
def test_an_older_day_file_that_is_put_back_is_filled_up(memory, follower, has_grown_again):
    configure(memory.home, f'sources = ["{Path("s.jsonl").absolute()}"]')

    def follow(count):
        if count:
            write("s.jsonl", [claude_line(number, f"line {number}") for number in range(count)])
        if follower == "hook":
            fire("Stop", Path("s.jsonl").absolute())
        else:
            run("watch", "--once", "--no-embed")

    day = memory.home / "log/2026-07-01.jsonl"
    follow(1)
    older = day.read_bytes()
    follow(2)
    memory.index()
    write(day, older)
    assert "2026-07-01.jsonl" in run("verify", status=1).output
    assert "fewer lines" in memory.index().notes[0]
    if has_grown_again:
        memory.append("line 9", session="s", type="action", ts="2026-07-01T10:00:01Z")
    follow(0)
    assert said(memory) == ["line 0", "line 1"]


DAMAGE = {
    "empty": lambda content: b"",
    "zeroed": lambda content: content[:16].ljust(len(content), b"\0"),
    "flipped": lambda content: bytes(b ^ 1 if at % 23 == 18 else b for at, b in enumerate(content)),
    "read-only header": lambda content: content[:18] + b"\x57" + content[19:],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_no_damaged_cache_is_believed_and_a_repair_mends_all(memory, damage):
    transcript = write("s.jsonl", [claude_line(1, "a secret"), claude_line(2, "plain")])
    fire("UserPromptSubmit", transcript, prompt="plain")
    memory.forget([memory.recall("secret").hits[0].id])
    fire("Stop", transcript)
    fire("Stop", transcript.with_name("missing.jsonl"))
    for path in filter(Path.is_file, (memory.home / "index").rglob("*")):
        write(path, DAMAGE[damage](path.read_bytes()))
    (memory.home / "index/vectors-0123456789ab.db").touch()
    write(transcript, transcript.read_text() + jsonl([claude_line(3, "more")]))
    assert "Now:" in str(fire("UserPromptSubmit", transcript, prompt="more"))
    assert said(memory) == ["plain", "more"]
    run("verify", "--repair")
    run("status")
    run("index", "--rebuild")
    assert memory.recall("plain more").total == 2


def test_the_index_may_be_deleted_while_something_is_unsaved(memory, projects):
    transcript = write(projects / "p/s.jsonl", [claude_line(1, "a")])
    with trouble("broken settings", memory):
        fire("SessionEnd", transcript)
    shutil.rmtree(memory.home / "index")
    another_session(projects, "Stop")
    assert said(memory) == ["a"]


def test_the_next_hook_mends_a_damaged_cursor_of_another_session(memory):
    one, two = (write(f"projects/p/{s}.jsonl", [claude_line(0, s, s)]) for s in ("one", "two"))
    for transcript in (one, two):
        fire("Stop", transcript)
    time.sleep(2.1)  # until a transcript no longer counts as just changed
    fire("Stop", two)
    for cursor in memory.home.glob("index/cursors/*"):
        cursor.write_bytes(b"")
    fire("Stop", two)
    assert (memory.status()["unsaved"], sorted(said(memory))) == ([], ["one", "two"])


def test_hooks_that_run_at_once_set_each_waiting_marker_once(memory):
    transcript = write("projects/p/s.jsonl", "")
    configure(memory.home, 'broken = "')
    for number in range(12):
        fire("UserPromptSubmit", transcript, prompt=f"lll: topic {number}")
    configure(memory.home, "")
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: fire("SessionStart", transcript, session_id=f"s{n}"), range(6)))
    fire("SessionStart", transcript)
    assert [marker.text for marker in memory.lll.list()] == [f"topic {n}" for n in range(12)]
