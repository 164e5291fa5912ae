"""The ways in which a question can be read. A phrase offers one, and the memory's words choose."""

from lossless.config import Config
from lossless.index.tokens import phrase
from lossless.recall import parse, pasted, ranges
from lossless.recall.postings import Budget, Postings
from lossless.recall.query import Query, SortOrder
from lossless.recall.question import Question
from lossless.recall.scope.sql import Scope
from lossless.recall.search import Search
from lossless.store.sqlite import Connection

_SAMPLE = 200
# "The last train" names a thing if this share of the lines with "train" say so.
_SET_PHRASE = 0.25
# Another project's line must hold this much of the question, the name included.
_MOST_OF_IT = 0.75


def likeliest(
    db: Connection, question: Question, config: Config, within: Scope, budget: Budget
) -> Query:
    """Return the reading of a question that the lines within this scope bear out."""
    query = ranges.understand(db, question, config, within)
    if message := _known_message(db, question, query, within, budget):
        return parse.of_pasted(pasted.of_message(message))
    if not query.literally:
        return query

    def grade(reading: Query) -> float:
        scope = ranges.locate(db, question, reading, config, within).scope
        return Search(db, reading, scope, ["text"], budget).grade

    if query.project:
        is_literal = query.has_words and grade(query.literally) > max(grade(query), _MOST_OF_IT)
    else:
        is_literal = query.has_words and _is_a_set_phrase(
            query, Postings(db, within, "text", budget)
        )
    return query.literally if is_literal else query


def _known_message(
    db: Connection, question: Question, query: Query, within: Scope, budget: Budget
) -> str | None:
    """Return the question if it is a program's message, as some output has it word for word."""
    if query.order is not SortOrder.BEST or query.runs or "action" not in question.kinds:
        return None
    message = pasted.possible_message(question.query) if query.has_words else None
    outputs = Postings(db, within, "action", budget)
    return message if message and outputs.containing((phrase(message),), most=1) else None


def _is_a_set_phrase(query: Query, speech: Postings) -> bool:
    """Return whether the lines speak of "the last train", as against the last of many trains."""
    _, _, noun = query.framing.partition(" ")
    said = len(speech.containing((query.framing,), most=_SAMPLE)) if noun else 0
    if "past" not in query.cues or not said:
        return bool(said)
    return said >= _SET_PHRASE * len(speech.containing((noun,), most=_SAMPLE))
