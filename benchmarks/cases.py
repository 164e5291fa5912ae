"""Every set of questions in one shape, for fitting. Each is cut into three folds."""

import json
import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

import score_coding
import score_questions
import score_recall
from sqlite_utils import Database

from lossless import Line, Memory
from lossless.recall import lexicon

FOLDS = 3
Test = Callable[[Line], bool]


class Case(NamedTuple):
    set: str
    fold: int
    memory: Memory
    query: str
    now: datetime | None
    wanted: Sequence[Test]  # some line should pass each
    limit: int = 5
    stale: Test = lambda line: False
    has_vectors: bool = True

    def score(self, lines: Sequence[Line]) -> float:
        lines = lines[: self.limit]
        current = [self.stale(x) and not self.wanted[0](x) for x in lines] + [True]
        lines = lines[: current.index(True)]
        return sum(any(map(test, lines)) for test in self.wanted) / len(self.wanted)

    def ask(self, semantic: str) -> float:
        return self.score(self.memory.recall(self.query, self.limit, self.now, semantic).hits)


def labelled(file: Path, work: Path, fold: int | None = None) -> Iterator[Case]:
    """A life is one fold, so that it is judged by weights from other lives and languages."""
    memory, spec = score_questions.remembered(file, work / file.stem, embed=True)
    name = "Lives" if file.stem.endswith("life") else "Older" if fold is not None else "Team"
    for number, each in enumerate(spec["questions"]):
        right, stale = (
            partial(score_questions.contains, parts=each.get(x, ())) for x in ("any_of", "stale")
        )
        its_fold = number % FOLDS if fold is None else fold
        yield Case(name, its_fold, memory, each["query"], spec["now"], [right], 5, stale)


def _of_turns(name, fold, turns, questions, folder: Path) -> Iterator[Case]:
    folder.mkdir(exist_ok=True)
    memory, keys = score_recall.remember(turns, folder)
    memory.embed()
    times = {key: time for time, key in keys.items()}
    for question, evidence in questions:
        wanted = [lambda x, t=times[key]: datetime.fromisoformat(x.ts) == t for key in evidence]
        yield Case(name, fold, memory, question, max(keys) + timedelta(minutes=50), wanted, 10)


def locomo(folder: Path, work: Path) -> Iterator[Case]:
    for number, file in enumerate(sorted(folder.glob("*.json"))):
        conversation = json.loads(file.read_text())
        turns = score_recall.locomo_turns(conversation)
        questions = score_recall.locomo_questions(conversation, turns)
        cases = list(_of_turns("LoCoMo", number % FOLDS, turns, questions, work / f"l{number}"))
        yield from cases
        yield from wordings(cases[0].memory, "text", 40)


def temporal(folder: Path, work: Path) -> Iterator[Case]:
    tests = json.loads((folder / "TestData/content_time_qs/content_time_qs.json").read_text())
    for number, file in enumerate(sorted(folder.glob("ConversationData/*.json"))):
        turns = score_recall.temporal_turns(json.loads(file.read_text()))
        items = (item for item in tests.get(f"file_{file.stem}", []) if item["relevant_docs"])
        questions = [(item["questions"][0], item["relevant_docs"]) for item in items]
        yield from _of_turns(
            "Time and content", number % FOLDS, turns, questions, work / f"t{number}"
        )


def coding(work: Path, transcripts: Path | None, every: int) -> Iterator[Case]:
    memory, questions = score_coding.remembered(work, transcripts)
    # A last edit is found by its place in time, and a pasted error by its text: neither by weights.
    ranked = [each for each in questions if each.limit > 1 and each.kind != "A pasted error"]
    for number, each in enumerate(ranked[::every]):
        wanted = [lambda line, is_right=each.is_right: is_right(line.ts, line.text)]
        yield Case(
            "Made from calls", number % FOLDS, memory, each.text, None, wanted, has_vectors=False
        )


def files(memory: Memory, count: int) -> Iterator[Case]:
    """A file's name, answered by any call on it, and what changed in it, by an edit alone."""
    calls = defaultdict(dict)
    for call in Database(memory.database())["call_files"].rows:
        calls[Path(call["path"]).name][call["id"]] = call["action"]
    edited = sorted(name for name, actions in calls.items() if "edit" in actions.values())
    for number, name in enumerate(random.Random(0).sample(edited, count)):
        edits = {line for line, action in calls[name].items() if action != "read"}
        for text, ids in ((name, calls[name]), (f"what did we change in {name}?", edits)):
            wanted = [lambda line, ids=ids: line.id in ids]
            yield Case("Files", number % FOLDS, memory, text, None, wanted, 1)


def wordings(memory: Memory, kind: str, count: int) -> Iterator[Case]:
    """A few words as a line has them, which any line answers that holds them so."""
    chance, lines = random.Random(0), list(memory.lines(type=kind))
    while count:
        run = re.search(
            r"[\w.]{3,}(?: [\w.]+){3}", chance.choice(lines).text[chance.randrange(60) :]
        )
        words = run[0].split()[1 : chance.randint(3, 4)] if run else [""]
        if words[0] and all(
            lexicon.rarity(x.lower(), "en") > lexicon.COMMON for x in (words[0], words[-1])
        ):
            count, text = count - 1, " ".join(words)
            wanted = [lambda line, text=text: text.lower() in line.text.lower()]
            yield Case("Wordings", count % FOLDS, memory, text, None, wanted, 1)


def every_case(work: Path, locomo_folder: Path, temporal_folder: Path, team: Path) -> list[Case]:
    cases = [*locomo(locomo_folder, work), *temporal(temporal_folder, work)]
    for file in sorted(score_questions.FOLDER.glob("*.json")):
        cases += labelled(file, work, ["en", "ja", "zh"].index(file.stem[:2]))
    cases += labelled(team, work)
    history = team.parent / json.loads(team.read_text())["history"]
    cases += files(cases[-1].memory, 30)
    for kind in ("text", "action"):
        cases += wordings(cases[-1].memory, kind, 60)
    return [*cases, *coding(work / "generated", None, 3), *coding(work / "real", history, 2)]
