"""The errors of `mrf.denoise` on two-level images, with no options.

The ratio is our count of wrong pixels over the fewest of graph cut, Gaussian blur and total
variation, each tuned against the truth on that very image, as a geometric mean. The shapes are the
24 of MPEG-7. The text is the 384² crop with the most ink from CCITT page 5 and from every second
truth page of DIBCO 2009, 2014 and 2018. Each image meets 5%, 10% and 20% flips, and unit Gaussian
noise on levels of ±1. The model was designed on images from both groups, which weigh equally. An
image that is taken for a photograph is thresholded midway between the levels.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import mrf
from benchmarks.denoise_cases import Case, cases, line_cases, read_two_level, tuned_error
from benchmarks.harness import Row


def geometric_mean(values: list[float]) -> float:
    return float(np.exp(np.mean(np.log(values))))


def wrong_pixels(case: Case) -> tuple[int, int]:
    """Ours and the best tuned peer's."""
    is_bright = mrf.denoise(case.noisy).image > 0
    return int(np.count_nonzero(is_bright != case.truth)), tuned_error(case)


def error_rows(data: Path) -> Iterator[Row]:
    scores = [(case, *wrong_pixels(case)) for case in cases(data)]
    means = []
    for group in ("shapes", "text"):
        means.append(geometric_mean([a / b for case, a, b in scores if case.group == group]))
        yield Row(f"error, {group}", "", "best tuned", f"{means[-1]:.3f}")
    yield Row("error, all", "", "best tuned", f"{geometric_mean(means):.3f}")
    case, ours, tuned = max(scores, key=lambda score: score[1] / score[2])
    name = f"error, the worst single image ({case.name}, {case.noise})"
    yield Row(name, f"{ours} pixels", f"best tuned {tuned} pixels", f"{ours / tuned:.2f}")
    over = sum(ours > 1.15 * tuned for _, ours, tuned in scores)
    yield Row("single images with an error ratio over 1.15", f"{over} of {len(scores)}")
    noisy, truth = (read_two_level(data / f"binary/bayes{end}.png") for end in ("", "_truth"))
    yield Row("PRML figure 8.30, pixels right", f"{np.mean(mrf.denoise(noisy).image == truth):.2%}")


def rows(data: Path | None) -> Iterator[Row]:
    if data:
        yield from error_rows(data)
    for case in line_cases():
        ours, tuned = wrong_pixels(case)
        name = f"error, lines one pixel wide, {case.noise}"
        yield Row(name, f"{ours} pixels", f"best tuned {tuned} pixels", f"{ours / tuned:.2f}")
