"""One question, from its text to its result: which searches are run, and what the page holds."""

from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from datetime import datetime, timedelta
from functools import partial
from math import log1p
from typing import NamedTuple

from lossless.config import Config
from lossless.display import counted, local_time
from lossless.errors import LosslessError
from lossless.index.store import Index
from lossless.meaning import model, vectors
from lossless.meaning.model import ModelSpec
from lossless.notes import Note
from lossless.recall import explaining, following, ranges, readings
from lossless.recall.highlight import Highlighter
from lossless.recall.ordering import order
from lossless.recall.postings import Budget, Postings, TooCostly
from lossless.recall.query import Query, SortOrder
from lossless.recall.question import Question
from lossless.recall.rank import Ranked, rank
from lossless.recall.result import Hit, Result
from lossless.recall.scope import listing, mentioning, visible
from lossless.recall.scope.mentioning import Mentioned
from lossless.recall.scope.sql import IN_LIST, Scope, fetch, id_list, name_list
from lossless.recall.search import Search
from lossless.store.record import FIRST_TS, LINE_BITS, day_number, format_ts, parse_ts
from lossless.store.sqlite import Connection, DatabaseError

# By a search's grade: below the first, the range's own lines are added. Up to the second, lines are
# sought outside the range, and by meaning even if they must be embedded first.
_POOR, _FAIR = 0.35, 0.6
_MAX_OUTSIDE, _MAX_OUTSIDE_BESIDE_OTHERS = 20, 4
# A week is close enough to a day of it. Only its words can speak for a broader mention.
_CLOSE_FIT = 0.14
_MAX_BROAD_MENTIONS = 100
# A range that holds some of the words is doubted only in favour of so many lines on each side.
_NEAR_LINES = 10_000
# Part of a question speaks against the time that it names only if its words are this rare.
_TELLING = 0.4
_MAX_RANKED_UNMATCHED = 100
_EXACT_PLAN = timedelta(days=3)
_MENTIONS_AHEAD_OF_A_PAST_TIME = 4
_SOFT_EDGE = timedelta(hours=1)


class Section(NamedTuple):
    """One stretch of the whole answer."""

    total: int
    page: Callable[[int, int | None], list[Ranked]]  # by offset and limit
    is_by_time: bool = False  # a page shows its lines in order of time

    @classmethod
    def of(cls, lines: list[Ranked], *, is_by_time: bool = False) -> "Section":
        return cls(len(lines), lambda offset, limit: lines[offset:][:limit], is_by_time)


def recall(index: Index, config: Config, spec: ModelSpec, question: Question) -> Result:
    def read(db: Connection) -> Result:
        within = visible.scope_for(db, question.asker.audience)
        with Inquiry(db, index, config, spec, question, within) as inquiry:
            found = inquiry.answer(inquiry.query)
            if inquiry.query.fallback and not found.total:
                other = inquiry.answer(inquiry.query.fallback)
                found = other if other.total else found
            return found.result()

    result, filters = index.read(read), question.filters
    if filters.actor and not (filters.type or result.total):
        # A tool is a speaker too, but has no speech.
        of_a_tool = question._replace(filters=filters._replace(type="action"))
        return found if (found := recall(index, config, spec, of_a_tool)).total else result
    return result


class Inquiry(ExitStack):
    """A question, put to the lines `within` a scope. Without a `spec` it goes by words alone."""

    def __init__(
        self,
        db: Connection,
        index: Index,
        config: Config,
        spec: ModelSpec | None,
        question: Question,
        within: Scope,
    ) -> None:
        super().__init__()
        self.db, self.index, self.config, self.spec = db, index, config, spec
        self.question, self.within = question, within
        self.budget = Budget(db, is_limited=question.limit is not None)
        self.query = readings.likeliest(db, question, config, within, self.budget)

    def locate(self, query: Query) -> ranges.SearchArea:
        return ranges.locate(self.db, self.question, query, self.config, self.within)

    def answer(self, query: Query) -> "Answer":
        return Answer(self, query, self.locate(query))


