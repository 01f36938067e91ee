"""A resumable run of Adam, with a cosine schedule and an average of the weights.

It uses a GPU where there is one.
"""

import logging
import math
import os
import zlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader

from wiry_detector.util.atomic import replacing

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
ON_GPU = DEVICE.type == "cuda"
CORES = len(os.sched_getaffinity(0))
WARM_UP, SAVE_EVERY, AVERAGE_OVER = 150, 500, 600  # steps
MAX_GRADIENT = 10

Batch = Sequence[torch.Tensor]
MakeBatch = Callable[[np.random.Generator], Sequence[np.ndarray]]


class Adam(nn.Module):
    """Keeps all parameters in one vector. Each one's rate broadcasts to its shape."""

    def __init__(self, rates: dict[nn.Parameter, torch.Tensor]) -> None:
        super().__init__()
        self._learned = list(rates)
        self._rates = _flat([rate.to(DEVICE).expand_as(one) for one, rate in rates.items()])
        self._weights = _flat(self._learned).detach()
        nn.utils.vector_to_parameters(self._weights, self._learned)
        self.average, self.steps = nn.Buffer(self._weights.clone()), nn.Buffer(torch.zeros(()))
        self.mean, self.square = (nn.Buffer(torch.zeros_like(self._weights)) for _ in range(2))
        self.to(DEVICE)

    def step(self, loss: torch.Tensor, pace: torch.Tensor) -> None:
        gradient = _flat(torch.autograd.grad(loss, self._learned)).nan_to_num(0, 0, 0)
        gradient *= (MAX_GRADIENT / gradient.norm()).clamp(max=1)
        self.steps += 1
        mean = self.mean.lerp_(gradient, 0.1) / (1 - 0.9**self.steps)
        square = self.square.lerp_(gradient**2, 0.01) / (1 - 0.99**self.steps)
        self._weights -= pace * self._rates * mean / (square.sqrt() + 1e-8)
        self.average += (self._weights - self.average) / (self.steps / 8 + 1).clamp(1, AVERAGE_OVER)

    def use_average(self) -> None:
        self._weights.copy_(self.average)


class Replayed:
    """A step as a CUDA graph for each shape of batch: launching this many small kernels one by one
    would take far longer than running them."""

    def __init__(self, step: Callable[..., None]) -> None:
        self._step, self._graphs = step, {}
        self._stream, self._pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()

    def __call__(self, *batch: torch.Tensor) -> None:
        if batch[0].shape not in self._graphs:
            inputs, graph = [one.clone() for one in batch], torch.cuda.CUDAGraph()
            torch.cuda.synchronize()
            with torch.cuda.stream(self._stream):
                self._step(*inputs)
            with torch.cuda.graph(graph, self._pool, self._stream, "thread_local"):
                self._step(*inputs)
            self._graphs[batch[0].shape] = inputs, graph
            return
        inputs, graph = self._graphs[batch[0].shape]
        for place, one in zip(inputs, batch, strict=True):
            place.copy_(one)
        graph.replay()


def optimise(
    network: nn.Module,
    rates: dict[nn.Parameter, torch.Tensor],
    make_batch: MakeBatch,
    steps: int,
    checkpoint: Path,
    uses: int = 1,
) -> None:
    """`network` takes a batch and gives named losses. It is left averaged, and on the CPU.
    Where making a batch takes longer than a step, each one serves for `uses` steps."""
    for parameter in network.to(DEVICE).train().parameters():
        parameter.requires_grad_(parameter in rates)
    adam, pace, recent = Adam(rates), torch.zeros((), device=DEVICE), {}
    state = nn.ModuleList([network, adam])
    if checkpoint.exists():
        state.load_state_dict(torch.load(checkpoint, DEVICE))

    def learn(*batch: torch.Tensor) -> None:
        terms = network(*batch)
        adam.step(sum(terms.values()), pace)
        for name, term in terms.items():
            recent.setdefault(name, term.detach().clone()).lerp_(term.detach(), 0.01)

    run, left = Replayed(learn) if ON_GPU else learn, range(int(adam.steps) + 1, steps + 1)
    seeds = [(zlib.crc32(checkpoint.name.encode()), step) for step in left[::uses]]
    for step, batch in zip(left, _batches(make_batch, seeds, uses), strict=False):
        pace.fill_(_pace(step, steps))
        run(*batch)
        if step % SAVE_EVERY == 0 or step == steps:
            losses = {name: round(term.item(), 3) for name, term in recent.items()}
            logging.info("%d of %d: %s", step, steps, losses)
            with replacing(checkpoint) as temporary:
                torch.save(state.state_dict(), temporary)
    adam.use_average()
    network.cpu().eval()


def half_precision() -> torch.autocast:
    return torch.autocast(DEVICE.type, torch.bfloat16, ON_GPU, cache_enabled=False)


def _pace(step: int, steps: int) -> float:
    return min(step / WARM_UP, 1) * (0.02 + 0.49 * (1 + math.cos(math.pi * step / steps)))


def _batches(make_batch: MakeBatch, seeds: list[tuple[int, int]], uses: int) -> Iterator[Batch]:
    def tensors(seed: tuple[int, int]) -> Batch:
        return [torch.from_numpy(one) for one in make_batch(np.random.default_rng(seed))]

    loader = DataLoader(seeds, None, num_workers=CORES - 1, collate_fn=tensors, pin_memory=ON_GPU)
    latest, random = deque(maxlen=100 * (uses - 1) + 1), np.random.default_rng(0)
    for batch in loader:
        latest.append([one.to(DEVICE, non_blocking=True) for one in batch])
        yield latest[-1]
        yield from (latest[n] for n in random.integers(len(latest), size=uses - 1))


def _flat(tensors: Sequence[torch.Tensor]) -> torch.Tensor:
    return torch.cat([one.reshape(-1) for one in tensors])
