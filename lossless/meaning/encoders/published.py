"""The models that run without PyTorch, as their publishers ship them."""

import os
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

LIBRARIES = ("onnx", "onnxruntime", "sentencepiece")
# Raise it after a change to `int8_graph`.
_GRAPH_VERSION = 1


@dataclass(frozen=True)
class File:
    name: str
    size: int
    sha256: str


VOCABULARY = File(
    "sentencepiece.bpe.model",
    size=5_069_051,
    sha256="cfc8146abe2a0488e9e2a0c56de7952f7c11ab059eca145a0a727afce0db2865",
)


@dataclass(frozen=True)
class Published:
    """A BERT encoder with XLM-R's vocabulary, at one revision on Hugging Face."""

    name: str
    revision: str
    weights: File
    pooling: Literal["first", "mean"]
    first_position: int
    max_tokens: int
    heads: int = 12

    @property
    def download_bytes(self) -> int:
        return self.weights.size + VOCABULARY.size

    @property
    def download_size(self) -> str:
        return f"{self.download_bytes / 1e6:.0f} MB"

    @property
    def folder(self) -> Path:
        """Where its int8 copy lies. The folder exists only once that is whole."""
        return _copies() / f"{self.name.rpartition('/')[2]}-{self.revision[:8]}-{_GRAPH_VERSION}"


_MODELS = (
    Published(
        "ibm-granite/granite-embedding-107m-multilingual",
        revision="d6cffd338414d6a1c1f5decfad5fec62eebc90d5",
        weights=File(
            "model.safetensors",
            size=214_000_232,
            sha256="ae6f20cc5dc433041118c900b652d87532e1335dade78c37765f0b94d1161283",
        ),
        pooling="first",
        first_position=2,
        max_tokens=512,
    ),
    Published(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        revision="e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        weights=File(
            "model.safetensors",
            size=470_641_600,
            sha256="eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
        ),
        pooling="mean",
        first_position=0,
        max_tokens=256,
    ),
)


def named(name: str) -> Published | None:
    """Return the model of this name, if it is one of these and this system can run it."""
    model = next((each for each in _MODELS if each.name == name), None)
    return model if model and all(map(find_spec, LIBRARIES)) else None


def is_listed(name: str) -> bool:
    return any(each.name == name for each in _MODELS)


def _copies() -> Path:
    from platformdirs import user_cache_path

    cache = os.environ.get("SENTENCE_TRANSFORMERS_HOME") or user_cache_path("lossless", False)
    return Path(cache, "int8-models")
