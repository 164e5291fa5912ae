"""serve, demo and lab."""

import importlib.util
import os
import shutil
import subprocess
import sys
import threading
import webbrowser
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from lossless import LosslessError, Memory
from lossless.cli.common import peek_memory, say, upkeep_memory
from lossless.display import install_command
from lossless.watcher import servers

_port = click.option(
    "--port", type=click.IntRange(0, 65535), help="Default: 8001, or any that is free."
)
_no_open = click.option("--no-open", is_flag=True, help="Do not open a browser.")


@click.command()
@_port
@_no_open
@click.option("--no-watch", is_flag=True, help="Do not import, index and embed meanwhile.")
def serve(port: int | None, no_open: bool, no_watch: bool) -> None:
    """Browse the memory in Datasette, behind a launch token.

    If the service is running, this opens its pages.
    """
    memory = upkeep_memory()
    if port is None and (url := servers.workbench(memory.home)):
        print(url, flush=True)
        if not no_open:
            webbrowser.open(url)
        return
    from lossless.watcher.background import watching

    _serve_here(memory, port, no_open, nullcontext() if no_watch else watching(memory))


def _serve_here(
    memory: Memory, port: int | None, no_open: bool, beside: AbstractContextManager[None]
) -> None:
    from datasette_plugins.launch import launch

    def announce(url: str) -> AbstractContextManager[None]:
        print(url, flush=True)
        if not no_open:
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        return beside

    launch(memory, bundled("metadata.yml"), port, announce)


@click.command()
@_port
@_no_open
@click.option("--save", metavar="DIR", help="Build the sample in this new folder, and stop.")
def demo(port: int | None, no_open: bool, save: str | None) -> None:
    """Serve a sample memory. Yours is not touched."""
    from lossless.demo import build

    if save:
        if os.path.isdir(save) and os.listdir(save):
            raise LosslessError(f"{save} is not empty. Name a new folder for the sample.")
        return say(f"The sample is in {build(Path(save)).home}.")
    with TemporaryDirectory(prefix="lossless-demo-") as folder:
        _serve_here(build(Path(folder)), port, no_open, nullcontext())


@click.command()
@click.argument(
    "folder", type=click.Path(file_okay=False, path_type=Path), default="lossless-notebooks"
)
@_no_open
@click.option("--copy-only", is_flag=True, help="Copy the notebooks, and stop.")
def lab(folder: Path, no_open: bool, copy_only: bool) -> None:
    """Open the notebooks in JupyterLab.

    They are copied to FOLDER (default: lossless-notebooks). One that is there stays as it is.
    """
    folder.mkdir(parents=True, exist_ok=True)
    for notebook in sorted(bundled("notebooks").glob("*.ipynb")):
        if not (folder / notebook.name).exists():
            shutil.copyfile(notebook, folder / notebook.name)
    say(f"The notebooks are in {folder.absolute()}.")
    if copy_only:
        return
    if not importlib.util.find_spec("jupyterlab"):
        install = install_command("jupyterlab", "matplotlib", "pandas")
        raise LosslessError(f"JupyterLab is missing. Run `{install}`.")
    command = [sys.executable, "-m", "jupyterlab", f"--notebook-dir={folder}"]
    if no_open:
        command.append("--no-browser")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--allow-root")
    os.environ["LOSSLESS_HOME"] = str(peek_memory().home)
    if sys.platform == "win32":
        sys.exit(subprocess.call(command))
    os.execv(sys.executable, command)  # so that Ctrl-C and signals reach JupyterLab alone


def bundled(name: str) -> Path:
    package = Path(__file__).parents[1]
    in_wheel = package / "shipped" / name
    return in_wheel if in_wheel.exists() else package.parent / name
