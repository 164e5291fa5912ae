"""Gathering what the sources offer: lines that hold words, what stands around them, and meaning."""

from collections.abc import Callable, Mapping, Sequence
from heapq import nlargest
from itertools import islice
from math import sqrt
from typing import NamedTuple

from lossless.index.actions import Kind
from lossless.recall.plan import Plan, Wanted
from lossless.recall.retrieve import actions, by_order, turns
from lossless.recall.retrieve.actions import Action
from lossless.recall.retrieve.exchanges import Exchange, Exchanges
from lossless.recall.retrieve.matches import Matches
from lossless.recall.retrieve.similar import Meaning, Similar
from lossless.recall.retrieve.turns import Turn
from lossless.scope import mentioned
from lossless.scope.sql import Scope
from lossless.sqlite import Connection

# So many of the best matches are ranked in their context. The rest follow by their words alone.
_SPEECH_POOL = 80
_POOL_OF_EACH_KIND = 20
_ACTIONS_LOOKED_AT = 3000
# A command that holds none of the words may stand beside speech that does.
_LINES_THAT_BRING_COMMANDS = 10
_COMMANDS_OF_A_LINE = 4
_NOT_SEARCHED = Meaning()

# For a search outside the range: how much a line gains from lying near it, by its id.
Nearness = Callable[[int], float]


class Candidates(NamedTuple):
    matches: Matches
    turns: Mapping[int, Turn]
    withdrawn: set[int]
    actions: Mapping[int, Action]
    exchanges: Mapping[int, Exchange]  # of each of those actions
    touching: set[int]  # calls on a file that the question names
    dated: set[int]  # lines that name a time, if the question asks when
    in_order: list[int]  # these come first, if the question asks for the last or first time
    similar: Sequence[Similar]  # closest first
    strengths: Mapping[int, float]  # of the meaning of each turn, if that was searched
    nearness: Nearness | None


def gather(
    db: Connection,
    plan: Plan,
    scope: Scope,
    matches: Matches,
    kinds: Sequence[str],
    *,
    meaning: Meaning = _NOT_SEARCHED,
    nearness: Nearness | None = None,
) -> Candidates:
    speech = _best_by_words(matches, matches.speech, _SPEECH_POOL, nearness)
    pool = {*speech, *(line.id for line in meaning.similar if line.is_relevant)}
    around = _with_neighbours(db, plan, scope, matches, pool)
    dated = set(mentioned.of_lines(db, around)) if plan.asks_when else set()

    on_the_files = actions.touching(db, plan.words.files)
    matches = matches.knowing([*around, *on_the_files])
    touching = on_the_files & matches.ids
    found = _best_actions(db, scope, matches, touching, nearness)
    exchanges = Exchanges(db)
    wants_commands = plan.wanted in (Wanted.COMMAND, Wanted.METHOD)
    if "action" in kinds and wants_commands and not plan.words.quoted:
        for line in list(speech)[:_LINES_THAT_BRING_COMMANDS]:
            commands = exchanges.of(line, around[line].session).commands_near(line)
            found |= actions.load(db, scope, islice(commands, _COMMANDS_OF_A_LINE))
    of_actions = {i: exchanges.of(i, action.session) for i, action in found.items()}
    if of_actions:
        matches = matches.knowing(i for exchange in of_actions.values() for i in exchange.ids)
    return Candidates(
        matches=matches,
        turns=around,
        withdrawn={i for (i,) in db.execute("select id from records where withdrawn")},
        actions=found,
        exchanges=of_actions,
        touching=touching,
        dated=dated,
        in_order=by_order.in_order(db, plan, scope, matches, touching),
        similar=meaning.similar,
        strengths=meaning.strengths(around) if meaning.similar else {},
        nearness=nearness,
    )


def _with_neighbours(
    db: Connection, plan: Plan, scope: Scope, matches: Matches, pool: set[int]
) -> dict[int, Turn]:
    # Neighbours would crowd out lines that answer in full, or break a quotation's promise.
    if plan.words.quoted or len(matches.complete & matches.speech) > _SPEECH_POOL:
        return turns.around(db, scope, pool, steps=0)
    if plan.wanted is Wanted.OUTPUT and matches.passages:
        # Speech that only shares a word with pasted output brings none.
        holders = pool.intersection(matches.passages)
        return turns.around(db, scope, pool, steps=0) | turns.around(db, scope, holders, steps=2)
    return turns.around(db, scope, pool, steps=2)


def _best_by_words(
    matches: Matches, among: set[int], count: int, nearness: Nearness | None
) -> dict[int, float]:
    """With their scores, the best first."""
    scores = matches.scores(among if nearness else matches.contenders(among, count))
    if nearness:
        scores = {record_id: score * nearness(record_id) for record_id, score in scores.items()}

    def place(line: int) -> tuple[float, bool, float, int]:
        return matches.passages.get(line, 0), line in matches.literal, scores[line], line

    return {record_id: scores[record_id] for record_id in nlargest(count, scores, key=place)}


def _best_actions(
    db: Connection, scope: Scope, matches: Matches, touching: set[int], nearness: Nearness | None
) -> dict[int, Action]:
    """Some of each kind, so that long outputs that hold every word crowd out no call."""
    best: dict[int, Action] = {}
    for among in filter(None, (matches.ids - matches.speech, touching)):
        scores = _best_by_words(matches, among, _ACTIONS_LOOKED_AT, nearness)
        found = actions.load(db, scope, scores)
        by_kind: dict[Kind, list[tuple[float, float, int]]] = {kind: [] for kind in Kind}
        for record_id, action in found.items():
            worth = scores[record_id] / sqrt(1 + action.length // 1000)
            by_kind[action.kind].append((matches.passages.get(record_id, 0), worth, record_id))
        for places in by_kind.values():
            best |= {i: found[i] for *_, i in nlargest(_POOL_OF_EACH_KIND, places)}
    return best
