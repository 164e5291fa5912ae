"""Recall that nobody asked for. A wrong memory costs more than none, so only good matches count."""

from collections.abc import Callable
from typing import NamedTuple

from lossless.config import Config
from lossless.index.actions import Kind
from lossless.recall import good_enough
from lossless.recall.interpret.question import interpret
from lossless.recall.plan import Plan, Wanted, Words
from lossless.recall.question import Question
from lossless.recall.rank.order import rank
from lossless.recall.retrieve import candidates, matching
from lossless.recall.retrieve.place import locate, names_in
from lossless.recall.retrieve.postings import Postings
from lossless.recall.retrieve.shortlist import End
from lossless.record import Line
from lossless.scope import listing
from lossless.scope.sql import Scope, fetch
from lossless.sqlite import Connection

_MOST_MATCHES = 3
_MOST_LINES = 5
_LOOKED_AT = 40
_OF_THE_BEST_SCORE = 0.6

MayBeShown = Callable[[Line], bool]


class Recalled(NamedTuple):
    lines: list[Line]  # in order of time
    words: Words


def recall(
    db: Connection, question: Question, config: Config, within: Scope, may_be_shown: MayBeShown
) -> Recalled:
    plan = interpret(question.query, question.now, config, names_in(db, question.query, within))
    plan = _without_wordings(plan.loosely or plan)
    place = locate(db, question, plan, config, within)
    lines: list[Line] = []
    if not plan.words.are_none:
        lines = _good_matches(db, question.query, plan, place.scope, may_be_shown)
        # People misremember when something was said.
        if place.wider and not lines:
            lines = _good_matches(db, question.query, plan, place.wider, may_be_shown)
    elif place.range and not place.is_lost:
        ids, _ = listing.last_page(db, place.scope, "text", 0, _MOST_LINES)
        lines = list(filter(may_be_shown, fetch(db, ids).values()))
    return Recalled(sorted(lines, key=lambda line: (line.ts, line.id)), plan.words)


def _without_wordings(plan: Plan) -> Plan:
    """A reference seldom repeats a line word for word, and seeking that reads all of history."""
    literals = tuple(text for text in plan.words.literals if " " not in text)
    return plan._replace(words=plan.words._replace(literals=literals))


def _good_matches(
    db: Connection, prompt: str, plan: Plan, scope: Scope, may_be_shown: MayBeShown
) -> list[Line]:
    """Each with the reply to it, which is often where the answer stands."""
    kinds = ["text", "action"] if plan.wanted in (Wanted.COMMAND, Wanted.METHOD) else ["text"]
    postings = Postings(db, scope, kinds)
    matches = matching.match_in(postings, plan.words, [End(scope)])
    if not matches.ids:
        return []
    found = candidates.gather(db, plan, scope, matches, kinds)
    # An output is noisy, and its words are anyone's.
    commands = {i for i, action in found.actions.items() if action.kind is Kind.COMMAND}
    ranked = rank(plan, found, _LOOKED_AT).best
    offered = {each.id for each in ranked} & (matches.speech | commands & matches.ids)
    if not plan.words.quoted:  # or else every match holds the quotations
        doubtful = offered.difference(matches.complete, matches.passages)
        good = good_enough.among(doubtful, prompt, plan.words.needed, found.turns, postings)
        offered -= doubtful - good
    ranked = [each for each in ranked if each.id in offered]
    replies = {i: turn.after for i, turn in found.turns.items() if turn.is_prompt or turn.asks}
    lines = fetch(db, [i for each in ranked for i in (each.id, replies.get(each.id, 0))])
    ranked = [each for each in ranked if may_be_shown(lines[each.id])]
    chosen = []
    for each in ranked[:_MOST_MATCHES]:
        if each.score >= _OF_THE_BEST_SCORE * ranked[0].score:
            chosen += [each.id, replies.get(each.id, 0)]
    shown = (lines[i] for i in dict.fromkeys(chosen) if i in lines)
    return list(filter(may_be_shown, shown))[:_MOST_LINES]
