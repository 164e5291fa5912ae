"""A person and their chat app, acting at random: python tests/simulated_app.py STEPS [SEED]

Beside each chat it keeps what the log should hold, and compares the two.
"""

import os
import random
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass

import httpx
from chat_model import ChatModel, Proxy
from helpers import files_containing

import lossless

WORDS = [
    "kiln",
    "glaze",
    "ferry",
    "sister",
    "rent",
    "basil",
    "dentist",
    "rain",
    "piano",
    "harbour",
    "猫",
    "花火",
    "雨",
    "茶",
]
SHORT = {"user": ["yes", "good night"], "assistant": ["OK.", "Good night."]}
TEMPLATE = (
    "### Task:\nRespond to the user query.\n\n<context>\n<source>Clause 9.</source>\n</context>\n\n"
)
ORDER = "Stay in character, and answer in two sentences."
NOTE = "The scene is a harbour town in winter."
# What the model writes, for what the app then keeps.
TIDYING = {
    "none": "{}",
    "name": "Mira: {}",
    "tail": "{}\nSam: And then I said something.",
    "thinking": "<thought>What now?</thought>\n{}",
}
WRAPPING = ("none", "template", "joined", "after", "note", "prefill")
ACTIONS = {"chat_on": 30, "open_a_chat": 3, "swipe": 6, "swipe_back": 3, "edit": 6, "delete": 4}
ACTIONS |= {"branch": 2, "trim": 3, "fail": 2, "go_on": 3, "ask_for_a_title": 2, "forget": 2}
ACTIONS |= {"restart": 0.4}


@dataclass(eq=False)
class Line:
    role: str
    text: str  # as the app keeps it
    logged: str
    name: str = ""
    stands: bool = True
    is_forgotten: bool = False


@dataclass(eq=False)
class Chat:
    project: str
    tidying: str
    wrapping: str
    members: list
    is_streamed: bool
    history: list
    lines: list  # all that its conversation should hold, which its branches share
    window: int = 1000
    fixed: int = 3  # so many lines at its start stay as they are