class Answer:
    """The sections of a question's answer, in order. Making one runs its searches."""

    def __init__(self, inquiry: Inquiry, query: Query, place: ranges.SearchArea) -> None:
        self._inquiry, self._question, self._budget = inquiry, inquiry.question, inquiry.budget
        self._db, self._index, self._zone = inquiry.db, inquiry.index, inquiry.config.zone
        self._spec = inquiry.spec
        self.query, self.place = query, place
        self.notes = [*query.notes, *place.notes]
        self.search: Search | None = None
        self.best: list[Ranked] = []  # by words or meaning
        self._matched = 0
        self._listed: Scope | None = None  # set if the lines were chosen by time alone
        self._about: dict[int, Mentioned] = {}
        self._sections = self._by_words() if query.has_words else self._by_time()
        self.total = sum(section.total for section in self._sections)

    @property
    def has_a_strong_likeness(self) -> bool:
        """Whether some line is closer in meaning than chance would explain."""
        meaning = self.search and self.search.meaning
        best = max((line.evidence.likeness or 0 for line in self.best), default=0)
        return bool(meaning and best >= meaning.strong)

    # By words

    def _by_words(self) -> list[Section]:
        db, query, place, question = self._db, self.query, self.place, self._question
        inside = self.search = Search(db, query, place.scope, question.kinds, self._budget)
        grade = inside.grade
        self.notes += inside.words.notes
        self._add_meaning(inside, grade)
        own = rank(inside)
        if following.is_asked(inside):
            following.add(inside, {line.id: line.evidence for line in own})
            own = rank(inside, known=own)
        beyond = inside.count_beyond_the_pool()
        mentioned = self._speaking_of_it(grade)
        is_in_doubt = grade <= _FAIR or ("question" in query.cues and grade < 1)
        outside = self._outside(grade, own + mentioned) if place.wider and is_in_doubt else []
        self.best = order(query, [*own, *mentioned, *outside])
        self._matched = beyond + sum(line.match != "context" for line in self.best)
        is_filtered = question.filters.are_set or bool(query.project)
        if not (inside.words.pasted or mentioned or self._budget.share_spent > 1):
            wider = [
                Postings(db, place.wider or place.scope, kind, self._budget)
                for kind in question.kinds
            ]
            self.notes += explaining.on_missing_terms(
                inside.words.missing_terms, wider, is_filtered=is_filtered, advise=grade <= _FAIR
            )
        if outside:
            what = "matches well" if own else "matches"
            self.notes.append(
                Note(
                    "time", f"Nothing in the range {what}; showing the nearest matches outside it."
                )
            )
        if place.is_lost:
            self.notes.append(Note("time", "All of history was searched for the other words."))

        def page(offset: int, limit: int | None) -> list[Ranked]:
            lines = self.best
            if beyond and (limit is None or offset + limit > sum(line.stands for line in lines)):
                withdrawn = {i for (i,) in db.execute("select id from records where withdrawn")}
                rest = (
                    Ranked(i not in withdrawn, id=i, match="exact")
                    for i in inside.beyond_the_pool()
                )
                lines = sorted([*lines, *rest], key=lambda line: not line.stands)
            return lines[offset:][:limit]

        is_by_time = bool(place.range) and query.order is SortOrder.BEST and not query.runs
        sections = [Section(len(self.best) + beyond, page, is_by_time)]
        is_strong = self.has_a_strong_likeness
        if self.best and inside.meaning and grade < _POOR and not (is_strong or place.wider):
            self.notes.append(Note("meaning", "No line is a close match; these are the nearest."))
        is_short = "question" in query.cues and grade <= _FAIR
        if (
            place.wider
            and (is_short or grade < _POOR)
            and not (query.quoted or is_strong or mentioned)
        ):
            sections += self._as_a_last_resort(inside)
        if not any(section.total for section in sections):
            where = "that passes the filters" if is_filtered else "in the memory"
            self.notes.append(Note("nothing", f"Nothing {where} matches."))
        return sections

    def _add_meaning(self, search: Search, grade: float) -> None:
        question, home = self._question, self._index.home
        is_possible = question.filters.type != "meta" and not self.query.quoted and home.exists()
        is_settled = grade == 1 and "question" not in self.query.cues
        if not (self._spec and is_possible) or question.semantic == "off":
            return
        if question.semantic == "auto" and is_settled:
            return
        is_expected = vectors.files(home)  # even those of another model
        if question.semantic == "auto" and grade > _FAIR and not is_expected:
            return
        try:
            model.load(self._spec)  # without it, NumPy is not imported
            from lossless.recall import semantic

            opened = semantic.opened(
                home,
                self._spec,
                search.scope,
                self.query.sentence,
                self.notes,
                question.most_to_embed,
            )
            if not (meaning := self._inquiry.enter_context(opened)):
                return
            search.add_meaning(meaning)
        except (LosslessError, DatabaseError) as error:
            cause = (
                str(error)
                if isinstance(error, LosslessError)
                else f"{error}. Run `lossless embed`."
            )
            self.notes.append(Note("meaning", f"Search by meaning was not possible. {cause}"))
            return
        added = [line for line in search.close if not search.words.is_match(line)]
        if question.semantic == "always" or grade > _FAIR:
            self.notes.append(Note("meaning", "Words and meaning were searched together."))
        else:
            outcome = counted(len(added), "line") if added else "nothing"
            self.notes.append(
                Note("meaning", f"Few lines had those words. A search by meaning added {outcome}.")
            )

    def _speaking_of_it(self, grade: float) -> list[Ranked]:
        """Return the matches that were said at another time, and speak of the question's."""
        if grade == 1 and "question" not in self.query.cues:
            return []
        found = self._mentions(self.place.scope, broad_too=grade <= _FAIR)
        if not (found and self.place.wider):
            return []
        scope = self.place.wider._replace(only=tuple(sorted(found)))
        search = self._beside(scope, ["text"])
        more = {
            line: {"lies outside the range": 1 - found[line].fit ** 0.3}
            for line in search.pool
            if search.words.is_match(line)
            and search.words.coverage[search.words.bits[line]] >= grade / 2
        }
        self._about |= {line: found[line] for line in more}
        return [line._replace(in_range=False) for line in rank(search, more)]

    def _beside(self, scope: Scope, kinds: list[str], pivot: str | None = None) -> Search:
        """Return a further search, whose scores compare with the first one's."""
        search = Search(self._db, self.query, scope, kinds, self._budget, pivot)
        search.meaning = self.search.meaning if self.search else None
        return search

    def _outside(self, grade: float, others: list[Ranked]) -> list[Ranked]:
        """Return the nearest lines that answer better, since people misremember the time."""
        scope, wider = self.place.scope, self.place.wider
        assert wider
        try:
            if others:
                wider = wider.between(*listing.widened(self._db, scope, _NEAR_LINES))
            search = self._beside(wider, self._question.kinds, pivot=scope.end)
        except TooCostly:
            self.notes.append(
                Note("words", "The question is too long to search for outside its range.")
            )
            return []
        if search.meaning:
            search.add_meaning(search.meaning)
        where, values = scope.on_records()
        query = f"select id from records where id {IN_LIST} and {where}"
        known = {i for (i,) in self._db.execute(query, (id_list(search.pool), *values))}
        known.update(line.id for line in others)
        first, last = map(day_number, scope.days)
        is_empty = not (others or listing.count(self._db, scope, "text"))
        more = {}
        for line in search.pool - known:
            share = search.words.coverage[search.words.bits[line]]
            is_telling = share > _FAIR or search.words.rarity[search.words.bits[line]] > _TELLING
            is_better = line in search.words.pasted or (share > grade and is_telling)
            is_asked = "question" in self.query.cues
            if is_better or (
                (is_empty or is_asked) and (search.words.is_match(line) or line in search.close)
            ):
                day = line >> LINE_BITS
                days = max(first - day, day - last, 0)
                more[line] = {"lies outside the range": 1 + log1p(days)}
        most = _MAX_OUTSIDE if is_empty else _MAX_OUTSIDE_BESIDE_OTHERS
        return [line._replace(in_range=False) for line in rank(search, more)[:most]]

    def _as_a_last_resort(self, inside: Search) -> list[Section]:
        """Return the lines that speak of the time, and those said in it, whatever their words."""
        given = {line.id for line in self.best}
        mentioned = [] if inside.pool else [x for x in self._mentions_alone() if x.id not in given]
        kind, scope = self._question.filters.type or "text", self.place.scope
        found = {*inside.pool, *inside.beyond_the_pool()}
        query = f"select count(*) from records where type = ? and id {IN_LIST}"
        total = listing.count(self._db, scope, kind)
        total -= self._db.execute(query, (kind, id_list(found))).fetchone()[0]

        def page(offset: int, limit: int | None) -> list[Ranked]:
            most = None if limit is None else offset + limit + len(found)
            ids, _ = listing.page(self._db, scope, kind, 0, most)
            return [Ranked(id=line) for line in ids if line not in found][offset:][:limit]

        own = Section(total, page)
        if "question" in self.query.cues and kind == "text" and total <= _MAX_RANKED_UNMATCHED:
            ids = [line.id for line in page(0, None)]
            inside.add_with_neighbours(ids, steps=0)
            ranked = rank(inside, {line: {} for line in ids})
            own = Section.of([line._replace(match="range") for line in ranked], is_by_time=True)
        if total:
            how_many = "Few lines in the range match" if found else "No line in the range matches"
            self.notes.append(Note("words", f"{how_many}, so this shows what was said then."))
        return [Section.of(mentioned[:_MAX_OUTSIDE]), own]

    # By time

    def _mentions(self, but_not: Scope | None, *, broad_too: bool = False) -> dict[int, Mentioned]:
        wider, found = self.place.wider, {}
        if not wider or self._question.filters.type not in (None, "text"):
            return {}
        for start, end, weight in reversed(self.query.mentioned):
            if "plans" in self.query.cues and self.place.range:
                start = (
                    max(start, self.place.range.start) if end > self.place.range.start else start
                )
            seek = partial(mentioning.speaking_of, self._db, wider, but_not, start, end)
            ids = seek(_CLOSE_FIT) | (seek(0, _MAX_BROAD_MENTIONS) if broad_too else set())
            for line, (about, fit) in mentioning.best_fitting(self._db, ids, start, end).items():
                found[line] = Mentioned(about, fit * weight)
        return found

    def _mentions_alone(self) -> list[Ranked]:
        """Return the lines that speak of the time: plans in order, or else the closest first."""
        is_of_plans = "plans" in self.query.cues
        found = self._mentions(None if is_of_plans else self.place.scope)
        lines = list(fetch(self._db, found).values())
        if is_of_plans:  # "it rains today" is none
            lines = [x for x in lines if x.ts < found[x.id].about.start]
            ordered = sorted(
                lines,
                key=lambda x: (x.withdrawn, _is_vague(found[x.id]), found[x.id].about.start, x.id),
            )
        else:
            ordered = sorted(
                lines,
                key=lambda x: (
                    not x.withdrawn,
                    x.actor in self.query.speakers,
                    found[x.id].fit,
                    x.id,
                ),
                reverse=True,
            )
        self._about |= {line.id: found[line.id] for line in ordered}
        scope = self.place.scope
        return [Ranked(id=x.id, in_range=scope.start <= x.ts < scope.end) for x in ordered]

    def _by_time(self) -> list[Section]:
        query, place = self.query, self.place
        if place.is_lost:
            return []
        if not (place.range or self._question.filters.are_set or query.project):
            self.notes.append(Note("nothing", "The question has no time and no words to look for."))
            return []
        mentioned = self._mentions_alone()
        scope = place.scope._replace(
            hidden=(*place.scope.hidden, *(x.id for x in mentioned if x.in_range))
        )
        own = self._listing(scope, in_range=True)
        if not (own.total or mentioned):
            return self._when_nothing_was_said()
        ahead = None if "plans" in query.cues or not own.total else _MENTIONS_AHEAD_OF_A_PAST_TIME
        behind = mentioned[ahead:] if ahead else []
        return [Section.of(mentioned[:ahead]), own, Section.of(behind)]

    def _listing(self, scope: Scope, *, in_range: bool) -> Section:
        kind, self._listed = self._question.filters.type or "text", scope
        read = listing.last_page if self.query.order is SortOrder.NEWEST else listing.page

        def page(offset: int, limit: int | None) -> list[Ranked]:
            return [
                Ranked(id=i, in_range=in_range)
                for i in read(self._db, scope, kind, offset, limit)[0]
            ]

        return Section(listing.count(self._db, scope, kind), page)

    def _when_nothing_was_said(self) -> list[Section]:
        place, time = self.place, self.query.time
        if place.is_filtered_out:
            return []
        if not place.range or "plans" in self.query.cues:
            self.notes.append(
                Note("nothing", "No line mentions that time.")
                if place.range
                else Note("nothing", "No line passes the filters.")
            )
            return []
        self.notes.append(Note("nothing", "Nothing was said in that range."))
        if time and time.has_soft_edges and place.wider:
            start, end = (
                parse_ts(place.scope.start) - _SOFT_EDGE,
                parse_ts(place.scope.end) + _SOFT_EDGE,
            )
            nearby = self._listing(
                place.wider.between(format_ts(start), format_ts(end)), in_range=False
            )
            if nearby.total:
                self.notes.append(Note("time", "These are the lines within an hour of it."))
                return [nearby]
        earlier = (place.wider or place.scope._replace(start=FIRST_TS)).between(
            FIRST_TS, min(place.scope.start, format_ts(self._question.now))
        )
        for line in fetch(self._db, listing.last_page(self._db, earlier, "text", 0, 1)[0]).values():
            self.notes.append(
                Note("time", f"The last line before it is from {local_time(line.ts, self._zone)}.")
            )
        return []

    # The page

    def hits(self, offset: int, limit: int | None) -> list[Hit]:
        hits: list[Hit] = []
        for section in self._sections:
            room = None if limit is None else limit - len(hits)
            page = (
                self.fetched(section.page(offset, room))
                if offset < section.total and room != 0
                else []
            )
            if section.is_by_time:
                # A line from another time leads if it is better than any from the range.
                leading = next((at for at, hit in enumerate(page) if hit.in_range), len(page))
                page = [
                    *page[:leading],
                    *sorted(page[leading:], key=lambda x: (x.withdrawn, x.ts, x.id)),
                ]
            hits += page
            offset = max(offset - section.total, 0)
        return hits

    def fetched(self, ranked: list[Ranked]) -> list[Hit]:
        lines = fetch(self._db, (each.id for each in ranked))
        about = mentioning.of_lines(self._db, lines) if "when" in self.query.cues else {}
        about |= {line: self._about[line].about for line in lines if line in self._about}
        query = f"select session, project from sessions where session {IN_LIST}"
        projects = dict(self._db.execute(query, (name_list({x.session for x in lines.values()}),)))
        return [
            Hit(
                *line[:8],
                x.match,
                x.in_range,
                round(x.evidence.cosine, 4) if x.match == "semantic" else None,
                projects.get(line.session),
                about.get(x.id),
                line.withdrawn,
            )
            for x in ranked
            if (line := lines.get(x.id))
        ]

    def highlighter(self) -> Highlighter:
        return Highlighter(
            self.query, {x.id: x.evidence.span for x in self.best if x.evidence.span}
        )

    def result(self) -> Result:
        question, query, zone = self._question, self.query, self._zone
        page = self.hits(question.offset, question.limit)
        hits = visible.released(self._db, question.asker.audience, page)
        if any(hit.id in self._about for hit in hits):
            self.notes.append(
                Note("time", "Includes lines from other times that mention this one.")
            )
        if len(page) < self.total:
            self.notes.append(explaining.on_the_page(question, query, len(page), self.total))
        found = {line.id for line in self.best if line.match != "context"} or set(self._about)
        scope, listed, index = self.place.scope, self._listed, self._index

        def over_time(db: Connection) -> dict[datetime, int]:
            ids = set(found)
            if self._matched > len(found):
                search = Search(
                    db,
                    query,
                    scope,
                    question.kinds,
                    Budget(db, is_limited=question.limit is not None),
                )
                ids.update(search.beyond_the_pool(), filter(search.words.is_match, search.pool))
            counts = Counter(listing.lines_over_time(db, ids, zone))
            if listed:
                counts.update(
                    listing.scope_over_time(db, listed, question.filters.type or "text", zone)
                )
            return dict(counts)

        return Result(
            question.query,
            self.place.range,
            query.shown,
            self.notes,
            self.total,
            hits,
            matched=self._matched,
            zone=zone,
            highlighter=self.highlighter(),
            over_time=lambda: index.read(over_time),
        )


def _is_vague(plan: Mentioned) -> bool:
    return parse_ts(plan.about.end) - parse_ts(plan.about.start) > _EXACT_PLAN
