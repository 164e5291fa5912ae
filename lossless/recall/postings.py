"""The ids of a scope's lines that hold a word, a phrase or a quotation.

FTS5 only lists ids here. Its bm25() would count every term over the whole history, however narrow
the range.
"""

import json
import re
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from math import log
from typing import Any

from lossless.display import without_colours
from lossless.errors import BadInput
from lossless.index import chinese, japanese
from lossless.index.schema import FTS_TABLES, PASSAGE_WORDS
from lossless.index.tokens import any_of, contains_literally, fold, in_either_script, phrase, words
from lossless.recall.scope.sql import IN_LIST, Scope, id_list
from lossless.store.record import LINE_BITS, PASSAGE_BITS, split_id
from lossless.store.sqlite import Connection

Forms = tuple[str, ...]

# Reading on through so many lines costs about as much as a new seek.
_GAP_WORTH_A_SEEK = 1000
_NARROW_LINES = 5000
_LONGEST_PHRASE = 64
_MAX_REPEATS = 8
_MAX_IN_A_QUERY = 6
# A million lines of conversation hold about this much.
_BYTES_A_SECOND = 150_000_000
# Only in plain ASCII is LIKE sure to see what folding would.
_IS_NOT_PLAIN = "length(line.text) != length(cast(line.text as blob)) or instr(line.text, char(27))"


class TooCostly(BadInput):
    pass


class Budget:
    """The processor time that one question may spend in the word index.

    Hundreds of phrases made of the commonest words would take minutes.
    """

    def __init__(self, db: Connection, *, is_limited: bool = True) -> None:
        self._db, self.is_limited = db, is_limited
        self._seconds = 1.0 if is_limited else float("inf")
        self._spent = 0.0
        self.lines_between = cache(self._lines_between)

    def _lines_between(self, first_day: str, last_day: str) -> tuple[int, int]:
        """Return how many are speech, and how many are not."""
        query = "select total(speech), total(records) from days where day between ? and ?"
        speech, records = self._db.execute(query, (first_day, last_day)).fetchone()
        return int(speech), int(records - speech)

    @property
    def share_spent(self) -> float:
        if self._spent > self._seconds / 4:
            (size,) = self._db.execute("select total(bytes) from days").fetchone()
            self._seconds = max(size / _BYTES_A_SECOND, self._seconds)
        return self._spent / self._seconds

    def rows(self, sql: str, values: Sequence[Any]) -> list[Any]:
        if self.share_spent > 1:
            raise TooCostly(
                "This question would take too long to search. Keep its most telling words, "
                "or add a time."
            )
        started = time.thread_time()
        rows = self._db.execute(sql, values).fetchall()
        self._spent += time.thread_time() - started
        return rows


