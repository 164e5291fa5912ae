"""Recall that nobody asked for: a message, put to the past as a question.

`companion` and `colleague` decide what of the answer a model is told.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from lossless.index.tokens import words
from lossless.recall import lexicon, terms
from lossless.recall.answer import Inquiry
from lossless.recall.highlight import Highlighter
from lossless.recall.query import Query, SortOrder
from lossless.recall.result import Hit
from lossless.recall.scope.sql import fetch
from lossless.store.record import Line

MAX_LINES = 5
_SMALL_TALK_CHARS = 80
# In rarity: about a name and a noun.
_ENOUGH_TO_SAY = 1.0


class Reminder(NamedTuple):
    lines: Sequence[Line | Hit] = ()  # the most wanted first
    highlighter: Highlighter = Highlighter(Query())
    room: int | None = None  # in characters, if it deserves less than the usual


class Message:
    """What the person has typed, and the past that it may call for."""

    def __init__(self, inquiry: Inquiry, may_be_shown: Callable[[Line], bool]) -> None:
        self.inquiry = inquiry
        self.text = inquiry.question.query
        query = inquiry.query
        self.query = query.fallback if query.fallback and query.quoted else query
        self._may_be_shown = may_be_shown

    @property
    def is_a_question(self) -> bool:
        return "question" in self.query.cues

    @property
    def asks_for_a_time(self) -> bool:
        """Whether it is like "what did we do yesterday?"."""
        return bool(self.query.time) and self.is_a_question and not self.query.has_words

    @property
    def looks_back(self) -> bool:
        """Whether it speaks of the past."""
        is_past = bool(re.search(lexicon.LOOKING_BACK, self.text.lower().replace("’", "'")))
        is_dated = bool(self.query.time and not self.query.time.is_ahead)
        return is_past or is_dated

    @property
    def speaks_of_talk(self) -> bool:
        return any(term.text in lexicon.OF_TALK for term in self.query.terms)

    @property
    def subject(self) -> Query:
        """The message's words alone. What it quotes or dates is its own affair."""
        query = self.query
        cues = query.cues if self.is_a_question else frozenset(["question"])
        return Query(query.terms, (), query.runs, query.literals, (), query.sentence, cues)

    def lines_of_its_time(self) -> Reminder:
        """Return what speaks of the time that it asks for, or else how that time ended."""
        query = self.query
        if query.order is SortOrder.BEST and not query.mentioned:
            query = query._replace(order=SortOrder.NEWEST)
        lines = self.showable(hit.id for hit in self.inquiry.answer(query).hits(0, 2 * MAX_LINES))
        is_the_end = query.order is SortOrder.NEWEST
        return Reminder(lines[-MAX_LINES:] if is_the_end else lines[:MAX_LINES])

    def showable(self, ids: Iterable[int]) -> list[Line]:
        """Return, in this order, those of these lines that the model may be told."""
        ids = list(dict.fromkeys(ids))
        lines = fetch(self.inquiry.db, ids)
        return [lines[i] for i in ids if i in lines and self._may_be_shown(lines[i])]


def is_a_pleasantry(text: str) -> bool:
    """Return whether it only greets, thanks, agrees or takes leave."""
    if len(text) > _SMALL_TALK_CHARS:
        return False
    return not words(re.sub(lexicon.PLEASANTRY, " ", text.lower().replace("’", "'")))


def says_little(text: str) -> bool:
    """Return whether it is like "commit" or "Done.", which tell nothing when quoted alone."""
    if len(text) > _SMALL_TALK_CHARS:
        return False
    said = terms.parse_terms(text, terms.Names({})).words
    return is_a_pleasantry(text) or sum(word.rarity for word in said) < _ENOUGH_TO_SAY
