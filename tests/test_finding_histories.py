"""`setup` finds each assistant's files in their usual places."""

import re
from pathlib import Path

import pytest
from helpers import run, write
from histories import PLACES, cursor_holds, entries_of, exported, opencode_holds

pytestmark = pytest.mark.usefixtures("usual_places")


def test_setup_finds_each_history(memory):
    for name, place in PLACES.items():
        write(Path.home() / place, entries_of(name))
    opencode_holds(exported())
    cursor_holds({"type": 1, "text": "Hi"})
    run("setup", "--yes")
    run("watch", "--once")
    assert {x.source for x in memory.sessions().sessions} == {*PLACES, "opencode", "cursor"}


@pytest.mark.parametrize("name", [*PLACES, "opencode"])
def test_setup_connects_and_can_be_undone(memory, name):
    def files_that_name_the_home():
        files = (x for x in Path.home().glob(".[cpq]*/**/*.js*") if x.suffix != ".bak")
        return "".join(x.read_text() for x in files if str(memory.home) in x.read_text())

    run("setup", name, "--yes")
    assert re.search(r"\bhook\b", files_that_name_the_home())
    assert '"mcp"' in files_that_name_the_home()
    assert "will change" not in run("setup", name, "--dry-run").output
    run("setup", name, "--yes", "--remove")
    assert files_that_name_the_home() == ""
