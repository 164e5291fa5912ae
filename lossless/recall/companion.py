"""What a chat's model is reminded of. It cannot search, so silence costs more than a stray line."""

from collections.abc import Sequence
from itertools import accumulate

from lossless.index.actions import Kind
from lossless.recall import terms
from lossless.recall.answer import Answer
from lossless.recall.auto import MAX_LINES, Message, Reminder, is_a_pleasantry
from lossless.recall.query import Query
from lossless.recall.rank import Ranked

_LOOKED_AT = 30
_ROOM, _ROOM_IF_STRONG = 345, 700
_READABLE_CHARS, _HEADING_CHARS = 95, 18
_MOST_OF_THE_WORDS = 0.75
_BEYOND_STRONG = 1  # in standard deviations
# A message whose words have less rarity than this leans on the turns before it.
_VAGUE = 1.5
_SHARE_OF_THE_LEAD = 0.7
_TURN_CHARS = 300


def remind(message: Message, before: Sequence[str]) -> Reminder:
    """Return a few of the person's own lines, or what `recall` gives for a question on the past.

    `before` are the turns that led to the message.
    """
    if is_a_pleasantry(message.text):
        return Reminder()
    if message.asks_for_a_time:
        return message.lines_of_its_time()
    query = _with_its_lead(message.subject, before)
    if not query.has_words:
        return Reminder()
    if message.is_a_question and message.looks_back and query == message.subject:
        answer = message.inquiry.answer(message.query)
        lines = message.showable(hit.id for hit in answer.hits(0, MAX_LINES))
        return Reminder(lines, answer.highlighter())
    answer = message.inquiry.answer(query)
    best = {
        line.id: line
        for line in answer.best[:_LOOKED_AT]
        if line.evidence.row.kind == Kind.PROMPT
        or (message.is_a_question and _is_strong(answer, line))
    }
    lines = [line for line in message.showable(best) if not is_a_pleasantry(line.text)][:MAX_LINES]
    is_strong = any(_is_strong(answer, best[line.id]) for line in lines)
    room = _ROOM_IF_STRONG if is_strong else _ROOM
    # Fewer lines that can be read are worth more than many that are cut.
    needed = accumulate(min(len(line.text), _READABLE_CHARS) + _HEADING_CHARS for line in lines)
    fitting = [line for line, chars in zip(lines, needed, strict=True) if chars <= room]
    return Reminder(fitting, answer.highlighter(), room)


def _is_strong(answer: Answer, line: Ranked) -> bool:
    """Return whether it has most of the words, or is closer in meaning than chance explains."""
    search, evidence = answer.search, line.evidence
    assert search
    if search.meaning and (evidence.likeness or 0) > search.meaning.strong + _BEYOND_STRONG:
        return True
    return search.words.coverage[evidence.bits] > _MOST_OF_THE_WORDS


def _with_its_lead(query: Query, before: Sequence[str]) -> Query:
    """Return the query with the words of the turns before it, unless it says enough by itself."""
    lead = " ".join(turn[-_TURN_CHARS:] for turn in before if not is_a_pleasantry(turn))
    if not lead or sum(word.rarity for word in query.words) > _VAGUE:
        return query
    own = {term.forms for term in query.terms}
    added = (
        term._replace(rarity=_SHARE_OF_THE_LEAD * term.rarity)
        for term in terms.parse_terms(lead.replace('"', " "), terms.Names({})).terms
        if term.forms not in own
    )
    return query._replace(terms=(*query.terms, *added), sentence=f"{lead} {query.sentence}")
