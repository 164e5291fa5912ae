"""Exports: whole, readable, and with remembered text still text."""

import re

import pytest
from coding import Session
from helpers import TRANSCRIPTS, claude_line, logged, result, run, use, write
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import lossless

HOSTILE = "<script>alert(1)</script> ![x](http://x/y.png)\n```\n# not a heading\n````\n- __init__"
RENDERER = MarkdownIt().enable(["table", "strikethrough"])
ACTIVE = {"html_block", "html_inline", "image", "link_open"}
PIECES = [
    *"\n\n\n `*_|\\[]()<>!#-+=~&:\t\r",
    *["```", "~~~", "    ", "1. ", "- ", "> ", "|-|-|", "word", "<b>", "<!--", "&lt;", "`<i>`"],
    *["[a](http://x/)", "![a](b)", "<http://x/>", "[a]: http://x/", "\n---\n"],
]


def kinds_in(markdown):
    tokens = RENDERER.parse(markdown)
    return [x.type for token in tokens for x in (token, *(token.children or ()))]


def test_an_export_keeps_text_as_text(memory):
    memory.append(HOSTILE, actor=HOSTILE, session=HOSTILE, ts="2026-07-22T10:00Z")
    markdown = run("export", "2026-07-22").output
    assert not ACTIVE & set(kinds_in(markdown))
    assert kinds_in(markdown).count("heading_open") == 1
    for page in (run("export", "--format", "html").output, RENDERER.render(markdown)):
        assert "<script>" not in page
        assert "&lt;script&gt;alert(1)&lt;/script&gt; ![x]" in page
        assert "- __init__" in page


@settings(max_examples=25)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=14).map("".join), min_size=20))
def test_no_text_becomes_markup_or_escapes_its_quotation(tmp_path_factory, texts):
    folder = tmp_path_factory.mktemp("export")
    turns = [
        {"ts": 1_780_000_000 + n, "role": role, "text": f"{text}.", "session": "s"}
        for n, text in enumerate(texts)
        for role in ("user", "assistant")
    ]
    memory = lossless.Memory(folder / "home")
    memory.import_paths(write(folder / "in.jsonl", turns))
    markdown = "".join(memory.export())
    assert not ACTIVE & set(kinds_in(markdown))
    outermost = [token.type for token in RENDERER.parse(markdown) if token.level == 0]
    assert outermost.count("blockquote_open") == len(turns)


def test_an_export_as_json_lines_can_be_imported(memory):
    memory.import_paths(TRANSCRIPTS / "claude-code.jsonl")
    run("export", "--project", "tide-clock", "--actions", "-o", "out.jsonl")
    other = lossless.Memory("other")
    other.import_paths("out.jsonl")
    expected = [line[1:] for line in memory.lines() if line.type != "meta"]
    assert [line[1:] for line in other.lines() if not line.is_bookkeeping] == expected


def test_html_holds_its_images_or_names_them_as_missing(memory):
    memory.import_paths(TRANSCRIPTS / "claude-code.jsonl")
    assert "<details" not in run("export", "--session", "193d", "--format", "html").output
    assert 'src="data:image/png;base64,' in "".join(memory.export("html", actions=True))
    for blob in (memory.home / "blobs").iterdir():
        blob.unlink()
    assert re.search(
        r"attachment \w+\.png is missing", "".join(memory.export("html", actions=True))
    )


def coding(memory):
    plan = "Implement the following plan:\n\n# Mend the tides\n\nFirst the spring tide."
    lines = [
        claude_line(0, plan, planContent="# Mend the tides"),
        use(1, "Bash", command="pytest -q"),
        use(2, "Bash", command="git status"),
        result(3, 2, "clean"),
        result(4, 1, "Exit code 1\n\x1b[31m1 failed\x1b[0m", is_error=True),
        claude_line(5, "It is **mended**.", role="assistant"),
        claude_line(70, "thanks"),
    ]
    memory.import_paths(write("s.jsonl", lines))


def test_markdown_holds_the_plan_and_says_what_it_leaves_out(memory):
    coding(memory)
    markdown = run("export").output
    assert "> First the spring tide." in markdown
    assert ("Left out: 2 calls" in markdown, "pytest" in markdown) == (True, False)
    assert "Left out" not in run("export", "--actions").output
    assert "pass 1 of this conversation's 2" in run("export", "--since", "2026-07-01T10:01Z").output


def test_html_renders_answers_and_pairs_calls(memory):
    coding(memory)
    page = run("export", "--format", "html", "--actions").output
    assert "<strong>mended</strong>" in page
    tests, status = page.split('<details class="step">')[1:]
    assert ("1 failed" in tests, "clean" in status, "[31m" in page) == (True, True, False)


def test_a_download_is_named_after_its_conversation_or_range(memory, serve):
    coding(memory)
    server = serve()
    names = [
        server.get("/-/export", **filters).headers["content-disposition"].rpartition("'")[2]
        for filters in ({"session": "s"}, {"since": "2026-07-01", "until": "2026-07-02"})
    ]
    assert names == ["2026-07-01-Mend-the-tides.md", "2026-07-01-2026-07-02.md"]


@pytest.mark.parametrize("name", ["claude-code.jsonl", "codex.jsonl", "made here"])
def test_json_lines_read_back_with_their_sessions_and_calls(memory, name):
    def described(memory):
        lines = [line for line in memory.lines() if line.type != "meta"]
        calls = [
            (call[1:3], call[4:], [memory.show(each)[0].text for each in call.result_ids or ()])
            for _, call in sorted(memory.calls_of(lines).items())
        ]
        sessions = [
            each._replace(last_ts=None) for each in memory.sessions()
        ]  # may be a `meta` line's
        return sessions, [line[1:] for line in lines], sorted(calls, key=str)

    coding(memory) if name == "made here" else memory.import_paths(TRANSCRIPTS / name)
    run("export", "--actions", "-o", "out.jsonl")
    other, before = lossless.Memory("other"), logged(memory, companions=True)
    assert other.import_paths("out.jsonl").notes == []
    assert described(other) == described(memory)
    memory.import_paths("out.jsonl")
    assert logged(memory, companions=True) == before


def test_a_failed_export_leaves_the_file_as_it_was(memory):
    memory.append("One.")
    kept = write("out.md", "mine")
    run("export", "--session", "unheard of", "-o", kept, status=1)
    assert "folder does not exist" in run("export", "-o", "no/out.md", status=1).output
    assert kept.read_text() == "mine"


def test_markdown_keeps_code_and_arithmetic_and_says_what_it_left_out(memory):
    thinking = {"type": "thinking", "thinking": "Hm."}
    text = "Run `ls | wc` for 2*3*4 and 2**8.\n\n| a |\n|---|\n| `x|<b>` |"
    session = (
        Session(memory).say("Count").say([thinking, {"type": "text", "text": text}], "assistant")
    )
    session.call("Bash", command="ls", description="List them")
    session.say("[Request interrupted by user]").save()
    exported = "".join(memory.export(actions=True))
    html = MarkdownIt("commonmark").enable("table").render(exported)
    assert "<code>ls | wc</code> for 2*3*4 and 2**8." in html
    assert "<td><code>x|&lt;b&gt;</code></td>" in html
    assert "description: List them" in html
    assert "Left out: 1 thinking block, 1 interruption." in html
