"""Search by meaning, with the real model, and the loop that keeps a memory current."""

import json
import shutil
import subprocess
import sys
import time
from contextlib import closing

import pytest
from helpers import (
    LOSSLESS,
    MODEL_CACHE,
    NOW,
    Transcript,
    call_tools,
    configure,
    process,
    run,
    run_json,
    said,
    texts,
    turns,
    write,
)

import lossless
from lossless.meaning import model
from lossless.store import sqlite

CHINESE = "我的猫生病了，今天带它去看兽医。"
PARAPHRASE = "took my sick kitten to the vet"


@pytest.fixture
def pets(memory):
    for number, text in enumerate([CHINESE, "The invoice is overdue.", "週末は京都へ行きます。"]):
        memory.append(text, session=str(number), ts=f"2026-07-2{number}T10:00Z")
    return memory


def stored_vectors(memory):
    counts = []
    for path in (memory.home / "index").glob("vectors-*.db"):
        with closing(sqlite.connect(path)) as db:
            counts += db.execute("select count(*) from vectors").fetchone()
    return counts


@pytest.mark.parametrize("with_extension", [True, False])
def test_a_paraphrase_finds_a_chinese_line(real_model, pets, monkeypatch, with_extension):
    if not with_extension:
        monkeypatch.setitem(sys.modules, "sqlite_vec", None)
    assert run_json("embed")["device"] in ("cpu", "cuda:0", "mps:0")
    result = pets.recall(PARAPHRASE)
    assert [(hit.text, hit.match) for hit in result] == [(CHINESE, "semantic")]
    assert result.to_dict()["hits"][0]["similarity"] > 0.6
    assert "A search by meaning added" in result.notes[0]
    assert pets.recall("quantum chromodynamics lecture").hits == []
    assert texts(pets.recall(f"{PARAPHRASE} on Tuesday", now=NOW), "semantic") == []


def test_the_same_through_sql_while_the_model_loads(real_model, pets, serve):
    server = serve()
    query = (
        "with recursive n(i) as (select 1 union all select i + 1 from n where i < 50000)"
        " select value->>'text', (select count(*) from n where value is not null)"
        " from json_each(recall(:q))"
    )
    assert server.sql(query, q=PARAPHRASE, _timelimit=1000) == [[CHINESE, 50000]]
    assert (
        "A search by meaning added" in server.sql("select recall_explain(:q)", q=PARAPHRASE)[0][0]
    )


def test_meaning_competes_with_stray_words_however_many(real_model, pets):
    for number in range(12):
        pets.append(f"I took bus {number} to the bank", session=f"x{number}")
    for mode in ("auto", "always"):
        assert texts(pets.recall(PARAPHRASE, semantic=mode))[0] == CHINESE
    assert CHINESE not in texts(pets.recall(PARAPHRASE, semantic="off"))


def test_a_line_that_holds_the_words_stays_ahead(real_model, pets):
    pets.append("We took the sick kitten to the vet", session="x")
    assert [hit.match for hit in pets.recall(PARAPHRASE)] == ["exact"]
    always = pets.recall(PARAPHRASE, semantic="always")
    assert [hit.match for hit in always] == ["exact", "semantic"]


def test_the_reply_to_a_close_line_comes_with_it(real_model, pets):
    pets.append("要三千块。", session="0", role="assistant", ts="2026-07-20T10:01Z")
    found = [(hit.text, hit.match) for hit in pets.recall(PARAPHRASE)]
    assert found == [(CHINESE, "semantic"), ("要三千块。", "context")]


def test_nonsense_finds_nothing(real_model, sample):
    for text in ("ok", "hmm", "lgtm", "wip", "x = 1"):
        sample.append(text)
    for query in ("qwxzvk", "fjdksla", "zzkrp blorft", "mnbvcx lkjh", "ヌベギョポ"):
        assert sample.recall(query).hits == [], query


