"""Every way of writing, under faults: python benchmarks/faults.py [FAULTS [SEED]]

After every fault the day files are compared with a model, which is a table of what was said. No
line may be lost, doubled or moved, and what was forgotten may be in no file. Each home gets
the next seed, so the last one printed starts a run at the home that failed. POSIX only.
"""

import contextlib
import io
import json
import logging
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import fault_injection as inject
from fault_injection import Work

from lossless import Memory
from lossless.live import hook

_START = datetime(2026, 7, 1, 23, 30, tzinfo=UTC)
_FAULTS_PER_HOME = 50
_EVENTS = ("SessionStart", "UserPromptSubmit", "Stop", "PreCompact", "SessionEnd")
_SESSIONS = ("one", "two", "three", "four")
_PLACEHOLDER = "[forgotten]"


@dataclass
class Said:
    ts: str
    text: str
    secret: str
    source: str  # a session's transcript, "file", "laptop", "codex" or "git"
    copies: int = 1  # how often the source says it
    must_hold: int = 0  # how often the log is known to have it
    state: str = "whole"  # or "redacted" or "forgotten"

    @property
    def expected_text(self) -> str:
        return self.text.replace(self.secret, _PLACEHOLDER) if self.state != "whole" else self.text


class Trial:
    """One home, its sources, and the model of what it should hold."""

    def __init__(self, folder: Path, chance: random.Random, tally: Counter[str]) -> None:
        self.folder, self.chance, self.tally = folder, chance, tally
        self.home = Memory(folder / "home").home
        self.laptop = Memory(folder / "laptop")
        self.said: list[Said] = []
        self.places: dict[int, str] = {}  # the time of each id
        self.older: dict[Path, bytes] = {}
        self.unwritten: dict[str, bytes] = {}  # the rest of a transcript's half-written line
        self.older_days: dict[Path, bytes] = {}
        (folder / "codex").mkdir()
        self.transcript("start").parent.mkdir(parents=True)
        self.run_hook("start", "SessionStart")

    def transcript(self, session: str) -> Path:
        return self.folder / "projects/p" / f"{session}.jsonl"

    def run_hook(self, session: str, event: str) -> None:
        payload = {"hook_event_name": event, "session_id": session}
        payload["transcript_path"] = str(self.transcript(session))
        sys.stdin = io.TextIOWrapper(io.BytesIO(json.dumps(payload).encode()))
        with contextlib.redirect_stdout(io.StringIO()):
            hook.main(["--home", str(self.home), "hook"])

    def say(self, source: str) -> Said:
        moment = _START + timedelta(minutes=len(self.said))
        secret = f"zq{self.chance.getrandbits(48):015}k7"
        text = f"line {len(self.said)} 予算\n{secret} {'and so on ' * self.chance.randrange(40)}"
        ts = f"{moment:%Y-%m-%dT%H:%M:%S}.000000Z"
        self.said.append(Said(ts, text, secret, source, copies=self.chance.choice([1, 1, 1, 2])))
        return self.said[-1]

    def lines_of(self, said: Said, session: str) -> list[dict[str, object]]:
        envelope = {"sessionId": session, "cwd": "/p", "timestamp": said.ts, "parentUuid": None}
        message = {"type": "user", "message": {"role": "user", "content": said.text}}
        return [envelope | message | {"uuid": f"{said.ts}{n}"} for n in range(said.copies)]

    def talk(self, session: str) -> None:
        """The transcript grows, by prompts that may wait in the queue, and lags at its end."""
        entries = []
        for _ in range(self.chance.randint(1, 3)):
            said = self.say(session)
            lines = self.lines_of(said, session)
            if self.chance.random() < 0.3:
                queued = {"type": "queue-operation", "operation": "enqueue", "content": said.text}
                entries.append({"sessionId": session, "timestamp": said.ts} | queued)
            entries += lines
            if self.chance.random() < 0.5:
                entries += _failed_call(lines[0])
        content = self.unwritten.pop(session, b"") + _jsonl(entries)
        cut = self.chance.choice([len(content), self.chance.randrange(len(content))])
        self.unwritten[session] = content[cut:]
        with self.transcript(session).open("ab") as file:
            file.write(content[:cut])

    def next_hook(self) -> None:
        """From another session. Everything that any transcript holds must then be saved."""
        for session in list(self.unwritten):
            with self.transcript(session).open("ab") as file:
                file.write(self.unwritten.pop(session))
        self.run_hook("start", self.chance.choice(["SessionStart", "SessionEnd"]))
        self.expect(*_SESSIONS)
        assert Memory(self.home).status()["unsaved"] == []
        records = [record for record in self.read_log().values() if record["session"] in _SESSIONS]
        speaking = {record["session"] for record in records if record["type"] == "text"}
        placed = {record["session"] for record in records if '"project": "/p"' in record["text"]}
        assert speaking <= placed, "a session is in no project"
        ends = {(r["ts"], r["text"]) for r in records if '"exit_code": 3' in r["text"]}
        calls = {r["ts"] for r in records if r["text"].startswith("Bash")}
        assert calls <= {ts for ts, _ in ends}, "a call's outcome is lost"

    def hook_step(self) -> None:
        session = self.chance.choice(_SESSIONS)
        self.talk(session)
        if self.chance.random() < 0.15:
            work = partial(Memory(self.home).import_paths, self.transcript(session))
            self.under_a_fault("import", work)
        else:
            event = self.chance.choice(_EVENTS)
            self.under_a_fault("hook", partial(self.run_hook, session, event))
        if self.chance.random() < 0.5:
            self.next_hook()

    def watcher_step(self) -> None:
        """The background process is killed while it answers a hook, or just before or after."""
        session = self.chance.choice(_SESSIONS)
        command = [sys.executable, "-m", "lossless", "--home", self.home, "watch", "--background"]
        environment = os.environ | {"XDG_RUNTIME_DIR": str(self.folder)}  # for what a kill leaves
        with subprocess.Popen(command, env=environment) as watcher:
            try:
                while not (Memory(self.home).status()["watcher"] or {}).get("answers"):
                    assert watcher.poll() is None, "the watcher did not start"
                    time.sleep(0.05)
                self.talk(session)
                threading.Timer(self.chance.random() * 0.03, watcher.kill).start()
                self.run_hook(session, self.chance.choice(_EVENTS))
            finally:
                time.sleep(0.04)
                watcher.kill()
        self.tally["watcher: kill"] += 1
        self.check()
        self.next_hook()

    def import_step(self) -> None:
        for _ in range(self.chance.randint(1, 4)):
            self.say("file")
        rows = [
            {"ts": said.ts, "role": "user", "text": said.text}
            for said in self.said
            if said.source == "file"
            for _ in range(said.copies)
        ]
        (self.folder / "file.jsonl").write_bytes(_jsonl(rows) + b"{a bad line\n")
        self.import_twice("import", self.folder / "file.jsonl", "file")

    def merge_step(self) -> None:
        """The laptop has lines of its own, and forks of ours that it has never forgotten."""
        ours = [said for said in self.said if said.source in _SESSIONS and said.must_hold]
        forked = self.chance.sample(ours, min(len(ours), 3))
        fork = f"fork{len(self.said)}"
        entries = [
            line for said in (*forked, self.say("laptop")) for line in self.lines_of(said, fork)
        ]
        (self.folder / "fork.jsonl").write_bytes(_jsonl(entries))
        self.laptop.import_paths(self.folder / "fork.jsonl")
        self.import_twice("merge", self.laptop.home, "laptop")

    def fork_step(self) -> None:
        """A Codex session, and a fork that replays it. Either may be read first."""
        said = self.say("codex")
        said.copies = 1
        born = datetime.fromisoformat(said.ts)
        parent, fork = (
            _codex_id(born - timedelta(seconds=1)),
            _codex_id(born + timedelta(seconds=9)),
        )
        payloads = [
            ("session_meta", {"id": parent, "cwd": "/p"}),
            ("event_msg", {"type": "task_started", "turn_id": _codex_id(born)}),
            ("event_msg", {"type": "user_message", "message": said.text}),
        ]
        header = "session_meta", {"id": fork, "cwd": "/p", "forked_from_id": parent}
        later = (born + timedelta(seconds=9)).isoformat()
        paths = []
        for name, ts, entries in ((parent, said.ts, payloads), (fork, later, [header, *payloads])):
            lines = [{"timestamp": ts, "type": kind, "payload": each} for kind, each in entries]
            paths.append(self.folder / "codex" / f"{name}.jsonl")
            paths[-1].write_bytes(_jsonl(lines))
        self.chance.shuffle(paths)
        self.under_a_fault("fork", lambda: Memory(self.home).import_paths(paths))
        if self.chance.random() < 0.5:
            Memory(self.home).import_paths(self.folder / "codex")
            self.expect("codex")

    def quotation_step(self) -> None:
        """The hook's block comes back in a transcript, now or after a later forget."""
        now = _START + timedelta(minutes=len(self.said))
        block = Memory(self.home).lll.render(now=now, asked_in="/p")
        attachment = {"type": "hook_additional_context", "content": [block]}
        entry = {"type": "attachment", "attachment": attachment, "parentUuid": None}
        entry |= {"sessionId": "quoting", "cwd": "/p", "timestamp": now.isoformat()}
        with (self.folder / "quoting.jsonl").open("ab") as file:
            file.write(_jsonl([entry]))
        if self.chance.random() < 0.7:
            self.under_a_fault("quotation", lambda: Memory(self.home).import_paths(file.name))

    def conflict_step(self) -> None:
        """Git merges a day with an older copy of it, to which the laptop has added a line."""
        Memory(self.home).verify(repair=True)
        days = {path: path.read_bytes() for path in sorted(self.home.glob("log/2*.jsonl"))}
        older, self.older_days = self.older_days, days
        said = self.say("git")
        said.copies, path = 1, self.home / f"log/{said.ts[:10]}.jsonl"
        if path not in older:
            self.said.pop()
            return
        ours, theirs = days[path].splitlines(True), older[path].splitlines(True)
        record = {"ts": said.ts, "actor": "user", "role": "user", "type": "text"}
        theirs.append(_jsonl([record | {"text": said.text, "model": None, "session": "git"}]))
        shared = next(
            (n for n, pair in enumerate(zip(ours, theirs, strict=False)) if len(set(pair)) > 1),
            len(ours),
        )
        sides = [b"<<<<<<< HEAD\n", *ours[shared:], b"=======\n", *theirs[shared:], b">>>>>>> x\n"]
        path.write_bytes(b"".join([*ours[:shared], *sides]))
        assert not Memory(self.home).verify().ok
        self.inject("repair", lambda: Memory(self.home).verify(repair=True))
        report = Memory(self.home).verify(repair=True)
        assert report.ok, report.problems
        self.expect("git")

    def import_twice(self, name: str, path: Path, source: str) -> None:
        self.under_a_fault(name, lambda: Memory(self.home).import_paths(path))
        if self.chance.random() < 0.5:
            Memory(self.home).import_paths(path)
            self.expect(source)

    def forget_step(self) -> None:
        term_bits = [said for said in self.said if said.must_hold == said.copies]
        term_bits = [said for said in term_bits if said.state != "forgotten"]
        if not term_bits:
            return
        victim, how = (
            self.chance.choice(term_bits),
            self.chance.choice(["ids", "ids", "text", "text"]),
        )
        records = self.read_log()
        if victim.state == "whole" and how == "text":
            victims, state, request = [victim], "redacted", {"text": victim.secret}
        elif victim.source in _SESSIONS and self.chance.random() < 0.2:
            self.next_hook()
            victims = [said for said in self.said if said.source == victim.source]
            state, request = "forgotten", {"session": victim.source}
        else:
            ids = [i for i, record in records.items() if record["ts"] == victim.ts]
            ids = [i for i in ids if records[i]["type"] == "text"]
            victims, state, request = [victim], "forgotten", {"ids": ids}
        before = self.read_log()
        self.inject("forget", lambda: Memory(self.home).forget(**request))
        has_begun = (self.home / "forgetting.json").exists() or self.read_log() != before
        if not has_begun:
            return
        if self.chance.random() < 0.3:
            self.inject("index", lambda: Memory(self.home).index())
        finish = [Memory(self.home).index, partial(Memory(self.home).import_paths, [])]
        self.chance.choice([*finish, partial(self.run_hook, "start", "SessionEnd")])()
        for said in victims:
            said.state = state
        self.check()

    def damage_step(self) -> None:
        """Damage to a database may need a repair. Any other cache must simply not be believed."""
        Memory(self.home).index()
        files = sorted(path for path in (self.home / "index").rglob("*") if path.is_file())
        chosen = self.chance.sample(files, self.chance.randint(1, min(len(files), 5)))
        for path in chosen:
            # A file's length varies from run to run, and must not shift the choices that follow.
            inject.damage(path, random.Random(self.chance.random()), self.older.get(path))
        self.older = {path: path.read_bytes() for path in files if path.exists()}
        self.tally["damaged caches"] += 1
        self.chance.choice([self.hook_step, self.import_step, self.merge_step, self.forget_step])()
        if any(".db" in path.name for path in chosen):
            report = Memory(self.home).verify(repair=True)
            assert report.ok, report.problems
        listed = Memory(self.home).recall("in 2026", None, _START + timedelta(days=99), "off")
        speech = {i: r["text"] for i, r in self.read_log().items() if r["type"] == "text"}
        assert {hit.id: hit.text for hit in listed} == speech

    def under_a_fault(self, name: str, work: Work) -> None:
        self.inject(name, work)
        self.check()

    def inject(self, name: str, work: Work) -> None:
        chance = self.chance
        sizes = [path.stat().st_size for path in self.home.glob("log/*")]
        room = chance.choice([0, 300, 70_000, max(sizes, default=0) + chance.randrange(600)])
        most_steps = {"forget": 400, "index": 200, "repair": 400}.get(name, 60)
        faults = {
            "kill": partial(inject.kill_at_step, int(most_steps * chance.random() ** 2)),
            "kill in mid-write": partial(inject.kill_in_mid_write, room),
            "full disk": partial(inject.fill_disk, room),
        }
        if name == "hook" and chance.random() < 0.3:
            faults["held lock"] = partial(inject.hold_lock, self.home)
            faults["broken settings"] = partial((self.home / "config.toml").write_text, 'a = "')
        fault = chance.choice([*faults, "kill"])
        failed = inject.in_child(work, faults[fault])
        (self.home / "config.toml").unlink(missing_ok=True)
        # The hook hides its errors, so there it is what stays unsaved that shows a fault.
        if failed or (name == "hook" and "kill" not in fault and self.lacks_lines()):
            self.tally[f"{name}: {fault}"] += 1

    def lacks_lines(self) -> bool:
        return bool(Memory(self.home).status()["unsaved"])

    def expect(self, *sources: str) -> None:
        for said in self.said:
            if said.source in sources:
                said.must_hold = said.copies
        self.check()

    def read_log(self) -> dict[int, dict[str, str]]:
        records = {}
        for path in sorted(self.home.glob("log/2*.jsonl")):
            day = (datetime.fromisoformat(path.stem) - datetime(1970, 1, 1)).days
            for number, line in enumerate(path.read_bytes().split(b"\n"), 1):
                with contextlib.suppress(ValueError):
                    records[day << 24 | number] = json.loads(line)
        return records

    def check(self) -> None:
        records = self.read_log()
        places = {record_id: record["ts"] for record_id, record in records.items()}
        assert self.places.items() <= places.items(), "a line has moved or gone"
        self.places = places
        term_bits = Counter((r["ts"], r["text"]) for r in records.values() if r["type"] == "text")
        for said in self.said:
            count = term_bits.pop((said.ts, said.expected_text), 0)
            if said.state == "forgotten":
                assert count == 0, f"not forgotten: {said}"
            else:
                assert said.must_hold <= count <= said.copies, f"held {count} times: {said}"
                said.must_hold = count
        assert not term_bits, f"never said, or forgotten: {term_bits}"
        files = [path for path in self.home.rglob("*") if path.is_file()]
        content = b"".join(path.read_bytes() for path in files)
        for said in self.said:
            assert said.state == "whole" or said.secret[:12].encode() not in content, (
                said,
                [path for path in files if said.secret[:12].encode() in path.read_bytes()],
            )
        # Whoever puts back a database from before a forget has put its text back too.
        if any(said.state != "whole" for said in self.said):
            self.older = {path: old for path, old in self.older.items() if ".db" not in path.name}


