"""A conversation in progress: what its model is told at a start, a prompt and a failure.

The hook, the proxy and `Memory.context` are its adapters. It only ever adds to what the model has
seen, and rewrites nothing.
"""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime, timedelta
from functools import cached_property
from hashlib import sha256
from typing import TYPE_CHECKING, Literal

from lossless import limits
from lossless.config import Config
from lossless.display import ago, counted
from lossless.errors import LosslessError
from lossless.live import confirmations
from lossless.live.sight import Context, Sight
from lossless.lll import block
from lossless.lll.commands import Command, command_in
from lossless.lll.markers import Marker, Markers, for_audience
from lossless.lll.prompts import marker_in, place_in
from lossless.log.days import Log
from lossless.pending import waiting_markers
from lossless.store.record import OWN_TAG, parse_ts

if TYPE_CHECKING:
    from lossless.live.reminders import Reminders
    from lossless.meaning.model import ModelSpec
    from lossless.privacy.audience import Audience
    from lossless.privacy.masking import Masker
    from lossless.recall.result import Hit
    from lossless.store.sqlite import Connection

# A coding assistant tells of its start and its failures. A chat app only sends messages, so each
# must bring what a start would. A program has its own prompt, and wants only the earlier lines.
Kind = Literal["coding", "chat", "program"]
# Runs a function on the index, if that can be read.
IndexReader = Callable[[Callable[["Connection"], None]], None]
# Wraps each step. One that swallows errors keeps a failed search from costing the model its topic.
Guard = Callable[[], AbstractContextManager[None]]

_MOMENT, _PAUSE = timedelta(minutes=1), timedelta(minutes=30)


