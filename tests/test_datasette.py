"""SQL functions, the guard and the pages, in a real Datasette."""

import csv
import html
import io
import json
import re
import socket
import subprocess
import sys
from itertools import takewhile

import httpx
import pytest
import yaml
from helpers import ROOT, TRANSCRIPTS, configure, run, run_json, turns, write

import lossless


def test_the_sql_functions(server, sample):
    expected = sample.recall("budget last week").to_dict()
    (row,) = server.sql(
        "select recall(:q), recall_explain(:q), json_array_length(recall(:q, 2))",
        q="budget last week",
    )
    assert (json.loads(row[1]) | {"hits": json.loads(row[0])}, row[2]) == (expected, 2)
    between = "type = 'text' and ts >= time_start('yesterday') and ts < time_end('yesterday')"
    assert server.sql(f"select count(*) from records where {between}") == [
        [sample.recall("yesterday").total]
    ]
    assert server.sql("select time_start('kiln'), recall(null), local_time(3)") == [
        [None, "[]", None]
    ]
    assert "limit must be" in server.sql("select recall('kiln', -1)")[0][0]
    assert (
        server.get("/-/recall.json", q="budget last week").json()
        == expected
        == run_json("recall", "budget last week")
    )


def test_every_canned_query_answers(server, sample):
    for name in yaml.safe_load((ROOT / "metadata.yml").read_text())["databases"]["memory"][
        "queries"
    ]:
        assert server.get(f"/memory/{name}.json", q="kiln", day="yesterday").json()["rows"], name
    listed = re.findall(r'<h3><a href="/memory/(\w+)"', server.get("/memory").text)
    assert listed == [
        *("call_files", "calls", "commits", "days", "markers", "mentions", "records"),
        *("sessions", "usage"),
    ]


def test_plain_datasette_has_the_functions_and_leaves_other_databases_alone(sample):
    def get(*arguments):
        return subprocess.check_output([sys.executable, "-m", "datasette", *arguments], text=True)

    path = "/memory.json?_shape=arrayfirst&sql=select+json_array_length(recall('yesterday'))"
    database = sample.home / "index/memory.db"
    assert json.loads(get(database, "-m", ROOT / "metadata.yml", "--get", path))[0] >= 7
    assert "lossless-workbench" not in get("--memory", "--get", "/")


