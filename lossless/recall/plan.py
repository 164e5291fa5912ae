"""All that was understood of a question."""

from enum import Enum
from typing import NamedTuple

from lossless.when.reading import Reading


class Wanted(Enum):
    """What kind of line is asked for."""

    ANYTHING = "anything"
    TALK = "talk"  # "why did we choose …", "what did you say about …"
    COMMAND = "command"
    METHOD = "method"  # "how did we …", which a command or speech may answer
    CHANGE = "change"  # to a file
    OUTPUT = "output"  # a pasted error


class Order(Enum):
    BEST = "best"
    NEWEST = "newest"  # for a time alone: its end
    OLDEST = "oldest"


class Term(NamedTuple):
    """One thing to look for."""

    text: str  # as the result names it
    query: str  # for FTS5: any form of it
    is_needed: bool = True  # false for a word that only helps to rank, such as "decide"


class Clue(NamedTuple):
    """An FTS5 query that speaks for a line: a term, a part of one, or a single character."""

    query: str
    weight: float = 1.0
    finds: bool = True  # false if it only ranks the lines that other clues find


class Words(NamedTuple):
    """The words of a question, ready for the index."""

    terms: tuple[Term, ...] = ()
    clues: tuple[Clue, ...] = ()
    quoted: tuple[str, ...] = ()  # must occur literally
    literals: tuple[str, ...] = ()  # code and wordings, which count for more if held as typed
    passages: tuple[Clue, ...] = ()  # runs of a pasted text: a line that holds one comes first
    message: str = ""  # all the words in a row, which count as a passage if a line holds them so
    pairs: tuple[str, ...] = ()  # terms that stand side by side
    characters: tuple[str, ...] = ()  # queries for Han characters, most of which make a match
    files: tuple[str, ...] = ()  # terms that may be a file's name or path
    sentence: str = ""  # what a search by meaning looks for

    @property
    def shown(self) -> list[str]:
        return [*self.quoted, *(term.text for term in self.terms)]

    @property
    def runs(self) -> tuple[Clue, ...]:
        return (Clue(f'"{self.message}"'),) if self.message else self.passages

    @property
    def are_none(self) -> bool:
        return not (self.terms or self.quoted)

    @property
    def needed(self) -> list[Term]:
        return [term for term in self.terms if term.is_needed]


class Span(NamedTuple):
    """A range that lines may speak of."""

    start: str
    end: str
    weight: float = 1.0


class Plan(NamedTuple):
    words: Words = Words()
    time: Reading | None = None
    wanted: Wanted = Wanted.ANYTHING
    order: Order = Order.BEST
    event_words: tuple[Words, ...] = ()  # for each quoted event in `time`
    project: str | None = None
    speakers: tuple[str, ...] = ()  # whose lines are more likely to answer
    names_speakers: bool = False  # by name, and not as "I" or "you"
    asks_when: bool = False
    spoken_of: tuple[Span, ...] = ()  # if the second clock is used
    is_question: bool = False
    notes: tuple[str, ...] = ()
    # Takes this plan's place if no line holds its quotations, which may have been loose ones.
    loosely: "Plan | None" = None
    # Takes its place if no line speaks of its doubtful time, as with "upcoming events".
    as_words: "Plan | None" = None
    # It is sought as pasted output instead, if an action holds it word for word.
    possible_message: str | None = None
