"""Prompts typed while the model works. They wait in a queue, and may never get a line of their own.

A prompt is speech once a line delivers it, or once it has left the queue mid-turn and the model
has answered. Until then it can only be kept as `meta`, since a later line may still deliver it.
"""

import re
from typing import Any, NamedTuple

from lossless.importers.formats.content import text_blocks
from lossless.importers.sink import Sink
from lossless.importers.source import Source
from lossless.log.admission import Earlier
from lossless.store.record import SENT_PREFIX, UNSENT_PREFIX, Record

# Where a prompt stands.
_WAITING = "waiting"
_DELIVERED = "delivered"  # by a line that came before the queue let go of it
_DEQUEUED = "dequeued"  # sent as a turn of its own
_REMOVED = "removed"  # taken into the turn in progress

_COMMAND = r"(?s)<command-name>(.*?)</command-name>(?:.*?<command-args>(.*)</command-args>)?"


class Prompt(NamedTuple):
    ts: str
    session: str
    offset: int  # of its line. A cursor holds this in place of the text.
    status: str = _WAITING
    kept_as: str = ""  # the prefix under which it has been stored
    text: str = ""


class Queue:
    def __init__(self, source: Source, sink: Sink, state: list[list[Any]]) -> None:
        self._sink = sink
        self._prompts = [Prompt(*fields) for fields in state]
        for at, prompt in enumerate(self._prompts):
            self._prompts[at] = prompt._replace(text=_text_of(source.entry_at(prompt.offset)))

    def state(self) -> list[Prompt]:
        return [prompt._replace(text="") for prompt in self._prompts]

    def operate(self, entry: dict[str, Any], ts: str, session: str, offset: int) -> bool:
        """Follow a `queue-operation` line. False if the operation is unknown."""
        match entry.get("operation"):
            case "enqueue":
                self._prompts.append(Prompt(ts, session, offset, text=_text_of(entry)))
            case "dequeue":
                self._let_go("", _DEQUEUED)
            case "remove":
                self._let_go(_text_of(entry), _REMOVED)
            case "popAll":
                for prompt in self._take(_WAITING):
                    self._keep(prompt, UNSENT_PREFIX)
            case _:
                return False
        return True

    def deliver(self, message: str) -> Earlier | None:
        """Note the prompts that this message holds. Returns what they may have been stored as."""
        delivered = []
        message = _as_typed(message)
        for at, prompt in enumerate(self._prompts):
            rest = _without(message, prompt.text) if prompt.status != _DELIVERED else None
            if rest is not None:
                message = rest
                delivered.append(prompt)
                self._prompts[at] = prompt._replace(status=_DELIVERED)
                self._correct(prompt)
        gone = {prompt.offset for prompt in delivered if prompt.status != _WAITING}
        self._prompts = [prompt for prompt in self._prompts if prompt.offset not in gone]
        if len(delivered) != 1:
            return None
        (prompt,) = delivered
        same_as = (self._as_speech(prompt),) if prompt.status == _REMOVED else ()
        return Earlier(same_as, part_of=(self._as_unsent(prompt),))

    def answered(self) -> list[tuple[Prompt, Earlier]]:
        """Note that the model spoke.

        Return the prompts that reached it with no line of their own.
        """
        self._take(_DELIVERED)
        for prompt in self._take(_DEQUEUED):
            self._keep(prompt, SENT_PREFIX)
        removed = self._take(_REMOVED)
        for prompt in removed:
            self._correct(prompt)
        return [(prompt, Earlier(part_of=(self._as_unsent(prompt),))) for prompt in removed]

    def finish(self, *, is_over: bool) -> None:
        # The prompts stay in the queue all the same, since the session may be resumed.
        for at, prompt in enumerate(self._prompts):
            prefix = SENT_PREFIX if prompt.status == _DEQUEUED else UNSENT_PREFIX
            if prompt.status == _DELIVERED or prompt.kept_as == prefix or not prompt.text:
                continue
            if is_over:
                self._keep(prompt, prefix)
                self._prompts[at] = prompt._replace(kept_as=prefix)
            else:
                self._sink.wait()

    def _let_go(self, text: str, status: str) -> None:
        """Take the prompt with this text out of the queue, or else the oldest."""
        for at, prompt in enumerate(self._prompts):
            if prompt.status in (_WAITING, _DELIVERED) and text in ("", prompt.text):
                if prompt.status == _DELIVERED or not prompt.text:
                    del self._prompts[at]
                else:
                    self._prompts[at] = prompt._replace(status=status)
                return

    def _take(self, status: str) -> list[Prompt]:
        taken = [prompt for prompt in self._prompts if prompt.status == status]
        self._prompts = [prompt for prompt in self._prompts if prompt.status != status]
        return taken

    def _keep(self, prompt: Prompt, prefix: str) -> None:
        if prompt.text and prompt.kept_as != prefix:
            unsent = (self._as_unsent(prompt),) if prefix == SENT_PREFIX else ()
            self._add(prompt, prefix, Earlier((self._as_speech(prompt),), part_of=unsent))

    def _correct(self, prompt: Prompt) -> None:
        """State that a prompt was sent after all, if an earlier import stored it as unsent."""
        if prompt.kept_as != SENT_PREFIX:
            earlier = Earlier(part_of=(self._as_unsent(prompt),), is_correction=True)
            self._add(prompt, SENT_PREFIX, earlier)

    def _add(self, prompt: Prompt, prefix: str, earlier: Earlier) -> None:
        text = prefix + prompt.text
        self._sink.add(prompt.ts, "user", "meta", text, prompt.session, earlier=earlier)

    def _as_unsent(self, prompt: Prompt) -> Record:
        text = UNSENT_PREFIX + prompt.text
        return self._sink.record(prompt.ts, "user", "meta", text, prompt.session)

    def _as_speech(self, prompt: Prompt) -> Record:
        """Return the record that format 1 stored for a removed prompt at the end of a file."""
        return self._sink.record(prompt.ts, "user", "text", prompt.text, prompt.session)


def _text_of(entry: dict[str, Any]) -> str:
    return text_blocks(entry.get("content") or "")


def _as_typed(message: str) -> str:
    # A slash command is queued as it was typed, and delivered as markup.
    command = re.search(_COMMAND, message) if "<command-" in message else None
    return f"{command[1]} {command[2] or ''}" if command else message


def _without(message: str, prompt: str) -> str | None:
    """Return the rest of a message that holds the prompt on lines of its own, or between tags."""
    prompt = prompt.strip()
    start = message.find(prompt) if prompt else -1
    while start >= 0:
        before, after = message[:start], message[start + len(prompt) :]
        if before.rstrip(" \t")[-1:] in "\n>" and after.lstrip(" \t")[:1] in ("", "\r", "\n", "<"):
            return before + after
        start = message.find(prompt, start + 1)
    return None
