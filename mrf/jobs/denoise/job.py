"""The public `denoise`."""

import copy
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from mrf.arrays import UNSTATED, checked_channel_axis
from mrf.checks import Array, Seed, boolean_mask, generator, is_lazy, real_array
from mrf.imaging.padding import without_padding
from mrf.jobs.denoise import blocks
from mrf.jobs.denoise.channels import hides_filler, is_grey, opaque, refuse_infinity
from mrf.jobs.denoise.fitting import fit_two_levels
from mrf.jobs.denoise.margins import within_margins
from mrf.jobs.denoise.options import Options
from mrf.jobs.denoise.palette import differs, few_colours
from mrf.jobs.denoise.posterior import Posterior
from mrf.jobs.denoise.restoring import Restored, restore
from mrf.jobs.denoise.result import Denoised
from mrf.jobs.denoise.sample import Scope
from mrf.jobs.denoise.start import Backdrop, thumbnail_step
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
    """Restore a noisy two-level image or photograph, learning all that is not given from it.

    Parameters
    ----------
    image : array or Dask array
        A signal, an image or a volume, of any real dtype. NaN or masked pixels are filled in.
    kind : "auto", "binary" or "photo"
        "auto" chooses binary only where two levels predict the pixels better than smooth greys do.
        ``method``, ``prior``, ``sweeps``, ``levels``, ``coupling``, ``neighbours`` or a `Flip`
        implies "binary".
    method : str, optional
        The name of an inference function, which is also the E step of the learning. The default is
        "gibbs"; under patterns it is a slightly approximate sampler, reported as "adaptive_scan".
        Given ``noise`` and ``coupling``, the answer is that function's on ``.model``.
    prior : "auto", "pairwise" or "patterns"
        "patterns" adds a score for each 3×3 pattern to the couplings; it is for Gibbs sampling of
        a plane. "auto" takes it unless ``method``, ``coupling`` or ``neighbours`` is given, or the
        image has little outline.
    sweeps : int, optional
        The most sweeps for the method to run; for a sampler, those to keep.
    noise : Flip or Gaussian, optional
    strength : float, optional
        Scales a photograph's noise, from 0.01 to 100: more than 1 smooths more. It implies "photo".
    levels : (dark, bright), optional
        Two numbers, or two colours.
    coupling : float, optional
        The nearest-neighbour Ising J. Any further neighbours get J over their squared distance.
    neighbours : 4, 8, 24 or 44, optional
        The default is 44; with ``coupling`` it is 4, and for methods that need it, 4 or 8.
    mask : array of bool, optional
        True where a pixel takes part. The others come back unchanged. Without it, so does any
        padding of an array in memory: a constant border round noisy data.
    channel_axis : int or None
        Needed where the last of three axes has length 3 or 4: None says that it is a volume. Of 2
        or 4 channels along the last axis, the last is alpha, and is kept as it is.
    rng : int or numpy.random.Generator
    progress : function, optional
        Called with a stage's name, the steps done and the steps in all.

    Examples
    --------
    >>> import numpy as np, mrf
    >>> clean = np.zeros((64, 64), np.uint8)
    >>> clean[16:48, 16:48] = 255
    >>> flipped = np.random.default_rng(0).random(clean.shape) < 0.1
    >>> result = mrf.denoise(np.where(flipped, 255 - clean, clean))
    >>> result.kind, round(result.noise.rate, 1), bool(np.mean(result.image != clean) < 0.01)
    ('binary', 0.1, True)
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
    pixels, inside = everything[..., :channels], boolean_mask(mask, everything.shape[:-1])
    if mask is None:
        inside = without_padding(np.moveaxis(pixels, -1, 0))
    if has_alpha and hides_filler(pixels, everything[..., -1], inside):
        inside = opaque(everything[..., -1], inside)
    within = within_margins(pixels) if mask is None else None
    learned = _learn(pixels, inside, within, Scope.of(pixels.shape[:-1]), options, rng, progress)
    if within is not None and isinstance(learned, TwoLevelField) and options.levels is None:
        # A margin of neither level is padding.
        dark, bright = (differs(pixels, colour) for colour in learned.colours)
        padding = dark & bright & ~within
        if padding.any():
            inside = ~padding if inside is None else inside & ~padding
    thin = (slice(None, None, thumbnail_step(pixels.shape[:-1])),) * (pixels.ndim - 1)
    backdrop = _backdrop(learned, pixels, pixels[thin], None if inside is None else inside[thin])
    restored = restore(learned, pixels, inside, options, backdrop, rng, progress)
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
    (fetched, in_sample), scope, thumbnail = blocks.fetch_sample(everything, inside)
    pixels, sample = everything[..., :channels], fetched[..., :channels]
    if has_alpha and hides_filler(sample, fetched[..., -1], in_sample):
        inside, in_sample = opaque(everything[..., -1], inside), opaque(fetched[..., -1], in_sample)
    within = within_margins(sample) if in_sample is None else None
    learned = _learn(sample, in_sample, within, scope, options, rng, progress)
    two_valued = options.levels is None and few_colours(sample, in_sample) is not None
    backdrop = _backdrop(learned, pixels, thumbnail, None)
    restored = blocks.restore_lazily(learned, pixels, inside, options, backdrop, two_valued, rng)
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
    scope: Scope,
    options: Options,
    rng: np.random.Generator,
    progress: Progress | None,
) -> "Learned":
    refuse_infinity(pixels, mask)
    # Learning draws from a copy, so that what follows gets the caller's seed unused.
    own = copy.deepcopy(rng)
    taught = mask
    if within is not None:
        taught = within if mask is None else within & mask
    if options.kind != "photo" and (
        found := fit_two_levels(pixels, taught, scope, options, own, progress)
    ):
        return found
    from mrf.photo.field import learn_patch_field

    sigma = options.noise.sigma if isinstance(options.noise, Gaussian) else None
    return learn_patch_field(pixels, sigma=sigma, strength=options.strength, mask=mask, rng=rng)


def _backdrop(
    learned: "Learned", pixels: Array, thumbnail: Array, mask: Array | None
) -> Backdrop | None:
    """None where there are no holes to fill."""
    if not isinstance(learned, TwoLevelField) or pixels.dtype.kind != "f":
        return None
    if not np.isnan(thumbnail).any():
        return None
    field = learned.evidence(thumbnail)
    field = field if mask is None else np.where(mask, field, 0)
    return Backdrop.of(field, thumbnail_step(pixels.shape[:-1]))


def _method(learned: "Learned", options: Options) -> str | None:
    if not isinstance(learned, TwoLevelField):
        return None
    return options.method if learned.patterns is None or learned.patterns.exact else "adaptive_scan"


def _learned_noise(learned: "Learned") -> Noise:
    if isinstance(learned, TwoLevelField):
        return learned.noise
    return Gaussian(learned.sigma, min(1.0, learned.summary()["impulse_rate"]))
