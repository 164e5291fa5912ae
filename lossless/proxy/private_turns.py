"""The turns of a request that are off the record. An app sends them again with every later one.

It may trim away the message that asked for it. So the replies given off the record are known by
their hashes, as is a chat that has an id.
"""

from typing import NamedTuple

from lossless.lll import commands
from lossless.lll.commands import Command
from lossless.log.chats.said import Said, apps_key
from lossless.proxy import apps
from lossless.proxy.dialects.shapes import Asked, Message, Reply
from lossless.store import state
from lossless.store.files import private, read_objects
from lossless.store.home import Home
from lossless.store.record import json_line


class Sorted(NamedTuple):
    on_the_record: Asked
    has_others: bool  # some of the request is off the record
    in_force: Command | None  # what holds for its last message


class PrivateTurns:
    """Serves one request."""

    def __init__(self, home: Home) -> None:
        self._path = home.path(state.OFF_THE_RECORD)
        self._known = {
            entry["key"]: Command.OFF_FROM_NOW_ON
            if entry.get("for_good")
            else Command.OFF_THE_RECORD
            for entry in read_objects(self._path)
            if isinstance(entry.get("key"), int)
        }

    def sort(self, asked: Asked) -> Sorted:
        in_force, kept, replies = self._at_the_start(asked), [], dict[int, Command]()
        for message in asked.messages:
            if message.role == "user" and in_force is not Command.OFF_FROM_NOW_ON:
                in_force = _asked_for(asked, message)
            elif message.role == "assistant":
                said = Said(message.role, message.text)
                in_force = in_force or (self._known.get(said.key) if self._known else None)
                if in_force and said.is_telling:
                    replies[said.key] = in_force
            if not in_force or message.role == "system":
                kept.append(message)
        if asked.chat and in_force is Command.OFF_FROM_NOW_ON:
            replies[apps_key(asked.chat)] = in_force
        self._note(replies)
        return Sorted(asked._replace(messages=kept), len(kept) < len(asked.messages), in_force)

    def _at_the_start(self, asked: Asked) -> Command | None:
        """Return what holds by the chat's id, or by the reply that the request follows."""
        known = [self._known.get(apps_key(each)) for each in (asked.chat, asked.follows) if each]
        return (
            Command.OFF_FROM_NOW_ON
            if Command.OFF_FROM_NOW_ON in known
            else next(filter(None, known), None)
        )

    def note_reply(self, reply: Reply, in_force: Command) -> None:
        said = (Said("assistant", choice.text) for choice in reply.choices.values())
        keys = [each.key for each in said if each.is_telling]
        self._note(dict.fromkeys([*keys, *([apps_key(reply.id)] if reply.id else [])], in_force))

    def _note(self, found: dict[int, Command]) -> None:
        new = {key: command for key, command in found.items() if key not in self._known}
        if new:
            self._known |= new
            entries = ({"key": k, "for_good": x is Command.OFF_FROM_NOW_ON} for k, x in new.items())
            # No lock is taken, since a busy memory must not let a secret through.
            with open(self._path, "ab", opener=private) as file:
                file.write(b"\n" + b"".join(map(json_line, entries)))


def _asked_for(asked: Asked, message: Message) -> Command | None:
    if not commands.off_the_record_within(message.text):
        return None
    # Without what the app has joined to it, it may stand alone.
    parts = apps.read(asked._replace(messages=[message], is_task=False)).messages
    typed = "\n".join(part.text for part in parts if part.role == "user")
    return commands.off_the_record_within(typed) or Command.OFF_THE_RECORD
