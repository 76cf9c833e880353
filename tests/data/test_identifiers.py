"""Columns of very many labels, padded digits, and numbers whose spelling shows only late."""

import numpy as np
import pandas as pd
import pytest

import cutpoints as cp
from cutpoints.data import predictors
from cutpoints.data.identifiers import many_labels

IDS = [f"Resp {number}x" for number in np.random.default_rng(0).permutation(3000)]


@pytest.mark.parametrize("convert", [predictors.as_factor, predictors.as_predictor])
@pytest.mark.parametrize("dtype", ["str", object])
@pytest.mark.parametrize(
    ("extra", "quick"),
    [
        ([None, "", "Zürich", "Inc.", IDS[0]], True),
        (["12"], True),
        ([IDS[0].upper()], False),
        ([f"{IDS[0]}."], False),
        ([f" {IDS[0]}"], False),
        (["Straße", "STRASSE"], False),
    ],
)
def test_the_quick_way_gives_the_same_factor(monkeypatch, convert, dtype, extra, quick):
    series = pd.Series(IDS + extra, dtype=dtype, name="id")[::-1]
    assert (many_labels(series) is not None) == quick
    found = convert(series)
    monkeypatch.setattr(predictors, "many_labels", lambda _: None)
    pd.testing.assert_series_equal(found, convert(series))


def test_many_dates_or_numbers_are_still_no_factor():
    dates = pd.Series(pd.date_range("2000-01-01", periods=3000).strftime("%d/%m/%Y"), name="day")
    with pytest.raises(cp.DataError, match="dates"):
        predictors.as_predictor(dates)
    numbers = pd.Series([f"{n}.5" for n in range(3000)], name="x")
    assert predictors.as_predictor(numbers).tolist() == [n + 0.5 for n in range(3000)]
    with pytest.raises(cp.DataError, match="refused"):
        predictors.as_predictor(pd.concat([numbers, pd.Series(["refused"])]))


def read(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    return cp.read(tmp_path / "a.csv")


def test_padded_digits_keep_their_spelling_and_still_count_as_numbers(tmp_path):
    data = read(tmp_path, "id,n\n007,0\n120,10\n,3\n")
    assert data["id"].dropna().tolist() == ["007", "120"] and data["n"].tolist() == [0, 10, 3]
    assert predictors.as_predictor(data["id"]).dropna().tolist() == [7, 120]


def test_a_decimal_mark_that_shows_only_late(tmp_path):
    start = "a;b\n" + "1;2\n3;\n" * 100
    assert read(tmp_path, f"{start}4;2,5\n")["b"].iloc[-1] == 2.5
    assert read(tmp_path, f"{start}4;2.5\n")["b"].iloc[-1] == 2.5
    with pytest.raises(cp.DataError, match="could be a decimal or 1250"):
        read(tmp_path, f"{start}4;1.250\n")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2.25", "(1.5)", "(3)"], [2.25, -1.5, -3]),
        (["2,25", "1.000,5-", "3"], [2.25, -1000.5, 3]),
        (["1", "2", "(9)"], None),
        (["1", "2", "4-"], None),
        (["(1.5)", "(2.5)", "(3.5)"], None),
        (["-1.5", "(2.5)", "3.5"], None),
    ],
)
def test_negatives_as_accountants_write_them(tmp_path, cells, expected):
    data = read(tmp_path, "n;x\n" + "".join(f"1;{cell}\n" for cell in cells))
    assert data["x"].tolist() == (expected or cells)
