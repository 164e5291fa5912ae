"""An invented programmer's history, as Claude Code transcripts, in which no word is rare.

Every task is a verb, a thing and a service, from short lists, so hundreds of lines share each
word. Listings and written files hold most of the words at once.
"""

import json
import random
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

SERVICES = "billing search mailer gateway ledger catalog reports uploads".split()  # noqa: SIM905
THINGS = "cache queue schema index certificate worker backup token bucket".split()  # noqa: SIM905
VERBS = ["restart", "rotate", "drain", "migrate", "inspect", "rebuild", "resize"]
FAULTS = [
    "error: could not {verb} {thing} of {service}: timed out after {number} ms",
    "Rebasing ({small}/22) error: {service} {thing} has conflict {number} with upstream",
    "\x1b[31mfatal\x1b[0m: {service}/{thing}.py:{number}: {verb} failed: connection refused",
    'ValueError: invalid "{thing}" for {service}: expected {number} rows before {verb}',
]
CHOICES = ["Postgres", "Redis", "SQLite", "Kafka", "Nginx"]


class Known(NamedTuple):
    """What only the generator knows: each question's words, and a text that its answer holds."""

    commands_by_prompt: dict[str, str]
    reasons: dict[str, str]


class _Session:
    def __init__(self, chance: random.Random, start: datetime) -> None:
        self.name = str(uuid.UUID(int=chance.getrandbits(128)))
        self.lines: list[dict[str, Any]] = []
        self._time = start

    def say(self, role: str, text: str) -> None:
        self._add(role, {"type": "text", "text": text})

    def call(self, tool: str, output: str, **arguments: str) -> None:
        call = f"toolu_{self.name[:8]}_{len(self.lines)}"
        self._add("assistant", {"type": "tool_use", "id": call, "name": tool, "input": arguments})
        self._add("user", {"type": "tool_result", "tool_use_id": call, "content": output})

    def _add(self, role: str, block: dict[str, Any]) -> None:
        self._time += timedelta(seconds=20)
        self.lines.append(
            {
                "type": role,
                "uuid": f"{self.name}-{len(self.lines)}",
                "sessionId": self.name,
                "cwd": "/srv/shop",
                "timestamp": self._time.isoformat(),
                "message": {"role": role, "content": [block]},
            }
        )


def write(folder: Path, seed: int = 1) -> Known:
    chance, known = random.Random(seed), Known({}, {})
    tasks = list(product(VERBS, THINGS, SERVICES))
    chance.shuffle(tasks)
    for day, start in enumerate(range(0, len(tasks), 8)):
        session = _Session(chance, datetime(2026, 3, 1, 9, tzinfo=UTC) + timedelta(day))
        for verb, thing, service in tasks[start : start + 8]:
            _exchange(session, chance, known, verb, thing, service)
        text = "".join(json.dumps(line) + "\n" for line in session.lines)
        (folder / f"{session.name}.jsonl").write_text(text)
    return known


def _exchange(
    session: _Session, chance: random.Random, known: Known, verb: str, thing: str, service: str
) -> None:
    task, path = f"{verb} the {service} {thing}", f"/srv/shop/{service}/{service}_{thing}.py"
    session.say("user", f"Can you {task}? The {chance.choice(THINGS)} looks slow again.")
    session.say("assistant", f"I'll look at the {thing} first.")
    session.call("Grep", "\n".join(_listing(chance, 150)), pattern=thing, path="/srv/shop")
    session.call("Read", "\n".join(_listing(chance, 40)), file_path=path)
    session.call("Bash", "clean", command="git status", description="Show the working tree")
    if chance.random() < 0.4:
        content = "\n".join(_listing(chance, 30))
        session.call("Edit", f"Updated {path}", file_path=path, old_string="", new_string=content)
    command = f"./ops -x {chance.getrandbits(40):x}"
    fault = chance.choice(FAULTS).format(
        verb=verb, thing=thing, service=service, number=chance.randint(100, 9999), small=len(thing)
    )
    output = "\n".join([*_listing(chance, 8), fault]) if chance.random() < 0.4 else "done"
    if chance.random() < 0.5:
        session.call("Bash", output, command=command, description=task.capitalize())
    else:
        session.call("Bash", output, command=command)
        known.commands_by_prompt[task] = command
    session.say("assistant", f"That is done. Next we could {chance.choice(VERBS)} something else.")
    subject = f"{chance.choice(CHOICES)} for the {service} {thing}"
    if chance.random() < 0.2 and subject not in known.reasons:
        known.reasons[subject] = f"Let's go with {subject}, because the team knows it."
        session.say("user", known.reasons[subject])


def _listing(chance: random.Random, rows: int) -> Iterator[str]:
    for number in range(rows):
        service, thing, verb = map(chance.choice, (SERVICES, THINGS, VERBS))
        choice = chance.choice(CHOICES)
        yield f"{service}/{service}_{thing}.py:{number}: # {verb} the {thing} in {choice}"
