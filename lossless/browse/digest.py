"""A stretch of work, session by session. Every word is a count, or an excerpt with its id."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, time, timedelta, tzinfo
from functools import cache, partial
from itertools import groupby
from typing import Any, NamedTuple

from lossless.browse import file_history, retries, session_search
from lossless.browse.sessions import Session, describe
from lossless.config import Config
from lossless.display import (
    NARROWED,
    counted,
    local_days,
    local_time,
    one_line,
    project_name,
    tokens_used,
    well_formed,
    without_colours,
)
from lossless.errors import BadInput
from lossless.index.companion_tables import tallies
from lossless.index.schema import PLACE_BITS
from lossless.lll.markers import Marker
from lossless.log.companions import Tokens
from lossless.notes import Note
from lossless.privacy.audience import Audience
from lossless.privacy.masking import Masker
from lossless.recall import ranges
from lossless.recall.question import Question
from lossless.recall.scope import visible
from lossless.recall.scope.sql import IN_LIST, Range, Scope, fetch, id_list
from lossless.rendering import plain_markdown as md
from lossless.store.record import FIRST_TS, LAST_TS, format_ts, id_bounds, just_after, parse_ts
from lossless.store.sqlite import Connection

_EXCERPT_CHARS = 2000
_PULL_REQUEST = re.compile(r"https://[\w.-]+/[\w./-]+/(?:pull|merge_requests)/\d+")


class Item(NamedTuple):
    """A few verbatim words, and the line that they lead to."""

    id: int
    text: str
    times: int = 1  # of a file's changes, or of a command's failures


class Work(NamedTuple):
    """What one session did within the range."""

    session: Session
    first_ts: str
    last_ts: str
    prompts: list[Item]  # the first is the request
    ending: Item | None  # the last reply
    commits: list[Item]  # each a hash and a subject
    pull_requests: list[Item]
    files: list[Item]  # the most changed first
    failures: list[Item]  # commands that did not work again in the session
    tokens: Tokens
    plans: list[Item]  # lines that look forward to a day

    @property
    def request(self) -> Item | None:
        return self.prompts[0] if self.prompts else None

    def to_dict(self) -> dict[str, Any]:
        def plain(value: Any) -> Any:
            if isinstance(value, list):
                return list(map(plain, value))
            return value._asdict() if isinstance(value, Item | Tokens) else value

        fields = self._asdict() | {"request": self.request, "prompts": len(self.prompts)}
        return self.session.to_dict() | {k: plain(v) for k, v in fields.items() if k != "session"}


class Digest(NamedTuple):
    range: Range | None  # None if it is all of what the filters pass
    notes: list[Note]
    sessions: list[Work]  # by project, and then by time
    markers: list[Marker]  # that were set in the range
    zone: tzinfo
    masker: Masker

    def markdown(self, max_chars: int = 15_000, *, exact: bool = False) -> str:
        """Return it with as much detail as fits. Secrets are masked, unless it is to be `exact`."""
        return _as_markdown(self, max_chars, is_masked=not exact)

    def to_dict(self, *, exact: bool = False) -> dict[str, Any]:
        """Return it as JSON. Secrets are masked, unless it is to be `exact`."""
        fields = {
            "range": self.range and self.range._asdict(),
            "notes": self.notes,
            "sessions": [work.to_dict() for work in self.sessions],
            "markers": [marker.to_dict() for marker in self.markers],
        }
        return fields if exact else dict(self.masker.mask_values(fields))


def make(
    db: Connection, question: Question, config: Config, markers: list[Marker], masker: Masker
) -> Digest:
    audience = question.asker.audience
    scope, span, notes = _where(db, question, config)
    names = session_search.latest_first(db, scope, None, question)
    scope = scope.among(names)
    gathering = _Gathering(db, scope, names, audience)
    works = [gathering.work(*each) for each in describe(db, names, audience).items()]
    works.sort(key=lambda work: (work.session.project is None, work.session.project, work.first_ts))
    if not works:
        notes.append(Note("nothing", "No conversation lies in that time."))
    during = span or gathering.scope
    projects = {None, *(work.session.project or "" for work in works)}
    set_then = [
        marker
        for marker in markers
        if works and during.start <= marker.ts < during.end
        if audience or marker.project in projects or marker.session in names
    ]
    return Digest(span, notes, works, set_then, config.zone, masker)


def _where(
    db: Connection, question: Question, config: Config
) -> tuple[Scope, Range | None, list[Note]]:
    within = visible.scope_for(db, question.asker.audience)
    query = ranges.understand(db, question, config, within)
    if question.query.strip() and not (query.time or query.project):
        raise BadInput(f'"{question.query[:80]}" names no time. Try "yesterday" or "last week".')
    place = ranges.locate(db, question, query._replace(names_speakers=False), config, within)
    scope, notes = place.scope._replace(hidden=()), [*query.notes, *place.notes]
    if place.is_lost or (query.time and not place.range):
        return scope.among(()), None, notes
    if place.range or question.filters.session:
        return scope, place.range, notes
    where, values = scope.between(FIRST_TS, format_ts(question.now)).on_activity()
    latest = f"select min(max(last_ts), ?) from activity where type = 'text' and {where}"
    (last,) = db.execute(latest, (format_ts(question.now), *values)).fetchone()
    moment = parse_ts(last) if last else question.now
    day = datetime.combine(moment.astimezone(config.zone), time(), config.zone)
    span = Range(NARROWED, format_ts(day), format_ts(day + timedelta(days=1)))
    return scope.between(span.start, span.end), span, notes


class _Gathering:
    """Reads each table once, for all the sessions."""

    def __init__(
        self, db: Connection, scope: Scope, names: list[str], audience: Audience | None
    ) -> None:
        self._db, self._audience, self._names = db, audience, names
        where, values = scope.on_activity()
        query = f"select min(first_ts), max(last_ts) from activity where {where}"
        first, last = db.execute(query, values).fetchone()
        self.scope = scope.between(first or LAST_TS, just_after(last or FIRST_TS))
        self._prompts: dict[str, list[Item]] = defaultdict(list)
        self._endings: dict[str, Item] = {}
        self._times: dict[str, list[str]] = defaultdict(list)
        self._items: dict[tuple[str, str], list[Item]] = defaultdict(list)  # by session and kind
        self._tokens: dict[str, list[Tokens]] = defaultdict(list)
        if names:
            self._read_speech()
            self._read_calls()

    def work(self, name: str, session: Session) -> Work:
        times = self._times[name]
        kinds = (self._items[name, kind] for kind in ("commit", "pull", "file", "failure"))
        counts = zip(*self._tokens[name], strict=True)
        sums = (None if set(each) == {None} else sum(filter(None, each)) for each in counts)
        span = (min(times), max(times)) if times else (session.first_ts, session.last_ts)
        commits, pulls, files, failures = kinds
        return Work(
            session,
            *span,
            self._prompts[name],
            self._endings.get(name),
            commits,
            pulls,
            files,
            failures,
            Tokens(*sums),
            self._items[name, "plan"],
        )

    def _excerpts(self, ids: Iterable[int]) -> dict[int, Item]:
        # A model's are masked before they are cut.
        lines = visible.released(self._db, self._audience, fetch(self._db, ids).values())
        return {x.id: Item(x.id, _opening(well_formed(x.text))) for x in lines}

    def _released(self, item: Item) -> list[Item]:
        # A part of a line reaches a model only as the line would. It has no place for a mark.
        if not self._audience:
            return [item]
        part = fetch(self._db, [item.id])[item.id]._replace(text=item.text)
        released = visible.released(self._db, self._audience, [part])
        return [item._replace(text=line.text) for line in released if not line.withdrawn]

    def _read_speech(self) -> None:
        where, values = self.scope.on_records()
        span = id_bounds(self.scope.start)[0], id_bounds(self.scope.end)[1]
        rows = self._db.execute(
            "select id, ts, session, role = 'assistant' from (select id from turns"
            " where id between ? and ? union select id from plans where id between ? and ?)"
            f" cross join records using (id) where not withdrawn and {where} order by ts, id",
            (*span, *span, *values),
        ).fetchall()
        prompts = [(line, session) for line, _, session, is_reply in rows if not is_reply]
        endings = {session: line for line, _, session, is_reply in rows if is_reply}
        items = self._excerpts([*(line for line, _ in prompts), *endings.values()])
        for _, ts, session, _ in rows:
            self._times[session].append(ts)
        for line, session in prompts:
            self._prompts[session] += [items[line]] if line in items else []
        self._endings = {session: items[line] for session, line in endings.items() if line in items}
        ahead = self._db.execute(
            f"select id, min(start) from mentions where key between ? and ? and id {IN_LIST}"
            " and julianday(end) - julianday(start) < 4"
            " and start > (select ts from records where id = mentions.id) group by id order by 2",
            (span[0] << PLACE_BITS, span[1] << PLACE_BITS, id_list(items)),
        )
        sessions = dict(prompts)
        for line, _ in ahead:
            if line in sessions:
                self._items[sessions[line], "plan"].append(items[line])

    def _read_calls(self) -> None:
        db, scope = self._db, self.scope
        found: list[tuple[str, str, Item]] = []
        where, values = scope.on_ids("commits.id")
        query = f"select id, session, hash, subject from commits where {where} order by ts, id"
        found += ((x[1], "commit", Item(x[0], f"{x[2]} {x[3]}")) for x in db.execute(query, values))
        where, values = scope.on_ids("calls.id")
        opened = db.execute(
            "select result_id, session, (select text from records where id = result_id) from calls"
            f" where {where} and result_id and failed is not 1 and (command like '%pr create%'"
            " or command like '%mr create%' or tool like '%create_pull_request%')",
            values,
        )
        for line, session, text in opened:
            urls = dict.fromkeys(_PULL_REQUEST.findall(without_colours(text)))
            found += ((session, "pull", Item(line, url)) for url in list(urls)[:1])
        changed = [x for x in file_history.touches(db, scope) if not x.failed]
        found += _counted("file", [(x.session, x.short_path, x.id) for x in changed])
        failed = retries.failures(db, self._names, scope.start, LAST_TS)
        unresolved = (x for x in failed if x.ts < scope.end and not x.worked_at)
        found += _counted("failure", [(x.session, x.command, x.id) for x in unresolved])
        for session, kind, item in found:
            self._items[session, kind] += self._released(item)
        for ts, session, _, tokens in tallies(
            db, id_bounds(scope.start)[0], id_bounds(scope.end)[1]
        ):
            if scope.start <= ts < scope.end:
                self._tokens[session].append(tokens)


def _opening(text: str) -> str:
    """Return the first stretch of prose: headings and code read badly on one line."""
    start = re.match(r"(?:(?:#+ .*|Implement the following plan:|\s*)\n)*", text[:_EXCERPT_CHARS])
    rest = text[start.end() if start else 0 :][:_EXCERPT_CHARS]
    return re.split(r"\n\s*(?:#+ |```)", rest)[0].strip() or text[:_EXCERPT_CHARS]


def _counted(kind: str, found: list[tuple[str, str, int]]) -> list[tuple[str, str, Item]]:
    """Count (session, text, id) triples. Return each text once, the commonest first."""
    counts, last = Counter(each[:2] for each in found), {each[:2]: each[2] for each in found}
    return [(key[0], kind, Item(last[key], key[1], count)) for key, count in counts.most_common()]


class _Detail(NamedTuple):
    excerpt: int  # characters, or 0 for none
    commits: int
    others: int  # files, failures and plans


_DETAILS = [
    _Detail(300, 30, 8),
    _Detail(200, 30, 5),
    _Detail(120, 20, 3),
    _Detail(80, 8, 0),
    _Detail(0, 3, 0),
    _Detail(0, 0, 0),
]


def _as_markdown(digest: Digest, max_chars: int, *, is_masked: bool) -> str:
    text = ""
    hide = cache(partial(digest.masker.mask, may_be_cut=True)) if is_masked else str
    for detail in _DETAILS:
        text = "\n".join(_Writer(digest, detail, hide).lines()) + "\n"
        if len(text) <= max_chars:
            return text
    ending = "\n\nThe rest does not fit. Ask for a shorter time, or for one project.\n"
    return text[: max_chars - len(ending)].rpartition("\n")[0] + ending


class _Writer(NamedTuple):
    digest: Digest
    detail: _Detail
    hide: Callable[[str], str]

    def lines(self) -> Iterator[str]:
        span, zone = self.digest.range, self.digest.zone
        yield f"# {local_days(span, zone) if span else 'Digest'}"
        for note in self.digest.notes:
            yield f"\n{md.text(self.hide(note))}"
        projects = {work.session.project for work in self.digest.sessions}
        names = [project_name(project) for project in projects if project]
        for project, works in groupby(self.digest.sessions, lambda work: work.session.project):
            name = project_name(project) if project else "No project"
            if projects != {None}:
                heading = project if project and names.count(name) > 1 else name
                yield f"\n## {md.text(self.hide(heading))}"
            for work in works:
                yield from self._work(work)
        if self.digest.markers:
            yield "\n## Markers\n"
        for marker in self.digest.markers:
            state = f"{marker.priority}{', done' * marker.done}"
            time = local_time(marker.ts, zone, "%a %H:%M")
            yield f"- {time} {self._text(marker.text, 200)} ({state})"

    def _work(self, work: Work) -> Iterator[str]:
        session, zone, detail = work.session, self.digest.zone, self.detail
        start, end = (local_time(ts, zone, "%a %d %H:%M") for ts in (work.first_ts, work.last_ts))
        facts = [f"{start}–{end[-5:] if start[:6] == end[:6] else end}", session.branch]
        facts += [counted(len(work.prompts), "prompt"), f"session {session.short_id}"]
        facts.append(tokens_used(work.tokens) if detail.excerpt else None)
        title = session.title or (work.request.text if work.request else session.session)
        stated = " · ".join(map(self.hide, filter(None, facts)))
        yield f"\n### {self._text(title, 70)}\n\n{md.text(stated)}\n"
        for label, item in (("Asked", work.request), ("Ended", work.ending)):
            if item and detail.excerpt:
                yield f"- {label}: {self._text(item.text, detail.excerpt)} #{item.id}"
        yield from self._list("commit", work.commits, detail.commits, self._text)
        for item in work.pull_requests:
            yield f"- Pull request: {md.code(self.hide(item.text))} #{item.id}"
        yield from self._list("changed file", work.files, detail.others, self._code)
        yield from self._list(
            "unresolved failure", work.failures, min(detail.others, 3), self._code
        )
        yield from self._list("plan", work.plans, detail.others, self._text)

    def _list(
        self, noun: str, items: list[Item], most: int, show: Callable[[str, int], str]
    ) -> Iterator[str]:
        if items:
            yield f"- {counted(len(items), noun)}{':' * bool(most)}"
        for item in items[:most]:
            times = f" ×{item.times}" if item.times > 1 else ""
            yield f"  - {show(item.text, 100)}{times} #{item.id}"
        if 0 < most < len(items):
            yield f"  - and {len(items) - most} more"

    def _text(self, text: str, width: int) -> str:
        return md.excerpt(one_line(self.hide(text), width))

    def _code(self, text: str, width: int) -> str:
        return md.code(one_line(self.hide(text), width))
