"""What speaks for each candidate, by the names in `weights`.

A line earns each term once: from itself if it holds it, and else from the nearest line that does.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from functools import reduce
from itertools import pairwise
from math import log1p
from operator import or_

from lossless.display import without_colours
from lossless.index.actions import Kind
from lossless.index.loading import name_key
from lossless.index.tokens import contains_literally, fold
from lossless.recall.scope import mentioning
from lossless.recall.scope.sql import IN_LIST, id_list
from lossless.recall.search import Exchange, Row, Search
from lossless.store.record import LINE_BITS

Features = dict[str, float]

_READ_CHARS = 20_000
_NOWHERE = Row(Kind.OUTPUT, 0, 0)
_NAMES = {kind.value: kind.name.lower() for kind in Kind}


def describe(search: Search) -> dict[int, Features]:
    """Return the features of each line in the search's pool."""
    term_bits, rows = search.term_bits, search.rows
    of_sessions: dict[int, int] = defaultdict(int)
    best_of_sessions: dict[int, float] = defaultdict(float)
    for line, row in rows.items():
        if row.kind >= Kind.PROMPT:
            of_sessions[row.session] |= term_bits[line]
            own = search.worth["text"][term_bits[line]]
            best_of_sessions[row.session] = max(own, best_of_sessions[row.session])
    best = max(best_of_sessions.values(), default=0) or 1
    of_exchanges = _terms_of_exchanges(search)
    features = {}
    for line in search.pool:
        row, exchange = rows[line], search.exchanges.get(line)
        is_speech = row.kind >= Kind.PROMPT
        features[line] = each = (
            _of_speech(search, line, row) if is_speech else _of_an_action(search, line, row)
        )
        worth = search.worth.get("text") or next(iter(search.worth.values()))
        each["words of the session"] = worth[of_sessions[row.session]]
        each["words of the session's best line"] = best_of_sessions[row.session]
        if "question" not in search.query.cues and not search.is_match(line):
            each["is no match, for bare words"] = 1
        if is_speech:
            near = term_bits[line] | term_bits[row.before] | term_bits[row.after]
            each["words, beside the best line's"] = worth[term_bits[line]] / best
            each["words around, beside the best line's"] = worth[near] / best
        if exchange:
            prompt, said, done = of_exchanges[exchange]
            role = "closing" if line == exchange.closing else _NAMES[row.kind]
            role = "prompt" if row.kind == Kind.PLAN else role  # it is the request
            if row.kind == Kind.EDIT and search.touching and line not in search.touching:
                role = "call"  # an edit of some other file
            each[f"words of the exchange, for {role}"] = worth[said | prompt | term_bits[line]]
            each[f"words of the prompt, for {role}"] = worth[prompt & ~term_bits[line]]
            each["words of the exchange's actions"] = worth[done & ~said]
            if row.kind == Kind.REPLY:
                each["closes an exchange" if line == exchange.closing else "is narration"] = 1
    _add_rank_in_exchange(search, features)
    _add_wordings(search, features)
    if search.meaning:
        _add_meaning(search, features)
    if "when" in search.query.cues:
        for line in mentioning.of_lines(search.db, features):
            features[line]["names a time, when asked"] = 1
    _add_recency(search, features)
    return features


