"""What waits in pending/ outlives a `forget`, the index, a backup and an upgrade."""

import base64
import shutil

import pytest
from chat_model import SYSTEM, App, Proxy, assistant, user
from helpers import DATA, configure, files_containing, fire, run, said, standing, write

import lossless
from lossless.store.files import locked

CRATE = "My new kiln comes in a blue crate."


@pytest.fixture
def format_3(home):
    """Written by 0.2.0: a chat of the proxy's, whose last three lines and a marker still wait."""
    return lossless.Memory(shutil.copytree(DATA / "home-v3", home))


@pytest.fixture
def waiting(format_3):
    """The same home, with what waits in pending/."""
    format_3.append("An unrelated line.", session="other", ts="2026-01-01T00:00Z")
    assert len(list(format_3.home.glob("pending/*/*"))) == 5
    return format_3


def catch_up():
    run("watch", "--once", "--no-embed")


def markers(memory):
    return [marker.text for marker in memory.lll.list()]


def test_format_3_is_read_as_it_is_and_says_what_waits(format_3):
    assert (format_3.verify().ok, len(format_3.status()["unsaved"])) == (True, 5)
    assert format_3.recall("Tasmania").total
    assert (format_3.home / "lossless-format").read_text() == "3\n"


@pytest.mark.parametrize("mishap", ["forget", "deleted index", "repair"])
def test_nothing_that_waits_is_lost(waiting, mishap):
    if mishap == "forget":
        waiting.forget(session="other")
    elif mishap == "repair":
        waiting.verify(repair=True)
    else:
        shutil.rmtree(waiting.home / "index")
    catch_up()
    assert (said(waiting).count(CRATE), markers(waiting)[-1]) == (1, "new kiln")
    assert waiting.status()["unsaved"] == []


def test_forgetting_in_format_3_carries_over_what_waits(format_3):
    format_3.forget(text="Tasmania")
    shutil.rmtree(format_3.home / "index")
    catch_up()
    assert (CRATE in said(format_3), markers(format_3)[-1]) == (True, "new kiln")


def test_what_an_old_proxy_goes_on_leaving_is_saved_too(waiting):
    (waiting.home / "index/outbox").rmdir()
    (waiting.home / "pending/turns").rename(waiting.home / "index/outbox")
    catch_up()
    assert CRATE in said(waiting)


@pytest.mark.parametrize("can_save", [True, False])
@pytest.mark.parametrize("order", [{"text": "new kiln"}, {"project": "Mira"}])
def test_forgetting_reaches_what_waits(waiting, monkeypatch, order, can_save):
    with monkeypatch.context() as patch:
        if not can_save:
            patch.setattr("lossless.pending.unsaved_turns.save_all", lambda *_: None)
        assert waiting.forget(**order).left_in == ()
    assert files_containing(waiting.home, "new kiln") == []
    catch_up()
    assert files_containing(waiting.home, "new kiln") == []
    assert ("My [forgotten] comes in a blue crate." in said(waiting)) == ("text" in order)


@pytest.mark.parametrize("fixture", ["format_3", "waiting"])
def test_a_backup_restores_what_waited(request, fixture):
    backup = shutil.make_archive("backup", "zip", request.getfixturevalue(fixture).home)
    restored = lossless.Memory("restored")
    for _ in range(2):
        assert restored.import_paths(backup).problems == []
        assert said(restored).count(CRATE) == 1
        assert markers(restored) == ["for everyone", "glaze tests", "new kiln"]


def test_a_merge_keeps_out_what_waited_in_an_excluded_project(waiting):
    configure("restored", 'exclude = ["Mira"]')
    restored = lossless.Memory("restored")
    restored.import_paths(waiting.home)
    assert files_containing(restored.home, "new kiln") == []


@pytest.mark.parametrize("then", [["verify", "--repair"], ["watch", "--once", "--no-embed"]])
def test_a_damaged_entry_is_named_and_kept(waiting, then):
    (path,) = files_containing(waiting.home / "pending", CRATE)
    write(path, path.read_bytes()[:-9])
    assert str(path) in run("verify", status=1).output
    run(*then)
    assert files_containing(waiting.home, CRATE) == [waiting.home / "rejected/input.raw"]
    assert waiting.verify().ok


def test_a_marker_that_waits_outlives_the_index(memory):
    configure(memory.home, 'broken = "')
    fire("UserPromptSubmit", write("s.jsonl", ""), prompt="lll: kiln")
    configure(memory.home, "")
    shutil.rmtree(memory.home / "index")
    catch_up()
    assert markers(memory) == ["kiln"]


@pytest.mark.slow
def test_a_chat_of_format_3_goes_on_in_its_conversation(format_3, model):
    proxy = Proxy(model.url)
    try:
        lines = list(format_3.lines(type="text", source="proxy"))
        history = [(user if x.role == "user" else assistant)(x.text) for x in lines]
        app = App(proxy, "Mira", history=[SYSTEM, *history])
        app.say("Still there?")
    finally:
        proxy.stop()
    assert (len(lines), standing(format_3)[1:]) == (8, app.texts)
    assert format_3.sessions(source="proxy").total == 1
    # Format 3's additions could name another project's topic, and are not put back.
    assert model.sent()[1:9] == app.texts[:8]


def test_an_image_that_waits_goes_with_its_conversation(proxy, memory, monkeypatch):
    app, image = App(proxy), base64.b64encode(b"\x89PNG a private picture").decode()
    app.say("Hello.")
    (session,) = memory.sessions()
    with locked(memory.home / "locks/log"):
        app.say([{"type": "image_url", "image_url": {"url": f"data:image/png;base64,{image}"}}])
        proxy.stop()
    assert files_containing(memory.home, image)
    monkeypatch.setattr("lossless.pending.unsaved_turns.save_all", lambda *_: None)
    memory.forget(session=session.session)
    assert files_containing(memory.home, image) == []
