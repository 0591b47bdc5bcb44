"""The samples are what their README says, and what their script draws."""

import runpy

import numpy as np
import pytest

import mrf

FOLDER = mrf.sample("horse").parent


def read(name):
    return mrf.read_image(mrf.sample(name))


def test_the_script_draws_every_sample_and_the_readme_credits_it(tmp_path):
    runpy.run_path(str(FOLDER / "draw.py"))["draw"](tmp_path)
    names = {path.stem for path in FOLDER.glob("*.png")}
    assert {path.stem for path in tmp_path.iterdir()} == names
    for name in names:
        assert f"`{name}`" in (FOLDER / "README.md").read_text(encoding="utf-8")
        redrawn = mrf.read_image(tmp_path / f"{name}.png")
        assert (redrawn.shape, redrawn.dtype) == (read(name).shape, read(name).dtype)


@pytest.mark.parametrize("name", ["horse", "text"])
def test_a_tenth_of_the_pixels_are_flipped(name):
    flipped = read(name) != read(f"{name}_noisy")
    assert flipped.mean() == pytest.approx(0.1, abs=4 * np.sqrt(0.09 / flipped.size))


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(ValueError, match=r"no sample 'zebra'.*horse_noisy"):
        mrf.sample("zebra")
