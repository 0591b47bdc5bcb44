"""What is left out of a table and what is refused, and that the message says where and why."""

import gzip
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from regression.tables import Dataset, Format


@pytest.fixture
def table(tmp_path):
    def write(text, name="t.csv"):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


def column(*cells):
    """A table whose column c holds these cells."""
    return "c,x,y\n" + "".join(f"{cell},{n % 3}.5,{n * n}\n" for n, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (column(1, 2, "abc", 4), "row 4, column 'c': 'abc' is not a number"),
        (column("abc", 2, 3, 4), "row 2, column 'c': 'abc' is not a number"),
        (column(1, 1, 1, "abc"), "row 5, column 'c': 'abc' is not a number"),
        (column("n.d.", "n.d.", "n.d.", 1, 2), "row 2, column 'c': 'n.d.'"),
        (column(1, "", "inf"), "row 4, column 'c': 'inf' is not a finite"),
        (column(1, 2, "1e999"), "row 4, column 'c': 'inf' is not a finite"),
        (column("$1.50", "$2", "$3"), r"row 2, column 'c': '\$1.50' is not a plain number"),
        (column("5%", "6%", "5%"), "row 2, column 'c': '5%' is not a plain number"),
        (column("5 kg", "6kg", "7 kg"), "row 2, column 'c': '5 kg' is not a plain number"),
        (column(*["0 days 01:30:00"] * 3), "row 2, column 'c': '0 days 01:30:00' is not a plain"),
        (column('"1 day, 0:00:00"', '"2 days, 6:00:00"'), "row 2, column 'c': '1 day, 0:00:00'"),
        (column("<0.1", "<0.1", 2), "row 2, column 'c': '<0.1'"),
        (column("01/02/2024", "03/02/2024"), "row 2, column 'c': '01/02/2024' .* --dates dmy"),
        (column("2024-02-01", "2024-02-30"), "row 3, column 'c': '2024-02-30' is not a date"),
        (column("2024-02-01", "2024-02-02", 45325), "row 4, column 'c': '45325' is not a date"),
        (column("Oak", "Ash", "oak", "Ash"), "row 4, column 'c': 'oak' is nearly the 'Oak'"),
        ("x;y\n1,5;1\n2,25;2\n1.234;3\n", "row 4, column 'x': the mark in '1.234'"),
        ("x;y\n950;1\n1,033;2\n", "row 3, column 'x': the mark in '1,033' .* --decimal"),
        ("x,y\n950,1\n1.033,2\n", "row 3, column 'x': the mark in '1.033' .* --decimal"),
        ("x,y\n950,1.250\n1.033,2.500\n", "row 3, column 'x': the mark in '1.033'"),
        ('x,z,y\n1.250,"1,2",1\n2.500,"2,3",2\n', "row 2, column 'x': the mark in '1.250'"),
        ("x;y\n1.5;0,5\n2.5;3\n", "row 2, column 'y': '0,5' does not go with .* --decimal"),
        ("1,5 200,5\n2,5 300,5\n", "',' and ' ' split the rows equally well; pass --delimiter"),
        (column("01.02.2024", "03.02.2024"), "row 2, column 'c': '01.02.2024' .* --dates"),
        (column("13/01/2024", "14/01/2024", "01/15/2024"), "row 4, .* in the order dmy"),
        (column("31.03.25", "30.03.25"), "row 2, column 'c': '31.03.25' has no century"),
        (column("3 Mar 2025", "31 Feb 2025"), "row 3, column 'c': '31 Feb 2025' is not a date"),
        (column(20240131, 20240201, 99999999), "row 4, column 'c': '99999999' .* --missing"),
        (column(0, 0, 0, 20240131, 20240201), "row 2, column 'c': '0' is not a date"),
        (column("14:30", "15:00", "14:30"), "row 2, column 'c': '14:30' is not a plain number"),
        ("x,y\n1,2,3\n1,4,5\n", "row 2 has 3 cells where the table has 2"),
        ("x,y\n1.5,2,3\n2.5,4,5\n", "row 2 has 3 cells where the table has 2"),
        ('x,y,c\n1,2,a\n3,4,"b\n', "row 3: a quotation mark is unmatched"),
        ("c,x,y\na,failed,failed\nb,1,2\nc,3,4\n", "row 2, column 'x': 'failed'"),
        ("c,x,y\na,-,-\nb,1,2\nc,3,4\n", "row 2, column 'x': '-'"),
        ("x y in cm\n1 2\n3 4\n", "row 2 has 2 cells where the table has 4"),
        ("x,y\n1,m\n2,3\n4,5\n", "row 2, column 'y': 'm'"),
        (column("5 sq ft", "7 sq m", "9 sq ft", "5 sq ft"), "row 2, column 'c': '5 sq ft'"),
        (column("3 März 2025", "4 Okt 2025", "3 März 2025"), "row 2, .* is not a date"),
        (column("Mar-25", "Apr-25", "Mar-25"), "row 2, column 'c': 'Mar-25' has no century"),
        (column("2025-03-03", "9999-12-31"), "row 3, .* --missing '9999-12-31'"),
        ("x,y\n<0.1,<0.1\n1,2\n3,4\n", "row 2, column 'x': '<0.1'"),
        ("x;y\n950;1\n1.234;2\n", "row 3, column 'x': the mark in '1.234' .* --decimal"),
        ("x\ty\n950\t1\n1,234\t2\n", "row 3, column 'x': the mark in '1,234' .* --decimal"),
        ("x\ty\n950\t1\n" + "1.234\t2\n" * 5, "row 3, column 'x': the mark in '1.234'"),
        ("x,y\n1,2\n\n3\n4,5\n", "row 4 has 1 cell where the table has 2"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "row 2 has 4 cells where the table has 2"),
        ("x,y\n1,2\n3,4\nx,y\n5,6\n", "row 4, column 'x': 'x' is not a number"),
        ('x,y,c\n1,2,a\n3,4,"b\n5,6,a\n', "row 3: a quotation mark encloses"),
        ('x,y,c\n1,2,a\n3,4,"\n5,6,"\n7,8,b\n', "row 3: a quotation mark encloses"),
        ('c,x,y\n"a\nb",1,2\n\nc,3,4\nd,oops,5\n', "row 6, column 'x': 'oops'"),
        ("x,x,y\n1,2,3\n", "columns 1 and 2 are both named 'x'"),
        ("x,z\n1,2\n", "no column 'y'; the columns are 'x', 'z'"),
        ("x,y\n1,a\n2,b\n", "row 2, column 'y': 'a' is not a number"),
        ("x,y\n", "a header but no rows"),
        ("x,y\n1,\n,2\n", "no row is complete"),
        ("c,y\na,1\nb,2\n", "no column is left .* 'c': text with a new value"),
        ("", "the file is empty"),
        ("\n \n", "the table is empty"),
        ("x,y\n1,2\né,3\n".encode("cp1252"), "not utf-8 text.* --encoding"),
        (b"\0\0\0\0", "not a text table"),
    ],
)
def test_refusals_name_the_place_and_the_cause(table, text, message):
    with pytest.raises(ValueError, match=rf"t\.csv: .*{message}"):
        Dataset(table(text), "y").load()


