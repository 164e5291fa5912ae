"""Identity, backups, homes that passed through a sync tool, `exclude`, and folders with no home."""

import json
import os
import shutil
import stat
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from helpers import (
    DATA,
    TRANSCRIPTS,
    claude_line,
    configure,
    files_containing,
    fire,
    ids_of,
    jsonl,
    logged,
    run,
    run_json,
    said,
    write,
)

import lossless
from lossless import limits

SAMPLES = sorted(json.loads((TRANSCRIPTS / "expected.json").read_bytes()))


def reordered(value):
    if isinstance(value, dict):
        return {key: reordered(value[key]) for key in reversed(value)}
    return [reordered(item) for item in value] if isinstance(value, list) else value


def with_keys_reversed(name):
    content = (TRANSCRIPTS / name).read_bytes()
    if name.endswith(".json"):
        return write("reversed.json", json.dumps(reordered(json.loads(content)), indent=1))
    return write(name, [reordered(json.loads(line)) for line in content.split(b"\n")[:-1]])


@pytest.mark.parametrize("name", SAMPLES)
def test_the_order_of_keys_makes_no_record_new_nor_brings_one_back(memory, name):
    added = memory.import_paths(TRANSCRIPTS / name).added
    again = memory.import_paths(with_keys_reversed(name))
    assert (again.added, again.present) == (0, added)
    memory.forget(ids_of(memory, ""))
    assert memory.import_paths(with_keys_reversed(name)).added == 0


def test_a_files_times_make_no_record_new(memory):
    summaries = [{"type": "summary", "summary": "Kilns", "leafUuid": "u"}, {"type": "new-kind"}]
    paths = [write("only-summaries.jsonl", summaries), write("note.md", "# A note")]
    assert memory.import_paths(paths, notes=True).added == 4
    memory.forget(ids_of(memory, "Kilns"))
    memory.forget(text="# A note")
    for path in paths:
        os.utime(path, (1e9, 1e9))
    assert memory.import_paths(paths, notes=True).added == 0


def test_halves_of_a_surrogate_pair_do_not_make_a_line_new(memory):
    source = write("s.jsonl", [claude_line(1, "a")])
    memory.append("\ud83c\udf0a", session="s", ts="2026-07-01T10:00Z")
    memory.import_paths(source)
    shutil.copytree(memory.home, "backup")
    assert memory.import_paths("backup").added == 0


def test_whatever_the_log_accepts_a_backup_restores(memory, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 2000)
    for text in ("\x1b" * 2000, "", "yes", "yes"):
        memory.append(text, ts="2026-07-01T10:00Z")
    with pytest.raises(lossless.LosslessError, match="longer than the limit"):
        memory.append("予" * 667)
    memory.import_paths(write("bad.jsonl", jsonl([claude_line(1, "a")]) + "{bad\n"))
    memory.lll.add("kiln")
    for number, backup in enumerate([memory.home, shutil.make_archive("b", "zip", memory.home)]):
        restored = lossless.Memory(f"restored{number}")
        assert restored.import_paths(backup).problems == []
        assert logged(restored) == logged(memory)
        assert restored.lll.list() == memory.lll.list()
        assert restored.status()["rejected"] == 1


def test_a_line_of_a_day_that_does_not_exist_is_rejected(memory):
    other = lossless.Memory("other")
    other.append("a", ts="2026-02-03T10:00Z")
    day = other.home / "log/2026-02-03.jsonl"
    write(day, day.read_bytes().replace(b"02-03T", b"02-30T"))
    assert "not a time in the years" in memory.import_paths(other.home).problems[0].cause


def test_a_home_whose_line_endings_git_changed(memory):
    secret = "zq7x9secretkey42abc"
    source = write("s.jsonl", f"{{bad\n{{worse {secret}\n" + jsonl([claude_line(1, secret)]))
    memory.import_paths(source)
    memory.lll.add(f"rotate {secret}")
    rejected = (memory.home / "rejected/input.raw").read_bytes()
    for path in filter(Path.is_file, memory.home.rglob("*")):
        write(path, path.read_bytes().replace(b"\n", b"\r\n"))
    assert memory.import_paths(source).added == 0
    assert memory.verify().ok
    restored = lossless.Memory("restored")
    restored.import_paths(memory.home)
    assert (restored.home / "rejected/input.raw").read_bytes() == rejected
    memory.forget(text=secret)
    memory.import_paths([source, restored.home])
    assert files_containing(memory.home, secret) == []


@pytest.mark.parametrize(
    "renamed",
    ["{stem}.sync-conflict-20260701-AB{suffix}", "{stem} (conflicted copy){suffix}", "{name}.orig"],
)
@pytest.mark.parametrize("whole_home", [False, True])
def test_verify_names_each_conflict_copy_and_import_takes_it(memory, renamed, whole_home):
    other = lossless.Memory("other")
    other.import_paths(
        [TRANSCRIPTS / "claude-code.jsonl", write("bad.jsonl", '{"ts": 1, "role"\n')]
    )
    other.lll.add("theirs")
    memory.lll.add("ours")
    copies = []
    for path in sorted(other.home.glob("[blr]*/*.*"), key=lambda path: path.parent.name != "log"):
        name = renamed.format(stem=path.stem, suffix=path.suffix, name=path.name)
        copies.append(write(memory.home / path.parent.name / name, path.read_bytes()))
    name = renamed.format(stem="lll", suffix=".jsonl", name="lll.jsonl")
    copies.append(write(memory.home / name, (other.home / "lll.jsonl").read_bytes()))
    problems = run("verify", status=1).output
    assert [copy for copy in copies if str(copy) not in problems] == []

    run("import", *([memory.home] if whole_home else copies))
    for copy in copies:
        copy.unlink()
    assert memory.verify().ok
    assert logged(memory) == logged(other)
    assert [marker.text for marker in memory.lll.list()] == ["theirs", "ours"]
    assert memory.status()["rejected"] == 1


