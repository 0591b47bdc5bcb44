"""The demos of ``mrf demo``. Each is a function that takes a progress bar and returns a `Demo`."""

from importlib import import_module
from typing import Any, NamedTuple

from mrf.result import Progress


class Demo(NamedTuple):
    figure: Any
    numbers: dict[str, Any]
    lesson: str


class Topic(NamedTuple):
    module: str
    about: str
    by_default: bool = True
    """Whether it runs when none is named. Each job adds seconds of compiling to a first run."""


TOPICS = {
    "figure_8_30": Topic("restoration", "four methods on the model of PRML figure 8.30"),
    "graph": Topic("graph", "the graph of hidden and observed pixels"),
    "prior": Topic("prior", "draws from the prior, around the critical coupling"),
    "em": Topic("em", "variational and stochastic EM on a segmentation"),
    "denoise_text": Topic("jobs", "a learned prior beside the book's"),
    "denoise_photograph": Topic("jobs", "a noisy photograph", False),
    "segment_nuclei": Topic("jobs", "a micrograph, by the trained field", False),
    "segment_gaussian": Topic("jobs", "the same, by Gaussian classes", False),
    "segment_coffee": Topic("jobs", "a cut-out from strokes", False),
    "binarize_page": Topic("jobs", "a stained page", False),
}


def run(name: str, progress: Progress) -> Demo:
    return getattr(import_module(f"{__name__}.{TOPICS[name].module}"), name)(progress)
