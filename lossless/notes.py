"""The notes that come with an answer, to say how it was found."""

from collections.abc import Mapping
from typing import Literal

NoteKind = Literal[
    "time",  # how the time was read, and what was said in it
    "words",  # which words were searched, and which no line has
    "meaning",  # what a search by meaning did
    "filters",  # what the filters, or a model's project, left out
    "conflict",  # the question's time lies outside `since` and `until`
    "index",  # it is being updated, and lines may be missing
    "nothing",  # nothing matches
    "page",  # there is more than is shown
]


class Note(str):
    """A sentence for a person or a model. A program goes by its `kind`, and not by its words."""

    kind: NoteKind
    spellings: Mapping[str, str]  # for a word that no line has, the one that may have been meant

    def __new__(
        cls, kind: NoteKind, text: str, spellings: Mapping[str, str] | None = None
    ) -> "Note":
        note = super().__new__(cls, text)
        note.kind, note.spellings = kind, spellings or {}
        return note

    def __getnewargs__(self) -> tuple[NoteKind, str]:  # type: ignore[override]
        return self.kind, str(self)