def test_a_doubtful_first_row_needs_a_statement(table):
    path = table("1,oops,3\n4,5,6\n7,8,9\n")
    with pytest.raises(ValueError, match="row 1 mixes words and numbers"):
        Dataset(path)
    with pytest.raises(ValueError, match="row 1, column 'column2': 'oops'"):
        Dataset(path, format=Format(header_row=0))
    assert Dataset(path, format=Format(header_row=1)).names == ["1", "oops"]


@pytest.mark.parametrize(("mark", "value"), [(".", 1.234), (",", 1234)])
def test_a_stated_decimal_mark_settles_doubt(table, mark, value):
    data = Dataset(table("x;y\n950;1\n1.234;2\n"), format=Format(decimal=mark))
    assert data.load().X[1, 0] == value


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.csv.gz"])
def test_truncated_and_wrong_type_files_are_named(table, tmp_path, name):
    frame = pd.DataFrame({"x": np.arange(500) ** 0.5, "y": np.arange(500)})
    path = tmp_path / name
    {"t.xlsx": frame.to_excel, "t.parquet": frame.to_parquet}.get(name, frame.to_csv)(path)
    whole = path.read_bytes()
    for damaged in (whole[: len(whole) // 2], b"x,y\n1,2\n", gzip.compress(b"\x89PNG")):
        with pytest.raises(ValueError, match=name):
            Dataset(table(damaged, name), "y").load()


def test_missing_values_are_left_out_and_counted(table):
    data = Dataset(table(column(1, "", "NA", " n/a ", "NaN", "?", 7) + ",,\n8,1,\n"), "y")
    assert data.load().y.tolist() == [0, 36]
    assert (data.rows, data.rows_left_out) == (2, 6)
    assert data.notes == ["left out 6 rows with missing values (5 in 'c', 1 in 'y')"]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["a", "b", "c", "", "e"], "text with a new value in every row"),
        ([f"n{n}" for n in range(1500)], "text with a new value in every row, or nearly"),
        (["ok"] * 5, "the same text in every row"),
        (["", "", "odd", "", "", "odd"], "text that is missing from most rows"),
        ([""] * 5, "no values"),
    ],
)
def test_a_column_that_is_left_out_costs_no_rows(table, cells, cause):
    data = Dataset(table(column(*cells)), "y")
    assert data.load().X.shape == (len(cells), 1)
    assert data.notes == [f"left out 'c': {cause}"]


