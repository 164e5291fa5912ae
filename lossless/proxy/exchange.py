"""One request and its reply: finding their chat, and adding to it what is new."""

import re
from collections.abc import Callable

from lossless.config import Config
from lossless.log.chats import finding
from lossless.log.chats.known import KnownChats, folded
from lossless.log.chats.said import apps_key, split_thinking
from lossless.log.chats.tree import Chat, Turn
from lossless.log.companions import About
from lossless.proxy import apps
from lossless.proxy.apps import Wish
from lossless.proxy.chat_writer import ChatWriter
from lossless.proxy.dialects.shapes import Asked, Choice, Message, Reply
from lossless.proxy.turns import Path, said_in

_CHATS_AT_ONCE = 8
_QUOTED_CHARS = 100
_FEWEST_QUOTED_CHARS = 40


class Exchange:
    """Making one takes in the request. `writer` gathers the records to save."""

    def __init__(
        self,
        known: KnownChats,
        config: Config,
        project: str | None,
        asked: Asked,
        read_all: Callable[[], None],
        *,
        keeps_apps_texts: bool = True,
    ) -> None:
        """`read_all` brings `known` level with every day, where the latest may not be enough.

        An app's summaries and notes are not kept if they may tell what was said off the record.
        """
        self._keeps_apps_texts = keeps_apps_texts
        self._known, self._asked, self._project = known, asked, project
        self._messages, self._wish, self._speaker = apps.read(asked)
        self._speech = [
            x for x in self._messages if x.role in ("user", "assistant") and said_in(x).plain
        ]
        chat, start = self._find()
        if not chat and (asked.follows or sum(x.role == "user" for x in self._speech) > 1):
            read_all()
            chat, start = self._find()
        is_last = self._messages[-1].role == "assistant"
        self.writer = ChatWriter(known, config, project, chat.session if chat else None)
        self.path = Path(self.writer, self._speech, start, is_last=is_last)
        self.is_kept_by_the_server = asked.follows is not None  # the history, with our additions
        self._keeps_the_reply = True
        quoted = None if chat else self._quoted_chat()
        self.is_side_request = self._wish is Wish.TASK or self._looks_like_a_task(quoted)
        if self.is_side_request:
            self.writer.session = quoted.session if quoted else self.writer.session
            self._take_side_request(is_of_a_chat=bool(chat or quoted))
            return
        if self.path.opens_another_chat() and (shared := self.path.last_match):
            self.writer.mark(shared, stands=True)
            self.writer.session = ChatWriter.new_session()
            self.path = Path(self.writer, self._speech, is_last=is_last)
        self._take_request()

    @property
    def prompt(self) -> tuple[Message, Turn] | None:
        """The person's turn, if it is the one to be answered."""
        last = self.path.steps[-1] if self.path.steps else None
        return last if last and last[0].role == "user" and not self._has_results else None

    @property
    def _has_results(self) -> bool:
        return next((x.role for x in reversed(self._messages) if x.role != "system"), "") == "tool"

    @property
    def trimmed_before(self) -> str:
        """The time before which the app has left turns out, or "" if it has not."""
        sent = [turn for _, turn in self.path.steps if turn.role == "user"]
        earlier = (
            self.writer.chat.ancestors(sent[0]) if sent and not self.is_kept_by_the_server else ()
        )
        is_trimmed = any(turn.role == "user" and turn.stands for turn in earlier)
        return self.path.steps[0][1].place.ts if is_trimmed else ""

    # Which chat

    def _find(self) -> tuple[Chat | None, Turn | None]:
        """Return the chat and, where the server keeps the history, the turn that is followed."""
        known, asked = self._known, self._asked
        place = known.by_response.get(asked.follows or "")
        if place and self._may_be(chat := known.chat(place.session)):
            return chat, chat.latest_by(place.ts)
        named = known.by_name.get(asked.chat or "") or known.by_session.get(asked.chat or "")
        if named and self._may_be(named):
            standing = [turn for turn in named.turns if turn.stands and asked.follows is not None]
            return named, standing[-1] if standing else None
        said = list(map(said_in, self._speech))
        found = finding.chat_of(known, said, self._may_be)
        return found or (
            None if asked.chat else finding.opened_alike(known, said, self._may_be)
        ), None

    def _may_be(self, chat: Chat) -> bool:
        # One that was forgotten whole has lost its project.
        is_lost = "source" not in chat.facts and chat.has_erased_lines
        return is_lost or folded(chat.facts.get("project")) == folded(self._project)

    # An app's own requests

    def _quoted_chat(self) -> Chat | None:
        """Return the recent chat whose last turns stand inside the one message of the request."""
        if len(self._speech) != 1:
            return None
        text = said_in(self._speech[0]).plain
        for chat in filter(self._may_be, self._known.latest_chats(_CHATS_AT_ONCE)):
            last = [turn for turn in chat.turns[-8:] if turn.stands and not turn.is_erased][-2:]
            parts = [turn.said.plain[:_QUOTED_CHARS] for turn in last]
            parts = parts[-1:] if self._wish is Wish.TASK else parts * (len(parts) == 2)
            is_telling = self._wish is Wish.TASK or sum(map(len, parts)) >= _FEWEST_QUOTED_CHARS
            if parts and is_telling and finding.is_recent(chat) and all(x in text for x in parts):
                return chat
        return None

    def _looks_like_a_task(self, quoted: Chat | None) -> bool:
        """Guess. If it is wrong, the next request has the turn in its history, and mends that."""
        writer, last, new = self.writer, self._messages[-1], self.path.unknown_ending
        if self._wish or self._has_results or any(message.files for message in self._messages[-2:]):
            return False
        if quoted or not self._speech:
            return True
        ends_in_an_order = (self._speech[-1].role, last.role) == ("assistant", "system")
        if ends_in_an_order and not writer.is_apps_own(last.text):
            return True
        if self._asked.is_streamed:
            return False
        if (
            len(self._messages) == 2
            and self._messages[0].role == "system"
            and not writer.chat.turns
        ):
            return apps.orders_a_label(self._messages[0].text)
        # An app that streams its chat does not stream its own requests.
        is_unusual = writer.chat.facts.get("streamed") == "yes"
        return is_unusual and (not new or apps.orders_a_label(new[-1].text))

    def _take_side_request(self, *, is_of_a_chat: bool) -> None:
        """Keep what is new in it. What it quotes of a chat is stored already, or was forgotten."""
        if not self._keeps_apps_texts:
            self._keeps_the_reply = False
            return
        writer, is_known = self.writer, self._wish is Wish.TASK
        chat = writer.chat
        may_quote_the_forgotten = chat.has_erased_lines or (
            is_known
            and not is_of_a_chat
            and bool(self._known.forgotten_keys or self._known.without_traces)
        )
        self._keeps_the_reply = not (is_known and may_quote_the_forgotten)
        texts = [("system", x.text) for x in self._messages if x.role == "system"]
        for message in self.path.unknown_ending:
            text = message.text.partition("<chat_history>")[0] if is_known else message.text
            for turn in sorted(chat.turns[-40:], key=lambda turn: -len(turn.record.text)):
                text = text.replace(turn.record.text, "…") if turn.said.is_telling else text
            if self._keeps_the_reply and not (may_quote_the_forgotten and text != message.text):
                texts.append(("user", text))
        for role, text in texts:
            if text.strip("… \n") and not writer.is_apps_own(text):
                writer.state()
                writer.keep_once(role, text)

    # The request

    def _take_request(self) -> None:
        writer, asked = self.writer, self._asked
        streamed = "yes" if asked.is_streamed else "no" if "streamed" in writer.chat.facts else None
        writer.state(chat=writer.chat.facts.get("chat") or asked.chat, streamed=streamed)
        for message in self._messages:
            if message.role == "system" and self._keeps_apps_texts:
                writer.keep_once("system", message.text)
        self.path.follow()
        replies = [at for at, x in enumerate(self._messages[:-1]) if x.role == "assistant"]
        for message in self._messages[max(replies, default=-1) + 1 :]:
            if message.role == "tool":
                self._take_result(message)
            if message.files:
                self._add_action(
                    message.role.replace("tool", "system"), writer.text_of(message.files)
                )

    def _take_result(self, message: Message) -> None:
        writer, chat = self.writer, self.writer.chat
        # Results without ids come in the order of their calls.
        calls = (
            place
            for place, call in chat.open_calls.items()
            if call == (message.name or place.ts) and place.ts >= self._last_prompt_ts
        )
        if call := next(calls, None):
            lines = [writer.add("system", message.text, "action")] if message.text else []
            writer.about(call, About(results=[line.place for line in lines]))
        elif message.name not in chat.call_ids:
            self._add_action("system", self._known.gaps.applied_to(message.text))

    @property
    def _last_prompt_ts(self) -> str:
        prompts = (turn for _, turn in reversed(self.path.steps) if turn.role == "user")
        return next((turn.place.ts for turn in prompts), "")

    def _add_action(self, role: str, text: str) -> None:
        """Add a file or a result, unless this turn has it already."""
        steps = (turn for _, turn in reversed(self.path.steps) if turn.role == "assistant")
        since = min(next((turn.place.ts for turn in steps), ""), self._last_prompt_ts)
        stored = self.writer.chat.by_key.get(apps_key(text), ())
        is_stored = any(turn.place.ts >= since or turn.is_erased for turn in stored)
        if text and not is_stored:
            self.writer.add(role, text, "action")

    # The reply

    def take_reply(self, reply: Reply) -> None:
        writer, model = self.writer, reply.model or self._asked.model
        choices = [reply.choices[number] for number in sorted(reply.choices)]
        if not (
            self._keeps_the_reply and any(x.text.strip() or x.thinking or x.calls for x in choices)
        ):
            return
        writer.state()  # again, if the chat was forgotten meanwhile
        if self.is_side_request:
            for choice in choices:
                for text in filter(str.strip, (choice.thinking, choice.text)):
                    writer.add("assistant", text, "meta", model=model)
        else:
            # The first choice is the one shown, and so is written last.
            for number, choice in reversed(list(enumerate(choices))):
                last = self._take_choice(choice, model, stands=not number)
            if reply.id and last:
                writer.about(last.place, About(response=reply.id))
        if reply.tokens:
            writer.count(model, reply.tokens)

    def _take_choice(self, choice: Choice, model: str, *, stands: bool) -> Turn | None:
        """Add a choice, and return its last line."""
        writer, chat, last = self.writer, self.writer.chat, None
        thought, text = split_thinking(choice.text)
        for thinking in filter(None, (choice.thinking, thought)):
            last = writer.add("assistant", thinking, "meta", model=model)
        parent = self.path.end and chat.at(self.path.end.place)
        # What was said before a call is part of this reply, though the app may not send it.
        since = chat.last_action if self._has_results else ""
        outdated = [chat.at(turn.place) for turn in self.path.outdated if turn.place.ts > since]
        name = self._speaker
        if text.strip() and parent and not parent.is_erased and self._continues(parent, text):
            # The line as the app has it, which may have tidied what the model wrote.
            begun = self.path.steps[-1][0].text
            # A model that is told to go on starts afresh, and the app puts a space between.
            needs_a_space = self._wish and re.match(r"[!-~]{2}", begun[-1] + text[0])
            text, name = begun + " " * bool(needs_a_space) + text, parent.record.actor
            outdated, parent = [*outdated, parent], chat.parent(parent)
        for turn in filter(None, outdated) if stands and (text.strip() or choice.calls) else ():
            writer.mark(turn, stands=False)
        if text.strip():
            last = writer.add_after(parent, "assistant", text, name=name, model=model)
            writer.mark(last, stands=stands)
        for call in choice.calls.values():
            last = writer.add_call(call, model)
            writer.mark(last, stands=stands)
        return last

    def _continues(self, turn: Turn, text: str) -> bool:
        """Return whether the text is the rest of that reply, and not one of its own."""
        if turn.role != "assistant" or not self.path.steps or self._has_results:
            return False
        if self._wish or self._messages[-1].role != "assistant":
            return self._wish is Wish.CONTINUATION
        is_unfinished = re.search(r"[\w,;:]\s*\Z", self.path.steps[-1][0].text)
        return bool(is_unfinished or text[0].isspace() or text[0].islower())
