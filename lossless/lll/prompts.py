"""Prompts that start with `lll:`: the marker that each asks for, and where it was typed."""

from datetime import timedelta
from functools import cache
from hashlib import sha256

from lossless import limits
from lossless.lll.events import FOR_ALL, PRIORITIES, MarkerEvent, Place
from lossless.log.days import Log
from lossless.log.history import History
from lossless.privacy.projects import Location, Project, repository_by_path, repository_of
from lossless.store.record import (
    FORGOTTEN,
    USER_SPEECH_ON_LINE,
    Record,
    exact_bytes,
    facts_stated_by,
    format_ts,
    parse_ts,
)

# The most that lies between an `lll:` prompt and the marker that the hook sets for it.
HOOK_DELAY = timedelta(minutes=10)


def prompt_digest(prompt: str) -> str:
    """Return a digest by which the hook knows a prompt that a model scheduled."""
    return sha256(exact_bytes(prompt.strip())).hexdigest()[:16]


def marker_in(prompt: str) -> tuple[str, str] | None:
    """Return the text and priority that a prompt such as "lll: !high kiln budget" sets."""
    prefix, rest = prompt.lstrip()[:4], prompt.lstrip()[4:].strip()
    if prefix.lower() not in ("lll:", "lll：") or not rest:
        return None
    text, priority = rest.partition("\n")[0], "normal"
    word, _, after = text.partition(" ")
    if word.startswith("!") and word[1:].lower() in PRIORITIES and after.strip():
        text, priority = after, word[1:].lower()
    return text.strip()[: limits.MARKER_CHARS], priority


def place_in(log: Log, project: str, session: str | None = None) -> Place:
    """Return the place of a marker that is set now, in a project or ("") in a chat with none."""
    if project and session:
        # The session may have gone into a subfolder of its project.
        began = Location.of(History(log).facts_of(session))
        project = began.folder if began.folder and Project(project).contains(began) else project
    return Place(project, repository_of(project) or repository_by_path(project), session)


def lacking_places(log: Log, events: list[MarkerEvent]) -> list[MarkerEvent]:
    """Return a `place` event for each marker without one, from the prompt that set it.

    Where the log has no such prompt, the marker was added by command, and is for all.
    """
    placed = {event.marker for event in events if event.place}
    facts_by_session = cache(log.facts_by_session)

    @cache
    def prompts_on(day: str) -> list[tuple[Record, str]]:
        said = (record for _, record in log.records(day, containing=USER_SPEECH_ON_LINE))
        return [(each, marker[0]) for each in said if (marker := marker_in(each.text))]

    def place_of(event: MarkerEvent) -> Place:
        set_at = parse_ts(event.ts)
        days = {format_ts(set_at + side * HOOK_DELAY)[:10] for side in (-1, 1)}
        near = [
            (distance, prompt.session)
            for day in days
            for prompt, text in prompts_on(day)
            if text == event.text and (distance := abs(parse_ts(prompt.ts) - set_at)) <= HOOK_DELAY
        ]
        if not near:
            return FOR_ALL
        from lossless.privacy.audience import is_unplaced

        _, session = min(near)
        stated = facts_by_session().get(session, {}).values()
        location = Location.of(facts_stated_by(stated))
        folder = FORGOTTEN if is_unplaced(location) else location.folder or ""
        return Place(folder, location.repository or repository_by_path(folder), session)

    return [
        MarkerEvent(event.ts, event.marker, "place", place=place_of(event))
        for event in events
        if event.event == "add" and event.marker not in placed
    ]
