"""Adding a conversation's messages in order, for formats that need no special treatment of them."""

from collections.abc import Iterable
from typing import Any

from lossless.importers.call_results import Piece
from lossless.importers.formats import typed_text
from lossless.importers.formats.content import kept_whole
from lossless.importers.formats.typed_text import Segment
from lossless.importers.sink import Sink
from lossless.log.companions import Tokens
from lossless.store.record import Record


class Writer:
    """Writes at the time and in the session that its reader has reached.

    `state` is plain JSON, which it keeps up to date for a cursor.
    """

    def __init__(self, sink: Sink, source_name: str, state: dict[str, Any] | None = None) -> None:
        self._sink = sink
        self._source_name = source_name
        self._state = {} if state is None else state
        self.model: Any = None
        self.is_a_subagents = False
        sink.folder = self._state.get("folder")

    @property
    def ts(self) -> str:
        return str(self._state["ts"])

    @property
    def session(self) -> str:
        return str(self._state["session"])

    def at(self, ts: str, session: Any = None) -> None:
        """Move to this time and, if one is given, to this session."""
        self._state["ts"] = ts
        if session and str(session) != self._state.get("session"):
            self._state |= {"session": str(session), "is_described": False, "branch": None}

    def locate(self, folder: Any, branch: Any = None) -> None:
        """State the session's project, or that its folder or branch has changed."""
        state, sink = self._state, self._sink
        sink.folder = folder or sink.folder
        if self.is_a_subagents:  # it may work in a worktree of its own
            return
        if not state["is_described"]:
            self.describe(source=self._source_name, project=folder, branch=branch)
        else:
            if branch and branch != state["branch"]:
                self.describe(branch=branch)
            if folder and folder != state["folder"]:
                sink.move(self.ts, self.session, folder)
        state |= {"is_described": True, "folder": sink.folder, "branch": branch or state["branch"]}

    def describe(self, **facts: Any) -> None:
        self._sink.describe(self.ts, self.session, **facts)

    def say(self, role: str, text: str) -> None:
        """Add speech, without what a program put around it. A subagent's speech is an action."""
        if self.is_a_subagents:
            self.add(Piece(role, "action", text, "subagent"))
        elif role == "user":
            for kind, part in typed_text.split(text):
                self.add(Piece("user" if kind == "text" else "system", kind, part))
        else:
            self.add(Piece(role, "text", text))

    def say_in_parts(self, text: str, parts: list[Segment]) -> None:
        """Add a prompt of which only the `text` parts are the person's words."""
        if self.is_a_subagents:
            return self.say("user", text)
        whole = self._sink.record(self.ts, "user", "text", text, self.session)
        self._sink.put_parts(whole, [x for part in parts for x in _as_typed(part)])

    def answers(self, given: Iterable[Any]) -> None:
        """Add the person's answers to the assistant's questions, after the result that has them."""
        for text in given if not self.is_a_subagents else ():
            self.add(Piece("user", "text", str(text), is_new=True))

    def think(self, text: Any) -> None:
        self.add(Piece("assistant", "meta", text or ""))

    def notice(self, text: Any) -> None:
        """Add a program's own words."""
        self.add(Piece("system", "meta", text or ""))

    def summary(self, text: Any) -> None:
        """Add the summary that took the place of the conversation so far."""
        self.notice(text)
        if not self.is_a_subagents:
            self._sink.bookmark.compacted = self.ts

    def unknown(self, value: Any) -> None:
        """Keep something of an unknown kind whole."""
        self.add(kept_whole(value, self._sink))

    def call(self, call_id: Any, tool: Any, arguments: Any) -> None:
        self.add(self._sink.tools.call(call_id, tool, arguments))

    def result(self, call_id: Any, text: str, failed: bool | None, exit_code: Any = None) -> Record:
        """Add a call's result. An exit code other than 0 is a failure, whatever else is stated."""
        failed = True if exit_code else failed
        return self.add(self._sink.tools.result(call_id, text, failed=failed, exit_code=exit_code))

    def count(self, reply: Any, tokens: Tokens) -> None:
        self._sink.count_tokens(self.ts, self.session, self.model, reply, tokens)

    def add(self, piece: Piece) -> Record:
        return self._sink.add_piece(piece, self.ts, self.session, self.model)


def _as_typed(part: Segment) -> list[Segment]:
    return typed_text.split(part.text) if part.kind == "text" else [part]
