"""A file's changes across sessions and worktrees, and its text as it stood at a time."""

from collections import defaultdict
from collections.abc import Callable
from datetime import tzinfo
from functools import cache
from typing import Any, NamedTuple

from lossless.browse import requests, touches
from lossless.browse.file_versions import Doubt, Replay, Version
from lossless.browse.touches import Touch
from lossless.display import counted, local_time, some_of
from lossless.errors import BadInput, LosslessError
from lossless.privacy.audience import Audience
from lossless.recall.auto import says_little
from lossless.recall.scope.sql import IN_LIST, Scope, name_list
from lossless.store.record import FORGOTTEN, just_after
from lossless.store.sqlite import Connection
from lossless.toolcalls import edits

_PROMPT_CHARS = 500


class Change(NamedTuple):
    """One call's change to a file."""

    id: int
    ts: str
    session: str
    path: str  # in full, in its own worktree
    action: str  # "edit" or "write"
    failed: bool | None
    withdrawn: bool
    prompt_id: int | None  # of the request that caused it
    prompt: str | None
    diff: tuple[str, ...]  # each line with its sign
    is_exact: bool  # or else what it replaced, or in how many places, is not known

    @property
    def added(self) -> int:
        return sum(line[:1] == "+" for line in self.diff)

    @property
    def removed(self) -> int:
        return sum(line[:1] == "-" for line in self.diff)

    @property
    def summary(self) -> str:
        """Such as "edit +3 -1"."""
        if not self.is_exact and self.action == "write":
            return f"write of {counted(len(self.diff), 'line')}; the text before it is not known"
        places = "" if self.is_exact else " in each place"
        return f"{self.action} +{self.added} -{self.removed}{places}"

    def to_dict(self) -> dict[str, Any]:
        return self._asdict() | {
            "diff": "\n".join(self.diff),
            "added": self.added,
            "removed": self.removed,
        }


class FileText(str):
    """A file's text. It was certain at `as_of`. `since` lists what may have changed it."""

    as_of: str
    since: tuple[Doubt, ...]

    def caveat(self, zone: tzinfo) -> str | None:
        """Return what to tell the person, unless it is the text at the time that they asked for."""
        if not self.since:
            return None
        events = [f"{local_time(x.ts, zone)}, {x.why} (#{x.id})" for x in self.since]
        listed = some_of(events, 5, "\n  ")
        when = local_time(self.as_of, zone)
        return f"This is the last text that is certain, of {when}. Since then:\n  {listed}"

    def to_dict(self) -> dict[str, Any]:
        return {"text": str(self), "as_of": self.as_of, "since": [x._asdict() for x in self.since]}


def changes(
    db: Connection, scope: Scope, path: str | None, audience: Audience | None = None
) -> list[Change]:
    """Return the changes to the file whose path ends so, or to every file."""
    found = touches.touches(db, scope) if path is None else touches.of_file(db, scope, path)[0]
    wanted = [each for each in found if each.action != "read"]
    if not wanted:
        return []
    sessions = {each.session for each in wanted}
    query = f"select min(first_ts) from sessions where session {IN_LIST}"
    (start,) = db.execute(query, (name_list(sessions),)).fetchone()
    # A change within the time may rest on a read or a request before it.
    end = just_after(wanted[-1].ts)
    whole = Scope(start, end, closed=scope.closed).among(sessions)
    paths = {each.path for each in wanted}
    earlier = touches.touches(db, whole, None if path is None else wanted[0].name)
    replay = Replay(db, [each for each in earlier if each.path in paths])
    cause = _causes(db, whole, audience)
    return [
        Change(
            *(each.id, each.ts, each.session, each.path),
            *(each.action, each.failed, each.withdrawn),
            *cause(each),
            *_diff(replay, each),
        )
        for each in wanted
        if each.id in replay.calls
    ]


def _causes(
    db: Connection, scope: Scope, audience: Audience | None
) -> Callable[[Touch], tuple[int | None, str | None]]:
    """Return a function that gives the last request before a call, other than "yes" or "go on"."""
    by_session = defaultdict(list)
    for line, session in requests.within(db, scope):
        by_session[session].append(line)

    is_a_nudge = cache(says_little)  # one request causes many changes

    @cache
    def wording(line: int) -> str | None:
        text = requests.worded(db, [line], audience).get(line)
        return text and text[:_PROMPT_CHARS]

    def cause(touch: Touch) -> tuple[int | None, str | None]:
        earlier = [line for line in reversed(by_session[touch.session]) if line < touch.id]
        worded = ((line, text) for line in earlier if (text := wording(line)))
        nearest = next(worded, None)
        if nearest and is_a_nudge(nearest[1]):
            return next((each for each in worded if not is_a_nudge(each[1])), nearest)
        return nearest or (None, None)

    return cause


def _diff(replay: Replay, touch: Touch) -> tuple[tuple[str, ...], bool]:
    """Return a change's diff, and whether it is exact."""
    call = replay.calls[touch.id]
    content, is_for_all = edits.content_of(call), edits.replaces_all(call)
    if touch in replay.after and (content is not None or is_for_all):
        old = replay.certain_text(replay.before[touch])
        new = replay.after[touch].text
        if old is not None and new is not None:
            return tuple(edits.diff(old, new)), True
    if content is not None:
        return tuple(f" {line}" for line in edits.lines_of(content)), False
    return tuple(edits.diff_of(call, touch.named)), not is_for_all


def text_at(db: Connection, found: list[Touch], copy: str | None, end: str) -> FileText:
    """Return the last certain text up to `end`: of this `copy`, or of the worktree last worked in.

    Raises LosslessError if there is none.
    """
    found = [each for each in found if each.ts <= end and not each.failed]
    copy = copy or (found[-1].path if found else None)
    found = [each for each in found if each.path == copy]
    if not (found and copy):
        raise LosslessError("No call had read or written that file by then. Try a later time.")
    replay = Replay(db, found)
    doubts: list[Doubt] = []
    for version in reversed(replay.versions[copy]):
        touch = version.touch
        if (text := replay.certain_text(version)) is not None:
            doubts += replay.commands_on(found[-1], touch.ts, end)
            return _file_text(text, touch.ts, doubts)
        doubts.append(Doubt(touch.id, touch.ts, _why_uncertain(version)))
    is_forgotten = any(FORGOTTEN in (each.text or "") for each in replay.versions[copy])
    why = "some of its text was forgotten" if is_forgotten else "no call had shown all of it"
    raise LosslessError(f"{copy} cannot be rebuilt for that time: {why}.")


def text_beside(db: Connection, found: list[Touch], line: int, *, is_after: bool) -> FileText:
    """Return the text just before or after a change, or else the last certain one before that."""
    changed = [each for each in found if each.id == line and each.action != "read"]
    if not changed or changed[0].failed:
        raise BadInput(f"#{line} made no change to that file. Use an id from its history.")
    touch = changed[0]
    found = [each for each in found[: found.index(touch) + 1] if each.path == touch.path]
    replay = Replay(db, found)
    version = (replay.after if is_after else replay.before)[touch]
    if (text := replay.certain_text(version)) is not None:
        return _file_text(text, touch.ts, [])
    return text_at(db, found if is_after else found[:-1], touch.path, touch.ts)


def _why_uncertain(version: Version) -> str:
    if FORGOTTEN in (version.text or ""):
        return "some of its text was forgotten"
    return version.doubt or "it was edited"


def _file_text(text: str, as_of: str, doubts: list[Doubt]) -> FileText:
    made = FileText(text)
    made.as_of, made.since = as_of, tuple(sorted(doubts, key=lambda each: (each.ts, each.id)))
    return made
