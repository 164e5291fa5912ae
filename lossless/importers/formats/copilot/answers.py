"""The pieces of an answer. Its parts are what the editor showed, and its rounds what the model did.

Only the rounds have a built-in tool's arguments and result, and only the parts tell how it ended.
"""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from lossless.display import project_name
from lossless.importers.call_results import Piece
from lossless.importers.formats.content import raw_json, unwrapped
from lossless.importers.sink import Sink
from lossless.toolcalls.arguments import call_text, plain

Part = dict[str, Any]

BOOKKEEPING_KINDS = ("mcpServersStarting", "prepareToolInvocation", "undoStop", "codeblockUri")
_INVOCATIONS = ("toolInvocation", "toolInvocationSerialized")
_EDITS = ("textEditGroup", "notebookEditGroup")


def pieces(request: dict[str, Any], sink: Sink) -> Iterator[Piece]:
    result = request.get("result") or {}
    parts = [{"value": x} if isinstance(x, str) else x for x in request.get("response") or []]
    parts = [part for part in parts if part.get("kind") not in BOOKKEEPING_KINDS]
    rounds = _Rounds(result.get("metadata") or {}, parts, sink)
    runs = [list(run) for _, run in groupby(parts, lambda part: _prose(part) is not None)]
    is_in_a_fence = False
    for run, following in zip(runs, [*runs[1:], []], strict=False):
        if _prose(run[0]) is None:
            yield from (piece for part in run for piece in _not_prose(part, rounds, sink))
            continue
        # Prose comes in several parts. The editor puts a fence of its own around an edit.
        text = shown = "".join(_prose(part) or "" for part in run)
        if is_in_a_fence:
            text = re.sub(r"\A\s*`{3,}[ \t]*\n?", "", text)
        is_unclosed = len(re.findall(r"(?m)^`{3,}", text)) % 2 == 1
        is_in_a_fence = is_unclosed and any(part.get("kind") in _EDITS for part in following)
        if is_in_a_fence:
            text = re.sub(r"\n?`{3,}\w*\s*\Z", "", text)
        yield Piece("assistant", "text", text if text.strip("`\n ") else "", misread_as=shown)
    yield from rounds.until(None)
    yield Piece("system", "meta", plain(result.get("errorDetails")))


def _prose(part: Part) -> str | None:
    kind = part.get("kind")
    if kind == "inlineReference":
        target = part.get("inlineReference") or {}
        return str(part.get("name") or target.get("name") or project_name(_path_in(target)))
    if kind in ("markdownContent", "markdownVuln"):
        return _words(part.get("content"))
    return part["value"] if kind is None and isinstance(part.get("value"), str) else None


def _not_prose(part: Part, rounds: "_Rounds", sink: Sink) -> Iterator[Piece]:
    kind = part.get("kind")
    if kind == "thinking":
        yield Piece("assistant", "meta", plain(part.get("value") or ""))
    elif kind in _INVOCATIONS:
        yield from rounds.until(part)
    elif kind == "textEditGroup":
        edits = [edit.get("text", "") for group in part.get("edits") or [] for edit in group]
        is_streamed = any(text.startswith("\n") or text.endswith("\n") for text in edits)
        arguments = {"file_path": _path_in(part), "content": "\n".join(edits)}
        former = call_text("edit", arguments)
        arguments["content"] = ("" if is_streamed else "\n").join(edits)
        yield sink.tools.call(None, "edit", arguments)._replace(misread_as=former)
        yield sink.tools.result("edit", "")
    else:
        yield Piece("assistant", "meta", raw_json(part))


