"""What is left out of a table and what is refused, and that the message says where and why."""

import gzip
import tracemalloc

import numpy as np
import pandas as pd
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
        (column("01/02/2024", "03/02/2024"), "row 2, column 'c': '01/02/2024' is not an ISO"),
        (column("2024-02-01", "2024-02-30"), "row 3, column 'c': '2024-02-30' is not an ISO"),
        (column("2024-02-01", "2024-02-02", 45325), "row 4, column 'c': '45325' is not an ISO"),
        (column("Oak", "Ash", "oak", "Ash"), "row 4, column 'c': 'oak' is nearly the 'Oak'"),
        ("x;y\n1,5;1\n2,25;2\n1.234;3\n", "row 4, column 'x': '1.234' does not go with"),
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
def test_eight_digits_are_dates_only_if_all_can_be(table, cells, values):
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
    monkeypatch.setattr("regression.tables.dataset.HELD_VALUES", 5000)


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
        ("7", "0x10", "'0x10' is not a number"),
        ("7", "1_0", "'1_0' is not a number"),
        ("1.5", '"1,5"', "'1,5' does not go with"),
        ("20240131", "20240132", "'20240132' is not an ISO date"),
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


@pytest.mark.parametrize("label", ["Total", "Teilsumme", "Subtotal"])
def test_subtotals_are_found_across_the_blocks_of_a_stream(table, small_blocks, label):
    groups = np.random.default_rng(0).normal(1, 1, (40, 130, 2)).round(3)
    text = "c,x,y\n"
    for group in groups:
        text += "".join(f"{'abc'[n % 3]},{x},{y}\n" for n, (x, y) in enumerate(group))
        text += "{},{:.3f},{:.3f}\n".format(label, *group.sum(axis=0))
    data = Dataset(table(text))
    np.testing.assert_array_equal(data.load().y, groups[..., 1].ravel())
    assert data.names == ["c=a", "c=b", "c=c", "x"]
    assert data.notes[0].startswith("left out row 132,") and "39 more rows" in data.notes[0]


def test_ordinary_rows_are_not_taken_for_totals(table):
    for seed in range(50):
        rng = np.random.default_rng(seed)
        labels, cells = rng.permutation(["Average", "Good", "Total"] * 8), rng.integers(1, 9, 24)
        rows = [f"{c},{n + 1},{cells[n]},{cells[-n] * 3}\n" for n, c in enumerate(labels)]
        data = Dataset(table("c,n,x,y\n" + "".join(rows)))
        assert len(data.load().y) == 24
        assert data.notes[0].startswith(f"kept row {list(labels).index('Total') + 2}:")


@pytest.mark.parametrize(("place", "kept"), [(0, False), (3, True), (6, True), (8, False)])
def test_a_lone_total_that_sums_nothing_is_data_unless_it_is_at_an_end(table, place, kept):
    rows = [f"brand {n},{n + 0.5},{20 - n}\n" for n in range(8)]
    rows.insert(place, "Total,2.25,17.5\n")
    data = Dataset(table("brand,x,y\n" + "".join(rows) + "Source: a survey,,\n"))
    assert (17.5 in data.load().y) == kept


@pytest.mark.parametrize("noise", [0, 0.002, 0.03])
@pytest.mark.parametrize("doses", [2 ** np.arange(16), [1, 2, 3, 4, 10, 20, 40]])
def test_a_dilution_series_keeps_its_rows_and_loses_its_total(table, doses, noise):
    rng = np.random.default_rng(0)
    for _ in range(5):
        signal = (3.7 * rng.normal(1, noise, len(doses)) * doses).round(5)
        text = "x,y\n" + "".join(f"{x},{y}\n" for x, y in zip(doses, signal, strict=True))
        total = f"{sum(doses)},{signal.sum():.5f}\n" if noise else ""
        for rows in (text, text + total):
            np.testing.assert_array_equal(Dataset(table(rows)).load().y, signal)


def test_small_counts_are_not_taken_for_sums(table):
    for seed in range(50):
        counts = np.random.default_rng(seed).poisson(0.5, (20, 2))
        data = Dataset(table("x,y\n" + "".join(f"{x},{y}\n" for x, y in counts)))
        assert len(data.load().y) == 20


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
