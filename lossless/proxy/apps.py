"""What is known of the apps: the words that they put around a person's, and their own requests.

Whatever it misses is mended by the next request, which shows what was typed.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from typing import NamedTuple

from lossless.importers.formats import typed_text
from lossless.proxy.dialects.shapes import Asked, Message

_CHAT_HEADERS = ("x-openwebui-chat-id", "x-chat-id", "x-conversation-id", "x-session-id")
_TASK_HEADERS = ("x-openwebui-task", "x-task")
# SillyTavern ends its examples with this.
_CHAT_BEGINS = r"(?im)^\[Start a new (?:group )?chat(?:\. Group members: (.*))?.*\]$"
_NEXT_SPEAKER = r"\[Write the next reply only as (.+?)\.\]"
_CONTINUE = r"\[Continue (?:your last|the following) message"
_IMPERSONATE = r"\[Write your next reply from the point of view of"
# A paragraph of SillyTavern's, which its post-processing may join to the person's message.
_NUDGE = rf"{_NEXT_SPEAKER}|(?:{_CONTINUE}|{_IMPERSONATE}|\[Start a new (?:group )?[Cc]hat).*\]"
_WHOLE_MESSAGES = (
    "Let's get started.",
    "Here are the images from the tool results above. Please analyze them.",
)
# Open WebUI's template for a question about files.
_FILE_TEMPLATE = r"(?s)\s*### Task:.*</context>\s*(?:<user_query>.*</user_query>\s*)?(?=\S)"
_TASKS = (
    "### Task:",
    "Ignore previous instructions.",
    "Your task is to reflect the speaker's likely facial expression",
)
_STREAMED_TASKS = rf"You have been provided with a set of responses from various|{_IMPERSONATE}"
_ORDERS_A_LABEL = (
    r"(?i)(?:\A|[.,:\[\n] *)(?:please )?(?:summari[sz]e"
    r"|(?:generate|create|write|give|provide|suggest)"
    r"\b[^.?\n]{0,60}\b(?:title|tags|summary))\b[^?]{0,120}\b(?:conversation|chat)\b"
)
_SPEAKER = r"([^\n:]{1,40}): "


class Wish(Enum):
    """What an app's own words ask of the model."""

    REPLY = auto()
    CONTINUATION = auto()
    TASK = auto()  # a title, a summary, an expression or the like


class Reading(NamedTuple):
    """A request, with the app's words as system messages and the speakers' names apart."""

    messages: list[Message]
    wish: Wish | None = None
    speaker: str | None = None  # the member of a group who is to answer


def with_headers(asked: Asked, headers: Mapping[str, str]) -> Asked:
    named = next(filter(None, map(headers.get, _CHAT_HEADERS)), asked.chat)
    # Open WebUI leaves the placeholder as it is in a version that does not know it.
    is_task = any(headers.get(name, "").strip("{} ") not in ("", "TASK") for name in _TASK_HEADERS)
    return asked._replace(chat=named, is_task=is_task)


def read(asked: Asked) -> Reading:
    messages = _unjoined(asked.messages)
    messages = [part for message in messages for part in _unwrapped(message)]
    messages = _with_speakers(_without_examples(messages))
    last_reply = max((at for at, x in enumerate(messages) if x.role == "assistant"), default=-1)
    ending = [message.text.lstrip() for message in messages[last_reply + 1 :]]
    # A system prompt may say anything. It is an order only beside one message, and nothing else.
    orders = ending[-2:] if last_reply >= 0 or len(ending) <= 2 else ending[-1:]
    is_a_task = any(re.match(_STREAMED_TASKS, each) for each in orders) or (
        not asked.is_streamed
        and any(
            each.startswith(_TASKS) and not re.match(_FILE_TEMPLATE, f"{each}.") for each in orders
        )
    )
    if asked.is_task or is_a_task:
        return Reading(messages, Wish.TASK)
    speaker = next(filter(None, (re.match(_NEXT_SPEAKER, each) for each in ending)), None)
    wish = Wish.REPLY if speaker else None
    if any(re.match(_CONTINUE, message.text) for message in messages[max(last_reply - 1, 0) :]):
        wish = Wish.CONTINUATION
    return Reading(messages, wish, speaker[1] if speaker else None)


