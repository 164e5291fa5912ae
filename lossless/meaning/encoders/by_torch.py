"""Any model, on any device, through sentence-transformers. It takes seconds to import."""

import os
import threading
from importlib.util import find_spec
from typing import Any

from lossless.errors import NoModel

_BATCH = 32


def is_installed() -> bool:
    return find_spec("sentence_transformers") is not None


def is_downloaded(name: str) -> bool:
    if os.path.isdir(name):
        return True
    from huggingface_hub import try_to_load_from_cache

    repositories = [name] if "/" in name else [f"sentence-transformers/{name}", name]
    cache = os.environ.get("SENTENCE_TRANSFORMERS_HOME")
    try:
        found = [try_to_load_from_cache(r, "config.json", cache_dir=cache) for r in repositories]
    except ValueError:
        return False
    return any(isinstance(path, str) for path in found)


def has_a_gpu() -> bool:
    if not is_installed():
        return False
    import torch

    return bool(torch.cuda.is_available() or torch.backends.mps.is_available())


def _open_transformer(name: str, *, download: bool) -> Any:
    """Open a model. One that is on disk is opened without the network."""
    on_disk = is_downloaded(name)
    if not (on_disk or download):
        raise NoModel(f"The model {name} is not downloaded; `lossless embed` does that.")
    try:
        return _open(name, local_files_only=on_disk)
    except NoModel:
        if on_disk and download and not os.path.isdir(name):
            return _open(name, local_files_only=False)  # an earlier download was cut short
        raise


def _open(name: str, *, local_files_only: bool) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
        from transformers.utils import logging

        logging.disable_progress_bar()
        logging.set_verbosity_error()
        # Some weights ship as bfloat16, which most CPUs only emulate.
        return SentenceTransformer(name, local_files_only=local_files_only).float()
    except Exception as error:
        raise NoModel(
            f"The model {name} could not be loaded: {str(error).partition(chr(10))[0]} "
            "Check `model` in config.toml, and the network if this is its first use."
        ) from error


class TorchEncoder:
    def __init__(self, name: str, *, download: bool) -> None:
        self._transformer = _open_transformer(name, download=download)
        self._in_use = threading.Lock()  # its tokenizer is not safe to share
        self.device = str(self._transformer.device)

    def encode(self, texts: list[str]) -> Any:
        with self._in_use:
            return self._transformer.encode(texts, batch_size=_BATCH, show_progress_bar=False)
