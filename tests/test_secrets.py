"""Masking keys and passwords, listing them, and taking them out."""

import base64
import random
import re
import string

import pytest
from helpers import (
    DATA,
    claude_line,
    files_containing,
    made_up,
    run,
    run_json,
    said,
    say,
    use,
    write,
)

LETTERS = {"hex": "0123456789abcdef", "caps": string.ascii_uppercase + "234567"}
CASES = [
    line
    for line in (DATA / "secrets.txt").read_text("utf-8").splitlines()
    if line and not line.startswith("# ")
]
KEY = "sk-ant-api03-" + made_up(93) + "AA"


def filled_in(case, chance):
    def letters(match):
        choices = LETTERS.get(match[2], string.ascii_letters + string.digits)
        return "".join(chance.choices(choices, k=int(match[1])))

    return re.sub(r"\{(\d+)(?::(\w+))?\}", letters, case).replace("¶", "\n")


@pytest.mark.parametrize("seed", range(3))
def test_what_is_masked_and_what_stays(memory, seed):
    marked = [filled_in(case, random.Random(f"{seed}{case}")) for case in CASES]
    ids = [memory.append(re.sub("[⟦⟧]", "", text)) for text in marked]
    shown = [memory.for_model().show(each)[0].text for each in ids]
    assert shown == [re.sub("(?s)⟦.*?⟧", "[secret]", text) for text in marked]


def test_a_password_is_masked_where_the_answer_repeats_it(memory):
    memory.append("Saved: Tr0ub4dor it is.", role="assistant")
    line = memory.append("the wifi password is Tr0ub4dor")
    assert "Tr0ub4dor" not in str(memory.for_model().show(line, around=1))


@pytest.mark.parametrize("form", ["markdown", "html"])
def test_an_export_for_sharing_is_masked_and_says_so(memory, form):
    say(memory, "/srv/shop", f"{'pad ' * 10}{KEY}")
    masked = run("export", "--format", form).output
    assert (KEY[13:19] in masked, "keys and passwords are masked" in masked) == (False, True)
    exact = run("export", "--format", form, "--exact").output
    assert (KEY in exact, "are masked" in exact) == (True, False)
    assert KEY in run("export", "--format", "jsonl").output


def test_secrets_are_listed_without_their_values(memory):
    ids = [memory.append(f"use {KEY}", ts=f"2026-07-0{day}T10:00Z") for day in (1, 3)]
    other = memory.append("my password is hunter2")
    marker = memory.lll.add(f"rotate {KEY}")
    key, password = run_json("secrets")["secrets"]
    assert (key["kind"], key["masked"]) == ("Anthropic key", f"sk-a…{KEY[-4:]}")
    assert (key["ids"], key["markers"], key["first_ts"][:10]) == (ids, [marker.id], "2026-07-01")
    assert (password["kind"], password["ids"]) == ("password", [other])
    everything = run("secrets").output + repr(list(memory.secrets())) + str(password)
    assert (KEY[8:20] in everything, "hunter" in everything) == (False, False)


def test_forgetting_secrets_asks_first_and_spares_ordinary_words(memory):
    transcript = say(
        memory,
        "/srv/shop",
        f"use {KEY} for the kiln",
        "connect to postgres://app:postgres@db/shop",
        "we run postgres at home",
        "my PIN is 4821, sorry",
    )
    before = said(memory)
    run("secrets", "--forget", input="n\n", status=1)
    assert said(memory) == before
    assert KEY[8:20] not in run("secrets", "--forget", input="y\n").output
    memory.import_paths(transcript.path)
    after = said(memory)
    assert (len(after), after[0], after[2]) == (4, "use [forgotten] for the kiln", before[2])
    for gone in (KEY[13:40], ":postgres", "is 4821"):
        assert files_containing(memory.home, gone) == []
    assert len(memory.secrets()) == 0


@pytest.mark.parametrize("index", ["current", "behind", "missing", "damaged"])
def test_a_known_password_is_masked_whatever_the_index_is_like(memory, index):
    memory.append("use Qm47xLp09Zt for the dashboard", project="shop")
    if index == "behind":
        memory.index()
    memory.append(base64.b64encode(b"DB_PASSWORD=Qm47xLp09Zt\n").decode(), project="other")
    if index in ("current", "damaged"):
        memory.index()
    if index == "damaged":
        (memory.home / "index/memory.db").write_bytes(b"junk" * 5000)
    assert "use [secret] for the dashboard" in memory.lll.render(asked_in="shop")


def test_the_trail_waits_until_a_large_import_is_indexed(memory):
    memory.append("DB_PASSWORD=Qm47xLp09Zt " + "pad " * 600_000, ts="2026-07-01T10:00Z")
    memory.append("use Qm47xLp09Zt for the dashboard")
    assert "dashboard" not in memory.lll.render()
    memory.index()
    assert "use [secret] for the dashboard" in memory.lll.render()


def test_the_index_keeps_no_copy_of_a_secret_beside_its_line(memory):
    memory.append(f"use {KEY}")
    memory.index()
    assert (memory.home / "index/memory.db").read_bytes().count(KEY.encode()) == 1


@pytest.mark.parametrize("form", ["markdown", "html"])
def test_a_masked_call_keeps_its_shape(memory, form):
    command = (
        """claude mcp add-json db '{"command": "npx", "env": {"PGPASSWORD": "Qm47xLp09Zt"}}'"""
    )
    edit = {
        "old_string": "DB_PASSWORD=Qm47xLp09Zt",
        "new_string": "DB_PASSWORD=Zt90pLx74mQ\nPORT=1",
    }
    calls = [use(1, "Bash", command=command), use(2, "Edit", file_path="/p/.env", **edit)]
    memory.import_paths(write("t.jsonl", [claude_line(0, "Go."), *calls]))
    text = re.sub("<[^>]*>", "", "".join(memory.export(form, actions=True)))
    assert ("Qm47" in text, "Zt90" in text, "mcp add-json db" in text) == (False, False, True)
    assert re.search(r"-DB_PASSWORD=\[secret\]\s*\+DB_PASSWORD=\[new secret\]\s*\+PORT=1", text)
