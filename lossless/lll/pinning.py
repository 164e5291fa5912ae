"""Pins: lines that a project's model is always given. A companion states one, so it is no copy."""

from datetime import timedelta

from lossless import limits
from lossless.errors import BadInput
from lossless.lll.prompts import HOOK_DELAY
from lossless.log import companions
from lossless.log.companions import About
from lossless.log.days import Log
from lossless.log.keys import entry_for
from lossless.store.record import USER_SPEECH_ON_LINE, format_ts, now_ts, parse_ts, split_id

# A prompt may wait this long in an assistant's queue, or for its transcript to be saved.
_LATEST = timedelta(days=1)


def set_pinned(log: Log, line: int, *, is_pinned: bool) -> None:
    """Pin or unpin a line, unless it is so already. Raises BadInput if it cannot be pinned."""
    day, _ = split_id(line)
    with log.lock():
        record = log.by_id([line])[line]
        if record.is_bookkeeping:
            raise BadInput(f"#{line} was forgotten, or is a note of Lossless's own.")
        if is_pinned and len(record.text) > limits.PINNED_CHARS:
            raise BadInput(
                f"#{line} has {len(record.text):,} characters, and a model is given "
                f"{limits.PINNED_CHARS:,} of pins. Say it briefly, in a message that starts `pin:`."
            )
        at_its_time = dict(log.records(day, containing=record.ts.encode()))
        place = next(at for at, i in companions.ids_by_place(at_its_time).items() if i == line)
        stated = companions.stated_by(at_its_time.values())
        changes = max((about.pin or 0 for at, about in stated if at == place), default=0)
        if changes % 2 != is_pinned:
            companion = companions.about_record(place, About(pin=changes + 1))
            log.write(day, entry_for(companion), [companion.to_line()])


def pin_a_prompt(log: Log, prompt: str, session: str, ts: str) -> bool:
    """Pin the line of a prompt that was typed at this time. Return False if it may yet be saved."""
    typed = parse_ts(ts)
    earliest, latest = format_ts(typed - HOOK_DELAY), format_ts(typed + _LATEST)
    found = [
        (abs(parse_ts(record.ts) - typed), line)
        for day in {earliest[:10], ts[:10], latest[:10]}
        for line, record in log.records(day, containing=USER_SPEECH_ON_LINE)
        if earliest <= record.ts < latest
        and (record.session, record.text.strip()) == (session, prompt.strip())
    ]
    if found:
        set_pinned(log, min(found)[1], is_pinned=True)
    return bool(found) or latest < now_ts()
