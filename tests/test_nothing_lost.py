"""Each text of a source is in the log, in rejected/, or under a field that is bookkeeping."""

import base64
import json
import re
from contextlib import suppress
from html import unescape

import pytest
from helpers import DATA, Rollout, claude_line, logged, made_up, result, said, use, write

import lossless
from lossless import limits
from lossless.importers import formats
from lossless.importers.source import Source

REPORTED = json.loads((DATA / "reported/expected.json").read_text())
SAMPLES = [
    path
    for folder in ("transcripts", "misread", "reported", "written-by-assistants")
    for path in sorted((DATA / folder).rglob("*.json*"))
    if path.name not in ("expected.json", "session_index.jsonl")
]
PICTURE = base64.b64encode(b"\x89PNG\r\n\x1a\n" + made_up(9000).encode()).decode()


def words_in(text):
    """A reader may cut a text into parts, or write JSON out, but every word stays.

    Lossless's own quotations, a label, a wrapper's tags and a picture's base64 are not words.
    """
    text = re.sub(
        r"(?s)lossless-memory.*?/lossless-memory|\A(?:Prompted|Branched)", " ", unescape(text)
    )
    text = re.sub(r"</?[\w-]+>|(?:data:\S+base64,)?[A-Za-z0-9+/]{60,}=*", " ", text)
    return set(re.findall(r"[^\W_]+", re.sub(r"\\+[nrt]", " ", text)))


def values_in(path):
    text = path.read_text("utf-8")
    at, decode = 0, json.JSONDecoder().raw_decode
    with suppress(ValueError):  # at the end, or at a last line that is half written
        while True:
            value, at = decode(text, len(text) - len(text[at:].lstrip()))
            yield value


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_every_text_of_a_sample_is_kept_or_listed_as_bookkeeping(memory, path):
    memory.import_paths(path)
    kept = [each for record in logged(memory, companions=True) for each in record.values() if each]
    kept += (file.read_text("utf-8") for file in memory.home.glob("rejected/*"))
    held, known = set().union(*map(words_in, kept)), formats.detect(Source.of_file(path))
    lost = [text for text in known.texts_in(list(values_in(path))) if words_in(text) - held]
    assert lost == []


@pytest.mark.parametrize("name", REPORTED)
def test_inputs_that_were_reported_as_misread(home, name):
    expected = REPORTED[name]
    memory = lossless.Memory(home, timezone=expected.get("timezone", "UTC"))
    assert memory.import_paths(DATA / "reported" / name).problems == []
    speech, texts = list(memory.lines(type="text")), [record["text"] for record in logged(memory)]
    found = {"said": speech, "withdrawn": [line for line in speech if line.withdrawn]}
    for key in found.keys() & expected.keys():
        assert [line.text.strip() for line in found[key]] == expected[key]
    assert set(expected.get("the_person", ())) <= {x.text for x in speech if x.role == "user"}
    assert all(part in "\n".join(texts) for part in expected.get("kept", ()))
    assert all(sum(part in text for text in texts) == 1 for part in expected.get("once", ()))
    for query, best in expected.get("first", {}).items():
        assert {hit.text for hit in memory.recall(query, len(best))} == set(best)
    assert memory.import_paths(DATA / "reported" / name).added == 0


NEW = {"in_a_new_field": "the zeppelin"}
TEN = 1784628000
HEADER = {"sessionId": "g", "projectHash": "h", "startTime": TEN}


@pytest.mark.parametrize(
    "lines",
    [
        [claude_line(0, "", role="assistant", message={"content": []} | NEW)],
        [
            {
                "timestamp": TEN,
                "type": "response_item",
                "payload": {"type": "message", "role": "user"} | NEW,
            }
        ],
        [HEADER, {"id": "1", "type": "gemini", "content": ""} | NEW],
        [[{"id": "c", "create_time": TEN, "mapping": {"a": {"message": {"role": "user"} | NEW}}}]],
        [[{"uuid": "c", "chat_messages": [{"sender": "human", "created_at": TEN} | NEW]}]],
        [
            [
                {
                    "chat": {
                        "history": {
                            "messages": {"a": {"role": "assistant", "timestamp": TEN} | NEW}
                        }
                    }
                }
            ]
        ],
        [{"sessionId": "c", "requests": [{"timestamp": TEN, "message": "Hello"} | NEW]}],
        [{"is_user": False, "mes": "", "send_date": TEN} | NEW],
    ],
)
def test_a_message_that_yields_no_text_is_kept_whole_and_counted(memory, lines):
    report = memory.import_paths(write("t.json", lines))
    assert (report.kept_whole, "1 kept whole" in str(report), report.problems) == (1, True, [])
    assert "the zeppelin" in said(memory, "meta")[-1]


