"""No line, however odd, stops the memory."""

import subprocess
import sys

import pytest
from helpers import NOW, ROOT, run, texts

from lossless.index import japanese
from lossless.toolcalls import calls
from lossless.when.mentions import Finder


class Panic(BaseException):
    """As a Rust library raises."""


def test_a_date_just_after_a_number_is_read(memory):
    memory.append("the kiln is hot")
    odd = memory.append("2011 发表，2011年")
    assert texts(memory.recall("kiln"), "exact") == ["the kiln is hot"]
    assert [hit.id for hit in memory.recall("发表", 1)] == [odd]
    assert memory.verify(repair=True).to_dict() | {"records": 0} == {
        "ok": True,
        "records": 0,
        "problems": [],
        "repaired": [],
        "notes": [],
    }


def test_words_after_a_nul_are_found(memory):
    line = memory.append("\0binary junk, then the thermocouple")
    assert [hit.id for hit in memory.recall("thermocouple")] == [line]
    assert memory.verify().ok


@pytest.mark.parametrize("query", ["\u200d\n", ', "session": "ja"', '"\u0301"'])
def test_a_question_of_stray_marks_is_answered(memory, query):
    memory.append('a "session" \u200d in "ja" e\u0301')
    result = memory.recall(query)
    assert all(result.excerpt(hit, 20) for hit in result)


@pytest.mark.parametrize("error", [IndexError, ValueError, Panic])
@pytest.mark.parametrize(
    ("owner", "name", "text", "fields"),
    [
        (Finder, "mentions_in", "the zeppelin lands on Friday", {}),
        (japanese, "content_words", "zeppelin に乗った", {}),
        (calls, "from_text", "Read\npath: zeppelin", {"role": "assistant", "type": "action"}),
    ],
)
def test_a_line_that_trips_a_step_stays_findable_and_is_named(
    memory, monkeypatch, owner, name, text, fields, error
):
    step = getattr(owner, name)

    def tripping(*arguments):
        if text in arguments:
            raise error
        return step(*arguments)

    monkeypatch.setattr(owner, name, tripping)
    odd = memory.append(text, ts=NOW, session="odd", **fields)
    memory.append("The dentist is tomorrow.", ts=NOW)
    assert [hit.id for hit in memory.recall("zeppelin")] == [odd]
    assert texts(memory.mentions("2026-07-24", "2026-07-24")) == ["The dentist is tomorrow."]
    assert f"Note: Record {odd}: " in run("verify").output

    memory.forget([odd])
    assert (memory.recall("zeppelin").total, memory.verify().notes) == (0, [])


def test_spliced_text_can_be_indexed_and_asked():
    command = [sys.executable, ROOT / "benchmarks/fuzz.py", "2"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout == "0 failures in 2,000 texts.\n", done.stderr
