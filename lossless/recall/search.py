"""The order of fallbacks: speech, actions, meaning, the range's own lines, then outside it."""

from collections.abc import Callable

from lossless.display import counted
from lossless.recall import listing, ranking
from lossless.recall.matching import Matcher, Matches
from lossless.recall.ranking import RELEVANT, STRONG, Found, Similar
from lossless.recall.scope import IN_LIST, Scope, id_list
from lossless.recall.terms import Terms
from lossless.record import LINE_BITS, day_number
from lossless.sqlite import Connection

ByMeaning = Callable[[Scope, str], list[Similar] | None]

_PLENTY = 10
_MOST_BY_MEANING = 10
_MOST_OUTSIDE = 20
_MOST_OUTSIDE_BESIDE_OTHERS = 3
_HALF_WEIGHT_DAYS = 7


def _is_enough(matches: Matches) -> bool:
    """Independent of the limit, so that every page belongs to the same answer."""
    return matches.coverage > 0.5 or len(matches.ids) >= _PLENTY


class Search:
    """Gathers the first `need` lines of an answer, best first, and counts them all."""

    def __init__(
        self, db: Connection, terms: Terms, kind: str | None, need: int | None, notes: list[str]
    ) -> None:
        self._db = db
        self._terms = terms
        self._kind = kind
        self._need = need
        self._notes = notes
        self._coverage = 0.0
        self.found: list[Found] = []
        self.total = 0

    def run(self, scope: Scope, wider: Scope | None, semantic: str, by_meaning: ByMeaning) -> None:
        """`wider` is where to look if the range fails, and None when there is no range."""
        if self._kind in ("action", "meta"):
            self._add(*ranking.plainly(self._match(scope, self._kind), self._need))
            enough = bool(self.total)
        else:
            enough = self._inside(scope, "off" if self._terms.quoted else semantic, by_meaning)
        if wider:
            self._fall_back(scope, wider, enough)
        if not self.total:
            self._notes.append("Nothing in the memory matches.")
        self.found = self.found[: self._need]

    def _add(self, found: list[Found], total: int, first: int = 0) -> None:
        """The `first` of them go ahead of what was found before."""
        self.found = [*found[:first], *self.found, *found[first:]]
        self.total += total

    def _match(self, scope: Scope, kind: str) -> Matches:
        matches = Matcher(self._db, scope, kind).match(self._terms)
        self._coverage = max(self._coverage, matches.coverage)
        return matches

    def _inside(self, scope: Scope, semantic: str, by_meaning: ByMeaning) -> bool:
        terms = self._terms
        speech = self._match(scope, "text")
        enough = _is_enough(speech)
        similar = by_meaning(scope, terms.sentence) if semantic == "always" else None
        if similar is not None:
            self._notes.append("Words and meaning were searched together.")
        # A short answer is gathered whole, since later steps must know what it holds.
        need = self._need if enough else None
        self._add(*ranking.in_context(self._db, scope, terms, speech, need, similar=similar or ()))
        if self._kind is None and (not enough or self._literal_only_in_actions(scope, speech)):
            enough |= self._add_actions(scope, speech)
        if semantic == "auto" and not enough:
            similar = by_meaning(scope, terms.sentence)
            if similar is not None:
                self._add_meaning(similar)
        by_meaning_alone = {found.id for found in self.found if found.match == "semantic"}
        strengths = [line for line in similar or () if line.id in by_meaning_alone]
        if weak := [line.similarity for line in strengths if line.strength < STRONG]:
            self._notes.append(
                f"Matches by meaning at a similarity of {max(weak):.2f} or less are weak."
            )
        return enough or len(weak) < len(strengths)

    def _literal_only_in_actions(self, scope: Scope, speech: Matches) -> bool:
        if speech.literal or speech.complete:
            return False
        actions = Matcher(self._db, scope, "action")
        return any(actions.holding_literally(text, at_most=50) for text in self._terms.literals)

    def _add_actions(self, scope: Scope, speech: Matches) -> bool:
        actions = self._match(scope, "action")
        if actions.ids:
            self._notes.append("Speech had too few matches, so actions were searched too.")
            ahead = 0 if speech.literal else len(actions.literal)
            self._add(*ranking.plainly(actions, self._need), first=ahead)
        return _is_enough(actions)

    def _add_meaning(self, similar: list[Similar]) -> None:
        """Behind every line that holds a term, and never displacing the best that words found."""
        exact_end = max(
            (at + 1 for at, f in enumerate(self.found) if f.match == "exact"), default=0
        )
        settled = {found.id for found in self.found[:exact_end]}
        relevant = [
            line for line in similar if line.strength >= RELEVANT and line.id not in settled
        ]
        close = {
            line.id: Found(line.id, "semantic", True, line.similarity)
            for line in relevant[:_MOST_BY_MEANING]
        }
        # A line that was context, and is close in meaning too, keeps its place.
        merged = {found.id: found for found in self.found[: max(exact_end, _PLENTY)]} | close
        merged |= {found.id: found for found in self.found if found.id not in merged}
        self.total += len(merged) - len(self.found)
        self.found = list(merged.values())
        outcome = counted(len(close), "line") if close else "nothing close"
        self._notes.append(f"Words found too little, so meaning was searched: {outcome}.")

    def _fall_back(self, scope: Scope, wider: Scope, enough: bool) -> None:
        matched = bool(self.total)
        if not (enough or self._terms.quoted):
            self._add_own_lines(scope, matched)
        # A stray word of a whole question does not make a line relevant.
        if not matched or (self._terms.is_question and self._coverage < 0.5):
            self._add_outside(scope, wider, matched)

    def _add_own_lines(self, scope: Scope, matched: bool) -> None:
        listed = {found.id for found in self.found}
        limit = None if self._need is None else self._need + len(listed)
        own, total = listing.page(self._db, scope, self._kind or "text", 0, limit)
        query = f"select count(*) from turns where id {IN_LIST}"
        total -= self._db.execute(query, (id_list(listed),)).fetchone()[0]
        if total:
            self._add([Found(i, "range") for i in own if i not in listed], total)
            how_many = "Few lines in the range match" if matched else "No line in the range matches"
            self._notes.append(f"{how_many}, so the range's own lines are given.")

    def _add_outside(self, scope: Scope, wider: Scope, matched: bool) -> None:
        first, last = map(day_number, scope.days)

        def nearness(record_id: int) -> float:
            day = record_id >> LINE_BITS
            return 1 + 2 / (1 + max(first - day, day - last, 0) / _HALF_WEIGHT_DAYS)

        most = _MOST_OUTSIDE_BESIDE_OTHERS if self.total else _MOST_OUTSIDE
        for kind in [self._kind] if self._kind else ["text", "action"]:
            matches = Matcher(self._db, wider, kind).match(self._terms)
            if kind == "text":
                found, _ = ranking.in_context(
                    self._db, wider, self._terms, matches, 500, nearness=nearness
                )
            else:
                found, _ = ranking.plainly(matches, 500, nearness)
            # With lines of the range in hand, only a line that answers better is worth adding.
            wanted = matches.most_terms if matched else matches.ids if self.total else None
            where, values = scope.on_records()
            query = f"select id from records where id {IN_LIST} and {where}"
            inside = {
                i for (i,) in self._db.execute(query, (id_list(f.id for f in found), *values))
            }
            found = [f for f in found if f.id not in inside and (wanted is None or f.id in wanted)]
            if found := [f._replace(in_range=False) for f in found[:most]]:
                self._add(found, len(found), first=len(found))
                what = "matches well" if matched else "matches"
                self._notes.append(
                    f"Nothing in the range {what}; the nearest matches outside it are given."
                )
                return
