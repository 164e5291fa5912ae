"""What the dialects translate into."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lossless.importers.usage import without
from lossless.log.companions import Tokens, whole_number

Json = dict[str, Any]


class Slot(NamedTuple):
    """Where a message's content lies in its request."""

    holder: Json
    name: str = "content"
    part_type: str = "text"

    def add(self, text: str) -> None:
        if isinstance(self.holder[self.name], list):
            self.holder[self.name].append({"type": self.part_type, "text": text})
        else:
            self.holder[self.name] += f"\n\n{text}"


class File(NamedTuple):
    """A part that is no text: its content in base64, or else the part as it was sent."""

    part: Any
    base64: str = ""
    media_type: str = ""

    @classmethod
    def of(cls, part: Json) -> "File":
        source = part.get("source")
        if isinstance(source, dict) and source.get("type") == "base64":
            return cls(part, str(source.get("data")), str(source.get("media_type")))
        url = part.get("image_url") or part.get("file_data") or part.get("file")
        url = url.get("url") or url.get("file_data") if isinstance(url, dict) else url
        kind, _, data = str(url).partition(";base64,")
        return cls(part, data, kind.removeprefix("data:"))


class Message(NamedTuple):
    role: str  # "user" or "assistant" for what may be speech, "tool", or else "system"
    text: str
    slot: Slot | None = None
    files: tuple[File, ...] = ()
    name: str | None = None  # of its speaker or, for a tool's result, the call's id

    @classmethod
    def of(cls, role: Any, content: Any, slot: Slot | None = None, name: Any = None) -> "Message":
        """Make one from a content that is a text, or a list of parts."""
        role = role if role in ("user", "assistant", "tool") else "system"
        name = None if name is None else str(name)
        if not isinstance(content, list):
            return cls(role, "" if content is None else str(content), slot, (), name)
        texts = [part["text"] for part in content if isinstance(part.get("text"), str)]
        files = (part for part in content if not isinstance(part.get("text"), str))
        return cls(role, "\n".join(texts), slot, tuple(map(File.of, files)), name)


class Asked(NamedTuple):
    """A request."""

    messages: list[Message]
    is_streamed: bool
    model: str
    chat: str | None = None  # the app's own id for the conversation
    follows: str | None = None  # the id of a reply, where the server keeps the history
    is_task: bool = False  # the app says that it asks for itself


@dataclass
class Call:
    id: str = ""
    name: str = ""
    arguments: str = ""


@dataclass
class Choice:
    text: str = ""
    thinking: str = ""
    calls: dict[Any, Call] = field(default_factory=lambda: defaultdict(Call))


@dataclass
class Reply:
    choices: dict[int, Choice] = field(default_factory=lambda: defaultdict(Choice))
    model: str | None = None
    tokens: Tokens | None = None
    id: str | None = None  # if a later request may name it
    is_done: bool = False


class Dialect(NamedTuple):
    read_request: Callable[[Json], Asked]
    read_event: Callable[[Json, Reply], None]  # of a stream, or the whole of an answer


class ReplyReader:
    """Gathers a reply from its bytes: one JSON value, server-sent events, or lines of JSON."""

    def __init__(self, dialect: Dialect, *, is_a_stream: bool) -> None:
        self.reply = Reply()
        self._dialect = dialect
        self._is_a_stream = is_a_stream
        self._rest = bytearray()

    def feed(self, chunk: bytes) -> None:
        self._rest += chunk
        if self._is_a_stream and b"\n" in chunk:
            *lines, self._rest = self._rest.split(b"\n")
            for line in lines:
                self._take(line)

    def end(self) -> Reply:
        self._take(self._rest)
        self._rest = bytearray()
        return self.reply

    def _take(self, line: bytearray) -> None:
        content = line.removeprefix(b"data:").strip()
        self.reply.is_done |= content == b"[DONE]"
        # What cannot be read is relayed all the same, and the next request brings its text.
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            if content.startswith(b"{"):
                self._dialect.read_event(json.loads(content), self.reply)


def texts_in(content: Any) -> Iterator[str]:
    """Yield a text, or the texts of a list of parts."""
    if isinstance(content, str):
        yield content
    for part in content if isinstance(content, list) else ():
        yield part.get("text") or part.get("refusal") or ""


def as_text(arguments: Any) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def openai_tokens(usage: Json, sent: str, answered: str) -> Tokens:
    """Return a usage that has these two names, and counts the cache within the first."""
    details = usage.get(f"{sent}_tokens_details") or {}
    read, written = (whole_number(details.get(x)) for x in ("cached_tokens", "cache_write_tokens"))
    fresh = without(usage.get(f"{sent}_tokens"), read, written)
    return Tokens(fresh, whole_number(usage.get(f"{answered}_tokens")), read, written)
