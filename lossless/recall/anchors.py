"""Times that only the memory can tell: conversations, events and topics."""

from datetime import datetime, tzinfo
from typing import NamedTuple

from lossless.display import counted, one_line
from lossless.errors import BadInput, did_you_mean
from lossless.index.tokens import fold
from lossless.recall import terms
from lossless.recall.matching import Matcher
from lossless.recall.scope import FIRST_TS, Scope, fetch
from lossless.recall.text import local_time
from lossless.record import format_ts, just_after
from lossless.sqlite import Connection
from lossless.when.grammar import Phrase
from lossless.when.moment import Moment


class Unanchored(BadInput):
    """The memory has no such session, line or marker."""


class Stretch(NamedTuple):
    start: str
    end: str
    sessions: tuple[str, ...] | None = None


class Anchors:
    def __init__(
        self,
        db: Connection,
        now: datetime,
        zone: tzinfo,
        current_session: str | None,
        hidden: tuple[int, ...],
    ) -> None:
        self._db = db
        self._now = format_ts(now)
        self._zone = zone
        self._current_session = current_session
        self._hidden = hidden
        self.notes: list[str] = []

    def resolve(self, phrase: Phrase) -> Stretch:
        moment, until = phrase.moment, phrase.until
        if moment.sessions:
            last = until.sessions[1] if until and until.sessions else moment.sessions[1]
            stretch = self._sessions(moment.sessions[0], last)
        else:
            ends = [self._topic_or_event(end) for end in (moment, until) if end]
            stretch = Stretch(min(end.start for end in ends), max(end.end for end in ends))
        start, end = {
            None: stretch[:2],
            "since": (stretch.start, self._now),
            "after": (stretch.end, self._now),
            "before": (FIRST_TS, stretch.start),
            "until": (FIRST_TS, stretch.end),
        }[phrase.edge]
        end = min(end, self._now)
        return Stretch(min(start, end), end, None if phrase.edge else stretch.sessions)

    def _sessions(self, first: int, last: int) -> Stretch:
        """The first session is the first to begin; the last is the last in which anyone spoke."""
        order = "first_speech_ts" if first > 0 else "min(last_speech_ts, :now), first_speech_ts"
        rows = self._db.execute(
            "select session, first_speech_ts, last_speech_ts from sessions"
            " where first_speech_ts < :now and (:first > 0 or session is not :current)"
            f" order by {order}, session",
            {"now": self._now, "first": first, "current": self._current_session},
        ).fetchall()
        low, high = sorted(n - 1 if n >= 0 else len(rows) + n for n in (first, last))
        chosen = rows[max(low, 0) : max(high + 1, 0)]
        if not chosen:
            raise Unanchored(
                f"There is no such session; the memory holds {counted(len(rows), 'session')}."
            )
        if len(chosen) <= high - low:
            self.notes.append(f"Only {len(chosen)} of those sessions exist.")
        names, starts, ends = zip(*chosen, strict=True)
        return Stretch(min(starts), just_after(max(ends)), names)

    def _topic_or_event(self, moment: Moment) -> Stretch:
        return self._event(moment.quote) if moment.quote else self._topic(moment.topic or "")

    def _topic(self, name: str) -> Stretch:
        query = "select text, ts, until from markers where ts <= ? order by ts, id"
        markers = self._db.execute(query, (self._now,)).fetchall()
        wanted = " ".join(fold(name).split())
        fitting = [m for m in markers if " ".join(fold(m[0]).split()) == wanted]
        if not (fitting := fitting or [m for m in markers if wanted in fold(m[0])]):
            hint = did_you_mean(name, (marker[0] for marker in markers))
            raise Unanchored(f'No marker says "{name}".{hint}')
        text, start, until = fitting[-1]
        if len(fitting) > 1:
            self.notes.append(f'{len(fitting)} markers fit; the latest, "{text}", was used.')
        return Stretch(start, until or self._now)

    def _event(self, words: str) -> Stretch:
        """The line that best matches. Of equals, the first: later ones tend to look back on it."""
        wanted = terms.parse(words, {})
        wanted = wanted if wanted.shown else terms.as_written(words)
        for kind in ("text", "action"):
            found = Matcher(self._db, Scope(end=self._now, hidden=self._hidden), kind).match(wanted)
            if found.ids:
                break
        else:
            raise Unanchored(f'No line matches "{words}", so it marks no time.')
        scores = found.scores(found.ids)
        best = max(scores, key=lambda i: (i in found.literal, scores[i], -i))
        line = fetch(self._db, [best])[best]
        time = local_time(line.ts, self._zone, "%Y-%m-%d %H:%M")
        self.notes.append(
            f'"{words}" was taken to be line {line.id}, of {time}: {one_line(line.text, 100)}'
        )
        return Stretch(line.ts, just_after(line.ts))
