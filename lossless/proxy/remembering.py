"""The proxy's memory. Whatever goes wrong here, the chat goes on."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from pathlib import Path
from typing import Any

from lossless import config as settings
from lossless.display import ago, counted
from lossless.errors import LosslessError
from lossless.index.store import Index
from lossless.live import reminders
from lossless.lll import block
from lossless.lll.markers import Markers, current_topic, marker_in
from lossless.log import chats
from lossless.log.chats import Chat
from lossless.log.days import Log
from lossless.meaning import model
from lossless.pending import unsaved_turns, waiting_markers
from lossless.pending.unsaved_turns import UnsavedRecords
from lossless.privacy.audience import Audience
from lossless.privacy.projects import Location, tidy
from lossless.proxy import chat_completions
from lossless.proxy.turns import ChatRequest
from lossless.store import failures, state
from lossless.store.files import private, read_objects, signature_of
from lossless.store.home import Home
from lossless.store.record import exact_bytes, json_line, now_ts, parse_ts

_LOCK_SECONDS = 0.05
_INDEX_BYTES = 400_000
_PAUSE = timedelta(minutes=30)


class Recorder:
    """Serves all of a proxy's requests, from any thread."""

    def __init__(self, folder: Path) -> None:
        self._home = Home(folder)
        self._log = Log(self._home, _LOCK_SECONDS)
        self._config = settings.load(self._home.config)
        self._in_use = threading.Lock()
        self._chats: dict[str | None, list[Chat]] = {}  # by project
        self._lost: list[Chat] = []  # forgotten whole, with their project
        self._additions: dict[str, dict[str, Any]] = {}  # by the time of their messages
        self._unsaved: list[UnsavedRecords] = []
        self._loaded_as_of: str | None = None
        self._last_failure = ""
        with self._trying():
            self._save()
        with self._trying():
            self._load()
        self.index(wait=2)

    def load_model(self) -> None:
        """Load the model. That takes seconds, during which reminders go by words."""
        spec = model.ModelSpec.of(self._config, self._home.root)
        with self._trying():
            if model.is_on_disk(spec):
                model.prepare(spec, download=False)
                model.load(spec).query("A first question makes the next one quick.")

    def begin(
        self, project: str | None, request: Any, headers: Mapping[str, str]
    ) -> ChatRequest | None:
        """Note a request's new turns, and add to its messages. None means that it is untouched."""
        try:
            messages = chat_completions.messages_in(request)
        except (LookupError, TypeError, AttributeError):
            return None  # the model's server will say what is wrong with it
        if chat_completions.is_a_task(request, messages, headers):
            return None
        named = next(filter(None, map(headers.get, chat_completions.CHAT_HEADERS)), None)
        exchange, has_settings = None, False
        with self._in_use:
            with self._trying():
                self._config, has_settings = settings.load(self._home.config), True
            if self._config.excludes_project(Location(project)):
                return None
            with self._trying():
                if self._loaded_as_of != self._changes_by_others():
                    self._load()
            with self._trying():
                known = self._chats.setdefault(project, [])
                last_talk = max((chat.latest for chat in known), default="")
                begun = ChatRequest(known, self._lost, self._config, project, named, messages)
                begun.take_request()
                exchange = None if begun.is_side_request else begun
            if exchange:
                with self._trying():
                    self._set_marker(exchange, project)
                with self._trying():
                    if has_settings:  # without `exclude`, nothing may be told
                        self._add_to(request["messages"], exchange, project, last_talk)
                self._unsaved.append(exchange.unsaved())
        return exchange

    def end(self, exchange: ChatRequest, reply: chat_completions.Reply, model_name: str) -> None:
        with self._in_use, self._trying():
            exchange.take_reply(reply, model_name)
            self._unsaved.append(exchange.unsaved())
        self.save()

    def save(self) -> None:
        """Save what is waiting, or else keep it for the next try."""
        with self._in_use:
            with self._trying():
                self._save()
            self._unsaved = [
                each for each in self._unsaved if each.records and not each.keep(self._log)
            ]

    def _save(self) -> None:
        if self._unsaved or self._home.files(state.UNSAVED_TURNS):
            config = settings.load(self._home.config)
            unsaved_turns.save_all(self._log, config)
            while self._unsaved:
                self._unsaved[0].save(self._log, config)
                del self._unsaved[0]
            waiting_markers.set_all(self._log, config)
            self._last_failure = ""

    def index(self, wait: float = _LOCK_SECONDS) -> None:
        with suppress(Exception):  # the watcher says what is wrong
            Index(self._log, self._config, lock_wait=wait).update_if_behind_by(_INDEX_BYTES)

    def _changes_by_others(self) -> str:
        """Return a value that differs after a `forget`, or an import of a new conversation."""
        return signature_of(self._home.path(state.LEDGER)) + signature_of(
            self._home.path(state.ORIGINS)
        )

    def _load(self) -> None:
        as_of = self._changes_by_others()
        unsaved = [*unsaved_turns.waiting(self._home), *self._unsaved]
        found = chats.load(
            self._log, waiting=[record for each in unsaved for record in each.records]
        )
        self._chats, self._lost = {}, [chat for chat in found if not chat.facts]
        for chat in found:
            if chat.facts:
                project = chat.facts.get("project")
                self._chats.setdefault(project and tidy(project), []).append(chat)
        files = self._home.files(state.ADDITIONS)
        self._additions = {each["ts"]: each for file in files for each in read_objects(file)}
        # What a `forget` is still erasing must be read again.
        self._loaded_as_of = None if self._home.is_forgetting else as_of

    def _set_marker(self, exchange: ChatRequest, project: str | None) -> None:
        prompt = exchange.prompt.said.text if exchange.prompt and exchange.is_new else ""
        if marker := marker_in(prompt):
            try:
                Markers(self._home, _LOCK_SECONDS).add(*marker)
            except LosslessError:
                waiting_markers.add(
                    self._log, prompt, exchange.chat.session, [project] if project else []
                )
                raise

    def _add_to(
        self, messages: list[Any], exchange: ChatRequest, project: str | None, last_talk: str
    ) -> None:
        reach = repr((self._config.exclude, self._config.recall_on_prompt))
        added = {
            at: addition
            for at, turn in exchange.turns.items()
            if (addition := self._additions.get(turn.record.ts))
            and addition["session"] == exchange.chat.session
            and (addition["reach"] == reach or not addition["ids"])
        }
        if self._home.is_forgetting:
            added = {}
        for at, addition in added.items():
            chat_completions.add_text(messages[at], addition["text"])
        prompt = exchange.prompt
        if not prompt or prompt.at in added or not exchange.asks:
            return
        shown = {line for addition in added.values() for line in addition["ids"]}
        addition = self._addition(exchange, prompt.said.text, project, last_talk, shown)
        addition |= {"ts": exchange.turns[prompt.at].record.ts, "reach": reach}
        chat_completions.add_text(messages[prompt.at], addition["text"])
        self._additions[addition["ts"]] = addition
        if addition["ids"]:
            exchange.note_addition(addition["text"])
        name = sha256(exact_bytes(exchange.chat.session)).hexdigest()[:32]
        with open(self._home.path_to_write(state.ADDITIONS, name), "ab", opener=private) as file:
            file.write(b"\n" + json_line(addition))

    def _addition(
        self,
        exchange: ChatRequest,
        prompt: str,
        project: str | None,
        last_talk: str,
        shown: set[int],
    ) -> dict[str, Any]:
        config, now = self._config, datetime.now(UTC).astimezone(self._config.zone)
        audience = Audience(self._home, config, project, sees_all=config.recall_on_prompt == "all")
        conversation = reminders.Conversation(
            exchange.chat.session,
            audience,
            exchange.trimmed_before,
            shown=shown,
            shown_is_whole=True,
        )
        spec, found = model.ModelSpec.of(config, self._home.root), []
        with self._trying():
            self.index()
            with reminders.as_it_stands(self._home) as db:
                if db:
                    of = reminders.Reminders(db, config, conversation, now)
                    last_talk = max(last_talk, of.last_talk() or "")
                    found.append(
                        of.a_message(prompt, self._log, spec if model.is_loaded(spec) else None)
                    )
                    shown.update(hit.id for hit in found[0].hits)
                    found.insert(0, of.a_start(is_new=False))
        markers, pause = Markers(self._home).all(), ""
        then = parse_ts(last_talk or now_ts()).astimezone(config.zone)
        if last_talk and (now - then > _PAUSE or len(exchange.turns) <= 2):
            pause = f"The last talk was {_since(then, now)}."
        texts = [block.render_line(markers, now, pause), *(each.text for each in found)]
        return {
            "session": exchange.chat.session,
            "text": "\n".join(filter(None, texts)),
            "ids": [hit.id for each in found for hit in each.hits],
            "has_topic": bool(current_topic(markers)),
        }

    @contextmanager
    def _trying(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            message = str(error) if isinstance(error, LosslessError | OSError) else repr(error)
            if message != self._last_failure:
                failures.record(self._home, "proxy", message)
            self._last_failure = message


def _since(then: datetime, now: datetime) -> str:
    minutes = int(now.timestamp() - then.timestamp()) // 60
    if minutes >= 48 * 60:
        return ago(then, now)
    return f"{counted(minutes // 60, 'hour') if minutes >= 120 else counted(minutes, 'minute')} ago"
