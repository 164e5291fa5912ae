"""Marked words are planted in every field of what must not get out, and sought in all that does."""

import json
import random
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from chat_model import App
from helpers import call_tools, configure, fire, made_up, run, told_by_the_hook, write

import lossless

OWN = "/srv/own"
KINDS = ("other", "excluded", "visited", "unplaced", "rewound", "secret")
QUESTIONS = ("kiln", "today", "last session", 'since "kiln"', "topic:kiln", "topic:#1", "4f1c9ab")


class Session:
    """A Claude Code session in which every field has the word that is planted just then."""

    def __init__(self, name, folder, start):
        self.name, self.folder, self.ts = name, folder, start
        self.lines, self.parent, self.word = [], None, "plain"

    def add(self, role, content):
        self.ts += timedelta(seconds=1)
        line = {"type": role, "uuid": f"{self.name}{len(self.lines)}", "parentUuid": self.parent}
        line |= {"sessionId": self.name, "timestamp": self.ts.isoformat()}
        line |= {"cwd": self.folder, "gitBranch": f"fix/{self.word}"} if self.folder else {}
        message = {"role": role, "content": content, "model": f"model-{self.word}"}
        self.lines.append(line | {"message": message})
        self.parent = line["uuid"]

    def call(self, tool, arguments, output, **more):
        call = f"toolu_{len(self.lines)}"
        self.add("assistant", [{"type": "tool_use", "id": call, "name": tool, "input": arguments}])
        self.add("user", [{"type": "tool_result", "tool_use_id": call, "content": output} | more])

    def work(self, word):
        self.word = word
        self.add("user", f"The kiln needs {word} tomorrow.")
        edit = {"file_path": f"{self.folder}/{word}.py", "old_string": "a", "new_string": word}
        self.call("Edit", edit, "Done.")
        self.call("Bash", {"command": f"git commit -m {word}"}, f"[{word} 4f1c9ab] kiln {word}")
        self.call("Bash", {"command": "gh pr create"}, f"https://example.com/{word}/x/pull/1")
        self.call("Bash", {"command": f"make {word}"}, f"KilnError: {word} broke", is_error=True)
        self.call(f"mcp__{word}__kiln", {word: [word]}, word)
        self.add("assistant", [{"type": "text", "text": f"The kiln has {word} now."}])
        return self

    def titled(self):
        self.lines.append(
            {"type": "ai-title", "aiTitle": f"Kiln {self.word}", "sessionId": self.name}
        )
        return self


def plant(memory, seed, own=OWN):
    """Fill the memory, and return the marked word of each kind."""
    chance = random.Random(seed)
    words = {kind: f"{kind[0].upper()}q{made_up(9, f'{seed}{kind}')}7" for kind in KINDS}
    starts = [datetime.now(UTC) - timedelta(minutes=2 * n) for n in chance.sample(range(1, 7), 6)]
    folders = {kind: f"/srv/{words[kind]}" for kind in ("other", "excluded", "visited")}
    made = {
        kind: Session(f"{words[kind]}-id", folders.get(kind), starts.pop())
        .work(words[kind])
        .titled()
        for kind in ("other", "excluded", "unplaced")
    }
    visit = made["visited"] = Session("visiting", own, starts.pop()).work("before")
    visit.folder = folders["visited"]
    visit.work(words["visited"]).titled()
    if chance.random() < 0.5:
        visit.folder = own
        visit.work("after")
    rewound = made["rewound"] = Session("rewinding", own, starts.pop()).work("first")
    fork = rewound.parent
    rewound.work(words["rewound"]).parent = fork
    rewound.work("second")
    made["secret"] = Session("repeating", own, starts.pop()).work(words["secret"]).titled()
    for session in chance.sample(list(made.values()), len(made)):
        memory.import_paths(write(f"planted/{session.name}.jsonl", session.lines))
    told = {"session": "naming", "project": chance.choice([own, folders["other"]])}
    memory.append(f"DB_PASSWORD={words['secret']}", actor=words["secret"], **told)
    for kind in ("other", "excluded"):
        told_by_the_hook(folders[kind], f"lll: kiln {words[kind]}")
    memory.lll.add(f"kiln {words['secret']}")
    configure(memory.home, f"exclude = {json.dumps([folders['excluded'], folders['visited']])}")
    return words


def leaked(words, texts, allowed=()):
    everything = str(texts).lower()
    assert "kiln" in everything
    # Half of a word counts too, since excerpts are cut.
    return [kind for kind in KINDS if kind not in allowed and words[kind][:7].lower() in everything]


def without_marked_lines(text):
    """Drop the quotations that are labelled as withdrawn, as an answer on request may have them."""
    return re.sub(r"(?m)^.*withdrawn.*\n(?:>.*\n)*", "", text)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("reach", ["project", "all"])
