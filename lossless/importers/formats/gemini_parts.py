"""The parts of a message in the Gemini API, which Gemini CLI and Qwen Code both write."""

import re
from typing import Any

from lossless.importers import originals
from lossless.importers.call_results import Piece
from lossless.importers.formats.content import raw_json
from lossless.importers.sink import Sink
from lossless.log.quotations import before_a_reminder
from lossless.store.record import Record
from lossless.toolcalls.arguments import plain

OUTCOMES = {"success": False, "error": True, "cancelled": True}
# The shell tool's own lines after a command's output. A failed command is a "success" too.
_EXIT_CODE = re.compile(
    r"(?m)^Exit Code: (-?\d{1,10})"
    r"(?:\n(?:Signal|Background PIDs|Process Group PGID): .*|\n</untrusted_context>)*\s*\Z"
)


def parts_in(content: Any) -> list[dict[str, Any]]:
    parts = content if isinstance(content, list) else [content] if content else []
    return [{"text": part} if isinstance(part, str) else part for part in parts]


def structured(part: dict[str, Any], role: str, sink: Sink) -> tuple[Any, Piece]:
    """Return the piece for a part that is no text, with the id of its call, if any.

    A result's part may hold the `call` that states how it ended.
    """
    call, result, data = map(part.get, ("functionCall", "functionResponse", "inlineData"))
    if call:
        return call.get("id"), sink.tools.call(
            call.get("id"), call.get("name", "tool"), call.get("args")
        )
    if result:
        return result.get("id"), _result(result, part.get("call", {}), sink)
    if data:
        return None, Piece(role, "action", sink.base64_blob(data["data"], data.get("mimeType", "")))
    return None, Piece(role, "meta", raw_json(part))


def keep_original(sink: Sink, result: Record, display: Any) -> None:
    """Keep a file's text before a change, which a result's display states."""
    if isinstance(display, dict) and "originalContent" in display:
        path = display.get("filePath") or display.get("fileName")
        originals.keep(sink, result, path, display["originalContent"], display.get("newContent"))


def _result(result: dict[str, Any], call: dict[str, Any], sink: Sink) -> Piece:
    response, tool = result.get("response"), result.get("name", "tool")
    text, failed = plain(response), OUTCOMES.get(str(call.get("status")))
    is_a_command = tool == "run_shell_command"
    code = _EXIT_CODE.search(before_a_reminder(text)[-500:]) if is_a_command else None
    if (code and int(code[1])) or (isinstance(response, dict) and response.get("error")):
        failed = True
    call_id = call.get("id") or result.get("id") or tool
    piece = sink.tools.result(call_id, text, failed=failed, exit_code=code and int(code[1]))
    return piece._replace(actor=tool)
