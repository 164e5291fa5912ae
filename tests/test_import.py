"""What every importer promises, and generic files as people save them."""

import io
import json
import os
import shutil
import subprocess
import sys
import zipfile
from collections import Counter

import pytest
import zstandard
from helpers import TRANSCRIPTS, configure, jsonl, logged, run, run_json, said, texts, turns, write
from hypothesis import given, settings
from hypothesis import strategies as st

import lossless
from lossless import limits

EXPECTED = json.loads((TRANSCRIPTS / "expected.json").read_text("utf-8"))


def utterances(records):
    return Counter((record["ts"][:19], record["role"], record["text"]) for record in records)


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


FORMS = {
    "plain": lambda content: content,
    "bom and crlf": lambda content: b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n"),
    "utf-16": lambda content: content.decode().encode("utf-16"),
    "zstandard": zstandard.compress,
    "zip of zips": lambda content: zipped({"a.zip": zipped({"b.json": content}), "x.html": "<p>"}),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", EXPECTED)
def test_each_format_keeps_its_content_once(memory, name, form):
    source = write("input", FORMS[form]((TRANSCRIPTS / name).read_bytes()))
    memory.import_paths([source])
    records = logged(memory)
    speech = [record for record in records if record["type"] == "text"]
    assert utterances(speech) == utterances(EXPECTED[name]["said"])
    everything = "\n".join(record["text"] for record in records)
    assert [part for part in EXPECTED[name]["must_keep"] if part not in everything] == []
    shutil.rmtree(memory.home / "index")
    again = memory.import_paths([source])
    assert (again.added, again.present, logged(memory)) == (0, len(records), records)


CLEAN = [
    {"ts": "2026-07-19T09:30:00Z", "role": "user", "text": 'Two, "quoted"\nlines 予算'},
    {"ts": "2026-07-03T15:00:00Z", "role": "assistant", "text": "=1+1"},
]
_CSV = 'ts,role,text\r\n{},user,"Two, ""quoted""\nlines 予算"\r\n\r\n,,\r\n{},assistant,=1+1\r\n'
_ISO_CSV = _CSV.format(CLEAN[0]["ts"], CLEAN[1]["ts"])
SAVED_AS = {
    "array": json.dumps(CLEAN),
    "indented array": json.dumps(CLEAN, indent=2),
    "wrapped array": json.dumps({"version": 1, "messages": CLEAN, "count": 2}),
    "objects over several lines": "\n".join(json.dumps(entry, indent=1) for entry in CLEAN),
    "blank lines": "\n\n" + jsonl(CLEAN).replace("}\n", "}\r\n  \r\n"),
    "no last line feed": jsonl(CLEAN).strip(),
    "aliases": jsonl(
        {"Timestamp": e["ts"], "ROLE": role, "Content": e["text"]}
        for e, role in zip(CLEAN, ["Human:", "ＡＩ"], strict=True)
    ),
    "epochs": jsonl(
        e | {"ts": ts} for e, ts in zip(CLEAN, [1784453400, "1783090800000"], strict=True)
    ),
    "csv": _ISO_CSV,
    "csv under a title": "Chat export\r\n\r\n" + _ISO_CSV,
    "utf-16 without a mark": jsonl(CLEAN).encode("utf-16-le"),
    "day first, as another row shows": _CSV.format("19/07/2026 09:30", "03/07/2026 15:00"),
    "spelled dates": _CSV.format('"Sun, 19 Jul 2026 18:30:00 GMT+9"', '"July 3, 2026 3:00 PM"'),
    "japanese dates": _CSV.format("2026年7月19日(日) 9時30分", "2026/7/3 午後3:00"),
    "semicolons, date and time apart": 'Date;Time;Speaker;Message\n19.07.2026;09:30;user;"Two, '
    '""quoted""\nlines 予算"\n03.07.2026;15:00;assistant;=1+1\n',
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_gives_the_clean_result(memory, form):
    clean = lossless.Memory("clean")
    clean.import_paths(write("clean.jsonl", CLEAN))
    report = memory.import_paths(write("saved.txt", SAVED_AS[form]))
    assert (report.problems, report.added, logged(memory)) == ([], 2, logged(clean))


def test_a_time_without_a_zone_is_local_and_the_report_says_so(home):
    memory = lossless.Memory(home, timezone="Asia/Tokyo")
    report = memory.import_paths(write("in.jsonl", [CLEAN[0] | {"ts": "2026-07-19 09:00"}]))
    assert logged(memory)[0]["ts"].startswith("2026-07-19T00:00")
    assert "Asia/Tokyo" in report.notes[0]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"ts": "2026-07-20T10:00:00Z", "role": "user", "text": "cut', "not valid JSON"),
        (b'{"ts": "2026-07-20T10:00:00Z", "role": "user"}', 'no "text"'),
        (b'{"ts": "03/04/2026", "role": "user", "text": "x"}', "date_order"),
        (b'{"ts": "2026-11-01 01:30", "role": "user", "text": "x"}', "daylight saving"),
        (b'{"ts": "July 3 2026 9:00 CST", "role": "user", "text": "x"}', "no single meaning"),
        (b'{"ts": "July 3", "role": "user", "text": "x"}', "not a full date"),
        (b'{"ts": 45000, "role": "user", "text": "x"}', "spreadsheet"),
        (b'{"ts": "2026-07-20", "role": "Ada", "text": "x"}', "user_name"),
        (b'{"ts": "2026-07-20", "role": "user", "text": "caf\xe9"}', "--encoding"),
        (b"[1, 2]", "not a JSON object"),
        (b'{"a":' * 100_000, "nested deeper"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_named_and_kept_and_the_rest_imported(memory, line, cause):
    configure(memory.home, 'timezone = "America/New_York"')
    good = jsonl(turns(2)).encode().splitlines(keepends=True)
    source = write("in.jsonl", good[0] + line + b"\n" + good[1])
    for _ in range(2):
        output = run("import", source, status=1).output
    assert f"{source}, line 2: " in output
    assert cause in output
    assert said(memory) == ["line 0", "line 1"]
    assert (memory.home / "rejected/input.raw").read_bytes() == line + b"\n"
    assert memory.status()["rejected"] == 1


def test_another_encoding_can_be_named(memory):
    source = write("in.csv", "日時,役割,本文\n2026/7/19 9:00,user,予算の話\n".encode("cp932"))
    run("import", source, "--encoding", "cp932")
    assert said(memory) == ["予算の話"]


def test_repeats_count_and_copies_do_not(memory):
    yes = {"ts": "2026-07-20T10:00:00Z", "role": "user", "text": "yes", "session": "a"}
    assert memory.import_paths(write("one.jsonl", [yes, yes])).added == 2
    assert (
        memory.import_paths(write("two.jsonl", [yes, yes, yes, yes | {"session": "b"}])).added == 2
    )
    configure(memory.home, 'user_name = "Renamed"')
    assert lossless.Memory(memory.home).import_paths("two.jsonl").added == 0


def test_standard_input_and_folders(memory):
    assert run_json("import", "-", input=jsonl(turns(3)))["added"] == 3
    write("folder/deep/a.jsonl", turns(5))
    write("folder/package.json", '{"name": "x"}')
    report = run_json("import", "folder")
    assert (report["added"], report["present"], report["rejected"]) == (2, 3, 0)
    assert "package.json" in report["notes"][0]
    shutil.rmtree("folder")
    assert memory.recall("2026-07-20").total == 5


def test_an_unknown_format_and_a_missing_file_are_named(memory):
    output = run("import", write("photo.jpg", b"\xff\xd8\xff"), status=1).output
    assert "format is unknown" in output
    assert "ChatGPT export" in output
    assert "nowhere.jsonl does not exist" in run("import", "nowhere.jsonl", status=1).output


def test_a_source_larger_than_the_spool_in_any_order(memory):
    lines = [t for day in range(1, 4) for t in turns(40, f"2026-07-0{day}", "x" * 150_000)]
    assert memory.import_paths(write("big.jsonl", lines[::2] + lines[1::2])).added == 120
    assert sorted(said(memory)) == sorted(line["text"] for line in lines)


def test_limits(memory, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 2000)
    monkeypatch.setattr(limits, "EXPANSION_FLOOR_BYTES", 10_000)
    report = memory.import_paths(write("a.jsonl", [*turns(1, prefix="x" * 3000), *turns(1)]))
    assert (report.added, "longer than the limit" in report.problems[0].cause) == (1, True)
    blank = jsonl(turns(1)).encode() + b"\n" * 3_000_000
    for bomb in (zipped({"a.jsonl": blank}), zstandard.compress(blank)):
        assert "expands" in memory.import_paths(write("bomb", bomb)).problems[0].cause
    nested = jsonl(turns(1)).encode()
    for _ in range(4):
        nested = zipped({"inner.zip": nested})
    assert "nest deeper" in memory.import_paths(write("n.zip", nested)).problems[0].cause
    with pytest.raises(lossless.LosslessError, match="limit of 10,000"):
        memory.recall("x" * 10_001)


def test_one_broken_conversation_does_not_stop_the_rest(memory):
    first, second, third = map(
        json.dumps, json.loads((TRANSCRIPTS / "chatgpt-conversations.json").read_bytes())
    )
    broken = first.replace('"Rye hydration"', '"Rye "hydration', 1)
    report = memory.import_paths(write("c.json", f"[{third},\n{broken},\n{second}]"))
    assert [problem.line for problem in report.problems] == [2]
    assert len(said(memory)) == 2
    assert broken.encode() in (memory.home / "rejected/input.raw").read_bytes()


def test_an_export_zip_with_shards_and_media(memory):
    first, *rest = json.loads((TRANSCRIPTS / "chatgpt-conversations.json").read_bytes())
    files = {"conversations-000.json": json.dumps([first]), "file_demo0001-loaf.png": b"picture"}
    files |= {"conversations-001.json": json.dumps({"conversations": rest}), "user.json": "{}"}
    report = memory.import_paths(write("export.zip", zipped(files)))
    assert (report.problems, report.notes, len(said(memory))) == ([], [], 8)
    assert [blob.read_bytes() for blob in (memory.home / "blobs").iterdir()] == [b"picture"]


def test_an_array_longer_than_the_reading_window(memory):
    lines = turns(300, prefix="予算\udc80" * 1000)
    assert memory.import_paths(write("a.json", json.dumps(lines))).problems == []
    assert said(memory) == [line["text"] for line in lines]


def test_notes_are_found_by_words_and_not_doubled_by_an_edit(memory):
    text = "# Glazes\n\nCeladon wants copper.\n\n# Kilns\n\nCone six.\n"
    note = write("notes/pottery.md", text)
    os.utime(note, (1784541600, 1784541600))
    assert memory.import_paths("notes").added == 0
    memory.import_paths("notes", notes=True)
    assert "".join(said(memory, "action")) == text
    assert memory.recall("2026-07-20").total == 0
    assert texts(memory.recall("celadon")) == ["# Glazes\n\nCeladon wants copper.\n\n"]
    write(note, text.replace("six", "ten"))
    assert memory.import_paths("notes", notes=True).added == 1


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["type", "text", "id"]), inner)
    ),
    max_leaves=3,
)


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list):
            yield from places(item)


