"""Every set of questions in one shape. Each belongs to a history, which is left out as a whole."""

import json
import random
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache, partial
from pathlib import Path

import score_coding
import score_recall
from remembered_vectors import CachedModel
from sqlite_utils import Database

from lossless import Line, Memory
from lossless.config import DEFAULT_MODEL
from lossless.recall import lexicon

INVENTED = Path(__file__).with_name("questions")
Test = Callable[[Line], bool]


@dataclass(frozen=True)
class Case:
    set: str
    history: str  # what is left out together
    memory: Memory
    query: str
    now: datetime | None
    wanted: Sequence[Test]  # some line should pass each
    limit: int = 5
    stale: Test = lambda line: False  # such a line must not come ahead of the first wanted one
    is_partial: bool = False  # each wanted line counts, and not only all of them
    sessions: frozenset[str] = frozenset()  # that hold the answer
    kind: str = ""

    def score(self, lines: Sequence[Line]) -> float:
        lines = lines[: self.limit]
        first = next((x for x in lines if self.wanted[0](x) or self.stale(x)), None)
        if first and not self.wanted[0](first):
            return 0
        found = [any(map(test, lines)) for test in self.wanted]
        return sum(found) / len(found) if self.is_partial else all(found)

    def ask(self, semantic: str) -> float:
        return self.score(self.memory.recall(self.query, self.limit, self.now, semantic).hits)

    def ask_for_sessions(self, semantic: str) -> bool:
        found = self.memory.sessions(self.query, limit=5, now=self.now, semantic=semantic)
        return self.sessions <= {each.session for each in found}

    def ask_plainly(self) -> float:
        """Return the score of plain FTS5, with any of the words, in order of bm25."""
        return self.score(self._plain_lines(self.limit))

    def ask_plainly_for_sessions(self) -> bool:
        best = list(dict.fromkeys(line.session for line in self._plain_lines(500)))
        return self.sessions <= set(best[:5])

    def _plain_lines(self, limit: int) -> list[Line]:
        words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", self.query))
        query = "select rowid from lines where lines match ? order by rank limit ?"
        db, lines = _plain_index(self.memory)
        return [lines[number] for (number,) in db.execute(query, (words, limit))]


@lru_cache(maxsize=1)
def _plain_index(memory: Memory) -> tuple[Database, list[Line]]:
    lines, db = [x for x in memory.lines() if x.type != "meta"], Database(memory=True)
    db.execute("create virtual table lines using fts5(text, tokenize=porter)")
    texts = (line.text.encode(errors="replace").decode() for line in lines)
    db.conn.executemany("insert into lines (rowid, text) values (?, ?)", enumerate(texts))
    return db, lines


def contains(line: Line, parts: Sequence[str]) -> bool:
    return any(part in line.text for part in parts)