def _of_speech(search: Search, line: int, row: Row) -> Features:
    query, term_bits, worth = search.query, search.term_bits, search.worth["text"]
    before, after = search.rows.get(row.before, _NOWHERE), search.rows.get(row.after, _NOWHERE)
    own = term_bits[line]
    with_before = own | term_bits[row.before]
    with_both = with_before | term_bits[row.after]
    length = log1p(row.length / 100)
    features = {
        "own words": worth[own],
        "own words, in a long line": worth[own] * log1p(row.length // 500),
        "holds a word": float(bool(own)),
        "share of the question": search.coverage[own],
        "words of the question before" if before.asks else "words of the line before": worth[
            with_before & ~own
        ],
        "words of the line after": worth[with_both & ~with_before],
        "words two lines away": worth[
            (term_bits[before.before] | term_bits[after.after]) & ~with_both
        ],
    }
    if query.speakers and row.actor in map(name_key, query.speakers):
        features["by a named speaker"] = 1
        features["own words, by a named speaker"] = worth[own]
        features["words before a named speaker"] = worth[with_before & ~own]
    # These tell an answer from chatter. For bare words, equal matches go by time instead.
    if "question" in query.cues:
        features["asks"] = row.asks
        features["opens a session"] = float(not row.before)
        features["follows a question"] = before.asks
        features["length"] = length
        features["is brief"] = max(1 - row.length / 100, 0)
        features["echoes the line before"] = worth[own & term_bits[row.before]]
        if row.kind == Kind.PROMPT and not query.names_speakers:
            features["is a prompt, at work" if line in search.exchanges else "is the person's"] = 1
    return features


def _of_an_action(search: Search, line: int, row: Row) -> Features:
    cues, name = search.query.cues, _NAMES[row.kind]
    worth = (search.worth.get("action") or search.worth["meta"])[search.term_bits[line]]
    touches = line in search.touching
    features = {
        "an action's words": worth,
        "share of the question": search.coverage[search.term_bits[line]],
        "holds a word": float(bool(search.term_bits[line])),
        f"is {name}": 1.0,
        "touches the file": float(touches),
        # A call's file is no chance, however long the call is.
        "a long action": 0 if touches else log1p(row.length // 500),
        "an action's words, if long": 0 if touches else worth * log1p(row.length // 500),
        "an action, for a question": float("question" in cues),
        "an action, for a why": float("why" in cues),
    }
    if row.kind == Kind.COMMAND:
        features["a command's words"] = worth
        features["a command, when asked for"] = float("command" in cues)
        features["a command, for a how"] = float("how" in cues)
    elif row.kind == Kind.EDIT:
        features["an edit, for a change"] = float("change" in cues)
    return features


def _terms_of_exchanges(search: Search) -> dict[Exchange, tuple[int, int, int]]:
    """Return the terms that each one's prompt holds, and those of all its speech and actions."""
    if not search.exchanges:
        return {}
    term_bits = search.term_bits
    speech, actions = (sorted(search.listed.get(kind, ())) for kind in ("text", "action"))

    def within(ids: list[int], exchange: Exchange) -> int:
        lines = ids[bisect_left(ids, exchange.first) : bisect_right(ids, exchange.last)]
        return reduce(or_, map(term_bits.__getitem__, lines), 0)

    return {
        each: (term_bits[each.first], within(speech, each), within(actions, each))
        for each in set(search.exchanges.values())
    }


def _add_rank_in_exchange(search: Search, features: dict[int, Features]) -> None:
    last: dict[Exchange, int] = {}
    for line in sorted(features):
        if search.rows[line].kind == Kind.COMMAND and line in search.exchanges:
            last[search.exchanges[line]] = line
    for line in last.values():
        features[line]["is the exchange's last command"] = 1


def _add_wordings(search: Search, features: dict[int, Features]) -> None:
    """Add the features that need a line's text: exact wordings, and adjacent words."""
    words, literals = search.query.words, search.query.literals
    pairs = [f"{a.text}{' ' * a.text.isascii()}{b.text}" for a, b in pairwise(words)]
    least = 1 if any(" " not in each for each in literals) or len(words) == 1 else 2
    ids = (
        [i for i in features if search.term_bits[i].bit_count() >= least]
        if pairs or literals
        else []
    )
    query = f"select id, substr(text, 1, {_READ_CHARS}) from records where id {IN_LIST}"
    for line, text in search.db.execute(query, (id_list(ids),)) if ids else ():
        text = fold(without_colours(text))
        if literals:
            found = sum(contains_literally(text, each) for each in literals)
            features[line]["holds it as typed"] = found / len(literals)
        if pairs:
            features[line]["words side by side"] = sum(pair in text for pair in pairs) / len(pairs)


def _add_meaning(search: Search, features: dict[int, Features]) -> None:
    assert search.meaning
    rows = search.rows
    likeness = search.meaning.likeness(i for i in features if rows[i].kind >= Kind.PROMPT)
    best, grade = max(likeness.values(), default=0), search.grade
    of_sessions: dict[int, float] = defaultdict(float)
    of_exchanges: dict[Exchange | None, float] = defaultdict(float)
    for line, cosine in likeness.items():
        of_sessions[rows[line].session] = max(cosine, of_sessions[rows[line].session])
        exchange = search.exchanges.get(line)
        of_exchanges[exchange] = max(cosine, of_exchanges[exchange])
    for line, each in features.items():
        # An action has no vector, and a new line may have none yet. Its words stand in.
        each["meaning"] = likeness.get(line, best * each["share of the question"])
        each["where words do well, meaning"] = each["meaning"] * grade
        each["of a named speaker, meaning"] = each["meaning"] * each.get("by a named speaker", 0)
        each["meaning of the session"] = of_sessions[rows[line].session]
        if line in search.exchanges:
            each["meaning of the exchange"] = of_exchanges[search.exchanges[line]]
        else:
            each["meaning of the line before"] = max(likeness.get(rows[line].before, 0), 0)
            each["meaning of the line after"] = max(likeness.get(rows[line].after, 0), 0)


def _add_recency(search: Search, features: dict[int, Features]) -> None:
    """Add the features for a question about how things stand now."""
    for line, found in search.follows.items():
        if line in features:
            features[line] |= found
    cues = search.query.cues
    if "question" in cues and "past" not in cues and features:
        days = sorted({line >> LINE_BITS for line in features})
        name = "is recent, asked of now" if "now" in cues else "is recent"
        for line, each in features.items():
            recency = bisect_left(days, line >> LINE_BITS) / len(days)
            each[name] = recency * max(each["share of the question"], each.get("meaning", 0))
