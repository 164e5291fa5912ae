"""From the text of a question to a Query."""

import re
from collections.abc import Set
from datetime import datetime

from lossless.config import Config
from lossless.display import without_colours
from lossless.index.tokens import fold, words
from lossless.notes import Note
from lossless.recall import first_and_last, lexicon, pasted, terms
from lossless.recall.query import Query, SortOrder, Span
from lossless.recall.scope.filters import read_phrase
from lossless.recall.terms import Names
from lossless.store.record import format_ts, well_formed
from lossless.when import tense
from lossless.when.reading import Reading, of_a_session
from lossless.when.tense import Tense
from lossless.when.text import QUOTED

_LOOSE_QUOTATION = "「([^「」]*)」|『([^『』]*)』"
_OWN_SPEECH = (
    r"\b(i|you) (?:\w+ )?(?:say|said|ask|tell|told|mention|suggest|recommend|propose|wr[io]te)"
)
_ABOUT_TALK = (
    r"(?i)\b(?:talk|discuss|chat|convers|say\b|said|sp(?:eak|oke)|mention|told|ask(?:ed)?\b|decide"
    r"|agree|summar|recap|tell(?! me)|cover|topics?\b|sessions?\b|messages?\b|transcript|logs?\b)"
    r"|話|言っ|決め|要約|教えてくれ|聊|[说說讲講]|[谈談]|[讨討][论論]|[决決]定"
)
# "What did I say about Friday?" and "… that I was doing on Friday?" ask about Friday.
_REPORTED = (
    r"(?i)\b(?:sa(?:y|id)|t[eo]l[ld] (?:you|me)|mention(?:ed)?) "
    r"(?:(?:anything )?about §|(?:that )?(?:i|we|was|would)\b)"
    r"|(?:って|と)言って|[说說]过?要|§(?:について|のこと)|[关關][于於]§"
)
_UNLIKELY = 0.5
# The name must end here, and not go on as in billing.py or billing-api.
_ENDS = r"(?![A-Za-z0-9_/-]|\.\w)"
_STARTS = r"(?<![A-Za-z0-9_./-])"
_PROJECT = r"(?:project|repo|repository|codebase|app)"
_WAYS_OF_NAMING_A_PROJECT = (
    rf"\b(?:in|on|for|from|with|within) (?:the |my |our )?NAME {_PROJECT}\b",
    rf"\b(?:in|on|for|from|within) (?:the )?{_PROJECT} NAME{_ENDS}",
    rf"\b(?:in|within) NAME{_ENDS}",
    rf"(?:(?<=\bdo )|(?<=\bdone ))on NAME{_ENDS}|^NAME: (?=wh|how)",
    rf"{_STARTS}NAME ?(?:の?(?:プロジェクト|リポジトリ)(?:での?|の)?|で(?![すし])の?)",
    rf"在 ?NAME{_ENDS} ?(?:项目|項目|專案|仓库)?[里裡中上]?",
    rf"{_STARTS}NAME ?(?:项目|項目|專案)[里裡中上的]?",
)


def parse(text: str, now: datetime, config: Config, names: Names, projects: Set[str]) -> Query:
    """Parse a question. `projects` are the names of those that a question may name as a place."""
    text = without_colours(well_formed(text)).replace("’", "'")
    if output := pasted.parse_pasted(text):
        query, time = of_pasted(output), read_phrase(output.prose, now, config)
        is_sure = time and time.start and not time.is_tentative
        return query._replace(time=time, notes=time.notes) if time and is_sure else query
    query = _of_a_question(text, now, config, names, projects)
    if query.framing:
        literally = _of_a_question(text, now, config, names, projects, literally=True)
        query = query._replace(literally=literally if literally.has_words else None)
    loose = ["".join(inner) for inner in re.findall(_LOOSE_QUOTATION, text)]
    if set(loose).intersection(query.quoted):
        unquoted = re.sub(_LOOSE_QUOTATION, lambda quote: f" {quote[0][1:-1]} ", text)
        loosely = _of_a_question(
            unquoted, now, config, names, projects, has_a_time=bool(query.time)
        )
        if query.words and "question" in query.cues:
            # A title, whose question is answered by a line that need not repeat it.
            return loosely._replace(literals=(*loosely.literals, *loose))
        listed = "".join(f"「{each}」" for each in loose)
        note = Note("words", f"No line contains exactly {listed}, so its words were searched.")
        query = query._replace(fallback=loosely.noting(note) if loosely.has_words else None)
    return query


def of_pasted(output: pasted.Pasted) -> Query:
    query = terms.parse_terms(output.most_telling_first.replace('"', " "), Names({}))
    if not query.has_words:
        query = terms.as_written(output.most_telling_first)
    return Query(query.terms, query.quoted, output.runs, sentence=query.sentence[:1000])


