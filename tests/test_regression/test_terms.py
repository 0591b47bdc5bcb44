"""The language of terms, and the columns that they read."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from regression import AdditiveRegression
from regression.terms.parser import parse, quote

from .test_additive import numbers, table


@pytest.mark.parametrize("name", ["dose (mg)", "a`b", "s", "log", "1", ".", "größe", "a + b", ""])
def test_any_column_can_be_named(name):
    word = quote(name)
    assert parse(f"{word} + s(log({word})) + (1|{word})").columns() == [name]


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("__import__('os')", "log, sqrt or factor"),
        ("y ~ x", "Leave out the target"),
        ("x +", "at the end"),
        ("s(x, z)", "s takes one variable"),
        ("s(x, k=2)", "between 4"),
        ("s(sex)", "needs numbers"),
        ("s(x, period=year)", "needs dates"),
        ("log(x)", "undefined in row 1"),
        ("sexx", "did you mean 'sex'"),
        ("(1|x)", "a group for every row"),
        ("factor(x)", "120 samples cannot show 120"),
        ("gap", "'gap' has missing values .* first in row 5"),
        ("word", "'word' has missing values .* first in row 5"),
        ("one", "'one' is the same in every row"),
    ],
)
def test_bad_terms_and_columns_are_refused_by_name(terms, message):
    X, y = table()
    X = X.assign(gap=X.x.mask(X.index == 5), word=X.sex.mask(X.index == 5), one=1)
    with pytest.raises(ValueError, match=message):
        AdditiveRegression(terms).fit(X, y)


def test_numbers_and_dates_held_as_text_are_not_taken_for_groups():
    for spelling in ("{}.5", "2020-01-{}"):
        with pytest.raises(ValueError, match="'x' holds 12 different texts"):
            AdditiveRegression().fit({"x": [spelling.format(i % 12) for i in range(48)]}, range(48))


def test_a_categorical_keeps_its_baseline_and_a_new_level_is_refused():
    X, y = table()
    model = AdditiveRegression("sex").fit(X.assign(sex=pd.Categorical(X.sex, ["M", "F", "?"])), y)
    assert list(model.coefficients()) == ["intercept", "sex=F"]
    with pytest.raises(ValueError, match=r"'\?' in row 1"):
        model.predict({"sex": ["M", "?"]})


@pytest.mark.parametrize("terms", ["ridge(x, z, sex)", "x + ridge(x, z, sex)"])
def test_the_coefficients_of_a_ridge_give_its_predictions(terms):
    X, y = table()
    model = AdditiveRegression(terms).fit(X, y)
    found = {name: row.mean for name, row in model.coefficients().items()}
    line = found["x"] * X.x + found["z"] * X.z + found["sex=M"] * (X.sex == "M")
    assert_allclose(found["intercept"] + line, model.predict(X))


def test_a_period_is_the_date_on_which_it_starts():
    months, y = pd.period_range("2020-01", periods=120, freq="M"), table()[1]
    expected = numbers(AdditiveRegression("month").fit({"month": months.to_timestamp()}, y))
    for X in ({"month": months}, pd.DataFrame({"month": months})):
        assert_allclose(numbers(AdditiveRegression("month").fit(X, y)), expected)
