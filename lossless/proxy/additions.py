"""What the proxy added to earlier messages.

An app does not send an addition again, so it is put back byte for byte, and prompt caches hold.
"""

from hashlib import sha256
from typing import NamedTuple

from lossless.config import Config
from lossless.store import state
from lossless.store.files import private, read_objects
from lossless.store.home import Home
from lossless.store.record import Record, exact_bytes, json_line

# Raise this when a model may be told less than before.
_RULES = 2


class Addition(NamedTuple):
    session: str
    ts: str  # of its message
    text: str
    ids: list[int]  # the lines that it quotes
    reach: str  # the rules and settings that allowed it


def reach_of(config: Config) -> str:
    """Return a text that changes with the settings on what a model may be told."""
    return repr((_RULES, config.exclude, config.recall_on_prompt))


class Additions:
    """Those of all chats, as the home had them when this was made, and those added since."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._by_message: dict[tuple[str, str], Addition] = {}
        for path in home.files(state.ADDITIONS):
            for stored in read_objects(path):
                if stored.keys() >= set(Addition._fields):
                    addition = Addition(*(stored[field] for field in Addition._fields))
                    self._by_message[addition.session, addition.ts] = addition

    def to(self, message: Record, config: Config) -> Addition | None:
        """Return what was added to a message, unless the settings may no longer allow it."""
        addition = self._by_message.get((message.session, message.ts))
        if addition and addition.reach != reach_of(config):
            return None
        return addition

    def add(self, addition: Addition) -> None:
        self._by_message[addition.session, addition.ts] = addition
        name = sha256(exact_bytes(addition.session)).hexdigest()[:32]
        with open(self._home.path_to_write(state.ADDITIONS, name), "ab", opener=private) as file:
            # On a line of its own, even after a write that was cut short.
            file.write(b"\n" + json_line(addition._asdict()))
