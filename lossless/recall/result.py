"""What recall returns."""

from collections.abc import Iterator
from datetime import UTC, tzinfo
from typing import TYPE_CHECKING, Any, NamedTuple

from lossless.record import well_formed

if TYPE_CHECKING:
    from pandas import DataFrame


class Range(NamedTuple):
    """UTC timestamps; `end` is exclusive."""

    phrase: str
    start: str
    end: str


class Hit(NamedTuple):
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

    def to_dict(self) -> dict[str, Any]:
        fields = self._asdict()
        if self.similarity is None:
            del fields["similarity"]
        return fields


class Result:
    def __init__(
        self,
        query: str,
        range: Range | None,
        terms: list[str],
        notes: list[str],
        total: int,
        hits: list[Hit],
        *,
        zone: tzinfo = UTC,
    ) -> None:
        self.query = query
        self.range = range
        self.terms = terms
        self.notes = notes
        self.total = total
        self.hits = hits
        self._zone = zone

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
            "hits": [hit.to_dict() for hit in self.hits],
        }

    def to_dataframe(self) -> "DataFrame":
        """A row for each hit, with `ts` in the memory's time zone. Needs pandas."""
        import pandas as pd

        frame = pd.DataFrame(self.hits, columns=Hit._fields, dtype=object)
        frame["ts"] = pd.to_datetime(frame["ts"], utc=True).dt.tz_convert(self._zone)
        return frame.astype({"id": "int64", "in_range": bool, "similarity": float})

    def _repr_html_(self) -> str:
        from html import escape

        from lossless.recall.text import how_it_was_read, local_time

        def row(*cells: object, tag: str = "td") -> str:
            style = "text-align:left;vertical-align:top;white-space:pre-wrap"
            return "<tr>{}</tr>".format(
                "".join(f'<{tag} style="{style}">{escape(str(cell))}</{tag}>' for cell in cells)
            )

        rows = [row("time", "speaker", "text", "match", "id", tag="th")]
        for hit in self.hits:
            time = local_time(hit.ts, self._zone, "%Y-%m-%d %H:%M")
            match = hit.match if hit.in_range else f"{hit.match}, outside the range"
            rows.append(row(time, hit.actor, hit.text, match, hit.id))
        reading = "<br>".join(map(escape, how_it_was_read(self, self._zone)))
        # The class keeps MathJax from reading the text between two dollar signs as a formula.
        body = f"<p>{reading}</p><table>{''.join(rows)}</table>"
        return well_formed(f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>')
