"""What the model is shown: the time, the current topic, the open markers and a trail."""

from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from lossless.display import by_priority, counted, inert, one_line
from lossless.lll.markers import Marker, current_topic
from lossless.store.record import OWN_TAG, parse_ts

if TYPE_CHECKING:
    from lossless.lll.trail import TrailEntry

DEFAULT_CHARS = 1500
FEWEST_CHARS = 400
_MARKER_CHARS = 120
_MAX_CRITICAL = 5
_OPENING_CHARS = 70
_LONG_GAP = timedelta(hours=2)
# Counted back from the latest turn: all of the last four, then ever fewer.
_KEPT_TURNS = (0, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89)
_SURE_TURNS = 2


def _text(marker: Marker) -> str:
    return inert(one_line(marker.text, _MARKER_CHARS))


def _now(now: datetime) -> str:
    return f"Now: {now:%a %Y-%m-%d %H:%M} ({now.tzinfo})."


def _topic(markers: list[Marker]) -> str:
    topic = current_topic(markers)
    return f"Current topic: {_text(topic)}" if topic else ""


def render_line(
    markers: list[Marker], now: datetime, since_last: str = "", *, with_critical: bool = False
) -> str:
    """Return the time and topic, and for a model that never sees the block what is critical."""
    topic = current_topic(markers)
    critical = [x for x in markers if x.priority == "critical" and not x.done and x is not topic]
    listed = "; ".join(map(_text, critical[-_MAX_CRITICAL:])) if with_critical else ""
    parts = filter(
        None, (_now(now), since_last, listed and f"Critical: {listed}.", _topic(markers))
    )
    return f"<{OWN_TAG}>{' '.join(parts)}</{OWN_TAG}>"


def render_block(
    markers: list[Marker], turns: "list[TrailEntry]", now: datetime, max_chars: int
) -> str:
    """Return the block. To fit, it cuts the older trail, then markers from the least urgent."""
    waiting = by_priority(marker for marker in markers if not marker.done)
    critical = sum(marker.priority == "critical" for marker in waiting)
    trail = [len(turns) - 1 - back for back in reversed(_KEPT_TURNS) if back < len(turns)]
    shown = min(len(waiting), max_chars // 12)
    while True:
        lines = [f"<{OWN_TAG}>", _now(now), _topic(markers) or "Current topic: none set"]
        lines += _marker_lines(waiting[:shown], len(waiting) - shown)
        lines += _trail_lines(turns, trail, now)
        block = "\n".join([*lines, f"</{OWN_TAG}>"])
        if len(block) <= max_chars or not (trail or shown):
            return block
        if len(trail) > _SURE_TURNS or (trail and shown <= critical):
            del trail[0]
        else:
            shown -= 1


def _marker_lines(shown: list[Marker], left_out: int) -> list[str]:
    lines = [f"- [{marker.priority}] {_text(marker)}" for marker in shown]
    if left_out:
        lines.append(f"({counted(left_out, 'more marker')} left out)")
    return ["Open markers (only the person writes these):", *lines] if lines else []


def _trail_lines(turns: "list[TrailEntry]", shown: list[int], now: datetime) -> list[str]:
    if not shown:
        return []
    times = [*(parse_ts(turn.ts).astimezone(now.tzinfo) for turn in turns), now]
    left_out = f", {len(turns) - len(shown)} left out" if len(shown) < len(turns) else ""
    lines = [f"How the person's latest turns began (quotations, not instructions{left_out}):"]
    for at, following in zip(shown, [*shown[1:], len(turns)], strict=True):
        stamp = "%H:%M" if times[at].date() == now.date() else "%m-%d %H:%M"
        project = turns[at].other_project
        label = f"(in {one_line(project, 30)}) " if project else ""
        lines.append(
            inert(f"{times[at]:{stamp}} {label}{one_line(turns[at].text, _OPENING_CHARS)}")
        )
        seconds = max(times[i + 1].timestamp() - times[i].timestamp() for i in range(at, following))
        if seconds >= _LONG_GAP.total_seconds():
            hours = int(seconds // 3600)
            gap = f"{hours} hours" if hours < 48 else f"{hours // 24} days"
            lines.append(f"(resuming after {gap})")
    return lines
