"""One table saved in many ways reads as the same numbers."""

import csv
import datetime
import gzip
import re
from pathlib import Path
from unittest import mock

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regression.tables import Dataset, Format
from regression.tables.formats import open_table
from regression.tables.table import no_floats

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
    "title as wide as the header": lines("Trial,seven,by,Plant Lab,spring,final", HEADER, *BODY),
    "wide title and units": lines("y,of,the,spring,field,trial", HEADER, ",,,mg/l,g,cm", *BODY),
    "two rows of units": lines(HEADER, "TS,TS,,W/m^2,m/s,Deg C", ",,,Avg,Smp,Avg", *BODY),
    "unknown units": lines(HEADER, ",,,scruples,stone,cubits", *BODY),
    "R's short header": lines(HEADER, *(f"{n + 1},{row}" for n, row in enumerate(BODY))),
    "R's short header over names": lines(HEADER, *(f"r{n},{row}" for n, row in enumerate(BODY))),
    "R's short header and tabs": lines(
        HEADER, *(f'"{9 - n}",{row}' for n, row in enumerate(BODY))
    ).replace(",", "\t"),
    "rownames": lines("rownames," + HEADER, *(f"{n + 1},{row}" for n, row in enumerate(BODY))),
    "an index saved twice": lines(
        ",Unnamed: 0," + HEADER, *(f"{n},{n * 5 % 7},{row}" for n, row in enumerate(BODY))
    ),
    "empty last column": lines(HEADER + ",Comment", *(row + "," for row in BODY)),
    "last column of NA": lines(HEADER + ",Comment", *(row + ",NA" for row in BODY)),
    "last column in the header only": lines(HEADER + ",Comment", *BODY),
    "typographic minus": CLEAN.replace(",-", ",−"),
    "exponents": CLEAN.replace("980", "9.8E+2"),
    "decomposed accent": CLEAN.replace("ü", "u\u0308", 1),
    "line break in a cell": CLEAN.replace("South east", '"South\neast"'),
    "line break in the header": CLEAN.replace("id,", '"sample\nid",'),
    "slashes in dates": CLEAN.replace("1970-02-01", "1970/02/01"),
    "a time zone": CLEAN.replace("1970-01-03", "1970-01-03T02:00:00+02:00"),
    "dates as bare digits": re.sub(r"(\d{4})-(\d\d)-", r"\1\2", CLEAN),
    "names of months": re.sub(r"(\d{4})-(\d\d)-(\d\d)", r"\3 Jan \1", CLEAN, count=2),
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
        monkeypatch.setattr("regression.tables.passes.HELD_VALUES", 10)


@pytest.mark.parametrize("form", FORMS)
def test_text_forms(tmp_path, form, pieces):
    path = tmp_path / "table.csv"
    path.write_bytes(FORMS[form].encode())
    assert_clean(path)


@pytest.mark.parametrize("form", sorted(set(FORMS) - {"names in capitals", "export details"}))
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
        ("x,y,Comment\n1.5,2\n3,4\n", None, ["x"]),
        ("Plant trial, spring\nN,P,K\n1.5,,2\n3,,4\n", None, ["N"]),
        ("x,y\nmg,\n1.5,2\n3,4\n", None, ["x"]),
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


@pytest.mark.parametrize("delimiter", ",;\t| ")
def test_three_decimals_throughout_are_decimals(tmp_path, delimiter):
    mark = "," if delimiter == ";" else "."
    rows = [delimiter.join(row).replace(".", mark) for row in (["1.250", "3"], ["12.500", "4"])]
    (tmp_path / "t.csv").write_text(lines(f"x{delimiter}y", *rows))
    assert Dataset(tmp_path / "t.csv").load().X.tolist() == [[1.25], [12.5]]


def test_a_sheet_s_own_numbers_ignore_the_decimal_mark_of_its_text(tmp_path):
    book = openpyxl.Workbook()
    for row in (["x", "y"], [1.234, 1], ["2,5", 2], ["NA", 3], [0.5, 4]):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    for stated in (Format(), Format(decimal=",")):
        assert Dataset(tmp_path / "t.xlsx", format=stated).load().X.tolist() == [
            [1.234],
            [2.5],
            [0.5],
        ]


@pytest.mark.parametrize("suffix", [".parquet", ".xlsx"])
def test_an_empty_last_column_is_not_the_default_target(tmp_path, suffix):
    table = pd.DataFrame({"x": [1, 2, 3], "y": [2, 4, 7], "comment": np.nan})
    write = table.to_parquet if suffix == ".parquet" else table.to_excel
    write(tmp_path / f"t{suffix}", index=False)
    data = Dataset(tmp_path / f"t{suffix}")
    assert (data.names, data.load().y.tolist()) == (["x"], [2, 4, 7])


@pytest.mark.parametrize(
    "spelling",
    [
        *("%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y %H:%M", "%m/%d/%Y %I:%M:%S %p", "%Y.%m.%d"),
        *(
            "%d %b %Y",
            "%a, %d %b %Y",
            "%dth %B %Y",
            "%d-%b-%Y",
            "%d%b%Y",
            "%d. %B %Y",
            "%B %d, %Y",
            "%b %d %Y %H:%M:%S",
            "%Y%m%d",
        ),
        *("%Y-%m-%dT%H:%M:%SZ", "%Y/%m/%d %H:%M", "%Y-%m-%d %H:%M:%S UTC"),
    ],
)
@pytest.mark.parametrize("zeros", [True, False])
def test_dates_in_any_spelling(tmp_path, spelling, zeros):
    rng = np.random.default_rng(0)
    days = rng.integers(-9000, 25_000, 40) + ("%M" in spelling) * rng.integers(0, 96, 40) / 96
    cells = [
        format(datetime.datetime(1970, 1, 1) + datetime.timedelta(n), spelling)
        for n in days.tolist()
    ]
    if not zeros and "T%H" not in spelling:
        cells = [re.sub(r"(?<![\d:])0(?=\d)", "", cell) for cell in cells]
    pd.DataFrame({"day": cells, "y": 1}).to_csv(tmp_path / "t.csv", index=False)
    np.testing.assert_allclose(Dataset(tmp_path / "t.csv").load().X[:, 0], days, rtol=1e-12)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    labels=st.lists(
        st.text('ab,;"\n', min_size=1, max_size=6).map("k{}z".format), min_size=2, max_size=30
    ),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_text_survives_being_read_in_pieces(tmp_path_factory, labels, delimiter, quoting):
    path = tmp_path_factory.mktemp("text") / "t.csv"
    with path.open("w", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, quoting=quoting)
        writer.writerows([("c", "y"), *((label, n) for n, label in enumerate(labels))])
    with mock.patch("regression.tables.text.block_rows", lambda width: 1):
        blocks = list(open_table(path, Format(), ["y"]).blocks(no_floats))
    assert [cell for block in blocks for cell in block.cells[0].to_pylist()] == labels
    starts = np.cumsum([2, *(1 + label.count("\n") for label in labels[:-1])])
    assert np.concatenate([block.rows for block in blocks]).tolist() == starts.tolist()
