"""Choosing what an export holds, and writing it as JSON Lines or as a document."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import partial
from itertools import islice
from typing import Any

from lossless.browse import export_documents, in_order, session_search
from lossless.browse.sessions import Session, describe
from lossless.config import Config
from lossless.display import as_json
from lossless.errors import BadInput, require_choice
from lossless.index import call_tables, rollups
from lossless.index.known_secrets import masker_for
from lossless.index.store import Index
from lossless.privacy.audience import ExportAudience
from lossless.recall.question import Question
from lossless.recall.scope import listing, visible
from lossless.recall.scope.filters import Filters, compile_filters
from lossless.recall.scope.sql import Scope, fetch
from lossless.store.record import Line, facts_in, id_bounds, merged_facts
from lossless.store.sqlite import Connection

FORMATS = (*export_documents.DOCUMENTS, "jsonl")
_LINES_AT_A_TIME = 200


class Export(Iterator[str]):
    """Iterating gives the file, a piece at a time."""

    def __init__(
        self,
        index: Index,
        config: Config,
        format: str,
        filters: Filters,
        now: datetime,
        *,
        actions: bool,
        exact: bool,
    ) -> None:
        require_choice("format", format, FORMATS)
        self._index = index
        self._question = Question("", now, filters)
        self._kinds = {filters.type or "text"} | ({"action"} if actions else set())
        self._reader = ExportAudience(index.home, config, masker_for(index.log))
        self._audience = None if exact or format == "jsonl" else self._reader
        self._scope = index.read(lambda db: self._chosen(db, config))
        if format == "jsonl":
            kind = min(self._kinds) if len(self._kinds) == 1 else None
            lines = in_order.Lines(index, self._scope, kind, config.zone, [])
            self._pieces = _as_json_lines(index, (x for x in lines if x.type in self._kinds))
        else:
            conversations = index.read(self._conversations)
            document = export_documents.DOCUMENTS[format](conversations, self._context(config))
            self._pieces = map(str.__str__, document)

    def __next__(self) -> str:
        return next(self._pieces)

    def latest_session(self) -> Session | None:
        """Return its latest conversation, masked even if the export is not: to name the file."""

        def read(db: Connection) -> Session | None:
            scope = _within(self._scope, visible.scope_for(db, self._reader))
            return next(iter(describe(db, self._names(db, scope)[:1], self._reader).values()), None)

        return self._index.read(read)

    def _chosen(self, db: Connection, config: Config) -> Scope:
        question = self._question
        asked, notes = compile_filters(db, question.filters, question.now, config, Scope())
        if notes and not any(listing.count(db, asked, kind) for kind in self._kinds):
            raise BadInput(" ".join(notes))
        allowed = _within(asked, visible.scope_for(db, self._audience))
        if allowed != asked and not self._names(db, allowed) and self._names(db, asked):
            raise BadInput(
                "`exclude` keeps all of these lines out of a masked export. "
                "The option --exact exports them as they are."
            )
        return allowed

    def _names(self, db: Connection, scope: Scope) -> list[str]:
        found = (session_search.latest_first(db, scope, x, self._question) for x in self._kinds)
        return list(dict.fromkeys(name for names in found for name in names))

    def _conversations(self, db: Connection) -> export_documents.Conversations:
        names = self._names(db, self._scope)
        scope = self._scope.among(names)
        # One pass over each day, however many conversations it has.
        ids = defaultdict(list)
        condition, values = scope.on_records()
        query = (
            f"select session, id from records where id between ? and ? and {condition}"
            " order by ts, id"
        )
        for day, _ in list(listing.counts_by_day(db, scope, None)):
            for session, line in db.execute(query, (*id_bounds(day), *values)):
                ids[session].append(line)
        described = describe(db, names, self._audience).items()
        return [
            (session, partial(in_order.streamed, self._index, ids[name]))
            for name, session in sorted(described, key=lambda each: each[1].first_ts)
        ]

    def _context(self, config: Config) -> export_documents.ExportContext:
        read, audience = self._index.read, self._audience
        return export_documents.ExportContext(
            zone=config.zone,
            blobs=self._index.home.blobs,
            kinds=self._kinds,
            masker=audience.masker if audience else None,
            calls_of=lambda lines: read(lambda db: call_tables.load(db, [x.id for x in lines])),
            line_of=lambda line: read(lambda db: fetch(db, [line])[line]),
            release=lambda lines: read(lambda db: visible.released(db, audience, lines)),
        )


def _within(asked: Scope, allowed: Scope) -> Scope:
    asked = asked._replace(closed=allowed.closed)
    return asked if allowed.sessions is None else asked.among(allowed.sessions)


def _as_json_lines(index: Index, lines: Iterable[Line]) -> Iterator[str]:
    """Yield each line as JSON, with what an import needs to restore its session and its call."""
    projects: dict[str, str | None] = {}
    lines = iter(lines)

    def entries(db: Connection, chunk: list[Line]) -> list[dict[str, Any]]:
        calls = call_tables.load(db, [line.id for line in chunk if line.type != "text"])
        stated = call_tables.stated_about(db, {call.id for call in calls.values()})
        made = []
        for line in chunk:
            more: dict[str, Any] = {}
            if line.session not in projects:
                statements = rollups.statements(db, line.session)
                projects[line.session] = merged_facts(statements).get("project")
                if statements:
                    more["about_session"] = [[ts, facts_in(text)] for ts, text in statements]
            call = calls.get(line.id)
            if call and call.id != line.id:
                more["result_of"] = call.id
            elif call and (about := stated.get(call.id)):
                known = about._replace(change=None, results=None)._asdict()
                more["about_call"] = {key: x for key, x in known.items() if x is not None}
                more["about_call"] |= {"results": call.result_ids}
            made.append(line.to_dict() | {"project": projects[line.session]} | more)
        return made

    while chunk := list(islice(lines, _LINES_AT_A_TIME)):
        yield from (as_json(entry) + "\n" for entry in index.read(partial(entries, chunk=chunk)))
