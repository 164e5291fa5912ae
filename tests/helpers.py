import asyncio
import json
import os
import random
import shutil
import string
import subprocess
import sys
from contextlib import closing
from datetime import UTC, date, datetime
from pathlib import Path

import httpx
import pytest
from click.testing import CliRunner
from mcp import Client, StdioServerParameters

import lossless
from lossless.cli import cli
from lossless.store import sqlite

ROOT = Path(__file__).parents[1]
DATA = Path(__file__).parent / "data"
TRANSCRIPTS = DATA / "transcripts"
LOSSLESS = [sys.executable, "-m", "lossless"]
GIT = shutil.which("git")
NOW = datetime(2026, 7, 23, 15, tzinfo=UTC)  # a Thursday
WRITTEN_BY_TESTS = set()
# Read before any test redirects HOME, so that the model is downloaded once.
MODEL_CACHE = os.path.join(os.environ.get("HF_HOME") or Path.home() / ".cache/huggingface", "hub")


def unavailable(reason):
    (pytest.fail if os.environ.get("LOSSLESS_REQUIRE_ALL_TESTS") else pytest.skip)(reason)


def run(*arguments, input=None, status=0):
    result = CliRunner().invoke(cli, list(map(str, arguments)), input=input, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def run_json(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


def logged(memory, companions=False):
    days = sorted((memory.home / "log").glob("*.jsonl"))
    records = [json.loads(line) for day in days for line in day.read_bytes().splitlines() if line]
    own_forms = ('{"about_record"', '{"about_usage"', "[forgotten companion]")
    return [each for each in records if companions or not each["text"].startswith(own_forms)]


def said(memory, kind="text"):
    return [record["text"] for record in logged(memory) if record["type"] == kind]


def texts(result, match=None):
    return [hit.text for hit in result if match is None or hit.match == match]


def rows(memory, query):
    with closing(sqlite.connect(memory.home / "index/memory.db")) as db:
        return db.execute(query).fetchall()


def jsonl(entries):
    return "".join(json.dumps(entry) + "\n" for entry in entries)


def write(path, content):
    path = Path(path).absolute()
    WRITTEN_BY_TESTS.add(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    content = content if isinstance(content, str | bytes) else jsonl(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def configure(home, text):
    write(Path(home) / "config.toml", text)


def turns(count, day="2026-07-20", prefix="line", **fields):
    stamps = (f"{day}T{n // 3600:02}:{n // 60 % 60:02}:{n % 60:02}Z" for n in range(count))
    return [
        {"ts": ts, "role": "user", "text": f"{prefix} {n}"} | fields for n, ts in enumerate(stamps)
    ]


def files_containing(folder, text):
    return [p for p in Path(folder).rglob("*") if p.is_file() and text.encode() in p.read_bytes()]


def claude_line(number, content, session="s", role="user", **more):
    """One line of a Claude Code transcript, so many seconds after ten on 1 July."""
    ts = f"2026-07-01T10:{number // 60:02}:{number % 60:02}.000Z"
    fields = {"parentUuid": None, "type": role, "uuid": f"u{number}", "timestamp": ts}
    fields |= {"sessionId": session, "cwd": "/p", "message": {"role": role, "content": content}}
    return fields | more


def queue_line(number, operation, content=None):
    line = {"type": "queue-operation", "operation": operation, "content": content, "sessionId": "s"}
    return line | {"timestamp": claude_line(number, "")["timestamp"]}


def ids_of(memory, part):
    """The ids of the log's records whose text holds this part."""
    ids = []
    for day in sorted(memory.home.glob("log/????-??-??.jsonl")):
        midnight = (date.fromisoformat(day.stem) - date(1970, 1, 1)).days << 24
        for number, line in enumerate(day.read_bytes().split(b"\n"), 1):
            if line.strip().endswith(b"}") and part in json.loads(line)["text"]:
                ids.append(midnight | number)
    return ids


def process(*arguments, input="", room=None):
    """Run the command for real. With `room`, every write past that size fails."""

    def fill_disk():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    command = [*LOSSLESS, *map(str, arguments)]
    options = {"preexec_fn": None if room is None else fill_disk, "start_new_session": True}
    return subprocess.run(command, input=input, capture_output=True, text=True, **options)


def fire(event, transcript, room=None, **fields):
    """Run the hook for this transcript, and return its output."""
    payload = {"hook_event_name": event, "session_id": transcript.stem, "cwd": "/p"}
    payload |= {"transcript_path": str(transcript)} | fields
    done = process("hook", input=json.dumps(payload), room=room)
    assert done.returncode == 0
    return json.loads(done.stdout or "{}")


def call_tools(*calls, project=None, cwd=None):
    """As Claude Code in a `project`, or as any other client that was started in `cwd`."""
    environment = os.environ | ({"CLAUDE_PROJECT_DIR": str(project)} if project else {})

    async def session():
        server = StdioServerParameters(
            command=LOSSLESS[0], args=[*LOSSLESS[1:], "mcp"], env=environment, cwd=cwd
        )
        async with Client(server) as client:
            tools = (await client.list_tools()).tools
            assert {tool.name for tool in tools} == {
                *["recall", "sessions", "digest", "file", "repeats", "show", "lll"]
            }
            assert all(
                t.annotations.read_only_hint and len(t.description.encode()) < 2000 for t in tools
            )
            return [(await client.call_tool(*call)).content[0].text for call in calls]

    return asyncio.run(session())


class Transcript:
    """A Claude Code transcript that grows line by line."""

    def __init__(self, path, session="s1", cwd="/projects/kiln", version="2.1.230"):
        self.path = write(path, "")
        self.envelope = {"sessionId": session, "cwd": cwd, "version": version, "parentUuid": None}
        self.count = 0

    def add(self, kind, **fields):
        self.count += 1
        ts = datetime.now(UTC).isoformat()
        line = self.envelope | {
            "type": kind,
            "uuid": f"{self.path.name}{self.count}",
            "timestamp": ts,
        }
        with self.path.open("a") as file:
            file.write(jsonl([line | fields]))

    def user(self, content, **fields):
        self.add("user", message={"role": "user", "content": content}, **fields)

    def assistant(self, *blocks):
        content = [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]
        self.add("assistant", message={"role": "assistant", "model": "m", "content": content})

    def tool(self, name, arguments, result):
        call_id = f"call{self.count}"
        self.assistant({"type": "tool_use", "id": call_id, "name": name, "input": arguments})
        self.user([{"type": "tool_result", "tool_use_id": call_id, "content": result}])

    def queue(self, operation, content=None):
        self.add("queue-operation", operation=operation, content=content, uuid=None)


class Server:
    def __init__(self, *arguments, command=LOSSLESS, port=0, **options):
        words = [
            *command,
            *(arguments or ["serve", "--no-watch"]),
            "--port",
            str(port),
            "--no-open",
        ]
        self.process = subprocess.Popen(words, stdout=subprocess.PIPE, text=True, **options)
        self.launch_url = self.process.stdout.readline().strip()
        self.url = self.launch_url.partition("/?")[0]
        self.client = httpx.Client(base_url=self.url, trust_env=False, timeout=180)
        assert self.client.get(self.launch_url).status_code == 200

    def get(self, path, status=200, **parameters):
        response = self.client.get(path, params=parameters or None, follow_redirects=True)
        assert response.status_code == status, response.text[:2000]
        return response

    def sql(self, query, **parameters):
        return self.get("/memory.json", sql=query, **parameters).json()["rows"]

    def stop(self):
        self.client.close()
        if self.process.returncode is None:
            self.process.terminate()
            self.process.communicate(timeout=60)


def made_up(length, seed=1, letters=string.ascii_letters + string.digits):
    return "".join(random.Random(seed).choices(letters, k=length))


def git(where, *arguments):
    Path(where).mkdir(parents=True, exist_ok=True)
    identity = ["-c", "user.name=x", "-c", "user.email=x@example.com"]
    command = [GIT, "-C", where, *identity, *arguments]
    subprocess.run(command, capture_output=True, env=os.environ | {"PATH": os.defpath})


def repository(path):
    git(path, "init")
    git(path, "commit", "--allow-empty", "-m", "x")
    return Path(path).absolute()


def say(memory, folder, *prompts, session=None):
    """Import a Claude Code session that was held a moment ago, and return its transcript."""
    session = session or made_up(8, seed=str(folder) + prompts[0])
    transcript = Transcript(f"said/{session}.jsonl", session, cwd=str(folder))
    for prompt in prompts:
        transcript.user(prompt)
    lossless.Memory(memory.home).import_paths(transcript.path)
    return transcript


def told_by_the_hook(folder, prompt=None):
    event = "UserPromptSubmit" if prompt else "SessionStart"
    transcript = Path("live", f"{os.urandom(4).hex()}.jsonl").absolute()
    output = fire(event, transcript, cwd=str(folder), prompt=prompt)
    return output.get("hookSpecificOutput", {}).get("additionalContext", "")


class Rollout:
    """A Codex session of 1 July. Its ids hold their times, as Codex's do."""

    def __init__(self, clock, cwd="/srv/shop", parent=None, **header):
        self.id, self.clock = self.id_at(clock), clock
        fields = {"id": self.id, "cwd": str(cwd), "source": "cli"} | header
        self.entries = []
        self.add(clock, "session_meta", fields | ({"forked_from_id": parent.id} if parent else {}))
        for entry in parent.entries if parent else ():
            self.add(clock, entry["type"], entry["payload"])

    @staticmethod
    def id_at(clock):
        digits = f"{int(datetime.fromisoformat(f'2026-07-01T{clock}Z').timestamp() * 1000):012x}"
        return f"{digits[:8]}-{digits[8:]}-7000-8000-000000000001"

    def add(self, clock, kind, payload):
        self.entries.append({"timestamp": f"2026-07-01T{clock}Z", "type": kind, "payload": payload})

    def turn(self, clock, prompt, answer="Noted."):
        self.add(clock, "event_msg", {"type": "task_started", "turn_id": self.id_at(clock)})
        self.add(clock, "event_msg", {"type": "user_message", "message": prompt})
        self.add(clock, "event_msg", {"type": "agent_message", "message": answer})
        self.add(clock, "event_msg", {"type": "task_complete"})
        return self

    @property
    def path(self):
        return write(f"codex/rollout-{self.id}.jsonl", self.entries)


def as_format_2_stored(memory, *records):
    """Put records into the log as they are: each a time, role, type, text and session."""
    for ts, role, kind, text, session, *actor in records:
        fields = {"ts": f"{ts}.000000Z", "actor": next(iter(actor), role), "role": role}
        fields |= {"type": kind, "text": text, "model": None, "session": session}
        with (memory.home / f"log/{ts[:10]}.jsonl").open("a") as file:
            file.write(jsonl([fields]))


def use(number, name, /, **arguments):
    """A line in which Claude Code calls a tool."""
    block = {"type": "tool_use", "id": f"t{number}", "name": name, "input": arguments}
    return claude_line(number, [block], role="assistant")


def result(number, call, text, **more):
    block = {"type": "tool_result", "tool_use_id": f"t{call}", "content": text}
    return claude_line(number, [block | more])


def standing(memory, withdrawn=False):
    return [line.text for line in memory.lines(type="text") if line.withdrawn == withdrawn]


def grown(memory, path, entries):
    """Save a transcript after each of its lines, as the hook does."""
    path = write(path, "")
    configure(memory.home, f"sources = [{json.dumps(str(path))}]")
    for entry in entries:
        with path.open("a") as file:
            file.write(jsonl([entry]))
        list(lossless.Memory(memory.home).watch(once=True, embed=False))
    return path
