"""A programmer's questions, beside one FTS5 table ordered by bm25.

    python benchmarks/score_coding.py [FOLDER OF CLAUDE CODE TRANSCRIPTS]

Without a folder it scores the generated history. The questions are made from the history, and
each is asked in every wording. A figure is the share answered within five lines; a last edit must
be the first line.
"""

import re
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from statistics import mean
from typing import NamedTuple

import baseline
import coding_history
from measuring import row
from sqlite_utils import Database

from lossless import Line, Memory

WORDINGS = {
    "A pasted error": [
        "{}",
        "have we seen this before? {}",
        "The build broke again this afternoon.\n> npm test\n{}\nDone in 3.2s\nCan you look?",
    ],
    "A command, by its description": [
        "what command did we use to {}?",
        "which command was it to {}",
        "remind me what we ran to {}",
        "how did we {}?",
    ],
    "A command, by its prompt": [
        "what command did we use to {}?",
        "what did you run to {}?",
        "{} command",
    ],
    "A file's last edit": [
        "when did we last edit {}?",
        "the last time we changed {}",
        "what was the most recent change to {}?",
        "{}を最後に編集したのはいつ？",
    ],
    "The reason for a choice": ["why did we choose {}?", "what did we decide about {}?"],
}
_MAX_OF_A_KIND = 60
_ERROR = re.compile(r"(?i)[^-+@/]{0,60}(?:error|fatal|panic|failed)\b.*:.{15,120}")
_COLOUR = re.compile(r"\x1b\[\d*m")


class Question(NamedTuple):
    kind: str
    text: str
    limit: int
    is_right: Callable[[str, str], bool]  # of a line's time and text


def questions(memory: Memory, known: coding_history.Known | None = None) -> Iterator[Question]:
    known = known or coding_history.Known({}, {})
    actions = list(memory.lines(type="action"))
    answers = {
        "A pasted error": {error: error for error in _errors(actions)},
        "A command, by its description": _described_commands(actions),
        "A command, by its prompt": known.commands_by_prompt,
        "The reason for a choice": known.reasons,
    }
    for kind, wanted in answers.items():
        for words, answer in _some_of(wanted):
            for wording in WORDINGS[kind]:
                yield Question(kind, wording.format(words), 5, _holds(answer))
    for name, edit in _some_of(_last_edits(actions)):
        for wording in WORDINGS["A file's last edit"]:
            yield Question("A file's last edit", wording.format(name), 1, _is_line(edit))


def _holds(answer: str) -> Callable[[str, str], bool]:
    return lambda ts, text: answer in _COLOUR.sub("", text)


def _is_line(line: Line) -> Callable[[str, str], bool]:
    return lambda ts, text: (ts, text) == (line.ts, line.text)


def _some_of(answers: dict) -> list[tuple]:
    ordered = sorted(answers.items())
    return ordered[:: max(len(ordered) // _MAX_OF_A_KIND, 1)][:_MAX_OF_A_KIND]


def _errors(actions: list[Line]) -> set[str]:
    outputs = (_COLOUR.sub("", line.text) for line in actions if line.role != "assistant")
    return {x.strip() for text in outputs for x in text.splitlines() if _ERROR.fullmatch(x.strip())}


def _described_commands(actions: list[Line]) -> dict[str, str]:
    described = []
    for line in actions:
        found = re.search(r"^description: (\S+(?: \S+){3,})$", line.text, re.MULTILINE)
        if found and line.text.startswith("Bash\n"):
            described.append((found[1][0].lower() + found[1][1:], line.text))
    uses = Counter(description for description, _ in described)
    return {description: text for description, text in described if uses[description] == 1}


def _last_edits(actions: list[Line]) -> dict[str, Line]:
    edits = {}
    for line in actions:
        found = re.search(r"^file_path: (.+)$", line.text, re.MULTILINE)
        if found and re.match(r"(?:Edit|MultiEdit|Write)\n", line.text):
            edits[PurePosixPath(found[1]).name] = line
    return edits


def generate(transcripts: Path) -> coding_history.Known:
    transcripts.mkdir(parents=True, exist_ok=True)
    return coding_history.write(transcripts)


def remembered(home: Path, transcripts: Path | None) -> tuple[Memory, list[Question]]:
    """A memory of these transcripts, or of the generated history, and its questions."""
    known = None
    if transcripts is None:
        known = generate(transcripts := home / "transcripts")
    memory = Memory(home / "memory", timezone="UTC")
    memory.import_paths([transcripts])
    return memory, list(questions(memory, known))


def is_answered(memory: Memory, question: Question) -> bool:
    hits = memory.recall(question.text, question.limit, semantic="off")
    return any(question.is_right(hit.ts, hit.text) for hit in hits)


def is_answered_plainly(plain: Database, question: Question) -> bool:
    rows = baseline.search(plain, re.findall(r"[^\W_]+", question.text))[: question.limit]
    return any(question.is_right(ts, text) for ts, _, _, _, text, *_ in rows)


def main(transcripts: Path | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        memory, asked = remembered(Path(folder), transcripts)
        baseline.build(memory.home / "log", Path(folder, "plain.db"))
        plain = Database(Path(folder, "plain.db"))
        row("Question", "Asked", "Lossless", "Baseline")
        row(*["---"] * 4)
        for kind in WORDINGS:
            of_kind = [question for question in asked if question.kind == kind]
            if of_kind:
                ours = mean(is_answered(memory, question) for question in of_kind)
                theirs = mean(is_answered_plainly(plain, question) for question in of_kind)
                row(kind, str(len(of_kind)), f"{ours:.2f}", f"{theirs:.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
