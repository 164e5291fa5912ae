"""Forgetting a session that has a fork, or that goes on afterwards."""

import os
import shutil
import subprocess
import sys
import time

import pytest
from helpers import claude_line, files_containing, fire, jsonl, logged, said, write

import lossless

SHARED = [claude_line(1, "the safe is behind the painting"), claude_line(2, "noted")]


def as_fork(lines):
    return [line | {"sessionId": "fork"} for line in lines]


def knows_birth_times(path):
    if sys.platform != "linux":
        return True
    shown = subprocess.run(["/usr/bin/stat", "-c", "%W", path], capture_output=True, text=True)
    return shown.stdout.strip() not in ("", "0")


@pytest.mark.parametrize("saved_by", ["import", "hook"])
def test_an_original_that_went_on_after_its_fork_keeps_its_lines(memory, saved_by):
    other = write("projects/p/other.jsonl", "")
    fire("SessionStart", other)
    time.sleep(0.05)  # file times are coarser than the clock
    original = write(other.with_name("s.jsonl"), SHARED)
    if not knows_birth_times(original):
        pytest.skip("this file system keeps no birth times")
    time.sleep(0.05)
    fork = write(other.with_name("fork.jsonl"), as_fork([*SHARED, claude_line(3, "aside")]))
    write(original, [*SHARED, claude_line(4, "back to the safe")])
    os.utime(original, (time.time(), fork.stat().st_mtime + 1))
    if saved_by == "import":
        memory.import_paths(original.parent)
    else:
        fire("SessionEnd", other)
    memory.forget(session="s")
    assert said(memory) == ["aside"]


@pytest.mark.parametrize(("first", "forgotten"), [("s", "fork"), ("fork", "s")])
def test_shared_lines_that_lie_under_the_other_session_are_named(memory, first, forgotten):
    write("s.jsonl", [*SHARED, claude_line(3, "s alone")])
    write("fork.jsonl", as_fork([*SHARED, claude_line(4, "fork alone")]))
    memory.import_paths([f"{first}.jsonl", f"{forgotten}.jsonl"])
    notes = " ".join(memory.forget(session=forgotten).notes)
    assert said(memory) == ["the safe is behind the painting", "noted", f"{first} alone"]
    assert f'shared with the session "{first}"' in notes
    assert "shared with" not in " ".join(memory.forget(session=first).notes)


@pytest.mark.parametrize("forgotten", ["s", "fork"])
def test_a_repeat_that_came_through_a_fork_goes_with_the_original(memory, forgotten):
    twice = [SHARED[0], SHARED[0] | {"uuid": "again"}]
    memory.import_paths(write("s.jsonl", twice[:1]))
    memory.import_paths(write("fork.jsonl", as_fork([*twice, claude_line(3, "aside")])))
    memory.import_paths(write("s.jsonl", twice))
    memory.forget(session=forgotten)
    assert said(memory) == (["aside"] if forgotten == "s" else ["the safe is behind the painting"])
    assert bool(files_containing(memory.home, "painting")) == (forgotten == "fork")


def test_unrelated_sessions_may_say_the_same_at_the_same_time(memory):
    for session in ("a", "b"):
        memory.append("good morning", ts="2026-07-01", session=session)
    memory.forget(session="a")
    assert said(memory) == ["good morning"]


@pytest.mark.parametrize("pause", ["none", "a hook with nothing new", "no cursor"])
@pytest.mark.slow
def test_a_forgotten_session_that_goes_on_is_still_in_its_project(memory, pause):
    title = {"type": "ai-title", "aiTitle": "About the safe", "sessionId": "s"}
    transcript = write("projects/p/s.jsonl", [*SHARED, title])
    fire("Stop", transcript)
    memory.forget(project="/p")
    for number in (3, 4):
        if pause == "a hook with nothing new":
            fire("Stop", transcript)
        if pause == "no cursor":
            shutil.rmtree(memory.home / "index")
        with transcript.open("a") as file:
            file.write(jsonl([claude_line(number, f"later {number}")]))
        fire("Stop", transcript)
    [session] = memory.sessions()
    assert (session.project, session.source) == ("/p", "claude-code")
    assert files_containing(memory.home, "safe") == []
    assert sum("about_session" in record["text"] for record in logged(memory)) == 1

    copy = lossless.Memory("copy")
    copy.import_paths(memory.home)
    assert logged(copy) == logged(memory)
    memory.forget(project="/p")
    assert said(memory) == []


def test_a_forgotten_session_that_is_only_read_again_stays_forgotten(memory):
    memory.import_paths(write("s.jsonl", SHARED))
    memory.forget(project="/p")
    assert memory.import_paths("s.jsonl").added == 0
    assert list(memory.sessions()) == []
