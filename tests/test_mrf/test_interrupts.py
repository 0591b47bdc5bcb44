"""Ctrl-C must arrive as KeyboardInterrupt, wherever a method is."""

import _thread
import ast
import threading
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import mrf


def test_no_kernel_returns_an_array():
    """Boxing one calls Python, where a pending Ctrl-C turns into a SystemError."""
    returns = {
        node.name: ast.unparse(node.returns)
        for path in Path(mrf.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.FunctionDef)
        and any(ast.unparse(each).endswith("kernel") for each in node.decorator_list)
    }
    assert "discharge" in returns
    assert [name for name, kind in returns.items() if "array" in kind.lower()] == []


@pytest.mark.parametrize(
    "method",
    [
        mrf.graph_cut,
        partial(mrf.belief_propagation, sweeps=20),
        partial(mrf.swendsen_wang, sweeps=5, burn_in=0),
        partial(mrf.annealed_importance, runs=4, sweeps=4),
    ],
)
def test_ctrl_c_stops_a_method(method):
    model = mrf.Potts(np.random.default_rng(0).normal(size=(80, 80, 3)), 1.0)
    method(model)  # compiles

    def for_ever(ctrl_c):
        ctrl_c.start()
        while True:
            method(model)

    for delay in (0.01, 0.023, 0.037):
        with pytest.raises(KeyboardInterrupt):
            for_ever(threading.Timer(delay, _thread.interrupt_main))
