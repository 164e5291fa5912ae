"""Recall that nobody asked for: whether a message needs the past, and which lines.

Words that are rare both in the language and in the memory open the gate. Meaning alone cannot,
since greetings are close to greetings, but it helps to order what comes through.
"""

import re
from collections.abc import Callable
from contextlib import ExitStack, suppress
from math import exp, log, log1p
from typing import NamedTuple

from lossless.config import Config
from lossless.errors import LosslessError
from lossless.index.actions import Kind
from lossless.index.store import Index
from lossless.meaning import vectors
from lossless.meaning.model import ModelSpec
from lossless.recall import lexicon, ranges, rank, terms
from lossless.recall.answer import Answer
from lossless.recall.features import Features
from lossless.recall.postings import Budget, idf
from lossless.recall.query import Query, SortOrder
from lossless.recall.question import Question
from lossless.recall.scope import listing
from lossless.recall.scope.sql import Scope, fetch
from lossless.recall.search import Search
from lossless.recall.weights import SPEAKS_UP
from lossless.store.record import Line
from lossless.store.sqlite import Connection, DatabaseError

_WEIGHED = 40
_MAX_LINES = 5
_MAX_MATCHES = 4
_TELLING_WORDS = 6
_SMALL_TALK_CHARS = 60
# In a young memory, a word that one line in three holds is not yet common.
_LINES_TO_COME = 100
_LINES_FITTED = 3000  # the fit knows no larger memory
_EMBEDS = 8  # lines, while the person waits
# A further line must be at least this likely to be wanted, beside the best one.
_OF_THE_BEST = 0.06

MayBeShown = Callable[[Line], bool]


class Reminder(NamedTuple):
    lines: list[Line]  # the most wanted first
    query: Query


def remind(
    db: Connection,
    index: Index,
    config: Config,
    spec: ModelSpec | None,
    question: Question,
    within: Scope,
    may_be_shown: MayBeShown,
) -> Reminder:
    """Return the lines that a message calls for, if any. Without a `spec`, it goes by words."""
    query = ranges.understand(db, question, config, within)
    query = query.fallback if query.fallback and query.quoted else query
    is_asking, budget = "question" in query.cues, Budget(db)
    with ExitStack() as stack:
        if query.time and is_asking and not query.has_words:
            order = SortOrder.BEST if query.mentioned else SortOrder.NEWEST
            place = ranges.locate(db, question, query, config, within)
            listed = query._replace(order=order if query.order is SortOrder.BEST else query.order)
            answer = Answer(db, index, config, None, question, listed, place, budget, stack)
            lines = (Line(*hit[:8], hit.withdrawn) for hit in answer.hits(0, 2 * _MAX_LINES))
            chosen = list(filter(may_be_shown, lines))
            ends = chosen[-_MAX_LINES:] if listed.order is SortOrder.NEWEST else chosen[:_MAX_LINES]
            return Reminder(ends, query)
        if not query.has_words:
            return Reminder([], query)
        # What a message quotes or dates is its own affair. Any line on its subject may help.
        cues = query.cues | {"question"} if is_asking else frozenset(["question"])
        loosely = Query(query.terms, (), query.passages, query.literals, (), query.sentence, cues)
        search = Search(db, loosely, within, ["text"], budget)
        if spec and search.pool:
            _add_meaning(search, index, spec, stack)
        return Reminder(_chosen(search, question.query, is_asking, may_be_shown), query)


def _add_meaning(search: Search, index: Index, spec: ModelSpec, stack: ExitStack) -> None:
    if vectors.exist(index.home, spec):
        from lossless.recall import semantic

        with suppress(LosslessError, DatabaseError):  # words will do
            opened = semantic.opened(
                index.home, spec, search.scope, search.query.sentence, [], _EMBEDS
            )
            search.use(stack.enter_context(opened))


