"""A method's sweeps as a GIF."""

import base64
import io
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from mrf.checks import Array, finite_number
from mrf.models import MAX_LABELS
from mrf.plots.maps import label_colours
from mrf.plumbing.files import atomic_write, check_writable
from mrf.result import Sweep

_SMALLEST = 320  # pixels along the longer side; a smaller image is enlarged
_LARGEST = 1000
_CAPTION = 22  # pixels high
# The palette's last entries. Those before them are the greys, or the labels' colours.
_OUTSIDE, _INK, _PAPER = 253, 254, 255
_WHITE = _OUTSIDE - 1


@dataclass(frozen=True)
class Animation:
    """What `animate` returns. It plays in a notebook when it is a cell's last value.

    Attributes
    ----------
    gif : bytes
        The contents of a GIF file.

    Examples
    --------
    >>> import mrf
    >>> mrf.plots.animate([mrf.Sweep(1, 1, [[0, 1], [1, 0]])]).gif[:3]
    b'GIF'
    """

    gif: bytes = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the GIF, whole or not at all.

        Parameters
        ----------
        path : path
            It must end in ``.gif``.
        """
        if Path(path).suffix.lower() != ".gif":
            raise ValueError(f"an animation is saved as a .gif, not as {Path(path).name}")
        check_writable(Path(path))
        with atomic_write(path, parents=True) as file:
            file.write(self.gif)

    def _repr_html_(self) -> str:
        data = base64.b64encode(self.gif).decode()
        return f'<img alt="The image after each sweep" src="data:image/gif;base64,{data}">'


def animate(
    sweeps: Iterable[Sweep], *, path: str | os.PathLike[str] | None = None, fps: float = 5
) -> Animation:
    """Play the sweeps of a method, in a notebook or as a GIF.

    Two labels are black and white, and the probabilities of mean field and belief propagation are
    the greys between. More labels are drawn in colours. A volume shows its middle slice, and a
    large image every so many pixels.

    Parameters
    ----------
    sweeps : list of Sweep
        Collected by passing ``callback=sweeps.append`` to a method.
    path : path, optional
        Save the GIF there.
    fps : float
        Frames a second, from 0.1 to 50. The last frame is held for a second more.

    Returns
    -------
    Animation

    Examples
    --------
    >>> import mrf, tempfile
    >>> sweeps = []
    >>> result = mrf.mean_field(mrf.Ising([[0.8, -0.2], [-0.2, 0.8]], 0.3), callback=sweeps.append)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     animation = mrf.plots.animate(sweeps, path=f"{folder}/mean_field.gif")
    """
    milliseconds = 1000 / finite_number(fps, "fps", 0.1, 50)
    frames = list(sweeps) if isinstance(sweeps, Iterable) else []
    if not frames or not all(isinstance(frame, Sweep) for frame in frames):
        raise ValueError("animate takes a list of Sweep; collect one with callback=sweeps.append")
    if len({frame.labels.shape for frame in frames}) > 1:
        raise ValueError("the sweeps have different shapes, so they come from different models")
    count = max(map(_label_count, frames))
    palette = np.zeros((256, 3), np.uint8)
    if count == 2:
        palette[:_OUTSIDE] = np.linspace(0, 255, _OUTSIDE).round()[:, None]
    else:
        palette[:count] = label_colours(count)
    palette[_OUTSIDE:] = (176, 196, 222), (0, 0, 0), (235, 235, 235)

    first, *rest = (_picture(frame, count, palette) for frame in frames)
    durations = [milliseconds] * len(rest) + [milliseconds + 1000]
    file = io.BytesIO()
    first.save(file, "gif", save_all=True, append_images=rest, duration=durations, loop=0)
    animation = Animation(file.getvalue())
    if path is not None:
        animation.save(path)
    return animation


def _label_count(sweep: Sweep) -> int:
    """A caller's own loop may have made the sweep, so its values are checked."""
    labels, marginals = sweep.labels, sweep.marginals
    if not -1 <= labels.min() <= labels.max() < MAX_LABELS:
        raise ValueError(f"a Sweep's labels must lie from 0 to {MAX_LABELS - 1}, or be -1")
    if marginals is not None and not -0.001 < marginals.min() <= marginals.max() < 1.001:
        raise ValueError("a Sweep's marginals must be probabilities; for means m, give (1 + m) / 2")
    if marginals is not None and marginals.ndim > labels.ndim:
        return marginals.shape[-1]
    return max(2, int(labels.max()) + 1)


def _picture(sweep: Sweep, count: int, palette: Array) -> Image.Image:
    values = sweep.labels
    if count == 2:
        if sweep.marginals is not None:
            is_potts = sweep.marginals.ndim > values.ndim
            values = sweep.marginals[..., 1] if is_potts else sweep.marginals
        values = np.rint(values * float(_WHITE))
    indices = np.where(sweep.labels < 0, _OUTSIDE, values.astype(np.int16)).astype(np.uint8)
    plane = np.atleast_2d(indices[len(indices) // 2] if indices.ndim == 3 else indices)

    step = -(-max(plane.shape) // _LARGEST)
    zoom = -(-_SMALLEST // max(plane.shape))
    plane = plane[::step, ::step].repeat(zoom, axis=1)
    plane = plane.repeat(max(zoom, _CAPTION // len(plane)), axis=0)
    margins = (_CAPTION, 0), (0, max(0, _SMALLEST // 2 - plane.shape[1]))
    picture = Image.fromarray(np.pad(plane, margins, constant_values=_PAPER))
    picture.putpalette(palette.tobytes())
    ImageDraw.Draw(picture).text((4, 3), f"sweep {sweep.number}", fill=_INK, font_size=14)
    return picture
