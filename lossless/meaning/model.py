"""The embedding model: finding it, loading it once, and turning text into int8 vectors."""

import importlib.util
import os
import threading
from collections.abc import Iterator, Sequence
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, cast

from lossless.config import Config
from lossless.errors import NoModel
from lossless.meaning.encoders import Encoder

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

INSTALL_HINT = 'Install the semantic extra (pip install ".[semantic]" in a Lossless checkout)'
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
# Nonsense has a vector too, and it lies near these, as do lines such as "lgtm".
_GIBBERISH = ("zxqj", "bvkwrp", "hjgfdl ptkmz", "xq7vz2", "asdfgh", "ぬぽぎゅべ", "囧龘靐齉")
_LIKE_GIBBERISH = 0.72
_LIKE_GIBBERISH_IF_SHREDDED = 0.4


class Embedder(Protocol):
    """Takes the place of the model that config.toml names."""

    @property
    def name(self) -> str:
        """The name under which vectors are stored. It must change whenever they would."""

    def encode(self, texts: list[str]) -> Any:
        """Return a vector for each text, as rows of numbers."""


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
        """A text that changes whenever vectors would: another model, weights or prefix."""
        weights = sorted(Path(self.name).glob("*.*")) if os.path.isabs(self.name) else []
        files = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in weights]
        return sha256(repr((self.name, self.passage_prefix, files)).encode()).hexdigest()[:12]

    @property
    def weights_key(self) -> str:
        return self._replace(passage_prefix="").fingerprint


def is_installed(spec: ModelSpec) -> bool:
    if spec.embedder is not None:
        return True
    return importlib.util.find_spec("sentence_transformers") is not None


def require_installed(spec: ModelSpec) -> None:
    if not is_installed(spec):
        raise NoModel(f"{INSTALL_HINT}, then run `lossless embed`.")


_loaded: dict[tuple[ModelSpec, str], "Model"] = {}  # by "onnx" or "torch"
_prepared: set[ModelSpec] = set()
_loading = threading.Lock()


def load(spec: ModelSpec) -> "Model":
    """Return the process's one copy of the model: the int8 one, if `prepare` has made it."""
    from lossless.meaning.encoders import by_onnx, int8_copy

    require_installed(spec)
    if spec.embedder is not None:
        return Model(spec, spec.embedder)
    folder = int8_copy.folder_for(spec.weights_key)
    with _loading:
        if (spec, "onnx") not in _loaded and int8_copy.is_made(folder):
            try:
                _loaded[spec, "onnx"] = Model(spec, by_onnx.OnnxEncoder(folder))
            except (ImportError, MemoryError):
                pass
            except Exception:  # neither library has a narrower class for a damaged file
                int8_copy.discard(folder)
    return _loaded.get((spec, "onnx")) or _in_torch(spec, download=False)


def is_loaded(spec: ModelSpec) -> bool:
    return spec.embedder is not None or any((spec, how) in _loaded for how in ("onnx", "torch"))


def is_on_disk(spec: ModelSpec) -> bool:
    """Return whether the model can be used with no download."""
    from lossless.meaning.encoders import by_torch, int8_copy

    if spec.embedder is not None:
        return True
    is_copied = int8_copy.is_made(int8_copy.folder_for(spec.weights_key))
    return is_installed(spec) and (is_copied or by_torch.is_downloaded(spec.name))


def count_loaded() -> int:
    return len(_loaded)


def prepare(spec: ModelSpec, *, download: bool) -> None:
    """Download the model if need be, and make its int8 copy."""
    from lossless.meaning.encoders import by_torch, int8_copy

    folder = int8_copy.folder_for(spec.weights_key)
    if spec.embedder is not None or spec in _prepared or int8_copy.is_made(folder):
        return
    if download:
        require_installed(spec)
        _in_torch(spec, download=True)
    elif not (is_installed(spec) and by_torch.is_downloaded(spec.name)):
        return
    if int8_copy.is_worth_trying(folder):
        int8_copy.make(spec.name, folder)
    if int8_copy.is_made(folder):
        _loaded.pop((spec, "torch"), None)
    _prepared.add(spec)


