"""The training loop."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mrf.checks import Array
from mrf.fields.trained.inputs import Scaling
from mrf.fields.trained.layers import interior
from training.beliefs import cross_entropy
from training.network import Network


class Example(NamedTuple):
    image: Array
    """NaN where it is missing."""
    truth: Array
    weight: Array
    """Each pixel's weight in the loss."""
    polarity: int
    """1 if ``scaling`` makes the objects bright, -1 if it makes them dark, 0 if there are none."""
    scaling: Scaling
    opposite: Scaling
    """The scaling under the other polarity."""


Source = Callable[[np.random.Generator, tuple[int, int]], Example]
Shapes = dict[tuple[int, int], float]

_POOL_PIXELS = 12_000_000  # of each shape, kept for use in later steps
_NEW_SHARE = 0.5  # of a batch; the rest are earlier examples


def fit(
    network: Network,
    source: Source,
    shapes: Shapes,
    *,
    pixels: int,
    steps: int,
    rate: float,
    verdict_weight: float,
    mirrored_share: float,
    rng: np.random.Generator,
    checkpoint: Callable[[], object],
) -> None:
    """Train on batches of about ``pixels`` pixels, each of a shape drawn with the given weights."""
    kernels = [each for each in network.parameters() if each.shape[2:] == (3, 3)]
    others = [each for each in network.parameters() if each.shape[2:] != (3, 3)]
    optimisers = [Muon(kernels, lr=0.008), torch.optim.AdamW(others, lr=0.004, weight_decay=0)]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(each, lambda step: rate * _rate(step, steps))
        for each in optimisers
    ]
    pools: dict[tuple[int, int], list[Example]] = {shape: [] for shape in shapes}
    weights = np.array(list(shapes.values()))
    losses, start = [], time.process_time()
    for step in range(1, steps + 1):
        shape = list(shapes)[rng.choice(len(shapes), p=weights / weights.sum())]
        count = min(max(round(pixels / np.prod(shape)), 2), 32)
        stretch = int(rng.choice([1, 2, 4], p=[0.7, 0.18, 0.12]))
        batch = _batch(pools[shape], source, shape, count, mirrored_share, rng)
        network.zero_grad()
        losses.append(_differentiate(network, batch, stretch, verdict_weight))
        torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        for each in (*optimisers, *schedules):
            each.step()
        if step % 250 == 0 or step == steps:
            means = np.mean(losses[-250:], axis=0).round(4)
            minutes = (time.process_time() - start) / 60
            print(f"step {step}: losses {means}, {minutes:.1f} min")
            checkpoint()


def _rate(step: int, steps: int) -> float:
    """A short warm-up, a plateau, and a straight descent to zero."""
    return min((step + 1) / 50, 1, (steps - step) / (0.75 * steps))


def _batch(
    pool: list[Example],
    source: Source,
    shape: tuple[int, int],
    count: int,
    mirrored_share: float,
    rng: np.random.Generator,
) -> list[Example]:
    fresh = rng.binomial(count, _NEW_SHARE) if len(pool) > 8 * count else count
    examples = [pool[index] for index in rng.choice(len(pool), count - fresh, replace=False)]
    examples = [
        _mirrored(each, rng) if rng.random() < mirrored_share else each for each in examples
    ]
    new = [source(rng, shape) for _ in range(fresh)]
    pool.extend(new)
    del pool[: -min(_POOL_PIXELS // np.prod(shape), 1000)]
    return examples + new


def _mirrored(example: Example, rng: np.random.Generator) -> Example:
    axes = [(-1,), (-2,), (-1, -2)][rng.integers(3)]
    return Example(*(np.flip(plane, axes) for plane in example[:3]), *example[3:])


def inputs(scalings: list[Scaling], images: list[Array]) -> Tensor:
    """The product's own inputs, as a batch with its channels last in memory."""
    maps = [interior(own.inputs(image)) for own, image in zip(scalings, images, strict=False)]
    return torch.from_numpy(np.array(maps)).permute(0, 3, 1, 2)


def _differentiate(
    network: Network, batch: list[Example], stretch: int, verdict_weight: float
) -> list[float]:
    """Cross-entropies: of the marginals, of the polarity, and of whether there are objects."""
    images, truth, weight, polarity, scalings, opposites = map(list, zip(*batch, strict=True))
    outputs, verdicts = network(inputs(scalings, images), stretch)
    truth, weight = np.array(truth, np.float32), np.array(weight, np.float32)
    loss, gradient = cross_entropy(outputs.detach().numpy(), truth, weight)

    some = max(len(batch) // 4, 1)
    margins = verdicts[:some, 0] - network.verdicts(inputs(opposites[:some], images), stretch)[:, 0]
    signs = torch.tensor(polarity, dtype=torch.float32)
    of_polarity = functional.binary_cross_entropy_with_logits(margins, (1 + signs[:some]) / 2)
    of_presence = functional.binary_cross_entropy_with_logits(verdicts[:, 1], signs.abs())
    of_verdicts = verdict_weight * (of_polarity + of_presence)
    torch.autograd.backward([outputs, of_verdicts], [torch.from_numpy(gradient), None])
    return [loss, of_polarity.item(), of_presence.item()]


class Muon(torch.optim.Optimizer):
    """Momentum whose step for each kernel is made orthogonal (Jordan et al. 2024).

    PyTorch's own takes matrices only, and works in bfloat16, which most processors emulate.
    """

    def __init__(self, kernels: list[torch.nn.Parameter], lr: float) -> None:
        super().__init__(kernels, {"lr": lr})

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.param_groups
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            momentum.lerp_(weight.grad, 0.05)
            direction = weight.grad.lerp(momentum, 0.95).reshape(len(weight), -1)
            direction /= direction.norm() + 1e-12
            for _ in range(5):  # Newton-Schulz steps, which bring every singular value near 1
                gram = direction @ direction.T
                direction = 3.4445 * direction + (2.0315 * gram @ gram - 4.775 * gram) @ direction
            weight.mul_(1 - 0.03 * group["lr"])
            weight.sub_(direction.view(weight.shape), alpha=group["lr"])
