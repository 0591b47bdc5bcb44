"""No row is dropped for its words or numbers, and what may not be data waits for the user."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from regression.tables import Dataset, Format

BODY = [f"s{n},{n + 0.5},{n % 7}" for n in range(30)]
Y = [n % 7 for n in range(30)]


@pytest.fixture(params=["whole", "streamed"])
def load(request, tmp_path, monkeypatch):
    """Writes rows under a header, and gives their `Dataset` and its batch."""
    if request.param == "streamed":
        monkeypatch.setattr("regression.tables.text.block_rows", lambda width: 5)
        monkeypatch.setattr("regression.tables.passes.HELD_VALUES", 20)

    def load(rows, columns=(), **stated):
        (tmp_path / "t.csv").write_text("\n".join(["id,x,y", *rows]) + "\n")
        data = Dataset(tmp_path / "t.csv", columns=columns, format=Format(**stated))
        return data, data.load()

    return load


@pytest.mark.parametrize("label", ["Total", " TOTAL:", "Mean", "S.D.", "Std dev", "All", "Summe"])
@pytest.mark.parametrize("place", [0, 30])
@pytest.mark.parametrize("columns", [(), ["x"]])
def test_a_summary_at_either_end_is_refused_until_it_is_skipped_or_kept(
    load, label, place, columns
):
    rows = [*BODY[:place], f"{label},450,85", *BODY[place:], ",,"]
    row = place + 2
    with pytest.raises(ValueError, match=f"row {row}, .*--skip-rows {row} .*--keep-rows {row} "):
        load(rows, columns)
    data, batch = load(rows, columns, skip_rows=[row])
    assert (batch.y.tolist(), data.rows, data.rows_left_out) == (Y, 30, 1)
    data, batch = load(rows, columns, keep_rows=[row])
    assert (batch.y[place], data.rows, data.rows_left_out) == (85, 31, 0)


def test_several_summaries_above_a_footnote_are_named_together(load):
    rows = [*BODY, "Mean,15,3", "SD,8.8,2", "n,30,30", "Source: a survey,,"]
    with pytest.raises(ValueError, match="--skip-rows 32,33,34 "):
        load(rows)
    assert load(rows, skip_rows=range(32, 36))[0].rows_left_out == 4


def test_a_summary_is_named_as_one_in_a_column_of_numbers(load):
    with pytest.raises(ValueError, match=r"row 32, column 'x': 'Total' .* --keep-rows 32"):
        load([*BODY, ",Total,85"])


def test_a_subtotal_is_refused_anywhere(load):
    with pytest.raises(ValueError, match=r"row 12, column 'id': 'Sub-total' .* --skip-rows 12 "):
        load([*BODY[:10], "Sub-total,50,24", *BODY[10:]])


def test_any_other_total_is_data_and_is_pointed_out(load):
    data, batch = load([*BODY[:10], "Total,50,24", *BODY[10:], "Total Recall,400,61"])
    assert len(batch.y) == 32
    assert [note for note in data.notes if "Total" in note] == [
        "kept row 12: 'Total' is data unless --skip-rows names it"
    ]


def test_a_label_that_recurs_is_data_even_at_the_ends(load):
    rows = [f"{label},{n}.5,{n}" for n, label in enumerate(["Average", *["Good"] * 28, "Average"])]
    assert load(rows)[1].y.tolist() == list(range(30))


def test_a_row_that_is_the_sum_of_the_others_is_data(load):
    assert load([*BODY, "s30,450,85"])[1].y.tolist() == [*Y, 85]


def test_ragged_rows_can_be_skipped_and_are_counted(load):
    rows = ["a note", *BODY, "1,2,3,4", "End of report"]
    with pytest.raises(ValueError, match=r"row 2 has 1 cell .* --skip-rows 2"):
        load(rows)
    data, batch = load(rows, skip_rows=[2, 33, 34])
    assert (batch.y.tolist(), data.rows_left_out) == (Y, 3)


def with_code(code, others):
    cells = [*others[:4], code, *others[4:], code]
    return [f"s{n},{cell},{n}" for n, cell in enumerate(cells)]


@pytest.mark.parametrize("code", [-99, -999, -9999, "-9999.0", -999.9, 9999, 99999999])
@pytest.mark.parametrize("others", [np.linspace(-5, 30, 36), np.linspace(0, 3000, 31)])
def test_a_repeated_code_is_refused_until_it_is_declared_or_kept(load, code, others):
    rows = with_code(code, others)
    number = f"{float(code):.10g}"
    with pytest.raises(ValueError, match=f"row 6, column 'x': .*--missing {number} .*--keep-value"):
        load(rows)
    data, batch = load(rows, missing=[number])
    assert (batch.X[:, 0].tolist(), data.rows_left_out) == (others.tolist(), 2)
    for kept in ({"keep_values": [float(code)]}, {"keep_rows": [6, len(rows) + 1]}):
        assert load(rows, **kept)[1].X[[4, -1], 0].tolist() == [float(code)] * 2


@pytest.mark.parametrize("others", [np.linspace(-990, 900, 31), np.linspace(-5000, 5000, 21)])
def test_a_code_among_its_neighbours_is_data(load, others):
    data, batch = load(with_code(-999, others))
    assert len(batch.y) == len(others) + 2 and "999" not in str(data.notes)


def test_a_lone_code_is_data_and_is_pointed_out(load):
    data, batch = load([*BODY, "s30,-999,1"])
    assert batch.X[-1, 0] == -999 and "--missing -999" in str(data.notes)


def test_declared_codes_are_missing_among_numbers_dates_and_labels(tmp_path):
    rows = ["19700102,a,n.d.,N.D.", "19700102,a,1,1", "99999999,b,2,2", "19700104,-,3,3"]
    (tmp_path / "t.csv").write_text("\n".join(["day,c,x,y", *rows, "19700105,b,4,4"]))
    data = Dataset(tmp_path / "t.csv", format=Format(missing=["n.d.", 99999999, "-"]))
    assert (data.load().X.tolist(), data.rows_left_out) == ([[1, 0, 1], [4, 1, 4]], 3)


def test_a_declared_code_matches_single_precision(tmp_path):
    table = pd.DataFrame({"x": np.float32([1, -999.9, 2, -999.9]), "y": [1, 2, 3, 4]})
    table.to_parquet(tmp_path / "t.parquet")
    assert Dataset(tmp_path / "t.parquet", format=Format(missing=[-999.9])).load().y.tolist() == [
        1,
        3,
    ]


def test_a_placeholder_among_stored_dates_can_be_declared(tmp_path):
    days = [date(1970, 1, 2), date.max, date(1970, 1, 4)]
    pd.DataFrame({"day": days, "y": [1, 2, 3]}).to_parquet(path := tmp_path / "t.parquet")
    with pytest.raises(ValueError, match=r"row 2, column 'day': .* --missing '9999-12-31'"):
        Dataset(path)
    assert Dataset(path, format=Format(missing=["9999-12-31"])).load().X.tolist() == [[1], [3]]
