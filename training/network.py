"""The network of `mrf.fields.trained.network` in PyTorch, so that it can be differentiated."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mrf.fields.trained.layers import SLOPE
from mrf.fields.trained.network import AVERAGED, RMS_FLOOR, STEP


class Network(nn.Module):
    """A U-Net. ``widths`` are the channels at 1/2, 1/4, 1/8 and 1/16 of the image's size."""

    def __init__(self, widths: tuple[int, int, int, int]) -> None:
        super().__init__()
        half, quarter, eighth, deep = widths
        sizes = {f"down{k}": pair for k, pair in enumerate(pairwise((8, *widths)), start=1)}
        sizes |= {"across3": (eighth, eighth), "across4": (deep, deep)}
        sizes |= dict.fromkeys(("rise_a", "rise_b", "fall_a", "fall_b"), (deep, deep))
        sizes |= {"up4": (deep, eighth), "up3": (eighth, quarter), "across2": (quarter, quarter)}
        sizes |= {"up2": (quarter, half), "up1": (half, half)}
        self.layers = nn.ModuleDict(
            {name: nn.Conv2d(*pair, 3, padding=1) for name, pair in sizes.items()}
        )
        self.layers["head"] = nn.Conv2d(half, 12, 1)
        self.layers["verdicts"] = nn.Conv2d(deep, 2, 1)
        for name, layer in self.layers.items():
            nn.init.kaiming_normal_(layer.weight)
            nn.init.zeros_(layer.bias)
            is_last = name in ("rise_b", "fall_b", "head", "verdicts")
            layer.weight.data *= 0.1 if is_last else 0.8
        self.to(memory_format=torch.channels_last)

    def forward(self, inputs: Tensor, stretch: int = 1) -> tuple[Tensor, Tensor]:
        """Planes of the field and the logits of the couplings down and across; and `verdicts`.

        With ``stretch``, the shared levels see the image that many times larger. They then learn
        to fill objects that no affordable crop could hold.
        """
        levels = self._encode(inputs, stretch)
        features = levels[-1]
        for skip in reversed(levels[4:-1]):
            features = self._residual("fall", skip + _enlarged(features, skip))
        if stretch > 1:
            features = functional.avg_pool2d(features, stretch, ceil_mode=True)
        features = features + levels[-1]
        for number in (4, 3, 2, 1):
            skip = levels[number - 1]
            features = functional.leaky_relu_(skip + _enlarged(features, skip), SLOPE)
            if number == 2:
                features = self._rectified("across2", features)
            features = self.layers[f"up{number}"](features)
        outputs = self.layers["head"](functional.leaky_relu_(features, SLOPE))
        planes = functional.pixel_shuffle(outputs, 2).contiguous()
        return planes, self.layers["verdicts"](levels[-1]).flatten(1)

    def verdicts(self, inputs: Tensor, stretch: int = 1) -> Tensor:
        """For each image: the score of its polarity, and the log odds that it holds anything."""
        return self.layers["verdicts"](self._encode(inputs, stretch)[-1]).flatten(1)

    def save(self, path: Path) -> None:
        """As float16, with each kernel's axes in the order row, column, input, output."""
        arrays = {}
        for name, layer in self.layers.items():
            arrays[f"{name}.kernel"] = layer.weight.detach().permute(2, 3, 1, 0).half().numpy()
            arrays[f"{name}.bias"] = layer.bias.detach().half().numpy()
        np.savez_compressed(path, **arrays)

    def load(self, path: Path) -> None:
        with np.load(path) as arrays:
            for name, layer in self.layers.items():
                kernel = torch.from_numpy(arrays[f"{name}.kernel"])
                layer.weight.data.copy_(kernel.permute(3, 2, 0, 1))
                layer.bias.data.copy_(torch.from_numpy(arrays[f"{name}.bias"]))

    def _encode(self, inputs: Tensor, stretch: int) -> list[Tensor]:
        levels = [self._rectified("down1", inputs)]
        for number in (2, 3, 4):
            features = self._rectified(f"down{number}", _pooled(levels[-1], number == 4))
            levels.append(self._rectified(f"across{number}", features) if number > 2 else features)
        features = levels[-1]
        if stretch > 1:
            features = functional.interpolate(features, scale_factor=float(stretch))
        while len(levels) == 4 or max(features.shape[2:]) > 1:
            features = self._residual("rise", _pooled(features, True))
            levels.append(features)
        return levels

    def _rectified(self, name: str, features: Tensor) -> Tensor:
        return functional.leaky_relu_(self.layers[name](features), SLOPE)

    def _residual(self, name: str, features: Tensor) -> Tensor:
        features = _normalised(features)
        change = self.layers[f"{name}_b"](self._rectified(f"{name}_a", features))
        return _normalised(features + STEP * change)


def _normalised(features: Tensor) -> Tensor:
    return features * torch.rsqrt(features.square().mean(1, keepdim=True) + RMS_FLOOR)


def _pooled(features: Tensor, is_coarse: bool) -> Tensor:
    if not is_coarse:
        return functional.max_pool2d(features, 2, ceil_mode=True)
    means = functional.avg_pool2d(features[:, :AVERAGED], 2, ceil_mode=True)
    maxima = functional.max_pool2d(features[:, AVERAGED:], 2, ceil_mode=True)
    return torch.cat([means, maxima], 1).contiguous(memory_format=torch.channels_last)


def _enlarged(features: Tensor, like: Tensor) -> Tensor:
    doubled = functional.interpolate(features, scale_factor=2.0)
    if doubled.shape[2:] == like.shape[2:]:
        return doubled
    return doubled[:, :, : like.shape[2], : like.shape[3]]