class Postings:
    """For one type of record."""

    def __init__(self, db: Connection, scope: Scope, kind: str, budget: Budget) -> None:
        self.db, self.scope, self.kind, self._budget = db, scope, kind, budget
        self._table = FTS_TABLES[kind]
        self._where = ("1", []) if scope == Scope() else scope.on_ids(f"{self._table}.rowid")
        # Roughly: it counts whole days, and ignores the other filters.
        self.lines = self._lines_between(*scope.days)
        self._of_tokens: dict[str, set[int]] = {}
        self._texts: dict[int, str] = {}

    def containing(self, *all_of: Forms, most: int = -1, newest: bool = True) -> list[int]:
        """Return the lines that hold a form of each term, or the `most` from one end."""
        if not self.lines:
            return []
        read = [form for form in all_of[0] if " " in form and not form.isascii()]
        only = self.scope.only
        is_narrow = self.scope.is_bounded and self.lines <= _NARROW_LINES
        if read and len(all_of) == 1 and (is_narrow if only is None else len(only) < _NARROW_LINES):
            others = tuple(form for form in all_of[0] if form not in read)
            return list({*(self.containing(others) if others else ()), *self._by_reading(read)})
        if only is not None:
            return list(set.intersection(*(self.among(forms, only) for forms in all_of)))
        query = " AND ".join(f"({any_of(forms)})" for forms in all_of)
        # Reading backwards is slower, and needless where all will be listed.
        order = "desc" if newest and 0 <= most < self.lines else "asc"
        return self._ids(f"{self._matching} order by rowid {order} limit {most}", query)

    def among(self, forms: Forms, ids: Iterable[int]) -> set[int]:
        """Return those of these lines that hold it, at a cost that follows their number."""
        ids = sorted(ids)
        return set(self._in_runs(self._table, 0, forms, ids)) if ids else set()

    def typing(self, word: str, forms: Forms, most: int) -> list[int]:
        """Return the latest lines that hold a word just so, and not only its stem."""
        holders = f"{self._matching} order by rowid desc limit {_NARROW_LINES}"
        sql = f"select id from ({holders}) cross join records using (id) where text like '%{word}%'"
        return self._ids(f"{sql} limit {most}", any_of(forms))

    def passages_among(self, forms: Forms, ids: Iterable[int]) -> list[int]:
        """Return the keys of the passages that hold it, in those of these lines with several."""
        return self._in_runs(PASSAGE_WORDS, PASSAGE_BITS, forms, sorted(ids))

    def _in_runs(self, table: str, bits: int, forms: Forms, ids: list[int]) -> list[int]:
        """Return the matching rows of these lines. A rowid is a line's id, and then `bits` more."""
        runs = [[first << bits, (last + 1 << bits) - 1] for first, last in _runs(ids, forms)]
        sql = (
            f"select json_group_array({table}.rowid) from json_each(?) run cross join {table}"
            f" on {table}.rowid between run.value->>0 and run.value->>1"
            f" where {table} match ? and {table}.rowid >> {bits} {IN_LIST}"
        )
        ((found,),) = self._budget.rows(sql, [str(runs), _affordable(any_of(forms)), str(ids)])
        return list(json.loads(found))

    def count(self, forms: Forms) -> int:
        values = [_affordable(any_of(forms)), *self._where[1]]
        return int(self._budget.rows(f"select count(*) from ({self._matching})", values)[0][0])

    def matches(self, listed: list[int], *, is_all: bool) -> float:
        """Return about how many lines hold a word, given all of them or the latest."""
        lines = self.lines
        if not is_all:
            lines = self._lines_between(split_id(min(listed))[0], split_id(max(listed))[0])
        return min(len(listed) / max(lines, 1), 1) * self.lines

    def quoting(self, quotations: Iterable[str], most: int | None) -> list[int]:
        """Return the lines that hold each as typed, punctuation included, or the newest `most`."""
        quotations = sorted(set(quotations), key=lambda text: (-len(text), text))
        sql, values = self._candidates(quotations)
        found: list[int] = []
        below = 1 << 62
        while self.lines and (most is None or len(found) < most):
            rows = self._budget.rows(sql, [*values, below])
            for below, text in rows:
                folded = fold(without_colours(text))
                if all(contains_literally(folded, each) for each in quotations):
                    found.append(below)
            if len(rows) < _NARROW_LINES:
                break
        return found[:most]

    def _candidates(self, quotations: list[str]) -> tuple[str, list[Any]]:
        # The word index names the candidates. Punctuation and emoji are not in it.
        table, with_words = self._table, list(filter(words, quotations))[:_MAX_IN_A_QUERY]
        if with_words:
            key, source = f"{table}.rowid", f"{table} cross join records line on id = {table}.rowid"
            each = (any_of(map(phrase, in_either_script(text))) for text in with_words)
            conditions = [f"{table} match ?"]
            values: list[Any] = [_affordable(" AND ".join(f"({query})" for query in each))]
        else:
            key, source = "line.id", "records line"
            conditions = [
                "type = ?",
                "exists (select 1 from json_each(?) where instr(text, value))",
            ]
            first = quotations[0].strip()[0]
            values = [self.kind, json.dumps([first, fold(first)[:1]])]
        pieces = {piece for text in quotations for piece in fold(text).split()}
        punctuated = sorted(
            p for p in pieces if p.isascii() and p.isprintable() and not p.isalnum()
        )
        for piece in punctuated[:_MAX_IN_A_QUERY]:
            # A % or _ in it is a wildcard, which only lets more candidates through.
            conditions.append(f"(line.text like ? or {_IS_NOT_PLAIN})")
            values.append(f"%{piece.replace('%', '_')[:40]}%")
        where, in_scope = self.scope.on_ids(key)
        return (
            f"select {key}, line.text from {source} where {' and '.join(conditions)} and {where}"
            f" and {key} < ? order by {key} desc limit {_NARROW_LINES}",
            [*values, *in_scope],
        )

    def _by_reading(self, phrases: list[str]) -> Iterable[int]:
        # FTS5 would seek a phrase of common characters far past the end of a narrow range.
        for each in phrases:
            tokens, common = each.split(), None if self.scope.only is None else set(self.scope.only)
            for token in tokens[:_MAX_REPEATS] if common is None else ():
                if token not in self._of_tokens:
                    self._of_tokens[token] = set(self._ids(self._matching, any_of([token])))
                common = (
                    self._of_tokens[token] if common is None else common & self._of_tokens[token]
                )
                if not common:
                    break
            if unread := (common or set()) - self._texts.keys():
                rows = self.db.execute(
                    f"select id, text from records where id {IN_LIST}", (id_list(unread),)
                )
                self._texts |= {i: _in_both_scripts(text) for i, text in rows}
            joined = "".join(tokens)
            for line in common or ():
                if joined in self._texts[line]:
                    yield line

    @property
    def _matching(self) -> str:
        table, where = self._table, self._where[0]
        return f"select rowid as id from {table} where {table} match ? and {where}"

    def _ids(self, sql: str, query: str) -> list[int]:
        # As one JSON array, which costs half of what a row for each does.
        values = [_affordable(query), *self._where[1]]
        found: list[int] = json.loads(
            self._budget.rows(f"select json_group_array(id) from ({sql})", values)[0][0]
        )
        return found

    def _lines_between(self, first_day: str, last_day: str) -> int:
        speech, others = self._budget.lines_between(first_day, last_day)
        return speech if self.kind == "text" else others