def _of_a_question(
    text: str,
    now: datetime,
    config: Config,
    names: Names,
    projects: Set[str],
    *,
    has_a_time: bool = True,
    literally: bool = False,
) -> Query:
    rest, asks_for_the_end, wanted_order, project = text, False, SortOrder.BEST, None
    if not literally:
        rest, asks_for_the_end = first_and_last.take_the_end(text)
        rest, wanted_order = first_and_last.take_order(rest)
        project, rest = _take_project(rest, projects)
    time = read_phrase(rest, now, config) if has_a_time else None
    is_framed = bool(project or asks_for_the_end or wanted_order is not SortOrder.BEST)
    query = time and _beside_a_time(time, rest, names, asks_for_the_end=asks_for_the_end)
    if not query:
        query = _without_a_time(rest, names, is_framed=is_framed)
    elif time and time.is_tentative and time.is_ahead:  # "upcoming events" may as well be words
        query = query._replace(fallback=_without_a_time(rest, names, is_framed=is_framed))
    if asks_for_the_end:
        wanted_order = SortOrder.NEWEST
    if wanted_order is not SortOrder.BEST and not (query.has_words or query.time):
        # With no event to put in order, "when did we last talk?" asks for a conversation.
        time = None if asks_for_the_end else read_phrase(text, now, config)
        if time and time.sessions:
            wanted_order = SortOrder.BEST
        else:
            time = of_a_session(text, -1 if wanted_order is SortOrder.NEWEST else 1)
        query = query._replace(time=time)
    lowered = QUOTED.sub(" ", text).lower()
    if query.has_words:
        cues = (name for name, pattern in lexicon.CUES.items() if re.search(pattern, lowered))
        query = query._replace(cues=query.cues.union(cues))
    if not query.speakers and (pronoun := re.search(_OWN_SPEECH, lowered)):
        role = "user" if pronoun[1] == "i" else "assistant"
        query = query._replace(
            speakers=tuple(x for x, its in names.speakers.items() if its == role)
        )
    framing = _framing(text, rest) if is_framed else ""
    query = query._replace(order=wanted_order, project=project, framing=framing)
    return terms.with_synonyms(query, lowered, config.synonyms)


def _framing(text: str, rest: str) -> str:
    """Return the last word that `rest` lacks with the one after it, such as "last train"."""
    typed, kept = words(text), words(rest)
    while typed and kept and typed[-1] == kept[-1]:
        typed, kept = typed[:-1], kept[:-1]
    return " ".join(words(text)[max(len(typed) - 1, 0) :][:2])


def _without_a_time(text: str, names: Names, *, is_framed: bool) -> Query:
    query = terms.parse_terms(text, names, beside_a_time=lexicon.OVERVIEW if is_framed else None)
    if query.has_words or is_framed:
        return query
    query = terms.parse_terms(text, names._replace(speakers={}))  # a name alone is what is sought
    is_about_talk = "question" in query.cues and re.search(_ABOUT_TALK, text)
    return query if query.has_words or is_about_talk else terms.as_written(text)


def _beside_a_time(
    time: Reading, text: str, names: Names, *, asks_for_the_end: bool
) -> Query | None:
    """Return none if the time is doubtful, and the question asks something else as well."""
    marked = text.replace(time.phrase, "§", 1)
    is_reported = bool(re.search(_REPORTED, marked))
    is_about_talk = bool(re.search(_ABOUT_TALK, text)) and not is_reported
    is_of_plans = tense.asks_what_is_to_come(text) or time.is_ahead
    # A bare "plan yesterday" is a search for that word.
    may_be_events = not is_about_talk and (
        is_of_plans or time.next_time or terms.is_a_question(text)
    )
    asking = lexicon.OVERVIEW | lexicon.EVENTS if may_be_events else lexicon.OVERVIEW
    query = (
        terms.parse_terms(time.rest, names, beside_a_time=asking)
        ._replace(time=time)
        .noting(*time.notes)
    )
    if query.has_words and time.is_tentative:
        return None
    is_only_the_time = time.is_all_of_the_text and not time.is_ahead
    if not time.whole or time.parsed.edge or asks_for_the_end or is_only_the_time:
        return query
    if is_about_talk and not time.is_ahead:
        return query
    if time.is_ahead:
        query = query.noting(Note("time", f'"{time.phrase}" lies in the future.'))
    is_to_come = bool(time.next_time) or time.end != time.whole[1]
    if is_to_come and not query.has_words and tense.asks_whether_there_is_anything(text):
        is_of_plans = True
    mentioned = _mentioned(text, time, is_of_plans=is_of_plans, is_reported=is_reported)
    cues = query.cues | {"plans"} if is_of_plans else query.cues
    return query._replace(mentioned=mentioned, cues=cues)


def _mentioned(
    text: str, time: Reading, *, is_of_plans: bool, is_reported: bool
) -> tuple[Span, ...]:
    assert time.whole
    whole = Span(format_ts(time.whole[0]), format_ts(time.whole[1]))
    if not time.next_time:
        return (whole,)
    ahead = Span(format_ts(time.next_time[0]), format_ts(time.next_time[1]))
    at = text.find(time.phrase)
    looks_back = tense.around(text, at, at + len(time.phrase)) is Tense.PAST
    is_going_on = time.end != time.whole[1]
    if is_of_plans and not is_going_on:
        return (ahead,)
    # "Friday" is one day or the other. A date may be recalled from either side, and in "what did
    # I say about Friday?" only the saying is past.
    date = time.parsed.moment.date
    if looks_back and text.isascii() and not (date.month or date.either_order or is_reported):
        return (whole,)
    likely, other = (whole, ahead) if looks_back or is_going_on else (ahead, whole)
    return likely, other._replace(weight=_UNLIKELY)


def _take_project(text: str, names: Set[str]) -> tuple[str | None, str]:
    """Return a project named as a place, as in "what did I do in billing?", and the other words."""
    folded = fold(text) if names else ""
    for name in sorted(filter(folded.__contains__, names), key=len, reverse=True):
        unquoted = QUOTED.sub(lambda quote: " " * len(quote[0]), text)
        for way in _WAYS_OF_NAMING_A_PROJECT:
            found = re.search(way.replace("NAME", re.escape(name)), unquoted, re.IGNORECASE)
            if found:
                return name, f"{text[: found.start()]} {text[found.end() :]}"
    return None, text
