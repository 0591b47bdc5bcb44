"""Scanned pages.

The score is the mean F-measure of the ink over the ten pages of each contest, with one setting for
all. The constants were checked against these same pages while they were chosen, so the set is not
a blind test. Rescaled pages are scored against a truth rescaled alike. The winners' scores are as
published. The expected wrong pixels are the sum of the marginals' doubt, whose constants were
fitted on every second page. The crops are the 200×200 squares of a grid whose truth has no ink;
many hold show-through, rules or blots.

Timed pages repeat the sample at twice its size: 200×320, A4 at 300 dpi and ten times that. Memory
is the peak of a whole process that has compiled before.
"""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import doxapy
import numpy as np
from PIL import Image

import mrf
from benchmarks.harness import Row, duration, python, race, scaling, seconds
from mrf.inference.methods import METHODS
from mrf.jobs.binarize.score import f_measure, otsu_ink

WINNERS = {"2009": 91.24, "2016": 87.61, "2018": 88.34}
TINY, A4, TENFOLD = (200, 320), (3508, 2480), (11093, 7843)
CROP = 200

PEAK = """
import sys
from benchmarks.harness import memory_status
from mrf.cli import main
main(sys.argv[1:], standalone_mode=False)
print(memory_status("VmHWM"))
"""

Pages = dict[str, list[tuple[np.ndarray, np.ndarray]]]


def our_ink(page: np.ndarray, **options: object) -> np.ndarray:
    return mrf.binarize(page, **options).labels == 0


def peer_ink(name: str, page: np.ndarray) -> np.ndarray:
    binarization = doxapy.Binarization(getattr(doxapy.Binarization.Algorithms, name.upper()))
    binarization.initialize(page)
    binary = np.empty_like(page)
    binarization.to_binary(binary)
    return binary == 0


def rescaled(image: np.ndarray, factor: float) -> np.ndarray:
    size = [round(side * factor) for side in image.shape[::-1]]
    return np.array(Image.fromarray(image).resize(size, Image.Resampling.BICUBIC))


def sheet(shape: tuple[int, int]) -> np.ndarray:
    page = rescaled(mrf.read_image(mrf.sample("page")), 2)
    padding = [(0, max(0, side - own)) for side, own in zip(shape, page.shape, strict=True)]
    return np.pad(page, padding, "symmetric")[: shape[0], : shape[1]].copy()


def scores(find: Callable[[np.ndarray], np.ndarray], pages: Pages, factor: float = 1) -> list:
    """The mean of each year."""
    return [
        np.mean(
            [
                f_measure(find(rescaled(page, factor)), rescaled(truth, factor) < 128)
                for page, truth in year
            ]
        )
        for year in pages.values()
    ]


def quality(folder: Path) -> Iterator[Row]:
    def grey(path: Path) -> np.ndarray:
        with Image.open(path) as image:
            return np.array(image.convert("L"))

    pages = {
        year: [
            (grey(path), grey(path.with_stem(f"{path.stem}_truth")))
            for path in sorted(folder.glob(f"DIBCO{year}_*[0-9].png"))
        ]
        for year in WINNERS
    }
    sauvola = partial(peer_ink, "ISauvola")
    ours, off, peer, otsu = (
        scores(find, pages) for find in (our_ink, partial(our_ink, coupling=0), sauvola, otsu_ink)
    )
    cases = [*(f"DIBCO {year}" for year in WINNERS), "all 30 pages"]
    winners = [*(f"winner {score}, " for score in WINNERS.values()), ""]
    columns = ([*each, np.mean(each)] for each in (ours, off, peer, otsu))
    for case, winner, *row in zip(cases, winners, *columns, strict=True):
        rivals = f"{winner}doxapy ISauvola {row[2]:.1f}, Otsu {row[3]:.1f}"
        yield Row(f"F, {case}", f"{row[0]:.1f} (coupling off {row[1]:.1f})", rivals)
    for factor in (0.5, 2):
        mine, theirs = (np.mean(scores(find, pages, factor)) for find in (our_ink, sauvola))
        yield Row(f"F, rescaled by {factor}", f"{mine:.1f}", f"doxapy ISauvola {theirs:.1f}")
    yield from doubt([pair for year in pages.values() for pair in year])
    yield blanks([pair for year in pages.values() for pair in year])
    whole = [page for year in pages.values() for page, _ in year]
    ours, peer = (seconds(lambda f=f: list(map(f, whole)), 0) for f in (our_ink, sauvola))
    yield race("all 30 pages", ours, "doxapy ISauvola", peer)


