"""The noise models that callers name. Noise is taken as independent from pixel to pixel."""

from dataclasses import dataclass

from mrf.checks import finite_number


@dataclass(frozen=True)
class Flip:
    """Each pixel of a two-level image takes the other level with some probability.

    Parameters
    ----------
    rate : float
        The probability of a flip.
    bright_rate : float, optional
        The probability for bright pixels, if it differs. ``rate`` is then for the dark ones.

    Examples
    --------
    >>> import mrf
    >>> mrf.Flip(0.1).rates, mrf.Flip(0.1, 0.02).rates
    ((0.1, 0.1), (0.1, 0.02))
    """

    rate: float
    bright_rate: float | None = None

    def __post_init__(self) -> None:
        for rate in self.rates:
            finite_number(rate, "a flip rate", 0, 1)

    @property
    def rates(self) -> tuple[float, float]:
        """For dark and for bright pixels."""
        return self.rate, self.rate if self.bright_rate is None else self.bright_rate

    def __repr__(self) -> str:
        other = "" if self.bright_rate is None else f", bright_rate={self.bright_rate:.4g}"
        return f"Flip({self.rate:.4g}{other})"


@dataclass(frozen=True)
class Gaussian:
    """Added Gaussian noise, which may be clipped, with salt and pepper on top.

    Parameters
    ----------
    sigma : float
        The standard deviation before any clipping, in the image's units.
    salt_pepper : float
        The share of pixels that turn black or white, whatever they were.

    Examples
    --------
    >>> import mrf
    >>> mrf.Gaussian(25, salt_pepper=0.02)
    Gaussian(25, salt_pepper=0.02)
    """

    sigma: float
    salt_pepper: float = 0.0

    def __post_init__(self) -> None:
        finite_number(self.sigma, "sigma", 0)
        finite_number(self.salt_pepper, "salt_pepper", 0, 1)

    def __repr__(self) -> str:
        other = f", salt_pepper={self.salt_pepper:.4g}" if self.salt_pepper else ""
        return f"Gaussian({self.sigma:.4g}{other})"


Noise = Flip | Gaussian


def checked_noise(noise: object) -> Noise:
    if not isinstance(noise, Flip | Gaussian):
        raise TypeError(f"noise must be such as mrf.Flip(0.1) or mrf.Gaussian(25), not {noise!r}")
    return noise
