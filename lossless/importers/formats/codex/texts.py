"""Whose words a text in a rollout holds."""

import json
import re
from contextlib import suppress
from typing import Any

from lossless.importers.formats import typed_text
from lossless.importers.formats.typed_text import Part

_WHOLE_ELEMENT = re.compile(r"\s*<([\w ]+)[^<>]*>.*</\1>\s*\Z", re.DOTALL)
_INSTRUCTIONS = re.compile(
    r"\s*(?:</?image\b[^<>]*>\s*\Z|# AGENTS\.md instructions"
    r"|Another language model started to solve this problem)"
)
_HAND_OFFS = ("PLEASE IMPLEMENT THIS PLAN:", "A previous agent produced the plan below")
_CITATION = re.compile(r"\s*<oai-mem-citation>.*?</oai-mem-citation>", re.DOTALL)
_PLAN = re.compile(r"<proposed_plan>.*?</proposed_plan>", re.DOTALL)


def may_be_injected(text: str) -> bool:
    """For a user item that no event shows to have been typed."""
    return bool(_WHOLE_ELEMENT.match(text) or _INSTRUCTIONS.match(text))


def is_persons_markup(text: str) -> bool:
    """Codex names its own elements with several words."""
    element = _WHOLE_ELEMENT.match(text)
    return bool(element and element[1].isalnum() and element[1] not in ("skill", "INSTRUCTIONS"))


def parts_of_prompt(text: str) -> list[Part]:
    return [Part("action", text)] if text.startswith(_HAND_OFFS) else typed_text.split(text)


def parts_of_answer(text: str) -> list[Part]:
    if text.strip() == "<EXTERNAL SESSION IMPORTED>":
        return [Part("meta", text)]
    citations = [Part("meta", citation) for citation in _CITATION.findall(text)]
    return [Part("text", _CITATION.sub("", text)), *citations]


def gist(text: str) -> str:
    """What the two copies of a message have in common."""
    return " ".join(_PLAN.sub("", _CITATION.sub("", text)).split())


def answers_in(output: Any) -> list[str]:
    """The person's, in the output of `request_user_input`."""
    answers = unwrapped(output)
    answers = answers.get("answers") if isinstance(answers, dict) else None
    found: list[Any] = []
    for each in answers.values() if isinstance(answers, dict) else ():
        found += each.get("answers", ()) if isinstance(each, dict) else [each]
    return [text.removeprefix("user_note: ") for text in found if isinstance(text, str)]


def unwrapped(value: Any) -> Any:
    """Arguments are often JSON inside a string."""
    if isinstance(value, str) and value.startswith('{"'):
        with suppress(ValueError):
            return json.loads(value)
    return value
