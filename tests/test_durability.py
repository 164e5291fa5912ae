"""Kills, crowds and full disks, with real processes; and verify."""

import os
import re
import subprocess
import sys
from collections import Counter

import pytest
from helpers import LOSSLESS, ROOT, logged, rows, run, run_json, said, texts, turns, write

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals and limits"),
]

# Dies without warning just before its Nth step that touches a file or a database.
KILLED_AT_STEP = """
import io, os, signal, sys
from lossless.cli import cli
import lossless.cli.writing, lossless.importers.importer, lossless.index.store
left = int(sys.argv[1])
def count(frame, event, function):
    global left
    steps = ("write", "fsync", "replace", "execute", "unlink", "truncate")
    if event == "c_call" and function.__name__ in steps and "/lossless/" in str(frame):
        if not isinstance(function.__self__, (str, bytes, io.BytesIO)):
            left -= 1
            if left < 0:
                os.kill(os.getpid(), signal.SIGKILL)
sys.setprofile(count)
cli(sys.argv[2:])
"""
# Past this size every write fails, as on a full disk, and the last one is cut short.
WITH_LITTLE_ROOM = """
import resource, sys
from lossless.cli import cli
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]),) * 2)
cli(sys.argv[2:])
"""
LINES = [line for day in ("01", "02", "03") for line in turns(300, f"2026-07-{day}", day)]
LINES += LINES[:5]


def attempt(script, number, *arguments):
    command = [sys.executable, "-B", "-c", script, str(number), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def assert_each_once(memory):
    assert Counter(texts(memory.recall("July 2026", None))) == Counter(x["text"] for x in LINES)
    assert memory.verify(repair=True).ok


@pytest.mark.parametrize("step", [*range(0, 24, 2), 30, 45, 60])
def test_a_killed_import_or_index_pass_is_finished_by_the_next(memory, step):
    source = write("in.jsonl", LINES)
    memory.index()
    assert attempt(KILLED_AT_STEP, step, "import", source).returncode == -9
    assert memory.recall("July 2026").total == len(logged(memory))
    memory.import_paths(source)
    assert_each_once(memory)


@pytest.mark.parametrize("step", [5, 25, 50])
def test_a_killed_rebuild_leaves_the_old_index(memory, step):
    run("import", write("in.jsonl", LINES))
    assert attempt(KILLED_AT_STEP, step, "index", "--rebuild").returncode == -9
    assert rows(memory, "select count(*) from records") == [(len(LINES),)]
    assert memory.verify().ok


@pytest.mark.parametrize("cut", [1, 70, 20_000])
def test_an_import_cut_in_the_middle_of_a_write(memory, cut):
    source = write("in.jsonl", LINES)
    memory.import_paths(source)
    day = memory.home / "log/2026-07-02.jsonl"
    os.truncate(day, day.stat().st_size - cut)
    memory.import_paths(source)
    assert_each_once(memory)


def test_a_killed_or_torn_marker_write(memory):
    assert attempt(KILLED_AT_STEP, 0, "lll", "add", "lost").returncode == -9
    assert attempt(KILLED_AT_STEP, 1, "lll", "add", "written").returncode == -9
    with (memory.home / "lll.jsonl").open("ab") as file:
        file.write(b'{"ts": "2026-')
    memory.lll.add("after")
    assert not memory.verify().ok
    assert memory.verify(repair=True).ok
    assert [marker.text for marker in memory.lll.list()] == ["written", "after"]


def test_several_writers_at_once(memory):
    source = write("in.jsonl", LINES)
    script = (
        "import lossless, sys; m = lossless.Memory()\n"
        "for n in range(15):\n"
        "    text = f'{sys.argv[1]}{n}'\n"
        "    assert m.show(m.append(text, ts='2026-06-01'))[0].text == text\n"
        "    m.lll.add(text)"
    )
    commands = [[*LOSSLESS, "import", source]] * 3 + [
        [sys.executable, "-c", script, x] for x in "abc"
    ]
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]
    assert [process.wait() for process in processes] == [0] * 6
    assert memory.verify().ok
    assert_each_once(memory)
    assert len(set(texts(memory.recall("June 2026", None)))) == len(memory.lll.list()) == 45


@pytest.mark.parametrize("room", [0, 10_000, 100_000])
def test_a_full_disk_is_a_clear_error_and_loses_nothing(memory, room):
    source = write("in.jsonl", LINES)
    memory.import_paths(write("some.jsonl", LINES[:10]))
    failed = attempt(WITH_LITTLE_ROOM, room, "import", source)
    assert (failed.returncode, "Traceback" in failed.stderr, "space" in failed.stderr) == (
        1,
        False,
        True,
    )
    assert len(logged(memory)) >= 10
    memory.import_paths(source)
    assert_each_once(memory)


@pytest.mark.parametrize(
    ("tampering", "named"),
    [
        ("update records set text = 'other' where text like 'Booked%'", "differs from"),
        ("delete from records where text like 'Booked%'", "differs from"),
        ("delete from turns", "do not agree"),
        ("insert into words_text (words_text) values ('delete-all')", "do not agree"),
    ],
)
def test_verify_names_what_differs_and_repairs_it(sample, tampering, named):
    sample.append("an index that is only behind is fine")
    assert run_json("verify")["ok"]
    rows(sample, tampering)
    assert named in run("verify", status=1).output
    run("verify", "--repair")
    assert len(texts(sample.recall("booked quoted"), "exact")) == 3


def test_repair_sets_torn_bytes_aside_and_keeps_ids(memory):
    memory.append("one", ts="2026-07-20")
    with (memory.home / "log/2026-07-20.jsonl").open("ab") as file:
        file.write(b'{"torn\xff')
    last = memory.append("two", ts="2026-07-20")
    assert "2026-07-20.jsonl, line 2" in run("verify", status=1).output
    run("verify", "--repair")
    assert (memory.home / "rejected/input.raw").read_bytes() == b'{"torn\xff\n'
    assert (said(memory), memory.show(last)[0].text) == (["one", "two"], "two")


def test_a_seeded_mix_of_faults_loses_and_doubles_nothing():
    script = ROOT / "benchmarks/faults.py"
    done = subprocess.run([sys.executable, script, "150", "1"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    # One step can bring two faults, so the count may pass the goal.
    assert int(re.search(r"Survived (\d+) faults", done.stdout)[1]) >= 150
