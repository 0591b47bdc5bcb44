"""`binarize`: prepare the page, let the trained field read it, and solve that."""

import numpy as np
from numpy.typing import ArrayLike

from mrf.checks import Array, Seed, real_array
from mrf.fields.trained.field import black_level, page_field
from mrf.fields.trained.network import MAX_COUPLING
from mrf.fields.two_level_page import TwoLevelPage
from mrf.imaging.channels import few_colours
from mrf.imaging.prepare import PreparedImage, prepare
from mrf.imaging.sample import Piece
from mrf.imaging.solve import Field, Inference, checked_coupling
from mrf.inference.methods import METHODS, WITHOUT_MARGINALS
from mrf.jobs.binarize.page import brightness
from mrf.jobs.binarize.result import Binarized
from mrf.jobs.binarize.strokes import Stroke, typical_stroke
from mrf.result import Progress, Result

_LEAST_CONTRAST = 0.05  # two closer levels are flat paper, rounded either way; a round value


def binarize(
    page: ArrayLike,
    *,
    method: str | None = None,
    sweeps: int | None = None,
    coupling: float | None = None,
    rng: Seed = 0,
    progress: Progress | None = None,
) -> Binarized:
    """Separate the ink of a scanned page from its paper, stains, shadows and show-through.

    A trained conditional random field reads the page. A blank page stays blank, and one of two
    well-separated levels comes back as it is.

    Parameters
    ----------
    page : array
        Dark or light writing, in any units: rows, columns and perhaps channels, which are grey or
        RGB, either with alpha or without. NaN or masked pixels take no part, and nor does padding.
    method : str, optional
        The name of an inference function; by default "mean_field".
    sweeps : int, optional
        The most sweeps for the method to run; for a sampler, those to keep.
    coupling : float, optional
        One Ising J, at least 0, in place of the trained couplings. 0 switches them off.
    rng : int or numpy.random.Generator
        For the methods that sample.
    progress : function, optional
        Called with a stage's name, the steps done and the steps in all.

    Returns
    -------
    Binarized
        ``labels`` are 0 for ink and 1 for paper.

    References
    ----------
    Domke (2013), Learning graphical model parameters with approximate marginal inference.

    Examples
    --------
    >>> import mrf
    >>> result = mrf.binarize(mrf.read_image(mrf.sample("page")))
    >>> truth = mrf.read_image(mrf.sample("page_truth"))
    >>> result.kind, bool((result.labels == truth).mean() > 0.97)
    ('scan', True)
    """
    method = "mean_field" if method is None else method
    inference = Inference.checked(method, METHODS, sweeps, rng, progress)
    coupling = checked_coupling(coupling)
    largest_coupling = MAX_COUPLING if coupling is None else coupling
    grey, inverted = brightness(real_array(page, "page"))
    image = prepare(grey)
    del grey  # the prepared image has its own copy, and a scan may be large

    field: Field
    if (paper := _two_level_paper(image)) is not None:
        field, kind, stroke = TwoLevelPage(paper, largest_coupling), "two-level", Stroke()
        marginals = None if method in WITHOUT_MARGINALS else paper.astype(np.float32)
        result = Result(labels=paper.astype(np.int8), marginals=marginals, converged=True)
    else:
        sample = image.sample().crop
        black = black_level(image, sample)
        field = trained = page_field(image, sample, black, coupling)
        result = inference.run(field)
        kind, stroke = "scan", typical_stroke(image, result.labels, black)
        inverted ^= trained.reader.scaling.knee < 0
    is_blank = bool(result.labels.all())
    return Binarized(
        labels=result.labels,
        marginals=result.marginals,
        method=method,
        sweeps=result.sweeps,
        converged=result.converged,
        kind="blank" if is_blank else kind,
        inverted=inverted and not is_blank,
        coupling=largest_coupling,
        _field=field,
        _grey=image.planes[0],
        **stroke._asdict(),
    )


def _two_level_paper(image: PreparedImage) -> Array | None:
    """For a page of one or two values, True where it is paper; otherwise None."""
    (grey,) = image.planes
    if grey.dtype == bool:
        return grey
    if (levels := few_colours(Piece(image.planes, image.mask))) is None:
        return None
    (dark,), (bright,) = levels[0], levels[-1]
    if dark == bright or float(dark) > max((1 - _LEAST_CONTRAST) * float(bright), 0):
        return np.ones(grey.shape, bool)
    return grey != dark
