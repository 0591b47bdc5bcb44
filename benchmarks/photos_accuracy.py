"""The quality of `mrf.denoise` on photographs, where it learns the kind, the noise and the prior.

The peer is scikit-image's `denoise_nl_means(y, 7, 11, h=0.55σ, sigma=σ)`, which is told σ. Noise is
Gaussian and unclipped on the 0-255 scale unless a row says otherwise. Quality is the mean PSNR. The
grey set is Set12 and the colour set every third GrabCut photograph. The filters' constants were
chosen on images from both, and the test for compressed noise on the 256² images of Set12.

Real noise is scored against a mean of many shots. The noise model's constants were chosen on all of
`dslr`, on the first, third, fifth… image of `jpeg`, `widefield` and Set12, on the last two of
`fluorescence`, and on simulated noise. "Held out" rows use other images, or other crops. Rows
against the best blur pass `kind="photo"`, and compare the brightness with the input's.

The small crops are 64 to 180 pixels a side, from 27 pictures and from real camera noise. Many are
all texture. They are clean, or have white, Poisson, JPEG, demosaiced or enlarged noise, and pass
`kind="photo"`. The model of texture was chosen on half of the pictures, and these are the rest.
Some micrographs have noise of their own, whose removal counts as a loss.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage.restoration import denoise_nl_means

import mrf
from benchmarks.harness import ROOT, Row
from benchmarks.photo_crops import as_bytes, as_jpeg, cases, demosaiced
from mrf.checks import Array
from mrf.plots.style import new_figure, save

Filter = Callable[[Array], Array]


REAL_SETS = {
    "dslr": np.s_[:0],
    "jpeg": np.s_[1::2],
    "fluorescence": np.s_[:1],
    "widefield": np.s_[1::2],
}
"""Each set of real noise, and its held-out images."""


def denoised(image: Array, kind: str = "auto") -> mrf.Denoised:
    return mrf.denoise(image, kind=kind, channel_axis=-1 if image.ndim == 3 else None)


def ours(image: Array) -> Array:
    return denoised(image).image


def non_local_means(sigma: float) -> Filter:
    return lambda image: denoise_nl_means(
        image.astype(float),
        7,
        11,
        0.55 * sigma,
        sigma=sigma,
        channel_axis=-1 if image.ndim == 3 else None,
    )


def psnr(estimate: Array, clean: Array) -> float:
    return float(
        10 * np.log10(255**2 / max(np.mean(np.square(estimate - clean.astype(float))), 1e-6))
    )


def with_noise(clean: Array, sigma: float) -> Array:
    return clean + np.random.default_rng(clean.shape).normal(0, sigma, clean.shape)


def with_impulses(clean: Array) -> Array:
    draws = np.random.default_rng(0).random(clean.shape)
    return as_bytes(np.where(draws < 0.05, 0, np.where(draws < 0.1, 255, clean)))


def quality(case: str, cleans: list[Array], corrupt: Filter, peer_name: str, peer: Filter) -> Row:
    mine, theirs = (
        np.mean([psnr(method(corrupt(clean)), clean) for clean in cleans])
        for method in (ours, peer)
    )
    return Row(case, f"{mine:.2f} dB", f"{peer_name} {theirs:.2f} dB", f"{mine - theirs:+.2f} dB")


def real_rows(folder: Path) -> Iterator[Row]:
    for name, held_out in REAL_SETS.items():
        scores = []
        for path in sorted((folder / name).iterdir()):
            if not path.stem.endswith("_truth"):
                noisy = mrf.read_image(path)
                truth = mrf.read_image(path.with_stem(path.stem + "_truth")).astype(float)
                if name == "widefield":  # its truth has a scale of its own
                    truth = np.polyval(np.polyfit(truth.ravel(), noisy.ravel(), 1), truth)
                scores.append((psnr(ours(noisy), truth), psnr(noisy, truth)))
        mine, given = np.mean(scores, axis=0)
        gain = f"{mine - given:+.2f} dB"
        if scores[held_out]:
            gain += f"; held out {-np.diff(scores[held_out]).mean():+.2f} dB"
        yield Row(name, f"{mine:.2f} dB", f"input {given:.2f} dB", gain)


def blur_row(case: str, pairs: list[tuple[Array, Array]], scale: float = 1.0) -> Row:
    """Noisy and clean images, against the Gaussian blur that is best for each."""
    scores = []
    for noisy, clean in pairs:
        restored = scale * denoised(noisy, "photo").image
        blurs = (
            scale * ndimage.gaussian_filter(noisy.astype(float), width, axes=(0, 1))
            for width in (0.5, 0.7, 1, 1.5, 2, 3, 4, 6)
        )
        best = max(psnr(blurred, clean) for blurred in blurs)
        scores.append((psnr(restored, clean), best, restored.mean() / (scale * noisy.mean()) - 1))
    mine, theirs, _ = np.mean(scores, axis=0)
    shift = np.abs(scores)[:, 2].max()
    return Row(
        case,
        f"{mine:.2f} dB, brightness within {shift:.1%}",
        f"best blur {theirs:.2f} dB",
        f"{mine - theirs:+.2f} dB",
    )


def simulated_rows(grey: list[Array], colour: list[Array]) -> Iterator[Row]:
    for case, cleans, process in (
        ("demosaiced", colour, demosaiced),
        ("enlarged 1.5 times", grey, lambda x: ndimage.zoom(x, 1.5)),
    ):
        pairs = [(as_bytes(process(with_noise(x, 15))), process(1.0 * x)) for x in cleans]
        yield blur_row(f"held out, σ = 15, then {case}", pairs)
    for photons in (0.1, 10):
        scale = float(np.mean(grey)) / photons
        pairs = [(np.random.default_rng(0).poisson(x / scale).astype(np.uint8), x) for x in grey]
        yield blur_row(f"held out, {photons} photons a pixel", pairs, scale)


def coverage_row(case: str, cleans: list[Array]) -> Row:
    """The share of clean values within 1.96 `std`, in all and in each fifth by `std`."""
    results = [denoised(with_noise(clean, 25)) for clean in cleans]
    errors = np.concatenate([(r.image - x).ravel() for r, x in zip(results, cleans, strict=True)])
    std = np.concatenate([np.ravel(result.std) for result in results])
    covered = (np.abs(errors) < 1.96 * std)[np.argsort(std)]
    fifths = ", ".join(f"{part.mean():.1%}" for part in np.array_split(covered, 5))
    return Row(f"{case}, σ = 25: within 1.96 std", f"{covered.mean():.1%}; by fifths {fifths}")


def quality_rows(grey: list[Array], colour: list[Array]) -> Iterator[Row]:
    for name, cleans, sigma in (
        ("grey", grey, 25),
        ("colour", colour, 25),
    ):
        yield quality(
            f"{name}, σ = {sigma}",
            cleans,
            lambda x, s=sigma: with_noise(x, s),
            "non-local means",
            non_local_means(sigma),
        )
    small = [clean for clean in grey if clean.size <= 256**2]
    for case, corrupt, sigma in (
        ("σ = 50, clipped to 8 bits", lambda x: as_bytes(with_noise(x, 50)), 50),
        ("σ = 20, saved as JPEG at quality 50", lambda x: as_jpeg(with_noise(x, 20)), 20),
        (
            "Poisson, 64 photons at white",
            lambda x: 4.0 * np.random.default_rng(0).poisson(x / 4),
            22,
        ),
    ):
        yield quality(
            f"256² grey, {case}", small, corrupt, "non-local means", non_local_means(sigma)
        )
    yield quality(
        "256² grey, 10% salt and pepper",
        small,
        with_impulses,
        "3×3 median",
        lambda y: ndimage.median_filter(y, 3),
    )
    yield from simulated_rows(small[1::2], [clean[-256:, -256:] for clean in colour[::2]])
    changes = [psnr(ours(clean), clean) for clean in grey]
    yield Row("grey, clean: median / worst", f"{np.median(changes):.1f} / {min(changes):.1f} dB")
    yield coverage_row("grey, held out", grey[1::2])
    yield coverage_row("colour, held out", colour[1::2])


def crop_rows(data: Path) -> Iterator[Row]:
    gains = []
    changes = []
    for case in cases(data, half=1):
        score = psnr(denoised(case.noisy, "photo").image, case.clean)
        if case.noise == "clean":
            changes.append(score)
        else:
            gains.append(score - psnr(case.noisy, case.clean))
    worse, far_worse = (sum(gain < -loss for gain in gains) for loss in (0.1, 1))
    yield Row("small crops: mean / least gain", f"{np.mean(gains):+.2f} / {min(gains):+.2f} dB")
    yield Row("small crops: lose over 0.1 / 1 dB", f"{worse} / {far_worse} of {len(gains)}")
    yield Row(
        "small crops, clean: median / worst", f"{np.median(changes):.1f} / {min(changes):.1f} dB"
    )


def rows(data: Path | None) -> Iterator[Row]:
    if data:
        yield from real_rows(data / "noise")
        yield from crop_rows(data)
        grey = sorted((data / "photos").glob("*.png"))
        colour = [path for path in sorted((data / "cutouts").glob("*.png")) if "_" not in path.stem]
        yield from quality_rows(
            *([mrf.read_image(path) for path in paths] for paths in (grey, colour[::3]))
        )


def draw_crops() -> None:
    """Redraw the picture in docs/photographs.md."""
    clean, noisy = (mrf.read_image(mrf.sample(name)) for name in ("camera", "camera_noisy"))
    images = {
        "noisy": noisy,
        "non-local means": non_local_means(20)(noisy),
        "mrf.denoise": ours(noisy),
        "clean": clean,
    }
    figure = new_figure(8, 2.25)
    for axes, (title, image) in zip(figure.subplots(1, 4), images.items(), strict=True):
        axes.imshow(image[40:168, 80:208], "gray", vmin=0, vmax=255, interpolation="nearest")
        axes.set_title(title, fontsize=10)
        axes.set_axis_off()
    save(figure, ROOT / "docs" / "figures" / "photographs.png")


if __name__ == "__main__":
    draw_crops()
