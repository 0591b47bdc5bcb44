"""The public `denoise`."""

import copy
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from mrf.arrays import UNSTATED, checked_channel_axis
from mrf.checks import Array, Seed, boolean_mask, generator, is_lazy, real_array
from mrf.jobs.denoise import blocks
from mrf.jobs.denoise.channels import (
    both,
    hides_filler,
    is_grey,
    refuse_infinity,
    within_margins,
    within_padding,
    without_filler,
)
from mrf.jobs.denoise.fitting import fit_two_levels
from mrf.jobs.denoise.options import Options
from mrf.jobs.denoise.palette import differs, few_colours
from mrf.jobs.denoise.posterior import Posterior
from mrf.jobs.denoise.restoring import Restored, restore
from mrf.jobs.denoise.result import Denoised
from mrf.jobs.denoise.sample import Regions
from mrf.jobs.denoise.start import CoarseField, thumbnail_step
from mrf.jobs.denoise.two_levels import TwoLevelField
from mrf.learning.noise import Gaussian, Noise
from mrf.plumbing.blas import one_blas_thread
from mrf.result import Progress

if TYPE_CHECKING:
    from mrf.jobs.denoise.restoring import Learned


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
        is alpha, and is kept as it is.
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
    lazy = is_lazy(image)
    array: Array = blocks.unmasked(image) if lazy else real_array(image, "image")
    axis = checked_channel_axis(array.shape, channel_axis)
    everything = array[..., None] if axis is None else np.moveaxis(array, axis, -1)
    has_alpha = axis == array.ndim - 1 and array.shape[-1] in (2, 4)
    channels = used = everything.shape[-1] - has_alpha
    if not lazy and np.ndim(levels) < 2 and is_grey(everything[..., :channels]):  # type: ignore[arg-type]
        used = 1
    options = Options.checked(
        kind=kind,
        method=method,
        prior=prior,
        sweeps=sweeps,
        noise=noise,
        strength=strength,
        levels=levels,
        coupling=coupling,
        neighbours=neighbours,
        channels=used,
        dtype=array.dtype,
    )
    run = _denoise_lazily if lazy else _denoise_in_memory
    learned, restored, posterior = run(
        everything, used, has_alpha, mask, options, generator(rng), progress
    )

    parts = [restored.image] * (channels // used) + [everything[..., -1:]] * has_alpha
    whole = np.concatenate(parts, axis=-1).astype(parts[0].dtype) if len(parts) > 1 else parts[0]
    if (std := restored.std) is not None:
        parts = [std] * (channels // used) + [np.zeros_like(std[..., :1])] * has_alpha
        std = np.concatenate(parts, axis=-1) if len(parts) > 1 else std
        std = std[..., 0] if axis is None else np.moveaxis(std, -1, axis)
    return Denoised(
        image=whole[..., 0] if axis is None else np.moveaxis(whole, -1, axis),
        kind="binary" if isinstance(learned, TwoLevelField) else "photo",
        noise=options.noise or _learned_noise(learned),
        learned=learned,
        method=_method(learned, options),
        labels=restored.labels,
        marginals=restored.marginals,
        sweeps=restored.sweeps,
        converged=restored.converged,
        std=std,
        _field=posterior,
    )


def _denoise_in_memory(
    everything: Array,
    channels: int,
    has_alpha: bool,
    mask: ArrayLike | None,
    options: Options,
    rng: np.random.Generator,
    progress: Progress | None,
) -> "tuple[Learned, Restored, Posterior | None]":
    pixels = everything[..., :channels]
    alpha = everything[..., -1] if has_alpha else None
    inside = without_filler(pixels, alpha, boolean_mask(mask, pixels.shape[:-1]))
    within = None
    if inside is None:
        inside = within_padding(pixels)
        within = within_margins(pixels)
    learned = _learn(pixels, inside, within, Regions.of(pixels.shape[:-1]), options, rng, progress)
    if within is not None and isinstance(learned, TwoLevelField) and options.levels is None:
        # A margin of neither level is padding.
        dark, bright = (differs(pixels, colour) for colour in learned.colours)
        if (padding := dark & bright & ~within).any():
            inside = both(inside, ~padding)
    thin = (slice(None, None, thumbnail_step(pixels.shape[:-1])),) * (pixels.ndim - 1)
    coarse = _coarse_field(learned, pixels, pixels[thin], None if inside is None else inside[thin])
    restored = restore(learned, pixels, inside, options, coarse, rng, progress)
    return learned, restored, _kept(learned, pixels, inside)


def _denoise_lazily(
    everything: Array,
    channels: int,
    has_alpha: bool,
    mask: ArrayLike | None,
    options: Options,
    rng: np.random.Generator,
    progress: Progress | None,
) -> "tuple[Learned, Restored, Posterior | None]":
    everything, inside = blocks.aligned(everything, mask)
    pixels = everything[..., :channels]
    within = None
    if mask is None:
        inside, within = blocks.searched(pixels, within_padding, within_margins)
    (fetched, in_sample), regions, thumbnail = blocks.fetch_sample(everything, both(inside, within))
    sample = fetched[..., :channels]
    if has_alpha and hides_filler(sample, fetched[..., -1], in_sample):
        inside = both(inside, everything[..., -1] != 0)
        in_sample = both(in_sample, fetched[..., -1] != 0)
    learned = _learn(sample, in_sample, None, regions, options, rng, progress)
    two_valued = options.levels is None and few_colours(sample, in_sample) is not None
    coarse = _coarse_field(learned, pixels, thumbnail, None)
    restored = blocks.restore_lazily(learned, pixels, inside, options, coarse, two_valued, rng)
    return learned, restored, _kept(learned, pixels, inside)


def _kept(learned: "Learned", pixels: Array, mask: Array | None) -> Posterior | None:
    """What the result builds its model from: copies, since the caller may change the originals."""
    if not isinstance(learned, TwoLevelField):
        return None
    return Posterior(learned, pixels.copy(), None if mask is None else mask.copy())


@one_blas_thread()
def _learn(
    pixels: Array,
    mask: Array | None,
    within: Array | None,
    regions: Regions,
    options: Options,
    rng: np.random.Generator,
    progress: Progress | None,
) -> "Learned":
    refuse_infinity(pixels, mask)
    # Learning draws from a copy, so that what follows gets the caller's seed unused.
    own = copy.deepcopy(rng)
    if options.kind != "photo" and (
        found := fit_two_levels(pixels, both(mask, within), regions, options, own, progress)
    ):
        return found
    from mrf.photo.field import learn_patch_field

    sigma = options.noise.sigma if isinstance(options.noise, Gaussian) else None
    return learn_patch_field(pixels, sigma=sigma, strength=options.strength, mask=mask, rng=rng)


def _coarse_field(
    learned: "Learned", pixels: Array, thumbnail: Array, mask: Array | None
) -> CoarseField | None:
    """None where there are no holes to fill."""
    if not isinstance(learned, TwoLevelField) or pixels.dtype.kind != "f":
        return None
    if not np.isnan(thumbnail).any():
        return None
    field = learned.likelihood_field(thumbnail)
    field = field if mask is None else np.where(mask, field, 0)
    return CoarseField.of(field, thumbnail_step(pixels.shape[:-1]))


def _method(learned: "Learned", options: Options) -> str | None:
    if not isinstance(learned, TwoLevelField):
        return None
    return options.method if learned.patterns is None or learned.patterns.exact else "adaptive_scan"


def _learned_noise(learned: "Learned") -> Noise:
    if isinstance(learned, TwoLevelField):
        return learned.noise
    return Gaussian(learned.sigma, min(1.0, learned.summary()["impulse_rate"]))
