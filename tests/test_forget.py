"""Forgetting removes what was asked, all of it, for good, and nothing else."""

import hashlib
import json
import os
import shutil
import subprocess
import sys

import pytest
from helpers import (
    LOSSLESS,
    NOW,
    TRANSCRIPTS,
    Transcript,
    claude_line,
    files_containing,
    fire,
    ids_of,
    jsonl,
    logged,
    process,
    queue_line,
    run,
    run_json,
    said,
    texts,
    turns,
    write,
)
from hypothesis import given, settings
from hypothesis import strategies as st

import lossless
from lossless.log.identity import key_of
from lossless.store.record import Record

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals and limits")
SECRET = "zq7x9secretkey42abc"


def test_forget_leaves_no_trace_and_nothing_brings_it_back(memory, serve):
    lines = turns(3)
    lines[1]["text"] = f"my key is {SECRET}"
    source = write("in.jsonl", jsonl(lines) + f'{{"text": "cut {SECRET}\n')
    backup = lossless.Memory("backup")
    for each in (memory, backup):
        each.import_paths(source)
        each.lll.add(f"rotate {SECRET}")
    server = serve()
    before = memory.recall("2026-07-20").hits
    assert server.sql(f"select count(*) from records where text like '%{SECRET}%'") == [[1]]

    assert SECRET in run("forget", before[1].id, input="n\n", status=1).output
    assert SECRET in said(memory)[1]
    assert "source transcript" in run("forget", before[1].id, input="y\n").output
    assert files_containing(memory.home, SECRET[3:]) == []
    assert memory.recall("2026-07-20").hits == [before[0], before[2]]

    memory.import_paths(source)
    (backup.home / "lll.jsonl").unlink()  # a marker of its own, which was never forgotten
    memory.import_paths(backup.home)
    memory.index()
    assert files_containing(memory.home, SECRET[3:]) == []
    restored = lossless.Memory("restored")
    restored.import_paths([memory.home, backup.home])
    assert said(restored) == ["line 0", "line 2"]
    assert memory.verify().ok


def test_a_forgotten_image_stays_gone(memory):
    memory.import_paths(TRANSCRIPTS / "claude-code.jsonl")
    memory.forget([memory.recall("blobs png", type="action").hits[0].id])
    memory.import_paths(TRANSCRIPTS / "claude-code.jsonl")
    assert list((memory.home / "blobs").iterdir()) == []


def test_forget_names_other_records_with_the_same_key(memory):
    transcript = Transcript("t.jsonl")
    transcript.user(f"use {SECRET} please")
    transcript.tool("Bash", {"command": f"curl -u {SECRET}"}, "ok")
    memory.import_paths(transcript.path)
    report = memory.forget([memory.recall("please use").hits[0].id])
    assert [memory.show(other)[0].type for other in report.also_in] == ["action"]
    with pytest.raises(lossless.LosslessError, match="No record"):
        memory.forget([*report.also_in, report.also_in[0] + 99])
    assert len(files_containing(memory.home / "log", SECRET)) == 1


def marker_texts(memory):
    return [marker.text for marker in memory.lll.list(all=True)]


def test_forgetting_a_prompt_takes_its_own_marker_and_no_other(memory):
    for text in ("book a taxi", "tax"):
        memory.lll.add(text, ts=NOW)
    transcript = Transcript("t.jsonl")
    transcript.user("lll: tax")
    fire("UserPromptSubmit", transcript.path, prompt="lll: tax")
    memory.forget(ids_of(memory, "lll: tax"))
    assert marker_texts(memory) == ["book a taxi", "tax", "[forgotten]"]


def test_a_marker_that_shares_words_with_a_forgotten_line_is_named_and_left(memory):
    memory.lll.add("plan the quarterly review of release-2026-07")
    ids = [memory.append(text) for text in ("quarterly review", "ship release-2026-07")]
    report = memory.forget(ids)
    assert marker_texts(memory) == ["plan the quarterly review of release-2026-07"]
    assert "lll.jsonl contain the same text: 1" in report.notes[1]


