"""The traps of each assistant's own format."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import llm
import pytest
import sqlite_utils
import zstandard
from helpers import TRANSCRIPTS, Transcript, configure, logged, rows, said, write
from llm.migrations import migrate

import lossless


def test_a_fork_adds_only_its_own_lines_and_its_half_line_comes_later(memory):
    memory.import_paths(TRANSCRIPTS / "claude-code.jsonl")
    fork = write("fork.jsonl", (TRANSCRIPTS / "claude-code-resumed.jsonl").read_bytes())
    report = memory.import_paths(fork)
    assert (len(said(memory)), report.rejected) == (17, 0)
    assert "half written" in report.notes[0]
    write(fork, fork.read_bytes() + b'ten"}, "timestamp": "2026-08-06T09:00:00Z", "uuid": "u"}\n')
    assert memory.import_paths(fork).added == 1
    assert said(memory)[-1] == "half-written"


def test_images_titles_and_projects(memory):
    report = memory.import_paths(TRANSCRIPTS / "claude-code.jsonl")
    (blob,) = (memory.home / "blobs").iterdir()
    assert blob.read_bytes().startswith(b"\x89PNG")
    assert f"[blobs/{blob.name}]" in said(memory, "action")
    assert report.skipped == 7
    memory.index()
    assert rows(memory, "select title, source, project from sessions") == [
        ("Lunar period and dial review", "claude-code", "/home/demo/tide-clock")
    ]


def test_a_prompt_that_only_the_queue_holds(memory):
    transcript = Transcript("old.jsonl", version="2.0.9")
    transcript.user("start")
    transcript.queue("enqueue", "typed mid-turn")
    transcript.queue("remove")
    transcript.assistant("noted")
    transcript.queue("enqueue", "taken back")
    transcript.queue("popAll", "taken back")
    memory.import_paths(transcript.path)
    assert said(memory) == ["start", "typed mid-turn", "noted"]
    assert "Queued, not sent:\ntaken back" in said(memory, "meta")


def test_injected_text_that_shares_a_line_with_speech(memory):
    transcript = Transcript("t.jsonl")
    transcript.user(
        "<ide_selection>x = 1</ide_selection>\nWhy one?"
        "\n\n<system-reminder>Be brief.</system-reminder>"
    )
    memory.import_paths(transcript.path)
    assert said(memory) == ["Why one?"]
    assert "\n\n<system-reminder>Be brief.</system-reminder>" in said(memory, "meta")


def test_oversized_output_is_read_from_its_own_folder_only(memory):
    transcript = Transcript("project/s1.jsonl")
    write("project/s1/tool-results/big.txt", "the whole output")
    write("project/secret.txt", "not for us")
    for path in ("/elsewhere/s1/tool-results/big.txt", "s1/tool-results/../../secret.txt"):
        transcript.tool("Bash", {}, f"<persisted-output>\nFull output saved to: {path}\nPreview")
    assert memory.import_paths("project").rejected == 0
    assert "the whole output" in said(memory, "action")
    assert "not for us" not in said(memory, "action")
    shutil.rmtree("project/s1")
    assert memory.import_paths("project").added == 0


@pytest.mark.parametrize(
    ("name", "arguments", "kind"),
    [
        ("mcp__lossless__recall", {"query": "kiln"}, "meta"),
        ("Bash", {"command": "cd x && .venv/bin/lossless --home '/a b' recall kiln"}, "meta"),
        ("Bash", {"command": "lossless show 12"}, "meta"),
        ("Bash", {"command": "grep -r lossless src"}, "action"),
    ],
)
def test_our_own_answers_come_back_as_meta(memory, name, arguments, kind):
    transcript = Transcript("t.jsonl")
    transcript.tool(name, arguments, "the kiln")
    memory.import_paths(transcript.path)
    assert [record["type"] for record in logged(memory)[1:]] == [kind, kind]


@pytest.mark.parametrize("entry", ["/home/demo", "tide-clock", "/home/*/tide-*"])
def test_exclude_keeps_a_project_out(home, entry):
    configure(home, f'exclude = ["{entry}"]')
    report = lossless.Memory(home).import_paths(TRANSCRIPTS / "claude-code.jsonl")
    assert (report.added, "exclude" in report.notes[0]) == (0, True)


def test_a_codex_fork_does_not_repeat_its_parents_speech(memory):
    parent = [
        json.loads(x) for x in (TRANSCRIPTS / "codex-enveloped.jsonl").read_bytes().splitlines()
    ]
    forked_at = {"timestamp": "2026-09-14T09:00:00.000Z"}
    own = [json.loads(x) for x in (TRANSCRIPTS / "codex.jsonl").read_bytes().splitlines()]
    own[0]["payload"]["forked_from_id"] = parent[0]["payload"]["id"]
    write("sessions/parent.jsonl", parent)
    write("sessions/parent.jsonl.zst", zstandard.compress(b"stale, and never read"))
    write("sessions/fork.jsonl", [own[0], *(line | forked_at for line in parent), *own[1:]])
    report = memory.import_paths("sessions")
    assert (report.problems, report.notes) == ([], [])
    assert len(said(memory)) == 8
    assert said(memory).count("How many bean varieties do we lend?") == 1


class Echo(llm.Model):
    model_id = "echo"
    attachment_types = frozenset({"image/png"})

    def execute(self, prompt, stream, response, conversation):
        yield f"You said {prompt.prompt.split()[-1]}"


def test_the_llm_tools_real_database(memory):
    with closing(sqlite_utils.Database("logs.db")) as db:
        migrate(db)
        legacy = {"id": "0old", "model": "old", "prompt": "legacy?", "response": "legacy!"}
        db["responses"].insert(legacy | {"datetime_utc": "2024-01-01T10:00:00", "duration_ms": 900})
        conversation = Echo().conversation()
        picture = llm.Attachment(type="image/png", content=b"picture")
        extras = [{"attachments": [picture]}, {"fragments": ["a long document"]}, {}]
        for prompt, extra in zip(["one", "two", "two"], extras, strict=True):
            response = conversation.prompt(prompt, system="Be an echo.", **extra)
            response.text()
            response.log_to_db(db)
    assert memory.import_paths("logs.db").problems == []
    assert said(memory) == [
        *["legacy?", "legacy!", "one", "You said one"],
        *["two", "You said two", "two", "You said two"],
    ]
    assert said(memory, "meta").count("Be an echo.") == 1
    assert "a long document" in said(memory, "action")
    assert [blob.read_bytes() for blob in (memory.home / "blobs").iterdir()] == [b"picture"]
    assert memory.import_paths("logs.db").added == 0
    content = write("cut.db", Path("logs.db").read_bytes()[:5000])
    assert "SQLite cannot read it" in memory.import_paths(content).problems[0].cause


def test_an_aru_labs_folder_with_its_topics(memory):
    write("aru/config.json", json.dumps({"data_dir": "data", "timezone": "Asia/Tokyo"}))
    line = {
        "ts": "2026-07-20T01:00:00",
        "actor": "Aru",
        "role": "ai",
        "model": "unknown",
        "session": "s",
    }
    write(
        "aru/data/main/2026-07-20.jsonl",
        [line | {"type": t, "text": t} for t in ("text", "thinking")],
    )
    write("aru/data/corpus/docs/a.jsonl", [line | {"type": "doc", "text": "doc"}])
    write("aru/data/main/_derived.jsonl", "junk")
    write(
        "aru/data/topics.jsonl",
        [{"ts": "2026-07-20T10:00:00", "topic": t} for t in ("kiln budget", "trip")],
    )
    write("aru/data/topics_done.jsonl", [{"ts": "2026-07-21T10:00:00", "match": "kiln"}])
    for folder in ("aru", "aru/data"):
        assert memory.import_paths(folder).problems == []
    assert [(r["ts"][:13], r["role"], r["type"], r["model"]) for r in logged(memory)] == [
        ("2026-07-20T01", "assistant", kind, None) for kind in ("text", "meta", "action")
    ]
    assert [(m.ts[:13], m.text, m.done) for m in memory.lll.list(all=True)] == [
        ("2026-07-20T01", "kiln budget", True),
        ("2026-07-20T01", "trip", False),
    ]


def test_two_homes_merge_both_ways(memory):
    other = lossless.Memory("laptop")
    other.import_paths(TRANSCRIPTS / "claude-code.jsonl")
    other.lll.done(other.lll.add("tides").id)
    memory.import_paths(TRANSCRIPTS / "codex.jsonl")
    memory.lll.add("seeds")
    for _ in range(2):
        memory.import_paths(other.home)
        other.import_paths(memory.home)
    assert logged(memory) == logged(other)
    for each in (memory, other):
        assert [(m.text, m.done) for m in each.lll.list(all=True)] == [
            ("tides", True),
            ("seeds", False),
        ]
        assert each.verify().ok
    shutil.rmtree(memory.home / "blobs")
    assert not memory.verify().ok
    memory.import_paths(other.home)
    assert memory.verify().ok
