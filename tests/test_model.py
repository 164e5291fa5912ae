"""Getting the default model, and its vectors beside those of sentence-transformers."""

import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from helpers import MODEL_CACHE, WRITTEN_BY_TESTS, process, run
from playwright.sync_api import expect

import lossless
from lossless.config import DEFAULT_MODEL
from lossless.meaning import model
from lossless.meaning.encoders import by_onnx, published

KNOWN = published.named(DEFAULT_MODEL)
TEXTS = [
    "Yes",
    "The Kiln's budget is 4,700. " * 20,
    "git rebase --onto main~3 feature/x  # ✓ 🎉",
    "明日は歯医者に行くので、会議には出られません。",
    "我的猫生病了，今天带它去看兽医。",
]


@pytest.fixture(scope="module")
def reference(loaded_model):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(DEFAULT_MODEL, revision=KNOWN.revision, cache_folder=MODEL_CACHE)


class Hub(BaseHTTPRequestHandler):
    """Serves the published files, and ends each answer after `server.most` bytes."""

    def do_GET(self):
        first = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
        self.server.asked.append((Path(self.path).name, first))
        repository = f"models--{DEFAULT_MODEL.replace('/', '--')}"
        folder = Path(MODEL_CACHE, repository, "snapshots", KNOWN.revision)
        content = (folder / Path(self.path).name).read_bytes()[first:]
        self.send_response(206)
        self.send_header("Content-Length", len(content))
        self.end_headers()
        self.wfile.write(content[: self.server.most])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(reference, monkeypatch):
    from huggingface_hub import hf_hub_download

    vocabulary = published.VOCABULARY.name
    hf_hub_download(DEFAULT_MODEL, vocabulary, revision=KNOWN.revision, cache_dir=MODEL_CACHE)
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked, server.most = [], None
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.delenv("HF_HOME", raising=False)
        yield server
        server.shutdown()
    shutil.rmtree(KNOWN.folder.parent, ignore_errors=True)


def test_its_vectors_are_those_of_sentence_transformers(real_model, reference):
    expected = reference.float().encode(TEXTS, normalize_embeddings=True)
    ours = model.load(model.ModelSpec(DEFAULT_MODEL, "", "")).passages(TEXTS)
    for stored, wanted in zip(ours, expected, strict=True):
        vector = np.frombuffer(stored, np.int8).astype(float)
        assert vector @ wanted / np.linalg.norm(vector) > 0.975


def test_no_weight_can_overflow_on_a_cpu_without_vnni(real_model):
    import onnx

    constants = onnx.load(KNOWN.folder / by_onnx.GRAPH).graph.initializer
    weights = [x for x in map(onnx.numpy_helper.to_array, constants) if x.dtype == np.int8]
    assert len(weights) == 36
    assert 2 * 255 * max(int(abs(each).max()) for each in weights) < 2**15


@pytest.mark.slow
def test_a_download_goes_on_where_it_stopped_and_leaves_only_the_copy(hub, memory):
    hub.most = 30_000_000
    assert "goes on where it stopped" in run("embed", status=1).output
    assert not memory.has_model()
    hub.most, steps = None, []
    memory.fetch_model(progress=lambda done, total: steps.append(done / total))
    assert hub.asked[1:] == [("model.safetensors", 0), ("model.safetensors", 30_000_000)]
    assert 0.1 < steps[0] < steps[-1] == 1
    files = [path for path in KNOWN.folder.parent.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 120e6

    (KNOWN.folder / by_onnx.GRAPH).write_bytes(b"cut short")
    memory.append("The kiln budget is 4,700.")
    assert "copy was damaged" in process("recall", "oven costs").stdout
    assert json.loads(process("embed", "--json").stdout)["covered"] == 1


@pytest.mark.slow
def test_a_damaged_download_is_not_used(hub, memory):
    work = KNOWN.folder.with_suffix(".partial")
    work.mkdir(parents=True)
    (work / published.VOCABULARY.name).write_bytes(b"something else")
    with pytest.raises(lossless.NoModel, match="damaged"):
        memory.fetch_model()
    assert not (memory.has_model() or list(work.iterdir()))


@pytest.mark.slow
def test_nothing_is_downloaded_unasked(hub, sample):
    assert "219 MB" in run("setup", "claude-code", "--yes").output
    assert "219 MB" in run("watch", "--once").output
    assert "219 MB" in run("status").output
    sample.recall("a poorly cat", semantic="always")
    assert hub.asked == []


def test_the_home_page_fetches_the_model(hub, browser, sample, serve):
    page = browser.new_page()
    page.goto(serve().launch_url)
    expect(page.locator("#model")).to_contain_text("219 MB")
    page.get_by_role("button", name="Fetch the model").click()
    expect(page.locator("#model progress")).to_be_visible()
    expect(page.locator("#model")).to_have_count(0, timeout=90_000)
    vectors = sample.status()["vectors"]
    assert vectors["covered"] == vectors["speech"] > 0
    page.close()


def test_a_home_that_had_meaning_is_told_once_what_to_run(memory):
    memory.append("The kiln budget is 4,700.")
    memory.index()
    earlier = memory.home / "index/vectors-0123456789ab.db"
    earlier.touch()
    WRITTEN_BY_TESTS.add(earlier)
    event = json.dumps({"hook_event_name": "SessionStart", "session_id": "s", "cwd": "/work/a"})
    first, second = (json.loads(process("hook", input=event).stdout) for _ in range(2))
    assert "`lossless embed`" in first["systemMessage"] and "systemMessage" not in second
    assert "`lossless embed`" in " ".join(memory.recall("kiln budget ceiling").notes)
