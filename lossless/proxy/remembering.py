"""The proxy's memory. Whatever goes wrong here, the chat goes on."""

import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from lossless import config as settings
from lossless.display import counted
from lossless.forgetting import last_exchange
from lossless.index.known_secrets import masker_for
from lossless.index.store import Index
from lossless.live import confirmations, quoting, reminders
from lossless.live.conversation import LiveConversation
from lossless.live.sight import Sight
from lossless.lll import commands
from lossless.lll.commands import Command
from lossless.log.chats.known import KnownChats, folded
from lossless.log.days import Log
from lossless.meaning import model
from lossless.pending import unsaved_turns, waiting_markers
from lossless.pending.unsaved_turns import UnsavedRecords
from lossless.privacy.audience import Audience
from lossless.privacy.masking import Masker
from lossless.privacy.projects import Location
from lossless.proxy import apps
from lossless.proxy.additions import Addition, Additions, reach_of
from lossless.proxy.dialects.shapes import Asked, Reply
from lossless.proxy.exchange import Exchange
from lossless.proxy.private_turns import PrivateTurns, Sorted
from lossless.store import failures, state
from lossless.store.home import Home
from lossless.store.record import now_ts
from lossless.store.sqlite import Connection

_LOCK_SECONDS = 0.05
_INDEX_BYTES = 400_000
_TEXT_COMPLETION = (
    "Your app asked for a text completion, whose turns cannot be told apart, so nothing of it is "
    'remembered. Choose "Chat Completion" in the app, or another chat API.'
)


class Unrecorded(NamedTuple):
    """A request and its reply that are off the record."""

    in_force: Command
    is_side_request: bool = False


