"""What a coding assistant is reminded of: a passage or two that settle the matter, or nothing.

It can search for itself, and a reminder off the subject distracts it.
"""

import re
from collections.abc import Iterator
from math import log1p

from lossless.index.actions import Kind
from lossless.recall import lexicon
from lossless.recall.answer import Answer
from lossless.recall.auto import Message, Reminder, is_a_pleasantry, says_little
from lossless.recall.features import Features
from lossless.recall.postings import idf
from lossless.recall.rank import Ranked
from lossless.recall.scope import listing
from lossless.recall.weights import SPEAKS_UP

_WEIGHED = 8
_MAX_PASSAGES = 2
_NEARLY_AS_LIKELY = 1.2  # as the best, for a second passage
_TELLING_WORDS = 6
_USUAL_CHARS = 100
_MOST_OF_THE_WORDS = 0.5
# In a young memory, a word that one line in three holds is not yet common.
_LINES_TO_COME = 100


def remind(message: Message) -> Reminder:
    if message.asks_for_a_time:
        return message.lines_of_its_time()
    is_a_nudge = says_little(message.text) and _is_an_order(message)
    if is_a_nudge or is_a_pleasantry(message.text) or not message.query.has_words:
        return Reminder()
    answer = message.inquiry.answer(message.subject)
    if _is_a_chore(message, answer):
        return Reminder()
    shown = {line.id for line in message.showable(x.id for x in answer.best[: 3 * _WEIGHED])}
    candidates = [line for line in answer.best if line.id in shown][:_WEIGHED]
    described = describe(message, answer, candidates)
    column = bool(answer.search and answer.search.meaning)
    odds = {line: score(column, line, each) for line, each in described.items()}
    best = sorted(odds, key=odds.__getitem__, reverse=True)[:_MAX_PASSAGES]
    if not best or odds[best[0]] < 0:
        return Reminder()
    best = [line for line in best if odds[line] >= odds[best[0]] - _NEARLY_AS_LIKELY]
    rest = message.showable(_what_followed(answer, best[0]))
    lines = [*message.showable(best), *(line for line in rest if not says_little(line.text))]
    return Reminder(list({line.id: line for line in lines}.values()), answer.highlighter())


def score(column: int, line: int, described: Features) -> float:
    """Return a line's odds against silence, as a logarithm. The fit listens in on this."""
    return sum(SPEAKS_UP[name][column] * x for name, x in described.items() if name in SPEAKS_UP)


def _what_followed(answer: Answer, line: int) -> Iterator[int]:
    """Yield the reply that settled a prompt, or what the person said to a reply."""
    assert answer.search
    row, exchange = answer.search.rows[line], answer.search.exchanges.get(line)
    if row.kind != Kind.REPLY:
        yield (exchange.closing or 0) if exchange else row.after
    elif not exchange or line == exchange.closing:
        yield row.after


def describe(message: Message, answer: Answer, lines: list[Ranked]) -> dict[int, Features]:
    """Return what speaks for telling each line unasked."""
    search = answer.search
    if not (search and lines and "text" in search.words.holders):
        return {}
    words = search.words
    size = listing.count(search.db, search.scope, "text") + _LINES_TO_COME
    telling = [
        term.rarity * idf(size, holders) / idf(size, 1) * (1 if term.kind == "word" else 0.3)
        for term, holders in zip(words.terms, words.holders["text"], strict=True)
    ]
    # A long message shares some words with any line, so only its most telling ones count.
    least = min(sorted(telling, reverse=True)[:_TELLING_WORDS], default=0)
    telling = [worth if worth >= least else 0 for worth in telling]
    whole = sum(x.rarity for x in search.query.words) or 1
    of_the_message = {
        "speaks at all": 1.0,
        "an order": float(_is_an_order(message)),
        "speaks of what was said": float(message.speaks_of_talk),
        "looks back": float(message.looks_back),
        "words that are new": sum(x.rarity for x in words.missing_terms) / whole,
        "length": log1p(len(message.text) / _USUAL_CHARS),
    }
    described = {}
    for line in lines:
        evidence, exchange = line.evidence, search.exchanges.get(line.id)
        shared = [worth for bit, worth in enumerate(telling) if evidence.bits >> bit & 1]
        is_a_prompt = evidence.row.kind == Kind.PROMPT
        described[line.id] = of_the_message | {
            "rare words": log1p(sum(shared)),
            "behind the best": max(line.score - lines[0].score, -10),
            "recurs": float(evidence.sessions > 1),
            "a statement of the person's": float(is_a_prompt and not exchange),
            "is narration": float(
                bool(exchange and not is_a_prompt and line.id != exchange.closing)
            ),
            "meaning": (evidence.likeness or 0) - search.meaning.strong if search.meaning else 0,
        }
    return described


def _is_an_order(message: Message) -> bool:
    return not (message.looks_back or re.search(lexicon.ASKS_OUTRIGHT, message.text))


def _is_a_chore(message: Message, answer: Answer) -> bool:
    """Return whether it is like "rebase and push": an order much like an earlier one."""
    search = answer.search
    if not (search and _is_an_order(message)):
        return False
    return any(
        line.evidence.row.kind == Kind.PROMPT
        and line.id in search.exchanges
        and line.evidence.row.length < 2 * len(message.text) + _USUAL_CHARS
        and search.words.coverage[line.evidence.bits] >= _MOST_OF_THE_WORDS
        for line in answer.best
    )
