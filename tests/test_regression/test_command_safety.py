"""The command loses nothing, keeps text as text, and fails in one line."""

import csv
import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from regression.cli import main
from regression.tables import SAMPLE

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")


def invoke(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


def contents():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAMPLE, "data.csv")
    Path("out.csv").write_text("old")
    assert invoke("fit data.csv -c light,soil -o model.npz").exit_code == 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit absent.csv", "absent.csv: No such file"),
        ("fit .", "not a regular file"),
        ("fit model.npz", "model.npz: not utf-8 text"),
        ("fit data.csv -t weight", "no column 'weight'; the columns are 'pot'"),
        ("fit data.csv -t soil", "row 4, column 'soil': 'sand' is a third label"),
        ("fit data.csv -t soil -m em", "row 2, column 'soil': 'clay' is not a number"),
        ("fit data.csv -c light,height", "'height' is given two roles"),
        ("fit data.csv --encoding nonsense", "no text encoding 'nonsense'"),
        ("fit data.csv --kernel rbf", "--kernel does not apply to the additive model"),
        ("fit data.csv -m em --noise student", "--noise does not apply to --method em"),
        ("fit data.csv --terms light -m ard", "--method ard does not apply to --terms"),
        ("fit data.csv --terms light --sigma water", "--sigma does not apply to --terms"),
        ("fit data.csv --terms light -b auto", "--terms takes no basis"),
        ("fit data.csv --terms light -c water", 'has no "."'),
        ("fit data.csv --terms s(lihgt)", "no column 'lihgt'"),
        ("fit data.csv --terms light+height", "'height' is given two roles"),
        ("fit data.csv --terms light+pot", "'pot' cannot be an input"),
        ("fit data.csv --terms 1", "must name a column"),
        ("fit data.csv --terms light -m gibbs --noise student", "needs --noise gaussian"),
        ("compare data.csv --terms light --samples 99", "--samples does not apply to --terms"),
        ("fit data.csv -m gp -b gaussian", "takes no basis"),
        ("fit data.csv -b auto --size 3", "--size does not apply"),
        ("fit data.csv --expand soil", "'soil' is not among"),
        ("fit data.csv --degree 40", "more than the limit"),
        ("fit data.csv -o data.csv", "also an input"),
        ("fit data.csv -o out.csv", "must end in .npz"),
        ("fit data.csv -o new.npz --plot fit.docx", "fit.docx: a figure's name"),
        ("fit data.csv -o nowhere/new.npz", "there is no folder nowhere"),
        ("compare data.csv --plot data.csv", "also an input"),
        ("predict model.npz data.csv -o link.csv", "also an input"),
        ("predict model.npz data.csv -o model.npz", "also an input"),
        ("predict model.npz data.csv -o out.xlsx", "written as .csv or .tsv"),
        ("predict model.npz data.csv --sigma water", "fitted with --sigma"),
        ("predict data.csv model.npz", "data.csv is damaged, or is not"),
        ("predict cut.npz data.csv", "cut.npz is damaged"),
        ("predict newer.npz data.csv", "newer.npz has model format 999"),
        ("predict model.npz narrow.csv -o out.csv", "narrow.csv: no column 'soil'"),
        ("predict model.npz late.csv -o out.csv", "late.csv: row 202, column 'light': 'dim'"),
        ("demo coin -o out.csv", "out.csv: "),
    ],
)
def test_a_failure_is_one_line_and_changes_no_file(line, message, monkeypatch):
    monkeypatch.setattr("regression.tables.text.block_rows", lambda width: 20)
    Path("link.csv").hardlink_to("data.csv")
    Path("cut.npz").write_bytes(Path("model.npz").read_bytes()[:900])
    np.savez("newer.npz", format_version=999)
    Path("narrow.csv").write_text("light\n5\n")
    Path("late.csv").write_text("light,soil\n" + "5,clay\n" * 200 + "dim,clay\n")
    before, result = contents(), invoke(line)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert message in result.stderr
    assert contents() == before


def test_an_interrupt_leaves_the_old_output(monkeypatch):
    def interrupted(*_):
        yield b"half"
        raise KeyboardInterrupt

    monkeypatch.setattr("regression.cli.predictions.Predictions.as_csv", interrupted)
    before = contents()
    assert invoke("predict model.npz data.csv -o out.csv").exit_code == 1
    assert contents() == before


@linux_only
def test_a_full_disk_leaves_the_old_output(monkeypatch):
    import resource

    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # or .pyc files would be left cut short
    before, limits = contents(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
    try:
        lines = ("predict model.npz data.csv -o out.csv", "fit data.csv -o model.npz")
        errors = [invoke(line).stderr for line in lines]
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert errors == [f"Error: {name}: File too large\n" for name in ("out.csv", "model.npz")]
    assert contents() == before


@linux_only
def test_too_many_columns_are_refused_under_a_memory_cap():
    Path("wide.csv").write_text(("1," * 150_000 + "1\n") * 100)
    script = (
        "import resource\n"
        "import regression.cli.additive, regression.cli.report\n"
        "used = int(open('/proc/self/statm').read().split()[0]) * resource.getpagesize()\n"
        "resource.setrlimit(resource.RLIMIT_AS, (used + 100_000_000,) * 2)\n"
        "regression.cli.main(['fit', 'wide.csv'])"
    )
    one_heap = os.environ | {"MALLOC_ARENA_MAX": "1"}  # or each thread reserves 64 MB
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, env=one_heap
    )
    assert "wide.csv: 150,001 columns are more than the limit of 100,000" in result.stderr


def test_names_and_cells_stay_text():
    rows = "".join(f"{n},{n % 3},{['@a', '-b'][n % 2]},{2 * n + n % 5}\n" for n in range(-3, 9))
    Path("odd.csv").write_text("=SUM(A1),$x^$,+kind,$\\bad$\n" + rows)
    assert invoke("fit odd.csv -o odd.npz --plot odd.svg").exit_code == 0
    header, first, *_ = csv.reader(io.StringIO(invoke("predict odd.npz odd.csv").stdout))
    assert header[:3] == ["'=SUM(A1)", "$x^$", "'+kind"]
    assert first[:3] == ["-3", "0", "'-b"]
