"""A failure that the memory has met before, and what was said and done next."""

from collections.abc import Callable
from typing import NamedTuple

from lossless.index.actions import Kind
from lossless.index.loading import name_key
from lossless.index.tokens import any_of, phrase, words
from lossless.recall import fixes
from lossless.recall.complaints import complaints, rarity
from lossless.recall.query import Query, Term
from lossless.recall.scope.sql import Scope, fetch
from lossless.store.record import Line
from lossless.store.sqlite import Connection

_CANDIDATES = 60
_MIN_SHARE = 0.6
# Without a steady fix, an error that so many sessions met belongs to the day's work.
_EVERYDAY_SESSIONS = 5
_NEXT_STEPS = 40


class EarlierFailure(NamedTuple):
    call: int
    result: int
    session: str
    command: str


def what_followed(
    db: Connection, output: str, within: Scope, is_in_view: Callable[[Line], bool]
) -> tuple[list[Line], Query]:
    """Return the same failure of an earlier command, and its steady fix or the steps after it.

    There are none if the error is new, or if the model has just seen it.
    """
    found = complaints(output)
    query = Query(runs=tuple(Term(x, (phrase(x),), rarity(key)) for key, x in found.items()))
    if not found:
        return [], query
    candidates = _failures_with(db, list(found), within)
    results = fetch(db, (each.result for each in candidates))
    enough = _MIN_SHARE * sum(map(rarity, found))
    same = [
        each
        for each in candidates
        if sum(map(rarity, found.keys() & complaints(results[each.result].text))) >= enough
    ]
    if not same or any(is_in_view(results[each.result]) for each in same):
        return [], query
    sessions, calls = {each.session for each in same}, {each.call for each in same}
    if len(sessions) > 1:
        runs = fixes.runs(db, within.among(sessions))
        fix = fixes.usual_fix((run for run in runs if run.id in calls), runs)
        if fix and fix.is_steady:
            return list(fetch(db, [fix.after.result, fix.run.id]).values()), query
    # The last time that it failed is the time after which it was mended.
    steps = _next_steps(db, same[0]) if len(sessions) < _EVERYDAY_SESSIONS else []
    return list(fetch(db, [same[0].result, *steps]).values()) if steps else [], query


def _failures_with(db: Connection, keys: list[str], within: Scope) -> list[EarlierFailure]:
    """Return the failed commands whose output has the rarest words of a line, the latest first."""
    rarest = (sorted(set(words(key)), key=lambda x: (rarity(x), x))[-4:] for key in keys if key)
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