class _Rounds:
    """The calls of an answer's rounds, handed out as the parts that showed them come by."""

    def __init__(self, metadata: dict[str, Any], parts: list[Part], sink: Sink) -> None:
        rounds = metadata.get("toolCallRounds") or []
        self._calls = [call for each in rounds for call in each.get("toolCalls") or []]
        self._results = metadata.get("toolCallResults") or {}
        self._sink = sink
        self._done = 0
        shown = [part for part in parts if part.get("kind") in _INVOCATIONS]
        # The two have different ids, and often different names for a tool.
        self._positions: dict[int, int] = {}
        for at, part in enumerate(shown):
            later = range(max(self._positions.values(), default=-1) + 1, len(self._calls))
            if len(shown) == len(self._calls):
                self._positions[id(part)] = at
            elif alike := [n for n in later if _shows(part, self._calls[n])]:
                self._positions[id(part)] = alike[0]

    def until(self, part: Part | None) -> Iterator[Piece]:
        """Yield the calls up to the one that this part showed, with their results. None ends."""
        position = len(self._calls) if part is None else self._positions.get(id(part))
        if position is None:
            assert part
            yield from self._only_shown(part)
            return
        for call in self._calls[self._done : position]:
            yield from self._pieces(call, None)
        if part:
            yield from self._pieces(self._calls[position], part)
        self._done = position + 1

    def _pieces(self, call: dict[str, Any], part: Part | None) -> Iterator[Piece]:
        tools, name = self._sink.tools, call.get("name") or "tool"
        piece = tools.call(call.get("id"), name, unwrapped(call.get("arguments")))
        former = call_text(part.get("toolId") or "tool", _shown_arguments(part)) if part else None
        yield piece._replace(misread_as=former, is_new=not part)
        result = self._results.get(call.get("id"))
        if result is None:
            yield from self._shown_results(part or {}, call.get("id") or name)
            return
        text = "\n".join("".join(_texts_in(each)) for each in result.get("content") or [])
        piece = tools.result(call.get("id") or name, text, **_outcome(part or {}))
        details, output = _shown_results(part or {})
        former = plain(output or (details if isinstance(details, dict) else None))
        yield piece._replace(former_text=former or None, is_new=True)

    def _only_shown(self, part: Part) -> Iterator[Piece]:
        name, arguments = part.get("toolId") or "tool", _shown_arguments(part)
        if len(self._positions) < len(self._calls):  # it is one of those, but nothing says which
            yield Piece("assistant", "meta", call_text(name, arguments))
            yield from (
                Piece("system", "meta", plain(x or None), name) for x in _shown_results(part)
            )
        else:
            yield self._sink.tools.call(part.get("toolCallId"), name, arguments)
            yield from self._shown_results(part, part.get("toolCallId") or name)

    def _shown_results(self, part: Part, call_id: str) -> Iterator[Piece]:
        texts = [plain(each) for each in _shown_results(part) if each]
        if texts:
            piece = self._sink.tools.result(call_id, "", **_outcome(part))
            yield from (piece._replace(text=text) for text in texts)
        else:
            self._sink.tools.ended(call_id, **_outcome(part))
            self._sink.tools.end_conversation()


def _shows(part: Part, call: dict[str, Any]) -> bool:
    if str(call.get("id")).partition("__vscode")[0] == part.get("toolCallId"):
        return True
    arguments, command = unwrapped(call.get("arguments")), _shown_arguments(part).get("command")
    if command and isinstance(arguments, dict):
        return bool(arguments.get("command") == command)
    names = str(part.get("toolId")).removeprefix("copilot_"), str(call.get("name"))
    shorter, longer = sorted((name.replace("_", "").lower() for name in names), key=len)
    return longer.startswith(shorter)


def _shown_arguments(part: Part) -> dict[str, Any]:
    data = dict(part.get("toolSpecificData") or {})
    command = data.pop("commandLine", None) or data.pop("command", None)
    data.pop("terminalCommandOutput", None)
    arguments = {
        "command": command.get("original") if isinstance(command, dict) else command,
        "description": _words(part.get("pastTenseMessage") or part.get("invocationMessage")),
        "details": data,
    }
    return {key: value for key, value in arguments.items() if value}


def _shown_results(part: Part) -> tuple[Any, Any]:
    return part.get("resultDetails"), (part.get("toolSpecificData") or {}).get(
        "terminalCommandOutput"
    )


def _outcome(part: Part) -> dict[str, Any]:
    details = part.get("resultDetails")
    state = (part.get("toolSpecificData") or {}).get("terminalCommandState") or {}
    failed = details.get("isError") if isinstance(details, dict) else None
    return {"failed": None if failed is None else bool(failed), "exit_code": state.get("exitCode")}


def _texts_in(node: Any) -> Iterator[str]:
    # A result is text, or a tree of prompt elements whose leaves are.
    if isinstance(node, str):
        yield node
    elif isinstance(node, list):
        for at, child in enumerate(node):
            if at and isinstance(child, dict) and child.get("lineBreakBefore"):
                yield "\n"
            yield from _texts_in(child)
    elif isinstance(node, dict):
        known = [node[key] for key in ("value", "node", "children", "text") if key in node]
        yield from _texts_in(known) if known or "ctor" in node else [plain(node)]


def _words(value: Any) -> str:
    return plain(value.get("value") if isinstance(value, dict) else value)


def _path_in(target: dict[str, Any]) -> str:
    uri = target.get("uri", target)
    return str(uri.get("fsPath") or uri.get("path") or "") if isinstance(uri, dict) else str(uri)
