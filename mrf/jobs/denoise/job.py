"""The public `denoise`."""

import numpy as np
from numpy.typing import ArrayLike

from mrf.arrays import UNSTATED, checked_channel_axis
from mrf.checks import Array, Seed, finite_number, generator, is_lazy, real_array
from mrf.fields.two_level.settings import Settings
from mrf.imaging.channels import Channels
from mrf.imaging.lazy import prepare_lazily
from mrf.jobs.denoise.lazy import run_lazily
from mrf.jobs.denoise.result import Denoised
from mrf.jobs.denoise.steps import Job
from mrf.learning.noise import Flip, Noise
from mrf.result import Progress

KINDS = ("auto", "binary", "photo")


def denoise(
    image: ArrayLike,
    *,
    kind: str = "auto",
    method: str | None = None,
    prior: str = "auto",
    sweeps: int | None = None,
    noise: Noise | None = None,
    strength: float | None = None,
    levels: ArrayLike | None = None,
    coupling: float | None = None,
    neighbours: int | None = None,
    mask: ArrayLike | None = None,
    channel_axis: int | None = UNSTATED,
    rng: Seed = 0,
    progress: Progress | None = None,
) -> Denoised:
    """Restore a noisy two-level image or photograph, learning from it all that is not given.

    An image whose clean form has two levels, such as a scan or a mask, gets a Markov random field
    over its labels. Any other gets a field over overlapping patches, under a noise model that
    covers cameras, compression and photon counts.

    Parameters
    ----------
    image : array or Dask array
        A signal, an image or a volume, of any real dtype. NaN pixels, and those that a masked
        array hides, are missing and are filled in.
    kind : "auto", "binary" or "photo"
        "auto" chooses binary only if no region of the image is better predicted by other greys.
        ``method``, ``prior``, ``sweeps``, ``levels``, ``coupling``, ``neighbours`` or a `Flip`
        implies "binary".
    method : str, optional
        "gibbs", "mean_field", "icm", "belief_propagation", "swendsen_wang" or "graph_cut". It is
        also the E step of the learning. The default is Gibbs sampling; under patterns it is a
        slightly approximate sampler, reported as "adaptive_scan". Given ``noise`` and
        ``coupling``, the answer is just what that method returns on the result's ``model``.
    prior : "auto", "pairwise" or "patterns"
        "patterns" adds a score for each 3×3 pattern to the couplings; it is for Gibbs sampling of
        a plane. "auto" takes it unless ``method``, ``coupling`` or ``neighbours`` is given, or the
        image has little outline.
    sweeps : int, optional
        The most sweeps for the method to run; for a sampler, those to keep.
    noise : Flip or Gaussian, optional
        The noise, in the image's units, if it is known.
    strength : float, optional
        Scales the standard deviation of a photograph's noise, from 0.01 to 100: more than 1
        smooths more. It implies "photo".
    levels : (dark, bright), optional
        The two true levels, as numbers or as colours.
    coupling : float, optional
        The nearest-neighbour Ising J. Any further neighbours get J over their squared distance.
    neighbours : 4, 8, 24 or 44, optional
        How many pixels each one is coupled to. The default is 44; it is 8 for the graph cut, and 4
        with ``coupling``, belief propagation or Swendsen-Wang.
    mask : array of bool, optional
        True where a pixel takes part. The others come back unchanged. Without a mask, so does any
        padding: a constant border round noisy data.
    channel_axis : int or None
        The axis of the colours. It is needed where the last of three axes has length 3 or 4, and
        None then says that the array is a volume. Of 2 or 4 channels along the last axis, the last
        is alpha, and is kept as it is unless the image is two colours that differ in it.
    rng : int or numpy.random.Generator
        The seed. The number of threads does not change the result.
    progress : function, optional
        Called with a stage's name, the steps done and the steps in all.

    Returns
    -------
    Denoised
        The restored ``image`` and what was learned. Two levels come with ``marginals``, and a
        photograph with ``std``.

    References
    ----------
    .. [1] C. M. Bishop, Pattern Recognition and Machine Learning, section 8.3.3, Springer, 2006.
    .. [2] D. Zoran and Y. Weiss, "From learning models of natural image patches to whole image
       restoration", ICCV, 2011.
    .. [3] M. Lebrun, A. Buades and J.-M. Morel, "A nonlocal Bayesian image denoising algorithm",
       SIAM Journal on Imaging Sciences 6(3), 2013.

    Examples
    --------
    >>> import numpy as np, mrf
    >>> clean = np.zeros((64, 64), np.uint8)
    >>> clean[16:48, 16:48] = 255
    >>> result = mrf.denoise(mrf.corrupt(clean, mrf.Flip(0.1)))
    >>> result.kind, round(result.noise.rate, 1), bool(np.mean(result.image != clean) < 0.01)
    ('binary', 0.1, True)

    >>> waves = 100 * np.sin(np.arange(96) / 8) * np.ones((96, 1))
    >>> result = mrf.denoise(mrf.corrupt(waves, mrf.Gaussian(20)))
    >>> result.kind, round(result.noise.sigma, -1), bool(np.std(result.image - waves) < 4)
    ('photo', 20.0, True)
    """
    for_two_levels = {
        "method": method,
        "prior": None if prior == "auto" else prior,
        "sweeps": sweeps,
        "levels": levels,
        "coupling": coupling,
        "neighbours": neighbours,
        "Flip": noise if isinstance(noise, Flip) else None,
    }
    given = [name for name, value in for_two_levels.items() if value is not None]
    kind = _implied_kind(kind, given, strength is not None)
    strength = 1 if strength is None else finite_number(strength, "strength", 0.01, 100)

    if is_lazy(image):
        axis = checked_channel_axis(np.shape(image), channel_axis)
        planes, mask = prepare_lazily(image, axis, mask)
    else:
        array: Array = real_array(image, "image")
        axis = checked_channel_axis(array.shape, channel_axis)
        planes = array[None] if axis is None else np.moveaxis(array, axis, 0)
    channels = Channels.of(planes, axis, may_merge=np.ndim(levels) < 2)  # type: ignore[arg-type]
    settings = Settings.checked(
        channels.picture, method, prior, sweeps, noise, levels, coupling, neighbours
    )
    job = Job(kind, settings, strength, generator(rng), progress)
    found = run_lazily(job, channels, mask) if is_lazy(image) else job.run(channels, mask)

    return Denoised(
        image=channels.joined(found.image),
        std=None if found.std is None else channels.joined(found.std, is_std=True),
        kind="photo" if found.posterior is None else "binary",
        noise=noise or found.learned.noise,
        learned=found.learned,
        method=None if found.posterior is None else found.posterior.method,
        labels=found.labels,
        marginals=found.marginals,
        sweeps=found.sweeps,
        converged=found.converged,
        _field=found.posterior,
    )


def _implied_kind(kind: str, for_two_levels: list[str], has_strength: bool) -> str:
    """``for_two_levels`` names the options given that a photograph has no use for."""
    if kind not in KINDS:
        raise ValueError(f"kind must be one of {', '.join(KINDS)}; got {kind!r}")
    if for_two_levels and kind == "photo":
        raise ValueError(f"{for_two_levels[0]} is for two-level images, but kind is 'photo'")
    if has_strength and (for_two_levels or kind == "binary"):
        other = for_two_levels[0] if for_two_levels else "kind='binary'"
        raise ValueError(f"strength is for photographs, but {other} is for two levels")
    return "photo" if has_strength else "binary" if for_two_levels else kind
