"""The service: one process with the pages and the proxy, and what starts it at login."""

import os
import plistlib
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import httpx
import pytest
from helpers import LOSSLESS, run, said, write

from lossless.watcher import login_items


@pytest.fixture
def service(memory):
    """Starts `service run`, and returns it once it serves."""
    processes = []

    def start(*ports):
        ports = ports or ("--port", "0", "--proxy-port", "0")
        processes.append(subprocess.Popen([*LOSSLESS, "service", "run", *ports]))
        while not memory.status()["service"]:
            assert processes[-1].poll() is None
            time.sleep(0.1)
        return processes[-1]

    yield start
    for process in processes:
        process.terminate()
        process.wait(60)


def pasted():
    output = run("setup", "chat", input="\n").output
    return next(line for line in output.splitlines() if line.startswith("http"))


def test_it_serves_the_pages_and_the_proxy_and_starts_again_after_a_kill(memory, model, service):
    run("setup", "chat", "--upstream", model.url)
    for text in ("The kiln is cold.", "The kiln is hot."):
        process = service()
        request = {"model": "m", "messages": [{"role": "user", "content": text}]}
        with httpx.Client(trust_env=False, timeout=60) as client:
            assert client.post(f"{pasted()}/chat/completions", json=request).status_code == 200
            assert (
                "The proxy is running" in client.get(run("serve", "--no-open").output.strip()).text
            )
        while text not in said(memory):
            time.sleep(0.1)
        assert "running already" in run("service", "run", status=1).output
        process.kill()
        process.wait()
        status = memory.status()
        assert (status["service"], status["proxy"]["address"]) == (False, None)


def test_a_taken_port_stops_only_the_proxy(memory, model, service):
    run("setup", "chat", "--upstream", model.url)
    service("--port", "0", "--proxy-port", str(httpx.URL(model.url).port))
    assert "cannot be used" in memory.status()["failures"][-1]["message"]


def test_a_wrong_upstream_is_not_saved(memory):
    assert "base URL" in run("setup", "chat", "--upstream", "ollama", status=1).output
    assert "setup chat" in run("proxy", status=2).output


@pytest.mark.skipif(os.name != "posix" or os.uname().sysname != "Linux", reason="It uses systemd.")
def test_an_install_that_fails_or_is_declined_leaves_nothing(memory, monkeypatch):
    write("bin/systemctl", "#!/bin/sh\necho no bus >&2; exit 1\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path("bin").absolute()))
    unit = login_items.for_home(memory.home).path
    assert "Restart=always" in run("service", "install", "--dry-run").output
    run("service", "install", input="n\n", status=1)
    assert "no bus" in run("service", "install", "--yes", status=1).output
    assert not unit.exists()
    write(unit, "")
    run("service", "remove", "--yes")
    assert not unit.exists()


def test_an_odd_path_stays_one_word_on_every_system():
    home = Path('/a b/50%/$x/"<&>')
    job = plistlib.loads(login_items.for_home(home, "darwin").text.encode())
    assert job["ProgramArguments"][-3:] == [str(home), "service", "run"]
    task = ElementTree.fromstring(login_items.for_home(home, "win32").text.encode("utf-16"))
    assert task.findtext(".//{*}Arguments").endswith('<&>" service run')
    assert r'"/a b/50%%/$$x/\"<&>"' in login_items.for_home(home, "linux").text
