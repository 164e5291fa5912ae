"""A message, and knowing it again after an app has tidied it."""

import re
from functools import lru_cache
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from lossless.store.record import exact_bytes

_TAGS = "think|thinking|thought|reason|reasoning"
_OPENING = rf"<(?:{_TAGS})>|<\|begin_of_thought\|>|◁think▷|<\|channel>thought|<\|channel\|>analysis"
_CLOSING = (
    rf"</(?:{_TAGS})>|<\|end_of_thought\|>|◁/think▷|<channel\|>|<\|channel\|>final<\|message\|>"
)
# A server whose template opens the thinking sends only its end, and a stopped reply only its start.
_THINKING = rf"(?is)\s*(?:{_OPENING}).*?(?:(?:{_CLOSING})\n*|\Z)|(?:(?!<think>).)*?</think>\n+"
_SPEAKERS = r"\A(?:[^\n:：]{1,30}[:：]\s*)+(?=\S)"
_WORD = r"[a-z0-9]+|[^\W_]"
# A shorter message, such as "OK.", may stand in any conversation.
_TELLING_BYTES = 24
_LONGEST_PREFIX_OR_TAIL = 40
_FEWEST_WORDS = 4


class Said(NamedTuple):
    role: str
    text: str

    @property
    def plain(self) -> str:
        """Its text without layout, and for a reply without thinking or a speaker's name."""
        return _plain_and_key(self)[0]

    @property
    def key(self) -> int:
        """A digest of its role and its plain text."""
        return _plain_and_key(self)[1]

    @property
    def is_telling(self) -> bool:
        return len(exact_bytes(self.plain[:_TELLING_BYTES])) >= _TELLING_BYTES

    def is_tidied(self, reply: "Said") -> bool:
        """Return whether this is the reply with parts cut out, or with a little put around it."""
        from rapidfuzz.distance import LCSseq

        sent, written = self.plain, reply.plain
        if written in sent:
            return len(sent) - len(written) <= _LONGEST_PREFIX_OR_TAIL
        words, all_words = (re.findall(_WORD, text.lower()) for text in (sent, written))
        if len(words) < _FEWEST_WORDS:
            return written.startswith(sent)
        return bool(LCSseq.similarity(words, all_words) == len(words))

    def resembles(self, other: "Said") -> bool:
        """Return whether the two are largely alike, as after an edit or an app's replacements."""
        from rapidfuzz import fuzz

        return self.is_tidied(other) or fuzz.ratio(self.plain[:2000], other.plain[:2000]) >= 85


def apps_key(text: str) -> int:
    """Return the key of a text that is no speech. Apps send one under any role."""
    return Said("system", text).key


def split_thinking(reply: str) -> tuple[str, str]:
    """Return the thinking with which a reply opens, and the rest."""
    found = re.match(_THINKING, reply) if "<" in reply or "◁" in reply else None
    end = found.end() if found else 0
    return reply[:end], reply[end:]


@lru_cache(maxsize=20_000)
def _plain_and_key(said: Said) -> tuple[str, int]:
    text = said.text
    if said.role == "assistant":
        text = re.sub(_SPEAKERS, "", split_thinking(text)[1].lstrip())
    plain = " ".join(text.split())
    return plain, xxh3_64_intdigest(exact_bytes(f"{said.role} {plain}"))
