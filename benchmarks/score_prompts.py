"""How often the hook recalls the line that a prompt refers to, and how often it recalls in vain.

python benchmarks/score_prompts.py [FOLDER OF TRANSCRIPTS TO MIX IN] [--locomo FOLDER]
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from uuid import uuid4

from measuring import LOSSLESS
from score_recall import locomo_questions, locomo_turns, remember

from lossless import Memory

SETTINGS = 'timezone = "UTC"\nrecall_on_prompt = "all"\n'


def recalled_by_the_hook(home: Path, prompt: str) -> set[int]:
    """The ids of the lines that it adds to the first prompt of a session."""
    event = {"hook_event_name": "UserPromptSubmit", "session_id": str(uuid4()), "prompt": prompt}
    command = [LOSSLESS, "--home", str(home), "hook"]
    output = json.loads(subprocess.check_output(command, input=json.dumps(event).encode()))
    added = output["hookSpecificOutput"]["additionalContext"]
    return set(map(int, re.findall(r"(?m)^#(\d+) .*\n> ", added)))


def outcome(recalled: set[int], right: set[int]) -> str:
    if recalled & right:
        return "the right line"
    return "only other lines" if recalled else "nothing"


def report(outcomes: dict[str, Counter[str]]) -> None:
    for kind, counts in outcomes.items():
        listed = ", ".join(f"{count} got {what}" for what, count in counts.most_common())
        print(f"Of {counts.total()} {kind}, {listed}.")


def score_invented(home: Path, other_transcripts: list[str]) -> None:
    kinds = {"+": "references used for tuning", "*": "references held out", "-": "ordinary prompts"}
    rows = Path(__file__).with_name("prompts.txt").read_text("utf-8").splitlines()
    (home / "config.toml").write_text(SETTINGS)
    memory, then = Memory(home), datetime.now(UTC) - timedelta(days=3)
    cases = []
    for row in filter(lambda row: row[0] in kinds, rows):
        line, _, prompt = row[2:].rpartition(" | ")
        right = {memory.append(line, ts=then, session=str(uuid4()))} if line else set()
        cases.append((kinds[row[0]], prompt, right))
    for folder in other_transcripts:
        memory.import_paths(folder)
    memory.index()

    outcomes: dict[str, Counter[str]] = {kind: Counter() for kind in kinds.values()}
    for kind, prompt, right in cases:
        outcomes[kind][outcome(recalled_by_the_hook(home, prompt), right)] += 1
    report(outcomes)


def score_locomo(folder: Path) -> None:
    """Each conversation is asked its own questions, and the next one's under its own names."""
    conversations = [json.loads(file.read_text()) for file in sorted(folder.glob("*.json"))]
    own, foreign = Counter[str](), Counter[str]()
    for conversation, other in zip(
        conversations, [*conversations[1:], conversations[0]], strict=True
    ):
        with tempfile.TemporaryDirectory() as scratch:
            turns = locomo_turns(conversation)
            memory, keys = remember(turns, scratch)
            (memory.home / "config.toml").write_text(SETTINGS)
            lines = memory.recall("", since="2000-01-01", limit=None).hits
            ids = {keys[datetime.fromisoformat(line.ts)]: line.id for line in lines}
            for question, evidence in locomo_questions(conversation, turns):
                recalled = recalled_by_the_hook(memory.home, f"Remind me, {question}")
                own[outcome(recalled, {ids[key] for key in evidence})] += 1
            for question, _ in locomo_questions(other, locomo_turns(other)):
                for speaker in ("speaker_a", "speaker_b"):
                    question = question.replace(other[speaker], conversation[speaker])
                recalled = recalled_by_the_hook(memory.home, f"Remind me, {question}")
                foreign[outcome(recalled, set())] += 1
    report({"of LoCoMo's questions": own, "that belong to another conversation": foreign})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", nargs="*")
    parser.add_argument("--locomo", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        score_invented(Path(home), arguments.transcripts)
    if arguments.locomo:
        score_locomo(arguments.locomo)
