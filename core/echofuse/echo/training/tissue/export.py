"""The networks to and from their ONNX files."""

import logging
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from onnxruntime import quantization
from torch import Tensor, nn

from echofuse.echo.network.readers import NETWORK_FORMAT
from echofuse.echo.training.tissue.network import Outliner, Scout

_LAST_LAYERS = "network.tissue", "network.hinges", "network.aorta.5"
"""These place edges and points to a fraction of a pixel, and stay in floating point."""

type Inputs = dict[str, np.ndarray]


class _Probabilities(nn.Module):
    def __init__(self, network: Outliner | Scout) -> None:
        super().__init__()
        self.network = network

    def forward(self, views: Tensor, contrast: Tensor | None = None) -> tuple[Tensor, ...]:
        if contrast is not None:
            maps = self.network(views, contrast)
            return maps.tissue.softmax(1), maps.hinges
        maps, scene, flaws, aorta = self.network(views)
        return maps.tissue.softmax(1), maps.hinges, scene.softmax(1), flaws.sigmoid(), aorta


class _Calibration(quantization.CalibrationDataReader):
    def __init__(self, inputs: Iterable[Inputs]) -> None:
        self._inputs = iter(inputs)

    def get_next(self) -> Inputs | None:
        return next(self._inputs, None)


def save_network(network: Outliner | Scout, views: np.ndarray, path: Path) -> None:
    """Write the network in whole bytes, which run 1.7 times as fast as floating point.

    `views` [n, y, x], read in pairs, show the range of each layer. An outliner's file also holds its weights
    as training left them, which no node reads, so that training can go on from the file.
    """
    outliner = isinstance(network, Outliner)
    company = {"contrast": 0.5 - np.eye(2, dtype=np.float32)} if outliner else {}
    inputs = [
        {"views": pair} | company for pair in np.split(views[:, None].astype(np.float32), len(views) // 2)
    ]
    model = _exported(network, inputs[0])
    quantization.quant_pre_process(model, path, skip_optimization=True, skip_symbolic_shape=True)
    quantization.quantize_static(
        path,
        path,
        _Calibration(inputs),
        quant_format=quantization.QuantFormat.QOperator,
        op_types_to_quantize=["Conv", "Add", "Relu", "MaxPool"],
        nodes_to_exclude=[
            node.name
            for node in model.graph.node
            if any(name.startswith(_LAST_LAYERS) for name in node.input)
        ],
        activation_type=quantization.QuantType.QUInt8,
        per_channel=True,
        reduce_range=True,  # or sums of products overflow on processors without VNNI
    )
    model = onnx.load(path)
    if outliner:
        model.graph.initializer.extend(_for_training(network))
    onnx.helper.set_model_props(model, {"echofuse_format": NETWORK_FORMAT})
    onnx.save(model, path)


def _exported(network: Outliner | Scout, inputs: Inputs) -> onnx.ModelProto:
    heads = ["scene", "flaws", "aorta"] if isinstance(network, Scout) else []
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it warns of each torchvision operator it lacks
    with warnings.catch_warnings(action="ignore"):  # of its own deprecations, and of axes that share a name
        program = torch.onnx.export(
            _Probabilities(network).eval(),
            tuple(map(torch.from_numpy, inputs.values())),
            input_names=list(inputs),
            output_names=["tissue", "hinges", *heads],
            dynamic_shapes=({0: "views"}, {0: "views", 1: "views"})[: len(inputs)],
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    graph = model.graph
    # The exporter's notes hold stack traces, with the paths of the machine that trained.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        part.ClearField("metadata_props")
    return model


def _for_training(network: nn.Module) -> Iterator[onnx.TensorProto]:
    """Kernels take a byte a weight and a scale a filter."""
    for name, weight in network.state_dict().items():
        values = weight.numpy()
        if values.ndim == 4:
            scale = np.abs(values).max((1, 2, 3), keepdims=True) / np.float32(127) + np.float32(1e-12)
            yield numpy_helper.from_array(scale, f"{name}.scale")
            values = (values / scale).round().astype(np.int8)
        yield numpy_helper.from_array(values, name)


def load_outliner(path: Path) -> Outliner:
    """From a file whose kernels are bytes or, as 0.1.0 wrote them, half precision."""
    stored = {
        weight.name.removeprefix("network.").removesuffix(".half"): torch.tensor(
            numpy_helper.to_array(weight)
        )
        for weight in onnx.load(path).graph.initializer
    }
    network = Outliner()
    network.load_state_dict(
        {
            name: stored[name] * stored.get(f"{name}.scale", 1.0) if value.ndim else value
            for name, value in network.state_dict().items()
        }
    )
    return network.eval()
