"""What a request changes in its chat: which turns are new, the app's own, or taken back."""

import binascii
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from difflib import SequenceMatcher
from typing import Any

from lossless.config import Config
from lossless.log import blobs, chats, companions
from lossless.log.chats import THINKING, Chat, Key, Turn
from lossless.log.companions import About, Tally
from lossless.pending.unsaved_turns import UnsavedRecords
from lossless.proxy.chat_completions import Message, Reply
from lossless.store.record import Record, format_ts, just_after, now_ts, parse_ts, session_facts
from lossless.toolcalls import arguments

# A first message that comes again so soon asks for another reply. Later, it opens a new chat.
_REGENERATING = timedelta(minutes=10)
# Leaves room between two records for a line that proves to be speech later.
_STEP = timedelta(microseconds=10)
_SHORT_CHARS = 40

# Stored turns that a request lacks, the messages in their place, and the matches that follow.
Stretch = tuple[list[Turn], list[Message], list[tuple[Turn, Message]]]


def chat_of(known: Sequence[Chat], speech: Sequence[Message], named: str | None) -> Chat | None:
    """Return the chat that a request goes on with. `named` is the app's own id for it."""
    if named:
        for chat in known:
            if named in (chat.facts.get("chat"), chat.session):
                return chat
        known = [chat for chat in known if "chat" not in chat.facts]
    said = [message.said for message in speech]
    found = chats.best(known, said)
    if found or named:
        return found
    # No reply shows which chat it is, so it is a new one unless its first answer is asked again.
    keys, lately = [each.key for each in said], format_ts(parse_ts(now_ts()) - _REGENERATING)
    for chat in sorted(known, key=lambda chat: chat.latest, reverse=True):
        if chat.latest > lately or len(keys) > 2:
            standing = [turn.key for turn in _standing(chat)]
            if standing[: len(keys)] == keys and all(
                x and x[0] != "user" for x in standing[len(keys) :]
            ):
                return chat
    return None


def _standing(chat: Chat) -> list[Turn]:
    return [turn for turn in chat.turns if turn.stands and turn.key]


def _stretches(turns: list[Turn], speech: list[Message]) -> Iterator[Stretch]:
    """Yield how the two line up. The last stretch has no matches."""
    stored, sent = [turn.key for turn in turns], [message.said.key for message in speech]
    is_regenerating = stored[: len(sent)] == sent
    starts = (at for at in range(len(stored)) if sent and stored[at] == sent[0])
    start = next((at for at in starts if stored[at:] == sent[: len(stored) - at]), None)
    if is_regenerating:
        blocks = [(0, 0, len(sent))]
    elif start is not None:
        blocks = [(start, 0, len(stored) - start)]
    else:
        # From the end, since it is the start that an app trims.
        found = SequenceMatcher(None, stored[::-1], sent[::-1], autojunk=len(sent) > 400)
        backwards = found.get_matching_blocks()[:-1]
        blocks = [(len(stored) - a - n, len(sent) - b - n, n) for a, b, n in reversed(backwards)]
    i = j = 0
    for a, b, size in [*(block for block in blocks if block[2]), (len(stored), len(sent), 0)]:
        yield (
            turns[i:a],
            speech[j:b],
            list(zip(turns[a : a + size], speech[b : b + size], strict=True)),
        )
        i, j = a + size, b + size


