"""One table saved in many ways reads as the same numbers."""

import datetime
import gzip
import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regression.tables import Dataset, Format

CLEAN = """id,day,site,dose,mass,y
a1,1970-01-03,North,-2.5,1200.5,7.125
a2,1970-01-05,Zürich,0.25,980,1.5
a3,1970-02-01,North,3,15300.25,-4
a4,1970-02-02,South east,1.75,2000,2.25
a5,1970-03-01,Zürich,4.5,310.5,9
a6,1971-01-01,South east,-1,1234,0.5
"""
NAMES = ["day", "site=North", "site=South east", "site=Zürich", "dose", "mass"]
X = [
    [2, 1, 0, 0, -2.5, 1200.5],
    [4, 0, 0, 1, 0.25, 980],
    [31, 1, 0, 0, 3, 15300.25],
    [32, 0, 1, 0, 1.75, 2000],
    [59, 0, 0, 1, 4.5, 310.5],
    [365, 0, 1, 0, -1, 1234],
]
Y = [7.125, 1.5, -4, 2.25, 9, 0.5]
HEADER, *BODY = CLEAN.splitlines()
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def lines(*rows):
    return "\n".join(rows) + "\n"


def regrouped(text, separator):
    for whole in ("1200", "15300", "2000", "1234"):
        text = text.replace(whole, whole[:-3] + separator + whole[-3:])
    return text


FORMS = {
    "clean": CLEAN,
    "byte order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "thousands points": regrouped(EUROPEAN, "."),
    "thousands spaces": regrouped(EUROPEAN, "\u00a0"),
    "thousands commas": regrouped(CLEAN.replace(",", "\t"), ","),
    "quoted": lines(*('"' + row.replace(",", '","') + '"' for row in [HEADER, *BODY])),
    "quoted after a space": CLEAN.replace(",South east", ', "South east"'),
    "spaces after commas": CLEAN.replace(",", " , "),
    "aligned": CLEAN.replace("South east", '"South east"').replace(",", " \t  "),
    "aligned and padded": lines(
        *(f"  {row}\u2003 " for row in CLEAN.replace("South east", '"South east"').splitlines())
    ).replace(",", "   "),
    "names in capitals": lines(" ID , Day,SITE ,Dose,MASS, Y ", *BODY),
    "empty rows": lines("", HEADER, "", *BODY[:2], ",,,,,", "  ", *BODY[2:], ",,,,,", "", ""),
    "title": lines("Trial 7, spring 2024", "", HEADER, *BODY),
    "padded title": lines("y,,,,,", ",,,,,", HEADER, *BODY),
    "export details": lines("Run,,,12,,", "Exported,2024-01-02,,,,", HEADER, *BODY),
    "separator line": "sep=;\n" + EUROPEAN,
    "comments": lines("# made on 2024-01-02", HEADER, *BODY[:3], "# second run", *BODY[3:]),
    "group names": lines("Where,,,What,,", HEADER, *BODY),
    "units": lines(HEADER, ",,,mg,g,cm", *BODY),
    "last separator": CLEAN.replace("\n", ",\n"),
    "last separator in the rows only": lines(HEADER, *(row + "," for row in BODY)),
    "row numbers": lines("," + HEADER, *(f"{n},{row}" for n, row in enumerate(BODY))),
    "labelled total": CLEAN + "Total,,,6,21025.25,16.375\n",
    "total in another language": CLEAN + "Summe,1970-01-01,North,6,21025.25,16.375\n",
    "title as wide as the header": lines("Trial,seven,by,Plant Lab,spring,final", HEADER, *BODY),
    "wide title and units": lines("y,of,the,spring,field,trial", HEADER, ",,,mg/l,g,cm", *BODY),
    "subtotal": lines(HEADER, *BODY[:2], "Subtotal,,North,-2.25,2180.5,8.625", *BODY[2:]),
    "total of each group": lines(
        *(HEADER, *BODY[:2], "Total,1970-01-05,all,-2.25,2180.5,8.625"),
        *(*BODY[2:], "Total,1971-01-01,all,8.25,18844.75,7.75"),
        "Total,1971-01-01,all,6,21025.25,16.375",
    ),
    "named group total": lines(
        HEADER, *BODY[:2], "x,1970-01-05,January total,-2.25,2180.5,8.625", *BODY[2:]
    ),
    "mean of a group": lines(HEADER, *BODY[:2], "x,1970-01-04,Mean,-1.12,1090,4.31", *BODY[2:]),
    "subtotal in another language": lines(
        HEADER, *BODY[:4], "x,1970-02-02,Summe,2.5,19480.75,6.875", *BODY[4:]
    ),
    "total at the top": lines(HEADER, "TOTAL,1970-01-01,all,6,21025.25,16.375", *BODY),
    "typographic minus": CLEAN.replace(",-", ",−"),
    "exponents": CLEAN.replace("980", "9.8E+2"),
    "decomposed accent": CLEAN.replace("ü", "u\u0308", 1),
    "line break in a cell": CLEAN.replace("South east", '"South\neast"'),
    "line break in the header": CLEAN.replace("id,", '"sample\nid",'),
    "slashes in dates": CLEAN.replace("1970-02-01", "1970/02/01"),
    "a time zone": CLEAN.replace("1970-01-03", "1970-01-03T02:00:00+02:00"),
    "dates as bare digits": re.sub(r"(\d{4})-(\d\d)-", r"\1\2", CLEAN),
    "a bare month": CLEAN.replace("1970-03-01", "1970-03"),
}


