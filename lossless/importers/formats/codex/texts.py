"""Whose words a text in a rollout holds."""

import json
import re
from typing import Any

from lossless.importers.formats import typed_text
from lossless.importers.formats.content import unwrapped
from lossless.importers.formats.typed_text import Segment
from lossless.importers.source import SourceLine
from lossless.store.record import PLAN_PREFIXES

_WHOLE_ELEMENT = re.compile(r"\s*<([\w ]+)[^<>]*>.*</\1>\s*\Z", re.DOTALL)
_INSTRUCTIONS = re.compile(
    r"\s*(?:</?image\b[^<>]*>\s*\Z|# AGENTS\.md instructions"
    r"|Another language model started to solve this problem)"
)
_CITATION = re.compile(r"\s*<oai-mem-citation>.*?</oai-mem-citation>", re.DOTALL)
_STRING = r'("(?:[^"\\]|\\.)*+")'
_PLAN = re.compile(r"<proposed_plan>.*?</proposed_plan>", re.DOTALL)


def may_be_injected(text: str) -> bool:
    """Return whether Codex may have written a user item that no event shows as typed."""
    return bool(_WHOLE_ELEMENT.match(text) or _INSTRUCTIONS.match(text))


def is_persons_markup(text: str) -> bool:
    # Codex names its own elements with several words.
    element = _WHOLE_ELEMENT.match(text)
    return bool(element and element[1].isalnum() and element[1] not in ("skill", "INSTRUCTIONS"))


def parts_of_prompt(text: str) -> list[Segment]:
    return (
        [Segment("action", text)] if text.startswith(PLAN_PREFIXES[1:]) else typed_text.split(text)
    )


def parts_of_answer(text: str) -> list[Segment]:
    if text.strip() == "<EXTERNAL SESSION IMPORTED>":
        return [Segment("meta", text)]
    citations = [Segment("meta", citation) for citation in _CITATION.findall(text)]
    return [Segment("text", _CITATION.sub("", text)), *citations]


def gist(text: str) -> str:
    """Return what the two copies of a message have in common."""
    return " ".join(_PLAN.sub("", _CITATION.sub("", text)).split())


def answers_in(output: Any) -> list[str]:
    """Return the person's answers in the output of `request_user_input`."""
    answers = unwrapped(output)
    answers = answers.get("answers") if isinstance(answers, dict) else None
    found: list[Any] = []
    for each in answers.values() if isinstance(answers, dict) else ():
        found += each.get("answers", ()) if isinstance(each, dict) else [each]
    return [text.removeprefix("user_note: ") for text in found if isinstance(text, str)]


def compaction_in(line: SourceLine) -> dict[str, Any] | None:
    """Return a `compacted` line without the history that it repeats, which can pass the limit."""
    head, tail = (each.decode("utf-8", "replace") for each in (line.raw, line.tail))
    opening = re.search(r'"timestamp": ?"([^"]+)".{0,100}?"type": ?"compacted"', head[:300])
    if not (opening and tail.rstrip().endswith("}")):
        return None
    # The summary is its `message`, or else the last text of its history.
    found = re.findall(f'"message": ?{_STRING}', head)[:1] + re.findall(
        f'"message": ?{_STRING}', tail
    )
    summaries = map(json.loads, found + re.findall(f'"text": ?{_STRING}', tail)[-1:])
    payload = {"message": next(filter(None, summaries), "")}
    return {"timestamp": opening[1], "type": "compacted", "payload": payload}
