"""How often the hook recalls the line that a prompt refers to, and how often it recalls in vain.

python benchmarks/score_prompts.py [FOLDER OF TRANSCRIPTS TO MIX IN]
"""

import json
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from measuring import LOSSLESS

from lossless import Memory


def added_by_the_hook(home: Path, prompt: str, session: str) -> str:
    event = {"hook_event_name": "UserPromptSubmit", "session_id": session, "prompt": prompt}
    command = [LOSSLESS, "--home", str(home), "hook"]
    output = subprocess.check_output(command, input=json.dumps(event).encode())
    return str(json.loads(output)["hookSpecificOutput"]["additionalContext"])


def score(home: Path, other_transcripts: list[str]) -> None:
    rows = Path(__file__).with_name("prompts.txt").read_text("utf-8").splitlines()
    references = [row[2:].split(" | ") for row in rows if row.startswith("+")]
    ordinary = [row[2:] for row in rows if row.startswith("-")]
    (home / "config.toml").write_text('timezone = "UTC"\nrecall_on_prompt = "all"\n')
    memory = Memory(home)
    for number, (line, _) in enumerate(references):
        memory.append(line, ts=datetime.now(UTC) - timedelta(days=3), session=f"past{number}")
    for folder in other_transcripts:
        memory.import_paths(folder)
    memory.index()

    answers = [added_by_the_hook(home, p, f"a{n}") for n, (_, p) in enumerate(references)]
    right = sum(line in answer for (line, _), answer in zip(references, answers, strict=True))
    wrong = sum("\n> " in answer for answer in answers) - right
    print(f"Of {len(references)} references, {right} got their line and {wrong} only others.")
    in_vain = sum("\n> " in added_by_the_hook(home, p, f"b{n}") for n, p in enumerate(ordinary))
    print(f"Of {len(ordinary)} ordinary prompts, {in_vain} got a line.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        score(Path(folder), sys.argv[1:])
