"""Making a chat's records. Each is taken into the known chats at once, and waits to be saved."""

import binascii
import json
import os
from contextlib import suppress
from datetime import timedelta
from typing import Any

from lossless.config import Config
from lossless.log import blobs, companions
from lossless.log.chats.known import KnownChats
from lossless.log.chats.said import Said, apps_key
from lossless.log.chats.tree import SOURCE, Chat, Turn
from lossless.log.companions import About, Position, Tally, Tokens
from lossless.pending.unsaved_turns import UnsavedRecords
from lossless.proxy.dialects.shapes import Call, File
from lossless.store.record import Record, format_ts, now_ts, parse_ts, session_facts
from lossless.toolcalls import arguments

_STEP = timedelta(microseconds=10)


class ChatWriter:
    def __init__(
        self, known: KnownChats, config: Config, project: str | None, session: str | None
    ) -> None:
        """Without a `session`, it begins a new one."""
        self.session = session or self.new_session()
        self.known = known
        self.project = project
        self._config = config
        self._batch = UnsavedRecords(project, [], {})

    @staticmethod
    def new_session() -> str:
        return f"{SOURCE}-{os.urandom(8).hex()}"

    @property
    def chat(self) -> Chat:
        # Looked up each time, since a `forget` has all chats read again.
        return self.known.chat(self.session)

    def unsaved(self) -> UnsavedRecords:
        """Return the records gathered since the last call."""
        batch, self._batch = self._batch, UnsavedRecords(self.project, [], {})
        named = {name for record in batch.records for name in blobs.named_by(record)}
        return batch._replace(
            blobs={name: batch.blobs[name] for name in named & batch.blobs.keys()}
        )

    def state(self, **more: str | None) -> None:
        """State the chat's facts, as far as the log lacks them or has forgotten them."""
        stated = self.chat.facts
        first = {"source": SOURCE, "project": self.project, "proxied": "yes"}
        new = {key: value for key, value in first.items() if value and key not in stated}
        new |= {key: value for key, value in more.items() if value and value != stated.get(key)}
        if new:
            self._take(session_facts(self._next_ts(), self.session, new))

    def add(
        self,
        role: str,
        text: str,
        kind: str,
        *,
        name: str | None = None,
        model: str | None = None,
        ts: str | None = None,
    ) -> Turn:
        actor = name or (role == "assistant" and self.project) or self._config.actor_for(role)
        record = Record(ts or self._next_ts(), actor, role, kind, text, model, self.session)
        self._take(record)
        return self.chat.turn_of(record)

    def add_after(self, parent: Turn | None, role: str, text: str, **more: str | None) -> Turn:
        """Add speech that follows this turn."""
        is_next = parent is (self.chat.turns[-1] if self.chat.turns else None)
        turn = self.add(role, text, "text", **more)
        if not is_next:
            self.about(turn.place, About(after=parent.place.ts if parent else ""))
        return turn

    def keep_once(self, role: str, text: str) -> None:
        """Add a text that is no speech, unless the project has it or it was forgotten."""
        if not self.is_apps_own(text) and not self.is_apps_own(
            text := self.known.gaps.applied_to(text)
        ):
            self.add(role, text, "meta")

    def is_apps_own(self, text: str) -> bool:
        return not text.strip() or bool(self.role_as_apps_own(text)) or self._has_no_trace(text)

    def role_as_apps_own(self, text: str) -> str | None:
        """Return the role under which this was kept as no speech, even if it is forgotten now."""
        key = apps_key(text)
        return self.known.apps_own(self.project).get(key) or self.known.forgotten_keys.get(key)

    def _has_no_trace(self, text: str) -> bool:
        """Return whether it is a system prompt that an earlier release has forgotten."""
        chat, said = self.chat, Said("system", text)
        if chat in self.known.without_traces and any(
            x.key is None and x.was(said) for x in chat.turns
        ):
            self.known.forgotten_keys[said.key] = said.role
        return said.key in self.known.forgotten_keys

    def mark(self, turn: Turn, *, stands: bool) -> None:
        if turn.stands == stands:
            return
        if turn.record.is_tombstone:  # of which the log states nothing
            turn.changes += 1
        else:
            self.about(turn.place, About(change=turn.changes + 1))

    def about(self, place: Position, about: About) -> None:
        self._take(companions.about_record(place, about))

    def add_call(self, call: Call, model: str) -> Turn:
        given: Any = call.arguments
        with suppress(ValueError, RecursionError):
            given = json.loads(given)
        text = arguments.plain(given)
        turn = self.add("assistant", f"{call.name}\n{text}", "action", model=model)
        # One without an id is known by its time.
        self.about(
            turn.place, About(call=call.id or turn.place.ts, shape=arguments.shape_of(given, text))
        )
        return turn

    def count(self, model: str, tokens: Tokens) -> None:
        tally = Tally(self.chat.latest, model, tokens)
        self._batch.records.append(companions.about_usage(tally.since, self.session, tally))

    def text_of(self, files: tuple[File, ...]) -> str:
        """Return the text that stands for these files."""
        return "\n".join(map(self._reference, files))

    def _reference(self, file: File) -> str:
        with suppress(ValueError):
            if content := binascii.a2b_base64(file.base64, strict_mode=True):
                name = blobs.name_for(content, file.media_type or blobs.media_type_of(content))
                self._batch.blobs[name] = file.base64
                return blobs.reference(name)
        return arguments.plain(file.part)

    def _take(self, record: Record) -> None:
        self.known.take(record)
        self._batch.records.append(record)

    def _next_ts(self) -> str:
        # Each record has a time of its own, in order, even if the clock steps back.
        latest = self.chat.latest
        return max(now_ts(), format_ts(parse_ts(latest) + _STEP) if latest else "")
