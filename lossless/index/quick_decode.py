"""A fast reading of ordinary log lines. What it declines, `Record.from_line` decides."""

from typing import Any, Literal

import msgspec

from lossless.store.record import is_timestamp


class _Line(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    ts: str
    actor: str
    role: Literal["user", "assistant", "system"]
    type: Literal["text", "action", "meta"]
    text: str
    model: str | None
    session: str


_decode = msgspec.json.Decoder(_Line).decode


def common_fields(line: bytes, day: str) -> tuple[Any, ...] | None:
    """Return a line's fields, or None if it is damaged or has a lone surrogate."""
    try:
        record = _decode(line)
    except (ValueError, msgspec.MsgspecError, RecursionError):
        return None
    sound = record.ts.startswith(day) and is_timestamp(record.ts)
    return msgspec.structs.astuple(record) if sound else None