@pytest.mark.parametrize(
    ("cells", "categorical", "features"),
    [
        (["None", "Low", "None", "Low"], [], ["c=None"]),
        (["TRUE", "False", "true", "FALSE"], [], ["c=true"]),
        (["1st", "2nd", "1st", "18-24"], [], ["c=18-24", "c=1st", "c=2nd"]),
        (
            ["Good", "Average", "Poor", "Good", "Poor", "Average"],
            [],
            ["c=Average", "c=Good", "c=Poor"],
        ),
        (["1A", "1B", "2A", "1A"], [], ["c=1A", "c=1B", "c=2A"]),
        (["4th", "5th", "4th", "6th"], [], ["c=4th", "c=5th", "c=6th"]),
        (["SI1", "VVS2", "SI1", "VVS2"], [], ["c=VVS2"]),
        (["Site 1", "Site 2", "Site 1"], [], ["c=Site 2"]),
        (["Marker-12", "Decile-10", "Marker-12"], [], ["c=Marker-12"]),
        (["Na", "K", "Na", "K"], [], ["c=Na"]),
        (["NA", "EU", "NA", "EU"], ["c"], ["c=NA"]),
        (['"NA"', '"EU"', '"NA"', '"EU"'], [], ["c=NA"]),
        (["AA", "Aa", "aa", "AA"], ["c"], ["c=AA", "c=Aa", "c=aa"]),
        ([1, "2.0", 2, 3], ["C"], ["c=1", "c=2", "c=3"]),
    ],
)
def test_labels(table, cells, categorical, features):
    data = Dataset(table(column(*cells)), "y", categorical=categorical)
    assert data.names == [*features, "x"]
    assert len(data.load().y) == len(cells)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ([19691231, 20240229, "", 20240301], [-1, 19782, 19783]),
        ([20230228, 20230229], [20230228, 20230229]),
        ([20231301, 20230101], [20231301, 20230101]),
        ([20230101.5, 20230101], [20230101.5, 20230101]),
    ],
)
def test_eight_digits_are_dates_only_if_most_can_be(table, cells, values):
    assert Dataset(table(column(*cells)), "y").load().X[:, 0].tolist() == values


def test_a_row_of_gaps_is_counted_and_an_empty_row_is_not(table):
    data = Dataset(table("x,y\n1.5,2\nNA,NA\n,\n3,NA\n4,5\n"))
    assert data.load().y.tolist() == [2, 5]
    assert data.rows_left_out == 2


def test_a_label_of_incomplete_rows_gets_no_weight(table):
    data = Dataset(table(column("b", "c", "b", "c") + "a,,1\n"), "y")
    assert data.names == ["c=c", "x"]


@pytest.mark.parametrize(("role", "cell"), [("weights", -1), ("sigma", 0)])
def test_impossible_weights_are_refused(table, role, cell):
    with pytest.raises(ValueError, match="row 3, column 'c'"):
        Dataset(table(column(1, cell, 2)), "y", **{role: "c"}).load()


def test_the_default_target_is_the_last_column_with_a_name_and_no_other_role(table):
    assert Dataset(table("x,y,error,\n1,2,3,\n4,5,6,\n"), sigma="error").target == "y"


