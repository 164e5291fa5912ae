"""The proxy's memory. Whatever goes wrong here, the chat goes on."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from lossless import config as settings
from lossless.index.known_secrets import masker_for
from lossless.index.store import Index
from lossless.live.conversation import LiveConversation
from lossless.live.sight import Sight
from lossless.log import chats
from lossless.log.chats import Chat
from lossless.log.days import Log
from lossless.meaning import model
from lossless.pending import unsaved_turns, waiting_markers
from lossless.pending.unsaved_turns import UnsavedRecords
from lossless.privacy.projects import Location, tidy
from lossless.proxy import chat_completions
from lossless.proxy.additions import Addition, Additions, reach_of
from lossless.proxy.turns import ChatRequest
from lossless.store import failures, state
from lossless.store.files import signature_of
from lossless.store.home import Home

_LOCK_SECONDS = 0.05
_INDEX_BYTES = 400_000


class Recorder:
    """Serves all of a proxy's requests, from any thread."""

    def __init__(self, folder: Path) -> None:
        self._home = Home(folder)
        self._log = Log(self._home, _LOCK_SECONDS)
        self._config = settings.load(self._home.config)
        self._in_use = threading.Lock()
        self._chats: dict[str | None, list[Chat]] = {}  # by project
        self._lost: list[Chat] = []  # forgotten whole, with their project
        self._additions = Additions(self._home)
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
                if exchange.prompt and exchange.is_new:
                    conversation = self._conversation(exchange, project, Sight())
                    conversation.set_marker(exchange.prompt.said.text, [project] if project else [])
                with self._trying():
                    if has_settings:  # without `exclude`, nothing may be told
                        self._converse(request["messages"], exchange, project, last_talk)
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
        kinds = state.FORGET_STAMP, state.LEDGER, state.ORIGINS
        return " ".join(signature_of(self._home.path(kind)) for kind in kinds)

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
        self._additions = Additions(self._home)
        # What a `forget` is still erasing must be read again.
        self._loaded_as_of = None if self._home.is_forgetting else as_of

    def _converse(
        self, messages: list[Any], exchange: ChatRequest, project: str | None, last_talk: str
    ) -> None:
        """Put back the earlier additions, and make one for the latest prompt."""
        added, masker = {}, masker_for(self._log)
        for at, turn in exchange.turns.items():
            addition = self._additions.to(turn.record, self._config)
            if addition and not self._home.is_forgetting:
                chat_completions.add_text(messages[at], masker.mask_known(addition.text))
                added[at] = addition
        prompt = exchange.prompt
        if not prompt or prompt.at in added or not exchange.asks:
            return
        self.index()
        shown = (line for addition in added.values() for line in addition.ids)
        sight = Sight(shown=shown, compacted=exchange.trimmed_before)
        context = self._conversation(exchange, project, sight).on_prompt(
            prompt.said.text, last_talk=last_talk, opens=len(exchange.turns) <= 2
        )
        chat_completions.add_text(messages[prompt.at], context.text)
        if context.hits:
            exchange.note_addition(context.text)
        addition = Addition(
            session=exchange.chat.session,
            ts=exchange.turns[prompt.at].record.ts,
            text=context.text,
            ids=[hit.id for hit in context.hits],
            reach=reach_of(self._config),
        )
        self._additions.add(addition)

    def _conversation(
        self, exchange: ChatRequest, project: str | None, sight: Sight
    ) -> LiveConversation:
        spec = model.ModelSpec.of(self._config, self._home.root)
        return LiveConversation(
            self._log,
            self._config,
            kind="chat",
            session=exchange.chat.session,
            project=project,
            sight=sight,
            model=spec if model.is_loaded(spec) else None,
            guard=self._trying,
        )

    @contextmanager
    def _trying(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            message = failures.describe(error)
            if message != self._last_failure:
                failures.record(self._home, "proxy", message)
            self._last_failure = message