def test_the_list_of_failures_outlives_a_forget(memory):
    fire("Stop", write("t.jsonl", [claude_line(1, "a"), claude_line(2, "b", timestamp=SECRET)]))
    fire("Stop", memory.home / "missing.jsonl")
    memory.forget(text=SECRET)
    first, second = (failure["message"] for failure in memory.status()["failures"])
    assert "'[forgotten]' is not a time" in first
    assert "missing.jsonl does not exist" in second


@posix_only
@pytest.mark.parametrize("then", [["index"], ["append", "x"], ["lll", "add", "x"], ["status"]])
def test_a_forget_that_met_a_full_disk_is_finished_by_the_next_command(memory, then):
    secret_id = memory.append(f"the key is {SECRET}")
    memory.index()
    failed = process("forget", "--yes", secret_id, room=65536)
    assert failed.returncode == 1
    assert "begun, but is not complete" in failed.stderr
    assert "cut short" in run("verify", status=1).output
    run(*then)
    assert files_containing(memory.home, SECRET) == []
    assert memory.verify().ok


@posix_only
def test_a_forget_that_cannot_begin_says_so(memory):
    secret_id = memory.append(f"the key is {SECRET}")
    assert "Nothing was forgotten" in process("forget", "--yes", secret_id, room=0).stderr
    memory.index()
    assert ids_of(memory, SECRET) == [secret_id]


def test_forget_with_a_damaged_index(memory):
    secret_id = memory.append(f"the key is {SECRET}")
    memory.index()
    with (memory.home / "index/memory.db").open("r+b") as file:
        file.write(bytes(4096))
    run("forget", "--yes", secret_id)
    assert files_containing(memory.home, SECRET) == []


@pytest.mark.parametrize("way", ["id", "text", "session"])
def test_copies_lose_the_text_and_keep_the_rest(memory, way):
    secret_id = memory.append(f"the key is {SECRET}", session="leak", ts="2026-07-01T10:00Z")
    memory.index()
    day = memory.home / "log/2026-07-01.jsonl"
    theirs = jsonl([logged(memory)[0] | {"text": "only there", "session": "other"}]).encode()
    copy = write(day.with_suffix(".sync-conflict-1.jsonl"), day.read_bytes() + theirs)
    write(memory.home / "log (conflicted copy)/2026-07-01.jsonl", day.read_bytes())
    write(memory.home / "log/.2026-07-01.jsonl.0a1b.draft", day.read_bytes())
    shutil.copy(memory.home / "index/memory.db", memory.home / "index/memory (1).db")
    request = {"id": [secret_id], "text": ["--text", SECRET], "session": ["--session", "leak"]}
    run("forget", "--yes", *request[way])
    assert files_containing(memory.home, SECRET) == []
    assert memory.import_paths(copy).added == 1
    assert said(memory)[-1] == "only there"


