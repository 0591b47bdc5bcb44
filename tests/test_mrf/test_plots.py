"""`show` draws what the result holds, in any dimension, and users' text stays text."""

import matplotlib
import numpy as np
import pytest
from PIL import Image, ImageSequence

import mrf
from mrf.plots.maps import label_colours, uncertainty
from mrf.plots.panels import Panel, display_limits, panel_grid
from mrf.plots.style import save

RNG = np.random.default_rng(0)


def result_on(shape, count=2, **fields):
    marginals = RNG.dirichlet(np.ones(count), shape)
    labels = marginals.argmax(axis=-1).astype(np.int8)
    return mrf.Result(
        labels=labels, marginals=marginals[..., 1] if count == 2 else marginals, **fields
    )


def drawn(figure):
    return {axes.get_title(): axes.images[0].get_array() for axes in figure.axes if axes.images}


def test_a_picture_shows_its_labels_marginals_and_trace():
    result = result_on((6, 9), log_z=3.0, trace=np.array([1.0, 2.5, 3.0]))
    figure = mrf.plots.show(result)
    assert np.array_equal(drawn(figure)["labels"], result.labels)
    assert np.allclose(drawn(figure)["P(label 1)"], result.marginals)
    assert np.allclose(drawn(figure)["uncertainty"], 1 - abs(2 * result.marginals - 1), atol=1e-6)
    assert figure.axes[-1].get_ylabel() == "log Z"
    assert figure.axes[-1].lines[0].get_ydata().tolist() == [1, 2.5, 3]
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_a_volume_shows_its_three_middle_planes():
    result = result_on((4, 6, 9), count=5)
    panels = drawn(mrf.plots.show(result, RNG.random((4, 6, 9, 3))))
    assert np.array_equal(panels["labels, slice 2"], result.labels[2])
    assert np.array_equal(panels["labels, row 3"], result.labels[:, 3])
    assert np.array_equal(panels["labels, column 4"], result.labels[..., 4])
    assert panels["input, row 3"].shape == (4, 9, 3)


def test_a_chain_is_curves_with_gaps_outside_the_mask():
    figure = mrf.plots.show(mrf.Result(labels=np.array([0, 1, -1, 1], np.int8)))
    assert np.array_equal(figure.axes[0].lines[0].get_ydata(), [0, 1, np.nan, 1], equal_nan=True)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(1,), (1, 1), (1, 4000), (4000, 2), (1, 1, 1)])
def test_extreme_shapes_and_empty_images_are_drawn(tmp_path, shape):
    result = result_on(shape, trace=np.zeros(1))
    mrf.plots.show(result, np.full(shape, np.nan), path=tmp_path / "a.png")
    assert mrf.read_image(tmp_path / "a.png").std() > 0


def test_a_large_image_is_averaged_and_not_sampled():
    stripes = np.tile([0, 255], (10, 1500)).astype(np.uint8)
    assert np.allclose(drawn(panel_grid([[Panel("a", stripes)]]))["a"], 0.5)


@pytest.mark.parametrize("text", ["$x$.png", r"$\bad{$", r"a\$b$c", "=SUM(A1)_1^2"])
def test_users_text_stays_text(tmp_path, text):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        save(panel_grid([[Panel(text, np.eye(2))]], title=text), tmp_path / "a.svg")
    assert (tmp_path / "a.svg").read_text(encoding="utf-8").count(f">{text}<") == 2


def test_a_screen_gets_a_window(monkeypatch):
    from matplotlib import pyplot

    from mrf.plots import results

    class Screen:
        def resolve_backend(self, name):
            return name, "tk"

    shown = []
    monkeypatch.setattr(results, "backend_registry", Screen())
    monkeypatch.setattr(pyplot, "show", lambda: shown.append(pyplot.gcf()))
    assert [mrf.plots.show(result_on((3, 3)))] == shown
    pyplot.close("all")


def gif_frames(path):
    with Image.open(path) as gif:
        return [np.array(frame.convert("RGB"))[22:] for frame in ImageSequence.Iterator(gif)]


def test_an_animation_shows_each_sweep_s_means(tmp_path):
    sweeps = []
    mrf.textbook.mean_field(mrf.Ising(RNG.normal(size=(8, 10)), 0.5), callback=sweeps.append)
    animation = mrf.plots.animate(sweeps, path=tmp_path / "a.gif")
    for frame, sweep in zip(gif_frames(tmp_path / "a.gif"), sweeps, strict=True):
        np.testing.assert_allclose(frame[::32, ::32, 0] / 255, sweep.marginals, atol=0.005)
    assert "data:image/gif" in animation._repr_html_()


@pytest.mark.parametrize("shape", [(5,), (1, 3000), (400, 2), (3, 4, 5)])
def test_an_animation_gives_each_label_its_colour(tmp_path, shape):
    labels = np.arange(np.prod(shape)).reshape(shape) % 5 - 1
    mrf.plots.animate([mrf.Sweep(1, 1, labels)]).save(tmp_path / "a.gif")
    (frame,) = gif_frames(tmp_path / "a.gif")
    assert set(map(tuple, label_colours(4))) < set(map(tuple, frame.reshape(-1, 3)))


def test_what_cannot_be_animated_is_refused(tmp_path):
    for wrong in ([], [np.eye(2)], result_on((2, 2))):
        with pytest.raises(ValueError, match=r"callback=sweeps\.append"):
            mrf.plots.animate(wrong)
    with pytest.raises(ValueError, match="labels must lie"):
        mrf.plots.animate([mrf.Sweep(1, 1, [0, 255])])
    with pytest.raises(ValueError, match=r"\(1 \+ m\) / 2"):
        mrf.plots.animate([mrf.Sweep(1, 1, [0, 1], [-0.8, 0.8])])
    with pytest.raises(ValueError, match=r"\.gif"):
        mrf.plots.animate([mrf.Sweep(1, 1, [0, 1])], path=tmp_path / "a.mp4")


def test_what_cannot_be_drawn_is_refused():
    with pytest.raises(TypeError, match="not ndarray"):
        mrf.plots.show(np.eye(3))
    with pytest.raises(ValueError, match=r"image has shape \(3, 3\)"):
        mrf.plots.show(result_on((4, 4)), np.eye(3))


def test_uncertainty_runs_from_sure_to_a_blind_guess():
    marginals = np.array([[1, 0, 0], [1 / 3] * 3, [0.5, 0.5, 0], [0, 0, 0]])
    assert uncertainty(marginals, np.array([0, 0, 0, -1])) == pytest.approx([0, 1, 0.75, 0])


def test_every_label_has_a_colour_of_its_own():
    assert len(np.unique(label_colours(256), axis=0)) == 256


def test_limits_ignore_a_hot_pixel_but_not_a_rare_level():
    image = RNG.integers(100, 200, (100, 100))
    image[0, 0] = 60_000
    assert display_limits(image) == (100, 199)
    assert display_limits(image > 200) == (0, 1)
