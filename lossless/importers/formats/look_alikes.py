"""Files that would pass for a known format, and be half imported."""

from lossless.importers import json_stream
from lossless.importers.source import Source


def name_of(source: Source) -> str | None:
    for entry in json_stream.first_objects(source):
        message = entry.get("message")
        if not isinstance(message, dict):
            continue
        if "parentUuid" in entry and "parts" in message and "content" not in message:
            return "Qwen Code"
        if entry.keys() == {"role", "message"} and "content" in message:
            return "Cursor"
    return None