def idf(lines: int, matches: float) -> float:
    """Return what a word says of a line, from 0 to 1."""
    return log(1 + (max(lines - matches, 0) + 0.5) / (matches + 0.5)) / log(2 * lines + 2)


def _in_both_scripts(text: str) -> str:
    joined = fold(text).replace(" ", "")
    return joined if japanese.is_japanese(text) else f"{joined} {chinese.simplified(joined)}"


def _runs(ids: list[int], forms: Forms) -> list[list[int]]:
    """Return the first and last of each group in which to seek these forms at one go."""
    # A phrase reads on to its next holder, however far past the end of a run that lies.
    if any(" " in form or form.endswith("*") for form in forms):
        return [[ids[0], ids[-1]]]
    runs: list[list[int]] = []
    for line in ids:
        day, number = divmod(line, 1 << LINE_BITS)
        # The start of a day lies close to the day before, however far apart their ids are.
        follows_a_day = (
            runs and number <= _GAP_WORTH_A_SEEK and day == (runs[-1][1] >> LINE_BITS) + 1
        )
        if follows_a_day or (runs and line - runs[-1][1] <= _GAP_WORTH_A_SEEK):
            runs[-1][1] = line
        else:
            runs.append([line, line])
    return runs


def _affordable(query: str) -> str:
    # FTS5 reads a word's whole list once for each time that it stands in a phrase. So a phrase that
    # is very long, or repeats itself, is sought as a few of its pieces.

    def in_pieces(found: re.Match[str]) -> str:
        tokens = found[1].split()
        repeats = max(Counter(tokens).values(), default=0)
        if len(tokens) <= _LONGEST_PHRASE and repeats <= _MAX_REPEATS:
            return found[0]
        pieces = dict.fromkeys(" ".join(tokens[at : at + 3]) for at in range(len(tokens) - 2))
        # The longest words are likely to be the rarest.
        telling = sorted(pieces, key=len, reverse=True)[:8]
        return "({})".format(" AND ".join(f'"{piece}"' for piece in telling))

    return query if query.count(" ") < _MAX_REPEATS else re.sub(r'"([^"]*)"', in_pieces, query)
