"""Which chat some messages are of. The replies that a model wrote there are the evidence."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from itertools import islice
from operator import attrgetter

from lossless.log.chats.known import KnownChats
from lossless.log.chats.said import Said
from lossless.log.chats.tree import Chat, Turn
from lossless.store.record import format_ts, now_ts, parse_ts

# A first message that comes again so soon asks for another reply. Later, it opens a new chat.
LATELY = timedelta(minutes=10)
_LAST_MESSAGES = 24
_OPENING_MESSAGES = 3
_MOST_CANDIDATES = 100
_LONGEST_WORD = 12
_LATEST = attrgetter("latest")

MayBe = Callable[[Chat], bool]


def chat_of(known: KnownChats, said: Sequence[Said], may_be: MayBe) -> Chat | None:
    """Return the chat that has gone this way, if any."""
    for part in (said[-_LAST_MESSAGES:], said[: len(said) if len(said) > _LAST_MESSAGES else 0]):
        for chat in _candidates(known, part, may_be):
            if _is_shown(chat, part):
                return chat
    if sum(each.role == "user" for each in said) < 2:
        return None
    if found := _with_a_tidied_answer(known, said, may_be):
        return found
    without_traces = sorted(filter(may_be, known.without_traces), key=_LATEST, reverse=True)
    return next((chat for chat in without_traces if _had(chat, said[-8:])), None)


def opened_alike(known: KnownChats, said: Sequence[Said], may_be: MayBe) -> Chat | None:
    """Return the chat whose first answer is asked for again, or has yet to come."""
    keys = [each.key for each in said]
    for chat in _candidates(known, [each for each in said if each.role == "user"][:1], may_be):
        standing = [turn for turn in chat.turns if turn.stands and turn.role]
        asked = [turn.key for turn in standing if not chat.is_an_answer(turn)]
        is_answered = len(asked) < len(standing)
        # With several answers, the later prompts show which chat it is.
        is_alike = asked == (keys if is_answered else keys[: len(asked)])
        if is_alike and (is_recent(chat) or len(asked) > 2):
            return chat
    return None


def is_recent(chat: Chat) -> bool:
    return chat.latest > format_ts(parse_ts(now_ts()) - LATELY)


def _candidates(known: KnownChats, said: Sequence[Said], may_be: MayBe) -> list[Chat]:
    """Return the chats that have any of the messages: those with the latest ones first."""
    # Short messages count only where there are few others.
    telling = [each for each in said[:-1] if each.is_telling]
    shared: dict[Chat, int] = {}
    for weight, each in enumerate(telling if len(telling) > _OPENING_MESSAGES else said, len(said)):
        for chat in known.by_speech.get(each.key, ())[-_MOST_CANDIDATES * 10 :]:
            shared[chat] = shared.get(chat, 0) + weight * (len(said) if each.is_telling else 1)
    ranked = sorted(filter(may_be, shared), key=lambda x: (shared[x], x.latest), reverse=True)
    return ranked[:_MOST_CANDIDATES]


def _is_shown(chat: Chat, said: Sequence[Said]) -> bool:
    """Return whether the messages hold one of its answers, or a prompt that it answered."""
    for at in reversed(range(len(said))):
        each, beside = said[at], [*said[max(at - 1, 0) : at], *said[at + 1 : at + 2]]
        for turn in chat.speech_with(each.key)[-3:]:
            if chat.is_an_answer(turn):
                is_its_end = not at and turn is chat.turns[-1]
                if each.is_telling or is_its_end or any(_is_near(chat, turn, x) for x in beside):
                    return True
            elif at + 1 < len(said) and _has_answer(chat, turn, each, said[at + 1]):
                return True
    return False


def _is_near(chat: Chat, answer: Turn, said: Said) -> bool:
    """Return whether the chat has the message, if only inside the prompt of this answer."""
    prompt = chat.parent(answer)
    is_wrapped = prompt and said.role == "user" and said.text in prompt.record.text.split("\n\n")
    return bool(is_wrapped or chat.speech_with(said.key))


def _has_answer(chat: Chat, turn: Turn, prompt: Said, reply: Said) -> bool:
    if (prompt.role, reply.role) != ("user", "assistant"):
        return False
    following = islice(chat.descendants(turn), 8)
    answers = [x for x in following if chat.is_an_answer(x) and chat.follows(x, turn)]
    return any(
        prompt.is_telling if answer.record.is_tombstone else reply.resembles(answer.said)
        for answer in answers
    )


def _with_a_tidied_answer(known: KnownChats, said: Sequence[Said], may_be: MayBe) -> Chat | None:
    """Return a recent chat that has the last reply, for an app that changes every message."""
    replies = (each for each in reversed(said[1:]) if each.role == "assistant" and each.is_telling)
    if not (reply := next(replies, None)):
        return None
    longest_word = max(reply.plain.split(), key=len)[:_LONGEST_WORD]
    for chat in filter(may_be, known.latest_chats(_MOST_CANDIDATES)):
        alike = (turn for turn in reversed(chat.turns) if longest_word in turn.record.text)
        if any(chat.is_an_answer(turn) and reply.is_tidied(turn.said) for turn in alike):
            return chat
    return None


def _had(chat: Chat, said: Sequence[Said]) -> bool:
    """Return whether its last tombstones stand for two of these messages, or for a long reply."""
    erased = [turn for turn in chat.turns[-_LAST_MESSAGES:] if turn.key is None]
    found = [each for each in said if any(turn.was(each) for turn in erased)]
    replies = [each for each in found if each.role == "assistant" and each is not said[0]]
    return bool(replies) and (len(found) > 1 or replies[0].is_telling)
