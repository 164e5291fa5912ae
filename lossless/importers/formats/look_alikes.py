"""Formats that Lossless does not read, and that would pass for one that it does."""

import re

from lossless.importers import json_stream
from lossless.importers.source import Source

_IFLOW_SESSION = r"session-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


def name_of(source: Source) -> str | None:
    for entry in json_stream.first_objects(source):
        if "parentUuid" in entry and re.fullmatch(_IFLOW_SESSION, str(entry.get("sessionId"))):
            return "iFlow CLI"
        if "ts" in entry and entry.get("type") in ("say", "ask") and entry["type"] in entry:
            return "Cline or Roo Code"
        is_a_request = entry.get("role") == "user" and isinstance(entry.get("content"), list)
        if is_a_request and re.search(r"(?s)<task>.*<environment_details>", str(entry["content"])):
            return "Cline or Roo Code"
    return None
