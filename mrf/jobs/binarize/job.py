"""`binarize`: one survey of the whole page, then learning and inference a tile at a time."""

import threading
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from mrf.arrays import Tile, tiles
from mrf.checks import Array, Seed, children, finite_number, generator, real_array
from mrf.inference.methods import WITHOUT_MARGINALS, method_named, solve
from mrf.jobs.binarize.doubt import paper_chances
from mrf.jobs.binarize.inks import all_inks
from mrf.jobs.binarize.page import brightness, two_level_paper
from mrf.jobs.binarize.pen import COUPLING, Pen
from mrf.jobs.binarize.result import Binarized
from mrf.jobs.binarize.survey import Survey
from mrf.lattice import MAX_COUPLING
from mrf.models import Ising
from mrf.result import Progress
from mrf.runtime.threads import limit_threads, parallel_map, thread_count

_TILE = 1 << 19  # pixels: two tiles' planes stay in the cache, and the overlaps add about a sixth
_AT_ONCE = 4  # tiles in hand, which bounds the memory however many cores there are
_SWEEPS, _BURN_IN = 60, 10  # few, since the methods start from the cut that learning made


def binarize(
    page: ArrayLike,
    *,
    method: str | None = None,
    coupling: float | None = None,
    rng: Seed = 0,
    progress: Progress | None = None,
) -> Binarized:
    """Separate the ink of a scanned page from its paper, stains, shadows and show-through.

    The strokes' width, contrast and blur, the paper's brightness and the noise are measured on
    the page itself. Crisp pale ink beside darker ink is kept. A blank page stays blank, and one of
    two levels comes back as it is.

    Parameters
    ----------
    page : array
        Dark ink on lighter paper, in any units: rows, columns and perhaps channels, which are grey
        or RGB, either with alpha or without.
    method : str, optional
        The name of an inference function; by default "graph_cut".
    coupling : float, optional
        The Ising J, at least 0, between neighbours that no edge parts. 0 switches it off.
        By default it follows from the stroke width.
    rng : int or numpy.random.Generator
        For the methods that sample.
    progress : function, optional
        Called with a stage's name, the steps done and the steps in all.

    Returns
    -------
    Binarized
        ``labels`` are 0 for ink and 1 for paper.

    Examples
    --------
    >>> import mrf
    >>> result = mrf.binarize(mrf.read_image(mrf.sample("page")))
    >>> truth = mrf.read_image(mrf.sample("page_truth"))
    >>> result.kind, bool((result.labels == truth).mean() > 0.97)
    ('scan', True)
    """
    method_named(method := "graph_cut" if method is None else method)
    if coupling is not None:
        coupling = finite_number(coupling, "coupling", 0, MAX_COUPLING / 2)
    rng, array = generator(rng), real_array(page, "page")
    grey = brightness(array)
    if (paper := two_level_paper(grey, array.dtype)) is not None:
        return _as_it_is(paper, method, COUPLING if coupling is None else coupling)

    _keep_freed_memory()
    survey = Survey.of(grey, Pen.of(grey))
    pen = survey.pen
    coupling = pen.coupling if coupling is None else coupling
    labels, marginals = _solve(survey, coupling, method, rng, progress)
    is_blank = bool(labels.all())
    has_writing = pen.is_measured and not is_blank
    return Binarized(
        labels=labels,
        marginals=marginals,
        kind="blank" if is_blank else "scan",
        stroke_width=pen.width if has_writing else None,
        contrast=pen.contrast if has_writing else None,
        blur=pen.blur if has_writing else None,
        method=method,
        coupling=coupling,
        _build_model=partial(_whole_model, survey, coupling),
    )


def _as_it_is(paper: Array, method: str, coupling: float) -> Binarized:
    return Binarized(
        labels=paper.astype(np.int8),
        marginals=None if method in WITHOUT_MARGINALS else paper.astype(np.float32),
        kind="blank" if paper.all() else "two-level",
        method=method,
        coupling=coupling,
        _build_model=partial(_pinned, paper, coupling),
    )


def _pinned(paper: Array, coupling: float) -> Ising:
    return Ising(np.where(paper, np.float32(np.inf), np.float32(-np.inf)), coupling)


def _keep_freed_memory() -> None:
    """Have each tile reuse the last one's pages, since fresh ones cost as much as the work.

    glibc keeps up to twice the largest block under 32 MiB that was ever freed; see mallopt(3).
    """
    np.empty(31 << 20, np.uint8)


def _tiles(survey: Survey) -> list[Tile]:
    # An overlap of a few strokes shows a tile enough of each mark that its border cuts.
    return tiles(survey.grey.shape, _TILE, min(round(4 * survey.pen.width) + 8, 128))


def _solve(
    survey: Survey,
    coupling: float,
    method: str,
    rng: np.random.Generator,
    progress: Progress | None,
) -> tuple[Array, Array | None]:
    """The page's labels and marginals. Nothing else of its size is made."""
    shape, parts = survey.grey.shape, _tiles(survey)
    labels = np.empty(shape, np.int8)
    marginals = None if method in WITHOUT_MARGINALS else np.empty(shape, np.float32)
    lock, finished = threading.Lock(), iter(range(1, len(parts) + 1))

    def fill(tile: Tile, own: np.random.Generator) -> None:
        terms, found = all_inks(survey, tile.outer, coupling).learned()
        if method != "graph_cut":
            result = solve(
                terms.model(), method, init=found, sweeps=_SWEEPS, burn_in=_BURN_IN, rng=own
            )
            found = result.labels
            if marginals is not None and result.marginals is not None:
                chances = paper_chances(terms, result.marginals)
                marginals[tile.core], found = chances[tile.inner], chances > 0.5
        labels[tile.core] = found[tile.inner]
        if progress is not None:
            with lock:
                progress(method, next(finished), len(parts))

    with limit_threads(min(thread_count(), _AT_ONCE)):
        parallel_map(lambda pair: fill(*pair), zip(parts, children(rng, len(parts)), strict=True))
    return labels, marginals


def _whole_model(survey: Survey, coupling: float) -> Ising:
    """The tiles' fields side by side. They are learned again, since keeping them is dearer."""
    planes = [np.empty(survey.grey.shape, np.float32) for _ in range(3)]
    for tile in _tiles(survey):
        terms, _ = all_inks(survey, tile.outer, coupling).learned()
        for whole, part in zip(planes, (terms.field, *terms.couplings), strict=True):
            whole[tile.core] = part[tile.inner]
    return Ising(planes[0], planes[1:])
