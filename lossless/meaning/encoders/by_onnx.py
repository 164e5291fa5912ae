"""A model's int8 copy on the CPU, without torch."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from sentencepiece import SentencePieceProcessor

from lossless.meaning.encoders.published import VOCABULARY, Published

GRAPH = "model.onnx"
WORDS = "words.npy"
# XLM-R puts these ahead of SentencePiece's tokens, whose ids so rise by one.
_START, _END, _UNKNOWN = 0, 2, 3


class OnnxEncoder:
    """Each text runs alone, on one core.

    So no time goes to padding, and a vector does not depend on the rest of its batch, as it
    would where one int8 scale is chosen for them all.
    """

    device = "cpu"

    def __init__(self, model: Published) -> None:
        # The vocabulary takes longest to load, and leaves the interpreter free meanwhile.
        with ThreadPoolExecutor(1) as pool:
            tokenizer = pool.submit(SentencePieceProcessor, str(model.folder / VOCABULARY.name))
            self._session, self._words = _graph_and_words(model)
            self._tokenizer = tokenizer.result()
        self._max_tokens = model.max_tokens

    def encode(self, texts: list[str]) -> Any:
        if len(texts) == 1:
            return [self._vector(texts[0])]
        with ThreadPoolExecutor(_cores()) as pool:
            return list(pool.map(self._vector, texts))

    def _vector(self, text: str) -> Any:
        pieces = self._tokenizer.encode(text)[: self._max_tokens - 2]
        words = self._words[[_START, *(x + 1 if x else _UNKNOWN for x in pieces), _END]]
        embedded = words["row"] * words["scale"][:, None]
        return self._session.run(None, {"words": embedded[None]})[0][0]


def _graph_and_words(model: Published) -> tuple[Any, Any]:
    import numpy as np
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # Windows has a second kind
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # errors are raised, and need no second copy on stderr
    session = onnxruntime.InferenceSession(
        str(model.folder / GRAPH), options, ["CPUExecutionProvider"]
    )
    return session, np.load(model.folder / WORDS, mmap_mode="r")


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