class ChatRequest:
    """One request and its reply. It changes `chat`, and gathers the records to save."""

    def __init__(
        self,
        known: list[Chat],
        lost: list[Chat],
        config: Config,
        project: str | None,
        named: str | None,
        messages: list[Message],
    ) -> None:
        """`known` are the project's chats, and `lost` those forgotten with their project."""
        self._known, self._config, self._project, self._messages = known, config, project, messages
        self._speech = [x for x in messages if x.is_speech and x.said.key[1]]
        found = chat_of([*known, *(chat for chat in lost if not chat.facts)], self._speech, named)
        self.chat = found or Chat(f"{chats.SOURCE}-{os.urandom(8).hex()}", {})
        self._named = named
        self._batch = UnsavedRecords(project, [], {})
        self._outdated: list[Turn] = []  # replies that stand until another has come
        self._spare: list[Turn] = []  # withdrawn or out of place, and so apt to come back
        self.turns: dict[int, Turn] = {}  # by the places of their messages
        self.prompt: Message | None = None  # the person's turn that is to be answered
        self.is_new = False  # and not asked again
        self.asks = False  # the reply is to the prompt, and not to a tool's result
        self.is_side_request = False
        self.chat.recognise([message.said for message in messages])
        self._apps_own = {
            turn.key for chat in known for turn in chat.others if turn.record.type == "meta"
        }

    def take_request(self) -> None:
        chat, standing = self.chat, _standing(self.chat)
        *stretches, (gone, fresh, _) = _stretches(standing, self._speech)
        fresh, strays = self._apart_from_the_apps(fresh, stretches)
        said = [*(message for *_, pairs in stretches[-1:] for _, message in pairs[-1:]), *fresh]
        last = next(
            (x for x in reversed(self._messages) if x.is_speech or x.answers is not None), None
        )
        goes_on = last is not None and (last.answers is not None or bool(last.files))
        if not goes_on and (not said or said[-1].said.role != "user" or self._quotes_a_chat(said)):
            self.is_side_request = True  # or it continues a reply, which the next request brings
            return
        self._state_facts()
        self._keep_once(x for x in self._messages if not x.is_speech and x.answers is None)
        if not stretches:
            # Nothing is shared. With an id, that is an edit of the first message, or a long gap.
            gone = gone if sum(turn.record.role == "user" for turn in gone) == 1 else []
            fresh = self._without_examples(fresh)
        lacking = [turn for each, _, _ in stretches[1:] for turn in each]
        self._spare = [*(turn for turn in chat.turns if not turn.stands), *lacking, *gone]
        order: list[Turn] = []
        for number, (turns, messages, pairs) in enumerate(stretches):
            order += self._between(turns, messages, order, pairs[0][0], is_first=not number)
            order += (turn for turn, _ in pairs)
            self.turns |= {message.at: turn for turn, message in pairs}
        order += self._at_the_end(gone, fresh)
        placed = set(order)
        chat.turns = [*(turn for turn in chat.turns if turn not in placed), *dict.fromkeys(order)]
        self.prompt = next((x for x in reversed(said) if x.said.role == "user"), None)
        self.asks = bool(last and last.answers is None and said and said[-1] is self.prompt)
        self._keep_once(strays)
        self._take_files_and_results()

    @property
    def trimmed_before(self) -> str:
        """The time before which the app has left turns out, or "" if it has not."""
        sent, standing = set(self.turns.values()), _standing(self.chat)
        prompts = (turn for turn in standing if turn.record.role == "user" and turn not in sent)
        left_out = max((turn.record.ts for turn in prompts), default="")
        return (
            min((x.record.ts for x in sent if x.record.ts > left_out), default="")
            if left_out
            else ""
        )

    def _apart_from_the_apps(
        self, fresh: list[Message], stretches: list[Stretch]
    ) -> tuple[list[Message], list[Message]]:
        """Split the last messages into speech, and what an app may have put after the person's."""
        end = len(fresh)
        if len(fresh) > 1 and fresh[-1].said.role == "assistant":
            end -= 1  # the opening that the reply is to have
        start = end
        while start and fresh[start - 1].said.role == "user":
            start -= 1
        run = fresh[start:end]
        is_waiting = not start and bool(stretches) and stretches[-1][2][-1][1].said.role == "user"
        plain = [x for x in run if x.said.text[:1] + x.said.text[-1:] != "[]"]
        unseen = [x for x in run if x.said.key not in self._apps_own]
        short = [x for x in plain if len(x.said.text) < _SHORT_CHARS and not is_waiting]
        own = [x for x in plain if x in unseen] or unseen or short
        if not own and is_waiting:
            return [], fresh
        if not run:
            is_an_opening = len(fresh) == 1 and stretches and fresh[0].said.key in self._apps_own
            return ([], fresh) if is_an_opening else (fresh, [])
        return [*fresh[:start], *own[:1]], [x for x in fresh[start:] if x not in own[:1]]

    def _quotes_a_chat(self, said: list[Message]) -> bool:
        """Return whether it is one message about the latest exchange, as when a title is made."""
        latest = max(self._known, key=lambda chat: chat.latest, default=None)
        if not latest or self.chat.turns or len(said) > 1:
            return False
        is_recent = parse_ts(now_ts()) - parse_ts(latest.latest) < _REGENERATING
        parts = [turn.key[1][:100] for turn in latest.turns[-2:] if turn.key]
        is_telling = len(parts) == 2 and sum(map(len, parts)) >= _SHORT_CHARS
        return is_recent and is_telling and all(part in said[0].said.key[1] for part in parts)

    def _without_examples(self, fresh: list[Message]) -> list[Message]:
        # Exchanges that no model answered here, and that open another chat too, are examples.
        keys, most = [message.said.key for message in fresh[:-1]], 0
        for chat in self._known:
            for size, (turn, key) in enumerate(zip(chat.turns, keys, strict=False), 1):
                if turn.key != key or turn.record.model is not None:
                    break
                most = max(most, size) if size > 1 and key[0] == "assistant" else most
        self._keep_once(fresh[:most])
        return fresh[most:]

    def _between(
        self,
        turns: list[Turn],
        messages: list[Message],
        before: list[Turn],
        after: Turn,
        *,
        is_first: bool,
    ) -> list[Turn]:
        """Return what stands here from now on. Turns that are merely left out were trimmed."""
        unknown = [x for x in messages if x.said.key not in self._apps_own]
        replaced = turns[-len(unknown) :] if unknown else []
        is_an_edit = [x.key and x.key[0] for x in replaced] == [x.said.role for x in unknown]
        is_an_edit &= len(turns) == len(unknown) or not is_first
        found = []
        for message in messages:
            earlier = self._earlier(message.said.key) or self._proved_speech(message, before, after)
            if earlier or (is_an_edit and message in unknown):
                found.append(earlier or self._add(*message.said))
                self.turns[message.at] = found[-1]
            else:
                self._keep_once([message])
        for turn in replaced if is_an_edit else ():
            self._mark(turn, stands=turn in self.turns.values())
        return [*turns, *found]

    def _proved_speech(self, message: Message, before: list[Turn], after: Turn) -> Turn | None:
        # A message that was taken for the app's is the person's if it stays in its place.
        since = before[-1].record.ts if before else ""
        for turn in reversed(self.chat.others):
            is_in_place = since < turn.record.ts < after.record.ts
            if (
                turn.key == message.said.key
                and is_in_place
                and before
                and turn.key[0] == "user"
                and before[-1].record.role == "user"
            ):
                return self._add(*message.said, ts=just_after(turn.record.ts))
        return None

    def _at_the_end(self, gone: list[Turn], fresh: list[Message]) -> list[Turn]:
        found, has_returned = [], False
        for message in fresh:
            is_the_prompt = message is fresh[-1] and message.said.role == "user"
            turn = None if is_the_prompt else self._earlier(message.said.key)
            has_returned |= turn is not None and turn not in gone
            self.is_new |= is_the_prompt
            found.append(turn or self._add(*message.said))
            self.turns[message.at] = found[-1]
        gone = [turn for turn in gone if turn not in self.turns.values()]
        has_prompts = any(turn.record.role == "user" for turn in gone)
        if not (fresh or has_prompts):
            self._outdated = gone
        # Where a person goes back to a branch after going on with another, both were meant.
        elif not (has_returned and has_prompts):
            for turn in gone:
                self._mark(turn, stands=False)
        return [*gone, *found]

    def _earlier(self, key: Key) -> Turn | None:
        """Return the stored turn that has come back into the history, and let it stand."""
        turn = next((turn for turn in reversed(self._spare) if turn.key == key), None)
        if turn:
            self._spare.remove(turn)
            self._mark(turn, stands=True)
        return turn

    def _take_files_and_results(self) -> None:
        """Store the files and results after the last reply, once however often they are sent."""
        replies = [x.at for x in self._messages if x.said.role == "assistant" and x.is_speech]
        first = max((at for at in replies if at < len(self._messages) - 1), default=-1) + 1
        since = max(
            (x.record.ts for x in self.turns.values() if x.record.role != "user"), default=""
        )
        actions = [turn.record for turn in self.chat.others if turn.record.type == "action"]
        stored = {record.text for record in actions if record.ts > since}
        for message in self._messages[first:]:
            files = "\n".join(map(self._as_text, message.files))
            if files and files not in stored:
                self._add(message.said.role, files, "action")
            call = self.chat.open_calls.pop(str(message.answers), None)
            if message.answers is not None and (call or message.said.text not in stored):
                result = (
                    [self._add("system", message.said.text, "action").place]
                    if message.said.text
                    else []
                )
                if call:
                    self._batch.records.append(companions.about_record(call, About(results=result)))

    def _as_text(self, part: Any) -> str:
        url = part.get("image_url")
        kind, _, data = str(url.get("url") if isinstance(url, dict) else url).partition(";base64,")
        with suppress(ValueError):
            if content := binascii.a2b_base64(data, strict_mode=True):
                name = blobs.name_for(content, kind.removeprefix("data:"))
                self._batch.blobs[name] = data
                return blobs.reference(name)
        return arguments.plain(part)

    def take_reply(self, reply: Reply, model: str) -> None:
        model, thought = reply.model or model, THINKING.match(reply.text)
        text = reply.text[thought.end() :] if thought else reply.text
        for thinking in filter(None, (reply.thinking, thought and thought[0])):
            self._add("assistant", thinking, "meta", model=model)
        if text.strip() or reply.calls:
            for turn in self._outdated:
                self._mark(turn, stands=False)
        if text.strip():
            self._add("assistant", text, model=model)
        for call in reply.calls.values():
            given: Any = call["arguments"]
            with suppress(ValueError):
                given = json.loads(given)
            line = f"{call['name']}\n{arguments.plain(given)}"
            place = self._add("assistant", line, "action", model=model).place
            shape = arguments.shape_of(given, arguments.plain(given))
            self._batch.records.append(
                companions.about_record(place, About(call=call["id"] or None, shape=shape))
            )
            self.chat.open_calls[call["id"]] = place
        if reply.tokens and self.chat.latest:
            tally = Tally(self.chat.latest, model, reply.tokens)
            self._batch.records.append(
                companions.about_usage(tally.since, self.chat.session, tally)
            )

    def note_addition(self, text: str) -> None:
        """Record what was added to the request. The log keeps only the ids of the quoted lines."""
        self._batch.records.append(self._record("system", text, "meta"))

    def unsaved(self) -> UnsavedRecords:
        """Return the records gathered since the last call."""
        batch, self._batch = self._batch, UnsavedRecords(self._project, [], {})
        return batch

    def _state_facts(self) -> None:
        chat = self.chat
        facts = {
            "source": chats.SOURCE,
            "project": self._project,
            "chat": self._named,
            "proxied": "yes",
        }
        new = {key: value for key, value in facts.items() if value and key not in chat.facts}
        if new:
            chat.facts |= new
            self._batch.records.append(session_facts(self._next_ts(), chat.session, new))
        if chat not in self._known:
            self._known.append(chat)

    def _keep_once(self, messages: Iterable[Message]) -> None:
        forgotten = {turn.key for turn in self.chat.turns if turn.record.is_tombstone}
        for said in (message.said for message in messages):
            if said.key[1] and said.key not in self._apps_own and said.key not in forgotten:
                self._apps_own.add(said.key)
                self._add(*said, "meta")

    def _mark(self, turn: Turn, *, stands: bool) -> None:
        if turn.stands != stands:
            turn.changes += 1
            if not turn.record.is_tombstone:
                self._batch.records.append(
                    companions.about_record(turn.place, About(change=turn.changes))
                )

    def _add(
        self,
        role: str,
        text: str,
        kind: str = "text",
        *,
        model: str | None = None,
        ts: str | None = None,
    ) -> Turn:
        turn = Turn(self._record(role, text, kind, model, ts))
        turn.key = chats.Said(role, text).key
        self.chat.add(turn)
        self._batch.records.append(turn.record)
        return turn

    def _record(
        self, role: str, text: str, kind: str, model: str | None = None, ts: str | None = None
    ) -> Record:
        actor = (role == "assistant" and self._project) or self._config.actor_for(role)
        return Record(ts or self._next_ts(), actor, role, kind, text, model, self.chat.session)

    def _next_ts(self) -> str:
        # Each record has a time of its own, in order, even if the clock steps back.
        latest = self.chat.latest
        self.chat.latest = max(now_ts(), format_ts(parse_ts(latest) + _STEP) if latest else "")
        return self.chat.latest
