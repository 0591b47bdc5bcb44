"""Scanned pages, scored by the mean F-measure of the ink.

The shipped weights were trained on all these pages, so these scores flatter them;
[training.md](training.md) has those of weights that had not seen three of the collections. Rescaled
pages are scored against a truth rescaled alike. "Errors" is the number of wrong pixels over the
number that the marginals expect, for the median page. The scores by method are on every eighth
page. The crops are the 200×200 squares of a grid whose truth has no ink; many hold show-through,
rules or blots.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import mrf
from benchmarks.binarize import our_ink, peer_ink, rescaled
from benchmarks.cut_out_accuracy import VARIANTS, by_method
from benchmarks.harness import Row
from mrf.jobs.scores import f_measure

LEFT_OUT = ("DIBCO2011", "DIBCO2012", "MCSset2019")
CROP = 200

Pages = list[tuple[np.ndarray, np.ndarray]]
sauvola = partial(peer_ink, "ISauvola")


def collections(folder: Path) -> dict[str, Pages]:
    found: dict[str, Pages] = {}
    for path in sorted(folder.glob("*[0-9].png")):
        files = path, path.with_stem(f"{path.stem}_truth")
        page, truth = (np.array(Image.open(each).convert("L")) for each in files)
        found.setdefault(path.name.partition("_")[0], []).append((page, truth))
    return found


def score(find: Callable[[np.ndarray], np.ndarray], pages: Pages, factor: float = 1) -> float:
    resized = ((rescaled(page, factor), rescaled(truth, factor)) for page, truth in pages)
    return float(np.mean([f_measure(find(page), truth < 128) for page, truth in resized]))


def collection_row(name: str, pages: Pages) -> Row:
    scores, errors = [], []
    for page, truth in pages:
        result = mrf.binarize(page)
        scores.append(f_measure(result.labels == 0, truth < 128))
        expected = np.minimum(result.marginals, 1 - result.marginals).sum(dtype=np.float64)
        errors.append(np.count_nonzero(result.labels != (truth >= 128)) / expected)
    peer = f"doxapy ISauvola {score(sauvola, pages):.1f}"
    return Row(name, f"{np.mean(scores):.1f}", peer, f"errors {np.median(errors):.2f}")


def blanks(name: str, pages: Pages) -> Row:
    crops = [
        page[top : top + CROP, left : left + CROP].copy()
        for page, truth in pages
        for top in range(0, len(page) - CROP + 1, CROP)
        for left in range(0, page.shape[1] - CROP + 1, CROP)
        if truth[top : top + CROP, left : left + CROP].min() >= 128
    ]
    ours, peer = (sum(not find(crop).any() for crop in crops) for find in (our_ink, sauvola))
    case = f"{name}: wholly blank, of {len(crops)} crops with no ink"
    return Row(case, str(ours), f"doxapy ISauvola {peer}")


def rows(data: Path | None) -> Iterator[Row]:
    if data is None:
        return
    sets = collections(data / "documents")
    for name, pages in sets.items():
        yield collection_row(name, pages)
    three = [sets[name] for name in LEFT_OUT]
    sizes = [np.mean([score(our_ink, pages, factor) for pages in three]) for factor in (0.5, 1, 2)]
    case = "2011, 2012 and MCS"
    yield Row(f"{case} at half, full and double size", ", ".join(f"{each:.1f}" for each in sizes))
    pages = [pair for own in three for pair in own]
    each = [score(partial(our_ink, **options), pages[::8]) for options in VARIANTS.values()]
    yield Row(f"{case} by method", by_method([each], 1))
    yield blanks(case, pages)
    pages = [pair for year in (2009, 2016, 2018) for pair in sets[f"DIBCO{year}"]]
    yield blanks("2009, 2016 and 2018", pages)
