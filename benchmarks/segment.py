"""The time and memory of segmentation.

Tiny, usual and ten-times images have 64², 512² and 1620² pixels. The peers' times are for the usual
one. Without marks, scikit-image offers the Chan-Vese level set for two classes, and multi-Otsu
thresholds, which use no neighbours, for more. OpenCV's grabCut runs 5 iterations. A command's time
is that of a fresh process with a warm cache. The last row sets our own small routines beside the
libraries', at the sizes that the jobs use.
"""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage import data as samples
from skimage.filters import threshold_multiotsu
from skimage.segmentation import chan_vese
from sklearn.cluster import KMeans

import mrf
from benchmarks.cut_out_accuracy import grab_cut
from benchmarks.harness import Call, Row, duration, peak_bytes, python, race, scaling, seconds
from mrf.fields.trained.inputs import _stroke_contrast
from mrf.imaging.filters import gaussian_filter, maximum_filter
from mrf.learning.clusters import k_means

SIDES = (64, 512, 1620)


def resized(image: np.ndarray, side: int, how: int = Image.Resampling.NEAREST) -> np.ndarray:
    return np.asarray(Image.fromarray(image).resize((side, side), how))


def start_up(name: str, sample: str, folder: str) -> Row:
    """A command on a small image, over the import that no Numba program can avoid."""
    words = "-m", "mrf", name, str(mrf.sample(sample)), "-o", f"{folder}/out.png"
    ours, numba = (
        seconds(partial(python, *each, PYTHONDONTWRITEBYTECODE=""), 2)
        for each in (words, ("-c", "import numba"))
    )
    peer = f"`import numba` {duration(numba)}"
    return Row(
        f"`mrf {name}` of {sample}.png", duration(ours), peer, f"{ours / numba:.2g}x as long"
    )


def cases(side: int, folder: str) -> dict[str, tuple[Call, str, Call | None]]:
    """Each case's call, and its peer's name and call."""
    noise = np.random.default_rng(0).normal(0, 0.4, (side, side))
    two = resized(samples.horse(), side) + noise
    five = resized(samples.camera() // 52, side) + noise
    colour = resized(mrf.read_image(mrf.sample("coffee")), side, Image.Resampling.BICUBIC)
    marks = resized(mrf.read_strokes(mrf.sample("coffee_strokes")), side)
    box = (slice(side // 10, -side // 10),) * 2
    in_box = np.zeros_like(marks)
    in_box[box] = 3
    cut = partial(mrf.segment, colour, channel_axis=-1)
    np.save(path := f"{folder}/{side}.npy", two)
    command = partial(python, "-m", "mrf", "segment", path, "-o", f"{path}.png")
    return {
        "2 classes": (partial(mrf.segment, two), "Chan-Vese", partial(chan_vese, two)),
        "5 classes": (
            partial(mrf.segment, five, 5),
            "multi-Otsu",
            lambda: np.digitize(five, threshold_multiotsu(five, 5, 64)),
        ),
        "strokes": (
            partial(cut, scribbles=marks),
            "grabCut",
            partial(grab_cut, colour, np.where(marks > 0, marks == 1, 2)),
        ),
        "box": (partial(cut, box=box), "grabCut", partial(grab_cut, colour, in_box)),
        "the command": (partial(command, PYTHONDONTWRITEBYTECODE=""), "", None),
    }


def job_rows(folder: str) -> Iterator[Row]:
    sized = [cases(side, folder) for side in SIDES]
    for case, (ours, name, peer) in sized[1].items():
        row = scaling(f"segment, {case}", *(each[case][0] for each in sized))
        if peer is not None:
            beside = race(case, seconds(ours), name, seconds(peer, 0))
            row = row._replace(peer=beside.peer, ratio=f"{beside.ratio}; {row.ratio}")
        yield row
    scan = np.tile(mrf.read_image(mrf.sample("nuclei")), (12, 12))
    two = peak_bytes(partial(mrf.segment, scan)) / scan.size
    strokes = peak_bytes(sized[2]["strokes"][0]) / SIDES[2] ** 2
    yield Row("memory: 2 classes in 17 MP; strokes in 2.6 MP", f"{two:.0f}; {strokes:.0f} B/pixel")


def routine_rows() -> Iterator[Row]:
    plane = np.random.default_rng(0).random((512, 512), np.float32)
    points = plane.reshape(-1)[:18_000].reshape(3, -1)
    routines = {
        "Gaussian filter": (
            partial(gaussian_filter, plane[None], None, 1.4, (1, 1)),
            partial(ndimage.gaussian_filter, plane, 1.4, truncate=2.5),
        ),
        "maximum filter": (
            partial(maximum_filter, plane[None], None, (1, 1)),
            partial(ndimage.maximum_filter, plane, 3),
        ),
        "closing": (
            partial(_stroke_contrast, plane[:256, :256]),
            partial(ndimage.grey_closing, plane[:256, :256], 13),
        ),
        "k-means": (partial(k_means, points, 6), partial(KMeans(6).fit, points.T)),
    }
    ratios = (seconds(peer, 0.2) / seconds(ours, 0.2) for ours, peer in routines.values())
    listed = ", ".join(f"{ratio:.2g}x" for ratio in ratios)
    yield Row(", ".join(routines), "", "SciPy; scikit-learn", f"{listed} as fast")


def rows(data: Path | None) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        yield from job_rows(folder)
        yield start_up("segment", "nuclei", folder)
    yield from routine_rows()
