"""Turn a BERT encoder's safetensors into an 8-bit ONNX model, without PyTorch."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

_RUNTIME = "com.microsoft"
"""The domain of ONNX Runtime's own fused operators."""
_OPSET, _IR_VERSION = 17, 9
_INPUTS = ("input_ids", "attention_mask")


def convert(weights: Path, target: Path) -> None:
    """Write the model whose `config.json` lies beside its weights. It reads one text at a time."""
    config = json.loads(weights.with_name("config.json").read_bytes())
    graph = _Graph(load_file(weights), config["layer_norm_eps"])
    state = graph.embeddings("input_ids")
    for layer in (f"encoder.layer.{n}" for n in range(config["num_hidden_layers"])):
        parts = [
            graph.dense(f"{layer}.attention.self.{p}", state) for p in ("query", "key", "value")
        ]
        heads = config["num_attention_heads"]
        attended = graph.node("MultiHeadAttention", *parts, domain=_RUNTIME, num_heads=heads)
        state = graph.output(f"{layer}.attention.output", attended, state)
        widened = graph.node(
            "Gelu", graph.dense(f"{layer}.intermediate.dense", state), domain=_RUNTIME
        )
        state = graph.output(f"{layer}.output", widened, state)

    inputs = [helper.make_tensor_value_info(n, TensorProto.INT64, [1, "tokens"]) for n in _INPUTS]
    shape: list[str | int] = [1, "tokens", config["hidden_size"]]
    outputs = [helper.make_tensor_value_info(state, TensorProto.FLOAT, shape)]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "bert", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET), helper.make_opsetid(_RUNTIME, 1)],
        ir_version=_IR_VERSION,
    )
    target.parent.mkdir(exist_ok=True)
    onnx.save(model, unfinished := target.with_suffix(".part"), format="protobuf")
    unfinished.replace(target)


class _Graph:
    """Collects nodes and constants. Each method gives the name of its result."""

    def __init__(self, weights: dict[str, NDArray[Any]], epsilon: float) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._weights, self._epsilon = weights, epsilon

    def node(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        result = f"node-{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def embeddings(self, tokens: str) -> str:
        table, scales = _in_8_bits(self._weights["embeddings.word_embeddings.weight"], 127)
        rows = self.node("Cast", self.node("Gather", table, tokens), to=TensorProto.FLOAT)
        words = self.node("Mul", rows, self.node("Gather", scales[:, None], tokens))
        first_sentence = self._weights["embeddings.token_type_embeddings.weight"][0]
        places = self._weights["embeddings.position_embeddings.weight"] + first_sentence
        used = self.node("Slice", places, np.array([0]), self.node("Shape", tokens, start=1))
        return self._normalised("embeddings", self.node("Add", words, used))

    def dense(self, name: str, state: str) -> str:
        # Past 63, the sums overflow on processors that lack VNNI.
        matrix, scales = _in_8_bits(self._weights[f"{name}.weight"], 63)
        bias = self._weights[f"{name}.bias"]
        return self.node(
            "DynamicQuantizeMatMul", state, matrix.T, scales, "", bias, domain=_RUNTIME
        )

    def output(self, name: str, state: str, residual: str) -> str:
        return self._normalised(
            name, self.node("Add", self.dense(f"{name}.dense", state), residual)
        )

    def _normalised(self, name: str, state: str) -> str:
        scale, bias = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return self.node("LayerNormalization", state, scale, bias, epsilon=self._epsilon)

    def _constant(self, values: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(values, f"constant-{len(self.constants)}"))
        return str(self.constants[-1].name)


def _in_8_bits(matrix: NDArray[Any], largest: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Give a matrix as small integers, with a scale for each row. It is overwritten."""
    scales = np.maximum(np.maximum(matrix.max(axis=1), -matrix.min(axis=1)) / largest, 1e-12)
    matrix /= scales[:, None]
    return np.rint(matrix, out=matrix).astype(np.int8), scales.astype(np.float32)
