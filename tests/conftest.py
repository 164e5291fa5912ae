import os
import shutil
from pathlib import Path

import pytest
from chat_model import ChatModel, Proxy
from helpers import MODEL_CACHE, WRITTEN_BY_TESTS, Server, unavailable
from hypothesis import HealthCheck, settings

import lossless
from lossless import demo
from lossless.config import DEFAULT_MODEL
from lossless.meaning import model as embedding_model
from lossless.store import state
from lossless.store.files import locked, remove
from lossless.store.home import Home

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_FOLDERS = """HOME USERPROFILE APPDATA LOCALAPPDATA XDG_CONFIG_HOME XDG_DATA_HOME CLAUDE_CONFIG_DIR
    CODEX_HOME GEMINI_CLI_HOME LLM_USER_PATH LOSSLESS_HOME SENTENCE_TRANSFORMERS_HOME"""


# `make quick` leaves out the tests that use one of these, and those that are marked `slow`.
_SLOW_FIXTURES = {"browser", "proxy", "real_model", "serve", "server", "service"}


def pytest_collection_modifyitems(items):
    for item in items:
        if _SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker("slow")


def isolate(patch, folder):
    """Keep real settings, transcripts, a real `claude` and the model out of reach."""
    for name in ("QWEN_HOME", "QWEN_RUNTIME_DIR", "PI_CODING_AGENT_DIR", "COPILOT_HOME"):
        patch.delenv(name, raising=False)
    for name in _FOLDERS.split():
        patch.setenv(name, str(folder / name.lower()))
    for name in ("home", "bin"):
        (folder / name).mkdir()
    patch.setenv("PATH", str(folder / "bin"))
    patch.setenv("TZ", "UTC")
    patch.setenv("LOSSLESS_BACKGROUND", "false")
    for name in ("CLAUDE_PROJECT_DIR", "CLAUDE_CODE_SESSION_ID", "GEMINI_CLI"):
        patch.delenv(name, raising=False)
    patch.chdir(folder)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)
    monkeypatch.setattr(embedding_model, "_loaded", {})
    yield
    assert strangers_in(tmp_path / "lossless_home") == [], (
        "The table of state lacks a kind of file."
    )


def strangers_in(folder):
    """The files in a home that are not in the table of state, and that no test put there."""
    home = Home(folder)
    if not home.path(state.FORMAT).is_file():
        return []
    paths = {x for x in folder.rglob("[!.]*") if x.is_file() and ".git" not in x.parts}
    return sorted(path for path in paths - WRITTEN_BY_TESTS if not home.kind_of(path))


@pytest.fixture
def usual_places(monkeypatch):
    """Let the assistants' folders lie under the temporary HOME."""
    monkeypatch.delenv("XDG_CONFIG_HOME")
    monkeypatch.delenv("XDG_DATA_HOME")


@pytest.fixture
def home(request, monkeypatch):
    """The test's own home or, if it asks for `server`, the shared server's, emptied."""
    if shares_a_server(request):
        shared = request.getfixturevalue("shared_server").home
        for path in shared.iterdir():
            if path.name not in ("index", "locks"):
                remove(path)
        lossless.Memory(shared).index(rebuild=True)
        monkeypatch.setenv("LOSSLESS_HOME", str(shared))
    return Path(os.environ["LOSSLESS_HOME"])


@pytest.fixture
def memory(home):
    return lossless.Memory(home)


@pytest.fixture
def sample(home):
    return demo.build(home)


@pytest.fixture
def serve():
    """Starts real server processes, and stops them afterwards."""
    servers = []

    def start(*arguments, **options):
        servers.append(Server(*arguments, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        isolate(patch, tmp_path_factory.mktemp("served"))
        server = Server()
        server.home = Path(os.environ["LOSSLESS_HOME"])
    yield server
    server.stop()


def shares_a_server(request):
    # The shared one cannot find the model, and vectors would outlive their test.
    return "server" in request.fixturenames and "real_model" not in request.fixturenames


@pytest.fixture
def server(request, home, serve):
    """A real Datasette on the test's home. Use `serve` for one with other settings or options."""
    return request.getfixturevalue("shared_server") if shares_a_server(request) else serve()


@pytest.fixture(scope="session")
def loaded_model(tmp_path_factory):
    # One worker downloads and converts the model, and the others wait for that.
    turn = locked(tmp_path_factory.getbasetemp().parent / "model.lock", wait=3600)
    with turn, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SENTENCE_TRANSFORMERS_HOME", MODEL_CACHE)
        spec = embedding_model.ModelSpec(DEFAULT_MODEL, "", "")
        try:
            embedding_model.fetch(spec)
            return {spec: embedding_model.load(spec)}
        except lossless.LosslessError as error:
            unavailable(str(error))


@pytest.fixture
def real_model(loaded_model, monkeypatch):
    monkeypatch.setenv("SENTENCE_TRANSFORMERS_HOME", MODEL_CACHE)
    monkeypatch.setattr(embedding_model, "_loaded", dict(loaded_model))


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        unavailable("no Chromium is on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture
def page(browser, sample, server):
    """Signed in to the sample memory. A script error, an alert or an outside request fails it."""
    context = browser.new_context(base_url=server.url)
    context.grant_permissions(["clipboard-read", "clipboard-write"])
    page, faults = context.new_page(), []

    def on_dialog(dialog):
        if dialog.type != "confirm":
            faults.append(dialog.message)
        dialog.accept()

    def on_console(message):
        is_expected = any(f"status of {code}" in message.text for code in page.expected_statuses)
        if message.type == "error" and not is_expected:
            faults.append(message.text)

    page.expected_statuses = set()
    page.on("console", on_console)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", on_dialog)
    page.on("request", lambda r: r.url.startswith((server.url, "data:")) or faults.append(r.url))
    page.goto(server.launch_url)
    yield page
    context.close()
    assert faults == []


@pytest.fixture(params=[1280, 390])
def either_width(request, page):
    page.set_viewport_size({"width": request.param, "height": 844})


@pytest.fixture
def model():
    with ChatModel() as model:
        yield model
        model.shutdown()


@pytest.fixture
def proxy(model, memory):
    proxy = Proxy(model.url)
    yield proxy
    proxy.stop()
