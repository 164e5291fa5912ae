"""Making an int8 ONNX graph straight from a BERT encoder's published weights."""

from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

from lossless.meaning.encoders import by_onnx
from lossless.meaning.encoders.published import Published

# Seven bits. An x86 CPU without VNNI adds two products in 16 bits, which eight would overflow.
_WEIGHT_PEAK = 63
_EPSILON = 1e-12
_WORDS_AT_ONCE = 8192
_CONTRIB = "com.microsoft"


def write(model: Published, weights: Path, folder: Path) -> None:
    """Write the graph, and beside it the word embeddings, which are mapped and not loaded."""
    with safe_open(weights, "numpy") as tensors:
        _write_words(tensors.get_slice("embeddings.word_embeddings.weight"), folder)
        onnx.save(_Graph(tensors, model).build(), folder / by_onnx.GRAPH)


def _quantised(rows: Any, peak: int) -> tuple[Any, Any]:
    """Return the rows as int8, and the scale of each."""
    rows = rows.astype(np.float32)
    scales = np.maximum(np.abs(rows).max(axis=1), 1e-12) / peak
    return np.round(rows / scales[:, None]).astype(np.int8), scales


def _write_words(words: Any, folder: Path) -> None:
    size, width = words.get_shape()
    shape = [("row", np.int8, width), ("scale", np.float32)]
    table = np.empty(size, shape)
    for first in range(0, size, _WORDS_AT_ONCE):
        span = slice(first, min(first + _WORDS_AT_ONCE, size))
        table["row"][span], table["scale"][span] = _quantised(words[span], 127)
    np.save(folder / by_onnx.WORDS, table)


class _Graph:
    """From the embeddings of one text's words to its vector."""

    def __init__(self, tensors: Any, model: Published) -> None:
        self._tensors = tensors
        self._model = model
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._names = map("n{}".format, count())

    def build(self) -> onnx.ModelProto:
        names = self._tensors.keys()
        layers = len({name.split(".")[2] for name in names if name.startswith("encoder.layer.")})
        hidden = self._embeddings("words")
        for layer in range(layers):
            # Of the last layer, such a model uses the first token alone.
            is_narrowed = self._model.pooling == "first" and layer == layers - 1
            hidden = self._layer(f"encoder.layer.{layer}", hidden, is_narrowed=is_narrowed)
        vector = self._add("ReduceMean", hidden, axes=[1], keepdims=0)
        graph = helper.make_graph(
            self._nodes,
            self._model.name,
            [helper.make_tensor_value_info("words", TensorProto.FLOAT, [1, "tokens", "width"])],
            [helper.make_tensor_value_info(vector, TensorProto.FLOAT, [1, "width"])],
            self._constants,
        )
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=8)

    def _embeddings(self, words: str) -> str:
        positions = self._tensor("embeddings.position_embeddings.weight")
        positions += self._tensor("embeddings.token_type_embeddings.weight")[0]
        table = self._constant(positions[None, self._model.first_position :])
        places = self._first(table, self._add("Shape", words, start=1, end=2))
        return self._add_and_normalise("embeddings", words, places)

    def _layer(self, name: str, hidden: str, *, is_narrowed: bool) -> str:
        key = self._dense(f"{name}.attention.self.key", hidden)
        value = self._dense(f"{name}.attention.self.value", hidden)
        if is_narrowed:
            hidden = self._first(hidden, self._constant(np.array([1])))
        query = self._dense(f"{name}.attention.self.query", hidden)
        attended = self._add(
            "MultiHeadAttention", query, key, value, domain=_CONTRIB, num_heads=self._model.heads
        )
        attended = self._dense(f"{name}.attention.output.dense", attended)
        hidden = self._add_and_normalise(f"{name}.attention.output", attended, hidden)
        wide = self._add("Gelu", self._dense(f"{name}.intermediate.dense", hidden), domain=_CONTRIB)
        narrow = self._dense(f"{name}.output.dense", wide)
        return self._add_and_normalise(f"{name}.output", narrow, hidden)

    def _first(self, tokens: str, how_many: str) -> str:
        start, axis = self._constant(np.array([0])), self._constant(np.array([1]))
        return self._add("Slice", tokens, start, how_many, axis)

    def _dense(self, name: str, given: str) -> str:
        rows, scales = _quantised(self._tensor(f"{name}.weight"), _WEIGHT_PEAK)
        weights = self._constant(rows.T), self._constant(scales)
        bias = self._constant(self._tensor(f"{name}.bias"))
        return self._add("DynamicQuantizeMatMul", given, *weights, "", bias, domain=_CONTRIB)

    def _add_and_normalise(self, name: str, first: str, second: str) -> str:
        scale = self._constant(self._tensor(f"{name}.LayerNorm.weight"))
        bias = self._constant(self._tensor(f"{name}.LayerNorm.bias"))
        return self._add(
            "SkipLayerNormalization", first, second, scale, bias, domain=_CONTRIB, epsilon=_EPSILON
        )

    def _tensor(self, name: str) -> Any:
        return self._tensors.get_tensor(name).astype(np.float32)

    def _constant(self, values: Any) -> str:
        self._constants.append(numpy_helper.from_array(values, next(self._names)))
        return str(self._constants[-1].name)

    def _add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = next(self._names)
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output