def assert_clean(path, **options):
    data = Dataset(path, "y", **options)
    batch = data.load()
    assert [name.lower() for name in data.names] == [name.lower() for name in NAMES]
    np.testing.assert_array_equal(batch.X, X)
    np.testing.assert_array_equal(batch.y, Y)
    assert (data.rows, data.rows_left_out) == (6, 0)
    return data


@pytest.fixture(params=["whole", "in pieces"])
def pieces(request, monkeypatch):
    if request.param == "in pieces":
        monkeypatch.setattr("regression.tables.text.block_rows", lambda width: 4)
        monkeypatch.setattr("regression.tables.dataset.HELD_VALUES", 10)


@pytest.mark.parametrize("form", FORMS)
def test_text_forms(tmp_path, form, pieces):
    path = tmp_path / "table.csv"
    path.write_bytes(FORMS[form].encode())
    assert_clean(path)


@pytest.mark.parametrize(
    "form", [*(form for form in FORMS if "title" in form), "group names", "units", "comments"]
)
def test_header_is_found_without_a_target_name(tmp_path, form):
    path = tmp_path / "table.csv"
    path.write_bytes(FORMS[form].encode())
    assert Dataset(path).names == NAMES
    np.testing.assert_array_equal(Dataset(path).load().X, X)


def test_gzip_and_stated_encoding(tmp_path):
    path = tmp_path / "table.csv.gz"
    path.write_bytes(gzip.compress(CLEAN.encode("cp1252")))
    assert_clean(path, format=Format(encoding="cp1252"))


def frame():
    cells = [row.split(",") for row in BODY]
    table = pd.DataFrame(cells, columns=HEADER.split(","), index=[9, 3, 4, 1, 0, 7])
    return table.astype({"dose": "float32", "mass": float, "y": float, "day": "datetime64[ns]"})


def test_parquet_with_an_index_and_categories(tmp_path):
    frame().astype({"site": "category"}).to_parquet(tmp_path / "t.parquet", row_group_size=4)
    assert_clean(tmp_path / "t.parquet")


def test_a_named_index_is_an_input_and_not_the_default_target(tmp_path):
    days = pd.date_range("1970-01-02", periods=3, name="day")
    pd.DataFrame({"x": [5, 7, 6], "y": [2, 4, 8]}, days).to_parquet(tmp_path / "t.parquet")
    X, y, _, _ = Dataset(tmp_path / "t.parquet").load()
    assert (X.tolist(), y.tolist()) == ([[5, 1], [7, 2], [6, 3]], [2, 4, 8])


@pytest.mark.parametrize(("unit", "cell"), [("s", "60 s"), ("ns", "60000000000 ns")])
def test_a_duration_is_not_read_in_the_unit_that_it_happens_to_be_stored_in(unit, cell, tmp_path):
    waits = pd.to_timedelta([1, 2, 4], "min").as_unit(unit)
    pd.DataFrame({"wait": waits, "y": [2, 4, 8]}).to_parquet(tmp_path / "t.parquet")
    with pytest.raises(ValueError, match=f"row 1, column 'wait': '{cell}' is not a plain number"):
        Dataset(tmp_path / "t.parquet")


