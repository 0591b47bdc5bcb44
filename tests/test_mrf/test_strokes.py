"""Strokes that were painted on an opaque layer."""

import numpy as np
import pytest
from PIL import Image

import mrf


def painted_on(background, path, **options):
    layer = np.array(np.broadcast_to(background, (96, 128, 3)), np.uint8)
    layer[20:30, 10:110] = 0, 0, 255
    layer[60:70, 10:110] = 255, 0, 0
    Image.fromarray(layer).save(path, **options)
    return path


@pytest.mark.parametrize(("name", "options"), [("a.png", {}), ("a.jpg", {"quality": 90})])
@pytest.mark.parametrize("background", [0, 255])
def test_reds_come_before_blues_on_a_plain_background(tmp_path, background, name, options):
    labels = mrf.read_strokes(painted_on(background, tmp_path / name, **options))
    assert labels[[65, 25, 45], 60].tolist() == [1, 2, 0]


def test_strokes_on_a_dim_micrograph_are_refused(tmp_path):
    """Its bright cells would be taken for strokes of a further class."""
    micrograph = np.random.default_rng(0).poisson(20, (96, 128, 3))
    micrograph[80:90, 30:40, 1] = 200
    with pytest.raises(ValueError, match="empty layer"):
        mrf.read_strokes(painted_on(micrograph, tmp_path / "a.png"))
