"""A failure that the memory has met before, and what was said and done next."""

import re
from collections.abc import Callable
from typing import NamedTuple

from lossless.display import without_colours
from lossless.index.actions import Kind
from lossless.index.loading import name_key
from lossless.index.tokens import any_of, phrase, words
from lossless.recall import lexicon
from lossless.recall.pasted import TROUBLE
from lossless.recall.query import Query, Term
from lossless.recall.scope.sql import Scope, fetch
from lossless.store.record import Line
from lossless.store.sqlite import Connection

_END_CHARS = 20_000
_MAX_COMPLAINTS = 8
_CANDIDATES = 60
# Less is a line such as "Build failed", which any failure may end with.
_MIN_RARITY = 1.5
_MIN_SHARE = 0.6
# An error that so many sessions met belongs to the day's work.
_EVERYDAY_SESSIONS = 5
_NEXT_STEPS = 40
# Times, line numbers, addresses and scratch folders differ from run to run.
_PASSING = r"\b(?:0x)?[0-9a-f]*\d[0-9a-f]*(?:ms|s)?\b|/(?:tmp|var/folders)/\S+"
_COMPLAINT = rf"{TROUBLE}|\w\.\w+:\d+(?::\d+)?: "  # or a compiler's diagnostic
# What the assistants' shell tools put around any output.
_FRAMING = (
    r"(?m)\A(?:error: )?Command: .*\nDirectory: .*|^[Oo]utput: |\AError: |^[\w ]+: \(none\)$"
    r"|^(?:Exit [Cc]ode:? -?\d+|Process Group PGID: \d+|.*(?:with exit|exited with) code \d+>?)$"
)


class EarlierFailure(NamedTuple):
    call: int
    result: int
    session: str
    command: str


def what_followed(
    db: Connection, output: str, within: Scope, is_in_view: Callable[[Line], bool]
) -> tuple[list[Line], Query]:
    """Return the same failure of an earlier command, and the steps after it.

    There are none if the error is new or everyday, or if the model has just seen it.
    """
    complaints = _complaints(output)
    whole = sum(map(_rarity, complaints))
    runs = tuple(Term(text, (phrase(text),), _rarity(key)) for key, text in complaints.items())
    query = Query(runs=runs)
    if whole < _MIN_RARITY:
        return [], query
    candidates = _failures_with(db, list(complaints), within)
    results, same = fetch(db, (each.result for each in candidates)), []
    for failure in candidates:
        shared = complaints.keys() & _complaints(results[failure.result].text).keys()
        if sum(map(_rarity, shared)) >= max(_MIN_SHARE * whole, _MIN_RARITY):
            same.append(failure)
    is_everyday = len({failure.session for failure in same}) >= _EVERYDAY_SESSIONS
    if not same or is_everyday or any(is_in_view(results[each.result]) for each in same):
        return [], query
    # The last time that it failed is the time after which it was mended.
    steps = _next_steps(db, same[0])
    return list(fetch(db, [same[0].result, *steps]).values()) if steps else [], query


def _complaints(output: str) -> dict[str, str]:
    """Return the lines that name the trouble, or else the ends, each under its lasting words."""
    text = without_colours(output[:_END_CHARS] + output[_END_CHARS:][-_END_CHARS:])
    lines = [line[:300] for line in re.sub(_FRAMING, "", text).splitlines() if line.strip()]
    lines = [line for line in lines if re.search(_COMPLAINT, line)] or lines[:1] + lines[-1:]
    keyed = {phrase(re.sub(_PASSING, " ", line)): line for line in lines[:100]}
    return {key: keyed[key] for key in sorted(keyed, key=_rarity)[-_MAX_COMPLAINTS:]}


def _rarity(key: str) -> float:
    return sum(lexicon.rarity(word, "en") for word in set(key.split()))


def _failures_with(db: Connection, keys: list[str], within: Scope) -> list[EarlierFailure]:
    """Return the failed commands whose output has the rarest words of a line, the latest first."""
    rarest = (sorted(set(words(key)), key=lambda x: (_rarity(x), x))[-4:] for key in keys if key)
    match = " OR ".join(f"({' AND '.join(any_of([x]) for x in each)})" for each in rarest)
    where, values = within.on_ids("results.id")
    rows = db.execute(
        "select call, results.id, session, command from words_action"
        " cross join results on results.id = words_action.rowid cross join calls on calls.id = call"
        f" where words_action match ? and failed and command not null and {where}"
        f" order by words_action.rowid desc limit {_CANDIDATES}",
        (match, *values),
    )
    return list(map(EarlierFailure._make, rows))


def _next_steps(db: Connection, failure: EarlierFailure) -> list[int]:
    """Return the first words after it, and what was done up to the command's next success."""
    steps = db.execute(
        f"select id, {Kind.REPLY}, null, null from turns"
        " where session = ?1 and id between ?2 and ?3"
        " union all select id, kind, command, failed from actions left join calls using (id)"
        " where actions.session = ?1 and id between ?2 and ?3"
        f" and kind in ({Kind.COMMAND}, {Kind.EDIT}) order by 1 limit {_NEXT_STEPS}",
        (name_key(failure.session), failure.result, failure.result + (1 << 24)),
    ).fetchall()
    said = [line for line, kind, _, _ in steps if kind == Kind.REPLY]
    done = [line for line, kind, _, failed in steps if kind != Kind.REPLY and not failed]
    worked = [x for x, _, command, failed in steps if command == failure.command and failed == 0]
    if not worked:
        return [*said[:2], *done[:2]]
    mending = [line for line in done if line < worked[0]][-2:] or worked[:1]
    return [*said[:1], *mending, *[line for line in said[1:] if line > mending[0]][:1]]
