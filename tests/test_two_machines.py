"""One memory on two machines: merges, git conflicts, and days that a sync tool puts back."""

import os
import re
import shutil
import signal
import stat
import subprocess
import sys

import pytest
from helpers import (
    GIT,
    LOSSLESS,
    claude_line,
    configure,
    files_containing,
    git,
    ids_of,
    made_up,
    result,
    run,
    run_json,
    said,
    turns,
    use,
    write,
)

import lossless

KEY, OTHER_KEY = made_up(20), made_up(20, seed=2)
LINES = [claude_line(1, "hello"), claude_line(2, f"the keys are {KEY} and {OTHER_KEY} now")]
DAY = "log/2026-07-01.jsonl"


@pytest.fixture
def laptop(memory, monkeypatch):
    """A clone of a home that is in git."""
    monkeypatch.setenv("PATH", os.path.dirname(GIT))
    memory.import_paths(write("s.jsonl", LINES))
    write(memory.home / ".gitignore", "index\nlocks\n")
    for step in (["init"], ["add", "."], ["commit", "-m", "a"], ["clone", ".", "../laptop"]):
        git(memory.home, *step)
    return lossless.Memory("laptop")


def pull(memory, laptop, *options):
    for home in (laptop.home, memory.home):
        git(home, "add", ".")
        git(home, "commit", "-m", "b")
    git(memory.home, "pull", *(options or ["--no-rebase"]), laptop.home)
    assert b"<<<<<<<" in (memory.home / DAY).read_bytes()


def by_id(memory):
    return {line.id: line.text for line in memory.lines(type="text")}


@pytest.mark.parametrize("style", ["merge", "diff3", "rebase"])
@pytest.mark.parametrize("forgets", ["here", "there"])
@pytest.mark.parametrize("how", ["text", "ids"])
def test_a_git_conflict_is_mended_with_ids_intact(memory, laptop, style, forgets, how):
    git(memory.home, "config", "merge.conflictStyle", "diff3" if style == "diff3" else "merge")
    for machine, name in ((memory, "desk"), (laptop, "laptop")):
        machine.append(f"a {name} line", ts="2026-07-01T11:00Z")
        machine.import_paths(write("s.jsonl", [*LINES, claude_line(3, "on both")]))
    forgetter = memory if forgets == "here" else laptop
    forgetter.forget(**{how: {"text": KEY, "ids": ids_of(forgetter, KEY)}[how]})
    before = by_id(memory)
    pull(memory, laptop, "--rebase" if style == "rebase" else "--no-rebase")
    memory.index()
    problems = run("verify", status=1).output
    assert ("git conflict" in problems, "forgotten" in problems) == (True, True)
    assert KEY not in str(list(memory.for_model("/p").recall("keys")))

    run("verify", "--repair")
    after = by_id(memory)
    assert {i: text for i, text in before.items() if "keys" not in text}.items() <= after.items()
    redacted = [f"the keys are [forgotten] and {OTHER_KEY} now"] * (how == "text")
    assert sorted(after.values()) == ["a desk line", "a laptop line", "hello", "on both", *redacted]
    assert [path for path in files_containing(memory.home, KEY) if ".git" not in path.parts] == []
    assert memory.import_paths("s.jsonl").added == 0


def test_each_machine_took_another_key_out_of_one_line(memory, laptop):
    memory.forget(text=KEY)
    laptop.forget(text=OTHER_KEY)
    pull(memory, laptop)
    assert memory.verify(repair=True).ok
    assert said(memory) == ["hello", "the keys are [forgotten] and [forgotten] now"]


def test_a_line_written_during_a_conflict_keeps_its_id(memory, laptop):
    for machine in (memory, laptop):
        machine.append(machine.home.name, ts="2026-07-01T11:00Z")
    pull(memory, laptop)
    later = memory.append("meanwhile", ts="2026-07-01T12:00Z")
    assert memory.verify(repair=True).ok
    assert by_id(memory)[later] == "meanwhile"


def test_a_conflict_that_was_settled_by_keeping_both_sides(memory):
    memory.import_paths(
        write("s.jsonl", [*LINES, claude_line(3, "yes"), claude_line(3, "yes", uuid="x")])
    )
    theirs = (memory.home / DAY).read_bytes().splitlines(keepends=True)[1:]
    memory.forget(text=KEY)
    before = by_id(memory)
    with (memory.home / DAY).open("ab") as file:
        file.writelines(theirs)
    problems = memory.verify().problems
    assert [re.search("doubles|forgotten", each)[0] for each in problems] == [
        *("doubles", "forgotten", "doubles", "doubles")
    ]
    assert (memory.verify(repair=True).ok, by_id(memory)) == (True, before)


@pytest.mark.parametrize("how", ["text", "ids", "session"])
@pytest.mark.parametrize("index_is_lost", [False, True])
def test_an_older_day_that_is_put_back(memory, how, index_is_lost):
    memory.import_paths(write("s.jsonl", LINES))
    older, (line,) = (memory.home / DAY).read_bytes(), ids_of(memory, KEY)
    memory.forget(**{how: {"text": KEY, "ids": [line], "session": "s"}[how]})
    mended = (memory.home / DAY).read_bytes()
    write(memory.home / DAY, older)
    shutil.rmtree(memory.home / "index") if index_is_lost else memory.index()
    assert f"has been put back. Its id is {line}" in run("verify", status=1).output
    run("verify", "--repair")
    assert ((memory.home / DAY).read_bytes(), files_containing(memory.home, KEY)) == (mended, [])