@pytest.mark.parametrize("text", [f"the key is {SECRET} ok", "pin 432"])
@pytest.mark.parametrize("is_repaired", [False, True])
def test_a_torn_copy_goes_with_its_record(memory, text, is_repaired):
    whole = Record("2026-07-01T10:00:00.000000Z", "user", "user", "text", text, None, "s").to_line()
    remnant = text[: len(text) * 4 // 5]
    write(
        memory.home / "log/2026-07-01.jsonl", whole[: whole.index(remnant.encode()) + len(remnant)]
    )
    record_id = memory.append(text, session="s", ts="2026-07-01T10:00Z")
    memory.verify(repair=is_repaired)
    memory.forget([record_id])
    assert files_containing(memory.home, remnant[-5:]) == []


def test_a_torn_copy_from_the_queue_goes_with_its_session(memory):
    text = f"please use the key {SECRET}"
    queued = Record("2026-07-01T10:00:00.000000Z", "u", "user", "meta", "", None, "s")
    line = queued._replace(text=f"Queued, not sent:\n{text}").to_line()
    write(memory.home / "log/2026-07-01.jsonl", line[: line.index(SECRET[-3:].encode())])
    memory.append(text, session="s", ts="2026-07-01T10:05Z")
    memory.forget(session="s")
    assert files_containing(memory.home, SECRET[:8]) == []


def test_a_file_that_is_not_ours_is_named_and_left(memory):
    memory.append(f"the key is {SECRET}")
    theirs = write(memory.home / "my-export.csv", SECRET)
    assert str(theirs) in run("forget", "--yes", "--text", SECRET, status=1).output
    assert files_containing(memory.home, SECRET) == [theirs]


def test_a_merged_fork_does_not_bring_a_forgotten_line_back(memory):
    lines = [claude_line(1, f"key {SECRET}"), claude_line(2, "shared line")]
    memory.import_paths(write("s.jsonl", lines))
    laptop = lossless.Memory("laptop")
    laptop.import_paths(write("fork.jsonl", [line | {"sessionId": "fork"} for line in lines]))
    memory.forget(ids_of(memory, SECRET))
    memory.import_paths(laptop.home)
    assert said(memory) == ["shared line"]
    assert "Forgotten there, but still stored here" in laptop.import_paths(memory.home).notes[0]


def test_a_prompt_goes_with_its_copies_from_the_queue(memory):
    lines = [claude_line(1, "start"), queue_line(2, "enqueue", SECRET), claude_line(3, SECRET)]
    for cut in (2, 3):
        memory.import_paths(write("s.jsonl", lines[:cut]))
    memory.forget([memory.recall(SECRET).hits[0].id])
    assert memory.import_paths("s.jsonl").added == 0
    assert files_containing(memory.home, SECRET) == []


@pytest.mark.parametrize(("way", "left"), [("ids", []), ("text", ["use [forgotten] please"])])
def test_what_was_forgotten_in_the_queue_is_not_delivered(memory, way, left):
    text = f"use {SECRET} please"
    lines = [claude_line(1, "start"), queue_line(2, "enqueue", text), claude_line(3, text)]
    memory.import_paths(write("s.jsonl", lines[:2]))
    memory.forget(**{way: ids_of(memory, SECRET) if way == "ids" else SECRET})
    for _ in range(2):
        fire("Stop", write("s.jsonl", lines))
    assert files_containing(memory.home, SECRET) == []
    assert said(memory)[1:] == left


@pytest.fixture
def two_projects(memory):
    memory.import_paths([TRANSCRIPTS / "claude-code.jsonl", TRANSCRIPTS / "codex.jsonl"])
    return [record for record in logged(memory) if record["ts"] > "2026-09"]


@pytest.mark.parametrize(
    "option",
    [
        ["--session", "193d66c9-8005-44f1-b893-b1cf26774320"],
        ["--project", "/home/demo/tide-clock"],
        ["--project", "/home/demo/tide-clock/"],
    ],
)
def test_a_whole_conversation_goes_in_every_type(memory, two_projects, option):
    assert "Forget 37 records?" in run("forget", *option, input="n\n", status=1).output
    assert run_json("forget", "--yes", *option)["forgotten"] == 37
    assert files_containing(memory.home, "tide-clock") == []
    assert memory.import_paths(TRANSCRIPTS / "claude-code.jsonl").added == 0
    assert [r for r in logged(memory) if not r["text"].startswith("[forgotten ")] == two_projects
    assert list(memory.home.glob("blobs/*")) == []


@pytest.mark.parametrize(
    "option",
    [
        ["--session", "193d66c"],
        ["--session", ""],
        ["--project", "tide"],
        ["--project", "/home/demo/tide-clock/typo"],
        ["--project", "/home/demo"],
        ["--project", ""],
        ["--text", "b"],
        ["--text", "forgotten"],
        ["--text", " " * 9],
    ],
)
def test_nothing_inexact_is_accepted(memory, two_projects, option):
    before = logged(memory)
    run("forget", "--yes", *option, status=1)
    run("forget", "--yes", "1", *option, status=2)
    assert logged(memory) == before


def leaky_transcript(secret):
    call = {"type": "tool_use", "id": "t", "name": "Bash", "input": {"a": secret, "b": "1"}}
    lines = [
        claude_line(1, f"my key is {secret}, twice: {secret}."),
        claude_line(2, [call], role="assistant"),
        {"type": "new-kind", "timestamp": "2026-07-01T10:00:03Z", "value": secret},
        {"type": "custom-title", "customTitle": f"About {secret}"},
        claude_line(4, secret),
        claude_line(5, "innocent"),
    ]
    return write("s.jsonl", jsonl(lines) + f'{{"cut": {json.dumps(secret)}, "after\n')


@pytest.mark.parametrize("secret", [SECRET, 'pass "word" \\ 合言葉', "-----KEY\nabcd\nefgh"])
def test_a_text_leaves_every_record_and_the_words_around_it_stay(memory, secret):
    source, backup = leaky_transcript(secret), lossless.Memory("backup")
    memory.import_paths(source)
    memory.lll.add(f"rotate {secret} soon")
    backup.import_paths(memory.home)
    before = memory.recall("2026-07-01").hits

    shown = run("forget", "--text", "-", "--yes", input=f"{secret}\n").output
    assert "my key is [forgotten], twice" in shown
    assert secret not in shown
    for _ in range(2):
        fire("Stop", source)
        assert memory.import_paths([source, backup.home]).added == 0
        assert backup.import_paths(memory.home).added == 0
        shutil.rmtree(memory.home / "index")
    after = memory.recall("2026-07-01").hits
    assert texts(after) == ["my key is [forgotten], twice: [forgotten].", "[forgotten]", "innocent"]
    assert [hit.id for hit in after] == [hit.id for hit in before]
    assert marker_texts(memory) == ["rotate [forgotten] soon"]
    assert len(marker_texts(backup)) == 1
    for form in (secret, json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]):
        assert files_containing(memory.home, form) == []