def test_white_space_is_kept_but_is_no_speech(memory):
    memory.import_paths(write("s.jsonl", [claude_line(0, "\n\n", role="assistant")]))
    assert (said(memory), said(memory, "meta")[-1]) == ([], "\n\n")


def test_a_plan_that_starts_a_session_is_its_title_opening_and_request(memory):
    plan = "Implement the following plan:\n\n# Label the jars\n\nPrint zeppelin labels."
    lines = [claude_line(0, plan, planContent="…"), claude_line(1, "commit this")]
    chatter = [use(2, "Bash", command="ls"), result(3, 2, "zeppelin.txt"), claude_line(4, "thanks")]
    memory.import_paths(
        [write("s.jsonl", lines), write("t.jsonl", [x | {"sessionId": "t"} for x in chatter])]
    )
    first, _ = memory.sessions("zeppelin")
    assert (first.title, first.opening) == ("Label the jars", plan)
    assert memory.recall("zeppelin").hits[0].text == plan


def test_screenshots_become_blobs_however_they_are_wrapped(memory):
    rollout, block = (
        Rollout("10:00:00"),
        {"type": "image", "data": PICTURE, "mimeType": "image/png"},
    )
    rollout.add(
        "10:00:01",
        "event_msg",
        {"type": "mcp_tool_call_end", "result": {"Ok": {"content": [block]}}},
    )
    for output in (json.dumps([block]), f'cut short: "{PICTURE}", "more'):
        rollout.add("10:00:02", "response_item", {"type": "function_call_output", "output": output})
    memory.import_paths([rollout.path, write("s.jsonl", [result(0, 0, f"Here: {PICTURE}")])])
    lines = [line for line in memory.lines() if not line.is_bookkeeping]
    assert [(len(line.blobs), len(line.text) < 300) for line in lines] == [(1, True)] * 4
    assert [path.suffix for path in memory.home.glob("blobs/*")] == [".png"]


@pytest.fixture
def small_limit(monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 2 << 20)
    return 'a "quoted" ]} \\ line\n' * 250_000


def test_a_compaction_past_the_limit_loses_only_what_it_repeats(memory, small_limit):
    rollout = Rollout("10:00:00")
    history = [{"content": [{"text": text}]} for text in (small_limit, "The summary.")]
    rollout.add("10:00:01", "compacted", {"message": "", "replacement_history": history})
    assert memory.import_paths(rollout.turn("10:00:02", "Go on").path).problems == []
    assert ("The summary." in said(memory, "meta"), said(memory)) == (True, ["Go on", "Noted."])


@pytest.mark.parametrize("form", ["csv", "csv on one line", "json"])
def test_rows_after_a_value_past_the_limit_are_read(memory, small_limit, form):
    texts = ["before", small_limit.replace("\n", " ") if "one" in form else small_limit, "after"]
    content = json.dumps([{"ts": TEN, "role": "user", "text": text} for text in texts], indent=1)
    if form != "json":
        cells = (text.replace('"', '""') for text in texts)
        content = "ts,role,text\n" + "".join(f'{TEN},user,"{cell}"\n' for cell in cells)
    (problem,) = memory.import_paths(write(f"t.{form.split()[0]}", content)).problems
    assert ("longer than the limit" in problem.cause, problem.line) == (
        True,
        7 if form == "json" else 3,
    )
    assert said(memory) == ["before", "after"]


@pytest.mark.parametrize("around", ["{}", "Here it is:\n\n```csv\n{}```\nAnything else?\n"])
def test_a_table_in_a_fence_with_a_fence_in_a_cell(memory, around):
    cell = "# Heading\n```python\nf(a, b)\n```"
    content = around.format(f'ts,role,text\n{TEN},user,"{cell}"\n{TEN},assistant,Yes\n')
    assert memory.import_paths(write("t.csv", content)).problems == []
    assert said(memory) == [cell, "Yes"]


def test_takeout_cuts_only_what_shows_itself_to_be_a_label(memory):
    titles = [
        "Eingegebener Prompt: eins",
        "Eingegebener Prompt: zwei: drei",
        "Verzweigt Fehler: vier",
    ]
    answer = {"header": "Gemini", "safeHtmlItem": [{"html": "ok"}]}
    entries = [answer | {"title": title, "time": TEN + n} for n, title in enumerate(titles)]
    memory.import_paths(write("MyActivity.json", json.dumps(entries)))
    assert said(memory)[::2] == ["eins", "zwei: drei", "Verzweigt Fehler: vier"]
