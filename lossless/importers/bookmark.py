"""How far the reading of one source has come."""

from base64 import b64decode, b64encode
from typing import Any

from lossless.log.claims import Claims, DayMark
from lossless.log.restating import ForgottenFacts

DIGEST_BYTES = 8
# Up to this many look-ups, searching the bytes is quicker than building a set.
_FEW_LOOKUPS = 200


class Seen:
    """Digests of what a source has said so far, by which its reader knows a repeat."""

    def __init__(self, packed: bytes = b"") -> None:
        self._packed = packed
        self._digests: set[bytes] = set()

    def is_repeat(self, digest: bytes) -> bool:
        """Record a digest, and return whether it was seen before."""
        if self._packed and len(self._digests) > _FEW_LOOKUPS:
            starts = range(0, len(self._packed), DIGEST_BYTES)
            self._digests.update(self._packed[start : start + DIGEST_BYTES] for start in starts)
            self._packed = b""
        if digest in self._digests or digest in self._packed:
            return True
        self._digests.add(digest)
        return False

    def packed(self) -> bytes:
        return self._packed + b"".join(self._digests)


class Bookmark:
    def __init__(self) -> None:
        self.offset = 0
        self.line = 0
        self.reader_state: dict[str, Any] | None = {}
        self.last_prompt: list[str] = []  # its session and time
        self.compacted = ""  # when a summary last took the place of what had been said
        self.seen = Seen()
        self.claims = Claims()
        self.forgotten_facts = ForgottenFacts()
        self.calls: dict[str, Any] = {}  # the state of `ToolCalls`
        self.usage: dict[str, Any] = {}  # and of `Usage`
        self.model_prompts: set[str] = set()
        # Strings of the source that the log has forgotten, and that a cursor must not write down.
        self.forgotten: set[str] = set()
        self.left_out = False  # `exclude` kept something out
        self.is_waiting = False  # something was read that is not stored yet
        # For a database of conversations: how each stood when it was read, and the epoch time
        # before which none is wanted.
        self.versions: dict[str, str] = {}
        self.since = 0.0

    def place_as_json(self) -> dict[str, Any]:
        """Return what only a reader that goes on needs. It grows with the source."""
        return {
            "offset": self.offset,
            "line": self.line,
            "reader": self.reader_state,
            "last_prompt": self.last_prompt,
            "seen": b64encode(self.seen.packed()).decode(),
            "claims": self.claims.lines_as_json(),
            "labelled": self.claims.labelled_as_json(),
            "calls": self.calls,
            "usage": self.usage,
            "forgotten_facts": self.forgotten_facts.by_session,
        }

    @classmethod
    def from_json(cls, place: dict[str, Any], marks: dict[str, DayMark]) -> "Bookmark":
        bookmark = cls()
        bookmark.offset, bookmark.line = place["offset"], place["line"]
        bookmark.reader_state = place["reader"]
        bookmark.last_prompt = place["last_prompt"]
        bookmark.seen = Seen(b64decode(place["seen"]))
        bookmark.claims = Claims.from_json(marks, place["claims"], place["labelled"])
        bookmark.calls, bookmark.usage = place["calls"], place["usage"]
        bookmark.forgotten_facts = ForgottenFacts(place["forgotten_facts"])
        return bookmark
