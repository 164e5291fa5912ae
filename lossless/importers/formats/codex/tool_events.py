"""A rollout's calls and outputs, and the events that tell how each call ended."""

import re
from typing import Any

from lossless.importers.call_results import Piece
from lossless.importers.formats.content import data_url, unwrapped, without_binary
from lossless.importers.sink import Sink
from lossless.importers.source import Source
from lossless.toolcalls.arguments import plain
from lossless.toolcalls.calls import Call

_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,10})$", re.MULTILINE)
_OUTCOMES = {"completed": False, "failed": True, "declined": True}
_CALLS_OWN_FIELDS = {"type", "id", "call_id", "name", "namespace", "status", "result"}
_CALLS_OWN_FIELDS |= {"arguments", "input", "action", "internal_chat_message_metadata_passthrough"}


class Tools:
    """`state` is plain JSON, which it keeps up to date for a cursor.

    `exec` runs a script, and its result is only what that printed. Each command of the script has
    an event with the whole output, under an id of its own. It is kept if the result lacks it.
    """

    def __init__(self, source: Source, sink: Sink, state: dict[str, Any]) -> None:
        self._sink = sink
        # The digests of each open script's commands.
        self._scripts: dict[str, list[str]] = state.setdefault("scripts", {})
        # For the offset of each event whose output waits: its script, if that is known.
        self._waiting: dict[str, str | None] = state.setdefault("waiting", {})
        self._outputs = {
            at: _output_in(source.entry_at(int(at))["payload"]) for at in self._waiting
        }

    def call(self, item: dict[str, Any]) -> list[Piece]:
        """Return the call's piece, and that of its result if it carries one, as for a picture."""
        given = unwrapped(item.get("arguments") or item.get("input") or item.get("action"))
        name = "__".join(filter(None, (item.get("namespace"), item.get("name", item["type"]))))
        call_id, sink = item.get("call_id") or item.get("id"), self._sink
        if name == "exec":
            commands = Call(0, name, given).commands
            self._scripts[str(call_id)] = [sink.digest(each).hex() for each in commands]
        own = {key: x for key, x in item.items() if x and key not in _CALLS_OWN_FIELDS}
        call = sink.tools.call(call_id, name, given or own)
        pieces = [call if given else call._replace(misread_as=name)]
        if result := item.get("result"):
            text = sink.base64_blob(result) if "image" in name else self._as_text(result)
            failed = _OUTCOMES.get(str(item.get("status")))
            pieces.append(
                sink.tools.result(call_id or name, text, failed=failed)._replace(is_new=True)
            )
        return pieces

    def result(self, item: dict[str, Any]) -> list[Piece]:
        """Return the result's piece, and one for each output of its commands that it lacks."""
        call_id, output = str(item.get("call_id")), item.get("output", item)
        blocks = output if isinstance(output, list) else [output]
        values = [x.get("text", x) if isinstance(x, dict) else x for x in blocks]
        text = "\n".join(map(self._as_text, values))
        codes = [code for value in values for code in _exit_codes(unwrapped(value))]
        piece = self._sink.tools.result(
            call_id,
            text,
            failed=True if text.startswith("Script failed") else None,
            exit_code=next(filter(None, codes), 0) if codes else None,
        )
        former = content_as_text(output, self._sink)
        pieces = [piece._replace(former_text=former) if former != piece.text else piece]
        self._scripts.pop(call_id, None)
        for at, script in list(self._waiting.items()):
            is_there = self._outputs[at].strip() in text
            if is_there or script == call_id:
                del self._waiting[at]
                if not (is_there or piece.former_text):
                    pieces.append(piece._replace(text=self._outputs[at], is_new=True))
        return pieces

    def ended(self, payload: dict[str, Any], offset: int) -> None:
        """Take in an event that may tell how a call ended."""
        event = payload.get("item", payload)
        failed = _OUTCOMES.get(str(event.get("status")))
        if isinstance(event.get("success"), bool):
            failed = not event["success"]
        result = event.get("result")
        if isinstance(result, dict) and result.keys() & {"Ok", "Err"}:
            failed = "Err" in result or bool(
                isinstance(result["Ok"], dict) and result["Ok"].get("isError")
            )
        call_id, command = event.get("call_id") or event.get("id"), Call(0, "shell", event).command
        if command and self._scripts and not self._sink.tools.tool_of(call_id):
            call_id = self._script_of(command)
            if output := _output_in(payload):
                self._waiting[str(offset)], self._outputs[str(offset)] = call_id, output
        self._sink.tools.ended(call_id, failed=failed, exit_code=event.get("exit_code"))

    def end_turn(self) -> list[Piece]:
        """Return the outputs that no result has come for."""
        outputs = [self._outputs[at] for at in self._waiting]
        self._waiting.clear()
        self._scripts.clear()
        return [Piece("system", "action", output, "exec", is_new=True) for output in outputs]

    def _script_of(self, command: str) -> str | None:
        digest = self._sink.digest(command).hex()
        naming = [key for key, digests in self._scripts.items() if digest in digests]
        # A script may compute its commands.
        scripts = naming or [key for key, digests in self._scripts.items() if not digests]
        return scripts[0] if len(scripts) == 1 else None

    def _as_text(self, value: Any) -> str:
        if isinstance(value, dict) and isinstance(value.get("image_url"), str):
            return data_url(value["image_url"], self._sink)
        # JSON stays as printed, unless its escapes glue words together or it holds a picture.
        if isinstance(value, str) and re.search(r'\\[nrtu]|"mime_?[tT]ype"', value):
            value = unwrapped(value)
        return plain(without_binary(value, self._sink))


def _output_in(payload: dict[str, Any]) -> str:
    return plain(payload.get("item", payload).get("aggregated_output"))


def content_as_text(value: Any, sink: Sink) -> str:
    """Return the text of a content block, or of a list of them, with pictures moved to blobs."""
    if isinstance(value, list):
        return "\n".join(content_as_text(each, sink) for each in value)
    if isinstance(value, dict) and isinstance(value.get("image_url"), str):
        return data_url(value["image_url"], sink)
    return plain(value.get("text", value) if isinstance(value, dict) else value)


def _exit_codes(value: Any) -> list[int]:
    """Return the exit codes that Codex states, in a field or in the header above the output."""
    if isinstance(value, str):
        header, found, _ = value[:500].partition("Output:")
        return list(map(int, _EXIT_CODE.findall(header))) if found else []
    if not (isinstance(value, dict) and "output" in value):
        return []
    metadata = value.get("metadata")
    code = (metadata if isinstance(metadata, dict) else value).get("exit_code")
    return [code] if type(code) is int else []
