"""Gathering a scope's candidates: lines that hold the words, and what stands around them.

It makes no choice about the answer. Which terms a line holds is a bit for each, in one number.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, partial, reduce
from itertools import combinations
from operator import or_
from typing import TYPE_CHECKING, NamedTuple

from lossless.index.actions import Kind, file_key
from lossless.index.tokens import fold
from lossless.notes import Note
from lossless.recall import lexicon
from lossless.recall.postings import Budget, Postings, idf
from lossless.recall.query import FINDING, Query, SortOrder, Term
from lossless.recall.scope.sql import Scope, id_list
from lossless.recall.weights import SHARES
from lossless.store.record import FIRST_TS, LAST_TS, id_bounds
from lossless.store.sqlite import Connection

if TYPE_CHECKING:
    from lossless.recall.semantic import VectorSearch

# Of each word's holders, so many are listed. Of the lines that they name, so many are looked at,
# and so many of those are ranked in their context. The rest follow by their words alone.
_LISTED = {"text": 400, "action": 2000, "meta": 600}
_LOOKED_AT = {"text": 100, "action": 1000, "meta": 100}
_SPEECH_POOL = 60
_BARE_POOL = 30
_POOL_OF_EACH_KIND = 12
_WITH_NEIGHBOURS = 30
_PLENTY_FOR_BARE_WORDS = 20
_COMMANDS_OF_AN_EXCHANGE = 3
# The rarest so many of the common words are tried in every combination.
_MAX_COMBINED = 4
_MAX_QUOTED = 20_000
_FEW_HOLDERS = 8
_ENOUGH_PASSAGES = 20
_TERMS_BESIDE_PASSAGES = 16


class Row(NamedTuple):
    """What the index knows of a line, short of its text."""

    kind: int
    length: int
    session: int
    actor: int = 0
    before: int = 0  # for speech: its neighbours' ids
    after: int = 0
    asks: int = 0


class Exchange(NamedTuple):
    first: int
    last: int
    closing: int | None


class TermWeights(dict[int, float]):
    """For a set of terms, its share of the weight of them all."""

    def __init__(self, weights: list[float], whole: float) -> None:
        self._weights = [weight / (whole or 1) for weight in weights]

    def __missing__(self, terms: int) -> float:
        self[terms] = worth = sum(w for bit, w in enumerate(self._weights) if terms >> bit & 1)
        return worth


class Search:
    """Where lines tie, those nearest to `pivot` are taken: a time, by default the latest."""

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
        self._pivot = pivot or (FIRST_TS if query.order is SortOrder.OLDEST else LAST_TS)
        postings = (Postings(db, scope, kind, budget) for kind in kinds)
        self._postings = {each.kind: each for each in postings if each.lines}
        self.notes: list[Note] = []
        self.terms = list(query.terms)
        self.term_bits: dict[int, int] = defaultdict(int)
        self._finding = self._characters = 0  # the terms of these kinds
        self.listed: dict[str, set[int]] = {kind: set() for kind in self._postings}
        self.matches: dict[str, list[float]] = {kind: [] for kind in self._postings}
        self.in_memory: dict[str, list[float]] = {kind: [] for kind in self._postings}
        # For each type, the terms with more holders than were listed.
        self._common: dict[str, list[int]] = {kind: [] for kind in self._postings}
        self.passages: dict[int, float] = defaultdict(float)
        self.rows: dict[int, Row] = {}
        self.pool: set[int] = set()
        self.exchanges: dict[int, Exchange] = {}
        self.meaning: VectorSearch | None = None
        self.close: dict[int, float] = {}  # in meaning, with their cosines
        self.follows: dict[int, dict[str, float]] = {}  # later lines on the same subject
        self._find_quotations()
        self._find_passages()
        for kind in self._postings:
            self._find_terms(kind)
        self.touching = self._find_files()
        self._choose_pool()

    # What the lines hold

    def _find_quotations(self) -> None:
        most = _MAX_QUOTED if self.budget.is_limited else None
        for kind, postings in self._postings.items() if self.query.quoted else ():
            self.listed[kind] = set(postings.quoting(self.query.quoted, most))
            if len(self.listed[kind]) == most:
                self.notes.append(
                    Note(
                        "words",
                        f"Only the newest {most:,} lines that contain the quotation were ranked. "
                        "Add a time to reach older ones.",
                    )
                )

    def _find_passages(self) -> None:
        found = 0
        for passage in self.query.passages:
            if self.budget.share_spent > 1 / 3:
                self.notes.append(
                    Note(
                        "words",
                        "The pasted text is long, so only its most distinctive lines were used.",
                    )
                )
                break
            matches = {
                kind: each.containing(passage.forms) for kind, each in self._postings.items()
            }
            for kind, ids in matches.items():
                self.listed[kind].update(ids)
                for line in ids:
                    self.passages[line] += (
                        passage.rarity / (1 + sum(map(len, matches.values()))) ** 0.2
                    )
            found += any(matches.values())
            if found == _ENOUGH_PASSAGES:
                break
        if self.passages:  # its most telling line comes first, and so do its words
            self.terms = self.terms[:_TERMS_BESIDE_PASSAGES]

    def _is_closed(self, kind: str) -> bool:
        """Return whether no word adds lines of this type, since more than a word has been found."""
        return bool(self.query.quoted or (self.passages and kind != "text"))

    def _find_terms(self, kind: str) -> None:
        postings, most, term_bits = self._postings[kind], _LISTED[kind], self.term_bits
        for bit, term in enumerate(self.terms):
            if self._is_closed(kind):
                ids, is_all = list(postings.among(term.forms, self.listed[kind])), True
            else:
                ids = postings.containing(term.forms, most=most)
                is_all = len(ids) != most
            self.matches[kind].append(postings.matches(ids, is_all=is_all))
            self.in_memory[kind].append(idf(postings.lines, self.matches[kind][-1]))
            if kind == "text" and _may_tell(term) and len(ids) <= _FEW_HOLDERS:
                # Where so few lines hold it, even "make" tells them from the others.
                term = self.terms[bit] = term._replace(kind="common")
            if not is_all:
                self._common[kind].append(bit)
            if not is_all and self._pivot != LAST_TS:
                ids = self._nearest_containing(kind, [bit], most // 2)
            flag = 1 << bit
            for line in ids:
                term_bits[line] |= flag
            if term.finds or term.kind == "character":
                self.listed[kind].update(ids)
        self._finding, self._characters = self._bits(*FINDING), self._bits("character")
        self._find_combinations(kind)
        if not self._is_closed(kind) and any(term.kind == "character" for term in self.terms):
            self.listed[kind] = set(filter(self.is_match, self.listed[kind]))

    def _find_combinations(self, kind: str) -> None:
        # Lines that hold the same terms tie, so a few for each set of common ones will do.
        common = [bit for bit in self._common[kind] if self.terms[bit].finds]
        common.sort(key=lambda bit: -self.in_memory[kind][bit] * self.terms[bit].rarity)
        rare = [x for bit, x in enumerate(self.terms) if x.finds and bit not in self._common[kind]]
        any_rare = tuple(form for term in rare for form in term.forms)
        for bit in common if any_rare else ():
            for line in self._postings[kind].containing(any_rare, self.terms[bit].forms):
                self.term_bits[line] |= 1 << bit
        missing_terms: list[set[int]] = []
        combined = common[:_MAX_COMBINED]
        for group in (
            g for size in range(2, len(combined) + 1) for g in combinations(combined, size)
        ):
            if not any(each <= set(group) for each in missing_terms):
                ids = self._nearest_containing(kind, group, _LOOKED_AT[kind] // 2)
                missing_terms += [] if ids else [set(group)]
                self.listed[kind].update(ids)
                for line in ids:
                    self.term_bits[line] |= sum(1 << bit for bit in group)

    def _nearest_containing(self, kind: str, bits: Iterable[int], most: int) -> list[int]:
        forms = [self.terms[bit].forms for bit in bits]
        if self._pivot == LAST_TS:
            return self._postings[kind].containing(*forms, most=most)
        before, after = (
            Postings(self.db, self.scope.between(*ends), kind, self.budget)
            for ends in ((FIRST_TS, self._pivot), (self._pivot, LAST_TS))
        )
        return before.containing(*forms, most=most) + after.containing(
            *forms, most=most, newest=False
        )

    def _find_files(self) -> set[int]:
        """Return the calls that name one of the files: by its path's end, or its stem."""
        found: set[int] = set()
        names = self.query.files
        if not names and "change" in self.query.cues and len(self.query.words) <= 3:
            names = tuple(term.text for term in self.query.words)
        for name in names if "action" in self._postings else ():
            folder = _comparable(name).rpartition("/")[0]
            query = "select id, path from touched where name = ?1"
            rows = self.db.execute(query, (file_key(name),)).fetchall()
            query = "select id, path from touched where name > ?1 || '.' and name < ?1 || '/'"
            rows = rows or self.db.execute(query, (file_key(name),)).fetchall()
            found.update(
                i for i, path in rows if _comparable(path).rpartition("/")[0].endswith(folder)
            )
        return found & self.listed["action"] if found else found

    def is_match(self, line: int) -> bool:
        """Return whether it has a word, a part of one, or at least half of the characters."""
        terms = self.term_bits.get(line, 0)
        if terms & self._finding or line in self.passages:
            return True
        if self.query.quoted:
            return any(line in ids for ids in self.listed.values())
        return (terms & self._characters).bit_count() >= max(2, self._characters.bit_count() / 2)

    def _bits(self, *kinds: str) -> int:
        return sum(1 << bit for bit, term in enumerate(self.terms) if term.kind in kinds)

    @cached_property
    def _terms_found(self) -> int:
        return reduce(or_, set(self.term_bits.values()), 0)

    @cached_property
    def worth(self) -> dict[str, TermWeights]:
        """By type of record, the terms' weights: their rarity in the language times their idf."""
        in_language = [SHARES[x.kind] * (SHARES["any word"] + x.rarity) for x in self.terms]
        anywhere = self._terms_found
        weights = {
            kind: [x * y for x, y in zip(in_language, rarities, strict=True)]
            for kind, rarities in self.in_memory.items()
        }
        first = next(iter(weights.values()), [])
        whole = sum(
            w * (1 if anywhere >> bit & 1 else SHARES["unheld"]) for bit, w in enumerate(first)
        )
        return {kind: TermWeights(each, whole) for kind, each in weights.items()}

    @cached_property
    def coverage(self) -> TermWeights:
        """How much of the question a line holds, whatever else the memory holds."""
        return TermWeights(self._rarities, sum(self._rarities))

    @cached_property
    def rarity(self) -> TermWeights:
        """The sum of the words' rarities in the language."""
        return TermWeights(self._rarities, 1)

    @property
    def _rarities(self) -> list[float]:
        return [term.rarity if term.kind == "word" else 0 for term in self.terms]

    @property
    def grade(self) -> float:
        """How well the words answer, from 0 to 1: the most of the question that one line holds."""
        if self.passages or (self.query.quoted and self.pool):
            return 1
        return round(
            max((self.coverage[self.term_bits.get(i, 0)] for i in self.pool), default=0), 6
        )

    @property
    def missing_terms(self) -> list[Term]:
        anywhere = self._terms_found
        return [
            x for bit, x in enumerate(self.terms) if x.kind == "word" and not anywhere >> bit & 1
        ]

    # The pool

    def _best_first(self, kind: str, ids: Iterable[int]) -> list[int]:
        pivot, worth, term_bits = id_bounds(self._pivot)[0], self.worth[kind], self.term_bits
        ordered = sorted(ids, reverse=True)
        if self._pivot != LAST_TS:
            ordered.sort(key=lambda line: abs(line - pivot))
        ordered.sort(key=lambda line: worth[term_bits[line]], reverse=True)
        if self.passages:
            ordered.sort(key=lambda line: self.passages.get(line, 0), reverse=True)
        return ordered

    def _choose_pool(self) -> None:
        for kind, ids in self.listed.items():
            is_bare = kind == "text" and "question" not in self.query.cues
            looked_at = self._best_first(kind, ids)[: _BARE_POOL if is_bare else _LOOKED_AT[kind]]
            self._load(kind, looked_at)
            if not self.passages:
                looked_at.sort(key=partial(self._worth_for_its_length, kind), reverse=True)
            if kind == "text":
                self._add_speech(looked_at)
            else:
                self._add_actions(looked_at)
        if self.touching:
            on_the_files = self._best_first("action", self.touching)[:_SPEECH_POOL]
            self._load("action", on_the_files)
            self.pool.update(on_the_files)
        self.settle()

    def _worth_for_its_length(self, kind: str, line: int) -> float:
        # A long line holds many words by chance.
        thousands = 1 + self.rows[line].length // 1000
        return float(self.worth[kind][self.term_bits[line]] / thousands**0.3)

    def _add_speech(self, best_first: list[int]) -> None:
        is_a_question = "question" in self.query.cues
        beyond = best_first[_SPEECH_POOL : _SPEECH_POOL + 1]
        # Neighbours would crowd out lines that answer in full, or break a quotation's promise.
        is_plenty = any(self.coverage[self.term_bits[line]] > 0.99 for line in beyond)
        leading = [] if is_plenty or self.query.quoted else best_first[:_WITH_NEIGHBOURS]
        leading = [line for line in leading if line in self.passages or not self.passages]
        if is_a_question:
            self.bring(leading)
            self.bring(leading[:1], steps=3)  # its answer may take a few turns to come
        else:
            self.bring(leading, steps=2 if len(best_first) < _PLENTY_FOR_BARE_WORDS else 0)
        self.pool.update(best_first[:_SPEECH_POOL])

    def _add_actions(self, best_first: list[int]) -> None:
        """Add some actions of each kind, so that long outputs crowd out no call."""
        taken: Counter[int] = Counter()
        for line in best_first:
            taken[self.rows[line].kind] += 1
            if taken[self.rows[line].kind] <= _POOL_OF_EACH_KIND:
                self.pool.add(line)

    def bring(self, speech: Iterable[int], steps: int = 2) -> None:
        """Add these lines of speech, their neighbours, and the main lines of their exchanges."""
        ids = chosen = set(speech)
        for _ in range(steps + 1):
            self._load("text", ids)
            ids = ids & self.rows.keys()
            self.pool |= ids
            ids = {i for line in ids for i in self.rows[line][4:6] if i} - self.pool
        self._load_exchanges(chosen & self.pool)
        exchanges = {
            self.exchanges[line]: self.rows[line].session
            for line in chosen
            if line in self.exchanges
        }
        ends = {line for each in exchanges for line in (each.first, each.closing) if line}
        self._load("text", ends)
        self.pool |= ends & self.rows.keys()
        for (first, last, _), session in exchanges.items() if "action" in self._postings else ():
            query = "select id from actions where id between ? and ? and session = ? and kind = ?"
            commands = [i for (i,) in self.db.execute(query, (first, last, session, Kind.COMMAND))]
            best = self._best_first("action", commands)[:_COMMANDS_OF_AN_EXCHANGE]
            self._load("action", best)
            self.pool.update(self.rows.keys() & best)

    def use(self, meaning: "VectorSearch | None") -> None:
        """Add the lines that are close in meaning."""
        self.close = meaning.nearest(self.scope) if meaning else {}
        self.meaning = meaning
        self.bring(self.close, steps=1)
        self.settle()

    def settle(self) -> None:
        """Learn what is still unknown of the lines in the pool."""
        self._load_exchanges(self.pool)
        for kind, common in self._common.items():
            ids = {i for i in self.pool if (self.rows[i].kind >= Kind.PROMPT) == (kind == "text")}
            for bit in common:
                unknown = [line for line in ids if not self.term_bits[line] >> bit & 1]
                for line in self._postings[kind].among(self.terms[bit].forms, unknown):
                    self.term_bits[line] |= 1 << bit

    def _load(self, kind: str, ids: Iterable[int]) -> None:
        """Load the rows of these lines, leaving out those outside the scope."""
        table, columns = {
            "text": ("turns", f"iif(is_prompt, {Kind.PROMPT}, {Kind.REPLY}),"
 " length, session, actor,"
                     " coalesce(id + before, 0), coalesce(id + after, 0), asks"),
            "action": ("actions", "kind, length, session"),
            "meta": ("records", f"{Kind.OUTPUT}, length(text), 0"),
        }[kind]  # fmt: skip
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

    # All that matches

    def count_beyond_the_pool(self) -> int:
        count = 0
        for kind, listed in self.listed.items():
            if not any(self.terms[bit].finds for bit in self._common[kind]):
                count += len(listed - self.pool)
                continue
            finding = self._finding
            count += self._postings[kind].count(
                tuple(f for x in self.terms if x.finds for f in x.forms)
            )
            ids = {i for i in self.pool if (self.rows[i].kind >= Kind.PROMPT) == (kind == "text")}
            count -= sum(bool(self.term_bits[line] & finding) for line in ids)
            count += sum(not self.term_bits[line] & finding for line in listed - self.pool)
        return count

    def beyond_the_pool(self) -> list[int]:
        """Return the other matches, by their own words. This lists every holder of every word."""
        ranked: list[tuple[float, float, int]] = []
        for kind, listed in self.listed.items():
            for bit in self._common[kind]:
                ids = self._postings[kind].containing(self.terms[bit].forms)
                listed.update(ids if self.terms[bit].finds else ())
                for line in ids:
                    self.term_bits[line] |= 1 << bit
            self._common[kind] = []
            worth = self.worth[kind]
            ranked += (
                (self.passages.get(i, 0), worth[self.term_bits[i]], i) for i in listed - self.pool
            )
        return [line for *_, line in sorted(ranked, reverse=True)]


def _may_tell(term: Term) -> bool:
    return term.kind == "light" and term.text not in lexicon.ASKING


def _comparable(path: str) -> str:
    # With a slash in front, so that "b/a.py" is not taken for the end of "lib/a.py".
    return "/" + fold(path).replace("\\", "/").lstrip("./~")
