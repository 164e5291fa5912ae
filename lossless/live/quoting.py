"""Quoting remembered lines for a model, within a budget. Reminders and MCP's answers share it."""

from collections.abc import Callable, Iterable, Sequence
from datetime import tzinfo
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from lossless.display import OWN_TAG, counted, inert, local_time, one_line

if TYPE_CHECKING:
    from lossless import Hit, Line

L = TypeVar("L", bound="Hit | Line")
_ACTOR_CHARS = 30
_FEWEST_CHARS = 20


def framed(parts: Iterable[str]) -> str:
    """Return the parts inside the element by which Lossless knows its own output again."""
    return "\n".join([f"<{OWN_TAG}>", *parts, f"</{OWN_TAG}>"])


def quoted(text: str) -> str:
    """Return a text with a mark on each line, and unable to close the frame."""
    return "> " + inert(text).replace("\n", "\n> ")


def heading(line: "Hit | Line", zone: tzinfo, where: str, marks: Iterable[str]) -> str:
    """Return such as `#123 Tue 2026-07-21 21:00 user (kiln) [withdrawn]`."""
    parts = [f"#{line.id}", local_time(line.ts, zone), one_line(line.actor, _ACTOR_CHARS)]
    if where:
        parts.append(f"({where})")
    parts += (f"[{mark}]" for mark in marks)
    return inert(" ".join(parts))


def pins(lines: Sequence["Hit | Line"], left_out: int) -> str:
    """Return the pinned lines whole, in their frame, or "" if there are none."""
    entries = [
        quoted(x.text if x.role == "user" else f"({one_line(x.actor, _ACTOR_CHARS)}) {x.text}")
        for x in lines
    ]
    rest = [f"({counted(left_out, 'older pin')} left out)"] if left_out else []
    return framed(["Pinned by the person, to hold always:", *entries, *rest]) if lines else ""


def references(lines: Iterable["Hit | Line"], zone: tzinfo) -> str:
    """Return what the log keeps of a reminder: which lines it quoted."""
    return framed(["Quoted:", *(f"#{line.id} {local_time(line.ts, zone)}" for line in lines)])


def fitting(shorten: Callable[[int], str], room: int) -> str:
    """Return the longest text, near enough, whose quotation fits.

    `shorten` gives about so many characters of it.
    """
    width = room
    while True:
        text = shorten(width)
        size = len(quoted(text))
        if size <= room or width == 1:
            return text
        width = max(min(width * room // size, width - 4), 1)


def entries(
    lines: Sequence[L],
    *,
    room: int,
    heading: Callable[[L], str],
    shorten: Callable[[L, int], str],
    marks_cuts: bool = False,
) -> list[str]:
    """Return each line under its heading. Short lines come whole, and long ones share the rest."""
    by_id = {}
    for done, line in enumerate(sorted(lines, key=lambda line: len(line.text))):
        share = room // (len(lines) - done)
        title, text = heading(line), line.text
        if len(text) > share or len(title) + len(quoted(text)) + 2 > share:
            if marks_cuts:
                title += f" [cut from {len(text):,} characters]"
            text = fitting(partial(shorten, line), max(share - len(title) - 2, _FEWEST_CHARS))
        by_id[line.id] = f"{title}\n{quoted(text)}"
        room -= len(by_id[line.id]) + 1
    return [by_id[line.id] for line in lines]
