"""A sample memory: an invented potter's last five weeks, dated so that today is its end."""

from collections.abc import Iterator
from datetime import datetime, time, timedelta
from pathlib import Path

from lossless.memory import Memory
from lossless.record import format_ts, session_facts

_SPEAKERS = {
    "you": ("user", "user", "text"),
    "ai": ("assistant", "assistant", "text"),
    "think": ("assistant", "assistant", "meta"),
    "call": ("assistant", "assistant", "action"),
    "result": ("tool", "system", "action"),
}


def _start(when: str, clock: str, now: datetime) -> datetime:
    """`when` is days back, "tuesday" for the last one, or "week+N" for a day of last week."""
    if when == "tuesday":
        back = (now.weekday() - 2) % 7 + 1
    elif when.startswith("week+"):
        back = now.weekday() + 7 - int(when[5:])
    else:
        back = int(when)
    return datetime.combine(now.date() - timedelta(back), time.fromisoformat(clock), now.tzinfo)


def _conversations() -> Iterator[tuple[list[str], list[list[str]]]]:
    script = Path(__file__).with_name("conversations.txt").read_text("utf-8")
    for block in script.split("\n== ")[1:]:
        heading, *turns = block.strip().replace("\n  ", "\0").split("\n")
        yield heading.split(" | "), [turn.replace("\0", "\n").split(": ", 1) for turn in turns]


def build(folder: Path) -> Memory:
    memory = Memory(folder)
    now = datetime.now(memory.zone)
    for number, ((when, clock, project, title), turns) in enumerate(_conversations(), 1):
        at, session = _start(when, clock, now), f"demo-{number:02}"
        facts = {"source": "demo", "project": project, "title": title}
        stated = session_facts(format_ts(at), session, facts)
        memory.append(
            stated.text, stated.role, session, actor=stated.actor, type=stated.type, ts=at
        )
        for speaker, text in turns:
            at += timedelta(seconds=15 + len(text) // 2 if speaker == "you" else 20)
            if speaker == "lll":
                priority, state, topic = text.split(" ", 2)
                marker = memory.lll.add(topic, priority, ts=at)
                if state == "done":
                    memory.lll.done(marker.id)
            else:
                actor, role, kind = _SPEAKERS[speaker]
                memory.append(text, role, session, actor=actor, type=kind, ts=at)
    memory.index()
    return memory