@pytest.mark.parametrize("how", ["text", "ids"])
def test_a_day_from_before_the_line_does_not_let_an_import_bring_it_back(memory, how):
    memory.import_paths(write("s.jsonl", LINES[:1]))
    older = (memory.home / DAY).read_bytes()
    memory.import_paths(write("s.jsonl", LINES))
    memory.forget(**{how: {"text": KEY, "ids": ids_of(memory, KEY)}[how]})
    write(memory.home / DAY, older)
    memory.import_paths("s.jsonl")
    assert files_containing(memory.home, KEY) == []


def test_lines_that_only_look_like_a_forgotten_one_are_left_alone(memory):
    row = {"ts": "2026-07-01", "role": "user"}
    rows = [row | {"text": text} for text in ("yes", "yes", f"pin {KEY}", "pin of the week")]
    memory.import_paths(write("rows.jsonl", rows))
    memory.forget(ids_of(memory, "yes")[:1])
    memory.forget(text=KEY)
    memory.import_paths(write("rows.jsonl", [*rows, row | {"text": "pin it for later"}]))
    memory.append("pin and needle", ts="2026-07-01")
    assert memory.verify().problems == []
    assert said(memory) == [
        *("yes", "pin [forgotten]", "pin of the week", "pin it for later", "pin and needle")
    ]


def test_an_import_names_all_that_was_forgotten_there_and_can_do_the_same(memory):
    sources = [write("s.jsonl", LINES), write("rows.jsonl", turns(30, session="diary"))]
    other = lossless.Memory("other")
    for machine in (memory, other):
        machine.import_paths(sources)
    other.forget(session="diary")
    other.forget(text=KEY)
    forgotten, redacted = ids_of(memory, "line "), ids_of(memory, KEY)
    report = run_json("import", other.home)
    assert (report["forgotten_there"], report["redacted_there"]) == (forgotten, redacted)
    output = run("import", other.home).output
    assert all(str(each) in output for each in (*forgotten, *redacted))
    assert ("--forget" in output, KEY in output + str(report)) == (True, False)
    assert len(said(memory)) == 32
    run("import", other.home, "--forget")
    assert (said(memory), files_containing(memory.home, KEY)) == (said(other), [])


@pytest.mark.skipif(sys.platform == "win32", reason="needs a terminal")
def test_at_a_terminal_the_import_asks(memory):
    other = lossless.Memory("other")
    for machine in (memory, other):
        machine.import_paths(write("s.jsonl", LINES))
    other.forget(text=KEY)
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"y\n")
    done = subprocess.run([*LOSSLESS, "import", other.home], stdin=terminal, capture_output=True)
    assert (b"Forget them here too?" in done.stderr, said(memory)) == (True, said(other))


@pytest.mark.skipif(sys.platform == "win32", reason="needs file modes")
def test_a_clone_is_made_private_at_its_first_write(laptop):
    assert stat.S_IMODE(laptop.home.stat().st_mode) & 0o077
    laptop.append("new")
    paths = [laptop.home, *laptop.home.glob("[!.]*"), *laptop.home.glob("log/*")]
    assert [path for path in paths if path.stat().st_mode & 0o077] == []


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_stopped_import_of_a_zip_leaves_nothing_outside_the_home(memory, tmp_path):
    other = lossless.Memory("other")
    other.append(f"the key is {KEY}")
    backup = shutil.make_archive("backup", "zip", other.home)
    program = f"""if True:
        import os, lossless
        from lossless.log.days import Log
        Log.write = lambda *given: os.kill(os.getpid(), 9)
        lossless.Memory().import_paths({backup!r})"""
    environment = os.environ | {"TMPDIR": str(tmp_path / "bin")}
    done = subprocess.run([sys.executable, "-c", program], env=environment)
    assert (done.returncode, os.listdir(tmp_path / "bin")) == (-signal.SIGKILL, [])
    memory.import_paths(backup)
    assert [path.parent for path in files_containing(memory.home, KEY)] == [memory.home / "log"]


@pytest.mark.parametrize("fields", [{}, {"session": "s"}, {"project": "Mira"}])
def test_times_without_a_zone_are_known_again_after_a_move(memory, fields):
    rows = [{"ts": f"2026-07-01 {h:02}:00", "role": "user", "text": "ok"} | fields for h in (1, 8)]
    chat = [{"name": "Rex", "is_user": False, "send_date": "July 1, 2026 9:00am", "mes": "Hi"}]
    sources = [write("rows.jsonl", rows), write("Rex.jsonl", chat)]
    memory.import_paths(sources)
    for zone in ("Asia/Tokyo", "America/New_York"):
        configure(memory.home, f'timezone = "{zone}"')
        rows.append(rows[0] | {"text": f"said in {zone}"})
        write("rows.jsonl", rows)
        lossless.Memory(memory.home).import_paths(sources)
    assert sorted(said(memory)) == [
        "Hi",
        "ok",
        "ok",
        "said in America/New_York",
        "said in Asia/Tokyo",
    ]


def test_a_companion_between_two_identical_lines_does_not_make_one_a_double(memory):
    twice = [claude_line(9, "yes", uuid=name) for name in "ab"]
    lines = [use(1, "Bash", command="ls"), result(2, 1, "a"), twice[0]]
    for entries in (lines, [*lines, twice[1]]):
        memory.import_paths(write("s.jsonl", entries))
    assert (memory.verify().ok, said(memory)) == (True, ["yes", "yes"])
