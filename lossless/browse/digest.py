"""A stretch of work, session by session. Every word is a count, or an excerpt with its id."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime, time, timedelta, tzinfo
from functools import cache, partial
from typing import Any, NamedTuple

from lossless.browse import digest_text, requests, retries, session_search, touches
from lossless.browse.sessions import Session, describe
from lossless.browse.work_done import Item, Work
from lossless.config import Config
from lossless.display import NARROWED, without_colours
from lossless.errors import BadInput
from lossless.index.companion_tables import added_up, tallies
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
from lossless.store.record import FIRST_TS, LAST_TS, format_ts, id_bounds, just_after, parse_ts
from lossless.store.sqlite import Connection
from lossless.toolcalls import commits

_EXCERPT_CHARS = 2000
_PULL_REQUEST = re.compile(r"https://[\w.-]+/[\w./-]+/(?:pull|merge_requests)/\d+")


class Digest(NamedTuple):
    range: Range | None  # None if it is all of what the filters pass
    notes: list[Note]
    sessions: list[Work]  # by project, and then by time
    markers: list[Marker]  # that were set in the range
    zone: tzinfo
    masker: Masker
    tokens: dict[str, Tokens]  # by model

    def markdown(
        self, max_chars: int = 15_000, *, exact: bool = False, detail: bool = False
    ) -> str:
        """Return a stand-up, or as much `detail` as fits. Secrets are masked, unless `exact`."""
        hide = str if exact else cache(partial(self.masker.mask, may_be_cut=True))
        parts = self.range, self.notes, self.sessions, self.markers, self.zone, self.tokens
        shown = digest_text.Contents(*parts)
        return digest_text.markdown(shown, hide, max_chars, in_detail=detail)

    def to_dict(self, *, exact: bool = False) -> dict[str, Any]:
        """Return it as JSON. Secrets are masked, unless it is to be `exact`."""
        fields = {
            "range": self.range and self.range._asdict(),
            "notes": self.notes,
            "sessions": [work.to_dict() for work in self.sessions],
            "tokens": {model: tokens._asdict() for model, tokens in self.tokens.items()},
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
    return Digest(span, notes, works, set_then, config.zone, masker, gathering.tokens_by_model())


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
        self._db, self._audience, self._names = db, audience, set(names)
        where, values = scope.on_activity()
        query = f"select min(first_ts), max(last_ts) from activity where {where}"
        first, last = db.execute(query, values).fetchone()
        self.scope = scope.between(first or LAST_TS, just_after(last or FIRST_TS))
        self._prompts: dict[str, list[Item]] = defaultdict(list)
        self._endings: dict[str, Item] = {}
        self._times: dict[str, list[str]] = defaultdict(list)
        self._items: dict[tuple[str, str], list[Item]] = defaultdict(list)  # by session and kind
        self._tokens: dict[str, list[Tokens]] = defaultdict(list)
        self._tokens_of_models: dict[str, list[Tokens]] = defaultdict(list)
        if names:
            self._read_speech()
            self._read_calls()

    def work(self, name: str, session: Session) -> Work:
        times = self._times[name]
        kinds = (self._items[name, kind] for kind in ("commit", "pull", "file", "failure"))
        span = (min(times), max(times)) if times else (session.first_ts, session.last_ts)
        made, pulls, files, failures = kinds
        return Work(
            session,
            *span,
            self._prompts[name],
            self._endings.get(name),
            made,
            pulls,
            files,
            failures,
            added_up(self._tokens[name]),
            self._items[name, "plan"],
        )

    def tokens_by_model(self) -> dict[str, Tokens]:
        mask = self._audience.masker.mask if self._audience else str
        return {mask(x): added_up(each) for x, each in sorted(self._tokens_of_models.items())}

    def _excerpts(self, ids: Iterable[int]) -> dict[int, Item]:
        # A model's are masked before they are cut.
        texts = requests.worded(self._db, ids, self._audience)
        return {line: Item(line, _opening(text)) for line, text in texts.items()}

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
        prompts = requests.within(self._db, self.scope)
        rows = self._db.execute(
            "select id, ts, session, role = 'assistant' from (select id from turns"
            " where id between ? and ? union select value from json_each(?))"
            f" cross join records using (id) where not withdrawn and {where} order by ts, id",
            (*span, id_list(line for line, _ in prompts), *values),
        ).fetchall()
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
        found += ((session, "commit", item) for session, item in _commits(db, scope))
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
        changed = [x for x in touches.touches(db, scope) if x.action != "read" and not x.failed]
        found += _counted("file", [(x.session, x.short_path, x.id) for x in changed])
        failed = retries.failures(db, self._names, scope.start, LAST_TS)
        unresolved = (x for x in failed if x.ts < scope.end and x.is_unresolved)
        found += _counted("failure", [(x.session, x.command, x.id) for x in unresolved])
        for session, kind, item in found:
            self._items[session, kind] += self._released(item)
        for ts, session, model, tokens in tallies(
            db, id_bounds(scope.start)[0], id_bounds(scope.end)[1]
        ):
            if scope.start <= ts < scope.end and session in self._names:
                self._tokens[session].append(tokens)
                self._tokens_of_models[model or "unknown model"].append(tokens)


def _commits(db: Connection, scope: Scope) -> list[tuple[str, Item]]:
    """Return the commits with their sessions: an amended one once, and none from a trial."""
    where, values = scope.on_ids("commits.id")
    rows = db.execute(
        "select commits.id, commits.session, hash, subject, coalesce(command, ''), folder"
        " from commits left join calls using (id)"
        f" join sessions on sessions.session = commits.session where {where}"
        " order by commits.ts, commits.id",
        values,
    )
    made: dict[str, list[Item]] = defaultdict(list)
    for line, session, digest, subject, command, folder in rows:
        if commits.is_in_a_scratch_folder(command, folder or ""):
            continue
        own = made[session]
        # An amendment or a rebase reports a commit again, under another hash.
        again = [x for x in own if x.id != line and x.text.endswith(f" {subject}")]
        if again and (commits.amends(command) or "rebase" in command):
            own.remove(again[-1])
        elif own and commits.amends(command):
            own.pop()
        own.append(Item(line, f"{digest} {subject}"))
    return [(name, x._replace(text=x.text.strip())) for name, items in made.items() for x in items]


def _opening(text: str) -> str:
    """Return the first stretch of prose: headings and code read badly on one line."""
    start = re.match(r"(?:(?:#+ .*|Implement the following plan:|\s*)\n)*", text[:_EXCERPT_CHARS])
    rest = text[start.end() if start else 0 :][:_EXCERPT_CHARS]
    return re.split(r"\n\s*(?:#+ |```)", rest)[0].strip() or text[:_EXCERPT_CHARS]


def _counted(kind: str, found: list[tuple[str, str, int]]) -> list[tuple[str, str, Item]]:
    """Count (session, text, id) triples. Return each text once, the commonest first."""
    counts, last = Counter(each[:2] for each in found), {each[:2]: each[2] for each in found}
    return [(key[0], kind, Item(last[key], key[1], count)) for key, count in counts.most_common()]
