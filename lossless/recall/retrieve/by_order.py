"""For "when did we last …" and "the first time …": the matches that count, in order of time."""

from heapq import nlargest, nsmallest

from lossless.index.actions import Kind
from lossless.recall.plan import Order, Plan, Wanted
from lossless.recall.retrieve import actions
from lossless.recall.retrieve.matches import Matches
from lossless.scope.sql import IN_LIST, Scope, id_list
from lossless.sqlite import Connection

_MOST = 3000
# Where no line holds every term, those count that come this close to the best.
_NEARLY_AS_GOOD = 0.7
# A longer call, such as a whole file that was written, holds words by chance.
_SHORT_CALL = 2000


def in_order(
    db: Connection, plan: Plan, scope: Scope, matches: Matches, touching: set[int]
) -> list[int]:
    if plan.order is Order.BEST or not matches.ids:
        return []
    is_newest = plan.order is Order.NEWEST
    from_that_end = nlargest if is_newest else nsmallest
    good = _good_matches(matches)
    speech = set(from_that_end(_MOST, good & matches.speech))
    on_the_file = touching & good or touching
    found = actions.load(db, scope, from_that_end(_MOST, good - matches.speech))
    found |= actions.load(db, scope, from_that_end(_MOST, on_the_file))
    on_the_file = on_the_file.intersection(found)

    def of_kind(*kinds: Kind) -> set[int]:
        return {record_id for record_id, action in found.items() if action.kind in kinds}

    calls = {i for i in found.keys() - of_kind(Kind.OUTPUT) if found[i].length < _SHORT_CALL}
    preferred = {
        Wanted.TALK: [speech],
        Wanted.COMMAND: [of_kind(Kind.COMMAND)],
        Wanted.CHANGE: [on_the_file & of_kind(Kind.EDIT), on_the_file],
        Wanted.OUTPUT: [of_kind(Kind.OUTPUT)],
    }.get(plan.wanted, [on_the_file])
    chosen = next(filter(None, [*preferred, speech | calls]), set(found))
    query = f"select ts, id, actor from records where id {IN_LIST}"
    rows = db.execute(query, (id_list(chosen),)).fetchall()
    rows = [row for row in rows if row[2] in plan.speakers] or rows
    return [record_id for _, record_id, _ in sorted(rows, reverse=is_newest)]


def _good_matches(matches: Matches) -> set[int]:
    if matches.complete and not matches.passages:
        return matches.complete
    scores = matches.passages or matches.scores(matches.ids)
    enough = _NEARLY_AS_GOOD * max(scores.values())
    return {record_id for record_id, score in scores.items() if score >= enough}