def _failed_call(prompt: dict[str, object]) -> list[dict[str, object]]:
    call = {"type": "tool_use", "id": prompt["uuid"], "name": "Bash", "input": {"command": "make"}}
    result = {"type": "tool_result", "tool_use_id": prompt["uuid"], "is_error": True}
    blocks = {"assistant": call, "user": result | {"content": "Exit code 3"}}
    return [
        prompt | {"type": role, "uuid": f"{role}{prompt['uuid']}", "message": {"content": [block]}}
        for role, block in blocks.items()
    ]


def _codex_id(moment: datetime) -> str:
    digits = f"{int(moment.timestamp() * 1000):012x}"
    return f"{digits[:8]}-{digits[8:]}-7000-8000-000000000001"


def _jsonl(entries: list[dict[str, object]]) -> bytes:
    return "".join(json.dumps(entry) + "\n" for entry in entries).encode()


def run(faults: int, seed: int) -> Counter[str]:
    """Returns how many faults of each kind struck. Raises AssertionError at the first harm."""
    logging.getLogger("lossless").setLevel(logging.ERROR)
    os.environ["LOSSLESS_BACKGROUND"] = "false"  # `watcher_step` starts its own
    tally: Counter[str] = Counter()
    while tally.total() < faults:
        chance = random.Random(seed)
        print(f"\r{tally.total():,} faults; now on seed {seed}", end="", file=sys.stderr)
        seed += 1
        with tempfile.TemporaryDirectory() as folder:
            trial = Trial(Path(folder), random.Random(), tally)
            steps = [trial.hook_step, trial.import_step, trial.merge_step]
            steps += [trial.hook_step, trial.forget_step, trial.damage_step]
            steps += [trial.fork_step, trial.quotation_step, trial.conflict_step, trial.forget_step]
            until = min(tally.total() + _FAULTS_PER_HOME, faults)
            while tally.total() < until:
                # Where a fault lands depends on timing. The next step must be the same anyway.
                trial.chance.seed(chance.random())
                (trial.watcher_step if chance.random() < 0.02 else chance.choice(steps))()
            trial.watcher_step()
            assert Memory(trial.home).verify(repair=True).ok
    print(file=sys.stderr)
    return tally


if __name__ == "__main__":
    started = time.monotonic()
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000
    struck = run(count, seed=int(sys.argv[2]) if len(sys.argv) > 2 else 0)
    for kind, times in sorted(struck.items()):
        print(f"{kind:28}{times:6,}")
    print(f"Survived {struck.total():,} faults in {time.monotonic() - started:.0f} s.")
