"""A plain search for rows that hold every word, in the forms in which recall would find it."""

from lossless import limits
from lossless.config import Config
from lossless.index.schema import FTS_TABLES
from lossless.index.tokens import phrase_query, words
from lossless.record import well_formed
from lossless.when.text import QUOTED


def condition(search: str, config: Config) -> tuple[str, dict[str, str]]:
    search = well_formed(search[: limits.QUERY_CHARS]).strip()
    phrases = [match[0] for match in QUOTED.finditer(search)] + QUOTED.sub(" ", search).split()
    query = " AND ".join(phrase_query(phrase) for phrase in phrases if words(phrase))
    if not query:  # punctuation and emoji are not in the word index
        return "instr(text, :search_words)", {"search_words": search}
    found = (f"select rowid from {table}(:search_words)" for table in FTS_TABLES.values())
    return f"id in ({' union all '.join(found)})", {"search_words": query}