class Recorder:
    """Serves all of a proxy's requests, from any thread."""

    def __init__(self, folder: Path) -> None:
        self._home = Home(folder)
        self._log = Log(self._home, _LOCK_SECONDS)
        self._config = settings.load(self._home.config)
        self._in_use = threading.Lock()
        self._known = KnownChats(self._log)
        self._additions = Additions(self._home)
        self._unsaved: list[UnsavedRecords] = []
        self._last_failure = ""
        self._has_warned = False
        with self._trying():
            self._save()
        with self._trying():
            self._catch_up()
        self.index(wait=2)

    def reach_of_the_plain_address(self) -> str:
        """Return a sentence on the conversations that a chat without a name may be reminded of."""
        config, sources = self._config, Counter[str]()
        if config.recall_on_prompt == "off":
            return 'It reminds the model of nothing, since recall_on_prompt is "off".'
        sees_all = config.recall_on_prompt == "all"
        audience = Audience(self._home, config, Masker(), None, sees_all=sees_all)

        def count(db: Connection) -> None:
            query = "select session, folder, repository, remote, source from sessions where speech"
            rows = (
                row for row in db.execute(query) if audience.may_see(row[0], Location(*row[1:]))
            )
            sources.update(row[-1] or "others" for row in rows)

        with self._trying():
            reminders.read_as_it_stands(self._home, count)
        which = "every conversation" if sees_all else "the conversations that are in no project"
        listed = ", ".join(f"{number:,} from {source}" for source, number in sources.most_common())
        return f"It may draw on {which}: {counted(sources.total(), 'conversation')} so far" + (
            f" ({listed})." if listed else "."
        )

    def warn_of_a_text_completion(self) -> None:
        if not self._has_warned:
            self._has_warned = True
            print(_TEXT_COMPLETION, file=sys.stderr, flush=True)
            failures.record(self._home, "proxy", _TEXT_COMPLETION)

    def load_model(self) -> None:
        """Load the model. That takes a moment, during which reminders go by words."""
        spec = model.ModelSpec.of(self._config, self._home.root)
        with self._trying():
            if model.is_on_disk(spec):
                model.load(spec).query("A first question makes the next one quick.")

    def begin(self, project: str | None, asked: Asked) -> Exchange | Unrecorded | None:
        """Note a request's new turns, and add to its messages. None means that it is untouched."""
        has_settings = False
        with self._in_use:
            with self._trying():
                self._config, has_settings = settings.load(self._home.config), True
            if self._config.excludes_project(Location(project)) or not asked.messages:
                return None
            with self._trying():
                # Other proxies write to today's file. An import's days can mostly wait.
                self._catch_up([now_ts()[:10]])
            with self._trying():
                project = self._known.spelling_of(project)
                sorted_out = PrivateTurns(self._home).sort(asked)
                may_tell = has_settings and not self._home.is_forgetting
                if sorted_out.in_force:
                    return self._off_the_record(project, asked, sorted_out.in_force, may_tell)
                return self._on_the_record(project, asked, sorted_out, may_tell)
        return None

    def _on_the_record(
        self, project: str | None, asked: Asked, sorted_out: Sorted, may_tell: bool
    ) -> Exchange:
        last_talk = self._known.last_talks.get(folded(project), "")
        exchange = Exchange(
            *(self._known, self._config, project, sorted_out.on_the_record, self._catch_up),
            keeps_apps_texts=not sorted_out.has_others,
        )
        self._unsaved.append(exchange.writer.unsaved())
        if exchange.is_side_request:
            return exchange
        outcome = ""
        if exchange.prompt and exchange.path.is_new:
            conversation = self._conversation(exchange.writer.session, project, Sight())
            outcome = conversation.obey(
                exchange.prompt[0].text,
                [project] if project else [],
                forget_the_last=lambda: self._forget_the_last(exchange, asked),
            )
        with self._trying():
            if may_tell:
                self._converse(exchange, project, last_talk, outcome)
        self._unsaved.append(exchange.writer.unsaved())
        return exchange

    def _off_the_record(
        self, project: str | None, asked: Asked, in_force: Command, may_tell: bool
    ) -> Unrecorded | None:
        """Tell the model what it would be told, and keep nothing of that either."""
        if apps.read(asked).wish is apps.Wish.TASK:
            return None
        message = next((x for x in reversed(asked.messages) if x.role == "user"), None)
        with self._trying():
            if message and message.slot and may_tell:
                conversation = self._conversation(None, project, Sight())
                outcome = confirmations.OF[in_force]
                message.slot.add(conversation.on_prompt(message.text, outcome=outcome).text)
        return Unrecorded(in_force)

    def _forget_the_last(self, exchange: Exchange, asked: Asked) -> int:
        """Forget the exchange before the prompt, as the app shows it."""
        steps = exchange.path.steps
        prompts = [message for message in asked.messages if message.role == "user"]
        before = next((each for each in reversed(steps[:-1]) if each[0].role == "user"), None)
        if len(prompts) > 1 and commands.off_the_record_within(prompts[-2].text):
            return 0
        session, end = exchange.writer.session, steps[-1][1].place.ts
        self._save()
        index = Index(Log(self._home), self._config)
        if exchange.is_kept_by_the_server:
            count = last_exchange.forget_the_latest(index, session)
        else:
            count = (
                last_exchange.forget_between(index, session, before[1].place.ts, end)
                if before
                else 0
            )
        self._catch_up()
        return count

    def end(self, exchange: Exchange | Unrecorded, reply: Reply) -> None:
        with self._in_use, self._trying():
            if isinstance(exchange, Unrecorded):
                PrivateTurns(self._home).note_reply(reply, exchange.in_force)
                return
            self._catch_up([now_ts()[:10]])
            exchange.take_reply(reply)
            self._unsaved.append(exchange.writer.unsaved())
        self.save()

    def keep_up(self) -> None:
        """Save what waits, and read what others have saved, without holding up a request."""
        self.save()
        with self._trying():
            for day in self._known.unread_days() or [now_ts()[:10]]:
                with self._in_use:
                    self._catch_up([day])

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
                if self._unsaved[0].records:
                    self._unsaved[0].save(self._log, config)
                del self._unsaved[0]
            waiting_markers.set_all(self._log, config)
            self._last_failure = ""

    def index(self, wait: float = _LOCK_SECONDS) -> None:
        with suppress(Exception):  # the watcher says what is wrong
            Index(self._log, self._config, lock_wait=wait).update_if_behind_by(_INDEX_BYTES)

    def _catch_up(self, days: list[str] | None = None) -> None:
        self._known.catch_up(days)
        for batch in (*unsaved_turns.waiting(self._home), *self._unsaved):
            for record in batch.records:
                self._known.take(record)

    def _converse(
        self, exchange: Exchange, project: str | None, last_talk: str, outcome: str
    ) -> None:
        """Put back the earlier additions, and make one for the latest prompt."""
        session, masker = exchange.writer.session, masker_for(self._log)
        added = self._additions.of(session, self._config)
        shown: list[int] = []
        for message, turn in exchange.path.steps:
            if message.role == "user" and (addition := added.get(turn.place.ts)):
                shown += addition.ids
                if message.slot:
                    message.slot.add(masker.mask_known(addition.text))
        if not exchange.prompt:
            return
        message, turn = exchange.prompt
        if turn.place.ts in added or not message.slot:
            return
        self.index()
        if exchange.is_kept_by_the_server:
            shown += (line for addition in added.values() for line in addition.ids)
        sight = Sight(shown=shown, compacted=exchange.trimmed_before)
        conversation = self._conversation(session, project, sight, masker)
        context = conversation.on_prompt(
            message.text,
            last_talk=last_talk,
            opens=len(exchange.writer.chat.turns) <= 2,
            outcome=outcome,
        )
        message.slot.add(context.text)
        if conversation.told:
            references = quoting.references(conversation.told, self._config.zone)
            exchange.writer.add("system", references, "meta")
        ids = [hit.id for hit in conversation.told]
        self._additions.add(
            Addition(session, turn.place.ts, context.text, ids, reach_of(self._config))
        )

    def _conversation(
        self, session: str | None, project: str | None, sight: Sight, masker: Masker | None = None
    ) -> LiveConversation:
        spec = model.ModelSpec.of(self._config, self._home.root)
        return LiveConversation(
            self._log,
            self._config,
            kind="chat",
            session=session,
            project=project,
            sight=sight,
            model=spec if model.is_loaded(spec) else None,
            guard=self._trying,
            masker=masker,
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
