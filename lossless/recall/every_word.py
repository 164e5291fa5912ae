"""A plain search for rows that hold every word, in the forms in which recall would find it."""

from lossless import limits
from lossless.config import Config
from lossless.index.japanese import is_japanese
from lossless.index.schema import FTS_TABLES
from lossless.index.tokens import any_phrase_query, in_either_script, words
from lossless.recall.interpret import splitting, synonyms, terms
from lossless.recall.plan import Term, Words
from lossless.recall.retrieve.place import names_in
from lossless.recall.retrieve.postings import Postings
from lossless.record import TYPES, well_formed
from lossless.scope.sql import Scope
from lossless.sqlite import Connection
from lossless.when.text import QUOTED


def condition(db: Connection, search: str, config: Config) -> tuple[str, dict[str, str]]:
    search = well_formed(search[: limits.QUERY_CHARS]).strip()
    unquoted = QUOTED.sub(" ", search)
    each_word = (Term(x.lower(), _any_form(db, x)) for x in unquoted.split() if words(x))
    widened, _ = synonyms.widen(Words(terms=tuple(each_word)), unquoted, config.synonyms)
    queries = [term.query for term in widened.terms]
    quotations = (quote[0] for quote in QUOTED.finditer(search) if words(quote[0]))
    queries += (any_phrase_query(in_either_script(quotation)) for quotation in quotations)
    if not queries:  # punctuation and emoji are not in the word index
        return "instr(text, :search_words)", {"search_words": search}
    found = (f"select rowid from {table}(:search_words)" for table in FTS_TABLES.values())
    every = " AND ".join(f"({query})" for query in dict.fromkeys(queries))
    return f"id in ({' union all '.join(found)})", {"search_words": every}


def _any_form(db: Connection, chunk: str) -> str:
    if chunk.isascii():
        return any_phrase_query(terms.forms_of(chunk.lower()))
    as_written = any_phrase_query(in_either_script(chunk))
    its_words = list(
        splitting.words_of([chunk], may_be_japanese=names_in(db, chunk, Scope()).has_japanese)
    )
    is_one_word = len(its_words) == 1 and its_words[0].text == chunk
    if not (its_words and (is_japanese(chunk) or is_one_word)):
        return as_written
    # Several words are sought apart only if no row holds them as they stand.
    if len(its_words) > 1 and Postings(db, Scope(), TYPES).any_holds(as_written):
        return as_written
    forms = (
        " OR ".join(filter(None, [word.forms, word.in_kana])) or any_phrase_query([word.text])
        for word in its_words
    )
    return f"{as_written} OR ({' AND '.join(f'({each})' for each in forms)})"
