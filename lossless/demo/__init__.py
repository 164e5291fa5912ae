"""A sample memory: an invented potter's last five weeks, dated so that today is its end."""

from collections.abc import Iterator
from datetime import datetime, time, timedelta
from pathlib import Path

from lossless.log.companions import About, Position, Tally, Tokens, about_record, about_usage
from lossless.memory import Memory
from lossless.store.record import Record, format_ts, session_facts

_SPEAKERS = {
    "you": ("user", "user", "text"),
    "ai": ("assistant", "assistant", "text"),
    "think": ("assistant", "assistant", "meta"),
    "call": ("assistant", "assistant", "action"),
    "result": ("tool", "system", "action"),
    "failed": ("tool", "system", "action"),
}


def _start(when: str, clock: str, now: datetime) -> datetime:
    # `when` is days back, "tuesday" for the last one, or "week+N" for a day of last week.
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


def _append(memory: Memory, record: Record) -> None:
    ts, actor, role, kind, text, _, session = record
    memory.append(text, role, session, actor=actor, type=kind, ts=ts)


def build(folder: Path) -> Memory:
    memory = Memory(folder)
    now = datetime.now(memory.zone)
    for number, ((when, clock, project, title), turns) in enumerate(_conversations(), 1):
        at, session = _start(when, clock, now), f"demo-{number:02}"
        facts = {"source": "demo", "project": project, "title": title}
        _append(memory, session_facts(format_ts(at), session, facts))
        # About four characters make a token.
        read, written = (
            sum(len(x) // 4 for who, x in turns if (who == "ai") == is_ai)
            for is_ai in (False, True)
        )
        # Each call sends what came before it again, from the cache.
        cached = read * sum(who == "call" for who, _ in turns)
        tally = Tally(session, "demo", Tokens(read, written, cached))
        _append(memory, about_usage(format_ts(at), session, tally))
        for speaker, text in turns:
            before = Position(format_ts(at), session)
            at += timedelta(seconds=15 + len(text) // 2 if speaker == "you" else 20)
            if speaker == "lll":
                priority, state, topic = text.split(" ", 2)
                marker = memory.lll.add(topic, priority, ts=at)
                if state == "done":
                    memory.lll.done(marker.id)
            else:
                actor, role, kind = _SPEAKERS[speaker]
                memory.append(text, role, session, actor=actor, type=kind, ts=at)
            if speaker in ("result", "failed"):
                about = About(
                    results=[Position(format_ts(at), session)], failed=speaker == "failed"
                )
                _append(memory, about_record(before, about))
    memory.index()
    return memory
