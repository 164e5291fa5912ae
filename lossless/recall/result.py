"""What recall returns."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime, tzinfo
from typing import TYPE_CHECKING, Any, NamedTuple

from lossless.display import how_it_was_read, labels, local_time
from lossless.notes import Note
from lossless.recall.highlight import Highlighter
from lossless.recall.query import Query
from lossless.recall.scope.sql import Range
from lossless.store.record import Line, well_formed

if TYPE_CHECKING:
    from pandas import DataFrame


class Hit(NamedTuple):
    """A line of an answer, and why it is there."""

    id: int
    ts: str
    actor: str
    role: str
    type: str
    text: str
    model: str | None
    session: str
    match: str
    in_range: bool
    similarity: float | None
    project: str | None = None
    about: Range | None = None  # the time that it speaks of, if that is why it is here
    withdrawn: bool = False

    def to_dict(self) -> dict[str, Any]:
        fields = self._asdict()
        if self.similarity is None:
            del fields["similarity"]
        del fields["about"]
        return fields | {"about": self.about._asdict()} if self.about else fields


class Result:
    """An answer: a page of `hits`, how the question was read, and the `total` of all pages."""

    def __init__(
        self,
        query: str,
        range: Range | None,
        terms: list[str],
        notes: list[Note],
        total: int,
        hits: list[Hit],
        *,
        matched: int = 0,
        zone: tzinfo = UTC,
        highlighter: Highlighter | None = None,
        over_time: Callable[[], dict[datetime, int]] = dict,
    ) -> None:
        self.query = query
        self.range = range
        self.terms = terms
        self.notes = notes
        self.total = total
        self.hits = hits
        self.matched = matched
        self._zone = zone
        self._highlighter = highlighter or Highlighter(Query())
        self._over_time = over_time

    def __iter__(self) -> Iterator[Hit]:
        return iter(self.hits)

    def __len__(self) -> int:
        return len(self.hits)

    def __repr__(self) -> str:
        return f"<Result: {len(self.hits)} of {self.total} lines for {self.query!r}>"

    def to_dict(self) -> dict[str, Any]:
        return {
            "query": self.query,
            "range": self.range._asdict() if self.range else None,
            "terms": self.terms,
            "notes": self.notes,
            "total": self.total,
            "matched": self.matched,
            "hits": [hit.to_dict() for hit in self.hits],
        }

    def excerpt(self, hit: Hit | Line, width: int | None = None) -> list[tuple[str, bool]]:
        """Return a hit's text in pieces, each with whether it matched.

        :param hit: One of the hits, or any line.
        :param width: Cut it to the passage that matched, within this length and without colours.
        """
        text = hit.text if width is None else self._highlighter.excerpt(hit.id, hit.text, width)
        return list(self._highlighter.parts(text))

    def over_time(self) -> dict[datetime, int]:
        """Return the lines that `matched` counts, by local quarter of an hour.

        For a time alone, all.
        """
        return self._over_time()

    def __getstate__(self) -> dict[str, Any]:
        # A copy cannot reach the memory, so it takes the counts along.
        return vars(self) | {"_over_time": self._over_time().copy}

    def to_dataframe(self) -> "DataFrame":
        """Return a row for each hit, with `ts` in the memory's time zone. Needs pandas."""
        import pandas as pd

        frame = pd.DataFrame(self.hits, columns=Hit._fields, dtype=object)
        frame["ts"] = pd.to_datetime(frame["ts"], utc=True).dt.tz_convert(self._zone)
        return frame.astype({"id": "int64", "in_range": bool, "similarity": float})

    def _repr_html_(self) -> str:
        from html import escape

        def row(*cells: object, tag: str = "td") -> str:
            style = "text-align:left;vertical-align:top;white-space:pre-wrap"
            return "<tr>{}</tr>".format(
                "".join(f'<{tag} style="{style}">{escape(str(cell))}</{tag}>' for cell in cells)
            )

        rows = [row("time", "speaker", "text", "match", "id", tag="th")]
        for hit in self.hits:
            time = local_time(hit.ts, self._zone, "%Y-%m-%d %H:%M")
            why = [label for label in labels(hit, self._zone) if label not in (hit.match, hit.type)]
            match = ", ".join([hit.match, *why])
            rows.append(row(time, hit.actor, hit.text, match, hit.id))
        reading = "<br>".join(map(escape, how_it_was_read(self, self._zone)))
        # The class keeps MathJax from reading the text between two dollar signs as a formula.
        body = f"<p>{reading}</p><table>{''.join(rows)}</table>"
        return well_formed(f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>')
