"""What the proxy added to earlier messages.

An app does not send an addition again, so it is put back byte for byte, and prompt caches hold.
"""

from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from lossless.config import Config
from lossless.store import state
from lossless.store.files import private, read_objects, signature_of
from lossless.store.home import Home
from lossless.store.record import exact_bytes, json_line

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
    """Each chat's are read when it needs them, and again if another proxy has added to them."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._read: dict[str, tuple[str, dict[str, Addition]]] = {}  # with their files' signatures

    def of(self, session: str, config: Config) -> dict[str, Addition]:
        """Return those that the settings still allow, by the times of their messages."""
        reach = reach_of(config)
        return {ts: each for ts, each in self._all_of(session).items() if each.reach == reach}

    def add(self, addition: Addition) -> None:
        known, path = self._all_of(addition.session), self._path(addition.session)
        known[addition.ts] = addition
        with open(path, "ab", opener=private) as file:
            # On a line of its own, even after a write that was cut short.
            file.write(b"\n" + json_line(addition._asdict()))
        self._read[addition.session] = signature_of(path), known

    def _all_of(self, session: str) -> dict[str, Addition]:
        path = self._path(session)
        signature = signature_of(path)
        if session not in self._read or self._read[session][0] != signature:
            stored = (each for each in read_objects(path) if each.keys() >= set(Addition._fields))
            found = (Addition._make(map(each.get, Addition._fields)) for each in stored)
            self._read[session] = signature, {addition.ts: addition for addition in found}
        return self._read[session][1]

    def _path(self, session: str) -> Path:
        return self._home.path_to_write(
            state.ADDITIONS, sha256(exact_bytes(session)).hexdigest()[:32]
        )
