"""A file's text after each call on it, as far as the record shows."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lossless.browse.touches import Touch, placed
from lossless.display import one_line, project_name
from lossless.index import call_tables
from lossless.recall.scope.sql import IN_LIST, fetch, id_list, name_list
from lossless.store.record import FORGOTTEN, id_bounds
from lossless.store.sqlite import Connection
from lossless.toolcalls import edits, file_texts
from lossless.toolcalls.edits import DoesNotApply
from lossless.toolcalls.file_texts import READ_LIMIT, Original

# Commands that may write the files that they name, and those that may write any.
_WRITES_NAMED = (
    r"\b(?:sed|perl)\b[^|;&]* -\w*i|\b(?:mv|cp|rm|tee|patch|truncate|python3?|node)\s"
    r"|>\s*[^&\s]"
)
_WRITES_ANY = (
    r"\bgit\s+(?:-C\s+\S+\s+)?(?:(?:checkout|switch)(?!\s+-[bc]\s+\S+\s*(?:$|[;&|]))"
    r"|stash(?! list| show)|reset\s+--hard|pull|merge(?!-)|rebase"
    r"|restore(?! --staged)|revert|cherry-pick|apply|clean)"
    r"|fmt\b(?!\.| -[ld]\b| --check)|(?<![-\w])(?:format|black|isort)\b(?![:=]| --check)"
    r"|\brun lint\b|--(?:fix|write)\b"
    r"|\bsed\b[^|;&]* -i.*(?:\*|\{\})|\bxargs\b.*\bsed\b"
)
_CREATED = r"(?i)\A[^\n/]*\bcreated\b"


class Doubt(NamedTuple):
    """Something that changed a file, or may have, in a way that the record does not show."""

    id: int
    ts: str
    why: str


class Version(NamedTuple):
    """A file at the moment of a call. Its text is certain if no command wrote it since `stated`."""

    touch: Touch
    text: str | None = None
    stated: str = ""  # the last time at which a call showed all of it
    doubt: str | None = None  # why there is no text, if this call is the reason


class Replay:
    """Goes through the calls on some files. `before` and `after` are by each change."""

    def __init__(self, db: Connection, found: list[Touch]) -> None:
        self._db = db
        self.calls = call_tables.load(db, (each.id for each in found))
        self._results = fetch(db, (i for x in self.calls.values() for i in x.result_ids or ()))
        self._originals = _originals(db, {each.session for each in found}, self._results)
        self._left: dict[tuple[str, str, str], str | None] = {}  # by path, session and time
        self.versions: dict[str, list[Version]] = defaultdict(list)  # by path
        self.before: dict[Touch, Version] = {}
        self.after: dict[Touch, Version] = {}
        for touch in found:
            if touch.id in self.calls and not touch.failed:
                self._take(touch)

    def certain_text(self, version: Version) -> str | None:
        if version.text is None or FORGOTTEN in version.text:
            return None
        doubts = self.commands_on(version.touch, version.stated, version.touch.ts)
        return None if any(doubts) else version.text

    def commands_on(self, touch: Touch, start: str, end: str) -> Iterator[Doubt]:
        """Yield the commands, in any session of its worktree, that may have changed the file."""
        if start >= end:
            return
        name = re.compile(rf"(?<![\w.-]){re.escape(project_name(touch.path))}(?![\w.-])")
        rows = self._db.execute(
            "select id, ts, session, command, folder, project"
            " from calls join sessions using (session)"
            " where id between ? and ? and ts >= ? and ts <= ? and command not null"
            " and (exit_code not null or failed is not 1)"
            " and not exists (select 1 from call_files where id = calls.id)",
            (id_bounds(start)[0], id_bounds(end)[1], start, end),
        )
        for line, ts, session, command, folder, project in rows:
            # What a commit's message says, or where errors go, changes no file.
            bare = re.sub(r"(?s)git (?:-C \S+ )?commit .*|\d?>&\d|\d?> ?/dev/null", "", command)
            names_it = name.search(bare) and re.search(_WRITES_NAMED, bare)
            if not (names_it or re.search(_WRITES_ANY, bare)):
                continue
            is_here = (
                session == touch.session or placed("x", folder, project)[1] == touch.root != ""
            )
            if is_here or (names_it and touch.path in bare):
                yield Doubt(line, ts, f"`{one_line(command, 60)}` may have changed it")

    def _take(self, touch: Touch) -> None:
        results = [self._results[i] for i in self.calls[touch.id].result_ids or ()]
        output = "\n".join(each.text for each in results)
        key = touch.path, touch.session, results[0].ts if results else ""
        versions = self.versions[touch.path]
        last = versions[-1]._replace(touch=touch, doubt=None) if versions else Version(touch)
        if touch.action == "read":
            self._left[key] = file_texts.as_read(output)
            versions += self._as_a_read_shows(last, output)
            return
        stated = "" if re.match(_CREATED, output) else self._stated_before(touch, key[2])
        before = last if stated is None else Version(touch, stated, touch.ts)
        after = self._changed(before, output)
        self.before[touch], self.after[touch] = before, after
        self._left[key] = after.text
        versions.append(after)
        if touch.withdrawn:
            versions.append(Version(touch, doubt="a change was rewound, with or without the file"))

    def _stated_before(self, touch: Touch, ts: str) -> str | None:
        waiting = self._originals[touch.session, ts]
        for each in waiting:
            if each.path == touch.named or touch.path.endswith(f"/{each.path.lstrip('/')}"):
                waiting.remove(each)
                if each.as_at is None:
                    return each.text
                left = self._left.get((touch.path, touch.session, each.as_at))
                return left if left is not None and len(left) == each.length else None
        return None

    def _changed(self, before: Version, output: str) -> Version:
        touch, call = before.touch, self.calls[before.touch.id]
        if touch.failed is None:
            return Version(touch, doubt="it is not known whether a change succeeded")
        if "user modified" in output[:400].lower():
            return Version(touch, doubt="the person altered a change before accepting it")
        try:
            text = edits.applied(call, touch.named, before.text)
        except DoesNotApply as why:
            return Version(touch, doubt=str(why))
        return Version(touch, text, touch.ts if touch.action == "write" else before.stated)

    def _as_a_read_shows(self, last: Version, output: str) -> list[Version]:
        call, lines = self.calls[last.touch.id], file_texts.lines_read(output)
        if call.tool != "Read" or not lines:
            return []
        whole = None if {"offset", "limit"} & call.arguments.keys() else file_texts.as_read(output)
        own = (last.text or "").replace("\r\n", "\n")
        if whole is not None:
            # A read hides carriage returns, so a text that agrees with it is kept.
            text = last.text if last.text and own in (whole, f"{whole}\n") else whole
            return [Version(last.touch, text, last.touch.ts)]
        known = dict(enumerate(own.split("\n"), 1))
        agrees = all(known.get(n, "\0")[:READ_LIMIT] == x[:READ_LIMIT] for n, x in lines.items())
        if last.text is None or agrees:
            return []
        return [Version(last.touch, doubt="a read shows that it was changed elsewhere")]


def _originals(
    db: Connection, sessions: set[str], results: Iterable[int]
) -> dict[tuple[str, str], list[Original]]:
    """Return what the sources state of the files before these results, by session and time."""
    rows = db.execute(
        "select session, ts, text from originals cross join records using (id, session, ts)"
        f" where session {IN_LIST} and ts in (select ts from records where id {IN_LIST})"
        " order by id",
        (name_list(sessions), id_list(results)),
    )
    found = defaultdict(list)
    for session, ts, text in rows:
        if original := Original.read(text):
            found[session, ts].append(original)
    return found
