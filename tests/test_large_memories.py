"""The short cuts that a large memory takes give what the long way does."""

import os
import random
import sys

import pytest
from helpers import NOW, rows, texts, turns, write

import lossless
from lossless.when.mentions import Finder

pytestmark = pytest.mark.slow

COMMON = ["glaze", "kiln", "clay", "wheel"]
RARE = ["celadon", "tenmoku", "raku"]


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    folder, chance = tmp_path_factory.mktemp("large"), random.Random(0)
    lines = [line for day in range(1, 13) for line in turns(2000, f"2026-06-{day:02}")]
    for number, line in enumerate(lines):
        words = [word for word, share in zip(COMMON, (0.3, 0.2, 0.1, 0.05), strict=True)
                 if chance.random() < share]  # fmt: skip
        words += [word for word in RARE if chance.random() < 0.003]
        chance.shuffle(words)
        when = " next Friday" * (number % 40 == 0)
        line["text"] = " ".join(["the", *words]) + when + chance.choice([".", "?", " C++"])
        line |= {"session": f"s{number // 50}", "role": ("user", "assistant")[number % 2]}
        if number % 7 == 0:
            line |= {"type": "action", "role": "system", "actor": "Bash"}
        line["text"] += " and so on" * 8
    memory = lossless.Memory(folder / "home", timezone="UTC")
    memory.import_paths(write(folder / "in.jsonl", lines))
    memory.index()
    return memory


@pytest.mark.parametrize(
    "query",
    [
        "glaze",
        "kiln glaze",
        "wheel clay kiln",
        "celadon glaze",
        "what about the raku kiln and the clay?",
        "which wheel, clay, kiln and glaze did we decide on?",
        "tenmoku kiln from June 2 to June 11",
        "wheel porcelain",
    ],
)
@pytest.mark.parametrize("filters", [{}, {"role": "user"}])
def test_a_page_is_the_start_of_the_whole_answer(large, query, filters):
    page = large.recall(query, 30, NOW, "off", **filters)
    long_way = large.recall(query, 251, NOW, "off", **filters)
    assert (page.total, page.matched) == (long_way.total, long_way.matched)
    assert sum(page.over_time().values()) == page.matched
    if page.range:
        assert set(page.hits) <= set(long_way.hits)
    else:
        assert page.hits == long_way.hits[:30]


def test_the_nearest_matches_outside_a_range_are_given(large):
    hits = large.recall("kiln on 2026-05-20", now=NOW, semantic="off").hits
    assert {(hit.ts[:10], hit.in_range) for hit in hits} == {("2026-06-01", False)}


def test_a_repeated_quotation_is_one_quotation(large):
    once = large.recall('"raku"')
    assert once.total and texts(large.recall('"raku" ' * 300)) == texts(once)
    assert large.recall(f'"{"the " * 300}"').total == 0


def test_a_quotation_that_most_lines_hold_says_what_was_ranked(large):
    assert "Only the newest" in " ".join(large.recall('"the"').notes)
    assert large.recall('"the"', limit=None).total == 24_000
    held = rows(large, "select count(*) from records where text like '%C++%'")
    assert [(large.recall('"c++"').total,)] == held


def test_a_quotation_that_repeats_itself_is_found_whole(memory):
    for times in (11, 12):
        memory.append("ha " * times + "!")
    assert texts(memory.recall(f'"{"ha " * 12}"')) == ["ha " * 12 + "!"]


@pytest.mark.skipif(os.cpu_count() < 2, reason="One core gets no helper.")
def test_a_large_rebuild_finds_the_same_mentions_with_or_without_its_helper(large, monkeypatch):
    with monkeypatch.context() as patch:
        # This process finds none, so any that are stored come from the helper.
        patch.setattr(Finder, "mentions_in", lambda *_: [])
        large.index(rebuild=True)
    with_helper = rows(large, "select * from mentions")
    assert len(with_helper) > 500
    for broken in ("/nowhere/python", "/bin/false"):
        monkeypatch.setattr(sys, "executable", broken)
        large.index(rebuild=True)
        assert rows(large, "select * from mentions") == with_helper