def doubt(pages: list[tuple[np.ndarray, np.ndarray]]) -> Iterator[Row]:
    counts = []
    for page, truth in pages:
        result = mrf.binarize(page, method="gibbs")
        expected = np.minimum(result.marginals, 1 - result.marginals).sum(dtype=np.float64)
        counts.append((expected, np.count_nonzero(result.labels != (truth >= 128))))
    for name, half in (("fitted", counts[::2]), ("held-out", counts[1::2])):
        (expected, wrong), ratios = np.sum(half, axis=0), np.divide(*np.transpose(half))
        yield Row(
            f"wrong pixels by gibbs, the 15 {name} pages",
            f"{expected:,.0f} expected, {wrong:,.0f} found",
            ratio=f"{expected / wrong:.2f}; by page {ratios.min():.2f} to {ratios.max():.2f}",
        )


def blanks(pages: list[tuple[np.ndarray, np.ndarray]]) -> Row:
    crops = [
        page[top : top + CROP, left : left + CROP].copy()
        for page, truth in pages
        for top in range(0, len(page) - CROP + 1, CROP)
        for left in range(0, page.shape[1] - CROP + 1, CROP)
        if truth[top : top + CROP, left : left + CROP].min() >= 128
    ]
    ours, peer = (
        sum(not find(crop).any() for crop in crops)
        for find in (our_ink, partial(peer_ink, "ISauvola"))
    )
    case = f"wholly blank, of {len(crops)} crops with no ink"
    return Row(case, str(ours), f"doxapy ISauvola {peer}")


def methods() -> Iterator[Row]:
    page, truth = (mrf.read_image(mrf.sample(name)) for name in ("page", "page_truth"))
    for method in METHODS:
        call = partial(our_ink, page, method=method)
        score = f_measure(call(), truth == 0)
        yield Row(f"the sample by {method}", f"F {score:.1f} in {duration(seconds(call, 0.1))}")


def speed() -> Iterator[Row]:
    page = sheet(A4)
    ours = seconds(partial(our_ink, page), 1)
    for name in ("ISauvola", "Sauvola"):
        peer = seconds(partial(peer_ink, name, page))
        yield race("A4 at 300 dpi", ours, f"doxapy {name}", peer)
    yield scaling("binarize", *(partial(mrf.binarize, sheet(each)) for each in (TINY, A4, TENFOLD)))


def command(folder: Path) -> Iterator[Row]:
    def arguments(shape: tuple[int, int]) -> list[str]:
        path = folder / f"{shape[0]}.tif"
        mrf.write_image(path, sheet(shape))
        return ["binarize", str(path), "-o", str(folder / "out.png"), "-q"]

    calls = [partial(python, "-m", "mrf", *arguments(shape)) for shape in (TINY, A4, TENFOLD)]
    yield scaling("mrf binarize", *calls)
    pages = [sheet(shape) for shape in (TINY, A4, TENFOLD)]
    figure = folder / "figure.png"
    yield scaling(
        "plots.show of a page",
        *(partial(mrf.plots.show, mrf.binarize(page), page, path=figure) for page in pages),
    )
    for method in ("graph_cut", "gibbs"):
        peak = int(python("-c", PEAK, *arguments(A4), "--method", method))
        yield Row(f"memory of mrf binarize, A4, {method}", f"{peak / 1e6:.0f} MB")


def rows(data: Path | None) -> Iterator[Row]:
    if data is not None:
        yield from quality(data / "documents")
    yield from methods()
    yield from speed()
    with tempfile.TemporaryDirectory() as folder:
        yield from command(Path(folder))
