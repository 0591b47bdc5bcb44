"""`mrf.intractable`. No test depends on how long anything takes."""

import functools
import json

import numpy as np
import pytest
from click.testing import CliRunner

import mrf
from mrf.cli import main
from mrf.studies import intractability
from mrf.studies.intractability import Timings


def test_the_doubling_is_fitted_and_extrapolated(monkeypatch):
    """A clock that charges a fixed millisecond for a call, and 2^-28 s for each term."""
    monkeypatch.setattr(intractability, "_enumeration", lambda n: lambda: 1e-3 + 2.0 ** (n - 28))
    monkeypatch.setattr(intractability, "_likelihood", lambda _, s: lambda: 2.0 ** (s[0] - 20))
    monkeypatch.setattr(intractability, "_sweeps", lambda *_: lambda: 0.01)
    monkeypatch.setattr(intractability, "timed", lambda call: (None, call()))
    found = mrf.intractable(seconds=3)
    facts = found.summary()
    assert found.timings["brute_force"].pixels == list(range(4, 31))
    assert found.growth == pytest.approx(2, abs=0.01)
    assert facts["pixels_past_a_day"] == 45  # 2^16 < 86,400 < 2^17
    assert facts["pixels_past_the_age_of_the_universe"] in (87, 88)
    assert facts["width_past_a_day"] == 35  # (35 / 20)² · 2^15 is 100,352


def test_a_rough_fit_of_the_growth_does_not_move_the_landmarks():
    pixels = list(range(25, 31))
    seconds = [
        2.0 ** (n - 30) * slow for n, slow in zip(pixels, (1.4, 1.3, 1.2, 1.1, 1, 1), strict=True)
    ]
    found = mrf.Intractability({"brute_force": Timings(pixels, seconds)}, 1.86)
    assert found.pixels_past(2.0**59) == 89


def test_the_counts_of_digits():
    timings = dict.fromkeys(["brute_force", "exact"], Timings([4], [1.0]))
    facts = mrf.Intractability(timings, 2.0).summary()
    assert 10 ** (facts["photograph_digits"] - 1) <= 2**3_145_728 < 10 ** facts["photograph_digits"]
    assert facts["atoms_digits"] == len(str(2**266))


def test_what_is_timed_is_the_marginal_likelihood():
    image = intractability._noisy((6, 6))[:2]
    expected = mrf.marginal_likelihood(image, noise=mrf.Flip(0.1), levels=(0, 1), coupling=0.4)
    assert intractability._enumeration(12)() == pytest.approx(expected.log_p, abs=1e-5)


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.setattr(mrf, "intractable", functools.partial(mrf.intractable, seconds=0))
    ran = CliRunner().invoke(main, ["intractable", "-o", str(tmp_path)])
    facts = json.loads((tmp_path / "intractable.json").read_text())
    assert "946,959 digits" in ran.stdout
    assert f"a day at {facts['pixels_past_a_day']} pixels" in ran.stdout
    assert np.ptp(mrf.read_image(tmp_path / "intractable.png")) == 255
