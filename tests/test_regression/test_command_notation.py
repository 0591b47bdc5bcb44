"""The reader's options reach it, and `predict` reads a table as `fit` did."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from regression.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::regression.NoiseWarning")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def predict(train, options, new, new_options=""):
    """The predictions, or else the error. Each table's rows are separated by a bar."""
    Path("train.csv").write_text(train.replace("|", "\n"))
    Path("new.csv").write_text(new.replace("|", "\n"))
    for line in (
        f"fit train.csv -m least-squares -o m.npz {options}",
        f"predict m.npz new.csv {new_options}",
    ):
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        if result.exit_code:
            assert not result.stdout
            return result.stderr
    return pd.read_csv(io.StringIO(result.stdout)).prediction.tolist()


# In each table y equals x, so that a prediction shows how its cell was read.
GERMAN = "x;y|1.000;1000,0|2.000;2000,0|4.000;4000,0"
POINTS = "x,y|1.5,1.5|2,2|4,4"
COMMAS = "x;y|1,5;1,5|2;2|4;4"
DAYS_FIRST = "x,y|13/01/1970,12|14/01/1970,13|01/02/1970,31"
MONTHS_FIRST = "x,y|01/13/1970,12|01/14/1970,13|02/01/1970,31"
CODED = "x,y|1,1|2,2|4,4|-999,-999|-999,-999"
REGIONS = "x,y|{0},1|{0},1|EU,5|EU,5"


@pytest.mark.parametrize(
    ("train", "options", "new", "expected"),
    [
        (GERMAN, "", "x|2.500|7.250", [2500, 7250]),
        (GERMAN, "", "x,c|950,a|2.500,b", [950, 2500]),
        (GERMAN, "", "x|2.500|0.5", [2.5, 0.5]),
        (COMMAS, "--decimal comma", "x|2.500", [2500]),
        (COMMAS, "", "x|2,500|3,125", [2.5, 3.125]),
        (POINTS, "", "x;c|950;a|2.500;b", [950, 2.5]),
        (POINTS, "", "x|2,5|3,5", [2.5, 3.5]),
        (POINTS, "", 'x,c|1.250,"1,2"', [1.25]),
        (POINTS, "", "c,x|a,1|Total,1", [1, 1]),
        (DAYS_FIRST, "", "x|02/03/1970", [60]),
        (MONTHS_FIRST, "", "x|02/03/1970", [33]),
        (MONTHS_FIRST, "", "x|3 Feb 1970|1970-01-02", [33, 1]),
        ("x,y|01/02/1970,1|01/03/1970,2|01/05/1970,4", "--dates mdy", "x|02/03/1970", [33]),
        (CODED, "--missing -999,n.d.", "x|3|-999.0|n.d.", [3, np.nan, np.nan]),
        (CODED, "--keep-value -999", "x|3|-999|-999", [3, -999, -999]),
        (COMMAS + "|-9,9;7", "--missing -9,9", "x|3|-9.9|9", [3, np.nan, 9]),
        (REGIONS.format("NA"), "--categorical x", "x|NA|EU", [1, 5]),
        (REGIONS.format('"NA"'), "", 'x|"NA"|NA|EU', [1, np.nan, 5]),
        ("x:y|1:1|2:2|4:4|Sum:7|SD:1", "--delimiter : --skip-rows 5-6", "x|3", [3]),
        ("c,x,y|Max,1,1|Ann,2,2|Bo,4,4", "--keep-rows 2", "x|3", [3]),
    ],
)
def test_predict_reads_as_the_fit_did_unless_its_cells_prove_otherwise(
    train, options, new, expected
):
    np.testing.assert_allclose(predict(train, options, new), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("train", "new", "message"),
    [
        (POINTS, "x;c|1,250;a", "--decimal"),
        (COMMAS, "x,c|1.250,a", "--decimal"),
        (POINTS, "x|3|4|-9999|-9999", "--missing -9999"),
        ("x,y|1970-01-02,1|1970-01-03,2|1970-01-05,4", "x|02/03/1970", "--dates"),
    ],
)
def test_predict_refuses_what_neither_table_settles(train, new, message):
    assert message in predict(train, "", new)


def test_predict_s_own_options_come_first():
    found = predict(GERMAN, "", "x|2.500|junk|3.500", "--decimal point --skip-rows 3")
    np.testing.assert_allclose(found, [2.5, 3.5], rtol=1e-6)


@pytest.mark.parametrize(
    "option", ["--skip-rows 0", "--skip-rows 5-3", "--keep-rows a", "--delimiter ab"]
)
def test_a_wrong_option_is_named(option):
    assert option.split()[0].strip("-") in predict(POINTS, option, "x|3")