def test_nothing_leaks_to_a_model(memory, seed, reach):
    words = plant(memory, seed)
    with (memory.home / "config.toml").open("a") as file:
        file.write(f'\nrecall_on_request = "{reach}"\nrecall_on_prompt = "{reach}"')
    memory = lossless.Memory(memory.home)
    view, given = memory.for_model(OWN), []
    for query in QUESTIONS:
        found = view.recall(query, limit=None, semantic="off")
        given += [[hit for hit in found if not hit.withdrawn], found.notes, view.sessions_of(found)]
        given += [view.sessions(query).to_dict(), memory.context(query, project=OWN)]
    for name in ("actor", "session", "project", "source"):
        given.append(view.recall("kiln", **{name: "unheard of"}).notes)
    for line in memory.lines():
        try:
            given += [x for x in view.show(line.id, around=2, actions=True) if not x.withdrawn]
        except lossless.BadInput:
            continue
    digest = view.digest(since="yesterday")
    given += [digest.markdown(exact=True), digest.to_dict(exact=True), view.block()]
    given += [digest.markdown(exact=True, detail=True), view.repeats().to_dict()]
    for path in {each.path for each in memory.changes()}:
        with suppress(lossless.BadInput):
            given += view.changes(path)
    assert leaked(words, given, allowed=["other"] * (reach == "all")) == []


@pytest.mark.slow
def test_nothing_leaks_through_the_hook_or_mcp(memory):
    words = plant(memory, 3)
    memory.index()
    failed = {
        "tool_name": "Bash",
        "tool_input": {"command": "make"},
        "error": "KilnError: it broke",
    }
    told = [told_by_the_hook(OWN), told_by_the_hook(OWN, "What does the kiln need tomorrow?")]
    told.append(fire("PostToolUseFailure", write("live/new.jsonl", ""), cwd=OWN, **failed))
    calls = [(tool, {"query": query}) for query in QUESTIONS for tool in ("recall", "sessions")]
    calls += [("digest", {"since": "yesterday"}), ("lll", {}), ("repeats", {})]
    calls += [("show", {"id": line.id, "around": 9}) for line in memory.lines(role="user")]
    told += map(without_marked_lines, call_tools(*calls, project=OWN))
    assert leaked(words, told) == []


def test_nothing_leaks_through_the_proxy(memory, proxy, model):
    words = plant(memory, 4, own="Mira")
    memory.index()
    App(proxy, "Mira").say("What does the kiln need tomorrow?")
    assert ("needs" in str(model.sent()), leaked(words, model.sent())) == (True, [])


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("form", ["markdown", "html"])
def test_nothing_leaks_into_an_export(memory, seed, form):
    words = plant(memory, seed)
    memory = lossless.Memory(memory.home)
    given = [
        "".join(memory.export(form, **options)) for options in ({"actions": True}, {"type": "meta"})
    ]
    given += [
        memory.export(form, session=name).latest_session() for name in ("visiting", "repeating")
    ]
    assert leaked(words, given, allowed=["other", "rewound"]) == []
    exact = "".join(memory.export(form, actions=True, exact=True))
    assert leaked(words, exact) == list(KINDS)
    refused = run("export", "--session", f"{words['excluded']}-id", status=1)
    assert "--exact" in refused.output


def test_a_digest_is_masked_in_both_forms(memory):
    words = plant(memory, 5)
    for form in ([], ["--json"]):
        assert "secret" not in leaked(words, run("digest", "--since", "yesterday", *form).output)
        assert "secret" in leaked(
            words, run("digest", "--since", "yesterday", "--exact", *form).output
        )


def test_a_coding_session_without_a_folder_joins_no_chat(memory):
    words = plant(memory, 6)
    memory.append("The kiln is in the shed.", session="chat")
    view = lossless.Memory(memory.home).for_model()
    assert leaked(words, [list(view.recall("kiln")), view.block()]) == []
    assert "shed" not in told_by_the_hook("", "Where is the kiln in the shed?")


@pytest.mark.parametrize("way", ["ids", "text"])
@pytest.mark.parametrize("kind", ["excluded", "visited"])
def test_forgetting_a_folders_name_does_not_free_its_lines(memory, kind, way):
    words = plant(memory, 7)
    folder = f"/srv/{words[kind]}"
    facts = [line.id for line in memory.lines(type="meta") if f'"{folder}"' in line.text]
    memory.forget(**({"ids": facts} if way == "ids" else {"text": folder}))
    if way == "ids":  # and forgetting what took their place does not either
        memory.forget([line.id for line in memory.lines(type="meta") if '"lost"' in line.text])
    merged = lossless.Memory("merged")
    merged.import_paths(memory.home)
    for home in (memory.home, merged.home):
        configure(home, 'recall_on_request = "all"')
        found = lossless.Memory(home).for_model(OWN).recall("kiln", limit=None)
        assert kind not in leaked(words, [hit.text for hit in found])
    assert memory.verify().ok
