"""Pairing results with their calls by the source's own ids, and stating how each call ended."""

import re
from typing import Any, NamedTuple

from lossless.log.companions import About, whole_number
from lossless.log.quotations import before_a_reminder, references_to
from lossless.log.statements import Statements
from lossless.toolcalls.arguments import call_text, shape_of
from lossless.toolcalls.calls import Call

# By MCP, under a plugin's name too, or from a script that another tool runs.
_OWN_TOOL = r"(?:mcp_+)?(?:plugin_lossless_)?lossless[_.-]"
_OWN_TOOL += r"|(?s:exec(?:ute)?\n.*)\btools\.(?:mcp_+\w*lossless_|lossless\.)"  # from a script
_LOSSLESS = (
    r"""["'`]?(?:[^\s"']*/)?lossless(?:\.exe)?["']? (?:--home[ =](?:"[^"]*"|'[^']*'|\S+) )?"""
    r"""(?:recall|show|lll|sessions|export|digest)\b"""
)
_OWN_COMMAND = rf"""(?m)(?:^(?:\w+[\w.]*: )?|[;&|(] *|\brun |-m |-lc |\bcmd"?: ?){_LOSSLESS}"""
# A command that prints nothing but what Lossless does, perhaps through a filter.
_ONLY_OWN_COMMAND = (
    rf"\s*(?:cd [^;&|\n]+&& *)?(?:\S+ (?:run|-m) )?{_LOSSLESS}"
    r"""(?:"[^"`$]*"|'[^']*'|2>&1|[^;&\n"'`$])*\s*"""
)
# An exit code may be reported a little after the result.
_CLOSED_CALLS_KEPT = 20


class Piece(NamedTuple):
    """What a message adds to a record, beside its time and session."""

    role: str
    kind: str
    text: str
    actor: str | None = None
    label: str | None = None  # for a call or a result
    # What formats 1 and 2 made of it: the same in other words, a wrong text, or nothing.
    former_text: str | None = None
    misread_as: str | None = None
    is_new: bool = False
    reminder: str = ""  # what the hook had appended to a result


class _Known(NamedTuple):
    """What a cursor keeps of a call."""

    number: int
    call_id: str | None
    tool: str
    kind: str
    only_quotes: bool
    failed: bool | None = None
    exit_code: int | None = None


class ToolCalls:
    """Serves one source. `state` is plain JSON, which it keeps up to date for a cursor."""

    def __init__(self, statements: Statements, state: dict[str, Any]) -> None:
        self._statements = statements
        self._state = state
        self._open: dict[str, Any] = state.setdefault("open", {})
        self._closed: dict[str, Any] = state.setdefault("closed", {})

    @property
    def labels(self) -> set[str]:
        """The labels about which more may yet be stated."""
        return {f"call {number}" for number, *_ in (*self._open.values(), *self._closed.values())}

    def call(self, call_id: Any, tool: Any, arguments: Any, *, is_bare: bool = False) -> Piece:
        """Return a call's piece. One without an id is known by its tool, while it is the only one.

        A bare call's record is its arguments alone. Calls of Lossless itself are `meta`, so that
        its answers are not remembered as news.
        """
        key, text = str(call_id or tool), call_text(tool, arguments)
        is_own = "lossless" in text and (re.match(_OWN_TOOL, text) or re.search(_OWN_COMMAND, text))
        command = Call(0, str(tool), arguments).command if is_own else None
        if key not in self._open:
            self._state["count"] = self._state.get("count", 0) + 1
            self._open[key] = _Known(
                number=self._state["count"],
                call_id=str(call_id) if call_id else None,
                tool=str(tool),
                kind="meta" if is_own else "action",
                only_quotes=bool(command and re.fullmatch(_ONLY_OWN_COMMAND, command)),
            )
        known, bare = _Known(*self._open[key]), text[len(str(tool)) + 1 :]
        if is_bare:
            self._state_about(known, About(tool=str(tool)))
        if (shape := shape_of(arguments, bare)) is not None:
            self._state_about(known, About(shape=shape))
        kind = "meta" if is_own else "action"
        return Piece("assistant", kind, bare if is_bare else text, label=f"call {known.number}")

    def result(
        self, call_id: Any, text: str, *, failed: bool | None = None, exit_code: Any = None
    ) -> Piece:
        """Return the piece for a call's result, whose actor is the tool. It may be empty."""
        key = str(call_id)
        if key not in self._open:
            return Piece("system", "action", text, "tool")
        self.ended(key, failed=failed, exit_code=exit_code)
        known = self._closed[key] = _Known(*self._open.pop(key))
        if len(self._closed) > _CLOSED_CALLS_KEPT:
            del self._closed[next(iter(self._closed))]
        about = About(call=known.call_id, failed=known.failed, exit_code=known.exit_code)
        output = before_a_reminder(text) if isinstance(text, str) else text
        piece = Piece("system", known.kind, output, known.tool, f"result {known.number}")
        if output != text:
            piece = piece._replace(reminder=text[len(output) :], former_text=text)
        self._state_about(known, about, piece.label)
        if known.only_quotes and text and not known.failed:
            return piece._replace(text=references_to(text), former_text=text)
        return piece

    def ended(self, call_id: Any, *, failed: bool | None = None, exit_code: Any = None) -> None:
        """Note how a call ended, where the source tells that apart from the result."""
        key = str(call_id)
        calls = self._open if key in self._open else self._closed
        if key not in calls:
            return
        before, code = _Known(*calls[key]), whole_number(exit_code)
        if failed is None:
            failed = before.failed if code is None else code != 0
        # A script may run several commands, and the first that failed stands for it.
        code = before.exit_code or (before.exit_code if code is None else code)
        calls[key] = after = before._replace(failed=before.failed or failed, exit_code=code)
        if calls is self._closed and after != before:
            self._state_about(after, About(failed=after.failed, exit_code=after.exit_code))

    def tool_of(self, call_id: Any) -> str | None:
        """Return the tool of a call that waits for its result."""
        return _Known(*self._open[str(call_id)]).tool if str(call_id) in self._open else None

    def state_unanswered(self) -> None:
        """Keep what is known of the calls that have no result. One may still come."""
        for known in (_Known(*fields) for fields in self._open.values()):
            about = About(call=known.call_id, failed=known.failed, exit_code=known.exit_code)
            self._state_about(known, about)

    def end_conversation(self) -> None:
        """Drop the open calls, since the next conversation may reuse their ids."""
        self.state_unanswered()
        self._open.clear()
        self._closed.clear()

    def _state_about(self, known: _Known, about: About, results: str | None = None) -> None:
        self._statements.about_call(f"call {known.number}", about, results)
