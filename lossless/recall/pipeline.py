"""One question, from its text to its result."""

from lossless.config import Config
from lossless.index.model import ModelSpec
from lossless.index.store import Index
from lossless.recall import by_time, by_words, effort
from lossless.recall.interpret.question import as_a_message, interpret
from lossless.recall.plan import Plan
from lossless.recall.present.page import present
from lossless.recall.present.result import Result
from lossless.recall.question import Question
from lossless.recall.retrieve.place import Place, locate, names_in
from lossless.recall.retrieve.similar import Meaning
from lossless.scope import visible
from lossless.scope.sql import Scope
from lossless.sqlite import Connection


def recall(index: Index, config: Config, spec: ModelSpec, question: Question) -> Result:
    def by_meaning(scope: Scope, text: str) -> Meaning:
        from lossless.recall.retrieve import meaning  # most questions never need it

        return meaning.search(index.home, spec, scope, text)

    def on_one_snapshot(db: Connection) -> Result:
        within = visible.scope_for(db, question.asker.audience)
        plan, place = _settled(db, question, config, within)
        if plan.words.are_none:
            answer = by_time.answer(db, question, plan, place, config.zone)
        else:
            answer = by_words.answer(db, question, plan, place, by_meaning)
        if plan.as_words and not answer.total:
            anywhere = locate(db, question, plan.as_words, config, within)
            if by_words.finds_any(db, question, plan.as_words, anywhere):
                plan, place = plan.as_words, anywhere
                answer = by_words.answer(db, question, plan, place, by_meaning)
        return present(index, db, question, plan, place, answer, config.zone)

    def within_bounds(db: Connection) -> Result:
        with effort.limited(db):
            return on_one_snapshot(db)

    return index.read(on_one_snapshot if question.limit is None else within_bounds)


def _settled(
    db: Connection, question: Question, config: Config, within: Scope
) -> tuple[Plan, Place]:
    """Where the text can be read in two ways, what the memory holds decides."""
    plan = interpret(question.query, question.now, config, names_in(db, question.query, within))
    place = locate(db, question, plan, config, within)
    message = plan.possible_message
    if message and by_words.is_held_by_an_action(db, question, message, place):
        plan = as_a_message(message)
        return plan, locate(db, question, plan, config, within)
    if plan.loosely and not by_words.finds_any(db, question, plan, place):
        return plan.loosely, place
    return plan, place
