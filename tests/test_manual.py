"""The manual's examples run, it covers the product, and the notebooks and the wheel work."""

import inspect
import os
import re
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

import click
import grimp
import nbclient
import nbformat
import pytest
from helpers import ROOT, run, said, write

import lossless
from lossless import config
from lossless.cli import cli
from lossless.studies import drift, frames, subject

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


def examples(language):
    pattern = rf"(?ms)^```{language}\n(.*?)^```"
    return [block for page in PAGES for block in re.findall(pattern, page.read_text("utf-8"))]


def test_the_readmes_questions_answer_on_the_demo():
    lines = [
        x
        for block in examples("sh")
        for x in block.splitlines()
        if re.match("lossless .*sample", x)
    ]
    outputs = [run(*shlex.split(line, comments=True)[1:]).output for line in lines]
    assert len(outputs) >= 4
    for output in outputs[1:]:
        assert re.search(r"#\d{12}", output)
        assert "outside" not in output


def test_the_sql_examples_answer_on_the_demo(sample, server):
    assert [query for query in examples("sql") if not server.sql(query)] == []


def test_the_python_examples_run(sample):
    names = {}
    for block in examples("python"):
        exec(block, names)
    (answer,) = names["chat"](lambda context, prompt: context, ["thermocouple?"], "loop")
    assert "the thermocouple reads high" in answer
    assert said(sample)[-2:] == ["thermocouple?", answer]


def commands(group, path=()):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield (*path, name), command
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))


def test_every_command_option_setting_and_method_is_documented():
    reference = (ROOT / "docs/cli.md").read_text("utf-8")
    for path, command in commands(cli):
        assert command.help
        assert f"`{' '.join(path)}" in reference
        options = [p for p in command.params if isinstance(p, click.Option)]
        assert [o.opts[0] for o in options if not o.help or o.opts[0] not in reference] == []
    assert [key for key in config.Config._fields if f"`{key}`" not in reference] == []
    methods = [n for n, _ in inspect.getmembers(lossless.Memory, inspect.isfunction) if n[0] != "_"]
    assert [
        n for n in methods if f"`{n}(" not in (ROOT / "docs/python.md").read_text("utf-8")
    ] == []


def test_each_public_method_describes_its_arguments(memory):
    methods = [memory.__init__] + [
        getattr(api, name)
        for api in (memory, memory.lll)
        for name, _ in inspect.getmembers(type(api), inspect.isfunction)
        if name[0] != "_"
    ]
    assert len(methods) > 30
    for method in methods:
        described = re.findall(r":param (\w+):", method.__doc__)
        assert described == list(inspect.signature(method).parameters), method.__name__


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in headings]


@pytest.mark.slow
@pytest.mark.parametrize("own", [False, True], ids=["generated", "own"])
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_clean_and_changes_no_record(
    path, own, memory, monkeypatch, tmp_path_factory
):
    monkeypatch.setenv("LOSSLESS_STUDY_DAYS", "12")
    monkeypatch.setenv("MPLCONFIGDIR", str(tmp_path_factory.getbasetemp() / "matplotlib"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    if own:
        memory.append("a single line")
    notebook = nbformat.read(path, 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    nbclient.NotebookClient(notebook, timeout=300).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert ("your own memory" if own else "a generated one") in outputs[0].text
    if own and path.stem[0] in "234":
        assert any("too small to measure" in output.get("text", "") for output in outputs)
    # One line gives the last two nothing to draw, and they say so instead of drawing it.
    is_drawn = any("image/png" in output.get("data", {}) for output in outputs)
    assert is_drawn == (not own or path.stem[0] not in "46")
    assert [
        o.text for o in outputs if o.get("name") == "stderr" and "font cache" not in o.text
    ] == []
    assert said(memory) == ["a single line"] * own


def test_the_studies_figures(sample):
    assert frames.growth(sample)["records"].sum() == sample.status()["records"]
    assert frames.talking_hours(sample).loc["Tue", 21] >= 4
    last = drift.experiment(subject.open_subject(), rounds=8).iloc[-1]
    assert last["lines in the log"] == last["Lossless index"] < last["append-only index"] / 2
    assert drift.audit(sample).tolist() == [114, 114, 0]


def test_an_installed_wheel_serves_the_demo_and_copies_the_notebooks(tmp_path, serve, home):
    quiet = {"check": True, "capture_output": True}
    subprocess.run([sys.executable, "-m", "build", "-wn", "-o", tmp_path, ROOT], **quiet)
    (wheel,) = tmp_path.glob("*.whl")
    install = ["install", "--no-deps", "--no-index", "--target", "site", wheel]
    subprocess.run([sys.executable, "-m", "pip", *install], **quiet)
    command, env = (
        [tmp_path / "site/bin/lossless"],
        os.environ | {"PYTHONPATH": str(tmp_path / "site")},
    )
    server = serve("demo", command=command, env=env)
    assert "Current topic" in server.get("/").text
    assert "Open markers" in server.get("/memory").text
    server.get("/-/static-plugins/lossless-workbench/pages.css")
    assert not home.exists()

    edited = write(f"mine/{NOTEBOOKS[0].name}", "edited")
    subprocess.run([*command, "lab", "mine", "--copy-only"], env=env, **quiet)
    assert (len(list(edited.parent.iterdir())), edited.read_text()) == (6, "edited")


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph("lossless", "datasette_plugins", cache_dir=None)
    # The package itself only names the others, and loads them on demand.
    for name in graph.find_modules_directly_imported_by("lossless"):
        graph.remove_import(importer="lossless", imported=name)
    pairs = [(a, b) for a in graph.modules for b in graph.find_modules_directly_imported_by(a)]
    assert len(pairs) > 500
    assert [(a, b) for a, b in pairs if graph.chain_exists(b, a)] == []


def test_no_two_files_have_one_name_for_different_things():
    paths = [*ROOT.glob("lossless/**/[!_]*.py"), *ROOT.glob("datasette_plugins/**/[!_]*.py")]
    # A format's package has a `reader`, and an assistant's module is named as its format is.
    names = Counter(x.stem for x in paths if x.stem != "reader" and x.parent.name != "assistants")
    assert [name for name, count in names.items() if count > 1] == []