def test_verify_names_a_conflict_copy_of_the_settings(memory):
    write(memory.home / "config.sync-conflict-1.toml", "")
    assert "config.sync-conflict-1.toml" in run("verify", status=1).output


def test_a_marker_from_a_fast_clock_does_not_stay_the_topic(memory):
    memory.lll.add("old", ts=datetime.now(UTC) + timedelta(days=900))
    new = memory.lll.add("new")
    assert "Current topic: new" in memory.lll.render()
    other = lossless.Memory("other")
    other.import_paths(memory.home)
    assert [(marker.text, marker.until) for marker in other.lll.list()] == [
        ("old", new.ts),
        ("new", None),
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="symbolic links")
@pytest.mark.parametrize(
    ("entry", "project"),
    [
        ("link/client", "real/client/src"),
        ("real/client", "link/client"),
        ("lin*/cli*", "real/client"),
        ("real/CLIENT", "real/client"),
    ],
)
def test_exclude_holds_by_any_name_of_a_folder(memory, tmp_path, entry, project):
    (tmp_path / "real/client/src").mkdir(parents=True)
    (tmp_path / "link").symlink_to("real")
    (tmp_path / "real/CLIENT").symlink_to("client")
    configure(memory.home, f'exclude = ["{tmp_path / entry}"]')
    transcript = write("s.jsonl", [claude_line(1, "private", cwd=str(tmp_path / project))])
    assert fire("SessionStart", transcript, cwd=str(tmp_path / project)) == {}
    run("import", transcript)
    assert logged(memory) == []


@pytest.mark.skipif(sys.platform != "linux", reason="needs a file system that minds case")
def test_exclude_ignores_case_only_where_the_file_system_does(home, tmp_path):
    (tmp_path / "Client").mkdir()
    configure(home, 'exclude = ["client"]')

    def added(project):
        lines = [claude_line(1, project, project, cwd=project)]
        return lossless.Memory(home).import_paths(write("s.jsonl", lines)).added

    assert added("C:\\Work\\Client") == 0
    assert added(str(tmp_path / "Client")) == 2
    (tmp_path / "cLIENT").symlink_to("Client")  # as a file system that ignores case would answer
    assert added(str(tmp_path / "Client/gone")) == 0


def test_exclude_holds_for_a_merge_and_for_a_visit_to_the_folder(home):
    lines = [claude_line(1, "ours"), claude_line(2, "theirs", cwd="/client"), claude_line(3, "ok")]
    other = lossless.Memory("other")
    other.import_paths(write("t.jsonl", [claude_line(4, "theirs too", "t", cwd="/client")]))
    configure(home, 'exclude = ["/client"]')
    memory = lossless.Memory(home)
    memory.import_paths([write("s.jsonl", lines), other.home])
    assert said(memory) == ["ours", "ok"]


READING = ["recall kiln today", "status", "verify", "verify --repair", "lll list", "lll render"]


@pytest.mark.parametrize("command", READING)
def test_a_reading_command_makes_no_home(tmp_path, command):
    theirs = write("documents/config.toml", "their = 1").parent
    write("documents/log/2026-07-01.jsonl", '{"their": "log"}\n')
    theirs.chmod(0o755)
    before = sorted(theirs.rglob("*"))
    for folder in (theirs, tmp_path / "mistyped"):
        assert f"There is no memory in {folder}" in run("--home", folder, *command.split()).stderr
    assert sorted(theirs.rglob("*")) == before
    assert stat.S_IMODE(theirs.stat().st_mode) == 0o755 or sys.platform == "win32"
    assert not (tmp_path / "mistyped").exists()


@pytest.mark.parametrize("command", ["show 5", "forget --yes 5", "lll done 1", "index", "serve"])
def test_nor_does_a_command_that_finds_nothing_to_do_there(command):
    theirs = write("documents/letter.txt", "Dear").parent
    assert "no memory" in run("--home", theirs, *command.split(), status=1).stderr
    assert os.listdir(theirs) == ["letter.txt"]


def test_no_home_answers_as_an_empty_one(memory):
    question = ["recall", "kiln yesterday", "--now", "2026-07-23T15:00", "--semantic", "off"]
    assert run_json("--home", "nowhere", *question) == run_json(*question)


def test_format_1_stays_as_it_is_until_something_is_stored(home):
    shutil.copytree(DATA / "home-v1", home)
    run("recall", "tide")
    run("verify")
    stored = {path: path.read_bytes() for path in (DATA / "home-v1").rglob("*") if path.is_file()}
    assert {p: (home / p.relative_to(DATA / "home-v1")).read_bytes() for p in stored} == stored
    run("append", "new")
    assert (home / "lossless-format").read_text() == "4\n"
