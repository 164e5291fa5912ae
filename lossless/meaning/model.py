"""The embedding model: finding it, loading it once, and turning text into int8 vectors."""

import os
import shutil
import threading
from collections.abc import Callable, Sequence
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from lossless.config import Config
from lossless.display import install_command
from lossless.errors import NoModel
from lossless.meaning.encoders import Encoder

if TYPE_CHECKING:
    from lossless.meaning.encoders.published import Published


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
        facts = self.name, self.passage_prefix, files, "of passages"
        return sha256(repr(facts).encode()).hexdigest()[:12]


def _runs_in_onnx(spec: ModelSpec) -> "Published | None":
    from lossless.meaning.encoders import published

    return published.named(spec.name)


def why_unusable(spec: ModelSpec) -> str | None:
    """Return what this installation lacks to run the model, and how to get it, or None."""
    from lossless.meaning.encoders import by_torch, published

    if spec.embedder is not None or _runs_in_onnx(spec) or by_torch.is_installed():
        return None
    if published.is_listed(spec.name):
        cause = "ONNX Runtime is not installed, since it has no build for this system."
    else:
        cause = f"The model {spec.name} needs sentence-transformers."
    return f"{cause} `{install_command('sentence-transformers')}` lets PyTorch run the model."


def require_usable(spec: ModelSpec) -> None:
    if cause := why_unusable(spec):
        raise NoModel(cause)


def is_on_disk(spec: ModelSpec) -> bool:
    """Return whether the model can be used with no download."""
    from lossless.meaning.encoders import by_torch

    if spec.embedder is not None:
        return True
    if known := _runs_in_onnx(spec):
        return known.folder.is_dir()
    return by_torch.is_installed() and by_torch.is_downloaded(spec.name)


def status(spec: ModelSpec) -> dict[str, Any]:
    """Return whether the model is on disk and, if not, what to tell the person."""
    problem, known = why_unusable(spec), _runs_in_onnx(spec)
    is_ready = not problem and is_on_disk(spec)
    size = f"a download of {known.download_size}" if known else spec.name
    offer = (
        f"Search by meaning, which finds what was said in other words, needs a model ({size}). "
        "`lossless embed` fetches it from Hugging Face. Your text never leaves this machine."
    )
    advice = f"Search by meaning is off. {problem}" if problem else offer
    return {
        "is_on_disk": is_ready,
        "can_be_fetched": not (is_ready or problem),
        "advice": None if is_ready else advice,
    }


_loaded: dict[ModelSpec, "Model"] = {}
_loading = threading.Lock()


def fetch(spec: ModelSpec, progress: Callable[[int, int], None] | None = None) -> None:
    """Download the model, unless it is on disk. `progress` gets the bytes done, and in all."""
    from lossless.meaning.encoders import by_torch

    require_usable(spec)
    if spec.embedder is not None:
        return
    if known := _runs_in_onnx(spec):
        if not known.folder.is_dir():
            from lossless.meaning.encoders import fetching

            fetching.fetch(known, progress or (lambda done, total: None))
    elif not is_loaded(spec):
        _loaded[spec] = Model(spec, by_torch.TorchEncoder(spec.name, download=True))


def load(spec: ModelSpec) -> "Model":
    """Return the process's one copy of the model. It downloads nothing."""
    if spec.embedder is not None:
        return Model(spec, spec.embedder)
    with _loading:
        if spec not in _loaded:
            _loaded[spec] = Model(spec, _open(spec))
        return _loaded[spec]


def _open(spec: ModelSpec) -> Encoder:
    from lossless.meaning.encoders.by_torch import TorchEncoder

    require_usable(spec)
    known = _runs_in_onnx(spec)
    if not known:
        return TorchEncoder(spec.name, download=False)
    if not known.folder.is_dir():
        raise NoModel(f"It needs a model, which `lossless embed` fetches ({known.download_size}).")
    try:
        from lossless.meaning.encoders.by_onnx import OnnxEncoder

        return OnnxEncoder(known)
    except (ImportError, MemoryError, PermissionError) as error:
        raise NoModel(f"The model could not be loaded: {error}.") from error
    except Exception as error:  # these libraries have no narrower class for a damaged file
        shutil.rmtree(known.folder, ignore_errors=True)
        raise NoModel("The model's copy was damaged. `lossless embed` fetches it again.") from error


def load_for_many(spec: ModelSpec) -> "Model":
    """Load the model for bulk work, on a GPU if PyTorch is installed and finds one."""
    from lossless.meaning.encoders import by_torch

    if spec.embedder is None and _runs_in_onnx(spec) and by_torch.has_a_gpu():
        return Model(spec, by_torch.TorchEncoder(spec.name, download=True))
    return load(spec)


def is_loaded(spec: ModelSpec) -> bool:
    return spec.embedder is not None or spec in _loaded


def count_loaded() -> int:
    return len(_loaded)


class Model:
    """Turns text into int8 vectors, each on its own scale, which does not affect a cosine."""

    def __init__(self, spec: ModelSpec, encoder: Encoder | Embedder) -> None:
        self._spec = spec
        self._encoder = encoder
        self._yardsticks: dict[tuple[str, ...], list[bytes]] = {}
        self.device: str = getattr(encoder, "device", "the given embedder")

    def query(self, text: str) -> bytes:
        return self._encode([text], self._spec.query_prefix)[0]

    def passages(self, texts: Sequence[str]) -> list[bytes]:
        return self._encode(texts, self._spec.passage_prefix)

    def yardstick(self, texts: tuple[str, ...]) -> list[bytes]:
        """Return the vectors of some fixed texts, which are made once."""
        if texts not in self._yardsticks:
            self._yardsticks[texts] = self.passages(texts)
        return self._yardsticks[texts]

    def _encode(self, texts: Sequence[str], prefix: str) -> list[bytes]:
        import numpy as np

        rows = np.asarray(self._encoder.encode([prefix + text for text in texts]), np.float32)
        return quantised(rows)


def quantised(rows: Any) -> list[bytes]:
    import numpy as np

    peaks = np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1e-9)
    return [row.tobytes() for row in np.round(rows / peaks * 127).astype(np.int8)]
