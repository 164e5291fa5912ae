"""The index follows the log, whatever happens to either."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing

import pytest
from helpers import call_tools, process, rows, run, run_json, texts, write
from hypothesis import given, settings
from hypothesis import strategies as st

import lossless
from lossless.store import sqlite
from lossless.store.files import locked
from lossless.store.record import Record

WORDS = ["kiln", "glaze", "予算", "café", "what?", "x\udc80y"]
TABLES = ["records", "days", "sessions", "activity", "speakers", "turns", "exact_lines"]
STEPS = st.tuples(
    st.sampled_from(
        ["append", "append", "append", "rewrite", "shorten", "delete", "index", "index"]
    ),
    st.sampled_from(["2026-07-20", "2026-07-21"]),
    st.sampled_from(WORDS),
    st.integers(0, 200),
)


def contents(memory):
    tables = {table: sorted(rows(memory, f"select * from {table}"), key=repr) for table in TABLES}
    words = {
        (kind, word): rows(memory, f"select rowid from words_{kind}('{word}')")
        for kind in ("text", "action", "meta")
        for word in ("kiln", "oven", "glaze", "予", "cafe", "what", "y")
    }
    return tables | words


@settings(max_examples=50)
@given(st.lists(STEPS, min_size=4, max_size=20))
def test_any_history_gives_the_index_of_a_rebuild(steps):
    with tempfile.TemporaryDirectory() as folder:
        memory = lossless.Memory(folder)
        for step, day, word, number in steps:
            path = memory.home / f"log/{day}.jsonl"
            if step == "append":
                kind = ("text", "text", "action", "meta")[number % 4]
                memory.append(
                    word, session=f"s{number % 3}", type=kind, ts=f"{day}T{number % 24:02}:00Z"
                )
            elif step == "index":
                memory.index()
            elif path.exists():
                content, before = path.read_bytes(), path.stat()
                write(
                    path,
                    content.replace(b"kiln", b"oven")
                    if step == "rewrite"
                    else content[: -number or None],
                )
                os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
                if step == "delete":
                    path.unlink()
        memory.index()
        incremental = contents(memory)
        memory.index(rebuild=True)
        assert contents(memory) == incremental


def test_a_pass_touches_only_what_changed(sample):
    assert (sample.index().days, sample.index().added) == (0, 0)
    sample.append("new")
    report = run_json("index")
    assert [report[key] for key in ("days", "added", "removed")] == [1, 1, 0]


def test_a_last_line_completed_after_a_pass(memory):
    line = Record("2026-07-20T10:00:00.000000Z", "a", "user", "text", "whole", None, "s").to_line()
    path = write(memory.home / "log/2026-07-20.jsonl", line[:40])
    assert "verify" in memory.index().notes[0]
    write(path, line)
    assert (memory.index().notes, texts(memory.recall("whole"))) == ([], ["whole"])


def scramble(path):
    content = path.read_bytes()
    write(path, content[:8192] + b"\x07" * (len(content) - 8192))


@pytest.mark.parametrize(
    ("damage", "word"),
    [
        (lambda memory, path: shutil.rmtree(path.parent), "missing"),
        (lambda memory, path: write(path, b"not a database" * 1000), "damaged"),
        (lambda memory, path: scramble(path), "damaged"),
        (lambda memory, path: rows(memory, "drop table days"), "damaged"),
        (lambda memory, path: rows(memory, "pragma user_version = 99"), "outdated"),
    ],
)
@pytest.mark.parametrize("command", [["index"], ["recall", "thermocouple"]])
def test_an_unusable_index_rebuilds_itself(sample, damage, word, command, caplog):
    damage(sample, sample.home / "index/memory.db")
    assert f"The index was {word}" in run(*command).output + caplog.text
    assert len(texts(sample.recall("thermocouple"), "exact")) == 1


def test_recall_sees_another_writers_lines_at_once(memory):
    for number in range(3):
        lossless.Memory(memory.home).append(f"kiln {number}")
        assert memory.recall("kiln").total == number + 1


def test_the_history_of_passes_survives_a_rebuild(sample):
    sample.index()
    sample.index(rebuild=True)
    assert len((sample.home / "index/passes.jsonl").read_bytes().splitlines()) == 3
    assert sample.status()["last_pass"]["kind"] == "rebuild"


def test_a_journal_left_by_a_killed_writer_does_not_stop_a_reader(memory):
    memory.append("the kiln is hot")
    memory.index()
    # A new file has a rollback journal until it has been switched to WAL.
    killed = f"""
import os
from pathlib import Path
from lossless.store import sqlite
db = sqlite.connect(Path({str(memory.database())!r}))
for statement in ("pragma journal_mode = delete", "pragma cache_size = 1", "begin"):
    db.execute(statement)
db.execute("update records set text = zeroblob(500000)")
os._exit(1)
"""
    subprocess.run([sys.executable, "-c", killed])
    assert (memory.home / "index/memory.db-journal").exists()
    assert texts(memory.recall("kiln")) == ["the kiln is hot"]


@pytest.mark.parametrize("name", [None, b"\x01", "2026-0?-21"])
def test_a_damaged_name_of_a_day_makes_the_index_rebuild(memory, name):
    memory.append("the kiln is hot")
    with closing(sqlite.connect(memory.database())) as db:
        db.execute("update files set name = ?", (name,))
    assert texts(lossless.Memory(memory.home).recall("kiln")) == ["the kiln is hot"]


def test_an_old_sqlite_is_refused_with_the_next_step(memory, monkeypatch):
    monkeypatch.setattr("lossless.store.sqlite.VERSION", (3, 31, 1))
    memory.append("the kiln is here")
    refusal = run("recall", "kiln", status=1).output
    assert "SQLite 3.31.1, and Lossless needs 3.38" in refusal
    assert "newer Python" in refusal


@pytest.mark.slow
@pytest.mark.parametrize("is_built", [True, False])
def test_status_and_a_model_are_answered_while_the_index_is_locked(memory, is_built):
    memory.append("The kiln is one.")
    if is_built:
        memory.index()
    memory.append("The kiln is two.")
    with locked(memory.home / "locks/index"):
        assert "another process is updating it" in process("status").stdout
        (answer,) = call_tools(("recall", {"query": "kiln"}))
    assert ("is one" in answer, "being updated" in answer) == (is_built, True)
    assert (memory.status()["index_is_behind"], memory.for_model().recall("kiln").total) == (
        False,
        2,
    )
