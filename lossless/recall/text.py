"""The words in which every front end describes a result."""

from datetime import tzinfo

from lossless.recall.result import Hit, Range, Result
from lossless.recall.scope import FIRST_TS
from lossless.record import Line, parse_ts


def local_time(ts: str, zone: tzinfo, form: str = "%a %Y-%m-%d %H:%M") -> str:
    return parse_ts(ts).astimezone(zone).strftime(form)


def local_range(span: Range, zone: tzinfo) -> str:
    start = "the beginning" if span.start == FIRST_TS else local_time(span.start, zone)
    return f"{start} to {local_time(span.end, zone)} ({zone})"


def how_it_was_read(result: Result, zone: tzinfo) -> list[str]:
    lines = (
        [f'Time: "{result.range.phrase}" is {local_range(result.range, zone)}']
        if result.range
        else []
    )
    lines += [f"Words: {', '.join(result.terms)}"] * bool(result.terms)
    return lines + [f"Note: {note}" for note in result.notes]


def labels(line: Hit | Line) -> list[str]:
    """What sets a line apart from speech that matches inside the range."""
    found = [line.type] * (line.type != "text")
    if isinstance(line, Hit):
        found += ["context"] * (line.match == "context")
        found += [f"semantic {line.similarity:.2f}"] if line.similarity is not None else []
        found += ["outside the range"] * (not line.in_range)
    return found
