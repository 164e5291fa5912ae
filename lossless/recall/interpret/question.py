"""From the text of a question to its plan."""

import re
from collections.abc import Mapping, Set
from datetime import datetime
from typing import NamedTuple

from lossless.config import Config
from lossless.display import without_colours
from lossless.recall.interpret import (
    events,
    intent,
    pasted,
    projects,
    subject,
    synonyms,
    terms,
    vocabulary,
)
from lossless.recall.interpret.intent import Intent
from lossless.recall.interpret.pasted import Pasted
from lossless.recall.interpret.subject import Subject
from lossless.recall.plan import Order, Plan, Wanted, Words
from lossless.record import well_formed
from lossless.scope.bounds import read_phrase
from lossless.when.reading import Reading, of_a_session
from lossless.when.text import QUOTED

_LOOSE_QUOTATION = "「([^「」]*)」|『([^『』]*)』"


class Names(NamedTuple):
    """What a memory calls its people and projects, and whether anyone in it speaks Japanese."""

    speakers: Mapping[str, str]  # each actor's role
    projects: Set[str]
    has_japanese: bool = False


def interpret(query: str, now: datetime, config: Config, names: Names) -> Plan:
    query = without_colours(well_formed(query))
    output = pasted.read(query)
    if output:
        return _of_pasted(output, read_phrase(output.prose, now, config))
    plan = _of_question(query, now, config, names)
    asks_how = plan.wanted in (Wanted.COMMAND, Wanted.METHOD)
    if plan.order is Order.BEST and not (asks_how or plan.words.are_none):
        plan = plan._replace(possible_message=pasted.possible_message(query))
    loose = ["".join(inner) for inner in re.findall(_LOOSE_QUOTATION, query)]
    if not set(loose).intersection(plan.words.quoted):
        return plan
    unquoted = re.sub(_LOOSE_QUOTATION, lambda quote: f" {quote[0][1:-1]} ", query)
    listed = "".join(f"「{text}」" for text in loose)
    note = f"No line holds {listed} as it stands, so its words were searched."
    loosely = _of_question(unquoted, now, config, names, may_name_a_time=plan.time is not None)
    return plan if loosely.words.are_none else plan._replace(loosely=_with_notes(loosely, note))


def as_a_message(message: str) -> Plan:
    return _of_pasted(pasted.of_message(message), None)


def words_of(text: str) -> Words:
    """For a text in which no time, speaker or project is to be read."""
    found = subject.find(text, {})
    return terms.as_written(text) if found.is_empty else terms.build(found, Wanted.ANYTHING)


def _of_pasted(output: Pasted, time: Reading | None) -> Plan:
    found = subject.find(output.most_telling_first.replace('"', " "), {})
    words = terms.build(found, Wanted.OUTPUT)
    if words.are_none:
        return Plan(terms.as_written(output.most_telling_first))
    plan = Plan(
        words._replace(passages=output.passages, message="", literals=(), pairs=(), files=()),
        wanted=Wanted.OUTPUT,
    )
    is_sure = time and time.start and not time.is_tentative
    return plan._replace(time=time, notes=time.notes) if time and is_sure else plan


def _of_question(
    query: str, now: datetime, config: Config, names: Names, *, may_name_a_time: bool = True
) -> Plan:
    asked = intent.read(query)
    time = read_phrase(asked.rest, now, config) if may_name_a_time else None
    plan = _with_or_without(time, asked, names)
    if asked.asks_for_the_end:
        plan = plan._replace(order=Order.NEWEST)
        if plan.words.are_none and plan.time is None:
            plan = plan._replace(time=of_a_session(query, -1))
    elif plan.words.are_none and asked.order is not Order.BEST and plan.time is None:
        # With no event to put in order, "when did we last talk?" asks for a conversation.
        time = read_phrase(query, now, config)
        if time and time.sessions:
            plan = _beside_a_time(time, asked._replace(order=Order.BEST), names)
        else:
            plan = plan._replace(time=of_a_session(query, -1 if asked.order is Order.NEWEST else 1))
    words, notes = synonyms.widen(plan.words, QUOTED.sub(" ", query), config.synonyms)
    return _with_notes(plan._replace(words=words), *notes)