def test_a_question_imports_no_torch_and_the_model_stays_loaded(real_model, pets):
    pets.embed()
    script = f"""
import sys, lossless
from lossless.meaning import model
for _ in range(2):
    print(lossless.Memory().recall({PARAPHRASE!r}).hits[0].match, model.count_loaded())
print(sorted({{"torch", "transformers", "sentence_transformers"}} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout.splitlines(), done.stderr) == (["semantic 1", "semantic 1", "[]"], "")
    assert CHINESE in call_tools(("recall", {"query": PARAPHRASE}))[0]


@pytest.fixture
def tiny_model(real_model, tmp_path, monkeypatch):
    """Saves a small model with random weights, and has the home use it."""
    from sentence_transformers import SentenceTransformer
    from transformers import BertConfig, BertModel, BertTokenizerFast, set_seed

    monkeypatch.setenv("SENTENCE_TRANSFORMERS_HOME", str(tmp_path / "models"))
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "the", "invoice", "is", "overdue", "yes"]
    set_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(words), num_hidden_layers=1, **sizes)).save_pretrained("b")
    BertTokenizerFast(vocab={word: n for n, word in enumerate(words)}).save_pretrained("b")

    def use(memory):
        SentenceTransformer(str(tmp_path / "b")).save(str(tmp_path / "tiny"))
        configure(memory.home, f"model = {json.dumps(str(tmp_path / 'tiny'))}")
        return lossless.Memory(memory.home)

    return use


def test_sentence_transformers_runs_any_other_model(tiny_model, pets):
    memory = tiny_model(pets)
    assert memory.embed().covered == 3
    assert "together" in memory.recall("invoice", semantic="always").notes[0]


def test_words_that_answer_never_load_the_model(pets, monkeypatch):
    monkeypatch.setenv("SENTENCE_TRANSFORMERS_HOME", MODEL_CACHE)
    pets.index(rebuild=True)
    assert (pets.recall("overdue invoice").notes, model._loaded) == ([], {})


def test_the_end_of_a_long_turn_is_found(real_model, memory):
    text = "The quarterly accounts are in order. " * 60 + CHINESE * 8
    memory.append(text)
    assert texts(memory.recall(PARAPHRASE)) == [text]


def test_vectors_follow_the_text(real_model, pets):
    pets.append(CHINESE, ts="2026-07-20T11:00Z")
    pets.append("tool output", type="action")
    assert (pets.embed().embedded, stored_vectors(pets)) == (3, [3])
    pets.index(rebuild=True)
    assert pets.embed().embedded == 0
    (pets.home / "log/2026-07-21.jsonl").unlink()
    pets.index()
    assert stored_vectors(pets) == [2]
    pets.forget([pets.recall("京都").hits[0].id])
    assert (stored_vectors(pets), pets.verify().ok) == ([1], True)
    configure(pets.home, 'passage_prefix = "passage: "')
    assert lossless.Memory(pets.home).status()["vectors"]["covered"] == 0


def test_embedding_goes_newest_first_survives_a_kill_and_says_its_coverage(real_model, memory):
    memory.import_paths(
        write("in.jsonl", turns(1500, "2026-07-01") + turns(20, "2026-07-22", "newer"))
    )
    assert "no vectors yet" in memory.recall(PARAPHRASE).notes[0]
    embedding = subprocess.Popen([*LOSSLESS, "embed"])
    while embedding.poll() is None and not memory.status()["vectors"]["covered"]:
        time.sleep(0.02)
    memory.append("a writer is not held up", type="meta")
    embedding.kill()
    embedding.wait()
    covered = memory.status()["vectors"]["covered"]
    assert 0 < covered < 1200
    assert f"covered {covered} of 1,520" in memory.recall(PARAPHRASE).notes[0]
    memory.recall(f"{PARAPHRASE} yesterday", now=NOW)
    assert stored_vectors(memory) == [covered]
    assert (memory.embed().embedded, stored_vectors(memory)) == (1520 - covered, [1520])
    assert memory.status()["bytes"]["vectors"] / 1520 <= 450


def test_without_the_model_or_its_libraries_the_note_says_what_to_do(pets, monkeypatch):
    assert "`lossless embed` fetches (219 MB)" in pets.recall(PARAPHRASE).notes[0]
    for library in ("onnxruntime", "sentence_transformers"):
        monkeypatch.setitem(sys.modules, library, None)
    for told in (pets.recall(PARAPHRASE).notes[0], run("embed", status=1).output):
        assert "no build for this system" in told
        assert f"{sys.executable} -m pip install sentence-transformers" in told
    assert pets.recall("invoice").total == 1


@pytest.mark.parametrize(
    ("receipt", "command"),
    [("pipx_metadata.json", "pipx inject tool sent"), ("uv-receipt.toml", "uv pip install --pyt")],
)
def test_a_hint_suits_the_tool_that_installed_lossless(pets, monkeypatch, receipt, command):
    monkeypatch.setattr(sys, "prefix", str(write(f"tool/{receipt}", "").resolve().parent))
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    configure(pets.home, 'model = "some/other-model"')
    assert command in run("embed", status=1).output


def eventually(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_watched_line_appears_in_a_running_server(real_model, memory, serve):
    transcript = Transcript("watched/s1.jsonl")
    configure(memory.home, f"sources = [{json.dumps(str(transcript.path.parent))}]\ninterval = 0.1")
    server = serve("serve")
    transcript.user("a new line")
    eventually(
        lambda: server.sql("select text from records where type = 'text'") == [["a new line"]]
    )
    eventually(lambda: memory.status()["vectors"]["covered"] == 1)
    assert "already running" in run("watch", "--once", status=1).output


def test_a_failed_source_does_not_stop_the_others(memory):
    write(memory.home / "inbox/a.jsonl", turns(2))
    configure(memory.home, 'sources = ["gone", "inbox"]')
    assert "gone does not exist" in run("watch", "--once", "--no-embed", status=1).output
    assert len(said(memory)) == 2
    assert memory.status()["failures"][0]["origin"] == "watch"
    shutil.rmtree(memory.home / "index")
    assert run_json("watch", "--once", "--no-embed", status=1)["added"] == 0


def test_the_watcher_stops_cleanly_on_a_signal(memory):
    watcher = subprocess.Popen(
        [*LOSSLESS, "watch", "--no-embed"], stdout=subprocess.PIPE, text=True
    )
    assert "0 added" in watcher.stdout.readline()
    watcher.terminate()
    watcher.communicate(timeout=60)
    assert watcher.returncode == 0


def test_running_the_model_starts_no_telemetry(real_model, memory, monkeypatch, tmp_path):
    user = tmp_path / "someone"
    user.mkdir()
    monkeypatch.setenv("HOME", str(user))
    for name in ("XDG_CACHE_HOME", "ORT_DISABLE_TELEMETRY"):
        monkeypatch.delenv(name, raising=False)
    memory.append("The kiln budget is 4,700.")
    assert json.loads(process("embed", "--json").stdout)["embedded"] == 1
    assert list(user.rglob(".onnxruntime")) == []
