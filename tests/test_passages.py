"""Cutting lines into passages, and embedding each once."""

from helpers import Transcript, write
from hypothesis import given
from hypothesis import strategies as st

import lossless
from lossless.index import passages

PIECES = [
    "word ",
    "A sentence. ",
    "\n",
    "\n\n",
    "- an item\n",
    "猫が寝ている。",
    "x" * 250,
    "🎉",
    " ",
]


class Listening:
    name = "listening"

    def __init__(self):
        self.heard = []

    def encode(self, texts):
        self.heard += texts
        return [[len(text), 1] for text in texts]


@given(st.lists(st.sampled_from(PIECES), max_size=200).map("".join))
def test_passages_are_short_and_together_hold_every_word(text):
    found = [text[start:end] for start, end in passages.spans(text)]
    assert all(len(each.encode()) <= passages.MAX_BYTES for each in found)
    assert "".join("".join(found).split()) == "".join(text.split())


def test_a_passage_ends_where_the_text_does():
    sentence, item = "The glaze crawled at cone six again. ", "- fire the test tiles on Monday\n"
    text = f"# Plan\n\n{sentence * 8}\n\n{item * 30}\n{sentence * 30}"
    found = [text[start:end] for start, end in passages.spans(text)]
    assert found[0] == f"# Plan\n\n{sentence * 8}".strip()
    assert all(each.endswith(("again.", "Monday")) for each in found)


def test_speech_plans_notes_and_commands_are_embedded_and_what_recurs_only_once(home):
    ending = "If you need more, read the transcript. " * 6 + "It is at /t/{}.jsonl"
    for name in "ab":
        transcript = Transcript(f"{name}.jsonl", session=name)
        plan = f"Implement the following plan:\n\n{f'Step {name} comes next. ' * 12}"
        transcript.user(f"{plan}\n\n{ending.format(name * 32)}")
    transcript.tool("Bash", {"command": "make glaze", "description": "Mix it"}, "an output")
    write("notes/2026-07-21.md", "Buy more feldspar.")
    memory = lossless.Memory(home, embedder=(embedder := Listening()))
    memory.import_paths(["a.jsonl", "b.jsonl", "notes"], notes=True)
    memory.embed()
    wanted = ["Step a", "Step b", "read the transcript", "Mix it", "feldspar", "an output"]
    assert [sum(x in text for text in embedder.heard) for x in wanted] == [1, 1, 1, 1, 1, 0]
