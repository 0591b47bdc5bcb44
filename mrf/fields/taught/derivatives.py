"""The size of an image's gradient and the eigenvalues of its Hessian, by central differences."""

import numpy as np

from mrf.checks import Array
from mrf.runtime.jit import at, inline, kernel

f32 = np.float32


def derivatives(plane: Array, steps: tuple[float, ...]) -> Array:
    """The gradient's length, then the Hessian's eigenvalues from the largest down.

    None of them changes when the image is turned. A signal counts as an image of one row.
    """
    if plane.ndim == 1:
        return derivatives(plane[None], (1.0, *steps))[:, 0]
    out = np.empty((1 + plane.ndim, *plane.shape), f32)
    differences = _in_plane if plane.ndim == 2 else _in_volume
    differences(_with_edges(plane), *(f32(1 / step) for step in steps), out)
    return out


def _with_edges(plane: Array) -> Array:
    """As ``np.pad(plane, 1, "edge")``, which takes longer than a coarse level's derivatives."""
    padded = np.empty([side + 2 for side in plane.shape], f32)
    padded[(slice(1, -1),) * plane.ndim] = plane
    for axis in range(plane.ndim):
        lines = padded.swapaxes(0, axis)
        lines[0] = lines[1]
        lines[-1] = lines[-2]
    return padded


@kernel
def _in_plane(padded: Array, per_y: f32, per_x: f32, out: Array) -> None:
    for y in range(out.shape[1]):
        above, row, below = padded[y], padded[y + 1], padded[y + 2]
        slope, largest, least = out[0, y], out[1, y], out[2, y]
        for x in range(len(slope)):
            left, here, right = at(x), at(x + 1), at(x + 2)
            dx, xx = _differences(row[left], row[here], row[right], per_x)
            dy, yy = _differences(above[here], row[here], below[here], per_y)
            xy = _mixed(above, below, left, right, per_x * per_y)
            mean = f32(0.5) * (xx + yy)
            radius = np.sqrt((xx - mean) * (xx - mean) + xy * xy)
            slope[left] = np.sqrt(dx * dx + dy * dy)
            largest[left] = mean + radius
            least[left] = mean - radius


@kernel
def _in_volume(padded: Array, per_z: f32, per_y: f32, per_x: f32, out: Array) -> None:
    """The eigenvalues are the trigonometric roots of the characteristic cubic (Smith 1961)."""
    second = np.empty((6, out.shape[3]), f32)  # in loops of their own, which then vectorise
    for z in range(out.shape[1]):
        front, middle, back = padded[z], padded[z + 1], padded[z + 2]
        for y in range(out.shape[2]):
            above, row, below = middle[y], middle[y + 1], middle[y + 2]
            before, behind, slope = front[y + 1], back[y + 1], out[0, z, y]
            for x in range(len(slope)):
                left, here, right = at(x), at(x + 1), at(x + 2)
                dx, second[0, left] = _differences(row[left], row[here], row[right], per_x)
                dy, second[1, left] = _differences(above[here], row[here], below[here], per_y)
                dz, second[2, left] = _differences(before[here], row[here], behind[here], per_z)
                slope[left] = np.sqrt(dx * dx + dy * dy + dz * dz)
            for x in range(len(slope)):
                left, here, right = at(x), at(x + 1), at(x + 2)
                second[3, left] = _mixed(above, below, left, right, per_x * per_y)
                second[4, left] = _mixed(before, behind, left, right, per_x * per_z)
                turn = back[y + 2, here] - back[y, here] - front[y + 2, here] + front[y, here]
                second[5, left] = f32(0.25) * per_y * per_z * turn
            for x in range(len(slope)):
                mean = (second[0, x] + second[1, x] + second[2, x]) * f32(1 / 3)
                a, b, c = second[0, x] - mean, second[1, x] - mean, second[2, x] - mean
                xy, xz, yz = second[3, x], second[4, x], second[5, x]
                squares = a * a + b * b + c * c + f32(2) * (xy * xy + xz * xz + yz * yz)
                radius = np.sqrt(squares * f32(2 / 3))
                determinant = a * (b * c - yz * yz) - xy * (xy * c - f32(2) * xz * yz) - b * xz * xz
                cosine = f32(4) * determinant / (radius * radius * radius + f32(1e-30))
                up, down = radius * _third_angle(cosine), radius * _third_angle(-cosine)
                out[1, z, y, x] = mean + up
                out[2, z, y, x] = mean - up + down
                out[3, z, y, x] = mean - down


@inline
def _differences(before: f32, here: f32, after: f32, per_step: f32) -> tuple[f32, f32]:
    """The first and the second derivative along one axis."""
    first = f32(0.5) * per_step * (after - before)
    return first, per_step * per_step * (before + after - here - here)


@inline
def _mixed(before: Array, after: Array, left: np.uint64, right: np.uint64, per_area: f32) -> f32:
    return f32(0.25) * per_area * (after[right] - after[left] - before[right] + before[left])


@inline
def _third_angle(cosine: f32) -> f32:
    """cos(θ/3) from cos θ, to 3e-4. It is nearly a cubic in cos(θ/2)."""
    half = np.sqrt(max(f32(0.5) + f32(0.5) * cosine, f32(0)))
    return f32(0.5) + half * (f32(0.57531) + half * (f32(-0.09722) + half * f32(0.02206)))