class LiveConversation:
    """Make one for each event. Whatever it tells is noted in `sight`, for the adapter to keep."""

    def __init__(
        self,
        log: Log,
        config: Config,
        *,
        kind: Kind,
        session: str | None,
        project: str | None,
        sight: Sight,
        now: datetime | None = None,
        model: "ModelSpec | None" = None,
        read: IndexReader | None = None,
        guard: Guard = nullcontext,
        masker: "Masker | None" = None,
    ) -> None:
        """Without a `model` it goes by words alone, and without `read` it waits for no index."""
        self.sight = sight
        self.told: list[Hit] = []  # every line that it has quoted
        self._log = log
        self._config = config
        self._kind = kind
        self._session = session
        # Without a folder, a coding session must not pass for one of the chats in no project.
        self._project = f"session {session}" if kind == "coding" and not project else project
        self._now = (now or datetime.now(UTC)).astimezone(config.zone)
        self._model = model
        self._read = read
        self._guard = guard
        self._masker = masker  # the adapter's own, so that the secrets are read once

    def obey(self, prompt: str, places: list[str], forget_the_last: Callable[[], int]) -> str:
        """Do what a typed prompt asks of Lossless. Return a sentence on that, or "".

        `places` start with its project, and are what `exclude` may come to cover meanwhile.
        `forget_the_last` forgets the exchange before it, and returns how many records that had.
        """
        command = command_in(prompt)
        with self._guard():
            if marker := marker_in(prompt):
                self._set_marker(prompt, marker, places)
            elif command is Command.PIN:
                if len(prompt) > limits.PINNED_CHARS:
                    return confirmations.TOO_LONG_TO_PIN
                waiting_markers.add(self._log, prompt, self._session or "", places)
            elif command is Command.FORGET_THAT and not forget_the_last():
                return confirmations.NOTHING_TO_FORGET
            return confirmations.OF[command] if command else ""
        return confirmations.FAILED if command else ""

    def _set_marker(self, prompt: str, marker: tuple[str, str], places: list[str]) -> None:
        try:
            place = place_in(self._log, self._project or "", self._session)
            Markers(self._log.home, self._log.lock_wait).add(*marker, place=place)
        except LosslessError:
            waiting_markers.add(self._log, prompt, self._session or "", places)
            raise

    def on_start(self, *, is_new: bool) -> Context:
        """Return the block, the pins, the plans and, for a new session, how the last one ended."""
        parts = [self._where_things_stand(in_full=True), _said(confirmations.WHAT_IS_SAVED)]
        parts += (self._pins(), self._recall(lambda past: past.for_start(is_new=is_new)))
        return _joined(parts)

    def on_prompt(
        self,
        prompt: str,
        *,
        is_typed: bool = True,
        last_talk: str = "",
        opens: bool = False,
        outcome: str = "",
    ) -> Context:
        """Return where things stand, and the earlier lines that the prompt calls for.

        A prompt that a model scheduled is not `is_typed`, and recalls nothing. For a chat,
        `last_talk` is the latest speech that the index may lack, and `opens` says that it is new.
        `outcome` is what `obey` returned.
        """
        parts = []
        if self._kind == "program":
            opens = self._session is not None and not self._has_speech()
        if self._kind == "coding":
            parts.append(self._where_things_stand(in_full=False))
        if self._kind == "chat":
            parts.append(self._time_and_topic(last_talk, opens=opens))
            parts.append(_said(confirmations.WHAT_IS_SAVED) if opens else Context())
        if self._kind != "program" or opens or self._session is None:
            parts.append(self._pins())
        recalled = Context()
        if is_typed:
            recalled = self._recall(lambda past: past.for_prompt(prompt, self._log, self._model))
        if self._kind == "chat" or opens:
            parts.append(self._recall(lambda past: past.for_start(is_new=opens)))
        parts += (recalled, _said(confirmations.for_the_model(outcome)) if outcome else Context())
        return _joined(parts)._replace(hits=recalled.hits)

    def on_failure(self, output: str) -> Context:
        """Return what followed when a command last failed with this output."""
        return self._recall(lambda past: past.for_failure(output))

    @cached_property
    def _audience(self) -> "Audience":
        from lossless.index.known_secrets import masker_for
        from lossless.privacy.audience import Audience

        sees_all = self._config.recall_on_prompt == "all"
        masker = self._masker or masker_for(self._log)
        return Audience(self._log.home, self._config, masker, self._project, sees_all=sees_all)

    def _markers(self) -> list[Marker]:
        markers = Markers(self._log.home).all()
        return markers and for_audience(markers, self._audience)

    def _where_things_stand(self, *, in_full: bool) -> Context:
        """Return the whole block, or one line if the model has seen the markers as they are."""
        with self._guard():
            markers, seen = self._markers(), self.sight.markers
            self.sight.markers = sha256(ascii(markers).encode()).hexdigest()[:16]
            is_unchanged = seen == self.sight.markers if seen else not markers
            if is_unchanged and not in_full:
                return Context(block.render_line(markers, self._now))
            from lossless.lll import trail

            turns = trail.recent_turns(self._log, self._audience, self._now)
            return Context(block.render_block(markers, turns, self._now, block.DEFAULT_CHARS))
        return Context()

    def _time_and_topic(self, last_talk: str, *, opens: bool) -> Context:
        """Return a chat's one line. After a pause, it says how long that was."""
        talks = [last_talk]
        self._consult(lambda past: talks.append(past.last_talk() or ""))
        pause = ""
        if max(talks):
            then = parse_ts(max(talks)).astimezone(self._config.zone)
            if self._now - then > (_MOMENT if opens else _PAUSE):
                pause = f"The last talk was {_since(then, self._now)}."
        return Context(block.render_line(self._markers(), self._now, pause, with_critical=True))

    def _has_speech(self) -> bool:
        found: list[bool] = []
        self._consult(lambda past: found.append(past.has_speech()))
        return any(found)

    def _pins(self) -> Context:
        return self._tell(lambda past: past.pins())

    def _recall(self, choose: "Callable[[Reminders], Context]") -> Context:
        return self._tell(choose) if self._config.recall_on_prompt != "off" else Context()

    def _tell(self, choose: "Callable[[Reminders], Context]") -> Context:
        """Return the lines that `choose` picks, and note them as shown."""
        found: list[Context] = []
        self._consult(lambda past: found.append(choose(past)))
        context = _joined(found)
        self.told += context.hits
        self.sight.shown.update(hit.id for hit in context.hits)
        return context

    def _consult(self, use: "Callable[[Reminders], None]") -> None:
        """Run `use` on the past. That is left undone if the index cannot be read in time."""
        from lossless.live import reminders

        def on_the_index(db: "Connection") -> None:
            past = reminders.Reminders(
                *(db, self._config, self._audience, self._session, self.sight, self._now),
                is_a_chat=None if self._kind == "program" else self._kind == "chat",
            )
            # A chat's model has no tools, and an addition that the app has dropped is gone.
            if self._kind != "chat":
                past.note_quotations_in_the_log()
            use(past)

        with self._guard():
            if self._read:
                self._read(on_the_index)
            else:
                reminders.read_as_it_stands(self._log.home, on_the_index)


def _said(sentence: str) -> Context:
    return Context(f"<{OWN_TAG}>{sentence}</{OWN_TAG}>")


def _joined(parts: Iterable[Context]) -> Context:
    told = [part for part in parts if part.text]
    hits = tuple(hit for part in told for hit in part.hits)
    return Context("\n".join(part.text for part in told), hits)


def _since(then: datetime, now: datetime) -> str:
    """Return such as "40 minutes ago", "5 hours ago" or "3 days ago"."""
    minutes = int(now.timestamp() - then.timestamp()) // 60
    if minutes < 120:
        return f"{counted(minutes, 'minute')} ago"
    if minutes < 48 * 60:
        return f"{counted(minutes // 60, 'hour')} ago"
    return ago(then, now)