def _with_or_without(time: Reading | None, asked: Intent, names: Names) -> Plan:
    if time:
        plan = _beside_a_time(time, asked, names)
        if asked.wanted not in (Wanted.COMMAND, Wanted.OUTPUT) and not asked.asks_for_the_end:
            plan = _with_the_second_clock(plan, time, asked, names)
        if plan.words.are_none and time.is_tentative and time.is_ahead:
            return plan._replace(as_words=_without_time(asked, names))
        if plan.words.are_none or not time.is_tentative:
            return plan
    return _without_time(asked, names)


def _with_the_second_clock(plan: Plan, time: Reading, asked: Intent, names: Names) -> Plan:
    spans = events.spans_spoken_of(asked.rest, time, has_words=not plan.words.are_none)
    if not spans:
        return plan
    if '"' not in time.rest and re.search(events.EVENT_WORDS, time.rest):
        rest = re.sub(events.EVENT_WORDS, " ", time.rest)
        without = _beside_a_time(time._replace(rest=rest), asked, names)
        # A bare "plan yesterday" is a search for that word.
        if without.words.are_none and (time.is_ahead or time.next_time or plan.is_question):
            plan = without
    notes = [f'"{time.phrase}" lies in the future.'] if time.is_ahead else []
    return _with_notes(plan._replace(spoken_of=spans), *notes)


def _beside_a_time(time: Reading, asked: Intent, names: Names) -> Plan:
    project, rest = projects.take_project(time.rest, names.projects)
    found = _subject(_without_ways_of_asking(rest), names)
    plan = _plan(found, asked, project, asks_for_all=found.is_broad)
    events = tuple(words_of(quote) for quote in time.quotes)
    return plan._replace(time=time, event_words=events, notes=(*time.notes, *plan.notes))


def _without_time(asked: Intent, names: Names) -> Plan:
    project, rest = projects.take_project(asked.rest, names.projects)
    found = _subject(rest, names)
    is_framed = asked.order is not Order.BEST or asked.wanted is Wanted.COMMAND
    if project or asked.asks_for_the_end or (is_framed and found.is_broad):
        return _plan(found, asked, project, asks_for_all=found.is_broad)
    if found.is_empty:
        found = _subject(rest, names._replace(speakers={}))  # a name alone is what is sought
    if found.is_empty and not found.is_about_talk:
        return Plan(terms.as_written(rest))
    return _plan(found, asked, project, asks_for_all=False)


def _subject(text: str, names: Names) -> Subject:
    return subject.find(text, names.speakers, may_be_japanese=names.has_japanese)


def _plan(found: Subject, asked: Intent, project: str | None, *, asks_for_all: bool) -> Plan:
    words = terms.of_any_call(found, asked.wanted)
    plan = Plan(
        words=words or (Words() if asks_for_all else terms.build(found, asked.wanted)),
        wanted=asked.wanted,
        order=asked.order,
        project=project,
        speakers=found.speakers,
        names_speakers=found.names_speakers,
        asks_when=found.asks_when,
        is_question=found.is_question,
    )
    left_out = len({word.text for word in found.words}) - terms.MOST_TERMS
    if left_out > 0:
        return _with_notes(plan, f"The query is long, so its last {left_out} words were left out.")
    return plan


def _with_notes(plan: Plan, *notes: str) -> Plan:
    return plan._replace(notes=(*plan.notes, *notes))


def _without_ways_of_asking(text: str) -> str:
    if QUOTED.search(text):
        return text
    return re.sub(vocabulary.ASKING_PHRASES, "what", text, flags=re.IGNORECASE)
