"""What a request changes in its chat: which turns are new, corrected, taken back or put back."""

from itertools import islice, takewhile

from lossless.log.chats.alignment import Alignment, Gap
from lossless.log.chats.known import folded
from lossless.log.chats.said import Said, apps_key
from lossless.log.chats.tree import Chat, Turn
from lossless.log.companions import About
from lossless.proxy.chat_writer import ChatWriter
from lossless.proxy.dialects.shapes import Message
from lossless.store.record import just_after

# What an app puts around a message is at least this long. A shorter piece may be anyone's.
_SHORTEST_WRAPPER = 20
_LONGEST_PREFILL = 200
_MOST_PARAGRAPHS = 30
_LAST_TURNS = 12


def said_in(message: Message) -> Said:
    return Said(message.role, message.text)


class Path:
    """A request's way through its chat. Making one changes nothing, and `follow` does."""

    def __init__(
        self,
        writer: ChatWriter,
        speech: list[Message],
        start: Turn | None = None,
        *,
        is_last: bool = False,
    ) -> None:
        """`start` is the turn that the messages follow, where the server keeps the history.

        The speech `is_last` if no other message of the request comes after it.
        """
        self._writer, self._chat, self._start = writer, writer.chat, start
        self._is_new_chat = not self._chat.turns
        self._strays = speech[-1:] if is_last and self._ends_in_a_prefill(speech) else []
        speech = speech[: len(speech) - len(self._strays)]
        count = len(list(takewhile(lambda message: message.role == "user", reversed(speech))))
        self._history, self._ending = speech[: len(speech) - count], speech[len(speech) - count :]
        self._history = list(map(self._as_first_sent, self._history))
        self._alignment = Alignment(self._chat, [] if start else list(map(said_in, self._history)))
        self.steps: list[tuple[Message, Turn]] = []  # once it is followed
        self.outdated: list[Turn] = []  # replies that stand until another has come
        self.is_new = False  # its prompt is not asked again

    @property
    def end(self) -> Turn | None:
        return self.steps[-1][1] if self.steps else self._start

    @property
    def last_match(self) -> Turn | None:
        return next(filter(None, reversed(self._alignment.turns)), self._start)

    @property
    def unknown_ending(self) -> list[Message]:
        """The person's last messages, as far as the chat does not have them there."""
        turn, rest = self.last_match, list(self._ending)
        while rest and (turn := self._next(turn, rest[0])):
            del rest[0]
        return rest

    def opens_another_chat(self) -> bool:
        """Return whether it goes on from a first reply, while another first reply has gone on too.

        Two chats that open alike look like one with a swipe, until then.
        """
        chat, reply = self._chat, self.last_match
        prompts = [turn for turn in self._alignment.turns if turn and turn.role == "user"]
        if not (reply and not reply.stands and len(prompts) == 1 and self.unknown_ending):
            return False
        if any(
            turn.role == "user" for turn in (*chat.ancestors(prompts[0]), *chat.descendants(reply))
        ):
            return False
        return any(turn.role == "user" and turn.stands for turn in chat.descendants(prompts[0]))

    def follow(self) -> None:
        """Bring the chat into line with the request."""
        turns, writer = self._alignment.turns, self._writer
        gaps = list(self._alignment.gaps())
        tail = gaps.pop().places if gaps and not gaps[-1].right else range(len(turns), len(turns))
        for gap in gaps:
            self._mend(gap)
        self.steps = [(x, turn) for x, turn in zip(self._history, turns, strict=False) if turn]
        fresh = self._without_examples(self._history[tail.start :])
        ending = list(self._ending)
        while ending and not fresh and (turn := self._next(self.end, ending[0])):
            self.steps.append((ending.pop(0), turn))
        prompt = self._prompt_among(ending, is_waiting=len(ending) < len(self._ending))
        self._take_back(has_more=bool(fresh or prompt))
        for message in fresh:
            self._add_to_the_history(message)
        if prompt:
            turn = writer.add_after(self.end, "user", prompt.text, name=prompt.name)
            self.steps.append((prompt, turn))
            self.is_new = True
        for message in self._strays:
            writer.keep_once(message.role, message.text)

    # The history

    def _mend(self, gap: Gap) -> None:
        """Account for unknown messages in the midst of known ones."""
        chat, writer, turns = self._chat, self._writer, self._alignment.turns
        floor = gap.left.place if gap.left else ()
        between = takewhile(lambda turn: turn.place > floor, chat.ancestors(gap.right))
        lacking = [x for x in between if x.stands and x not in self._alignment.joined]
        # At the start, more is lacking than is unknown if the app has trimmed the chat.
        is_trimmed = not gap.left and len(lacking) > len(gap.places)
        for at in reversed(gap.places):
            message = self._history[at]
            elsewhere = [x for x in chat.speech_with(said_in(message).key) if x not in turns]
            replaced = lacking[0] if lacking and lacking[0].role == message.role else None
            if elsewhere and said_in(message).is_telling and (elsewhere[-1].stands or not replaced):
                turns[at] = elsewhere[-1]
            elif replaced and replaced.is_erased:
                turns[at] = lacking.pop(0)
            elif self._is_stored_elsewhere(message):
                continue
            elif (
                replaced
                and (not is_trimmed or message.text in replaced.record.text)
                and not self._is_a_note(message)
            ):
                turns[at] = self._correct(lacking.pop(0), message)
            elif stray := self._stray_in(gap, message):
                turns[at] = writer.add(
                    *said_in(message), "text", name=message.name, ts=just_after(stray.place.ts)
                )
            else:
                writer.keep_once(*said_in(message))

    def _correct(self, turn: Turn, message: Message) -> Turn:
        """Put a message in the place of a turn: an edit, or what was typed inside a wrapper."""
        writer = self._writer
        before, found, after = turn.record.text.partition(message.text)
        for wrapper, edge in ((before, before[-1:]), (after, after[:1])) if found else ():
            if message.role == "user" and edge == "\n" and len(wrapper) >= _SHORTEST_WRAPPER:
                writer.keep_once("system", wrapper.strip("\n"))
        writer.mark(turn, stands=False)
        text = self._as_redacted(message)
        name = message.name or turn.record.actor
        return writer.add(
            message.role, text, "text", name=name, model=turn.record.model, ts=turn.place.ts
        )

    def _stray_in(self, gap: Gap, message: Message) -> Turn | None:
        # A message that was taken for the app's is the person's if it stays in its place.
        left, right = gap.left, gap.right
        if not (left and right and message.role == left.role == "user"):
            return None
        strays = self._chat.by_key.get(apps_key(message.text), ())
        beside = (x for x in strays if self._chat.latest_by(x.place.ts) is left and not x.is_erased)
        return next(beside, None)

    def _as_redacted(self, message: Message) -> str:
        """Return a message's text, or that of a redacted turn which it repeats."""
        known = self._writer.known
        text = known.gaps.applied_to(message.text)
        return text if Said(message.role, text).key in known.by_speech else message.text

    def _is_a_note(self, message: Message) -> bool:
        return self._writer.role_as_apps_own(message.text) is not None

    def _is_a_system_text(self, text: str) -> bool:
        return self._writer.role_as_apps_own(text) == "system"

    def _is_stored_elsewhere(self, message: Message) -> bool:
        """Return whether it was forgotten, or is an answer that another chat shares with this."""
        known, said = self._writer.known, said_in(message)
        if said.key in known.forgotten_keys and (said.is_telling or self._is_new_chat):
            return True
        others = known.by_speech.get(said.key, ()) if said.role == "assistant" else ()
        opening = [said_in(each).key for each in self._history[:2]]
        return any(
            turn.is_relayed and (said.is_telling or opening == [chat.turns[0].key, said.key])
            for chat in filter(self._is_a_sibling, others)
            if chat is not self._chat
            for turn in chat.speech_with(said.key)
        )

    def _is_a_sibling(self, chat: Chat) -> bool:
        return folded(chat.facts.get("project")) == folded(self._writer.project)

    def _without_examples(self, fresh: list[Message]) -> list[Message]:
        # Exchanges that no model answered here, and that open another chat too, are examples.
        if not self._is_new_chat or len(fresh) < 2:
            return fresh
        keys, most = [said_in(message).key for message in fresh], 0
        for chat in filter(self._is_a_sibling, self._writer.known.by_speech.get(keys[1], ())):
            for size, (turn, key) in enumerate(zip(chat.turns, keys, strict=False), 1):
                if turn.key != key or chat.is_an_answer(turn):
                    break
                most = max(most, size) if size > 1 and turn.role == "assistant" else most
        self._strays += fresh[:most]
        return fresh[most:]

    def _add_to_the_history(self, message: Message) -> None:
        """Add what was said without the proxy, or what it took for an app's own request."""
        writer = self._writer
        if not (self._is_a_system_text(message.text) or self._is_stored_elsewhere(message)):
            text = self._as_redacted(message)
            # A reply that was kept as `meta` tells which model wrote it.
            kept = self._chat.by_key.get(apps_key(text), ())
            model = next((x.record.model for x in kept if x.role == message.role), None)
            turn = writer.add_after(self.end, message.role, text, name=message.name, model=model)
            self.steps.append((message, turn))

    def _take_back(self, *, has_more: bool) -> None:
        """Let the path's turns stand, and withdraw those that it has left behind."""
        chat, writer = self._chat, self._writer
        on_the_path = {*(turn for _, turn in self.steps), *self._alignment.joined}
        returned = [turn for _, turn in self.steps if not turn.stands]
        # An app's id alone cannot tell an edit of the first message from a long gap.
        if not self.end and sum(turn.role == "user" and turn.stands for turn in chat.turns) > 1:
            return
        left = [x for x in chat.descendants(self.end) if x.stands and x not in on_the_path]
        if has_more or any(turn.role == "user" for turn in left):
            for turn in left:
                writer.mark(turn, stands=False)
        else:
            self.outdated = left
        for turn in returned:
            if not turn.stands:
                self._withdraw_the_rivals_of(turn, on_the_path)
                writer.mark(turn, stands=True)

    def _withdraw_the_rivals_of(self, turn: Turn, on_the_path: set[Turn]) -> None:
        chat, writer = self._chat, self._writer
        fork = next((each for each in chat.ancestors(turn) if each in on_the_path), None)
        rivals = [x for x in chat.descendants(fork) if x.stands and x not in on_the_path]
        rivals = [x for x in rivals if chat.follows(x, fork)] if fork else []
        for rival in rivals:
            branch = [rival, *chat.descendants(rival)]
            gone_on = [x for x in branch[1:] if x.stands and x not in on_the_path]
            # Where a person goes back to a branch after going on with another, both were meant.
            is_meant = any(each.role == "user" for each in (rival, *gone_on)) and any(
                each.role == "user" and not each.stands for each in on_the_path
            )
            if rival.place.ts == turn.place.ts or not is_meant:
                for each in (rival,) if on_the_path.intersection(branch) else (rival, *gone_on):
                    writer.mark(each, stands=False)
            elif fork and not rival.is_erased and chat.parent(rival) is not fork:
                writer.about(rival.place, About(after=fork.place.ts))

    # The last messages

    def _ends_in_a_prefill(self, speech: list[Message]) -> bool:
        """Return whether the last message is the opening that the reply is to have."""
        if [message.role for message in speech[-2:]] != ["user", "assistant"]:
            return False
        chat, said = self._chat, said_in(speech[-1])
        if chat.speech_with(said.key) or len(said.text) > _LONGEST_PREFILL:
            return False
        if self._is_a_note(speech[-1]):
            return True
        answers = (turn for turn in chat.turns[-_LAST_TURNS:] if turn.role != "user")
        return not any(
            turn.was(said) if turn.is_erased else said.is_tidied(turn.said) for turn in answers
        )

    def _next(self, turn: Turn | None, message: Message) -> Turn | None:
        """Return the turn that follows this one with the message's words, if the chat has it."""
        chat = self._chat
        forms = {said_in(message), said_in(self._unwrapped(message))}
        found = [each for said in forms for each in chat.speech_with(said.key)]
        if chat.has_erased_lines:
            following = islice(chat.descendants(turn), _LAST_TURNS)
            found += (x for x in following if x.is_erased and any(map(x.was, forms)))
        found = [each for each in found if chat.follows(each, turn)]
        return max(found, key=lambda each: (each.stands, each.place), default=None)

    def _prompt_among(self, ending: list[Message], *, is_waiting: bool) -> Message | None:
        """Return the person's new message. An app may have put its own beside it."""
        typed = [self._unwrapped(x) for x in ending if not self._is_a_system_text(x.text)]
        unseen = [message for message in typed if not self._is_a_note(message)]
        plain = [x for x in unseen if x.text[:1] + x.text[-1:] != "[]"]
        prompt = next(iter(plain or unseen or ([] if is_waiting else typed)), None)
        self._strays += (message for message in typed if message is not prompt)
        return prompt

    def _as_first_sent(self, message: Message) -> Message:
        # A note that is placed some turns back may be joined to an old message.
        if (
            "\n" not in message.text
            or message.role != "user"
            or said_in(message).key in self._chat.by_key
        ):
            return message
        return self._unwrapped(message)

    def _unwrapped(self, message: Message) -> Message:
        """Return a message without the app's known texts at its start and its end."""
        lines = message.text.split("\n")

        def is_a_wrapper(part: list[str]) -> bool:
            text = "\n".join(part)
            return len(text) >= _SHORTEST_WRAPPER and self._is_a_system_text(text)

        cuts = [at for at in range(1, len(lines)) if lines[at].strip()]
        start = next(
            (at for at in reversed(cuts[:_MOST_PARAGRAPHS]) if is_a_wrapper(lines[:at])), 0
        )
        end = next(
            (at for at in cuts[-_MOST_PARAGRAPHS:] if at > start and is_a_wrapper(lines[at:])), None
        )
        text = "\n".join(lines[start:end])
        return message._replace(text=text.rstrip("\n") if end else text)
