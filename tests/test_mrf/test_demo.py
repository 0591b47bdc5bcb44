"""`mrf demo`: the numbers bear out each lesson."""

import json

import pytest
from click.testing import CliRunner

import mrf
from mrf.cli import main
from mrf.cli.demos import TOPICS, em


def run(folder, *words):
    ran = CliRunner().invoke(main, ["demo", "-o", str(folder), *words])
    assert ran.exit_code == 0, ran.output
    return ran.stdout


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return json.loads(run(tmp_path_factory.mktemp("demo"), "--all", "--json"))


def test_every_demo_draws_its_figure(report):
    assert list(report) == list(TOPICS)
    assert all(mrf.read_image(demo["figure"]).std() > 0 for demo in report.values())


def test_a_named_demo_runs_alone_and_prints_its_lesson(tmp_path):
    assert "Markov" in run(tmp_path, "graph")
    assert [path.name for path in tmp_path.iterdir()] == ["graph.png"]


def test_the_book_s_experiment_gives_the_book_s_scores(report):
    right = report["figure_8_30"]["percent_right"]
    assert 95.5 < right["icm"] < 97 < min(right["gibbs"], right["mean_field"])
    assert right["graph_cut"] > 99
    assert min(report["figure_8_30"]["energy_above_minimum"].values()) == 0


def test_the_prior_s_draws_match_onsager_s_solution(report):
    """The values are an infinite lattice's. Free borders lower them by about a point.

    One draw has a standard deviation of about 0.7 at the critical coupling, and 0.3 away from it.
    """
    found = report["prior"]["percent_agreeing"]
    assert [found["below"], found["above"]] == pytest.approx([67.6, 96.3], abs=2)
    assert found["critical"] == pytest.approx(85.4 - 1, abs=3)
    assert report["prior"]["percent_majority"]["below"] < 55


def test_only_variational_em_from_the_poor_start_misses_the_parameters(report):
    """The smallest class has 700 pixels, so its mean has a standard error of 0.026."""
    for run in ("variational, good start", "stochastic, good start", "stochastic, poor start"):
        assert report["em"][run]["means"] == pytest.approx(em.MEANS, abs=0.1)
        assert report["em"][run]["sigma"] == pytest.approx(em.SIGMA, abs=0.04)
    assert report["em"]["variational, poor start"]["means"][-1] < 1.7


def test_the_jobs_improve_every_sample(report):
    wrong = report["denoise_text"]["percent_wrong"]
    assert wrong["denoise"] < min(wrong["book"], wrong["noisy"] / 5)
    decibels = report["denoise_photograph"]["psnr"]
    assert decibels["restored"] > decibels["noisy"] + 5
    nuclei, page = report["segment_nuclei"], report["binarize_page"]["f_measure"]
    assert nuclei["score"]["dice"] > 0.9 > nuclei["otsu_score"]["dice"]
    assert page["binarize"] > 85 > page["otsu"]
    assert 40 < report["segment_coffee"]["percent"]["cup"] < 60
