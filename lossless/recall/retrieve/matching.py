"""Which lines hold the question's words, and how much that says.

FTS5 only lists ids here. Its bm25() would count every term over the whole history, however
narrow the range; rarity within the range is cheaper, and closer to what was asked.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from heapq import nlargest
from itertools import chain

from lossless.index.tokens import any_phrase_query, holds_literally, in_either_script
from lossless.recall import effort
from lossless.recall.plan import Words
from lossless.recall.retrieve import literally
from lossless.recall.retrieve.matches import Holders, Matches, Unlisted
from lossless.recall.retrieve.postings import Postings
from lossless.recall.retrieve.shortlist import LISTED_SPEECH, End, Shortlist
from lossless.scope.sql import Scope
from lossless.sqlite import Connection

# In fewer lines, listing every holder of a word is quicker than choosing among them.
_LEAST_LINES_TO_SHORTLIST = 10_000
_MOST_QUOTED = 20_000
_MOST_READ = 200
_PAIR_WEIGHT = 0.3
# Once so many passages of a pasted text have been found, the rest would change little.
_ENOUGH_PASSAGES = 20
_CLUES_BESIDE_PASSAGES = 16


def match(
    db: Connection, words: Words, scope: Scope, kinds: Sequence[str], ends: Sequence[End] = ()
) -> Matches:
    """With `ends`, it may list only the lines that can be among the best from those ends."""
    return match_in(Postings(db, scope, kinds), words, ends)


def match_in(postings: Postings, words: Words, ends: Sequence[End]) -> Matches:
    """For a caller that goes on to use what the postings have read."""
    if words.quoted:
        return _of_quotations(postings, words, _MOST_QUOTED if ends else None)
    passages, notes = _passages(words, postings)
    if passages and "text" in postings.kinds:
        # Once the text itself is found, its single words are worth seeking only in what was said.
        postings.kinds = ["text"]
        words = _only_the_first(words)
    shortlist = _shortlist(postings, words, ends)
    if not shortlist:
        return _matches(postings, postings.holding, words, passages)._replace(notes=notes)
    shortlist.add(set(passages))
    unlisted = Unlisted(postings, shortlist, shortlist.count_with_a_common_clue())
    matches = _matches(postings, shortlist.holding, words, passages)
    return matches._replace(notes=notes, unlisted=unlisted)


def _only_the_first(words: Words) -> Words:
    """A pasted text's most telling line comes first, and so do its words."""
    clues = words.clues[:_CLUES_BESIDE_PASSAGES]
    kept = {clue.query for clue in clues}
    return words._replace(
        terms=words.terms[:_CLUES_BESIDE_PASSAGES],
        clues=clues,
        characters=tuple(query for query in words.characters if query in kept),
    )


def _of_quotations(postings: Postings, words: Words, most: int | None) -> Matches:
    quoted = literally.holding_all(postings, list(words.quoted), most)
    shortlist = Shortlist(postings)
    shortlist.add(quoted)
    # Every line holds each quotation, so their clues would tell none from another.
    of_quotations = {any_phrase_query(in_either_script(text)) for text in words.quoted}
    clues = tuple(clue for clue in words.clues if clue.query not in of_quotations)
    matches = _matches(postings, shortlist.holding, words._replace(clues=clues), {}, only=quoted)
    matches.holders.append(Holders(postings.rarity(len(quoted)), quoted))
    if most is None or len(quoted) < most:
        return matches
    note = f"Only the newest {len(quoted):,} lines that hold the quotation were ranked."
    return matches._replace(notes=(f"{note} Add a time to reach older ones.",))


def _shortlist(postings: Postings, words: Words, ends: Sequence[End]) -> Shortlist | None:
    """None if every match is to be listed."""
    # Han characters find a line only together, which no one query can count.
    if not ends or words.characters or postings.lines < _LEAST_LINES_TO_SHORTLIST:
        return None
    shortlist = Shortlist(postings)
    if not any(shortlist.is_common(k, clue.query) for k in postings.kinds for clue in words.clues):
        return None
    shortlist.add_the_best(words.clues, ends)
    complete = set.intersection(*(shortlist.holding(term.query) for term in words.needed))
    are_many = len(complete) > _MOST_READ
    for phrase in words.literals:
        if are_many or " " not in phrase:
            shortlist.add(literally.among_the_newest(postings, phrase, LISTED_SPEECH))
    if are_many and words.message:
        shortlist.add(postings.newest_holding(words.runs[0].query, LISTED_SPEECH))
    return shortlist