def test_no_digest_of_a_redacted_line_is_kept(memory):
    source = leaky_transcript(SECRET)
    fire("Stop", source)
    keys = [key_of(Record(**r))[:12] for r in logged(memory) if SECRET in r["text"]]
    keys.append(hashlib.sha256(source.read_bytes().splitlines(keepends=True)[-1]).digest())
    memory.forget(text=SECRET)
    fire("Stop", source)
    stored = b"".join(path.read_bytes() for path in memory.home.rglob("*") if path.is_file())
    assert [key for key in keys if key in stored or key.hex().encode() in stored] == []


def test_a_redacted_record_can_be_redacted_again_and_then_forgotten(memory):
    source = write("s.jsonl", [claude_line(1, f"a {SECRET} b another-secret c")])
    memory.import_paths(source)
    for text in (SECRET, "another-secret"):
        memory.forget(text=text)
        assert memory.import_paths(source).added == 0
    memory.forget(ids_of(memory, "a [forgotten] b [forgotten] c"))
    assert memory.import_paths(source).added == 0
    restored = lossless.Memory("restored")
    restored.import_paths([memory.home, source])
    assert said(restored) == []


def test_forgetting_a_text_is_no_standing_filter(memory):
    lines = [claude_line(1, f"key {SECRET}"), claude_line(1, "key another-one", uuid="twin")]
    fire("Stop", write("s.jsonl", lines[:1]))
    memory.forget(text=SECRET)
    fire("Stop", write("s.jsonl", lines[:1]))
    fire("Stop", write("s.jsonl", [*lines, claude_line(2, f"key {SECRET}")]))
    assert said(memory) == ["key [forgotten]", "key another-one", f"key {SECRET}"]


@settings(max_examples=25)
@given(st.lists(st.lists(st.sampled_from([SECRET, "a", " ", "\n", "[forgotten]"])), max_size=4))
def test_any_lines_are_known_again_after_a_redaction(tmp_path_factory, parts):
    memory = lossless.Memory(tmp_path_factory.mktemp("home"))
    lines = [{"ts": "2026-07-01", "role": "user", "text": "".join(each)} for each in parts]
    source = write("in.jsonl", lines)
    memory.import_paths(source)
    memory.forget(text=SECRET)
    memory.import_paths(source)
    assert said(memory) == [line["text"].replace(SECRET, "[forgotten]") for line in lines]


@posix_only
def test_a_piped_text_is_confirmed_at_the_terminal(memory):
    import pty

    memory.append(f"key {SECRET}")
    assert "Add --yes" in process("forget", "--text", "-", input=SECRET).stderr
    assert said(memory) == [f"key {SECRET}"]
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\n")
    subprocess.run(
        [*LOSSLESS, "forget", "--text", "-"],
        input=SECRET.encode(),
        capture_output=True,
        check=True,
        start_new_session=True,
        preexec_fn=lambda: os.open(os.ttyname(terminal), os.O_RDWR),
    )
    assert said(memory) == ["key [forgotten]"]
