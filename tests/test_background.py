"""The watcher that a hook starts: what it answers, when it ends, and that nothing depends on it."""

import os
import shutil
import signal
import stat
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from helpers import LOSSLESS, ROOT, Transcript, call_tools, configure, fire, run, said, say

import lossless

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="They read /proc."),
]
FACT = "The thermocouple reads forty degrees high."


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


def has_ended(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    return True


def watcher_of(home, fact="answers"):
    facts = lossless.Memory(home).status()["watcher"]
    return facts and facts[fact] and facts["pid"]


@pytest.fixture
def session():
    return Transcript("projects/p/s1.jsonl", cwd="/p")


@pytest.fixture
def start(memory, session, monkeypatch):
    """Lets a hook start the watcher, and ends it afterwards."""
    started = []

    def by_a_hook():
        with monkeypatch.context() as patch:
            patch.delenv("LOSSLESS_BACKGROUND")
            fire("SessionStart", session.path)
        started.append(until(lambda: watcher_of(memory.home)))
        return started[-1]

    yield by_a_hook
    for pid in started:
        if not has_ended(pid):
            os.kill(pid, signal.SIGTERM)
            os.kill(pid, signal.SIGCONT)
        until(lambda pid=pid: has_ended(pid))


def told(session, prompt):
    output = fire("UserPromptSubmit", session.path, prompt=prompt)
    return output["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize("options", [[], ["--assistant", "claude-code"]])
def test_it_answers_on_a_private_socket_and_the_hook_imports_nothing(
    memory, session, start, options
):
    say(memory, "/p", FACT)
    pid = start()
    assert f"running as process {pid}" in run("status").output
    path = Path((memory.home / "locks/address").read_text().split("\n")[1])
    assert [stat.S_IMODE(x.stat().st_mode) for x in (path, path.parent)] == [0o600, 0o700]
    session.user("Hello.")
    payload = f'{{"hook_event_name": "Stop", "transcript_path": "{session.path}"}}'
    command = [
        sys.executable,
        "-Ximporttime",
        *LOSSLESS[1:],
        "--home",
        memory.home,
        "hook",
        *options,
    ]

    def imports():
        return subprocess.run(command, input=payload, capture_output=True, text=True).stderr

    until(lambda: "lossless.config" not in imports())
    assert said(memory) == [FACT, "Hello."]
    assert start() == pid


@pytest.mark.parametrize("mishap", [signal.SIGKILL, signal.SIGSTOP])
def test_without_it_the_hook_saves_and_recalls_itself(memory, session, start, mishap):
    say(memory, "/p", FACT)
    memory.index()
    pid = start()
    until(lambda: (memory.home / "index/swept").exists())
    time.sleep(1)  # until it holds no lock
    os.kill(pid, mishap)
    session.user("Hello.")
    fire("Stop", session.path)
    assert said(memory) == [FACT, "Hello."]
    if mishap == signal.SIGKILL:
        assert start() != pid
    assert FACT in told(Transcript("projects/p/s2.jsonl", "s2"), "What does the thermocouple read?")


def test_it_leaves_a_hook_with_other_surroundings_to_itself(memory, session, start, monkeypatch):
    say(memory, "/p", FACT)
    configure(memory.home, 'exclude = ["$PRIVATE"]')
    monkeypatch.setenv("PRIVATE", "/elsewhere")
    start()
    monkeypatch.setenv("PRIVATE", "/p")
    assert fire("UserPromptSubmit", session.path, prompt="What does the thermocouple read?") == {}


def test_a_copy_of_the_home_is_not_answered_for(memory, session, start, monkeypatch, tmp_path):
    start()
    shutil.copytree(memory.home, tmp_path / "copy", ignore=shutil.ignore_patterns("index"))
    monkeypatch.setenv("LOSSLESS_HOME", str(tmp_path / "copy"))
    other = Transcript("elsewhere/s2.jsonl", "s2")
    other.user("For the copy.")
    fire("Stop", other.path)
    assert (said(lossless.Memory()), said(memory)) == (["For the copy."], [])


def test_the_setting_starts_none(memory, session, monkeypatch):
    configure(memory.home, "background = false")
    monkeypatch.delenv("LOSSLESS_BACKGROUND")
    fire("SessionStart", session.path)
    assert not (memory.home / "locks/background").exists()


def test_it_ends_when_its_home_is_gone(memory, start):
    pid = start()
    memory.home.rename("moved")
    until(lambda: has_ended(pid))
    assert not memory.home.exists()


def test_it_ends_when_the_installation_changes(start, monkeypatch, tmp_path):
    shutil.copytree(ROOT / "lossless", tmp_path / "site/lossless")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    with subprocess.Popen([*LOSSLESS, "watch", "--background"]) as watcher:
        until(
            lambda: (
                lossless.Memory().status()["watcher"]
                and Path("lossless_home/locks/address").exists()
            )
        )
        (tmp_path / "site/lossless/limits.py").touch()
        assert watcher.wait(60) == 0


def test_it_ends_after_a_quiet_time(memory):
    script = "from lossless.watcher import background as b; b.QUIET_SECONDS = 1\n"
    script += "from lossless.__main__ import main; main()"
    subprocess.run([sys.executable, "-c", script, "watch", "--background"], check=True, timeout=60)
    assert memory.status()["watcher"] is None


def test_the_persons_own_watch_takes_over(memory, start):
    pid = start()
    run("watch", "--once")
    with subprocess.Popen([*LOSSLESS, "watch"], stdout=subprocess.DEVNULL) as own:
        try:
            until(lambda: has_ended(pid))
            assert watcher_of(memory.home) == own.pid
        finally:
            own.terminate()


def test_it_downloads_nothing(memory, start, tmp_path):
    memory.append(FACT)
    start()
    run("watch", "--once")
    assert (memory.status()["failures"], memory.has_model()) == ([], False)
    assert not (tmp_path / "sentence_transformers_home").exists()


def test_new_speech_is_embedded_and_mcp_finds_it_by_meaning(memory, start, real_model):
    pid = start()
    until(lambda: watcher_of(memory.home, "has_model"))
    memory.append("My physician prescribed antibiotics.")
    until(lambda: memory.status()["vectors"]["covered"])
    (answer,) = call_tools(("recall", {"query": "What medicine did the doctor give me?"}))
    assert "antibiotics" in answer
    assert "torch" not in Path(f"/proc/{pid}/maps").read_text()
