"""Following a subject forward in time, for a question about how things stand.

The line that best fits the question's words is often the first on its subject. A later one may
have changed it, and share only a name with it, or its meaning.
"""

from collections import defaultdict

from lossless.index.actions import Kind
from lossless.recall import terms
from lossless.recall.postings import Postings
from lossless.recall.query import Query, SortOrder
from lossless.recall.scope.sql import fetch
from lossless.recall.search import Search
from lossless.store.record import LAST_TS, just_after

_ANCHORS = 2
_NAMES_OF_A_LINE = 8
_LATEST_MATCHES = 6
_MIN_RARITY = 0.45
_READ_CHARS = 600


def is_asked(query: Query) -> bool:
    is_of_now = "now" in query.cues or ("question" in query.cues and "past" not in query.cues)
    return (
        is_of_now
        and query.order is SortOrder.BEST
        and not (query.time or query.quoted or query.passages)
    )


def add(search: Search, best_first: list[int]) -> None:
    """Bring in later lines on what the best lines speak of, and note how they follow."""
    speech = [line for line in best_first if search.rows[line].kind >= Kind.PROMPT][:_ANCHORS]
    follows: dict[int, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for place, anchor in enumerate(map(fetch(search.db, speech).get, speech)):
        assert anchor
        later = search.scope.between(just_after(anchor.ts), LAST_TS)
        postings = Postings(search.db, later, "text", search.budget)
        words = terms.parse_terms(
            anchor.text[:_READ_CHARS].replace('"', " "), terms.Names({})
        ).words
        names = sorted((x for x in words if x.rarity > _MIN_RARITY), key=lambda x: -x.rarity)
        by_names: dict[int, float] = defaultdict(float)
        for name in names[:_NAMES_OF_A_LINE]:
            matches = postings.containing(name.forms, most=_LATEST_MATCHES + 1)
            for line in matches:
                by_names[line] += name.rarity / len(matches) ** 0.5
        search.bring(by_names, steps=2)
        session = search.rows[anchor.id].session
        after = [
            i
            for i in search.pool
            if i > anchor.id
            and search.rows[i].session != session
            and search.rows[i].kind >= Kind.PROMPT
        ]
        for line in after:
            row = search.rows[line]
            near = [
                i
                for j in (row.before, row.after)
                if j in search.rows
                for i in (j, *search.rows[j][4:6])
                if i != line
            ]
            found = {
                "follows by name": min(by_names.get(line, 0), 1.5),
                "follows by a name nearby": min(
                    max((by_names.get(i, 0) for i in near), default=0), 1.5
                ),
            }
            for how, amount in found.items():
                follows[line][how] = max(follows[line][how], amount * (1, 0.7)[place])
    search.follows = follows
    search.settle()