def test_limits(table):
    with pytest.raises(ValueError, match="100,001 columns are more than the limit"):
        Dataset(table("1," * 100_000 + "1\n"))
    with pytest.raises(ValueError, match="column 'c': more labels than the limit of 1,000"):
        Dataset(table(column(*(f"n{n // 2}" for n in range(2100)))))
    with pytest.raises(ValueError, match="a line is longer than the limit"):
        Dataset(table("a" * 10_000_001))


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("regression.tables.table.BLOCK_CELLS", 3000)
    monkeypatch.setattr("regression.tables.passes.HELD_VALUES", 5000)


def test_what_turns_up_late_in_a_stream_is_not_missed(table, small_blocks):
    data = Dataset(table(column(*["b", "c"] * 5000, "a")), "y")
    assert not data.held
    assert data.load().X[[0, 1, -1], :3].tolist() == [[0, 1, 0], [0, 0, 1], [1, 0, 0]]
    data = Dataset(table(column(*[""] * 5000, 1, 2)), "y")
    assert data.load().X[:, 0].tolist() == [1, 2]
    with pytest.raises(ValueError, match="row 10002, column 'c': 'oops'"):
        Dataset(table(column(*range(10_000), "oops")), "y").load()


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [
        ("1.5", '"1,234.5"', 1234.5),
        ("7", "−2", -2),
        ("7", " 0.1 ", 0.1),
        ("7", "0x10", "'0x10' is not a"),
        ("7", "1_0", "'1_0' is not a"),
        ("1.5", '"1,5"', "'1,5' does not go with"),
        ("20240131", "20240132", "'20240132' is not a date"),
    ],
)
def test_a_late_cell_among_plain_numbers_is_judged(table, small_blocks, early, late, expected):
    path = table(column(*[early] * 3000, late, early))
    if isinstance(expected, str):
        with pytest.raises(ValueError, match=f"row 3002, column 'c': {expected}"):
            Dataset(path).load()
    else:
        assert Dataset(path).load().X[-2, 0] == expected


def test_labels_of_digits_stay_as_written_all_through_a_stream(table, small_blocks):
    data = Dataset(table(column(*["01", "1", "1.50"] * 1000)), categorical=["c"])
    assert data.names == ["c=01", "c=1", "c=1.50", "x"]


def test_quoted_lines_may_run_across_the_pieces_of_a_stream(table, small_blocks):
    cells = ['"a\n\nlong\nnote"', "b"] * 2000
    assert Dataset(table(column(*cells))).load().X[:, 0].tolist() == [0, 1] * 2000
    with pytest.raises(ValueError, match="row 10002, column 'y'"):
        Dataset(table(column(*cells) + "b,1,oops\n")).load()


def test_streaming_memory_does_not_grow_with_the_rows(table, small_blocks):
    peaks = []
    for rows in (6_000, 40_000):
        path = table(column(*(f"id{n}" for n in range(rows))))
        tracemalloc.start()
        assert sum(len(batch.y) for batch in Dataset(path, "y").batches()) == rows
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


@pytest.mark.parametrize("rows", [10, 1001, 150_000])
def test_one_cell_with_a_thousands_mark_is_noted_wherever_it_is(table, rows):
    data = Dataset(table("x;y\n" + "7;0,5\n" * rows + "1.234;2,25\n"))
    assert data.load().X[-2:, 0].tolist() == [7, 1234]
    assert data.notes == ["in 'x', the '.' of '1.234' separates thousands"]


@pytest.mark.parametrize(
    "spelling",
    [
        *(
            "{}kg",
            "{} mph",
            "{}µg/mL",
            "{} m/s2",
            "{}°",
            "{} °C",
            "{}A",
            "{}x",
            "{}k",
            "{} ‰",
            "{}円",
        ),
        *("{} square feet", "{} mg per kg", "{} €", "₩{}", "R$ {}", "US${}", "CHF {}", "EUR{}"),
        *("kr {}", "-${}", "din {}.50", "{}.5 lbs"),
    ],
)
def test_a_number_with_any_unit_is_refused_and_can_be_stated_a_label(table, spelling):
    path = table(column(*map(spelling.format, [5, 10, 20] * 3)))
    with pytest.raises(
        ValueError, match=r"row 2, column 'c': .* not a plain number.* --categorical"
    ):
        Dataset(path)
    assert len(Dataset(path, categorical=["c"]).names) == 4


