"""What each candidate shows of the question: its best passage, by words and by meaning."""

from collections import defaultdict
from collections.abc import Set
from dataclasses import dataclass

from lossless.display import without_colours
from lossless.index.passage_table import OF_THE_LINE
from lossless.index.tokens import fold
from lossless.recall.scope.sql import id_list
from lossless.recall.search import Row, Search
from lossless.store.record import PASSAGE_BITS

# In choosing a line's passage, all of the question's words are worth so much likeness.
_WORDS_AS_LIKENESS = 6
# Of a line without passages, such as an output, so much is read.
_READ_CHARS = 20_000
_MAX_RECURRENCES = 20


@dataclass(slots=True)
class Evidence:
    row: Row
    bits: int = 0  # the terms that the passage holds
    words: float = 0  # their share of the question's weight
    likeness: float | None = None  # None without a vector
    cosine: float = 0
    span: tuple[int, int] | None = None  # None for a line that has no passages
    digest: int | None = None
    sessions: int = 1  # in which the passage occurs
    text: str = ""  # folded
    is_withdrawn: bool = False

    @property
    def strength(self) -> float:
        return _WORDS_AS_LIKENESS * self.words + (self.likeness or 0)


def gather(search: Search, lines: Set[int]) -> dict[int, Evidence]:
    """Return the evidence of these lines of the search's pool."""
    words, found = search.words, {}
    passages = _passages(search, lines)
    for line in lines:
        if line in passages:
            found[line] = max(passages[line], key=lambda each: each.strength)
        else:
            worth = words.worth.get("action") or next(iter(words.worth.values()))
            found[line] = Evidence(search.rows[line], words.bits[line], worth[words.bits[line]])
    _read(search, found)
    _count_recurrences(search, found)
    return found


def _passages(search: Search, lines: Set[int]) -> dict[int, list[Evidence]]:
    words = search.words
    rows = search.db.execute(
        "select key, start, end, digest from (select value from json_each(?))"
        f" cross join passages on {OF_THE_LINE}",
        (id_list(lines),),
    ).fetchall()
    long = {key >> PASSAGE_BITS for key, *_ in rows if key % (1 << PASSAGE_BITS)}
    bits = _terms_of_passages(search, long)
    likeness = search.meaning.of_passages(lines) if search.meaning else {}
    passages = defaultdict(list)
    for key, start, end, digest in rows:
        line = key >> PASSAGE_BITS
        held = bits[key] if line in long else words.bits[line]
        worth = words.worth["text" if search.rows[line].is_speech else "action"]
        each = Evidence(search.rows[line], held, worth[held], span=(start, end), digest=digest)
        if key in likeness:
            each.likeness, each.cosine = likeness[key]
        passages[line].append(each)
    return passages


def _terms_of_passages(search: Search, long: set[int]) -> dict[int, int]:
    words, bits = search.words, defaultdict[int, int](int)
    for bit, term in enumerate(words.terms):
        if holders := [line for line in long if words.bits[line] >> bit & 1]:
            postings = next(iter(words.postings.values()))
            for key in postings.passages_among(term.forms, holders):
                bits[key] |= 1 << bit
    return bits


def _read(search: Search, found: dict[int, Evidence]) -> None:
    rows = search.db.execute(
        "select id, withdrawn, substr(text, value->>1 + 1, value->>2)"
        " from (select value from json_each(?)) cross join records on id = value->>0",
        (str([[line, *_start_and_length(each)] for line, each in sorted(found.items())]),),
    )
    for line, is_withdrawn, text in rows:
        found[line].is_withdrawn = bool(is_withdrawn)
        found[line].text = fold(without_colours(text))


def _start_and_length(evidence: Evidence) -> tuple[int, int]:
    if evidence.span:
        return evidence.span[0], evidence.span[1] - evidence.span[0]
    return 0, _READ_CHARS if evidence.bits else 0


def _count_recurrences(search: Search, found: dict[int, Evidence]) -> None:
    digests = {each.digest for each in found.values() if each.digest is not None}
    counts = dict(
        search.db.execute(
            "select value, (select count(distinct session) from (select session from passages"
            f" where digest = value limit {_MAX_RECURRENCES})) from json_each(?)",
            (id_list(digests),),
        )
    )
    for each in found.values():
        each.sessions = counts.get(each.digest, 1)
