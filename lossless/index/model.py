"""The embedding model: finding it, loading it once, and turning text into int8 vectors."""

import importlib.util
import os
import threading
from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from lossless.config import Config
from lossless.errors import NoModel

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

INSTALL_HINT = 'Install the semantic extra (pip install ".[semantic]" in a Lossless checkout)'
_BATCH = 32
_OVERLAP_TOKENS = 16
# Models differ in how alike they find unrelated sentences; these measure that floor.
_UNRELATED = (
    "The ferry leaves from the second pier.",
    "Could you rename that variable?",
    "My aunt grows tomatoes on her balcony.",
    "Interest rates fell again in the autumn.",
    "He sprained an ankle playing squash.",
    "Which violin strings last longest?",
)


class Embedder(Protocol):
    """Takes the place of the model that config.toml names."""

    @property
    def name(self) -> str:
        """Vectors are stored under it, so it must change whenever they would."""

    def encode(self, texts: list[str]) -> Any:
        """A vector for each text, as rows of numbers."""


class ModelSpec(NamedTuple):
    name: str
    query_prefix: str
    passage_prefix: str
    embedder: Embedder | None = None

    @classmethod
    def of(cls, config: Config, base: Path, embedder: Embedder | None = None) -> "ModelSpec":
        if embedder is not None:
            return cls(embedder.name, "", "", embedder)
        folder = base / os.path.expanduser(config.model)
        is_e5 = "e5" in Path(config.model).name.lower().split("-")
        query, passage = ("query: ", "passage: ") if is_e5 else ("", "")
        return cls(
            str(folder) if folder.is_dir() else config.model,
            query if config.query_prefix is None else config.query_prefix,
            passage if config.passage_prefix is None else config.passage_prefix,
        )

    @property
    def fingerprint(self) -> str:
        """Differs whenever stored vectors would: another model, new weights, another prefix."""
        weights = sorted(Path(self.name).glob("*.*")) if os.path.isabs(self.name) else []
        files = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in weights]
        return sha256(repr((self.name, self.passage_prefix, files)).encode()).hexdigest()[:12]


def is_installed(spec: ModelSpec) -> bool:
    if spec.embedder is not None:
        return True
    return importlib.util.find_spec("sentence_transformers") is not None


def require_installed(spec: ModelSpec) -> None:
    if not is_installed(spec):
        raise NoModel(f"{INSTALL_HINT}, then run `lossless embed`.")


def _is_downloaded(name: str) -> bool:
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


_loaded: dict[ModelSpec, "Model"] = {}
_loading = threading.Lock()


def load(spec: ModelSpec, *, download: bool) -> "Model":
    """One copy for the process. A model that is on disk is loaded without the network."""
    require_installed(spec)
    if spec.embedder is not None:
        return Model(spec, None)
    with _loading:
        if spec not in _loaded:
            on_disk = _is_downloaded(spec.name)
            if not (on_disk or download):
                raise NoModel(
                    f"The model {spec.name} is not downloaded; `lossless embed` does that."
                )
            _loaded[spec] = Model(spec, _open(spec.name, on_disk, download))
        return _loaded[spec]


def _open(name: str, on_disk: bool, download: bool) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
        from transformers.utils import logging

        logging.disable_progress_bar()
        logging.set_verbosity_error()
        return SentenceTransformer(name, local_files_only=on_disk)
    except Exception as error:
        if on_disk and download and not os.path.isdir(name):
            return _open(name, False, download)  # an earlier download was cut short
        raise NoModel(
            f"The model {name} could not be loaded: {str(error).partition(chr(10))[0]} "
            "Check `model` in config.toml, and the network if this is its first use."
        ) from error


class Model:
    def __init__(self, spec: ModelSpec, transformer: Any) -> None:
        self._spec = spec
        self._transformer = transformer
        self._in_use = threading.Lock()  # the tokenizer is not safe to share
        self.device = "the given embedder" if transformer is None else str(transformer.device)
        self._floor: float | None = None

    def _encode(self, texts: Sequence[str], prefix: str) -> "NDArray[np.float32]":
        if self._spec.embedder is not None:
            return _normalised(self._spec.embedder.encode(list(texts)))
        with self._in_use:
            return self._transformer.encode(  # type: ignore[no-any-return]
                [prefix + text for text in texts],
                batch_size=_BATCH,
                normalize_embeddings=True,
                show_progress_bar=False,
            )

    def query(self, text: str) -> bytes:
        return _quantised(self._encode([text], self._spec.query_prefix))[0]

    def passages(self, texts: Sequence[str]) -> list[list[bytes]]:
        """For each text, a vector for each of its parts."""
        parts = [list(self._parts(text)) for text in texts]
        flat = [part for text_parts in parts for part in text_parts]
        vectors = iter(_quantised(self._encode(flat, self._spec.passage_prefix)))
        return [[next(vectors) for _ in text_parts] for text_parts in parts]

    @property
    def floor(self) -> float:
        if self._floor is None:
            asked = self._encode(_UNRELATED, self._spec.query_prefix)
            alike = asked @ self._encode(_UNRELATED, self._spec.passage_prefix).T
            self._floor = max(float((alike.sum() - alike.trace()) / (alike.size - len(alike))), 0)
        return self._floor

    def _parts(self, text: str) -> Iterator[str]:
        """The model silently drops what is past its window, so a long text goes in pieces."""
        if self._transformer is None:
            yield text
            return
        window = min(self._transformer.max_seq_length or 256, 256) - 8
        if len(text.encode()) <= window:
            yield text
            return
        with self._in_use:
            offsets = self._transformer.tokenizer(
                text, add_special_tokens=False, return_offsets_mapping=True, truncation=False
            )["offset_mapping"]
        if len(offsets) <= window:
            yield text
            return
        step = window - _OVERLAP_TOKENS
        for first in range(0, len(offsets) - _OVERLAP_TOKENS, step):
            yield text[offsets[first][0] : offsets[min(first + window, len(offsets)) - 1][1]]


def _normalised(rows: Any) -> "NDArray[np.float32]":
    import numpy as np

    vectors = np.asarray(rows, dtype=np.float32)
    vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return np.asarray(vectors, dtype=np.float32)


def _quantised(vectors: "NDArray[np.float32]") -> list[bytes]:
    """Each vector on its own scale, which a cosine does not see."""
    import numpy as np

    peaks = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-9)
    return [row.tobytes() for row in np.round(vectors / peaks * 127).astype(np.int8)]