@pytest.mark.parametrize("suffix", [".xls", ".ods"])
def test_other_workbooks(suffix, tmp_path):
    """These hold CLEAN, with real dates, as written by xlwt and by odfpy."""
    path = Path(__file__).parent / "workbooks" / f"clean{suffix}"
    assert_clean(path)
    (tmp_path / path.name).write_bytes(path.read_bytes()[:1200])
    with pytest.raises(ValueError, match=f"{path.name}: cannot be read as a workbook"):
        Dataset(tmp_path / path.name)


def test_workbook_with_notes_first_and_an_offset_table(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    sheet.append([])
    sheet.append([None, "Trial 7"])
    sheet.append([None, *HEADER.split(",")])
    for row in frame().itertuples(index=False):
        sheet.append([None, *row])
    sheet["G5"], sheet["C4"] = " 1.5", datetime.date(1970, 1, 3)
    book.save(tmp_path / "t.XLSX")
    assert "read the sheet 'Data'" in assert_clean(tmp_path / "t.XLSX").notes
    book.save(tmp_path / "t.xlsm")
    assert_clean(tmp_path / "t.xlsm")
    sheet["E6"] = "#DIV/0!"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match="row 6, column 'dose': '#DIV/0!'"):
        Dataset(tmp_path / "t.xlsx", "y")


@pytest.mark.parametrize(
    ("text", "target", "names"),
    [
        ("1.5,2\n3,4\n", None, ["column1"]),
        ("  1.5   2\n 3\t4\n", "2", ["column1"]),
        ("Measured in 2024\n1,5;2\n3;4\n", "column2", ["column1"]),
        ("# x y\n1.5 2\n3 4\n", "y", ["x"]),
        ("2019,2020\n1.5,2\n3,4\n", "2020", ["2019"]),
        ("400,protein\n1.5,2\n3,4\n", "protein", ["400"]),
        ("0,1,2\n1.5,,2\n3,,4\n", "2", ["0"]),
        ('"x" "y"\n"1" 1.5 2\n"2" 3 4\n', None, ["x"]),
        ("Growth curve,first try\nx,y\n1.5,2\n3,4\n", None, ["x"]),
        ("Growth curve\nx y\n1.5 2\n3 4\n", None, ["x"]),
        ("Results of,y\nx,y\n1.5,2\n3,4\n", "y", ["x"]),
        ("A,B,C\n,x,y\n0,1.5,2\n1,3,4\n", None, ["x"]),
        ("x,y\n[a.u.],kg/m3\n1.5,2\n3,4\n", None, ["x"]),
        ("x,y\nfurlongs,fortnights\n1.5,2\n3,4\n", "y", ["x"]),
        ("T,t\n1.5,2\n3,4\n", "t", ["T"]),
        ('x,y\n"1,5",2\n3,4\n', "y", ["x"]),
    ],
)
def test_absent_and_unusual_headers(tmp_path, text, target, names):
    (tmp_path / "t.txt").write_text(text)
    data = Dataset(tmp_path / "t.txt", target)
    assert data.names == names
    assert np.column_stack(data.load()[:2]).tolist() == [[1.5, 2], [3, 4]]


def test_nist_files_read_past_their_preamble(shared_data):
    for path in (shared_data / "strd").glob("*.dat"):
        batch = Dataset(path, "1").load()
        np.testing.assert_array_equal(np.c_[batch.y, batch.X], np.loadtxt(path, skiprows=60))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10**6),
    shape=st.tuples(st.integers(2, 30), st.integers(2, 5)),
    style=st.sampled_from([",.", ";,", ";.", "\t.", "\t,", " .", " ,"]),
    digits=st.sampled_from(["%.0f", "%.2f", "%.17g", "%.5e"]),
    header=st.booleans(),
)
def test_any_matrix_survives_any_dialect(tmp_path_factory, seed, shape, style, digits, header):
    cells = np.char.mod(digits, np.random.default_rng(seed).normal(size=shape) * 1000)
    rows = [[f"c{place}" for place in range(shape[1])]] * header + cells.tolist()
    path = tmp_path_factory.mktemp("dialect") / "t.txt"
    path.write_text(lines(*(style[0].join(row).replace(".", style[1]) for row in rows)))
    np.testing.assert_array_equal(np.column_stack(Dataset(path).load()[:2]), cells.astype(float))
