import datetime

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from cutpoints.data.answers import code_answers
from cutpoints.data.frames import question_text
from cutpoints.data.missing import blank_codes
from cutpoints.data.predictors import as_predictor
from cutpoints.errors import DataError
from cutpoints.io import read

TABLE = [["y", "x", "pain"], [1, 1.234, "None"], [2, 22.5, "Mild"], [3, None, "Mild"]]
EXPECTED = pd.DataFrame(
    {"y": [1, 2, 3], "x": [1.234, 22.5, None], "pain": ["None", "Mild", "Mild"]}
)


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "survey.xlsx")
        return tmp_path / "survey.xlsx"

    return save


def test_a_sheet_with_a_title_offset_and_footer(workbook):
    rows = [[], ["Staff survey"], [], *TABLE, [], ["Total", 23.734], ["Source: simulated"]]
    path = workbook(notes=[["Read me"]], data=[[None, *row] for row in rows])
    pd.testing.assert_frame_equal(read(path), EXPECTED)
    pd.testing.assert_frame_equal(read(path, header=4, sheet="DATA"), EXPECTED)
    assert "row 4" in " ".join(read(path).attrs["reading"])


def test_like_sheets_need_a_choice(workbook):
    path = workbook(first=TABLE[:2], second=TABLE)
    with pytest.raises(DataError, match=r"'first', 'second'.*sheet="):
        read(path)
    with pytest.raises(DataError, match="mean 'second'"):
        read(path, sheet="secnd")
    assert (len(read(path, sheet=1)), len(read(path, sheet="2"))) == (1, 3)


def test_stored_numbers_are_not_respelt_by_typed_ones(workbook):
    rows = [["a", "b", "day"], [1.234, "0,5", datetime.date(2024, 1, 31)], [2.345, "1,5", None]]
    frame = read(workbook(data=rows))
    assert (frame.a.tolist(), frame.b.tolist()) == ([1.234, 2.345], [0.5, 1.5])
    assert frame.day[0] == pd.Timestamp("2024-01-31")


def test_a_late_word_is_kept(workbook):
    frame = read(workbook(data=[["age"], *[[20 + n % 50] for n in range(2500)], ["refused"]]))
    with pytest.raises(DataError, match="'refused'"):
        as_predictor(frame.age)


@pytest.mark.parametrize("suffix", [".xlsx", ".xls", ".sav", ".por", ".dta", ".parquet"])
def test_damaged_files(tmp_path, suffix):
    path = tmp_path / f"survey{suffix}"
    path.write_text("y,x\n1,2\n")
    with pytest.raises(DataError, match="damaged"):
        read(path)


QUALITY = {1: "Very bad", 2: "Bad", 3: "Fair", 4: "Good"}
CODES = {
    "full": [4, 1, 2, 4, np.nan, 1],
    "ends": [1, 2, 3, 5, 4, 3],
    "repeats": [1, 2, 3, 3, 1, 2],
    "unsure": [1, 2, 3, 4, 5, 5],
    "stray": [1, 2, 3, 4, 99, 1],
    "bare": [1, 1, 3, 3, 4, 4],
    "age": [31, 45, 99, 52, 89, 18],
    "children": [0, 1, 2, 3, 8, 0],
}
LABELS = {
    "full": {**QUALITY, 9: "Keine Antwort"},
    "ends": {1: "Not at all", 5: "Fully"},
    "repeats": {1: "Low", 2: "Low", 3: "High"},
    "unsure": {**QUALITY, 5: "Don't know"},
    "stray": QUALITY,
    "age": {89: "89 or older", 99: "refused"},
    "children": {8: "Eight or more"},
}


@pytest.fixture(params=["sav", "dta"])
def survey(request, tmp_path):
    path = tmp_path / f"survey.{request.param}"
    getattr(pyreadstat, f"write_{request.param}")(
        pd.DataFrame(CODES, dtype=float),
        path,
        column_labels={"full": "How is your health?"},
        variable_value_labels=LABELS,
    )
    return read(path)


