"""`binarize`: one data term for the whole page, then learning and inference a tile at a time."""

import threading
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from mrf.arrays import Tile, tiles
from mrf.checks import Array, Seed, finite_number, generator, real_array
from mrf.inference.methods import WITHOUT_MARGINALS, method_named, solve
from mrf.jobs.binarize.inks import page_terms
from mrf.jobs.binarize.page import brightness, two_level_paper
from mrf.jobs.binarize.pen import COUPLING, Pen
from mrf.jobs.binarize.result import Binarized
from mrf.jobs.binarize.terms import PageTerms, page_model
from mrf.lattice import MAX_COUPLING
from mrf.models import Ising
from mrf.result import Progress, Result
from mrf.runtime.threads import limit_threads, parallel_map, thread_count

_TILE = 1 << 20
# Tiles in hand at once, which bounds the memory however many cores there are.
_CUTS_AT_ONCE, _OTHERS_AT_ONCE = 3, 2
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
    >>> result = binarize(mrf.read_image(mrf.sample("page")))
    >>> truth = mrf.read_image(mrf.sample("page_truth"))
    >>> result.kind, bool(np.mean(result.labels == truth) > 0.97)
    ('scan', True)
    """
    method_named(method := "graph_cut" if method is None else method)
    if coupling is not None:
        coupling = finite_number(coupling, "coupling", 0, MAX_COUPLING / 2)
    rng, array = generator(rng), real_array(page, "page")
    grey = brightness(array)
    if (paper := two_level_paper(grey, array.dtype)) is not None:
        return _as_it_is(paper, method, COUPLING if coupling is None else coupling)

    terms = page_terms(grey, Pen.of(grey), coupling)
    del grey
    labels, marginals = _solve_page(terms, method, rng, progress)
    pen, is_blank = terms.pen, bool(labels.all())
    has_writing = pen.is_measured and not is_blank
    return Binarized(
        labels=labels,
        marginals=marginals,
        kind="blank" if is_blank else "scan",
        stroke_width=pen.width if has_writing else None,
        contrast=pen.contrast if has_writing else None,
        blur=pen.blur if has_writing else None,
        method=method,
        coupling=terms.coupling,
        _build_model=partial(page_model, terms.field, terms.bonds, terms.coupling),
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


def _solve_page(
    terms: PageTerms, method: str, rng: np.random.Generator, progress: Progress | None
) -> tuple[Array, Array | None]:
    """The labels and the marginals. The pins that the tiles learn are left in the page's field."""
    shape = terms.field.shape
    labels, pinned = np.empty(shape, np.int8), np.empty(shape, bool)
    marginals = None if method in WITHOUT_MARGINALS else np.empty(shape, np.float32)
    parts = tiles(shape, _TILE, min(round(4 * terms.pen.width) + 8, 128))
    lock, finished = threading.Lock(), iter(range(1, len(parts) + 1))

    def fill(tile: Tile, seed: int) -> None:
        result, pins = _solve_tile(terms.within(tile.outer), method, seed)
        labels[tile.core], pinned[tile.core] = result.labels[tile.inner], pins[tile.inner]
        if marginals is not None and result.marginals is not None:
            marginals[tile.core] = result.marginals[tile.inner]
        if progress is not None:
            with lock:
                progress(method, next(finished), len(parts))

    seeds = rng.integers(1 << 62, size=len(parts)).tolist()
    at_once = _CUTS_AT_ONCE if method == "graph_cut" else _OTHERS_AT_ONCE
    with limit_threads(min(thread_count(), at_once)):
        parallel_map(lambda pair: fill(*pair), zip(parts, seeds, strict=True))
    terms.field[pinned] = np.inf
    return labels, marginals


def _solve_tile(terms: PageTerms, method: str, seed: int) -> tuple[Result, Array]:
    terms, best = terms.learned()
    pins = terms.field == np.inf
    if method == "graph_cut":
        return Result(labels=best), pins
    return solve(terms.model(), method, init=best, sweeps=_SWEEPS, burn_in=_BURN_IN, rng=seed), pins
