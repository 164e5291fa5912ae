"""Which of a scope's lines hold which of a question's terms.

The terms that a line holds are a bit for each, in one number.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from functools import cached_property, reduce
from itertools import combinations
from operator import or_

from lossless.index.actions import file_key
from lossless.index.tokens import fold
from lossless.notes import Note
from lossless.recall import lexicon
from lossless.recall.postings import Budget, Postings, idf
from lossless.recall.query import FINDING, Query, SortOrder, Term
from lossless.recall.scope.sql import Scope
from lossless.store.record import FIRST_TS, LAST_TS, id_bounds
from lossless.store.sqlite import Connection

# Of each word's holders, so many are listed, and so many of each set of common words.
_LISTED = {"text": 400, "action": 600, "meta": 600}
_LISTED_TOGETHER = {"text": 50, "action": 150, "meta": 50}
# The rarest so many of the common words are tried in every combination.
_MAX_COMBINED = 4
_MAX_QUOTED = 20_000
_FEW_HOLDERS = 8
_ENOUGH_RUNS = 20
_TERMS_BESIDE_RUNS = 16
# What a term counts for, by its kind, beside a word.
_SHARES = {"word": 1, "light": 1, "common": 1, "spelling": 0.4, "part": 0.4, "character": 0.25}
_LEAST_RARITY = 0.2
# Of the whole question's weight, a term that no line holds keeps this share.
_UNHELD = 0.3


class TermWeights(dict[int, float]):
    """For a set of terms, its share of the weight of them all."""

    def __init__(self, weights: list[float], whole: float) -> None:
        self._weights = [weight / (whole or 1) for weight in weights]

    def __missing__(self, terms: int) -> float:
        self[terms] = worth = sum(w for bit, w in enumerate(self._weights) if terms >> bit & 1)
        return worth


class Matches:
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
        self._db, self._query, self._scope, self._budget = db, query, scope, budget
        self._pivot = pivot or (FIRST_TS if query.order is SortOrder.OLDEST else LAST_TS)
        postings = (Postings(db, scope, kind, budget) for kind in kinds)
        self.postings = {each.kind: each for each in postings if each.lines}
        self.notes: list[Note] = []
        self.terms = list(query.terms)
        self.bits: dict[int, int] = defaultdict(int)
        self._finding = self._characters = 0  # the terms of these kinds
        self.listed: dict[str, set[int]] = {kind: set() for kind in self.postings}
        # By type of record, about how many lines hold each term.
        self.holders: dict[str, list[float]] = {kind: [] for kind in self.postings}
        self._idf: dict[str, list[float]] = {kind: [] for kind in self.postings}
        # For each type, the terms with more holders than were listed.
        self._common: dict[str, list[int]] = {kind: [] for kind in self.postings}
        self.pasted: dict[int, float] = defaultdict(float)  # how much of a pasted text each holds
        self._find_quotations()
        self._find_runs()
        for kind in self.postings:
            self._find_terms(kind)
        self.touching = self._find_files()

    def _find_quotations(self) -> None:
        if not self._query.quoted:
            return
        most = _MAX_QUOTED if self._budget.is_limited else None
        for kind, postings in self.postings.items():
            self.listed[kind] = set(postings.quoting(self._query.quoted, most))
            if len(self.listed[kind]) == most:
                self.notes.append(
                    Note(
                        "words",
                        f"Only the newest {most:,} lines that contain the quotation were ranked. "
                        "Add a time to reach older ones.",
                    )
                )

    def _find_runs(self) -> None:
        found = 0
        for run in self._query.runs:
            if self._budget.share_spent > 1 / 3:
                self.notes.append(
                    Note(
                        "words",
                        "The pasted text is long, so only its most distinctive lines were used.",
                    )
                )
                break
            matches = {kind: each.containing(run.forms) for kind, each in self.postings.items()}
            for kind, ids in matches.items():
                self.listed[kind].update(ids)
                for line in ids:
                    self.pasted[line] += run.rarity / (1 + sum(map(len, matches.values()))) ** 0.2
            found += any(matches.values())
            if found == _ENOUGH_RUNS:
                break
        if self.pasted:  # its most telling line comes first, and so do its words
            self.terms = self.terms[:_TERMS_BESIDE_RUNS]

    def _is_closed(self, kind: str) -> bool:
        """Return whether no word adds lines of this type, since more than a word has been found."""
        return bool(self._query.quoted or (self.pasted and kind != "text"))

    def _find_terms(self, kind: str) -> None:
        postings, most, bits = self.postings[kind], _LISTED[kind], self.bits
        for bit, term in enumerate(self.terms):
            if self._is_closed(kind):
                ids, is_all = list(postings.among(term.forms, self.listed[kind])), True
            else:
                ids = postings.containing(term.forms, most=most)
                is_all = len(ids) != most
            self.holders[kind].append(postings.matches(ids, is_all=is_all))
            self._idf[kind].append(idf(postings.lines, self.holders[kind][-1]))
            if kind == "text" and _may_tell(term) and len(ids) <= _FEW_HOLDERS:
                # Where so few lines hold it, even "make" tells them from the others.
                found_as = "common" if term.kind == "light" else "spelling"
                term = self.terms[bit] = term._replace(kind=found_as)
            if not is_all:
                self._common[kind].append(bit)
            if not is_all and self._pivot != LAST_TS:
                ids = self._nearest_containing(kind, [bit], most // 2)
            flag = 1 << bit
            for line in ids:
                bits[line] |= flag
            if term.finds or term.kind == "character":
                self.listed[kind].update(ids)
        self._finding, self._characters = self._bits(*FINDING), self._bits("character")
        self._find_combinations(kind)
        if not self._is_closed(kind) and any(term.kind == "character" for term in self.terms):
            self.listed[kind] = set(filter(self.is_match, self.listed[kind]))

    def _find_combinations(self, kind: str) -> None:
        # Lines that hold the same terms tie, so a few for each set of common ones will do.
        common = [bit for bit in self._common[kind] if self.terms[bit].finds]
        common.sort(key=lambda bit: -self._idf[kind][bit] * self.terms[bit].rarity)
        rare = [x for bit, x in enumerate(self.terms) if x.finds and bit not in self._common[kind]]
        any_rare = tuple(form for term in rare for form in term.forms)
        for bit in common if any_rare else ():
            for line in self.postings[kind].containing(any_rare, self.terms[bit].forms):
                self.bits[line] |= 1 << bit
        unheld: list[set[int]] = []
        combined = common[:_MAX_COMBINED]
        for group in (
            g for size in range(2, len(combined) + 1) for g in combinations(combined, size)
        ):
            if not any(each <= set(group) for each in unheld):
                ids = self._nearest_containing(kind, group, _LISTED_TOGETHER[kind])
                unheld += [] if ids else [set(group)]
                self.listed[kind].update(ids)
                for line in ids:
                    self.bits[line] |= sum(1 << bit for bit in group)

    def _nearest_containing(self, kind: str, bits: Iterable[int], most: int) -> list[int]:
        forms = [self.terms[bit].forms for bit in bits]
        if self._pivot == LAST_TS:
            return self.postings[kind].containing(*forms, most=most)
        before, after = (
            Postings(self._db, self._scope.between(*ends), kind, self._budget)
            for ends in ((FIRST_TS, self._pivot), (self._pivot, LAST_TS))
        )
        return before.containing(*forms, most=most) + after.containing(
            *forms, most=most, newest=False
        )

    def _find_files(self) -> set[int]:
        """Return the calls that name one of the files: by its path's end, or its stem."""
        found: set[int] = set()
        names = self._query.files
        if not names and "change" in self._query.cues and len(self._query.words) <= 3:
            names = tuple(term.text for term in self._query.words)
        for name in names if "action" in self.postings else ():
            folder = _comparable(name).rpartition("/")[0]
            query = "select id, path from touched where name = ?1"
            rows = self._db.execute(query, (file_key(name),)).fetchall()
            query = "select id, path from touched where name > ?1 || '.' and name < ?1 || '/'"
            rows = rows or self._db.execute(query, (file_key(name),)).fetchall()
            found.update(
                i for i, path in rows if _comparable(path).rpartition("/")[0].endswith(folder)
            )
        return found & self.listed["action"] if found else found

    def is_match(self, line: int) -> bool:
        """Return whether it has a word, another spelling of one, or half of the characters."""
        terms = self.bits.get(line, 0)
        if terms & self._finding or line in self.pasted:
            return True
        if self._query.quoted:
            return any(line in ids for ids in self.listed.values())
        return (terms & self._characters).bit_count() >= max(2, self._characters.bit_count() / 2)

    def _bits(self, *kinds: str) -> int:
        return sum(1 << bit for bit, term in enumerate(self.terms) if term.kind in kinds)

    @cached_property
    def _terms_found(self) -> int:
        return reduce(or_, set(self.bits.values()), 0)

    @cached_property
    def worth(self) -> dict[str, TermWeights]:
        """By type of record, the terms' weights: their rarity in the language times their idf."""
        in_language = [_SHARES[x.kind] * (_LEAST_RARITY + x.rarity) for x in self.terms]
        anywhere = self._terms_found
        weights = {
            kind: [x * y for x, y in zip(in_language, rarities, strict=True)]
            for kind, rarities in self._idf.items()
        }
        first = next(iter(weights.values()), [])
        whole = sum(w * (1 if anywhere >> bit & 1 else _UNHELD) for bit, w in enumerate(first))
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
    def missing_terms(self) -> list[Term]:
        anywhere = self._terms_found
        return [
            x for bit, x in enumerate(self.terms) if x.kind == "word" and not anywhere >> bit & 1
        ]

    def best_first(self, kind: str, ids: Iterable[int]) -> list[int]:
        pivot, worth, bits = id_bounds(self._pivot)[0], self.worth[kind], self.bits
        ordered = sorted(ids, reverse=True)
        if self._pivot != LAST_TS:
            ordered.sort(key=lambda line: abs(line - pivot))
        ordered.sort(key=lambda line: worth[bits[line]], reverse=True)
        if self.pasted:
            ordered.sort(key=lambda line: self.pasted.get(line, 0), reverse=True)
        return ordered

    def complete(self, kind: str, ids: Iterable[int]) -> None:
        """Learn which of the common terms these lines hold, since not all holders were listed."""
        ids = list(ids)
        for bit in self._common.get(kind, ()):
            unknown = [line for line in ids if not self.bits[line] >> bit & 1]
            for line in self.postings[kind].among(self.terms[bit].forms, unknown):
                self.bits[line] |= 1 << bit

    def count_beyond(self, kind: str, pool: Set[int]) -> int:
        """Return how many matches of this type there are, besides these lines of it."""
        listed = self.listed[kind]
        if not any(self.terms[bit].finds for bit in self._common[kind]):
            return len(listed - pool)
        forms = tuple(form for term in self.terms if term.finds for form in term.forms)
        count = self.postings[kind].count(forms)
        count -= sum(bool(self.bits[line] & self._finding) for line in pool)
        return count + sum(not self.bits[line] & self._finding for line in listed - pool)

    def beyond(self, pool: Set[int]) -> list[int]:
        """Return the other matches, by their own words. This lists every holder of every word."""
        ranked: list[tuple[float, float, int]] = []
        for kind, listed in self.listed.items():
            for bit in self._common[kind]:
                ids = self.postings[kind].containing(self.terms[bit].forms)
                listed.update(ids if self.terms[bit].finds else ())
                for line in ids:
                    self.bits[line] |= 1 << bit
            self._common[kind] = []
            worth = self.worth[kind]
            ranked += ((self.pasted.get(i, 0), worth[self.bits[i]], i) for i in listed - pool)
        return [line for *_, line in sorted(ranked, reverse=True)]


def _may_tell(term: Term) -> bool:
    return term.kind in ("light", "part") and term.text not in lexicon.ASKING | lexicon.AUXILIARIES


def _comparable(path: str) -> str:
    # With a slash in front, so that "b/a.py" is not taken for the end of "lib/a.py".
    return "/" + fold(path).replace("\\", "/").lstrip("./~")