def levels(frame, *names, **options):
    return code_answers(frame, names, **options).levels


def test_value_labels_are_ordered_by_code(survey):
    assert levels(survey, "full") == tuple(QUALITY.values())
    assert code_answers(survey, ["full"]).codes["full"].tolist() == [3, 0, 1, 3, -1, 0]
    assert levels(survey, "ends") == ("Not at all", "2", "3", "4", "Fully")
    assert levels(survey, "repeats") == ("Low (1)", "Low (2)", "High")
    assert levels(survey, "full", "bare") == tuple(QUALITY.values())
    assert question_text(survey, "full") == "How is your health?"


@pytest.mark.parametrize(
    ("name", "label", "code"), [("unsure", "Don't know", 5), ("stray", 99, 99)]
)
def test_codes_for_no_answer_never_top_the_scale(survey, name, label, code):
    with pytest.raises(DataError, match=f"{label}.*missing="):
        levels(survey, name)
    for declared in (label, code, str(code)):
        assert levels(survey, name, missing=[declared]) == tuple(QUALITY.values())
        assert blank_codes(survey[survey.age != 0][name], [declared]).isna()[4]
    assert levels(survey, name, levels=[4, 3, 2, 1], missing=[code]) == (4, 3, 2, 1)


def test_quantities_with_a_few_labels_stay_numeric(survey):
    np.testing.assert_array_equal(survey.age, [31, 45, np.nan, 52, 89, 18])
    np.testing.assert_array_equal(survey.children, CODES["children"])


def test_spss_missing_codes_and_ranges(tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"y": [1.0, 2, 7, 98], "s": ["b", "", "x", "a"]}),
        tmp_path / "survey.sav",
        variable_value_labels={"y": {1: "Zero", 2: "Any", 7: "Other"}, "s": {"a": "Alpha"}},
        missing_ranges={"y": [7, {"lo": 90, "hi": 99}], "s": ["x"]},
    )
    frame = read(tmp_path / "survey.sav")
    assert list(frame.y.cat.categories) == ["Zero", "Any"]
    assert frame.y.cat.codes.tolist() == [0, 1, -1, -1]
    assert frame.s.fillna("-").tolist() == ["b", "-", "-", "Alpha"]


def test_stata_extended_missing_values(tmp_path):
    pyreadstat.write_dta(
        pd.DataFrame({"y": pd.Series([1, 2, "a"], dtype=object)}),
        tmp_path / "survey.dta",
        variable_value_labels={"y": {1: "Zero", 2: "Any", "a": "Other"}},
        missing_user_values={"y": ["a"]},
    )
    y = read(tmp_path / "survey.dta").y
    assert (list(y.cat.categories), y.cat.codes.tolist()) == (["Zero", "Any"], [0, 1, -1])


def test_parquet_keeps_order_and_codes(survey, tmp_path):
    survey.to_parquet(tmp_path / "copy.parquet")
    copy = read(tmp_path / "copy.parquet")
    assert levels(copy, "unsure", missing=[5]) == tuple(QUALITY.values())


@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet", "dta"])
def test_every_cell_that_is_read_can_be_recoded(kind, tmp_path):
    days = pd.to_datetime(["2024-01-31", "2024-02-01"])
    frame = pd.DataFrame({"n": [1, 2], "x": [0.5, 1.5], "b": [True, False], "day": days})
    path = tmp_path / f"survey.{kind}"
    if kind == "dta":
        frame.to_stata(path, write_index=False)
    else:
        getattr(frame, {"xlsx": "to_excel"}.get(kind, f"to_{kind}"))(path, index=False)
    data = read(path)
    for name in frame:
        data.loc[0, name] = data.loc[1, name]
    assert list(data.nunique()) == [1, 1, 1, 1]
