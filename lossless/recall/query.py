"""All that was understood of a question."""

from enum import Enum
from typing import NamedTuple

from lossless.notes import Note
from lossless.when.reading import Reading

FINDING = ("word", "common", "spelling")


class SortOrder(Enum):
    BEST = "best"
    NEWEST = "newest"  # for a time alone: its end
    OLDEST = "oldest"


class Term(NamedTuple):
    """One thing to look for."""

    text: str
    forms: tuple[str, ...]  # each some tokens in a row, or the start of a token and "*"
    rarity: float  # in the language: 0 for "the", and about 1 for a name
    # A "word" makes a line a match. A "light" word only ranks, unless a search finds it in so few
    # lines that it is "common" instead. A "character" only ranks, unless the line has several.
    # Another "spelling" of a word makes a match, for less. A "part" of one is like a light word.
    kind: str = "word"

    @property
    def finds(self) -> bool:
        return self.kind in FINDING

    @property
    def may_be_stemmed(self) -> bool:
        """Whether it is an English word, which the index knows only by its stem."""
        return self.kind == "word" and self.text.isascii() and self.text.isalpha()


class Span(NamedTuple):
    """A range that lines may speak of."""

    start: str
    end: str
    weight: float = 1.0


class Query(NamedTuple):
    terms: tuple[Term, ...] = ()
    quoted: tuple[str, ...] = ()  # must occur literally
    runs: tuple[Term, ...] = ()  # runs of a pasted text: a line that holds one comes first
    literals: tuple[str, ...] = ()  # code and wordings, which count for more if held as typed
    files: tuple[str, ...] = ()  # words that may be a file's name or path
    sentence: str = ""  # what a search by meaning looks for
    cues: frozenset[str] = frozenset()  # see `lexicon.CUES`
    order: SortOrder = SortOrder.BEST
    time: Reading | None = None
    mentioned: tuple[Span, ...] = ()  # ranges to seek among mentions, the likelier first
    project: str | None = None
    speakers: tuple[str, ...] = ()  # whose lines are more likely to answer
    names_speakers: bool = False  # by name, and not as "I" or "you"
    notes: tuple[Note, ...] = ()
    fallback: "Query | None" = None  # another reading, for when this one finds nothing
    # The reading in which a phrase such as "the last" or "in python" is only words.
    literally: "Query | None" = None
    framing: str = ""  # that phrase, with the word that it stands before

    @property
    def words(self) -> list[Term]:
        return [term for term in self.terms if term.kind == "word"]

    @property
    def shown(self) -> list[str]:
        return [*self.quoted, *(term.text for term in self.words)]

    @property
    def has_words(self) -> bool:
        return bool(self.words or self.quoted)

    def noting(self, *notes: Note) -> "Query":
        return self._replace(notes=(*self.notes, *notes))