class Simulation:
    def __init__(self, memory, model, proxies, seed):
        self.memory, self.model, self.proxies = memory, model, proxies
        self.chance, self.chats, self.done = random.Random(seed), [], []
        self.client = httpx.Client(trust_env=False, timeout=60)
        self.count, self.forgotten_words = 0, []

    def run(self, steps):
        self.open_a_chat(None)
        for _ in range(steps):
            (action,) = self.chance.choices(list(ACTIONS), ACTIONS.values())
            chat = self.chance.choice(self.chats[-5:])
            self.done.append(
                (action, self.chats.index(chat), chat.tidying, chat.wrapping, self.count)
            )
            getattr(self, action)(chat)
        for chat in self.chats:  # what is mended is so by the next request
            self.send(chat)
        self.compare()

    def words(self, role, may_be_short=False):
        if may_be_short and self.chance.random() < 0.15:
            return self.chance.choice(SHORT[role])
        self.count += 1
        return f"{' '.join(self.chance.choices(WORDS, k=6))} line{self.count}x."

    def add(self, chat, role, text, logged=None, name=""):
        chat.history.append(line := Line(role, text, logged or text, name))
        chat.lines.append(line)

    def ask(self, chat, written, after=(), is_streamed=None):
        begins = "[Start a new Chat]"
        if chat.members:
            begins = f"[Start a new group chat. Group members: {', '.join(chat.members)}]"
        sent = [(x.role, f"{x.name}: {x.text}" if x.name else x.text) for x in chat.history]
        sent = sent[-chat.window :]
        role, last = sent[-1]
        if role == "user" and not after:
            sent[-1:] = {
                "template": [(role, TEMPLATE + last)],
                "joined": [(role, f"{last}\n\n{ORDER}")],
                "after": [(role, last), ("system", ORDER)],
                "prefill": [(role, last), ("assistant", "Mira:")],
            }.get(chat.wrapping, sent[-1:])
        if chat.wrapping == "note" and len(sent) > 3:
            sent.insert(-3, ("user", NOTE))
        sent = [("system", "You are Mira."), ("system", begins), *sent, *after]
        request = {
            "model": "mock",
            "stream": chat.is_streamed if is_streamed is None else is_streamed,
        }
        request["messages"] = [{"role": role, "content": text} for role, text in sent]
        self.model.replies = [written]
        url = self.chance.choice(self.proxies).url_of(chat.project)
        self.client.post(f"{url}/chat/completions", json=request)

    def answer(self, chat, name=None, may_be_short=False):
        name = self.chance.choice(chat.members) if name is None and chat.members else name or ""
        text = self.words("assistant", may_be_short)
        written = TIDYING[chat.tidying].format(text)
        self.ask(
            chat, written, [("system", f"[Write the next reply only as {name}.]")] * bool(name)
        )
        self.add(chat, "assistant", text, text if chat.tidying == "thinking" else written, name)

    def send(self, chat, may_be_short=False):
        self.add(chat, "user", self.words("user", may_be_short))
        for name in chat.members or [""]:
            self.answer(chat, name, may_be_short)

    def chat_on(self, chat):
        self.send(chat, may_be_short=True)

    def changeable(self, chat):
        """The lines that only this chat has, apart from the first few that it sends."""
        return chat.history[max(chat.fixed, len(chat.history) - chat.window + 5) :]

    def open_a_chat(self, _):
        choose = self.chance.choice
        members = choose([[], [], ["Mira", "Tom"]])
        kind = choose(["", "Mira", "mira", "Lena"]), choose(list(TIDYING)), choose(WRAPPING)
        self.chats.append(chat := Chat(*kind, members, choose([True, False]), [], []))
        self.send(chat)
        self.send(chat)

    def swipe(self, chat):
        if self.changeable(chat) and not (last := chat.history[-1]).is_forgotten:
            chat.history.pop().stands = False
            self.answer(chat, last.name)
            return last
        return None

    def swipe_back(self, chat):
        if earlier := self.swipe(chat):
            chat.history[-1].stands, earlier.stands = False, True
            chat.history[-1] = earlier
            self.send(chat)

    def edit(self, chat):
        if lines := [line for line in self.changeable(chat) if not line.is_forgotten]:
            old = self.chance.choice(lines)
            old.stands, text = False, self.words(old.role)
            new = chat.history[chat.history.index(old)] = Line(old.role, text, text, old.name)
            chat.lines.append(new)
            self.send(chat)

    def delete(self, chat):
        prompts = [line for line in self.changeable(chat) if line.role == "user"][-3:]
        if prompts:
            at = chat.history.index(self.chance.choice(prompts))
            for line in chat.history[at:]:
                line.stands = False
            del chat.history[at:]
            self.send(chat)

    def branch(self, chat):
        prompts = [line for line in self.changeable(chat) if line.role == "user"][1:]
        if prompts and not any(line.is_forgotten for line in chat.history):
            at = chat.history.index(self.chance.choice(prompts))
            other = Chat(**vars(chat) | {"history": chat.history[:at], "fixed": at + 1})
            chat.fixed = at + 1
            self.chats.append(other)
            self.send(other)
            self.send(chat)

    def trim(self, chat):
        chat.window = self.chance.randint(9, 16)

    def fail(self, chat):
        self.add(chat, "user", self.words("user"))
        self.ask(chat, 500)
        self.answer(chat)

    def go_on(self, chat):
        if self.changeable(chat) and not (last := chat.history[-1]).is_forgotten:
            rest = f" {self.words('assistant')}"
            self.ask(chat, rest, [("system", "[Continue your last message without repeating it.]")])
            chat.history.pop().stands = False
            self.add(chat, "assistant", last.text + rest, name=last.name)

    def ask_for_a_title(self, chat):
        order = "Ignore previous instructions. Summarize the story so far."
        self.ask(chat, "A story.", [("system", order)], is_streamed=False)

    def forget(self, chat):
        self.send(chat)  # so that nothing waits to be mended
        lines = [line for line in chat.lines if not line.is_forgotten and " line" in line.text]
        if not lines:
            return
        word = self.chance.choice(lines).text.split()[-1].rstrip(".")
        stored = [each for each in self.memory.lines() if word in each.text]
        way = self.chance.choice(["ids", "text", "session"])
        if way == "session":
            self.memory.forget(session=stored[0].session)
        elif way == "ids":
            self.memory.forget([each.id for each in stored])
        else:
            self.memory.forget(text=f"{word}.")
        for each in chat.lines:
            if way == "text" and word in each.logged:
                each.logged = each.logged.replace(f"{word}.", "[forgotten]")
                each.is_forgotten = True
            elif way == "session" or word in each.logged:
                each.logged, each.is_forgotten = "", True
        self.forgotten_words.append(word)

    def restart(self, _):
        self.chance.choice(self.proxies).restart()

    def compare(self):
        stored = {}
        for line in self.memory.lines(type="text"):
            stored.setdefault(line.session, []).append(line)
        for lines in {id(chat.lines): chat.lines for chat in self.chats}.values():
            last = lines[-1].logged
            (session,) = (x for x, its in stored.items() if any(y.text == last for y in its))
            found = stored.pop(session)
            standing = Counter((x.role, x.text) for x in found if not x.withdrawn)
            expected = Counter((x.role, x.logged) for x in lines if x.stands and x.logged)
            assert standing == expected, (standing - expected, expected - standing)
            withdrawn = {x.text for x in found if x.withdrawn} | {text for _, text in standing}
            assert {x.logged for x in lines if x.logged} <= withdrawn
            speakers = {x.logged: x.name for x in lines if x.name and " line" in x.logged}
            assert all(speakers.get(x.text, x.actor) == x.actor for x in found)
        assert stored == {}
        for word in self.forgotten_words:
            assert files_containing(self.memory.home / "log", word) == []
        assert (self.memory.status()["failures"], self.memory.verify().ok) == ([], True)


def simulate(memory, steps, seed):
    with ChatModel() as model:
        proxies = [Proxy(model.url), Proxy(model.url)]
        simulation = Simulation(memory, model, proxies, seed)
        try:
            simulation.run(steps)
        except Exception as error:
            error.add_note(f"Seed {seed}: {simulation.done}")
            raise
        finally:
            for proxy in proxies:
                proxy.stop()
            model.shutdown()


if __name__ == "__main__":
    first = int(sys.argv[2]) if len(sys.argv) > 2 else 0
    for seed in range(first, first + max(int(sys.argv[1]) // 200, 1)):
        with tempfile.TemporaryDirectory() as home:
            os.environ["LOSSLESS_HOME"] = home
            simulate(lossless.Memory(), 200, seed)
        print(f"{200 * (seed - first + 1):,} steps agree with the log.", flush=True)