def _chosen(search: Search, message: str, is_asking: bool, may_be_shown: MayBeShown) -> list[Line]:
    ranked = rank.rank(search)[:_WEIGHED]
    lines = fetch(search.db, (each.id for each in ranked))
    ranked = [each for each in ranked if may_be_shown(lines[each.id])]
    described = describe(search, ranked, lines, message, is_asking=is_asking)
    odds = {line: exp(rank.score(search, line, each)) for line, each in described.items()}
    if not odds or log(sum(odds.values())) < SPEAKS_UP[bool(search.meaning)]:
        return []
    likely = sorted(odds, key=odds.__getitem__, reverse=True)[:_MAX_MATCHES]
    likely = [line for line in likely if odds[line] >= _OF_THE_BEST * odds[likely[0]]]
    ids = [*likely, *(_other_half(search, line) for line in likely)]
    lines = fetch(search.db, ids)
    shown = (lines[line] for line in dict.fromkeys(ids) if line in lines)
    # A prompt such as "go ahead" adds nothing to its reply.
    shown = (x for x in shown if x.id in likely or x.role != "user" or _says_little(x.text) < 0.5)
    return list(filter(may_be_shown, shown))[:_MAX_LINES]


def _other_half(search: Search, line: int) -> int:
    """Return the reply that settled a prompt, or the prompt that a reply answers."""
    row, exchange = search.rows[line], search.exchanges.get(line)
    if row.kind == Kind.PROMPT:
        return (exchange.closing or 0) if exchange else row.after
    return exchange.first if exchange else row.before


def describe(
    search: Search,
    ranked: list[rank.Ranked],
    lines: dict[int, Line],
    message: str,
    *,
    is_asking: bool,
) -> dict[int, Features]:
    """Return what speaks for giving each line unasked. Silence scores 0."""
    if not ranked:
        return {}
    size = listing.count(search.db, search.scope, "text") + _LINES_TO_COME
    in_memory = [idf(size, matches) for matches in search.matches["text"]]
    telling = [
        term.rarity * rarity * (1 if term.kind == "word" else 0.3)
        for term, rarity in zip(search.terms, in_memory, strict=True)
    ]
    # A long message shares some words with any line, so only its most telling ones count.
    least = sorted(telling, reverse=True)[:_TELLING_WORDS][-1] if telling else 0
    telling = [worth if worth >= least else 0 for worth in telling]
    words = search.query.words
    of_the_message = {
        "auto": 1.0,
        "auto: a question": float(is_asking),
        "auto: of oneself": float(bool(re.search(lexicon.OF_ONESELF, message.lower()))),
        "auto: new words": sum(x.rarity for x in search.missing_terms)
        / (sum(x.rarity for x in words) or 1),
        "auto: many words": log1p(min(len(words), _TELLING_WORDS)),
        "auto: of what was said": float(any(x.text in lexicon.OF_TALK for x in search.terms)),
        "auto: many lines": log(min(size, _LINES_FITTED) / _LINES_TO_COME),
        "auto: at work": float(bool(search.exchanges)),
    }
    of_the_message["auto: a question of oneself"] = is_asking * of_the_message["auto: of oneself"]
    likeness = search.meaning.likeness(each.id for each in ranked) if search.meaning else {}
    described = {}
    for each in ranked:
        row, term_bits = search.rows[each.id], search.term_bits[each.id]
        shared = [worth for bit, worth in enumerate(telling) if term_bits >> bit & 1]
        around = term_bits | search.term_bits[row.before] | search.term_bits[row.after]
        length = log1p(row.length / 100)
        described[each.id] = of_the_message | {
            "auto: rare words": log1p(sum(shared) / (1 + row.length / 300) ** 0.3),
            "auto: the rarest word": max(shared, default=0),
            "auto: rare words around": log1p(
                sum(x for bit, x in enumerate(telling) if around >> bit & 1)
            ),
            "auto: share of the message": search.coverage[term_bits],
            "auto: behind the best": max(each.score - ranked[0].score, -10),
            "auto: recall's score": each.score / 10,
            "auto: meaning": likeness.get(each.id, 0),
            "auto: is the person's": float(row.kind == Kind.PROMPT),
            "auto: says little": _says_little(lines[each.id].text),
            "auto: length": length,
        }
    return described


def _says_little(text: str) -> float:
    """Return near 1 for small talk, and 0 for a line whose words are worth a name and a noun."""
    if len(text) > _SMALL_TALK_CHARS:
        return 0
    worth = sum(word.rarity for word in terms.parse_terms(text, terms.Names({})).words)
    return max(1 - worth / 1.5, 0)
