"""The graphs as PyTorch modules, in floats."""

import functools
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx.numpy_helper import to_array
from torch import nn
from torch.nn import functional

from tools.models.indoor import architecture
from tools.models.indoor.architecture import BINS, CLASSES, STRIDES, WIDTH
from wiry_detector.kernels.int8.graph import Graph

# Of blue, green, red and the unused fourth channel.
PIXEL_MEAN, PIXEL_SCALE = (104, 116, 124, 0), (1 / 57.375, 1 / 57.12, 1 / 58.395, 1 / 255)
COCO_CLASSES = {"seat": 56, "table": 60}  # chair and dining table
ACTIVATIONS = {"none": lambda x: x, "relu": functional.relu, "hardswish": functional.hardswish}


class Gate(nn.Module):
    def __init__(self, channels: int, hidden: int) -> None:
        super().__init__()
        self.squeeze, self.excite = nn.Conv2d(channels, hidden, 1), nn.Conv2d(hidden, channels, 1)

    def forward(self, x):
        hidden = functional.relu(self.squeeze(x.mean((2, 3), keepdim=True)))
        return x * functional.hardsigmoid(self.excite(hidden))


class FloatNetwork(nn.Module):
    """With `normalised`, each activated layer has a batch norm, as learning from nothing needs."""

    def __init__(self, graph: Graph, normalised: bool = False) -> None:
        super().__init__()
        self.graph, self.layers, self.norms = graph, nn.ModuleList(), nn.ModuleList()
        for operation, shape in zip(graph.operations, graph.shapes[1:], strict=True):
            read, (kind, _, channels, size, stride, *_) = graph.channels_read(operation), operation
            if kind in ("conv", "depthwise"):
                groups = 1 if kind == "conv" else read
                layer = nn.Conv2d(read, shape.channels, size, stride, size // 2, groups=groups)
            elif kind == "gate":
                layer = Gate(read, channels)
            else:
                pool, upsample = nn.MaxPool2d(3, 2, 1), nn.Upsample(scale_factor=2)
                layer = {"max_pool": pool, "upsample": upsample}.get(kind, nn.Identity())
            self.layers.append(layer)
            has_norm = normalised and operation.activation != "none"
            self.norms.append(nn.BatchNorm2d(shape.channels) if has_norm else nn.Identity())

    def tensors(self, x: torch.Tensor) -> list[torch.Tensor]:
        tensors = [x]
        for operation, layer, norm in zip(
            self.graph.operations, self.layers, self.norms, strict=True
        ):
            sources = [tensors[source] for source in operation.sources]
            if operation.kind == "shuffle":
                cells = [source.permute(0, 2, 3, 1) for source in sources]
                x = torch.stack(cells, -1).flatten(3).permute(0, 3, 1, 2)
            elif operation.kind == "slice":
                x = sources[0][:, operation.start : operation.start + operation.channels]
            else:
                x = torch.cat(sources, 1) if len(sources) > 1 else sources[0]
                x = ACTIVATIONS[operation.activation](norm(layer(x)))
            tensors.append(x)
        return tensors

    def forward(self, x: torch.Tensor) -> list[torch.Tensor]:
        tensors = self.tensors(x)
        return [tensors[output] for output in self.graph.outputs]


class FloatDetector(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = FloatNetwork(architecture.trunk())
        self.heads = nn.ModuleList(FloatNetwork(architecture.head()) for _ in STRIDES)
        self.to(memory_format=torch.channels_last)

    def forward(self, images: torch.Tensor):
        return self.cells(self.trunk(images))

    def cells(self, outputs: list[torch.Tensor]):
        """From the trunk's outputs to every cell's class logits, box logits and objectness."""
        levels, objectness = outputs[: len(STRIDES)], outputs[len(STRIDES) :]
        classes, boxes = zip(*(h(f) for h, f in zip(self.heads, levels, strict=True)), strict=True)
        classes, boxes, objectness = (
            torch.cat([one.permute(0, 2, 3, 1).flatten(1, 2) for one in maps], 1).float()
            for maps in (classes, boxes, objectness)
        )
        return classes[..., : len(CLASSES)], boxes.unflatten(2, (4, BINS)), objectness[..., 0]


def network_input(images: np.ndarray | torch.Tensor) -> torch.Tensor:
    """From (n, rows, cols, 4) levels of 0 to 255."""
    pixels = torch.as_tensor(images)
    mean, scale = _pixel_statistics(pixels.device)
    return ((pixels - mean) * scale).permute(0, 3, 1, 2)


@functools.cache
def _pixel_statistics(device: torch.device) -> torch.Tensor:
    return torch.tensor([PIXEL_MEAN, PIXEL_SCALE], device=device)


@functools.cache
def cell_centres(rows: int, cols: int, device: torch.device | None = None) -> torch.Tensor:
    """x, y and the stride of every cell of every level."""
    levels = []
    for stride in STRIDES:
        y, x = (np.indices((-(-rows // stride), -(-cols // stride))).reshape(2, -1) + 0.5) * stride
        levels.append(np.c_[x, y, np.full(len(x), stride)])
    return torch.tensor(np.vstack(levels), dtype=torch.float32, device=device)


def decode_boxes(logits: torch.Tensor, centres: torch.Tensor) -> torch.Tensor:
    sides = (logits.softmax(-1) * torch.arange(BINS, device=logits.device)).sum(-1)
    sides = sides * centres[..., 2:]
    return torch.cat([centres[..., :2] - sides[..., :2], centres[..., :2] + sides[..., 2:]], -1)


@torch.no_grad()
def from_picodet(path: Path) -> FloatDetector:
    """A detector that knows COCO's chairs and dining tables, and no other class yet."""
    graph = onnx.load(path).graph
    arrays = {one.name: to_array(one) for one in graph.initializer}
    constants = (node for node in graph.node if node.op_type == "Constant")
    arrays |= {node.output[0]: to_array(node.attribute[0].t) for node in constants}
    stored = (
        [torch.tensor(arrays[name]) for name in node.input[1:]]
        for node in graph.node
        if node.op_type == "Conv"
    )
    detector = FloatDetector()
    stem, *body = _convolutions(detector.trunk)
    body, total, objectness = body[: -len(STRIDES) - 1], body[-len(STRIDES) - 1], body[-4:]
    weight, bias = next(stored)
    _set(stem, functional.pad(weight.flip(1), (0, 0, 0, 0, 0, 1)), bias)  # it read RGB
    for layer in body:
        _set(layer, *next(stored))
    _set(total, torch.eye(WIDTH).repeat(1, 2)[..., None, None], 0)
    for head, level_objectness in zip(detector.heads, objectness, strict=True):
        *tower, classes, boxes = _convolutions(head)
        for layer in tower:
            _set(layer, *next(stored))
        weight, bias = next(stored)
        _set(boxes, weight[80:], bias[80:])
        # The mean of all classes' filters already tells things from their background.
        _set(classes, weight[:80].mean(0), bias[:80].mean())
        for name, number in COCO_CLASSES.items():
            own = CLASSES.index(name)
            classes.weight[own], classes.bias[own] = weight[number], bias[number]
        _set(level_objectness, 0, -4)
    return detector


def _convolutions(network: FloatNetwork) -> list[nn.Conv2d]:
    return [module for module in network.modules() if isinstance(module, nn.Conv2d)]


def _set(layer: nn.Conv2d, weight, bias) -> None:
    layer.weight[:], layer.bias[:] = weight, bias
