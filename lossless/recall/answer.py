"""One question, from its text to its result."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from lossless import limits
from lossless.config import WEEKDAYS, Config
from lossless.errors import BadInput, require_choice
from lossless.home import Home
from lossless.recall import listing, terms
from lossless.recall.anchors import Anchors, Stretch, Unanchored
from lossless.recall.ranking import Found, Similar
from lossless.recall.result import Hit, Range, Result
from lossless.recall.scope import Scope, fetch
from lossless.recall.search import Search
from lossless.recall.terms import Terms
from lossless.recall.text import local_time
from lossless.record import ROLES, TYPES, aware, format_ts, id_bounds, parse_ts, well_formed
from lossless.sqlite import Connection
from lossless.when.reading import Reading, read_time

SEMANTIC_MODES = ("off", "auto", "always")
_SOFT_EDGE = timedelta(hours=1)
_MOST_LINES = 1 << 62


class Question(NamedTuple):
    query: str
    limit: int | None = 20
    offset: int = 0
    now: datetime | None = None
    semantic: str = "auto"
    actor: str | None = None
    role: str | None = None
    type: str | None = None
    session: str | None = None
    # The conversation that is asking, and its prompt: neither is part of the past.
    current_session: str | None = None
    current_prompt: str | None = None
    # Narrows whatever range the query gives.
    within: Range | None = None

    def checked(self) -> "Question":
        if not isinstance(self.query, str):
            raise BadInput(f"The query must be text, not {self.query!r:.80}.")
        if len(self.query) > limits.QUERY_CHARS:
            raise BadInput(
                f"The query is longer than the limit of {limits.QUERY_CHARS:,} characters. "
                "Search for a telling part of it."
            )
        for name, count in (("limit", self.limit or 0), ("offset", self.offset)):
            if not isinstance(count, int) or not 0 <= count < _MOST_LINES:
                raise BadInput(f"{name} must be a whole number, 0 or more, not {count!r:.80}.")
        require_choice("semantic", self.semantic, SEMANTIC_MODES)
        for name, value, choices in (("role", self.role, ROLES), ("type", self.type, TYPES)):
            if value is not None:
                require_choice(name, value, choices)
        # One tick ahead, so that a line appended in this same instant lies in the past.
        now = datetime.now(UTC) + timedelta.resolution if self.now is None else self.now
        return self._replace(now=aware("now", now))


class Answer:
    def __init__(self, home: Home, config: Config, question: Question, db: Connection) -> None:
        assert question.now
        self._home = home
        self._config = config
        self._question = question
        self._db = db
        self._notes: list[str] = []
        self._now = question.now.astimezone(config.zone)
        self._speakers = dict(db.execute("select actor, role from speakers"))
        self._filters = Scope(
            sessions=None if question.session is None else (question.session,),
            actors=None if question.actor is None else (question.actor,),
            role=question.role,
            hidden=self._own_prompt(),
        )
        self.range: Range | None = None
        self.terms: Terms

    def result(self) -> Result:
        question = self._question
        found, total = self.find(question.offset, question.limit)
        lines = fetch(self._db, (line.id for line in found))
        hits = [Hit(*lines[f.id], *f[1:]) for f in found if f.id in lines]
        if self.range or not self.terms.shown:
            hits.sort(key=lambda hit: (hit.ts, hit.id))
        if len(hits) < total:
            which = "best " if self.terms.shown else "first "
            shown = f"lines {question.offset + 1:,} to {question.offset + len(hits):,}"
            shown = shown if question.offset and hits else f"the {which}{len(hits):,}"
            self._notes.append(
                f"Showing {shown} of {total:,}; a higher limit or an offset gives more."
            )
        shown_terms = self.terms.shown
        return Result(
            question.query,
            self.range,
            shown_terms,
            self._notes,
            total,
            hits,
            zone=self._config.zone,
        )

    def find(self, offset: int, limit: int | None) -> tuple[list[Found], int]:
        """A page of the answer, best first, and the size of the whole."""
        question = self._question
        reading = self._read()
        try:
            scope, wider = self._scopes(reading)
        except Unanchored as error:
            self._notes.append(str(error))
            if not self.terms.shown:
                return [], 0
            self._notes.append("The other words were sought in all of history.")
            scope, wider = self._scopes(None)
        if self.terms.left_out:
            self._notes.append(
                f"The query is long, so its last {self.terms.left_out} words were left out."
            )
        if self.terms.shown:
            search = Search(
                self._db,
                self.terms,
                question.type,
                None if limit is None else offset + limit,
                self._notes,
            )
            search.run(scope, wider, question.semantic, self._by_meaning)
            return search.found[offset:], search.total
        if not (self.range or question.session or question.within):
            self._notes.append("The query holds no time and no words to look for.")
            return [], 0
        return self._by_time_alone(scope, wider, reading, offset, limit)

    def _by_time_alone(
        self,
        scope: Scope,
        wider: Scope | None,
        reading: Reading | None,
        offset: int,
        limit: int | None,
    ) -> tuple[list[Found], int]:
        if self.terms.names_speaker and scope.actors is None:
            scope = scope._replace(actors=tuple(self.terms.speakers))
            self._notes.append(f"Only lines by {' and '.join(self.terms.speakers)} are given.")
        kind = self._question.type or "text"
        ids, total = listing.page(self._db, scope, kind, offset, limit)
        if total:
            return [Found(record_id, "range") for record_id in ids], total
        self._notes.append("Nothing was said in that range.")
        if reading and reading.has_soft_edges and wider:
            start, end = parse_ts(scope.start) - _SOFT_EDGE, parse_ts(scope.end) + _SOFT_EDGE
            around = scope._replace(start=format_ts(start), end=min(format_ts(end), wider.end))
            ids, total = listing.page(self._db, around, kind, offset, limit)
        if total:
            self._notes.append("The lines within an hour of it are given.")
        else:
            self._point_to_last_line_before(scope)
        return [Found(record_id, "range", in_range=False) for record_id in ids], total

    def _point_to_last_line_before(self, scope: Scope) -> None:
        earlier = self._filters._replace(end=min(scope.start, format_ts(self._now)))
        for line in fetch(self._db, listing.last(self._db, earlier, "text")).values():
            time = local_time(line.ts, self._config.zone)
            self._notes.append(f"The last line before it is from {time}.")

    def _read(self) -> Reading | None:
        query = well_formed(self._question.query)
        reading = read(query, self._now, self._config)
        if reading:
            self.terms = terms.beside_a_time(reading.rest, self._speakers)
            if reading.start and reading.start > self._now and reading.is_relative:
                # Nobody has spoken there yet, but they may have spoken of it.
                self._notes.append(
                    f'"{reading.phrase}" lies in the future, so its words were searched too.'
                )
                self.terms = terms.parse(query, self._speakers)
                return reading
            if self.terms.is_broad or not reading.is_tentative:
                self._notes += reading.notes
                if self.terms.is_broad:
                    self.terms = self.terms._replace(shown=[])
                return reading
        self.terms = terms.parse(query, self._speakers)
        if not self.terms.shown:
            named = terms.parse(query, {})
            self.terms = named if named.shown or named.is_about_talk else terms.as_written(query)
        return None

    def _scopes(self, reading: Reading | None) -> tuple[Scope, Scope | None]:
        """Where to look, and where else if that fails."""
        scope, wider = self._filters, None
        if reading and (stretch := self._stretch(reading)):
            self.range = Range(reading.phrase, stretch.start, stretch.end)
            wider = scope._replace(end=format_ts(self._now)) if reading.is_relative else scope
            scope = scope._replace(start=stretch.start, end=min(stretch.end, wider.end))
            if stretch.sessions:
                allowed = scope.sessions or stretch.sessions
                scope = scope._replace(sessions=tuple(s for s in stretch.sessions if s in allowed))
        if within := self._question.within:
            scope = scope._replace(
                start=max(scope.start, within.start), end=min(scope.end, within.end)
            )
            self.range, wider = (
                within._replace(start=scope.start, end=max(scope.start, scope.end)),
                None,
            )
        return scope, wider

    def _stretch(self, reading: Reading) -> Stretch | None:
        if reading.start and reading.end:
            return Stretch(format_ts(reading.start), format_ts(reading.end))
        if not reading.needs_memory:
            return None
        session, hidden = self._question.current_session, self._filters.hidden
        anchors = Anchors(self._db, self._now, self._config.zone, session, hidden)
        stretch = anchors.resolve(reading.parsed)
        self._notes += anchors.notes
        return stretch

    def _own_prompt(self) -> tuple[int, ...]:
        session, prompt = self._question.current_session, self._question.current_prompt
        query = "select day from activity where session = ? and role = 'user' order by day desc"
        if not (session and prompt and (day := self._db.execute(query, (session,)).fetchone())):
            return ()
        rows = self._db.execute(
            "select id, text from records where id between ? and ? and session = ?"
            " and role = 'user' and type = 'text'",
            (*id_bounds(day[0]), session),
        )
        return tuple(i for i, text in rows if text.strip() == well_formed(prompt).strip())

    def _by_meaning(self, scope: Scope, text: str) -> list[Similar] | None:
        from lossless.index.model import ModelSpec
        from lossless.recall import meaning

        if not self._home.exists():
            return None
        spec = ModelSpec.of(self._config, self._home.root)
        return meaning.search(self._home, spec, scope, text, self._notes.append)


def read(query: str, now: datetime, config: Config) -> Reading | None:
    week_start, day_first = WEEKDAYS.index(config.week_start), config.date_order == "dmy"
    return read_time(query, now, config.languages, week_start=week_start, day_first=day_first)
