"""Showing remembered text without letting it act, in the words that every front end shares."""

import json
import os
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta, tzinfo
from typing import TYPE_CHECKING, Any

from lossless.errors import BadInput
from lossless.store.record import FIRST_TS, LAST_TS, parse_ts
from lossless.store.record import OWN_TAG as OWN_TAG
from lossless.store.record import well_formed as well_formed

if TYPE_CHECKING:
    from lossless import Hit, Line, Marker, Range, Repeat, Result, Session, Sessions
    from lossless.log.companions import Tokens

# The `phrase` of a range that `since` or `until` has set.
NARROWED = "narrowed"
_COLOUR_CODE = r"\x1b\[[0-9;:]*[mK]"
# Control codes but tab and line feed, and the overrides that reorder text.
_ACTIVE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]"


def visible(text: str) -> str:
    """Spell out what a terminal would obey."""
    if text.isprintable():
        return text
    text = well_formed(text).replace("\r\n", "\n")
    return re.sub(_ACTIVE, lambda match: ascii(match[0])[1:-1], text)


def without_colours(text: str) -> str:
    return re.sub(_COLOUR_CODE, "", text) if "\x1b" in text else text


def inert(text: str) -> str:
    """Escape text for a model, so that it can neither close our wrapper nor open its own."""
    text = visible(text)
    return re.sub(rf"(?i)<(?=\s*/?\s*{OWN_TAG})", "‹", text) if "<" in text else text


def one_line(text: str, width: int) -> str:
    line = " ".join(text[: width * 20].split())
    return line if len(line) <= width else line[: width - 1] + "…"


def cut(text: str, start: int, width: int) -> str:
    """Return part of a text, with … at each end where there is more."""
    before = "…" if start else ""
    after = "…" if start + width < len(text) else ""
    return before + text[start : start + width] + after


def as_json(value: Any, indent: int | None = None) -> str:
    """Return JSON that escapes only control characters and what UTF-8 cannot encode."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return re.sub(f"{_ACTIVE}|[\ud800-\udfff]", lambda match: f"\\u{ord(match[0]):04x}", text)


def counted(number: int, noun: str) -> str:
    """Return a count with its noun, such as "1 line" or "2,000 lines"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def unread_transcript(path: str) -> str:
    """Return what to tell the person of a new transcript from which nothing was saved."""
    return (
        f"Nothing was saved from {path}, which is newer. Unless it is empty or excluded, its "
        "format may have changed: `lossless import` of it says more."
    )


def tokens_used(tokens: "Tokens") -> str:
    """Return such as "1,200 tokens in (900 from the cache), 80 out", or "" if none is known."""
    read = sum(filter(None, (tokens.input, tokens.cache_read, tokens.cache_write)))
    cached = f" ({tokens.cache_read:,} from the cache)" if tokens.cache_read else ""
    return f"{read:,} tokens in{cached}, {tokens.output or 0:,} out" if any(tokens) else ""


def some_of(items: Sequence[object], most: int = 20, separator: str = " ") -> str:
    """Return the first items, and an ellipsis if there are more."""
    shown = [str(item) for item in items[:most]]
    if len(items) > most:
        shown.append("…")
    return separator.join(shown)


def byte_size(size: float) -> str:
    for unit in ("bytes", "kB", "MB"):
        if size < 1000:
            return f"{size:.0f} {unit}" if unit == "bytes" else f"{size:.1f} {unit}"
        size /= 1000
    return f"{size:.1f} GB"


def local_time(ts: str, zone: tzinfo, form: str = "%a %Y-%m-%d %H:%M") -> str:
    return parse_ts(ts).astimezone(zone).strftime(form)


def ago(then: datetime, now: datetime) -> str:
    """Return how long ago it was, such as "yesterday" or "3 weeks ago". Give both in local time."""
    days = (now.date() - then.date()).days
    for size, unit in ((365, "year"), (30, "month"), (7, "week"), (1, "day")):
        if days >= 2 * size:
            return f"{days // size} {unit}s ago"
    return "yesterday" if days == 1 else "today"


def local_range(span: "Range", zone: tzinfo) -> str:
    start = "the beginning" if span.start == FIRST_TS else local_time(span.start, zone)
    end = "the end" if span.end == LAST_TS else local_time(span.end, zone)
    return f"{start} to {end} ({zone})"


def local_days(span: "Range", zone: tzinfo) -> str:
    """Format a range as in "Fri 24 July 2026", with the hours if it is less than a day."""
    start, end = (parse_ts(ts).astimezone(zone) for ts in (span.start, span.end))
    last = end - timedelta.resolution
    first_day, last_day = (f"{day:%a} {day.day} {day:%B %Y}" for day in (start, last))
    if end - start < timedelta(days=1):
        return f"{first_day}, {start:%H:%M} to {end:%H:%M}"
    return first_day if first_day == last_day else f"{first_day} to {last_day}"


def project_name(folder: str) -> str:
    """Return the last part of a path from any system."""
    return folder.replace("\\", "/").rstrip("/").rpartition("/")[2] or folder


