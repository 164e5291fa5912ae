"""From the text of a question to its plan."""

import re
from collections.abc import Mapping, Set
from datetime import datetime
from typing import NamedTuple

from lossless.config import Config
from lossless.recall.interpret import projects, subject, terms, vocabulary
from lossless.recall.interpret.subject import Subject
from lossless.recall.plan import Plan, Words
from lossless.record import well_formed
from lossless.scope.bounds import read_phrase
from lossless.when.reading import Reading
from lossless.when.text import QUOTED


class Names(NamedTuple):
    """What a memory calls its people and projects."""

    speakers: Mapping[str, str]  # each actor's role
    projects: Set[str]


def interpret(query: str, now: datetime, config: Config, names: Names) -> Plan:
    query = well_formed(query)
    time = read_phrase(query, now, config)
    if time and time.start and time.start > now and time.is_relative:
        # Nobody has spoken there yet, but they may have spoken of it.
        note = f'"{time.phrase}" lies in the future, so its words were searched too.'
        return _with_note(_without_time(query, names)._replace(time=time), note)
    if time:
        plan = _beside_a_time(time, names)
        if plan.words.are_none or not time.is_tentative:
            return plan
    return _without_time(query, names)


def _beside_a_time(time: Reading, names: Names) -> Plan:
    project, rest = projects.take_project(time.rest, names.projects)
    found = subject.find(_without_ways_of_asking(rest), names.speakers)
    plan = _plan(found, project, asks_for_all=found.is_broad)
    events = tuple(words_of(quote) for quote in time.quotes)
    return plan._replace(time=time, event_words=events, notes=(*time.notes, *plan.notes))


def _without_time(query: str, names: Names) -> Plan:
    project, rest = projects.take_project(query, names.projects)
    found = subject.find(rest, names.speakers)
    if project:
        return _plan(found, project, asks_for_all=found.is_broad)
    if found.is_empty:
        found = subject.find(query, {})  # a name alone is what is sought
    if found.is_empty and not found.is_about_talk:
        return Plan(terms.as_written(query))
    return _plan(found, project, asks_for_all=False)


def words_of(text: str) -> Words:
    """For a text in which no time, speaker or project is to be read."""
    found = subject.find(text, {})
    return terms.as_written(text) if found.is_empty else terms.build(found)


def _plan(found: Subject, project: str | None, *, asks_for_all: bool) -> Plan:
    plan = Plan(
        words=Words() if asks_for_all else terms.build(found),
        project=project,
        speakers=found.speakers,
        names_speakers=found.names_speakers,
        time_words=" OR ".join(sorted(vocabulary.TIME_WORDS)) if found.asks_when else None,
        is_question=found.is_question,
    )
    left_out = len({word.text for word in found.words}) - terms.MOST_TERMS
    if left_out > 0:
        return _with_note(plan, f"The query is long, so its last {left_out} words were left out.")
    return plan


def _with_note(plan: Plan, note: str) -> Plan:
    return plan._replace(notes=(*plan.notes, note))


def _without_ways_of_asking(text: str) -> str:
    if QUOTED.search(text):
        return text
    return re.sub(vocabulary.ASKING_PHRASES, "what", text.replace("’", "'"), flags=re.IGNORECASE)