@pytest.mark.parametrize("rules", [{}, {"allow": True}, {"allow": {"id": "root"}}])
def test_plain_datasette_wants_a_token_unless_it_has_rules_of_its_own(sample, rules):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    metadata = write("metadata.json", json.dumps(rules))
    command = [sys.executable, "-m", "datasette", sample.database(), "-m", metadata, f"-p{port}"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with (
        subprocess.Popen(command, **pipes) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client,
    ):
        try:
            printed = "".join(takewhile(lambda line: "running on" not in line, server.stdout))
            paths = ("/memory/records.json", "/-/recall.json?q=kiln", "/memory.db")
            expected = 200 if rules.get("allow") is True else 403
            assert [client.get(path).status_code for path in paths[:2]] == [expected] * 2
            addresses = re.findall(r"http://\S+token=\S+", printed)
            assert len(addresses) == (0 if rules else 1)
            for address in addresses:
                assert client.get(paths[2]).status_code == 403
                assert client.get(address, headers={"host": "example.com"}).status_code == 403
                assert [client.get(each).status_code for each in (address, paths[0])] == [200] * 2
        finally:
            server.terminate()


def test_a_rebuild_and_new_lines_under_a_running_server(server, sample):
    ((before,),) = server.sql("select count(*) from records")
    run("index", "--rebuild")
    sample.append("new")
    assert server.sql("select count(*) from records") == [[before + 1]]


def test_nothing_is_readable_without_the_token(server, sample):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{40,}", server.launch_url)
    paths = [
        "/",
        "/memory.json",
        "/memory.db",
        "/memory/records.csv",
        "/-/recall?q=kiln",
        "/-/lll",
        "/-/static/app.css",
        "/nowhere",
        "/?token=wrong",
        "/?token=é",
    ]
    with httpx.Client(base_url=server.url, trust_env=False) as stranger:
        assert {stranger.get(path).status_code for path in paths} == {403}
        assert (
            stranger.get(server.launch_url, headers={"host": "rebound.example"}).status_code == 403
        )
        entry = stranger.get(server.launch_url, headers={"accept": "text/html"})
    assert (entry.status_code, entry.headers["location"]) == (302, "/")
    assert "HttpOnly; SameSite=Lax" in entry.headers["set-cookie"]
    server.get("/nowhere/at/all/here", status=404)


def test_writes_from_another_site_are_refused(server, sample):
    token = re.search(r'name="csrftoken" value="([^"]+)"', server.get("/-/lll").text)[1]
    form = {"action": "add", "text": "planted"}
    for headers in ({"origin": "http://127.0.0.1:1"}, {"sec-fetch-site": "cross-site"}):
        assert (
            server.client.post(
                "/-/lll", data=form | {"csrftoken": token}, headers=headers
            ).status_code
            == 403
        )
    assert server.client.post("/-/lll", data=form).status_code == 403
    assert "planted" not in sample.lll.render()
    assert server.client.post("/-/lll", data=form | {"csrftoken": token}).status_code == 303


@pytest.mark.parametrize(
    ("search", "count"),
    [("釉薬の予算", 1), ("青花料", 1), ("cracking bowl", 2), ("NOT NULL (", 2), ("=", 5)],
)
def test_the_search_box_uses_our_tokenizer(server, sample, search, count):
    found = server.get("/memory/records.json", _search=search, actor__not="lossless").json()
    assert len(found["rows"]) == count


def test_no_cell_of_a_csv_export_is_a_formula(memory, server):
    hostile = ["=1+1", '+cmd|"x"', "@SUM(A1),\n=2", "-2+3", "\t=1", "safe,=1", "-5"]
    for text in hostile:
        memory.append(text)
    expected = [f"'{text}" for text in hostile[:5]] + hostile[5:]
    for path, options in [
        ("/memory.csv", {"sql": "select text from records"}),
        ("/memory/records.csv", {"_stream": "on", "_sort": "id"}),
    ]:
        exported = csv.DictReader(io.StringIO(server.get(path, **options).text, newline=""))
        assert [row["text"] for row in exported] == expected


def test_long_sessions_are_paged_and_a_permalink_finds_its_page(memory, server):
    memory.import_paths(write("in.jsonl", turns(20_000, session="long")))
    big = memory.append("x" * 5_000_000, session="long", type="action", ts="2026-07-20T04:00:00Z")
    page = server.get(f"/-/line/{big}")
    assert (f'id="L{big}"' in page.text, "Cut from 5,000,000" in page.text) == (True, True)
    assert len(page.text) < 200_000
    assert len(server.get(f"/-/line/{big}.txt").text) == 5_000_000
    twin = server.get("/-/day/2026-07-20.json", offset=150).json()
    assert (twin["total"], twin["lines"][0]["text"]) == (20_001, "line 150")


def test_awkward_content_and_addresses(memory, server):
    assert "This memory is empty" in server.get("/").text
    memory.import_paths(TRANSCRIPTS / "claude-code.jsonl")
    page = server.get("/-/day/2026-08-03").text
    assert (
        server.get(re.search(r'<img src="([^"]+)"', page)[1]).headers["content-type"] == "image/png"
    )
    assert "legacy" in server.get("/-/recall", q="legacy comment").text
    assert server.get("/-/home.json").json()["status"]["records"] == 37
    for path in ("/-/day/2026-02-30", "/-/line/5", "/-/conversation?session=none"):
        server.get(path, status=404)
    for query in ("limit=x", "role=x", "now=x", "from=0001-01-01&to=x"):
        server.get(f"/-/recall?q=x&{query}", status=400)


def test_canned_queries_do_not_mislead(memory, server):
    memory.import_paths(write("in.jsonl", turns(1200, session="long")))
    memory.append("zinc", session="short", ts="2026-07-19T10:00Z")
    memory.append("what came next", session="short", ts="2026-07-19T10:01Z")

    def rows(name, **parameters):
        return server.get(f"/memory/{name}.json", _shape="array", **parameters).json()

    found = rows("recall_by_project", q="zinc on 2026-07-20")
    assert [(row["session"], row["lines"]) for row in found] == [("short", 1)]
    assert (found[0]["in_range"], "Nothing in the range" in found[0]["notes"]) == (0, True)
    first = rows("recall", q="zinc on 2026-07-20")[0]
    assert (first["in_range"], "Nothing in the range" in first["notes"]) == (0, True)
    assert {row["total"] for row in rows("recall", q="line")} == {1200}
    assert "limit must be" in rows("recall", q="line", limit="x")[0]["text"]
    rest = rows("transcript", day="2026-07-20", skip=1000)
    assert (len(rest), rest[0]["text"], rest[0]["total"]) == (200, "line 1000", 1200)
    assert "not a day" in rows("transcript", day="zinc")[0]["text"]


def test_tables_open_in_order_link_to_their_lines_and_print_no_errors(home, serve):
    configure(home, 'timezone = "Asia/Tokyo"')
    memory = lossless.Memory(home)
    memory.append("遅い", ts="2026-07-20T20:00Z")
    memory.append("early", ts="2026-07-20T01:00Z")
    server = serve(stderr=subprocess.PIPE)
    records = server.get("/memory/records.json", _shape="array").json()
    assert [row["text"] for row in records] == ["遅い", "early"]
    link = re.search(r'href="(/-/day/[^"]+)"', server.get("/memory/days").text)[1]
    assert "遅い" in server.get(link).text
    for table in server.get("/memory.json").json()["tables"]:
        server.get(f"/memory/{table['name']}")
    for path in ("/memory/records", "/memory?sql=select+text+from+records"):
        link = re.search(r'href="([^"]+)">excel', server.get(path).text)[1]
        assert server.get(html.unescape(link)).content.decode().startswith("\ufeff")
        assert "遅い" in server.get(html.unescape(link)).text
    assert server.get("/memory/records.csv").content.startswith(b"id,")
    server.process.terminate()
    assert server.process.stderr.read() == ""


def test_a_querys_csv_is_whole(memory, server):
    memory.import_paths(write("in.jsonl", turns(1200)))
    download = server.get("/memory.csv", sql="select text from records order by id")
    assert download.text.splitlines()[1:] == [f"line {n}" for n in range(1200)]


def test_the_search_box_takes_a_quotation_literally(memory, server):
    for text in ("plain C", "C++ again"):
        memory.append(text)
    found = server.get("/memory/records.json", _search='"C++"', _shape="array").json()
    assert [row["text"] for row in found] == ["C++ again"]


def test_a_tables_csv_has_every_row(memory, server):
    memory.import_paths(write("many.jsonl", turns(1100)))
    for path in ("/memory/records.csv", "/memory/records.csv?_size=max"):
        assert server.get(path).text.count("line ") == 1100