def load_for_many(spec: ModelSpec) -> "Model":
    """Load the model for bulk work, on a GPU if there is one."""
    from lossless.meaning.encoders import by_torch

    if spec.embedder is None and by_torch.has_a_gpu():
        return _in_torch(spec, download=True)
    return load(spec)


def _in_torch(spec: ModelSpec, *, download: bool) -> "Model":
    from lossless.meaning.encoders.by_torch import TorchEncoder

    with _loading:
        if (spec, "torch") not in _loaded:
            _loaded[spec, "torch"] = Model(spec, TorchEncoder(spec.name, download=download))
        return _loaded[spec, "torch"]


class Model:
    def __init__(self, spec: ModelSpec, encoder: Encoder | Embedder) -> None:
        self._spec = spec
        self._encoder = encoder
        self._own = None if spec.embedder is not None else cast(Encoder, encoder)
        self.device = self._own.device if self._own else "the given embedder"

    def _encode(self, texts: Sequence[str], prefix: str) -> "NDArray[np.float32]":
        return _normalised(self._encoder.encode([prefix + text for text in texts]))

    def query(self, text: str) -> bytes | None:
        """Embed a query. Return None if it looks like gibberish."""
        vectors = self._encode([text], self._spec.query_prefix)
        return None if self._is_nonsense(text, vectors[0]) else _quantised(vectors)[0]

    def strength(self, cosine: float) -> float:
        """Return a cosine on a scale from unrelated sentences (0) to the same sentence (1)."""
        return (cosine - self._floor) / (1 - self._floor)

    def _is_nonsense(self, text: str, vector: "NDArray[np.float32]") -> bool:
        # Rare words also lie near gibberish, but the tokenizer knows longer pieces of them.
        if self._own is None:
            return False
        likeness = self.strength(float((self._gibberish @ vector).max()))
        letters = len(text.replace(" ", ""))
        is_shredded = text.isascii() and len(self._own.token_offsets(text)) >= 0.4 * letters
        return likeness >= (_LIKE_GIBBERISH_IF_SHREDDED if is_shredded else _LIKE_GIBBERISH)

    def passages(self, texts: Sequence[str]) -> list[list[bytes]]:
        """Return, for each text, a vector for each of its parts."""
        parts = [list(self._parts(text)) for text in texts]
        flat = [part for text_parts in parts for part in text_parts]
        vectors = iter(_quantised(self._encode(flat, self._spec.passage_prefix)))
        return [[next(vectors) for _ in text_parts] for text_parts in parts]

    @cached_property
    def _floor(self) -> float:
        """The mean cosine of unrelated sentences."""
        asked = said = self._encode(_UNRELATED, self._spec.query_prefix)
        if self._spec.passage_prefix != self._spec.query_prefix:
            said = self._encode(_UNRELATED, self._spec.passage_prefix)
        alike = asked @ said.T
        return max(float((alike.sum() - alike.trace()) / (alike.size - len(alike))), 0)

    @cached_property
    def _gibberish(self) -> "NDArray[np.float32]":
        return self._encode(_GIBBERISH, self._spec.passage_prefix)

    def _parts(self, text: str) -> Iterator[str]:
        # The model silently drops what is past its window, so a long text goes in pieces.
        if self._own is None:
            yield text
            return
        window = min(self._own.max_tokens, 256) - 8
        offsets = self._own.token_offsets(text) if len(text.encode()) > window else []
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
    """Convert each vector to int8 on its own scale, which does not affect a cosine."""
    import numpy as np

    peaks = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-9)
    return [row.tobytes() for row in np.round(vectors / peaks * 127).astype(np.int8)]
