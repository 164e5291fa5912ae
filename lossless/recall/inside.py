"""Searching a question's own range: by words, then by meaning."""

from collections.abc import Callable
from typing import NamedTuple

from lossless.display import counted
from lossless.recall.plan import Order, Plan
from lossless.recall.question import Question
from lossless.recall.rank.order import Ranking, rank
from lossless.recall.retrieve import candidates, matching
from lossless.recall.retrieve.matches import Matches
from lossless.recall.retrieve.shortlist import LISTED_SPEECH, End
from lossless.recall.retrieve.similar import Meaning
from lossless.scope.sql import Scope
from lossless.sqlite import Connection

ByMeaning = Callable[[Scope, str], Meaning]

_PLENTY = 10


class Inside(NamedTuple):
    matches: Matches
    ranking: Ranking
    unlisted: int  # matches that the ranking does not name
    is_enough: bool
    notes: tuple[str, ...]

    @property
    def total(self) -> int:
        return len(self.ranking.matching) + self.unlisted + len(self.ranking.context)


def search_inside(
    db: Connection, question: Question, plan: Plan, scope: Scope, by_meaning: ByMeaning
) -> Inside:
    ends = [End(scope)] if _needs_only_the_best(question, plan) else []
    matches, meaning = matching.match(db, plan.words, scope, question.kinds, ends), Meaning()
    has_vectors = question.filters.type in (None, "text")
    # Neither depends on the limit, so that every page belongs to the same answer.
    is_answered = matches.coverage > 0.5
    has_enough_speech = is_answered or len(matches.speech) >= _PLENTY
    is_enough = has_enough_speech if has_vectors else bool(matches.ids)
    if scope.is_bounded and len(matches.ids) < _PLENTY and not plan.words.quoted:
        matches = _with_helping_words(db, question, plan, scope) or matches
    wants_meaning = question.semantic == "always" or (
        question.semantic == "auto" and not is_answered
    )
    if wants_meaning and has_vectors and not plan.words.quoted:
        meaning = by_meaning(scope, plan.words.sentence)
    found = candidates.gather(db, plan, scope, matches, question.kinds, meaning=meaning)
    matches, ranking = found.matches, rank(plan, found, question.lines_needed)
    close = [x for x in meaning.similar if x.id in ranking.matching and x.id not in matches.ids]
    notes = [*matches.notes, *meaning.notes]
    if meaning.was_searched and question.semantic == "always":
        notes.append("Words and meaning were searched together.")
    elif meaning.was_searched:
        outcome = counted(len(close), "line") if close else "nothing close"
        notes.append(f"Words found too little, so meaning was searched: {outcome}.")
    weak = [line.similarity for line in close if not line.is_strong]
    if weak:
        notes.append(f"Matches by meaning at a similarity of {max(weak):.2f} or less are weak.")
    is_enough = is_enough or len(weak) < len(close)
    return Inside(matches, ranking, matches.count_unlisted(), is_enough, tuple(notes))


def _with_helping_words(
    db: Connection, question: Question, plan: Plan, scope: Scope
) -> Matches | None:
    """Where a range has few matches, a word such as "make" or "decide" may find its lines too."""
    helping = {term.query for term in plan.words.terms if not term.is_needed}
    if not helping:
        return None
    clues = (clue._replace(finds=clue.finds or clue.query in helping) for clue in plan.words.clues)
    matches = matching.match(db, plan.words._replace(clues=tuple(clues)), scope, question.kinds)
    return matches if len(matches.ids) < _PLENTY else None


def _needs_only_the_best(question: Question, plan: Plan) -> bool:
    needed = question.lines_needed
    return plan.order is Order.BEST and needed is not None and needed <= LISTED_SPEECH
