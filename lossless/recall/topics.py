"""The lines of a topic: those said while its marker was the current one."""

from typing import NamedTuple

from lossless.errors import BadInput, did_you_mean
from lossless.index.tokens import fold
from lossless.lll.markers import HOOK_DELAY, marker_in
from lossless.record import format_ts, id_bounds, parse_ts
from lossless.sqlite import Connection


class NoSuchTopic(BadInput):
    pass


class Topic(NamedTuple):
    stretches: list[tuple[str, str]]  # in order, and at least one
    notes: tuple[str, ...]


def find(db: Connection, name: str, now: str) -> Topic:
    """By a marker's text, a part of it, or "#" and its id."""
    markers = db.execute("select id, text from markers where ts <= ? order by ts, id", (now,))
    texts = dict(markers.fetchall())
    wanted = " ".join(fold(name).split())
    fitting = [i for i in texts if " ".join(fold(texts[i]).split()) == wanted]
    is_exact = bool(fitting)
    fitting = fitting or [i for i in texts if f"#{i}" == wanted]
    fitting = fitting or [i for i in texts if wanted in fold(texts[i])]
    if not fitting:
        raise NoSuchTopic(f'No marker says "{name}".{did_you_mean(name, texts.values())}')
    text = texts[fitting[-1]]
    stretches = _stretches(db, fitting[-1], now)
    if not stretches:
        raise NoSuchTopic(f'"{text}" has never been the current topic, so no line belongs to it.')
    notes = [] if is_exact else [f'The topic is "{text}".']
    if len(fitting) > 1:
        notes = [f'{len(fitting)} markers fit; the latest, "{text}", was used.']
    if len(stretches) > 1:
        notes.append(f"It was the topic {len(stretches)} times; what lies between is left out.")
    return Topic(stretches, tuple(notes))


def _stretches(db: Connection, marker: int, now: str) -> list[tuple[str, str]]:
    rows = db.execute(
        "select own.start, own.set_as, next.start, next.set_as from stretches own"
        " left join stretches next on next.id = own.id + 1 where own.marker = ? order by own.id",
        (marker,),
    )
    found = (
        (_with_its_prompt(db, start, set_as), min(_with_its_prompt(db, end or now, ended_by), now))
        for start, set_as, end, ended_by in rows.fetchall()
    )
    return [(start, end) for start, end in found if start < end]


def _with_its_prompt(db: Connection, ts: str, text: str | None) -> str:
    """The time of the `lll:` prompt that set this marker, which is stamped a moment earlier."""
    if text is None:
        return ts
    earliest = format_ts(parse_ts(ts) - HOOK_DELAY)
    prompts = db.execute(
        "select ts, text from records where id between ? and ? and ts between ? and ?"
        " and role = 'user' and type = 'text' and instr(lower(text), 'lll') order by ts desc",
        (id_bounds(earliest)[0], id_bounds(ts)[1], earliest, ts),
    )
    for said, prompt in prompts:
        marker = marker_in(prompt)
        if marker and marker[0] == text:
            return str(said)
    return ts
