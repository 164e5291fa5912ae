"""Put a file's questions to `recall`, and its chat messages to `context`.

    python benchmarks/score_questions.py [--semantic auto] [--misses] [FILE ...]

Without a file it scores those in benchmarks/questions, which are invented and model-labelled. A
line answers if it holds one of `any_of`, and a question is answered within five lines. For a fact
that changed, the current line must also come before every `stale` one. A message whose `any_of` is
null should bring nothing.
"""

import argparse
import json
import tempfile
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from lossless import Memory

FOLDER = Path(__file__).with_name("questions")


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


def contains(line, parts) -> bool:
    return any(part in line.text for part in parts)


def is_answered(question: dict, hits) -> bool:
    for hit in hits[:5]:
        if contains(hit, question["any_of"]):
            return True
        if contains(hit, question.get("stale", ())):
            break
    return False


def is_helped(message: dict, hits) -> bool:
    wanted = message["any_of"]
    return any(contains(hit, wanted) for hit in hits) if wanted else not hits


def outcomes(memory: Memory, spec: dict, semantic: str) -> Iterator[tuple[str, str, bool]]:
    """The kind and text of each question and message, and whether it went right."""
    for question in spec["questions"]:
        hits = memory.recall(question["query"], 5, spec["now"], semantic).hits
        yield question["kind"], question["query"], is_answered(question, hits)
    for message in spec.get("prompts", ()):
        hits = memory.context(message["prompt"], now=spec["now"]).hits
        yield message["kind"], message["prompt"], is_helped(message, hits)
    for question in spec["questions"]:
        hits = memory.context(question["query"], now=spec["now"]).hits
        yield "as a message", question["query"], is_helped(question, hits)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", type=Path, nargs="*", default=sorted(FOLDER.glob("*.json")))
    parser.add_argument("--semantic", choices=["off", "auto", "always"], default="off")
    parser.add_argument("--misses", action="store_true", help="print what went wrong")
    options = parser.parse_args()
    for file in options.files:
        with tempfile.TemporaryDirectory() as home:
            memory, spec = remembered(file, Path(home), embed=options.semantic != "off")
            found = list(outcomes(memory, spec, options.semantic))
        asked = Counter(kind for kind, *_ in found)
        right = Counter(kind for kind, _, is_right in found if is_right)
        print(file.stem, *(f"{kind} {right[kind]}/{asked[kind]}" for kind in asked), sep="  ")
        for _, text, is_right in found if options.misses else ():
            print(end="" if is_right else f"    {text}\n")
