"""Searching many vectors, and counting those that are missing, with an invented embedder."""

import random
import sys
from zlib import crc32

import numpy as np
import pytest
from helpers import files_containing, turns, write

import lossless


class Topics:
    """Lines that begin with the same word lie close together, and all lean one way."""

    name = "topics"

    def encode(self, texts):
        def noise(text):
            return np.random.default_rng(crc32(text.encode())).normal(size=100)

        return [2 + 2 * noise(text.split()[0].rstrip("?")[-3:]) + noise(text) for text in texts]


def closest(memory, query, **filters):
    hits = memory.recall(query, limit=None, **filters)
    return sorted((-hit.similarity, hit.text) for hit in hits if hit.match == "semantic")[:10]


@pytest.fixture
def wide(home):
    memory = lossless.Memory(home, embedder=Topics())
    chance = random.Random(0)
    lines = turns(6000, "2026-07-01") + turns(6000, "2026-07-02")
    for number, line in enumerate(lines):
        line["text"] = f"topic{chance.randrange(100, 400)} n{number}"
    memory.import_paths(write("in.jsonl", lines))
    memory.embed()
    return memory


def test_a_wide_search_gives_what_a_whole_scan_does(wide, monkeypatch):
    (aids,) = wide.home.glob("index/aids-*.db")
    assert b"vec0" in aids.read_bytes()
    wide.append("topic777 the newest", ts="2026-07-03T10:00Z")
    questions = [("other123", {}), ("other234", {"since": "2026-07-02"}), ("other777", {})]
    sieved = [closest(wide, query, **filters) for query, filters in questions]
    assert len(sieved[0]) == 10 and sieved[2][0][1] == "topic777 the newest"
    monkeypatch.setitem(sys.modules, "sqlite_vec", None)
    scanned = [closest(wide, query, **filters) for query, filters in questions]
    assert sieved[:2] == scanned[:2]


def test_the_aids_are_made_again_when_damaged_and_keep_nothing_forgotten(wide):
    before = closest(wide, "other123")
    (aids,) = wide.home.glob("index/aids-*.db")
    for content in (b"", b"not a database" * 100, aids.read_bytes()[:20_000]):
        aids.write_bytes(content)
        assert closest(wide, "other123") == before
    best = before[0][1]
    wide.forget(text=best)
    assert not aids.exists() and not files_containing(wide.home, best)
    assert closest(wide, "other123")[:5] == before[1:6]


def test_coverage_follows_the_log_and_the_vectors(home):
    memory = lossless.Memory(home, embedder=Topics())

    def covered():
        return memory.status()["vectors"]["covered"]

    memory.import_paths(write("in.jsonl", turns(3, "2026-07-01") + turns(2, "2026-07-02", "b")))
    memory.embed()
    memory.append("a new line", ts="2026-07-01T12:00Z")
    assert covered() == 5
    memory.embed()
    assert covered() == 6
    day = home / "log/2026-07-02.jsonl"
    content = day.read_bytes()
    day.unlink()
    assert covered() == 4
    day.write_bytes(content)
    assert covered() == 4
    next(home.glob("index/vectors-*.db")).unlink()
    assert (covered(), memory.embed().embedded, covered()) == (0, 6, 6)


def test_the_history_of_passes_is_bounded_and_keeps_its_beginning(memory):
    memory.append("a line")
    passes = [
        {"ts": f"2026-{month:02}-01T00:00:00.000000Z", "kind": "index", "seconds": 1}
        | {"rows": n, "records": n}
        for month in range(1, 7)
        for n in range(2000)
    ]
    path = write(memory.home / "index/passes.jsonl", passes)
    memory.index()
    assert path.stat().st_size < 100_000 and "2026-01-01" in path.read_text()
    assert memory.status()["last_pass"]["records"] == 1