class Workshop:
    """Makes the sets' memories in a folder, which keeps them and their vectors between runs."""

    def __init__(self, data: Path, work: Path, model: str = DEFAULT_MODEL) -> None:
        work.mkdir(parents=True, exist_ok=True)
        self.data, self.work = data, work
        self._embedder = CachedModel(work / "vectors.db", model)

    def memory(self, name: str, source: Path | list[dict], timezone: str = "UTC") -> Memory:
        """Return the memory of a file, or of rows in the generic format."""
        home = self.work / name
        is_new = not home.exists()
        home.mkdir(exist_ok=True)
        (home / "config.toml").write_text('recall_on_prompt = "all"\n')
        memory = Memory(home, timezone, embedder=self._embedder)
        if is_new:
            if isinstance(source, list):
                rows, source = source, self.work / "rows.jsonl"
                source.write_text("".join(json.dumps(row) + "\n" for row in rows))
            memory.import_paths([source])
        memory.embed()
        return memory

    def opened(self, file: Path) -> tuple[Memory, dict]:
        """Return the memory of a file of questions, and what the file holds."""
        spec = json.loads(file.read_text("utf-8"))
        history = file.parent / spec["history"]
        memory = self.memory(history.stem, history, spec["timezone"])
        return memory, spec | {"now": datetime.fromisoformat(spec["now"])}

    def labelled(self, name: str, history: str, *files: Path) -> Iterator[Case]:
        for file in files:
            memory, spec = self.opened(file)
            for each in spec["questions"]:
                groups = [each["any_of"], *([part] for part in each.get("all_of", ()))]
                wanted = [partial(contains, parts=parts) for parts in groups]
                stale = partial(contains, parts=each.get("stale", ()))
                asked = each["query"], spec["now"]
                yield Case(name, history, memory, *asked, wanted, stale=stale, kind=each["kind"])

    def haystacks(self, name: str) -> Iterator[tuple[Memory, dict, Callable[[str], Test]]]:
        """Yield each case of haystacks.zip, with its memory and the test for a turn's id."""
        with zipfile.ZipFile(self.data / "datasets/haystacks.zip") as archive:
            sessions, cases = (json.loads(archive.read(f"{x}.json")) for x in ("sessions", name))
        for number, case in enumerate(cases):
            rows = {
                f"s{s}:{n}": {"session": f"s{s}", "role": role, "text": text}
                | {"ts": (datetime.fromisoformat(start) + timedelta(seconds=n)).isoformat()}
                for s, (start, which) in enumerate(case["sessions"])
                for n, (role, text) in enumerate(sessions[which])
            }
            memory = self.memory(f"{name}-{number}", list(rows.values()))
            case["now"] = datetime.fromisoformat(case["now"])
            yield memory, case, lambda turn, rows=rows: partial(_is_the_row, row=rows[turn])

    def longmemeval(self) -> Iterator[Case]:
        for memory, case, is_turn in self.haystacks("longmemeval"):
            for each in case["questions"]:
                if each["evidence"] and each["kind"] != "abstention":
                    yield Case(
                        *("LongMemEval", "LongMemEval", memory, each["query"], case["now"]),
                        wanted=list(map(is_turn, each["evidence"])),
                        limit=10,
                        is_partial=True,
                        sessions=frozenset(each["evidence_sessions"]),
                        kind=each["kind"],
                    )

    def prefeval(self) -> Iterator[Case]:
        for memory, case, is_turn in self.haystacks("prefeval"):
            for each in case["prompts"]:
                if each["evidence"]:
                    wanted = list(map(is_turn, each["evidence"]))
                    yield Case("PrefEval", "PrefEval", memory, each["prompt"], case["now"], wanted)

    def locomo(self) -> Iterator[Case]:
        for file in sorted(self.data.glob("datasets/locomo/*.json")):
            conversation = json.loads(file.read_text())
            turns = score_recall.locomo_turns(conversation)
            questions = score_recall.locomo_questions(conversation, turns)
            cases = list(self._of_turns("LoCoMo", file.stem, turns, questions))
            yield from cases
            yield from wordings(cases[0].history, cases[0].memory, "text", 20)

    def temporal(self) -> Iterator[Case]:
        folder = self.data / "datasets/temporal"
        tests = json.loads((folder / "TestData/content_time_qs/content_time_qs.json").read_text())
        for file in sorted(folder.glob("ConversationData/*.json")):
            turns = score_recall.temporal_turns(json.loads(file.read_text()))
            items = (item for item in tests.get(f"file_{file.stem}", []) if item["relevant_docs"])
            questions = [(item["questions"][0], item["relevant_docs"]) for item in items]
            yield from self._of_turns("Temporal", file.stem, turns, questions)

    def _of_turns(self, name: str, which: str, turns, questions) -> Iterator[Case]:
        rows = score_recall.as_rows(turns)
        memory = self.memory(f"{name}-{which}", list(rows.values()))
        last = max(datetime.fromisoformat(row["ts"]) for row in rows.values())
        for question, evidence in questions:
            wanted = [partial(_is_the_row, row=rows[key]) for key in evidence]
            asked = question, last + timedelta(minutes=50)
            yield Case(
                name, _conversation(which), memory, *asked, wanted, limit=10, is_partial=True
            )

    def coding(self, name: str) -> Iterator[Case]:
        """Yield a real history's labelled questions, and those that are made from its calls."""
        file = self.data / f"questions/{name}.json"
        yield from self.labelled(name, name, file)
        memory, _ = self.opened(file)
        yield from made_from_calls(name, memory, score_coding.questions(memory))
        yield from files(name, memory, 15)
        for kind in ("text", "action"):
            yield from wordings(name, memory, kind, 30)

    def generated(self) -> Iterator[Case]:
        transcripts = self.work / "transcripts"
        known = score_coding.generate(transcripts)
        memory = self.memory("generated", transcripts)
        yield from made_from_calls("generated", memory, score_coding.questions(memory, known))

    def every_case(self) -> Iterator[Case]:
        yield from self.coding("chkit")
        yield from self.coding("team")
        yield from self.generated()
        for name, pattern in {
            "Second lives": "*-life-2.json",
            "First lives": "*-life.json",
            "Everyday Japanese and Chinese": "??.json",
            "Written Japanese and Chinese": "*-facts.json",
        }.items():
            yield from self.labelled(name, name, *sorted(INVENTED.glob(pattern)))
        yield from self.longmemeval()
        yield from self.prefeval()
        yield from self.locomo()
        yield from self.temporal()


def _conversation(file_name: str) -> str:
    # Temporal's conversations are LoCoMo's, and one of the same number is left out with it.
    return "Conversation " + re.sub(r"\D", "", file_name)


def _is_the_row(line: Line, row: dict) -> bool:
    at = datetime.fromisoformat(row["ts"])
    return line.session == row["session"] and datetime.fromisoformat(line.ts) == at


def made_from_calls(history: str, memory: Memory, questions) -> Iterator[Case]:
    # A last edit is found by its place in time, and a pasted error by its text: neither by weights.
    ranked = [each for each in questions if each.limit > 1 and each.kind != "A pasted error"]
    for each in ranked[::3]:
        wanted = [lambda line, is_right=each.is_right: is_right(line.ts, line.text)]
        yield Case("Made from calls", history, memory, each.text, None, wanted)


def files(history: str, memory: Memory, count: int) -> Iterator[Case]:
    """A file's name, answered by any call on it, and what changed in it, by an edit alone."""
    calls = defaultdict(dict)
    for call in Database(memory.database())["call_files"].rows:
        calls[Path(call["path"]).name][call["id"]] = call["action"]
    edited = sorted(name for name, actions in calls.items() if "edit" in actions.values())
    for name in random.Random(0).sample(edited, count):
        edits = {line for line, action in calls[name].items() if action != "read"}
        for text, ids in ((name, calls[name]), (f"what did we change in {name}?", edits)):
            wanted = [lambda line, ids=ids: line.id in ids]
            yield Case("Files", history, memory, text, None, wanted, limit=1)


def wordings(history: str, memory: Memory, kind: str, count: int) -> Iterator[Case]:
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
            yield Case("Wordings", history, memory, text, None, wanted, limit=1)