def _matches(
    postings: Postings,
    holding: Callable[[str], set[int]],
    words: Words,
    passages: dict[int, float],
    only: set[int] | None = None,
) -> Matches:
    held = {clue.query: holding(clue.query) for clue in words.clues}
    ids, several = _found_by_clues(words, held)
    ids = ids.union(passages) if only is None else only
    by_term = [holding(term.query) for term in words.needed]
    unheld = [term for term, holders in zip(words.needed, by_term, strict=True) if not holders]
    unheld = [term for term in unheld if not postings.count(term.query)]
    if not ids:
        return Matches(set(), set(), [], set(), set(), set(), set(), 0, {}, unheld)
    several &= ids
    complete = set.intersection(*sorted(by_term, key=len), ids)
    passages = passages or dict.fromkeys(_holding_the_message(postings, words, complete), 1.0)
    terms_held = Counter(chain.from_iterable(holders & several for holders in by_term))
    most_terms = complete.union(i for i, count in terms_held.items() if 2 * count > len(by_term))
    coverage = 1.0
    if not (complete or words.quoted or passages):
        coverage = max(terms_held.values(), default=int(any(by_term))) / len(by_term)
    speech = postings.speech_among(ids)
    literal, pairs = _read_closely(postings, words, terms_held, speech, complete)
    holders = [
        Holders(weight * postings.rarity(postings.count(query)), held[query], query)
        for query, weight, _ in words.clues
        if held[query]
    ]
    holders += (Holders(_PAIR_WEIGHT * postings.rarity(len(x)), x) for x in pairs if x)
    return Matches(
        ids=ids,
        speech=speech,
        holders=holders,
        several=several,
        literal=literal & ids,
        complete=complete,
        most_terms=most_terms.union(passages),
        coverage=coverage,
        passages=passages,
        unheld=unheld,
    )


def _found_by_clues(words: Words, held: dict[str, set[int]]) -> tuple[set[int], set[int]]:
    """The lines that match, and those of them that hold more than one clue."""
    ids: set[int] = set()
    several: set[int] = set()
    for clue in words.clues:
        if clue.finds:
            several |= ids & held[clue.query]
            ids |= held[clue.query]
    for clue in words.clues:
        if not clue.finds:
            several |= ids & held[clue.query]
    characters = Counter(chain.from_iterable(held[query] for query in words.characters))
    enough = max(2, len(words.characters) / 2)
    ids.update(record_id for record_id, count in characters.items() if count >= enough)
    return ids, several | ids.intersection(characters)


def _passages(words: Words, postings: Postings) -> tuple[dict[int, float], tuple[str, ...]]:
    """With a note, if some were not sought."""
    worth: dict[int, float] = {}
    found = 0
    for passage in words.passages:
        if effort.is_running_low():
            return worth, ("The pasted text is long, so only its most telling lines were sought.",)
        holders = postings.holding(passage.query)
        weight = passage.weight * postings.rarity(len(holders))
        for record_id in holders:
            worth[record_id] = worth.get(record_id, 0) + weight
        found += bool(holders)
        if found == _ENOUGH_PASSAGES:
            break
    return worth, ()


def _holding_the_message(postings: Postings, words: Words, complete: set[int]) -> set[int]:
    if not (words.message and complete):
        return set()
    if len(complete) > _MOST_READ:
        return complete & postings.newest_holding(words.runs[0].query, LISTED_SPEECH)
    in_a_row = re.compile(r"[\W_]*".join(map(re.escape, words.message.split())))
    return {i for i, text in postings.folded_texts(complete) if in_a_row.search(text)}


def _read_closely(
    postings: Postings,
    words: Words,
    terms_held: Counter[int],
    speech: set[int],
    complete: set[int],
) -> tuple[set[int], list[set[int]]]:
    """The lines that hold a literal, and those that hold each pair of terms.

    Where the candidates are few their text is read: FTS5 seeks a phrase through all history.
    """
    are_few = len(complete) <= _MOST_READ
    candidates = set(complete) if are_few and words.literals else set()
    if words.pairs:
        for among in (terms_held.keys() & speech, terms_held.keys() - speech):
            newest_first = sorted(among, reverse=True)
            candidates.update(nlargest(_MOST_READ, newest_first, key=terms_held.__getitem__))
    texts = postings.folded_texts(candidates)
    literal: set[int] = set()
    for phrase in words.literals:
        if are_few and " " in phrase:  # a line that holds a whole wording holds every term
            literal.update(i for i, text in texts if holds_literally(text, phrase))
        else:
            literal |= literally.among_the_newest(postings, phrase, LISTED_SPEECH)
    return literal, [{i for i, text in texts if pair in text} for pair in words.pairs]
