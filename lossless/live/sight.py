"""What a model has before it, and what is added to that."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from lossless.recall.result import Hit

_LOST = "lost"


class Context(NamedTuple):
    """What to put before a model. Both are empty when the memory stays silent."""

    text: str = ""
    hits: tuple["Hit", ...] = ()  # the lines that the message called for, in order of time


class Sight:
    """What the model of one conversation can see, so that it is told nothing twice."""

    def __init__(
        self,
        *,
        shown: Iterable[int] = (),
        compacted: str = "",
        markers: str | None = None,
        holds: Callable[[int], bool] = lambda line: False,
    ) -> None:
        self.shown = set(shown)  # the lines that it was reminded of
        self.compacted = compacted  # when it last lost sight of what had been said, if ever
        self.markers = markers  # a digest of the markers as it was last shown them
        self.holds = holds  # whether its transcript has a line, as a fork has its original's

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Sight":
        return cls(
            shown=stored.get("shown", ()),
            compacted=stored.get("compacted", ""),
            markers=stored.get("markers"),
        )

    def to_json(self) -> dict[str, Any]:
        return {"shown": sorted(self.shown), "compacted": self.compacted, "markers": self.markers}

    def note_compaction(self, ts: str) -> None:
        """Record that the model lost all that it had been told, unless that is known already."""
        if ts > self.compacted:
            self.compacted, self.markers, self.shown = ts, _LOST, set()
