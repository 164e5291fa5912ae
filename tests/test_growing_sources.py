"""A source that is read in pieces, at any cuts, gives what one import gives."""

import io
import json
import os
from collections import Counter

import pytest
from helpers import (
    TRANSCRIPTS,
    claude_line,
    configure,
    jsonl,
    logged,
    queue_line,
    said,
    texts,
    write,
)
from hypothesis import given, settings
from hypothesis import strategies as st

import lossless
from lossless.live import hook

TURNS = [
    {"ts": f"2026-07-01T10:00:0{n // 2}Z", "role": "user", "text": "はい ok"} for n in range(6)
]
GROWING = {path.name: path.read_bytes() for path in sorted(TRANSCRIPTS.glob("*.jsonl"))}
GROWING["generic.jsonl"] = jsonl(TURNS).encode()
CSV = "".join(f"{line['ts']},user,{line['text']}\n" for line in TURNS)


def by_import(memory, path):
    memory.import_paths(path)


def by_watch(memory, path):
    configure(memory.home, f'sources = ["{path}"]')
    list(memory.watch(once=True, embed=False))


def by_hook(memory, path):
    payload = json.dumps({"hook_event_name": "Stop", "transcript_path": str(path)})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(payload.encode())))
        hook.main(["--home", str(memory.home), "hook"])


def speech_and_actions(memory):
    kept = (record for record in logged(memory) if record["type"] != "meta")
    return Counter(tuple(record.values()) for record in kept)


def assert_same_in_pieces(folder, content, pieces, last):
    """`pieces` are (the share of the content that is written, the way it is then read)."""
    whole, pieced = lossless.Memory(folder / "whole"), lossless.Memory(folder / "pieced")
    path = write(folder / "sources/s.jsonl", b"")
    cuts = [(int(share * len(content)), way) for share, way in pieces]
    # Half of the cuts are moved to the end of their line, where the most depends on them.
    cuts = [(cut if cut % 2 else content.find(b"\n", cut) + 1, way) for cut, way in cuts]
    for cut, way in [*sorted(cuts, key=lambda piece: piece[0]), (len(content), last)]:
        with path.open("ab") as file:
            file.write(content[file.tell() : cut])
        way(pieced, path)
    whole.import_paths(path)
    assert speech_and_actions(pieced) == speech_and_actions(whole)
    return pieced, whole


WAYS = st.sampled_from([by_import, by_watch, by_hook, by_hook])
PIECES = st.lists(st.tuples(st.integers(0, 1000).map(lambda n: n / 1000), WAYS), max_size=8)


@pytest.mark.parametrize("name", GROWING)
@settings(max_examples=12)
@given(pieces=PIECES)
def test_every_growing_format(tmp_path_factory, name, pieces):
    last = by_watch if name.startswith("generic") else by_hook
    assert_same_in_pieces(tmp_path_factory.mktemp("pieces"), GROWING[name], pieces, last)


@pytest.mark.parametrize("name", GROWING)
def test_a_line_at_a_time(tmp_path, name):
    content = GROWING[name]
    ends = [at for at in range(len(content)) if content[at] == ord("\n")]
    pieces = [((end - end % 2 + 0.5) / len(content), by_import) for end in ends]
    assert_same_in_pieces(tmp_path, content, pieces, by_import)


def test_a_followed_csv_is_not_read_in_the_middle_of_a_row(tmp_path):
    pieces = [(step / 40, by_watch) for step in range(40)]
    pieced, _ = assert_same_in_pieces(tmp_path, f"ts,role,text\n{CSV}".encode(), pieces, by_watch)
    assert said(pieced) == ["はい ok"] * 6


def claude_event(number, kind, text):
    """Two events share each second, so that twins occur."""
    second = number // 2
    if kind in ("enqueue", "remove"):
        return queue_line(second, kind, text)
    if kind in ("dequeue", "popAll"):
        return queue_line(second, kind)
    if kind == "attachment":
        attachment = {"type": "queued_command", "prompt": text}
        return claude_line(second, "", uuid=str(number), type=kind, attachment=attachment)
    if kind == "repeat":
        return claude_line(second, "repeated", uuid="same")
    if kind == "result":
        return claude_line(second, [{"type": "tool_result", "content": text}], uuid=str(number))
    return claude_line(second, text, role=kind, uuid=str(number))


