"""Following a subject forward in time, for a question about how things stand.

The line that best fits the question's words is often the first on its subject. A later one may
have changed it, and share only a name with it, or its meaning.
"""

from collections import defaultdict

from lossless.recall import terms
from lossless.recall.evidence import Evidence
from lossless.recall.postings import Postings
from lossless.recall.query import SortOrder
from lossless.recall.scope.sql import Scope, fetch
from lossless.recall.search import Search
from lossless.store.record import LAST_TS, PASSAGE_BITS, just_after

# What it counts for to follow up the best line, and the second best.
_ANCHORS = (1, 0.7)
_NAMES_OF_A_LINE = 8
_LATEST_MATCHES = 6
_MIN_RARITY = 0.45
_VERY_ALIKE = 4


def is_asked(search: Search) -> bool:
    query = search.query
    is_in_the_present = "question" in query.cues and "past" not in query.cues
    is_of_now = "now" in query.cues or (is_in_the_present and not search.is_of_work)
    return (
        is_of_now
        and query.order is SortOrder.BEST
        and not (query.time or query.quoted or query.runs)
    )


def add(search: Search, best_first: dict[int, Evidence]) -> None:
    """Add later lines on what the best lines speak of, and note how surely each follows."""
    speech = [line for line in best_first if search.rows[line].is_speech][: len(_ANCHORS)]
    lines = fetch(search.db, speech)
    for anchor, worth in zip(speech, _ANCHORS, strict=False):
        evidence, session = best_first[anchor], search.rows[anchor].session
        later = search.scope.between(just_after(lines[anchor].ts), LAST_TS)
        later = later._replace(but_session=later.but_session or lines[anchor].session)
        by_name = _sharing_a_name(
            search, later, lines[anchor].text[slice(*evidence.span or (0, 0))]
        )
        alike = search.meaning.like(evidence.digest) if search.meaning else None
        close = alike.nearest(later, _LATEST_MATCHES) if alike else []
        search.add_with_neighbours([*by_name, *close], steps=2)
        rows = search.rows
        after = [
            i for i in search.pool if i > anchor and rows[i].session != session and not rows[i].asks
        ]
        strengths = {line: min(by_name.get(line, 0), 1) for line in after}
        for key, likeness in (alike.of_passages(after) if alike else {}).items():
            line = key >> PASSAGE_BITS
            strengths[line] = (
                min(by_name.get(line, 0), 1) + max(likeness.score - 1, 0) / _VERY_ALIKE
            )
        for line, strength in strengths.items():
            search.follows[line] = max(search.follows.get(line, 0), worth * strength)


def _sharing_a_name(search: Search, later: Scope, passage: str) -> dict[int, float]:
    """Return the latest lines with a rare word of the passage, and what those words are worth."""
    words = terms.parse_terms(passage.replace('"', " "), terms.Names({})).words
    # A later line with only a word of the question is no news, unless it asks about now.
    asked = {x.forms[0] for x in search.query.terms if "now" not in search.query.cues}
    names = [x for x in words if x.rarity > _MIN_RARITY and x.forms[0] not in asked]
    names.sort(key=lambda x: -x.rarity)
    postings = Postings(search.db, later, "text", search.budget)
    found: dict[int, float] = defaultdict(float)
    for name in names[:_NAMES_OF_A_LINE]:
        matches = postings.containing(name.forms, most=_LATEST_MATCHES + 1)
        for line in matches:
            found[line] += name.rarity / len(matches) ** 0.5
    return found