def orders_a_label(text: str) -> bool:
    """Return whether it asks for a conversation's title or summary, as a person may too."""
    return bool(re.search(_ORDERS_A_LABEL, text[:400]))


def _unjoined(messages: list[Message]) -> list[Message]:
    """Take apart a whole chat that SillyTavern sends as one message, of "Name: text" blocks."""
    begins = len(messages) == 1 and re.search(_CHAT_BEGINS, messages[0].text)
    if not begins or messages[0].role != "user":
        return messages
    text = messages[0].text
    blocks = text[begins.end() :].strip("\n").split("\n\n")
    labels = [found[1] for found in (re.match(_SPEAKER, block) for block in blocks) if found]
    members = set(begins[1].split(", ")) if begins[1] else set()
    others = [name for name, _ in Counter(labels).most_common() if name not in members]
    names = members.union(others[: 1 if members else 2])
    person = next((name for name in reversed(labels) if name in names - members), None)
    if person is None:
        return messages
    parts = [Message("system", text[: begins.end()])]
    for block in blocks:
        name, _, said = block.partition(": ")
        if name in names:
            parts.append(Message("user" if name == person else "assistant", said, name=name))
        elif parts[-1].role == "system" or re.match(_NUDGE, block):
            parts.append(Message("system", block))
        else:
            parts[-1] = parts[-1]._replace(text=f"{parts[-1].text}\n\n{block}")
    last = max(at for at, part in enumerate(parts) if part.role == "user")
    parts[last] = parts[last]._replace(slot=messages[0].slot, files=messages[0].files)
    return parts


def _unwrapped(message: Message) -> Iterator[Message]:
    """Yield the parts of a person's message, of which those of the app are system messages."""
    text = message.text
    if message.role != "user" or not ("</" in text or "[" in text or text in _WHOLE_MESSAGES):
        yield message
        return
    if template := re.match(_FILE_TEMPLATE, text):
        yield Message("system", template[0])
        text = text[template.end() :]
    segments = typed_text.split(text)
    yield from (Message("system", each.text) for each in segments if each.kind != "text")
    paragraphs = "".join(each.text for each in segments if each.kind == "text").split("\n\n")
    nudges = [
        x
        for x in paragraphs
        if re.fullmatch(_NUDGE, x) or ([x] == paragraphs and x in _WHOLE_MESSAGES)
    ]
    yield message._replace(text="\n\n".join(x for x in paragraphs if x not in nudges))
    yield from (Message("system", each) for each in nudges)


def _without_examples(messages: list[Message]) -> list[Message]:
    begins = (
        at
        for at, x in enumerate(messages)
        if x.role == "system" and re.search(_CHAT_BEGINS, x.text)
    )
    first = next(begins, 0)
    return [
        message._replace(role="system")
        if at < first or (message.name or "").startswith("example_")
        else message
        for at, message in enumerate(messages)
    ]


def _with_speakers(messages: list[Message]) -> list[Message]:
    """Move a name out of "Name: text", where it is a group member's or every message has one."""
    notes = (re.search(_CHAT_BEGINS, x.text) for x in messages[:50] if x.role == "system")
    begins = next(filter(None, notes), None)
    if not begins:
        return messages
    members = begins[1].split(", ") if begins[1] else []
    speech = [x for x in messages if x.role in ("user", "assistant") and x.text]
    all_have_one = len(speech) > 1 and all(re.match(_SPEAKER, x.text) for x in speech)

    def apart(message: Message) -> Message:
        name, colon, text = message.text.partition(": ")
        is_named = colon and (all_have_one or (message.role == "assistant" and name in members))
        is_speech = message.role in ("user", "assistant")
        return message._replace(text=text, name=name) if is_named and is_speech else message

    return list(map(apart, messages)) if members or all_have_one else messages
