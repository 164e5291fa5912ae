"""Gathering a scope's candidates: lines that match in words or meaning, and those around them.

It makes no choice about the answer.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from lossless.index.actions import Kind
from lossless.recall.matches import Matches
from lossless.recall.postings import Budget
from lossless.recall.query import Query
from lossless.recall.scope.sql import IN_LIST, Scope, id_list
from lossless.store.sqlite import Connection

if TYPE_CHECKING:
    from lossless.recall.semantic import VectorSearch

# Of the matches, so many are looked at, and so many of those are ranked in their context. The rest
# follow by their words alone.
_LOOKED_AT = {"text": 120, "action": 300, "meta": 100}
_SPEECH_POOL = 50
_BARE_POOL = 24
_POOL_OF_EACH_KIND = 10
_WITH_NEIGHBOURS = 20
_PLENTY_FOR_BARE_WORDS = 20
_COMMANDS_OF_AN_EXCHANGE = 3
_AS_TYPED = 10
_SOURCES = {
    "text": (
        "turns",
        f"iif(is_prompt, {Kind.PROMPT}, {Kind.REPLY}), length, session, actor,"
        " coalesce(id + before, 0), coalesce(id + after, 0), asks",
    ),
    "action": ("actions", "kind, length, session"),
    "meta": ("records", f"{Kind.OUTPUT}, length(text), 0"),
}


class Row(NamedTuple):
    """What the index knows of a line, short of its text."""

    kind: int
    length: int
    session: int
    actor: int = 0
    before: int = 0  # for speech: its neighbours' ids
    after: int = 0
    asks: int = 0

    @property
    def is_speech(self) -> bool:
        return self.kind >= Kind.PROMPT


class Exchange(NamedTuple):
    first: int
    last: int
    closing: int | None


class Search:
    """The `pool` of lines that are worth scoring, and the `words` that each holds."""

    def __init__(
        self,
        db: Connection,
        query: Query,
        scope: Scope,
        kinds: Sequence[str],
        budget: Budget,
        pivot: str | None = None,
    ) -> None:
        self.db, self.query, self.scope, self.budget = db, query, scope, budget
        self.words = Matches(db, query, scope, kinds, budget, pivot)
        self.rows: dict[int, Row] = {}
        self.pool: set[int] = set()
        self.exchanges: dict[int, Exchange] = {}
        self.meaning: VectorSearch | None = None
        self.close: set[int] = set()  # in meaning
        self.follows: dict[int, float] = {}  # how surely a line follows up one of the best
        self._completed: set[int] = set()
        for kind in self.words.listed:
            self._add_matches(kind)
        self._add_calls_on_the_files()
        self._complete()

    @property
    def grade(self) -> float:
        """How well the words answer, from 0 to 1: the most of the question that one line holds."""
        words = self.words
        if words.pasted or (self.query.quoted and self.pool):
            return 1
        return round(max((words.coverage[words.bits[i]] for i in self.pool), default=0), 6)

    @property
    def is_of_work(self) -> bool:
        """Whether most of the speech in the pool comes from exchanges with tool calls."""
        speech = self._of_kind("text")
        return 2 * len(speech & self.exchanges.keys()) >= len(speech)

    def add_meaning(self, meaning: "VectorSearch") -> None:
        """Add the lines that are close in meaning."""
        self.meaning = meaning
        close = meaning.nearest(self.scope)
        for kind in self.words.listed.keys() - {"meta"}:
            self._load(kind, close)
        close = [line for line in close if line in self.rows]
        self.close = set(close)
        self.pool.update(close)
        self.add_with_neighbours(close[:_WITH_NEIGHBOURS], steps=1)

    def add_with_neighbours(self, lines: Iterable[int], steps: int) -> None:
        """Add these lines, the turns around them, and the main lines of their exchanges."""
        self._add_around(lines, steps)
        self._complete()

    def count_beyond_the_pool(self) -> int:
        return sum(self.words.count_beyond(kind, self._of_kind(kind)) for kind in self.words.listed)

    def beyond_the_pool(self) -> list[int]:
        return self.words.beyond(self.pool)

    def _of_kind(self, kind: str) -> set[int]:
        return {line for line in self.pool if self.rows[line].is_speech == (kind == "text")}

    def _add_matches(self, kind: str) -> None:
        is_bare = kind == "text" and "question" not in self.query.cues
        matches = self.words.best_first(kind, self.words.listed[kind])
        looked_at = matches[: _BARE_POOL if is_bare else _LOOKED_AT[kind]]
        self._load(kind, looked_at)
        if not self.words.pasted:
            looked_at.sort(key=partial(self._worth_for_its_length, kind), reverse=True)
        if kind == "text":
            self._add_speech(looked_at)
        else:
            self._add_actions(looked_at)
        if len(matches) > _BARE_POOL and not (self.query.quoted or self.words.pasted):
            self._add_words_as_typed(kind)

    def _worth_for_its_length(self, kind: str, line: int) -> float:
        # A long line holds many words by chance.
        thousands = 1 + self.rows[line].length // 1000
        return float(self.words.worth[kind][self.words.bits[line]] / thousands**0.3)

    def _add_speech(self, best_first: list[int]) -> None:
        words = self.words
        beyond = best_first[_SPEECH_POOL : _SPEECH_POOL + 1]
        # Neighbours would crowd out lines that answer in full, or break a quotation's promise.
        is_plenty = any(words.coverage[words.bits[line]] > 0.99 for line in beyond)
        leading = [] if is_plenty or self.query.quoted else best_first[:_WITH_NEIGHBOURS]
        leading = [line for line in leading if line in words.pasted or not words.pasted]
        if "question" in self.query.cues:
            self._add_around(leading, steps=2)
            self._add_around(leading[:1], steps=3)  # its answer may take a few turns to come
        else:
            self._add_around(leading, steps=2 if len(best_first) < _PLENTY_FOR_BARE_WORDS else 0)
        self.pool.update(best_first[:_SPEECH_POOL])

    def _add_actions(self, best_first: list[int]) -> None:
        """Add some actions of each kind, so that long outputs crowd out no call."""
        taken: Counter[int] = Counter()
        for line in best_first:
            taken[self.rows[line].kind] += 1
            if taken[self.rows[line].kind] <= _POOL_OF_EACH_KIND:
                self.pool.add(line)

    def _add_words_as_typed(self, kind: str) -> None:
        """Add lines with a word as it was typed, if others with its stem have filled the pool."""
        words, pool = self.words, self._of_kind(kind)
        for bit, term in enumerate(words.terms):
            holders = [line for line in pool if words.bits[line] >> bit & 1]
            if not (term.may_be_stemmed and len(holders) > len(pool) / 2):
                continue
            query = f"select 1 from records where id {IN_LIST} and text like ?"
            if not self.db.execute(query, (id_list(holders), f"%{term.text}%")).fetchone():
                found = words.postings[kind].typing(term.text, term.forms, _AS_TYPED)
                words.listed[kind].update(found)
                self._load(kind, found)
                self.pool.update(found)

    def _add_calls_on_the_files(self) -> None:
        if self.words.touching:
            calls = self.words.best_first("action", self.words.touching)[:_SPEECH_POOL]
            self._load("action", calls)
            self.pool.update(calls)

    def _add_around(self, lines: Iterable[int], steps: int) -> None:
        chosen = set(lines)
        self._load("text", chosen)
        ids = chosen = chosen & self.rows.keys()
        self.pool |= chosen
        for _ in range(steps):
            rows = [self.rows[line] for line in ids]
            ids = {line for row in rows for line in (row.before, row.after) if line}
            self._load("text", ids)
            ids &= self.rows.keys()
            self.pool |= ids
        self._load_exchanges(chosen)
        exchanges = {self.exchanges[i]: self.rows[i].session for i in chosen if i in self.exchanges}
        ends = {line for each in exchanges for line in (each.first, each.closing) if line}
        for kind in self.words.listed.keys() - {"meta"}:  # a plan stands for a prompt
            self._load(kind, ends)
        self.pool |= ends & self.rows.keys()
        if "action" in self.words.listed and self.query.cues & {"command", "how"}:
            for exchange, session in exchanges.items():
                self._add_commands(exchange, session)

    def _add_commands(self, exchange: Exchange, session: int) -> None:
        query = "select id from actions where id between ? and ? and session = ? and kind = ?"
        rows = self.db.execute(query, (exchange.first, exchange.last, session, Kind.COMMAND))
        best = self.words.best_first("action", (i for (i,) in rows))[:_COMMANDS_OF_AN_EXCHANGE]
        self._load("action", best)
        self.pool.update(self.rows.keys() & best)

    def _complete(self) -> None:
        """Learn what is still unknown of the lines in the pool."""
        self._load_exchanges(self.pool - self._completed)
        for kind in self.words.listed:
            self.words.complete(kind, self._of_kind(kind) - self._completed)
        self._completed |= self.pool

    def _load(self, kind: str, ids: Iterable[int]) -> None:
        """Load the rows of those of these lines that are of this type, and in the scope."""
        table, columns = _SOURCES[kind]
        if unknown := set(ids) - self.rows.keys():
            where, values = self.scope.on_ids(f"{table}.id")
            rows = self.db.execute(
                f"select id, {columns} from (select value from json_each(?))"
                f" cross join {table} on {table}.id = value where {where}",
                (id_list(unknown), *values),
            )
            self.rows.update((row[0], Row(*row[1:])) for row in rows)

    def _load_exchanges(self, ids: set[int]) -> None:
        if not self._has_exchanges:
            return
        unknown = [[i, self.rows[i].session] for i in ids - self.exchanges.keys()]
        rows = self.db.execute(
            "select value->>0, first, last, closing from json_each(?) cross join exchanges"
            " on session = value->>1 and first = (select max(first) from exchanges"
            " where session = value->>1 and first <= value->>0) where last >= value->>0",
            (str(unknown),),
        )
        self.exchanges.update((row[0], Exchange(*row[1:])) for row in rows)

    @cached_property
    def _has_exchanges(self) -> bool:
        return bool(self.db.execute("select 1 from exchanges limit 1").fetchone())
