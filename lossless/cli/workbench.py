"""serve, demo and lab."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from lossless import LosslessError
from lossless.cli.common import peek_memory, say, upkeep_memory
from lossless.display import install_command

_port = click.option(
    "--port", type=click.IntRange(0, 65535), help="Default: 8001, or any that is free."
)
_no_open = click.option("--no-open", is_flag=True, help="Do not open a browser.")


@click.command()
@_port
@_no_open
@click.option("--no-watch", is_flag=True, help="Do not import, index and embed meanwhile.")
def serve(port: int | None, no_open: bool, no_watch: bool) -> None:
    """Browse the memory in Datasette, behind a launch token."""
    from datasette_plugins.launch import launch
    from lossless.watcher.background import watching

    memory = upkeep_memory()
    beside = None if no_watch else watching(memory)
    launch(memory, _bundled("metadata.yml"), port, open_browser=not no_open, beside=beside)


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
    from datasette_plugins.launch import launch

    with TemporaryDirectory(prefix="lossless-demo-") as folder:
        launch(build(Path(folder)), _bundled("metadata.yml"), port, open_browser=not no_open)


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
    for notebook in sorted(_bundled("notebooks").glob("*.ipynb")):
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


def _bundled(name: str) -> Path:
    package = Path(__file__).parents[1]
    in_wheel = package / "shipped" / name
    return in_wheel if in_wheel.exists() else package.parent / name
