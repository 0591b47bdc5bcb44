"""The pictures that come with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent


def sample(name: str) -> Path:
    """The path of a sample image.

    Parameters
    ----------
    name : str
        ``horse``, ``text`` and ``camera``, each also with ``_noisy``; ``nuclei`` and ``page``,
        each also with ``_truth``; ``coffee`` and ``coffee_strokes``; ``rock`` and
        ``rock_other``, each also with ``_truth``, and ``rock_strokes``.

    Returns
    -------
    Path

    Examples
    --------
    >>> import mrf
    >>> mrf.sample("horse_noisy").name
    'horse_noisy.png'
    """
    # A wheel holds the folder inside the package, and a checkout holds it beside the package.
    inside, beside = _PACKAGE / "sample_images", _PACKAGE.parent / "sample_images"
    paths = {path.stem: path for path in (inside if inside.is_dir() else beside).glob("*.png")}
    if name not in paths:
        raise ValueError(f"there is no sample {name!r}; choose from {', '.join(sorted(paths))}")
    return paths[name]
