"""The lines that hold a phrase as it was typed, punctuation included.

The word index names the candidates, and their text decides.
"""

import json
from typing import Any

from lossless.display import without_colours
from lossless.index.schema import FTS_TABLES
from lossless.index.tokens import any_phrase_query, fold, holds_literally, in_either_script, words
from lossless.recall import effort
from lossless.recall.retrieve.postings import Postings, affordable

_MOST_IN_A_QUERY = 6
# Only in plain ASCII is LIKE sure to see what folding would.
_IS_NOT_PLAIN = "length(line.text) != length(cast(line.text as blob)) or instr(line.text, char(27))"


def among_the_newest(postings: Postings, phrase: str, count: int) -> set[int]:
    """Only so many candidates of each type are read."""
    if not words(phrase):
        return holding_all(postings, [phrase], count)
    candidates = postings.newest_holding(any_phrase_query(in_either_script(phrase)), count)
    return {i for i, text in postings.folded_texts(candidates) if holds_literally(text, phrase)}


def holding_all(postings: Postings, phrases: list[str], most: int | None = None) -> set[int]:
    """With `most`, it stops at the newest so many of each type."""
    phrases = sorted(set(phrases), key=lambda phrase: (-len(phrase), phrase))
    found: set[int] = set()
    for kind in postings.kinds:
        holders: list[int] = []
        with effort.counted():
            rows = postings.db.execute(*_candidates(postings, kind, phrases))
        while most is None or len(holders) < most:
            with effort.counted():
                batch = rows.fetchmany(1000)
                for record_id, text in batch:
                    folded = fold(without_colours(text))
                    if all(holds_literally(folded, phrase) for phrase in phrases):
                        holders.append(record_id)
            if not batch:
                break
        rows.close()
        found |= postings.noted(kind, holders[:most])
    return found


def _candidates(postings: Postings, kind: str, phrases: list[str]) -> tuple[str, list[Any]]:
    """A query for their ids and texts, the newest first. The longest phrase comes first."""
    with_words = [phrase for phrase in phrases if words(phrase)][:_MOST_IN_A_QUERY]
    if with_words:
        table = FTS_TABLES[kind]
        key, source = f"{table}.rowid", f"{table} cross join records line on id = {table}.rowid"
        each = (any_phrase_query(in_either_script(phrase)) for phrase in with_words)
        conditions = [f"{table} match ?"]
        values: list[Any] = [affordable(" AND ".join(f"({query})" for query in each))]
    else:
        # Punctuation and emoji are not in the word index, so the lines are scanned.
        key, source = "line.id", "records line"
        conditions = ["type = ?", "exists (select 1 from json_each(?) where instr(text, value))"]
        values = [kind, json.dumps([phrases[0].strip()[0], fold(phrases[0]).strip()[:1]])]
    pieces = {piece for phrase in phrases for piece in fold(phrase).split()}
    punctuated = sorted(p for p in pieces if p.isascii() and p.isprintable() and not p.isalnum())
    for piece in punctuated[:_MOST_IN_A_QUERY]:
        # A % or _ in it is a wildcard, which only lets more candidates through.
        conditions.append(f"(line.text like ? or {_IS_NOT_PLAIN})")
        values.append(f"%{piece.replace('%', '_')[:40]}%")
    where, in_scope = postings.scope.on_ids(key)
    return (
        f"select {key}, line.text from {source} where {' and '.join(conditions)} and {where}"
        f" order by {key} desc",
        [*values, *in_scope],
    )