@pytest.mark.parametrize("name", EXPECTED)
@settings(max_examples=30)
@given(data=st.data())
def test_values_of_the_wrong_shape_never_raise(memory, name, data):
    content = (TRANSCRIPTS / name).read_bytes()
    entries = [
        json.loads(x) for x in (content.split(b"\n")[:-1] if name.endswith("l") else [content])
    ]
    spots = list(places(entries))
    for _ in range(4):
        container, key = spots[data.draw(st.integers(0, len(spots) - 1))]
        container[key] = data.draw(JUNK)
    report = memory.import_paths(write("damaged", entries))
    assert report.added + report.present + report.rejected + report.skipped + len(report.notes)


@pytest.mark.parametrize("form", ["plain", "zstandard", "zip of zips", "utf-16"])
@settings(max_examples=60)
@given(
    st.sampled_from([*EXPECTED, "csv"]), st.floats(0, 1), st.integers(0, 400), st.binary(max_size=6)
)
def test_damaged_bytes_never_raise(memory, form, name, where, length, noise):
    content = FORMS[form](_ISO_CSV.encode() if name == "csv" else (TRANSCRIPTS / name).read_bytes())
    at = int(where * len(content))
    report = memory.import_paths(write("damaged", content[:at] + noise + content[at + length :]))
    assert report.files + report.rejected + len(report.notes)


def test_other_data_in_a_folder_is_not_taken_for_a_conversation(memory):
    write("folder/logs.json", json.dumps([{"timestamp": "2026-07-20T10:00Z", "message": "x"}]))
    write("folder/table.md", "| time | role | text |\n|---|---|---|\n")
    write(
        "folder/chat.json", json.dumps([e | {"conversation_id": "c", "title": "t"} for e in CLEAN])
    )
    report = memory.import_paths("folder", notes=True)
    assert (report.problems, len(said(memory)), len(said(memory, "action"))) == ([], 2, 1)


def test_many_small_files_read_the_log_and_the_rejected_input_once(memory):
    """Counts files opened rather than seconds, which `benchmarks/importing.py` does."""
    for number in range(60):
        write(f"in/{number}.jsonl", jsonl(turns(2, prefix=str(number))) + f"{{bad {number}\n")
    script = (
        "import lossless, sys\n"
        "def note(event, details):\n"
        "    if event == 'open' and details[1] in ('r', 'rb'): print(details[0])\n"
        "sys.addaudithook(note); lossless.Memory().import_paths('in')"
    )
    opened = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert len(said(memory)) == 120
    assert len([name for name in opened if "2026-07-20" in name or "/rejected/" in name]) <= 4
