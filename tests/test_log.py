"""The log keeps text exactly, and the home is private and versioned."""

import shutil
import stat
import sys

import pytest
from helpers import DATA, NOW, ROOT, configure, logged, run, run_json, said, texts, write
from hypothesis import given, settings
from hypothesis import strategies as st

import lossless

AWKWARD = [
    "  padded\t\r\n",
    "a\u2028b\x85c",
    "nul\0byte",
    "lone \udcb2 one",
    "\\udcb2",
    "e\u0301 ｆｕｌｌ 🌊",
]


@pytest.mark.parametrize("text", AWKWARD, ids=ascii)
def test_text_survives_from_import_to_json(memory, text):
    run("import", write("in.jsonl", [{"ts": "2026-07-20T10:00:00Z", "role": "user", "text": text}]))
    assert [hit["text"] for hit in run_json("recall", "2026-07-20")["hits"]] == [text]
    assert len((memory.home / "log/2026-07-20.jsonl").read_text("utf-8").splitlines()) == 1


@settings(max_examples=40)
@given(
    st.text(st.characters(exclude_categories=()), max_size=30).filter(
        lambda t: not any("\ud800" <= c < "\udc00" for c in t)
    )
)
def test_any_text_comes_back(memory, text):
    assert memory.show(memory.append(text, session=text))[0][5:8] == (text, None, text)


def test_a_record_has_seven_fields_and_lies_in_its_utc_day(memory):
    record_id = memory.append("hello", session="s", ts="2026-07-21T08:30:00+09:00")
    assert logged(memory) == [
        {"ts": "2026-07-20T23:30:00.000000Z", "actor": "user", "role": "user", "type": "text"}
        | {"text": "hello", "model": None, "session": "s"}
    ]
    assert record_id == 20654 << 24 | 1


def test_the_same_words_appended_twice_are_two_records(memory):
    assert memory.append("yes", ts=NOW) != memory.append("yes", ts=NOW)
    assert said(memory) == ["yes", "yes"]


def test_a_torn_last_line_does_not_swallow_the_next(memory):
    memory.append("first", ts=NOW)
    with (memory.home / "log/2026-07-23.jsonl").open("ab") as file:
        file.write(b'{"ts": "2026-07-23T15:00:01.000000Z", "te')
    memory.index()
    record_id = memory.append("second", ts=NOW)
    assert texts(memory.recall("2026-07-23")) == ["first", "second"]
    assert memory.show(record_id)[0].text == "second"


@pytest.mark.parametrize(
    "fields",
    [{"role": "robot"}, {"type": "note"}, {"ts": "soon"}, {"ts": "1969-01-01"}, {"session": 3}],
)
def test_a_bad_field_is_refused_and_nothing_written(memory, fields):
    with pytest.raises(lossless.LosslessError):
        memory.append("text", **fields)
    assert logged(memory) == []


@pytest.mark.skipif(sys.platform == "win32", reason="no POSIX modes")
def test_only_the_owner_can_read_the_home(sample):
    paths = [sample.home, *sample.home.rglob("*")]
    assert [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_a_newer_format_is_refused(memory):
    write(memory.home / "lossless-format", "5\n")
    assert "format version 5" in run("status", status=1).output


def test_a_home_of_format_1_opens_whole(home):
    shutil.copytree(DATA / "home-v1", home)
    memory = lossless.Memory(home)
    stored = sorted(logged(memory), key=lambda record: record["ts"])
    hits = [h for t in ("text", "action", "meta") for h in memory.recall("in 2026", None, type=t)]
    fields = [
        {k: h.to_dict()[k] for k in stored[0]} for h in sorted(hits, key=lambda h: (h.ts, h.id))
    ]
    assert fields == stored
    assert len(stored) == 36
    assert [(m.text, m.priority, m.done) for m in memory.lll.list(all=True)] == [
        ("tide clock", "high", False),
        ("表盘", "normal", True),
    ]
    assert memory.verify().ok
    assert memory.status()["rejected"] == 1
    # Its keys and its tombstone still stand for the same lines.
    assert memory.import_paths([DATA / "home-v1"]).added == 0
    # Only words that the first reader left inside an action are added, as speech.
    before = said(memory)
    assert memory.import_paths([DATA / "transcripts/claude-code.jsonl"]).added == 2
    assert [text for text in said(memory) if text not in before] == [
        "flash the spare board, never the kitchen one",
        "mention the lunar period fix",
    ]
    assert "Good night." not in said(memory)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ('\ntimezon = "UTC"', 'line 2: "timezon" is not a setting. Did you mean "timezone"?'),
        ('timezone = "Tokyo"', 'Did you mean "Asia/Tokyo"?'),
        ("timezone = Asia/Tokyo", "line 1"),
        ('languages = ["english"]', "not a language code"),
        ('interval = "soon"', "number of seconds"),
        ("sources = 3", "list of text"),
    ],
)
def test_a_bad_setting_is_named(home, setting, message):
    configure(home, setting)
    output = run("status", status=1).output
    assert "config.toml" in output
    assert message in output


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_as_editors_save_them(home, encoding):
    configure(home, 'TimeZone = "asia/tokyo"\r\nuser-name = "陽子"\r\n'.encode(encoding))
    memory = lossless.Memory(home)
    memory.append("hi", ts="2026-07-21 09:00")
    assert (logged(memory)[0]["actor"], logged(memory)[0]["ts"][:13]) == ("陽子", "2026-07-21T00")
    assert lossless.Memory(home, timezone="UTC").status()["timezone"] == "UTC"


def test_the_public_names():
    manual = (ROOT / "docs/python.md").read_text("utf-8")
    assert [name for name in lossless.__all__ if f"`{name}`" not in manual] == []
    assert all(getattr(lossless, name) for name in lossless.__all__)