def project_names(projects: "Iterable[str]") -> dict[str, str]:
    """Return, for each project, the shortest end of its path that no other has."""
    parts = {each: re.split(r"[/\\]", each.rstrip("/\\")) for each in projects}
    names = {}
    for project, own in parts.items():
        others = [each for other, each in parts.items() if other != project]
        size = next((n for n in range(1, len(own)) if all(x[-n:] != own[-n:] for x in others)), 0)
        names[project] = "/".join(own[-size:]) if size else project
    return names


def how_it_was_read(result: "Result | Sessions", zone: tzinfo) -> list[str]:
    """Return a line each for the time, the words and every note."""
    lines = []
    if result.range:
        phrase = "" if result.range.phrase == NARROWED else f'"{result.range.phrase}" is '
        lines.append(f"Time: {phrase}{local_range(result.range, zone)}")
    if result.terms:
        lines.append(f"Words: {', '.join(result.terms)}")
    return lines + [f"Note: {note}" for note in result.notes]


def labels(line: "Hit | Line", zone: tzinfo) -> list[str]:
    """Return what sets a line apart from speech that matches inside the range."""
    found = [] if line.type == "text" else [line.type]
    if line.withdrawn:
        found.append("withdrawn")
    if getattr(line, "match", None) == "context":
        found.append("context")
    similarity = getattr(line, "similarity", None)
    if similarity is not None:
        found.append(f"semantic {similarity:.2f}")
    about = getattr(line, "about", None)
    if about:
        found.append(f'"{visible(one_line(about.phrase, 60))}" = {local_days(about, zone)}')
    elif not getattr(line, "in_range", True):
        found.append("outside the range")
    return found


def whereabouts(session: "Session") -> str:
    """Return a line's project and session, in the forms that the filters take."""
    where = f"session {one_line(session.short_id, 60)}"
    if session.project:
        where = f"{one_line(project_name(session.project), 40)}, {where}"
    return visible(where)


def folded(line: "Line", width: int) -> str:
    """Format a call or result on one line. A path loses its start, not its file's name."""
    text = re.sub(
        r"(?<![\w/.:])(?:~|[A-Za-z]:)?(?:[/\\][^\s/\\]+){2,}(?=(?:[/\\][^\s/\\]+){2})",
        "…",
        line.text[: width * 20],
    )
    if line.role != "assistant":
        text = f"{line.actor} → {text}"
    return visible(one_line(without_colours(text), width))


def by_day_and_project(
    found: "Sessions", zone: tzinfo
) -> "dict[tuple[date, str | None], list[Session]]":
    """Group conversations by project and by the day on which they, or the range, ended."""
    groups: dict[tuple[date, str | None], list[Session]] = {}
    for session in found:
        day = last_day(session, found.range, zone)
        groups.setdefault((day, session.project), []).append(session)
    return groups


def last_day(session: "Session", span: "Range | None", zone: tzinfo) -> date:
    """Return the day on which a conversation ended, or the range did if that is earlier."""
    ended = parse_ts(session.last_ts)
    if span:
        ended = min(ended, parse_ts(span.end) - timedelta.resolution)
    return ended.astimezone(zone).date()


def repeat_lines(repeat: "Repeat", zone: tzinfo) -> list[str]:
    """Return a heading with a repeat's count and dates, and then its words."""
    days = dict.fromkeys(local_time(x, zone, "%Y-%m-%d") for x in (repeat.first_ts, repeat.last_ts))
    kind = "Error" if repeat.kind == "error" else "Said"
    lines = [f"{kind} {repeat.summary}, {' to '.join(days)}"]
    lines.append(f"#{repeat.id} {one_line(repeat.text, 200)}")
    if repeat.fix:
        lines.append(f"{repeat.fix_label}: #{repeat.fix_id} {one_line(repeat.fix, 120)}")
    return lines + [f"Also: {one_line(text, 120)}" for text in repeat.wordings[:2]]


def reach_of(marker: "Marker") -> str:
    """Return whose models are told of a marker, such as "in billing"."""
    if marker.project is None:
        return "for all projects"
    return f"in {one_line(project_name(marker.project), 40)}" if marker.project else "in no project"


def by_priority(markers: "Iterable[Marker]") -> "list[Marker]":
    """Return the markers, the most urgent first and then the newest."""
    newest_first = sorted(markers, key=lambda marker: (marker.ts, marker.id), reverse=True)
    return sorted(newest_first, key=lambda marker: marker.urgency)


def parse_moment(name: str, text: Any, zone: tzinfo) -> datetime:
    """Parse the ISO time given for the option `name`. One with no offset is read in `zone`."""
    try:
        parsed = datetime.fromisoformat(text)
    except (TypeError, ValueError):
        raise BadInput(f"{name} must look like 2026-07-23T15:00, not {text!r:.80}.") from None
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=zone)


def install_command(*packages: str) -> str:
    """Return the command that adds packages to this installation, whichever tool made it."""
    listed = " ".join(packages)
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    if os.path.exists(os.path.join(sys.prefix, "pipx_metadata.json")):
        return f"pipx inject {os.path.basename(sys.prefix)} {listed}"
    if os.path.exists(os.path.join(sys.prefix, "uv-receipt.toml")):
        return f"uv pip install --python {python} {listed}"
    return f"{python} -m pip install {listed}"
