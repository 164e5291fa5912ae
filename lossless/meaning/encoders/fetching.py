"""Downloading a published model, and leaving only its int8 copy."""

import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path

import httpx

from lossless.errors import Busy, NoModel
from lossless.meaning.encoders import int8_graph
from lossless.meaning.encoders.published import VOCABULARY, File, Published
from lossless.store.files import locked


def fetch(model: Published, progress: Callable[[int, int], None]) -> None:
    """Download the model, make its int8 copy, and delete the download."""
    work = model.folder.with_suffix(".partial")
    try:
        work.mkdir(parents=True, exist_ok=True)
        with locked(model.folder.with_suffix(".lock"), wait=1):
            if model.folder.is_dir():
                return
            total = model.download_bytes
            vocabulary = _obtain(model, VOCABULARY, work, lambda done: progress(done, total))
            weights = _obtain(
                model, model.weights, work, lambda done: progress(VOCABULARY.size + done, total)
            )
            draft = work / "copy"
            draft.mkdir(exist_ok=True)
            shutil.copyfile(vocabulary, draft / VOCABULARY.name)
            int8_graph.write(model, weights, draft)
            draft.rename(model.folder)
            shutil.rmtree(work)
    except Busy:
        raise Busy("Another Lossless process is fetching the model. Wait for it.") from None
    except OSError as error:
        raise NoModel(
            f"The model could not be saved in {work.parent}: {error}. "
            "Make room there, and run `lossless embed` again."
        ) from error


def _obtain(model: Published, file: File, work: Path, progress: Callable[[int], None]) -> Path:
    """Return the path of a checked file: Hugging Face's own cached one, or else a download."""
    hub = Path(os.environ.get("HF_HOME") or Path.home() / ".cache/huggingface", "hub")
    repository = f"models--{model.name.replace('/', '--')}"
    cached = hub / repository / "snapshots" / model.revision / file.name
    if cached.is_file() and _is_intact(cached, file):
        return cached
    path = work / file.name
    path.touch()
    if path.stat().st_size < file.size:
        endpoint = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
        _download(f"{endpoint}/{model.name}/resolve/{model.revision}/{file.name}", path, progress)
    if not _is_intact(path, file):
        path.unlink()
        raise NoModel(f"The download of {file.name} was damaged. Run `lossless embed` again.")
    return path


def _is_intact(path: Path, file: File) -> bool:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest() == file.sha256


def _download(url: str, path: Path, progress: Callable[[int], None]) -> None:
    """Add what the file lacks, so that an interrupted download goes on where it stopped."""
    headers = {"Range": f"bytes={path.stat().st_size}-", "Accept-Encoding": "identity"}
    try:
        with httpx.stream("GET", url, headers=headers, follow_redirects=True, timeout=60) as answer:
            answer.raise_for_status()
            with path.open(
                "ab" if answer.status_code == httpx.codes.PARTIAL_CONTENT else "wb"
            ) as file:
                for chunk in answer.iter_bytes():
                    file.write(chunk)
                    progress(file.tell())
    except httpx.HTTPError as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise NoModel(
            f"The model could not be downloaded from {url}: {cause}. "
            "Check the network, and run `lossless embed` again. It goes on where it stopped."
        ) from error
