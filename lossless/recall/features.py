"""The signals that speak for each candidate, by their names in `weights`.

A share of the question's words runs from 0 to 1, and likeness in meaning is in standard deviations,
so none depends on the size of the memory or on the model.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from math import log, log1p, sqrt

from lossless.index.actions import Kind
from lossless.index.loading import name_key
from lossless.index.tokens import contains_literally
from lossless.recall.evidence import Evidence
from lossless.recall.scope import mentioning
from lossless.recall.search import Exchange, Search
from lossless.store.record import LINE_BITS

Features = dict[str, float]

_BRIEF_BYTES = 100
_NARRATION_BYTES = 400


@dataclass(slots=True)
class _Group:
    """What some lines show together."""

    bits: int = 0
    words: float = 0  # of the best one
    likeness: float = 0

    def add(self, evidence: Evidence) -> None:
        if evidence.row.kind >= Kind.PLAN:
            self.bits |= evidence.bits
            self.words = max(self.words, evidence.words)
        self.likeness = max(self.likeness, evidence.likeness or 0)


def describe(search: Search, found: Mapping[int, Evidence]) -> dict[int, Features]:
    """Return the signals of each of these lines."""
    if not found:
        return {}
    signals = _Signals(search, found)
    return {line: signals.of(line, evidence) for line, evidence in found.items()}


class _Signals:
    def __init__(self, search: Search, found: Mapping[int, Evidence]) -> None:
        self._search, self._found = search, found
        query, words = search.query, search.words
        self._cues = query.cues
        self._worth = words.worth.get("text") or next(iter(words.worth.values()))
        self._sessions: dict[int, _Group] = defaultdict(_Group)
        self._exchanges: dict[Exchange | None, _Group] = defaultdict(_Group)
        for line, evidence in found.items():
            self._sessions[evidence.row.session].add(evidence)
            self._exchanges[search.exchanges.get(line)].add(evidence)
        self._best_words = max(group.words for group in self._sessions.values()) or 1
        self._best_likeness = max(1, *(group.likeness for group in self._sessions.values()))
        self._pairs = [
            f"{a.text}{' ' * a.text.isascii()}{b.text}" for a, b in pairwise(query.words)
        ]
        self._stemmed = {1 << at: x.text for at, x in enumerate(words.terms) if x.may_be_stemmed}
        self._speakers = set(map(name_key, query.speakers))
        self._days = sorted({line >> LINE_BITS for line in found})
        self._naming_a_time = mentioning.of_lines(search.db, found) if "when" in self._cues else {}

    def of(self, line: int, evidence: Evidence) -> Features:
        session, around = self._sessions[evidence.row.session], self._around(line, evidence)
        signals = self._of_speech if evidence.row.kind >= Kind.PLAN else self._of_an_action
        features = signals(line, evidence, around)
        features["words of the session"] = session.words / self._best_words
        if evidence.sessions > 1:
            features["recurs in other sessions"] = log(evidence.sessions)
        if evidence.bits:
            features |= self._of_the_wording(evidence)
        if line in self._naming_a_time:
            features["names a time, when asked"] = 1
        if line in self._search.follows:
            features["follows up a good line"] = self._search.follows[line]
        relevance = self._search.words.coverage[evidence.bits]
        if self._search.meaning:
            # An output has no vector, and a new line may have none yet. Its words stand in.
            if evidence.likeness is not None:
                relevance = evidence.likeness / self._best_likeness
            features["meaning"] = relevance
            features["meaning of the session"] = session.likeness
        if "now" in self._cues and "past" not in self._cues:
            recency = bisect_left(self._days, line >> LINE_BITS) / len(self._days)
            features["is recent, asked of now"] = recency * max(relevance, 0)
        return features

    def _around(self, line: int, evidence: Evidence) -> _Group:
        """Return what its exchange shows or, in a chat, the two turns on each side."""
        if exchange := self._search.exchanges.get(line):
            return self._exchanges[exchange]
        group = _Group()
        before, after = self._found.get(evidence.row.before), self._found.get(evidence.row.after)
        further = (
            self._found.get(before.row.before if before else 0),
            self._found.get(after.row.after if after else 0),
        )
        for each in filter(None, (before, after, *further)):
            group.add(each)
        return group

    def _of_speech(self, line: int, evidence: Evidence, around: _Group) -> Features:
        row, own, worth = evidence.row, evidence.bits, self._worth
        exchange = self._search.exchanges.get(line)
        features = {
            "words": sqrt(evidence.words),
            "words around it": worth[around.bits & ~own],
        }
        lead = self._found.get(exchange.first if exchange else row.before)
        if lead and lead is not evidence:
            features["words that led to it"] = worth[lead.bits & ~own]
            if exchange or lead.row.asks:
                features["words of the question that it answers"] = lead.words
        if row.actor in self._speakers:
            features["by the speaker that is asked about"] = 1
        # These tell an answer from chatter. For bare words, equal matches go by time instead.
        if self._cues & {"question", "command"}:
            features["asks"] = row.asks
            features["opens a session"] = not row.before
            features["length"] = log1p(row.length / _BRIEF_BYTES)
            features["is brief"] = max(1 - row.length / _BRIEF_BYTES, 0)
            if row.kind != Kind.REPLY and not self._search.query.names_speakers:
                features["by the person"] = 1
            if exchange and row.kind == Kind.REPLY and line != exchange.closing:
                features["is narration"] = _NARRATION_BYTES / (_NARRATION_BYTES + row.length)
        return features

    def _of_an_action(self, line: int, evidence: Evidence, around: _Group) -> Features:
        row, cues = evidence.row, self._cues
        is_wanted = row.kind == Kind.COMMAND and ("command" in cues or "how" in cues)
        features = {
            "an action's words": evidence.words,
            "an action, for a question": float("question" in cues and not is_wanted),
            "an action, for a question on talk": float("why" in cues),
        }
        if row.kind == Kind.COMMAND:
            features["a command, when asked for"] = "command" in cues
        if is_wanted:
            features["words around a command"] = self._worth[around.bits & ~evidence.bits]
        if line in self._search.words.touching:
            features["touches the file"] = 1
            features["edits the file, for a change"] = row.kind == Kind.EDIT and "change" in cues
        elif not evidence.span:  # it holds words by chance
            features["a long action"] = log1p(row.length // 500)
        return features

    def _of_the_wording(self, evidence: Evidence) -> Features:
        text, literals = evidence.text, self._search.query.literals
        by_stem = (x for x, word in self._stemmed.items() if evidence.bits & x and word not in text)
        features = {"has only a word's stem": self._worth[sum(by_stem)]}
        if literals:
            found = sum(contains_literally(text, each) for each in literals)
            features["holds it as typed"] = found / len(literals)
        if self._pairs:
            features["words side by side"] = sum(x in text for x in self._pairs) / len(self._pairs)
        return features