@pytest.mark.parametrize("other", ['"1,2"', "0.5", "31/01/2024", "-999", "oops"])
@pytest.mark.parametrize("choice", [{"columns": ["x"]}, {"exclude": ["c"]}, {"categorical": ["c"]}])
def test_a_column_that_is_not_read_as_numbers_has_no_say(table, other, choice):
    data = Dataset(table(f"x,c,y\n1.250,{other},1\n2.500,{other},2\n"), **choice)
    assert data.load().X[:, 0].tolist() == [1.25, 2.5]
    with pytest.raises(ValueError, match="--decimal"):
        Dataset(table(f"x,c,y\n950,{other},1\n2.500,{other},2\n"), **choice)


@pytest.mark.parametrize(("order", "days"), [("dmy", [31, 32]), ("mdy", [1, 32])])
def test_a_stated_order_settles_dates(table, order, days):
    data = Dataset(table(column("01/02/1970", "02/02/1970")), format=Format(dates=order))
    assert data.load().X[:, 0].tolist() == days


def test_eight_digits_can_be_stated_to_be_numbers(table):
    data = Dataset(table(column(20000105, 20000112)), format=Format(dates="none"))
    assert data.load().X[:, 0].tolist() == [20000105, 20000112]


@pytest.mark.parametrize(("mark", "X"), [(" ", [1.5, 2.5]), (",", [1, 2])])
def test_a_stated_delimiter_settles_doubt(table, mark, X):
    data = Dataset(table("1,5 200,5\n2,5 300,5\n"), format=Format(delimiter=mark))
    assert data.load().X[:, 0].tolist() == X


@pytest.mark.parametrize("cells", [[1, 2, 2, 3], [0.5, 1.5, 2.5, 3.5]])
def test_rownames_that_do_not_count_the_rows_or_are_asked_for_are_an_input(table, cells):
    assert Dataset(table("rownames" + column(*cells)[1:])).names == ["rownames", "x"]
    assert Dataset(table("rownames" + column(1, 2, 3)[1:]), columns=["rownames"]).names == [
        "rownames"
    ]


@pytest.mark.parametrize("name", ["id", "Sample ID", "patient_id", "PlotID", "acid", "GRID"])
def test_an_identifier_is_no_input_unless_it_is_asked_for(table, name):
    path = table(name + column(1003, 1001, 1007)[1:])
    assert (name in Dataset(path).names) == (name in ("acid", "GRID"))
    assert name in Dataset(path, required=[name]).names


def test_a_last_column_that_fills_up_late_is_not_passed_over(table):
    with pytest.raises(ValueError, match=r"'y', starts with no values.* --target"):
        Dataset(table("x,z,y\n" + "1,2,\n" * 300 + "3,4,5\n"))


def test_a_row_without_a_header_is_not_taken_for_a_title(table):
    with pytest.raises(ValueError, match="row 1 has 2 cells"):
        Dataset(table("1,2\n3,4,5\n6,7,8\n"))
    data = Dataset(table("1,,\n3,4,5\n6,7,8\n"))
    assert (len(data.load().y), data.rows_left_out) == (2, 1)


def test_na_is_a_label_only_in_the_cells_where_it_is_quoted(table, small_blocks):
    data = Dataset(table(column(*['"NA"', "NA", '"EU"'] * 1000) + '"EU","NA",1\n'))
    assert data.load().X[:, 0].tolist() == [1, 0] * 1000
    assert (data.names[0], data.rows_left_out) == ("c=NA", 1001)


def test_parquet_tells_its_null_from_the_label_na(tmp_path):
    cells = pa.table({"c": ["NA", None, "EU", "NA"], "k": [1, 2, 2, np.nan], "y": [1, 2, 3, 4]})
    pq.write_table(cells, tmp_path / "t.parquet")
    data = Dataset(tmp_path / "t.parquet", categorical=["k"])
    assert (data.names, data.load().y.tolist()) == (["c=NA", "k=2"], [1, 3])


def test_parquet_checksums_are_verified(tmp_path):
    path = tmp_path / "t.parquet"
    cells = pa.table({"x": np.arange(50) + 0.5, "y": np.arange(50)})
    pq.write_table(cells, path, compression="none", write_page_checksum=True)
    assert Dataset(path).load().X[7, 0] == 7.5
    path.write_bytes(path.read_bytes().replace(np.float64(7.5).tobytes(), np.float64(9).tobytes()))
    with pytest.raises(ValueError, match=r"t\.parquet: .*checksum"):
        Dataset(path).load()
