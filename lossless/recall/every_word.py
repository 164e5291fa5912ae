"""A plain search for rows that hold every word, in the forms in which recall would find it."""

import re

from lossless import limits
from lossless.config import Config
from lossless.index.schema import FTS_TABLES
from lossless.index.tokens import any_of, in_either_script, phrase, words
from lossless.recall import terms
from lossless.recall.postings import Budget, Postings
from lossless.recall.query import Query, Term
from lossless.recall.ranges import names_in
from lossless.recall.scope.sql import Scope
from lossless.store.record import TYPES, well_formed
from lossless.store.sqlite import Connection
from lossless.when.text import QUOTED


def condition(db: Connection, search: str, config: Config) -> tuple[str, dict[str, str]]:
    search = well_formed(search[: limits.QUERY_CHARS]).strip()
    unquoted = QUOTED.sub(" ", search)
    found = (
        term for chunk in unquoted.split() if words(chunk) for term in _terms(db, chunk, config)
    )
    forms = [
        x.forms for x in terms.with_synonyms(Query(tuple(found)), unquoted, config.synonyms).terms
    ]
    forms += (_as_written(quote[0]) for quote in QUOTED.finditer(search) if words(quote[0]))
    if not forms:  # punctuation and emoji are not in the word index
        return "instr(text, :search_words)", {"search_words": search}
    selects = (f"select rowid from {table}(:search_words)" for table in FTS_TABLES.values())
    every = " AND ".join(f"({any_of(each)})" for each in dict.fromkeys(forms))
    # The word index has no punctuation, by which "C++" differs from "C".
    quoted = (quote[0][1:-1].strip() for quote in QUOTED.finditer(search))
    marked = [text for text in quoted if re.search(r"[!-/:-@\[-`{-~]", text)]
    literal = {f"search_literal{at}": text for at, text in enumerate(marked)}
    clauses = [f"id in ({' union all '.join(selects)})"]
    clauses += (f"instr(lower(text), lower(:{name}))" for name in literal)
    return " and ".join(clauses), {"search_words": every} | literal


def _as_written(text: str) -> tuple[str, ...]:
    return tuple(map(phrase, in_either_script(text)))


def _terms(db: Connection, chunk: str, config: Config) -> list[Term]:
    if chunk.isascii():
        return [Term(chunk.lower(), terms.forms_of(chunk.lower()), 1)]
    whole = Term(chunk, _as_written(chunk), 1)
    its_words = terms.parse_terms(
        chunk, names_in(db, chunk, config, Scope())._replace(speakers={})
    ).words
    if len(its_words) == 1:
        return [whole._replace(forms=whole.forms + its_words[0].forms)]
    # Several words are sought apart only if no row holds them as they stand.
    is_found = any(
        Postings(db, Scope(), x, Budget(db)).containing(whole.forms, most=1) for x in TYPES
    )
    return [whole] if is_found or not its_words else its_words
