"""A model and its state, from the first labels through the sweeps to the answer."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from mrf.arrays import aligned
from mrf.checks import Array
from mrf.engine.graph import packed_graph, preferred_spins
from mrf.engine.label_rules import argmax_over_labels
from mrf.engine.layout import TILE, Layout
from mrf.engine.loop import Batch, Workspace
from mrf.engine.schedule import MOST_WORK, wave_depth, wave_stages
from mrf.models import Ising, Model
from mrf.runtime.jit import Jitted
from mrf.runtime.threads import parallel_map, parallel_spans


class Sweeper:
    """A model and its current state, in storage order."""

    def __init__(self, model: Model, precision: DTypeLike = np.float32) -> None:
        self.model = model
        self.layout = Layout(model.shape, model.offsets)
        self.graph = packed_graph(model, self.layout, precision)
        self.state = np.empty((0, 0))
        self.sweeps_done = 0
        self._changed_at = np.full(self.layout.size // TILE, -1)
        sites = self.layout.period * max(self.layout.length, 64)
        self._work = sites * len(self.graph.field) * (2 * len(model.offsets) + 8)
        self._stages: dict[int, list[list[Array]]] = {}

    def start_from_labels(self, labels: Array | None) -> None:
        """Start from checked labels, or from each site's own best label."""
        field = self.graph.field
        if isinstance(self.model, Ising):
            if labels is not None:
                self.state = self.layout.filled(0, np.int8)
                self.layout.pack(self._inside(2 * labels - 1, 0), self.state[0])
            else:
                self.state = aligned(field.size, np.int8)[None]
                absent = field[0, 0]  # the margin
                parallel_spans(
                    lambda *span: preferred_spins(field, self.state, absent, *span), field.size
                )
            return
        if labels is not None:
            packed = self.layout.pack(self._inside(labels, -1), self.layout.filled(-1, np.int8)[0])
        else:
            packed = self._argmax(field)
        self.state = (packed == np.arange(len(field), dtype=np.int8)[:, None]).view(np.int8)

    def start_from_marginals(self, marginals: Array | None) -> None:
        """Start from probabilities shaped as in a `Result`, or from uniform ones."""
        self.state = self.layout.filled(0, np.float32, len(self.graph.field))
        if marginals is not None:
            is_ising = isinstance(self.model, Ising)
            channels = [2 * marginals - 1] if is_ising else np.moveaxis(marginals, -1, 0)
            for out, channel in zip(self.state, channels, strict=True):
                self.layout.pack(self._inside(np.array(channel, np.float32), 0), out)

    def new_totals(self) -> Array:
        """Zeros in the state's shape, for a rule to add to."""
        return self.layout.filled(0, np.float32, len(self.state))

    def sweep(
        self, kernel: Jitted, settings: Any, sweeps: int = 1, skip_settled: bool = False
    ) -> int:
        """Run sweeps; return the number, from 1, of the latest sweep that changed anything.

        ``skip_settled`` passes over tiles whose neighbours have not changed since the last visit.
        """
        end = self.sweeps_done + sweeps
        deepest = wave_depth(self.layout, len(self.state))
        while left := end - self.sweeps_done:
            depth = min(deepest, left)
            repeats = 1
            if depth not in self._stages:
                self._stages[depth] = wave_stages(self.layout, depth, depth * self._work)
            stages = self._stages[depth]
            if depth == len(stages) == 1:  # a small model: loop in the kernel, not in Python
                repeats = max(1, min(left, MOST_WORK // self._work))
            rest = self._changed_at, skip_settled, self.sweeps_done, repeats
            for stage in stages:
                batches = [Batch(self.graph, self.state, tiles, *rest) for tiles in stage]
                parallel_map(
                    lambda batch: kernel(batch, Workspace.of(self.graph), settings), batches
                )
            self.sweeps_done += depth * repeats
        return int(self._changed_at.max()) // self.layout.period + 1

    def labels(self, packed: Array | None = None, middle: float = 0) -> Array:
        """The image of the highest channels of the state, or of ``packed``.

        An Ising model's label is 1 where its one channel is above ``middle``.
        """
        channels = self.state if packed is None else packed
        image = np.empty(self.model.shape, np.int8)
        if not isinstance(self.model, Ising):
            self.layout.unpack(self._argmax(channels), image)
        elif channels.dtype == np.int8:  # spins are unpacked first, and then thresholded in place
            np.greater(self.layout.unpack(channels[0], image), 0, out=image.view(bool))
        else:
            self.layout.unpack((channels[0] > middle).view(np.int8), image)
        return self._inside(image, -1, True)

    def marginals(self, packed: Array, scale: float = 1.0, shift: float = 0.0) -> Array:
        """``packed * scale + shift``, shaped as the marginals of a `Result`."""
        channels = np.empty((len(packed), *self.model.shape), np.float32)
        for out, channel in zip(channels, packed, strict=True):
            self._inside(self.layout.unpack(channel, out, scale, shift), 0, True)
        return channels[0] if isinstance(self.model, Ising) else np.moveaxis(channels, 0, -1)

    def _argmax(self, channels: Array) -> Array:
        labels = np.empty(self.layout.size, np.int8)
        parallel_spans(lambda *span: argmax_over_labels(channels, labels, *span), labels.size)
        return labels

    def _inside(self, image: Array, outside: int, in_place: bool = False) -> Array:
        if self.model.mask is not None:
            image = image if in_place else image.copy()
            np.copyto(image, outside, where=~self.model.mask)
        return image