KINDS = "enqueue enqueue remove dequeue popAll attachment repeat result user assistant"
EVENTS = st.tuples(st.sampled_from(KINDS.split()), st.sampled_from(["go on", "fix the buzzer"]))


@settings(max_examples=120)
@given(events=st.lists(EVENTS, min_size=3, max_size=12), pieces=PIECES)
def test_any_use_of_the_queue(tmp_path_factory, events, pieces):
    lines = [claude_event(number, *event) for number, event in enumerate([("user", "hi"), *events])]
    content, folder = jsonl(lines).encode(), tmp_path_factory.mktemp("queue")
    pieced, whole = assert_same_in_pieces(folder, content, pieces, by_watch)

    def unsent(memory):
        shown = texts(memory.recall("2026-07-01", None, type="meta"))
        return Counter(text for text in shown if "not sent" in text)

    assert unsent(pieced) == unsent(whole)
    for kind, text in events:
        assert kind != "enqueue" or any(text in record["text"] for record in logged(pieced))


def test_a_queued_prompt_that_is_delivered_is_no_longer_shown_as_unsent(memory):
    lines = [claude_line(1, "start"), queue_line(2, "enqueue", "also fix the buzzer")]
    memory.import_paths(write("s.jsonl", lines))
    (unsent,) = memory.recall("buzzer", type="meta")
    assert unsent.text == "Queued, not sent:\nalso fix the buzzer"
    memory.import_paths(write("s.jsonl", [*lines, claude_line(3, "also fix the buzzer")]))
    assert said(memory) == ["start", "also fix the buzzer"]
    assert texts(memory.recall("buzzer", type="meta")) == [
        "Queued, then sent:\nalso fix the buzzer"
    ]
    assert memory.show(unsent.id)[0].text == unsent.text
    assert memory.verify().ok


def test_the_queue_as_claude_code_writes_it(memory):
    """The first prompt's attachment precedes its `remove`, and the second's follows it."""

    def attachment(text):
        fields = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": text}}
        return claude_line(1, "", uuid=text, **fields)

    command = "<command-name>/fix</command-name>\n<command-args>the\nglaze</command-args>"
    lines = [
        *[queue_line(2, "enqueue", "one"), queue_line(2, "enqueue", "two"), attachment("one")],
        *[queue_line(3, "remove", "one"), queue_line(3, "remove", "two"), attachment("two")],
        claude_line(4, "noted", role="assistant"),
        *[queue_line(5, "enqueue", "/fix the\nglaze"), queue_line(5, "dequeue")],
        claude_line(6, command),
        *[queue_line(7, "enqueue", "/clear"), queue_line(7, "dequeue")],
    ]
    memory.import_paths(write("s.jsonl", lines))
    assert said(memory)[:3] == ["one", "two", "noted"]
    assert [text for text in said(memory, "meta") if "Queued" in text] == [
        "Queued, then sent:\n/clear"
    ]


def test_a_source_that_is_rewritten_at_the_same_size_is_read_again(memory):
    lines = [claude_line(1, "a" * 900), claude_line(2, "before"), claude_line(3, "z" * 900)]
    path = write("s.jsonl", lines)
    by_hook(memory, path)
    write(path, path.read_bytes().replace(b"before", b"BEFORE"))
    os.utime(path, (1e9, 1e9))
    by_hook(memory, path)
    assert said(memory)[1::2] == ["before", "BEFORE"]


def test_a_watcher_keeps_the_zone_that_it_was_given(memory):
    source = write("in.jsonl", [{"ts": "2026-07-21 21:00:00", "role": "user", "text": "Hi."}])
    configure(memory.home, f"sources = [{json.dumps(str(source.absolute()))}]")
    list(lossless.Memory(memory.home, timezone="Asia/Tokyo").watch(once=True, embed=False))
    assert [line.ts[:16] for line in memory.lines()] == ["2026-07-21T12:00"]
