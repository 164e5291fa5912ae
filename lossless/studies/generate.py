"""A seeded, invented history of any length, with words as unevenly spread as real ones."""

import random
import uuid
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from itertools import accumulate

from lossless.memory import Memory
from lossless.store.record import Record, format_ts, session_facts
from lossless.studies.day_files import log_of

_COMMONEST = """the to and a of it is in you that for we this with on be can not have so if but as
    are will or at do what then from your when there one more use out which now up about just new
    make need work time file test change run plan budget code check error page note week draft
    price order kiln glaze garden train ticket recipe meeting invoice review backup server"""
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aiou"]
_VOCABULARY_SIZE = 50_000
_WORDS_PER_LINE = (8, 46)  # about 150 bytes
_SOURCES = ("claude-code", "claude-code", "claude-code", "chatgpt", "codex")
_PROJECTS = ("shop", "shop", "shop", "kiln-log", "kiln-log", "website")
_TOOLS = ("Read", "Read", "Read", "Bash", "Bash", "Grep")
_START_HOURS = (8, 9, 9, 10, 10, 11, 13, 14, 14, 15, 16, 17, 20, 21, 21, 22)
_JAPANESE = ("予算", "会議", "釉薬", "電車", "資料", "確認", "変更", "注文", "写真", "計画")


@cache
def vocabulary() -> list[str]:
    """Return invented words, commonest first. Their frequencies follow Zipf's law."""
    chance = random.Random(0)
    words = dict.fromkeys(_COMMONEST.split())
    while len(words) < _VOCABULARY_SIZE:
        syllables = chance.randint(2, 3)
        one_more = chance.randint(0, 1)
        if len(words) > 3000:  # rare words are longer
            syllables += one_more
        words["".join(chance.choices(_SYLLABLES, k=syllables))] = None
    return list(words)


@cache
def _cumulative_weights() -> list[float]:
    return list(accumulate(1 / rank for rank in range(1, _VOCABULARY_SIZE + 1)))


def sentence(chance: random.Random, length: int | None = None) -> str:
    length = length or chance.randint(*_WORDS_PER_LINE)
    return " ".join(chance.choices(vocabulary(), cum_weights=_cumulative_weights(), k=length))


def day_of_speech(day: date, count: int, seed: int = 0) -> Iterator[Record]:
    """Yield exactly `count` lines, in sessions of fifty."""
    chance = random.Random(f"{seed}{day}")
    for number in range(count):
        if number % 50 == 0:
            session = str(uuid.UUID(int=chance.getrandbits(128)))
        ts = format_ts(datetime.combine(day, time(), UTC) + timedelta(days=number / count))
        role, model = ("assistant", "claude-sonnet-4-5") if number % 2 else ("user", None)
        yield Record(ts, role, role, "text", sentence(chance), model, session)


def day_of_work(day: date, sessions: int, seed: int = 0) -> Iterator[Record]:
    """Yield a livelier mix: working hours, several sources, tool output and some Japanese."""
    chance = random.Random(f"{seed}{day}")
    for _ in range(chance.randint(0, sessions if day.weekday() > 4 else 2 * sessions)):
        at = datetime.combine(day, time(chance.choice(_START_HOURS), chance.randrange(60)), UTC)
        session, source = str(uuid.UUID(int=chance.getrandbits(128))), chance.choice(_SOURCES)
        project = None if source == "chatgpt" else f"/srv/{chance.choice(_PROJECTS)}"
        yield session_facts(format_ts(at), session, {"source": source, "project": project})
        in_japanese = chance.random() < 0.15
        for turn in range(chance.randint(6, 30)):
            at += timedelta(seconds=chance.randint(10, 100))
            role = "assistant" if turn % 2 else "user"
            text = "の".join(chance.choices(_JAPANESE, k=16)) if in_japanese else sentence(chance)
            yield Record(format_ts(at), role, role, "text", text, None, session)
            if turn % 2 and source != "chatgpt" and chance.random() < 0.6:
                output = sentence(chance, chance.randint(30, 300))
                yield Record(
                    format_ts(at), chance.choice(_TOOLS), "system", "action", output, None, session
                )
            if turn % 2 and chance.random() < 0.2:
                yield Record(format_ts(at), role, role, "meta", sentence(chance), None, session)


def write_day(memory: Memory, records: Iterator[Record]) -> None:
    """Write records straight into a day file, for a memory that nothing else is using."""
    if day := list(records):
        log_of(memory).path(day[0].day).write_bytes(b"".join(map(Record.to_line, day)))
