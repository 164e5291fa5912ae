"""Put a file's questions to `recall`, and its chat messages to `context`.

    python benchmarks/score_questions.py [--semantic auto] [--misses] [--among LOCOMO] [FILE ...]

Without a file it scores those in benchmarks/questions, which are invented and model-labelled. A
line answers if it holds one of `any_of`, and a question is answered within five lines. For a fact
that changed, the current line must also come before every `stale` one. A message is helped if the
text that the model gets holds those words. One whose `any_of` is null needs nothing.
"""

import argparse
import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from lossless import Context, Memory

_SMALL_TALK = 20_000
FOLDER = Path(__file__).with_name("questions")


class Outcome(NamedTuple):
    kind: str
    text: str
    is_right: bool
    characters: int = 0  # that a model was given


def remembered(file: Path, home: Path, *, embed: bool = False) -> tuple[Memory, dict]:
    """A memory of the file's history, and what the file holds."""
    spec = json.loads(file.read_text("utf-8"))
    home.mkdir(parents=True, exist_ok=True)
    (home / "config.toml").write_text('recall_on_prompt = "all"\n')
    memory = Memory(home, timezone=spec["timezone"])
    memory.import_paths([file.parent / spec["history"]])
    memory.index()
    if embed:
        memory.embed()
    return memory, spec | {"now": datetime.fromisoformat(spec["now"])}


def add_small_talk(memory: Memory, locomo: Path, rows: Path) -> None:
    """Put LoCoMo's turns ahead of the history, repeated up to 20,000 lines."""
    from speed import natural_texts

    texts, first = natural_texts(locomo), datetime.fromisoformat(next(iter(memory.lines())).ts)
    with rows.open("w") as file:
        for number in range(_SMALL_TALK):
            said = first - timedelta(minutes=30 * (_SMALL_TALK - number))
            row = {"ts": said.isoformat(), "session": f"older {number // 40}"}
            row |= {"role": ("user", "assistant")[number % 2], "text": texts[number % len(texts)]}
            print(json.dumps(row), file=file)
    memory.import_paths(rows)


def contains(line, parts) -> bool:
    return any(part in line.text for part in parts)


def shows(text: str, parts: Sequence[str]) -> bool:
    """Whether the text holds one of the parts, whatever marks stand between its words."""
    text, *parts = (re.sub(r"[\W_]+", "", each) for each in (text, *parts))
    return any(part in text for part in parts)


def is_answered(question: dict, hits) -> bool:
    if not all(any(part in hit.text for hit in hits) for part in question.get("all_of", ())):
        return False
    for hit in hits:
        if contains(hit, question["any_of"]):
            return True
        if contains(hit, question.get("stale", ())):
            break
    return False


def reminder(memory: Memory, prompt: str, now: datetime, before: Sequence[str]) -> Context:
    """Return the context of a message that follows these turns, which are then forgotten."""
    session = f"before {prompt}"[:100]
    for left, text in zip(range(len(before), 0, -1), before, strict=True):
        role = "assistant" if left % 2 else "user"
        memory.append(text, role, session, ts=now - timedelta(seconds=left))
    context = memory.context(prompt, session=session, now=now)
    memory.forget(session=session)
    return context


def of_a_message(
    memory: Memory, message: dict, now: datetime, session: str | None = None
) -> Outcome:
    if "before" in message:
        context = reminder(memory, message["prompt"], now, message["before"])
    else:
        context = memory.context(message["prompt"], session=session, now=now)
    is_right = shows(context.text, message["any_of"]) if message["any_of"] else not context.hits
    return Outcome(message["kind"], message["prompt"], is_right, len(context.text))


def outcomes(memory: Memory, spec: dict, semantic: str) -> Iterator[Outcome]:
    for question in spec["questions"]:
        query, result = (
            question["query"],
            memory.recall(question["query"], 5, spec["now"], semantic),
        )
        yield Outcome("answered", query, is_answered(question, result.hits))
        excerpts = "".join(piece for hit in result for piece, _ in result.excerpt(hit, 600))
        yield Outcome("shown", query, shows(excerpts, question["any_of"]))
        yield of_a_message(
            memory, question | {"kind": "as a message", "prompt": query}, spec["now"]
        )
    for message in spec.get("prompts", ()):
        yield of_a_message(memory, message, spec["now"])


def summary(found: list[Outcome]) -> Iterator[str]:
    by_kind = defaultdict(list)
    for outcome in found:
        by_kind[outcome.kind].append(outcome)
    for kind, its in by_kind.items():
        size = mean(each.characters for each in its)
        yield f"{kind} {sum(x.is_right for x in its)}/{len(its)}" + (
            f" ({size:.0f})" if size else ""
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", type=Path, nargs="*", default=sorted(FOLDER.glob("*.json")))
    parser.add_argument("--semantic", choices=["off", "auto", "always"], default="off")
    parser.add_argument("--misses", action="store_true", help="print what went wrong")
    parser.add_argument("--among", type=Path, help="mix in small talk from LoCoMo's folder")
    options = parser.parse_args()
    for file in options.files:
        with tempfile.TemporaryDirectory() as home:
            memory, spec = remembered(file, Path(home, "home"))
            if options.among:
                add_small_talk(memory, options.among, Path(home, "rows.jsonl"))
            if options.semantic != "off":
                memory.embed()
            found = list(outcomes(memory, spec, options.semantic))
        print(file.stem, *summary(found), sep="  ")
        for outcome in found if options.misses else ():
            print(end="" if outcome.is_right else f"    {outcome.kind}: {outcome.text}\n")
