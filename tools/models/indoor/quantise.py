"""From a PyTorch network and sample inputs to 8 bits."""

import numpy as np
import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from tools.models.indoor.networks import PIXEL_MEAN, PIXEL_SCALE, FloatNetwork, Gate
from wiry_detector.kernels.int8.network import GateWeights, Int8Network, Quantisation
from wiry_detector.training.networks import float_network, quantisation

PIXELS = Quantisation(np.float32(PIXEL_SCALE), np.uint8(PIXEL_MEAN))


@torch.no_grad()
def quantise(
    network: FloatNetwork, inputs: list[torch.Tensor], first: Quantisation = PIXELS
) -> Int8Network:
    layers, gates = {}, {}
    for number, (layer, norm) in enumerate(zip(network.layers, network.norms, strict=True), 1):
        if isinstance(layer, Gate):
            excite = _matrix(layer.excite).T / 6  # with the half below, a hard sigmoid's line
            excite[-1] += 0.5
            gates[number] = GateWeights(_matrix(layer.squeeze).T.copy(), excite.copy())
        elif isinstance(layer, nn.Conv2d):
            has_norm = isinstance(norm, nn.BatchNorm2d)
            layers[number] = _matrix(fuse_conv_bn_eval(layer, norm) if has_norm else layer)
    batches = [
        quantisation.statistics(tensor.numpy() for tensor in network.tensors(one)) for one in inputs
    ]
    floats = float_network.FloatNetwork(network.graph, layers)
    return quantisation.quantise(floats, first, batches, gates)


def _matrix(layer: nn.Conv2d) -> np.ndarray:
    return np.c_[layer.weight.permute(0, 2, 3, 1).flatten(1).numpy(), layer.bias.numpy()]
